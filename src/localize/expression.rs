//! A user's own formula: arithmetic over the counts of tests.

use std::str::FromStr;

use multiversion::multiversion;
use nom::branch::alt;
use nom::bytes::complete::take_while1;
use nom::character::complete::{char, digit0, i16 as integer, multispace0, one_of};
use nom::combinator::{opt, verify};
use nom::error::{ErrorKind, ParseError};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Counts;
use super::precise::Precise;

/// It also bounds the depth of a chain such as `1+1+1`, and so the stack that its value takes.
const MOST_CHARACTERS: usize = 1000;
const MOST_NESTING: usize = 32;

/// A formula over `ef`, `ep`, `nf`, `np`, `F` and `P`, such as `ef / (ef + nf + 2*ep)`.
///
/// It has numbers, `+ - * / ^`, `sqrt`, `abs`, `log`, `min` and `max`. x/0 is infinite, and a step
/// that has no value, such as 0/0, gives 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    text: String,
    root: Node,
}

/// Why some text is no [`Expression`]. Its message points at the place.
#[derive(Debug, thiserror::Error)]
#[error("column {column}: {problem}\n  {shown}\n  {:>column$}", '^')]
pub struct ExpressionError {
    column: usize,
    problem: String,
    shown: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Number(Precise),
    /// An index into [`COUNTS`].
    Count(usize),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
}

const COUNTS: [&str; 6] = ["ef", "ep", "nf", "np", "f", "p"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unary {
    Negate,
    Sqrt,
    Abs,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
}

impl Expression {
    /// As it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The score of a line that `line` of `all` tests ran. It is worked out to about 32 digits and
    /// rounded once, so scores that are equal on paper are the same float. It is never NaN.
    pub fn score(&self, line: Counts<u32>, all: Counts<u32>) -> f64 {
        self.scores([line], all)[0]
    }

    /// The same for several lines at once, which is faster.
    pub(crate) fn scores<const N: usize>(
        &self,
        lines: [Counts<u32>; N],
        all: Counts<u32>,
    ) -> [f64; N] {
        let ef = lines.map(|line| f64::from(line.failed));
        let ep = lines.map(|line| f64::from(line.passed));
        let [f, p] = [all.failed, all.passed].map(f64::from);
        let counts = [ef, ep, ef.map(|ef| f - ef), ep.map(|ep| p - ep), [f; N], [p; N]];
        values(&self.root, &counts).map(Precise::rounded)
    }
}

/// The node's value for each of `N` lines.
#[multiversion(targets = "simd")]
fn values<const N: usize>(node: &Node, counts: &[[f64; N]; COUNTS.len()]) -> [Precise; N] {
    // Plain loops, as a closure might be compiled without this function's vector instructions.
    macro_rules! each {
        ($lane:ident => $value:expr) => {{
            let mut values = [Precise::from(0.0); N];
            for ($lane, value) in values.iter_mut().enumerate() {
                *value = $value;
            }
            values
        }};
    }
    match node {
        Node::Number(number) => [*number; N],
        Node::Count(index) => each!(i => counts[*index][i].into()),
        Node::Unary(operation, operand) => {
            let a = values(operand, counts);
            match operation {
                Unary::Negate => each!(i => -a[i]),
                Unary::Sqrt => each!(i => a[i].sqrt()),
                Unary::Abs => each!(i => a[i].abs()),
                Unary::Log => each!(i => a[i].ln()),
            }
        }
        Node::Binary(operation, operands) => {
            let (a, b) = (values(&operands[0], counts), values(&operands[1], counts));
            match operation {
                Binary::Add => each!(i => a[i] + b[i]),
                Binary::Subtract => each!(i => a[i] - b[i]),
                Binary::Multiply => each!(i => a[i] * b[i]),
                Binary::Divide => each!(i => a[i] / b[i]),
                Binary::Power => each!(i => a[i].pow(b[i])),
                Binary::Min => each!(i => if a[i] < b[i] { a[i] } else { b[i] }),
                Binary::Max => each!(i => if a[i] > b[i] { a[i] } else { b[i] }),
            }
        }
    }
}

impl Node {
    fn binary(operation: Binary, left: Self, right: Self) -> Self {
        Self::Binary(operation, Box::new([left, right]))
    }
}

impl FromStr for Expression {
    type Err = ExpressionError;

    fn from_str(text: &str) -> Result<Self, ExpressionError> {
        let text = text.trim();
        let parsed = match text.char_indices().nth(MOST_CHARACTERS) {
            Some((end, _)) => {
                refuse(&text[end..], format!("a formula has at most {MOST_CHARACTERS} characters"))
            }
            None => sum(text, 0).and_then(|(rest, root)| match rest {
                "" => Ok((rest, root)),
                _ => refuse(rest, "expected one of + - * / ^, or the end"),
            }),
        };
        let Mistake { rest, problem } = match parsed {
            Ok((_, root)) => return Ok(Self { text: text.to_owned(), root }),
            Err(nom::Err::Error(mistake) | nom::Err::Failure(mistake)) => mistake,
            Err(nom::Err::Incomplete(_)) => unreachable!("the parsers take complete input"),
        };
        let plain = |c: char| if c.is_control() { ' ' } else { c };
        Err(ExpressionError {
            column: text[..text.len() - rest.len()].chars().count() + 1,
            problem,
            shown: text.chars().take(MOST_CHARACTERS + 1).map(plain).collect(),
        })
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

/// What is wrong at the start of `rest`.
struct Mistake<'a> {
    rest: &'a str,
    problem: String,
}

impl<'a> ParseError<&'a str> for Mistake<'a> {
    /// Every other mistake is named where it is found.
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Self { rest, problem: "expected a number, a count such as ef, a function or `(`".into() }
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = IResult<&'a str, T, Mistake<'a>>;

fn refuse<T>(rest: &str, problem: impl Into<String>) -> Parsed<'_, T> {
    Err(nom::Err::Failure(Mistake { rest, problem: problem.into() }))
}

/// One of `signs` if it comes next, and the blanks after it.
fn sign<'a>(input: &'a str, signs: &'static str) -> Parsed<'a, Option<char>> {
    opt(terminated(one_of(signs), multispace0)).parse(input)
}

fn expect<'a>(input: &'a str, wanted: &'static str) -> Parsed<'a, ()> {
    match sign(input, wanted)? {
        (rest, Some(_)) => Ok((rest, ())),
        (rest, None) => refuse(rest, format!("expected `{wanted}`")),
    }
}

fn sum(input: &str, depth: usize) -> Parsed<'_, Node> {
    chain(input, "+-", |input| chain(input, "*/", |input| factor(input, depth)))
}

/// Operands joined from the left by any of `signs`.
fn chain<'a>(
    input: &'a str,
    signs: &'static str,
    operand: impl Fn(&'a str) -> Parsed<'a, Node>,
) -> Parsed<'a, Node> {
    let (mut input, mut left) = operand(input)?;
    while let (rest, Some(sign)) = sign(input, signs)? {
        let operation = match sign {
            '+' => Binary::Add,
            '-' => Binary::Subtract,
            '*' => Binary::Multiply,
            _ => Binary::Divide,
        };
        let (rest, right) = operand(rest)?;
        (input, left) = (rest, Node::binary(operation, left, right));
    }
    Ok((input, left))
}

/// `-a^b^c` is `-(a^(b^c))`.
fn factor(input: &str, depth: usize) -> Parsed<'_, Node> {
    if depth > MOST_NESTING {
        return refuse(input, format!("a formula nests at most {MOST_NESTING} deep"));
    }
    if let (rest, Some(_)) = sign(input, "-")? {
        let (rest, operand) = factor(rest, depth + 1)?;
        return Ok((rest, Node::Unary(Unary::Negate, Box::new(operand))));
    }
    let operand = alt((number, |input| named(input, depth), |input| bracket(input, depth)));
    let (rest, base) = terminated(operand, multispace0).parse(input)?;
    let (rest, Some(_)) = sign(rest, "^")? else { return Ok((rest, base)) };
    let (rest, exponent) = factor(rest, depth + 1)?;
    Ok((rest, Node::binary(Binary::Power, base, exponent)))
}

fn bracket(input: &str, depth: usize) -> Parsed<'_, Node> {
    let (rest, _) = (char('('), multispace0).parse(input)?;
    terminated(|input| sum(input, depth + 1), |input| expect(input, ")")).parse(rest)
}

/// Read digit by digit, since a float would make 0.1 differ from 1/10.
fn number(input: &str) -> Parsed<'_, Node> {
    let digits = (digit0, opt(preceded(char('.'), digit0)).map(Option::unwrap_or_default));
    let digits = verify(digits, |(whole, part): &(&str, &str)| whole.len() + part.len() > 0);
    let (rest, ((whole, part), exponent)) =
        (digits, opt(preceded(one_of("eE"), integer))).parse(input)?;
    let ten = Precise::from(10.0);
    let digits = whole.bytes().chain(part.bytes()).map(|digit| f64::from(digit - b'0').into());
    let mantissa = digits.fold(Precise::from(0.0), |number, digit| number * ten + digit);
    let exponent = f64::from(exponent.unwrap_or(0)) - part.len() as f64;
    Ok((rest, Node::Number(mantissa * ten.pow(exponent.into()))))
}

/// A count, or a call of a function.
fn named(input: &str, depth: usize) -> Parsed<'_, Node> {
    let word = take_while1(|c: char| c.is_alphanumeric() || c == '_');
    let (rest, name) = terminated(word, multispace0).map(str::to_ascii_lowercase).parse(input)?;
    if let Some(index) = COUNTS.iter().position(|count| *count == name) {
        return Ok((rest, Node::Count(index)));
    }
    let argument = |input, before| sum(expect(input, before)?.0, depth + 1);
    let unary = |operation| {
        argument(rest, "(").map(|(rest, only)| (rest, Node::Unary(operation, Box::new(only))))
    };
    let binary = |operation| {
        let (rest, first) = argument(rest, "(")?;
        argument(rest, ",").map(|(rest, second)| (rest, Node::binary(operation, first, second)))
    };
    let (rest, call) = match name.as_str() {
        "sqrt" => unary(Unary::Sqrt),
        "abs" => unary(Unary::Abs),
        "log" => unary(Unary::Log),
        "min" => binary(Binary::Min),
        "max" => binary(Binary::Max),
        _ => {
            let known = "ef, ep, nf, np, F, P, sqrt, abs, log, min or max";
            refuse(input, format!("`{name}` is unknown; use {known}"))
        }
    }?;
    Ok((expect(rest, ")")?.0, call))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With ef = 2, ep = 3, nf = 5 and np = 7.
    fn value(text: &str) -> f64 {
        let (line, all) = (Counts { failed: 2, passed: 3 }, Counts { failed: 7, passed: 10 });
        text.parse::<Expression>().unwrap().score(line, all)
    }

    #[test]
    fn arithmetic_follows_the_usual_rules() {
        let cases = [
            ("ef + ep*nf - np", 10.0),
            (" NP - ep - Ef ", 2.0),
            ("P / nf / ef + F", 8.0),
            ("-ef^ep^2", -512.0),
            ("(-ef) ^ -1", -0.5),
            ("min(ef, ep) * max( nf,np ) + abs(1 - ep)", 16.0),
            ("1.5e2 + .25 + 2. + 25E-2", 152.5),
            ("sqrt(ef)", std::f64::consts::SQRT_2),
            ("log(P)", std::f64::consts::LN_10),
        ];
        for (text, expected) in cases {
            assert_eq!(value(text), expected, "{text}");
        }
    }

    #[test]
    fn division_by_zero_is_infinite_and_what_has_no_value_is_zero() {
        for text in ["ef/0", "ef/-0", "ef/(-1*0)", "1/0 + 1", "-log(0)", "9^9^9", "1/(0.1*3 - 0.3)"]
        {
            assert_eq!(value(text), f64::INFINITY, "{text}");
            assert_eq!(value(&format!("-({text})")), f64::NEG_INFINITY, "{text}");
        }
        for text in ["0/0", "1/0 - 1/0", "0*(1/0)", "1/(1/0)", "sqrt(-1)", "log(-1)", "(-8)^0.5"] {
            assert_eq!(value(text).to_bits(), 0, "{text}");
            assert_eq!(value(&format!("1 + ({text})")), 1.0, "{text}");
        }
    }

    #[test]
    fn two_ways_to_one_value_give_one_float() {
        let identities = [
            ["ef/sqrt(F*(ef+ep))", "sqrt(ef/F) * (ef/(ef+ep))^0.5"],
            ["log(ef) + log(ep) - log(np)", "log(ef*ep/np)"],
            ["0.1*ef - 0.3*ep", "(ef - 3*ep)/10"],
            ["(ef^(1/3))^3 - ep", "ef - ep"],
            ["log(ef^70)", "70*log(ef)"],
        ];
        let all = Counts { failed: 60, passed: 90 };
        for identity in identities {
            let [a, b] = identity.map(|text| text.parse::<Expression>().unwrap());
            for (failed, passed) in (1..60).flat_map(|ef| (1..90).map(move |ep| (ef, ep))) {
                let line = Counts { failed, passed };
                assert_eq!(a.score(line, all), b.score(line, all), "{identity:?} {line:?}");
            }
        }
    }

    #[test]
    fn an_error_points_at_the_column() {
        let error = |text: &str| text.parse::<Expression>().unwrap_err().to_string();
        assert_eq!(error("ef/(ef+ep"), "column 10: expected `)`\n  ef/(ef+ep\n           ^");
        let cases = [
            ("", "column 1: expected a number"),
            ("ef + * 2", "column 6: expected a number"),
            ("(ef + )", "column 7: expected a number"),
            ("2 ep", "column 3: expected one of + - * / ^"),
            ("ef + épée", "column 6: `épée` is unknown"),
            ("min(ef)", "column 7: expected `,`"),
            ("sqrt ef", "column 6: expected `(`"),
            (&"(".repeat(900), "column 34: a formula nests at most 32 deep"),
            (&"-".repeat(900), "column 34: a formula nests"),
            (&"1+".repeat(90_000), "column 1001: a formula has at most 1000"),
        ];
        for (text, start) in cases {
            assert!(error(text).starts_with(start), "{}", error(text));
        }
        let (longest, none) = ("1+".repeat(499) + "1", Counts { failed: 0, passed: 0 });
        assert_eq!(longest.parse::<Expression>().unwrap().scores([none; 16], none), [500.0; 16]);
    }
}
