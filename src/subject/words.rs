//! One line of a plan as a shell would split it, refusing all that needs a real shell.

use std::ops::Range;

use bstr::{BString, ByteSlice};
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_till, take_while_m_n};
use nom::character::complete::{char, digit1, one_of, satisfy, space0};
use nom::combinator::{eof, map_opt, not, opt, peek, recognize, rest, value};
use nom::error::{ErrorKind, ParseError};
use nom::multi::{fold_many0, fold_many1, many0};
use nom::sequence::{delimited, preceded, terminated};
use nom::{AsChar, Finish, Parser};

/// The shell that a plan was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// SIR's, which is older than `$'..'` and reads it as a dollar sign and a quoted string.
    Sir,
    /// Today's.
    Own,
}

/// A part of a line.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Argument(Word),
    /// `< file`
    InputFile(BString),
    /// `<<< word`
    HereString(BString),
}

/// A word with its quotes removed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    pub(crate) text: BString,
    /// Whether a shell would take it for a pattern of file names.
    pub(crate) is_pattern: bool,
    /// The parts of the text that were quoted.
    pub(super) quoted: Vec<Range<usize>>,
    /// Whether an unquoted `[` has been seen, which a later `]` turns into a pattern.
    open_bracket: bool,
}

/// Why a line cannot be run without a shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Operator(char),
    Expansion(char),
    OpenQuote(&'static str),
    TrailingBackslash,
    MissingWord(&'static str),
    HereDocument,
    Descriptor,
    Escape,
    /// An alternative did not match; the parser goes on to the next.
    Mismatch,
}

impl Refusal {
    /// The problem and its cure.
    pub(super) fn explain(self) -> (String, &'static str) {
        match self {
            Self::Operator('>') => (
                "an unquoted `>` needs a shell".into(),
                "remove it, as output is captured and compared, or quote it if it is an argument",
            ),
            Self::Operator(c) => (
                format!("an unquoted `{c}` needs a shell"),
                "quote it if it is an argument; a line holds one run's arguments, and its input \
                 as `< file` or `<<< 'text'`, unless it starts with `$ ` and is a shell command",
            ),
            Self::Expansion(c) => (
                format!("a shell would expand what starts with {c}"),
                "write the value out, or put it in single quotes if it is meant as it stands",
            ),
            Self::OpenQuote(quote) => (
                format!("the quote {quote} is not closed"),
                r"close it on the same line; write a newline as $'\n' and an apostrophe as \'",
            ),
            Self::TrailingBackslash => (
                "the line ends in a backslash".into(),
                r"keep each test on one line; write a backslash as '\'",
            ),
            Self::MissingWord(operator) => {
                (format!("no word follows `{operator}`"), "write `< file` or `<<< 'text'`")
            }
            Self::HereDocument => (
                "a here-document (`<<`) spans lines".into(),
                r"write `<<< $'first\nsecond'`, or put the text in a file and write `< file`",
            ),
            Self::Descriptor => (
                "a number directly before `<` names a file descriptor".into(),
                "put a blank between them",
            ),
            Self::Escape => (
                "$'..' holds an unknown escape".into(),
                r#"use \a \b \e \f \n \r \t \v \\ \' \" \? \cX \NNN \xHH \uHHHH or \UHHHHHHHH"#,
            ),
            Self::Mismatch => ("the line is not made of shell words".into(), "quote each argument"),
        }
    }
}

impl ParseError<&[u8]> for Refusal {
    fn from_error_kind(_: &[u8], _: ErrorKind) -> Self {
        Self::Mismatch
    }

    fn append(_: &[u8], _: ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = nom::IResult<&'a [u8], T, Refusal>;

/// The tokens of `line`, up to its end or a comment.
pub(crate) fn split(line: &[u8], dialect: Dialect) -> Result<Vec<Token>, Refusal> {
    let tokens = many0(terminated(|input| token(input, dialect), space0));
    let operator = refuse(one_of("|&;()>"), Refusal::Operator);
    let end = alt((eof, preceded(char('#'), rest), operator));
    delimited(space0, tokens, end).parse(line).finish().map(|(_, tokens)| tokens)
}

/// One word of sh that stands for `name`.
pub(crate) fn quoted(name: &[u8]) -> BString {
    [b"'", &name.replace("'", r"'\''")[..], b"'"].concat().into()
}

/// Whether `command` holds `<<<` or `$'..'` outside quotes and comments.
pub(super) fn needs_bash(command: &[u8]) -> bool {
    let escaped = || recognize((char::<_, ()>('\\'), take(1u8)));
    let single = recognize((char('\''), take_till(|byte| byte == b'\''), char('\'')));
    let double = recognize((char('"'), many0(alt((is_not("\"\\"), escaped()))), char('"')));
    let other = preceded(not(alt((tag("<<<"), tag("$'")))), take(1u8));
    let mut portable = many0(alt((preceded(tag(" #"), rest), single, double, escaped(), other)));
    portable.parse(command).is_ok_and(|(left, _)| !left.is_empty())
}

/// Ends the parse, for the reason that `why` makes of it, wherever `parser` matches.
fn refuse<'a, Found, T>(
    mut parser: impl Parser<&'a [u8], Output = Found, Error = Refusal>,
    why: impl Fn(Found) -> Refusal,
) -> impl FnMut(&'a [u8]) -> Parsed<'a, T> {
    move |input| Err(nom::Err::Failure(why(parser.parse(input)?.1)))
}

fn token(input: &[u8], dialect: Dialect) -> Parsed<'_, Token> {
    let word = |input| word(input, dialect);
    let redirect = |operator: &'static str| {
        let missing = refuse(rest, move |_| Refusal::MissingWord(operator));
        preceded((opt(char('0')), tag(operator), space0), alt((word, missing))).map(|w| w.text)
    };
    alt((
        redirect("<<<").map(Token::HereString),
        refuse(tag("<<"), |_| Refusal::HereDocument),
        redirect("<").map(Token::InputFile),
        refuse((digit1, char('<')), |_| Refusal::Descriptor),
        word.map(Token::Argument),
    ))
    .parse(input)
}

fn word(input: &[u8], dialect: Dialect) -> Parsed<'_, Word> {
    match input.first() {
        Some(b'#') => return Err(nom::Err::Error(Refusal::Mismatch)),
        Some(b'~') => return Err(nom::Err::Failure(Refusal::Expansion('~'))),
        _ => {}
    }
    let bare = is_not(" \t|&;()<>'\"\\$`").map(|text: &[u8]| (text.to_vec(), false));
    let quoted = (|input| literal(input, dialect)).map(|text| (text, true));
    fold_many1(alt((bare, quoted)), Word::default, |mut word, (text, quoted)| {
        for byte in text.iter().filter(|_| !quoted) {
            word.is_pattern |= b"*?".contains(byte) || (*byte == b']' && word.open_bracket);
            word.open_bracket |= *byte == b'[';
        }
        if quoted {
            word.quoted.push(word.text.len()..word.text.len() + text.len());
        }
        word.text.extend(text);
        word
    })
    .parse(input)
}

/// A part of a word that stands for itself, whatever it holds.
fn literal(input: &[u8], dialect: Dialect) -> Parsed<'_, Vec<u8>> {
    if dialect == Dialect::Own && input.starts_with(b"$'") {
        return delimited(tag("$'"), c_text("'\\"), closing("'")).parse(input);
    }
    let single = delimited(char('\''), take_till(|byte| byte == b'\''), closing("'"));
    let escaped =
        preceded(char('\\'), alt((take(1u8), refuse(eof, |_| Refusal::TrailingBackslash))));
    alt((alt((single, escaped, dollar)).map(<[u8]>::to_vec), double_quoted)).parse(input)
}

fn double_quoted(input: &[u8]) -> Parsed<'_, Vec<u8>> {
    let escaped = preceded(char('\\'), recognize(one_of("$`\"\\")));
    let pieces = many0(alt((is_not("\"\\$`"), escaped, tag("\\"), dollar)));
    delimited(char('"'), pieces, closing("\"")).map(|pieces| pieces.concat()).parse(input)
}

fn closing<'a>(quote: &'static str) -> impl Parser<&'a [u8], Output = &'a [u8], Error = Refusal> {
    alt((tag(quote), refuse(rest, move |_| Refusal::OpenQuote(quote))))
}

/// A dollar sign that starts no expansion.
fn dollar(input: &[u8]) -> Parsed<'_, &[u8]> {
    let name = satisfy(|c| c.is_ascii_alphanumeric() || "_{(@*#?-$!".contains(c));
    let expansion = alt((char('`'), terminated(char('$'), peek(name))));
    alt((refuse(expansion, Refusal::Expansion), tag("$"))).parse(input)
}

/// Text with C's escapes, up to a byte of `stops` that is not escaped. `stops` holds the backslash.
pub(super) fn c_text<'a>(
    stops: &'static str,
) -> impl Parser<&'a [u8], Output = Vec<u8>, Error = Refusal> {
    let piece = alt((is_not(stops).map(<[u8]>::to_vec), preceded(char('\\'), c_escape)));
    fold_many0(piece, Vec::new, |mut text, piece| {
        text.extend(piece);
        text
    })
}

fn c_escape(input: &[u8]) -> Parsed<'_, Vec<u8>> {
    let number = |radix: u32, most: usize| {
        let digits = take_while_m_n(1, most, move |byte: u8| byte.as_char().is_digit(radix));
        map_opt(digits, move |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok())
    };
    let named = alt((
        value(0x07, char('a')),
        value(0x08, char('b')),
        value(0x1b, one_of("eE")),
        value(0x0c, char('f')),
        value(b'\n', char('n')),
        value(b'\r', char('r')),
        value(b'\t', char('t')),
        value(0x0b, char('v')),
        one_of("\\'\"?").map(|c| c as u8),
        preceded(char('c'), satisfy(|c| c.is_ascii_alphabetic())).map(|c| c as u8 & 0x1f),
    ));
    let byte = alt((number(8, 3), preceded(char('x'), number(16, 2))));
    let code = alt((preceded(char('u'), number(16, 4)), preceded(char('U'), number(16, 8))));
    alt((
        alt((named, map_opt(byte, |byte| u8::try_from(byte).ok()))).map(|byte| vec![byte]),
        map_opt(code, char::from_u32).map(|c| c.to_string().into_bytes()),
        refuse(rest, |_| Refusal::Escape),
    ))
    .parse(input)
}

/// `word` as one word of a plan or of a POSIX shell, in quotes only if it needs them.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=./+,:".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        quoted(word.as_bytes()).to_string()
    }
}
