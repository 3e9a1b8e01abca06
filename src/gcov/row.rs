//! The grammar of one row of gcov's text.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until, take_while};
use nom::character::complete::{char, digit1, i64, one_of, space1, u32};
use nom::combinator::{eof, map_opt, opt, rest, value};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

const ESCAPE: u8 = 0x1b;

/// How the rows start that say nothing of lines, branches or functions: calls, `-u`, conditions,
/// prime paths, and the summaries that share standard output with `-t`.
const ASIDES: [&str; 17] = [
    "call ",
    "unconditional ",
    "condition ",
    "path ",
    "paths ",
    "BB ",
    "File '",
    "Function '",
    "Creating '",
    "Removing '",
    "Lines executed:",
    "Branches executed:",
    "Taken at least once:",
    "Calls executed:",
    "Condition outcomes covered:",
    "Prime paths covered:",
    "No ",
];

/// A row, without its line end and trailing blanks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Row<'a> {
    /// The text of a row numbered 0, such as `Source:a.c`.
    Header(&'a [u8]),
    /// A line of the source, with a count if it is executable.
    Line { number: u32, count: Option<Count>, text: &'a [u8] },
    /// How often a branch was taken.
    Branch(Count),
    /// The function that starts on the next line.
    Function { name: &'a [u8], calls: Count },
    /// The rule around the sections of functions that start on one line.
    Rule,
    /// A row that holds nothing we use.
    Aside,
}

/// A number as gcov prints it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Count {
    pub value: i64,
    pub form: Form,
}

/// How much of a count the text keeps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Exact,
    /// As in `1.2k`.
    Rounded,
    /// A share of the block's count.
    Percent,
}

const ZERO: Count = Count { value: 0, form: Form::Exact };

/// Reads a row, if it is one that gcov writes in English.
pub(super) fn row(input: &[u8]) -> Option<Row<'_>> {
    let parsed = match input.first() {
        None => return Some(Row::Aside),
        Some(b'b') => branch(input),
        Some(b'f') => function(input),
        Some(first) if first.is_ascii_alphabetic() => {
            let known = ASIDES.iter().any(|start| input.starts_with(start.as_bytes()));
            return known.then_some(Row::Aside);
        }
        Some(_) => alt((numbered, value(Row::Rule, (tag("------------------"), eof)))).parse(input),
    };
    parsed.ok().map(|(_, row)| row)
}

/// The function's name in the `name:` row that opens its section.
pub(super) fn section_name(input: &[u8]) -> Option<&[u8]> {
    if numbered(input).is_ok() {
        return None;
    }
    let coloured = delimited(colour, take_while(|byte| byte != ESCAPE), (colour, char(':'), eof));
    let plain = map_opt(rest, |row: &[u8]| row.strip_suffix(b":"));
    alt((coloured, plain)).parse(input).ok().map(|(_, name)| name)
}

/// `count:number:source`, or a block's `count:number-block n`.
fn numbered(input: &[u8]) -> Parsed<'_, Row<'_>> {
    let (input, count) = preceded(padding, line_count).parse(input)?;
    let (input, number) = delimited((padding, tag(":"), padding), u32, padding).parse(input)?;
    let line =
        |text| if number == 0 { Row::Header(text) } else { Row::Line { number, count, text } };
    alt((preceded(tag(":"), rest).map(line), value(Row::Aside, tag("-block")))).parse(input)
}

fn line_count(input: &[u8]) -> Parsed<'_, Option<Count>> {
    let never = alt((tag("#####"), tag("====="), tag("%%%%%"), tag("$$$$$")));
    match input {
        [b'-', b':', ..] => value(None, tag("-")).parse(input),
        [b'-' | b'0'..=b'9', ..] => terminated(count, opt(tag("*"))).map(Some).parse(input),
        _ => value(Some(ZERO), never).parse(input),
    }
}

/// Blanks, and the colours of `-k` and `-q`.
#[inline]
fn padding(input: &[u8]) -> Parsed<'_, ()> {
    let blanks = || take_while(|byte| byte == b' ');
    let (input, _) = blanks().parse(input)?;
    if input.first() != Some(&ESCAPE) {
        return Ok((input, ()));
    }
    value((), many0_count((colour, blanks()))).parse(input)
}

fn colour(input: &[u8]) -> Parsed<'_, ()> {
    let codes = take_while(|byte: u8| byte.is_ascii_digit() || byte == b';');
    value((), (tag("\x1b["), codes, tag("m"), opt(tag("\x1b[K")))).parse(input)
}

#[inline]
fn count(input: &[u8]) -> Parsed<'_, Count> {
    let (rest, value) = i64(input)?;
    match rest.first() {
        Some(b'.') => rounded(rest, value),
        _ => Ok((rest, Count { value, form: Form::Exact })),
    }
}

/// What follows the whole part in `1.2k`.
fn rounded(input: &[u8], whole: i64) -> Parsed<'_, Count> {
    const UNITS: &str = "kMGTPE";
    let scale = |(tenth, unit): (char, char)| {
        let tenths = whole.checked_mul(10)?.checked_add(tenth.to_digit(10)?.into())?;
        let value = tenths.saturating_mul(100 * 1000_i64.pow(UNITS.find(unit)? as u32));
        Some(Count { value, form: Form::Rounded })
    };
    map_opt(preceded(char('.'), (one_of("0123456789"), one_of(UNITS))), scale).parse(input)
}

fn branch(input: &[u8]) -> Parsed<'_, Row<'_>> {
    let (input, _) = (tag("branch"), space1, digit1, space1).parse(input)?;
    let never = value(ZERO, tag("never executed"));
    let end = alt((eof, tag(" (")));
    terminated(alt((preceded(tag("taken "), taken), never)), end).map(Row::Branch).parse(input)
}

fn taken(input: &[u8]) -> Parsed<'_, Count> {
    let (rest, (count, percent)) = (count, opt(tag("%"))).parse(input)?;
    if percent.is_none() {
        return Ok((rest, count));
    }
    // A small negative share prints as -0%.
    let value = if input.starts_with(b"-") { count.value.min(-1) } else { count.value };
    Ok((rest, Count { value, form: Form::Percent }))
}

fn function(input: &[u8]) -> Parsed<'_, Row<'_>> {
    // With -m a name can hold blanks.
    let name = preceded(tag("function "), take_until(" called "));
    let calls = delimited(tag(" called "), count, tag(" returned "));
    (name, calls).map(|(name, calls)| Row::Function { name, calls }).parse(input)
}
