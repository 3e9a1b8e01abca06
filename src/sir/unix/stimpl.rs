//! The syntax of STImpL, the language of SIR's plans: a test a line, as items such as `-P[..]`.

use bstr::{BString, ByteSlice};
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take};
use nom::character::complete::{char, one_of, space0, space1};
use nom::combinator::{eof, not, rest, value};
use nom::multi::fold_many0;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::seeds::identifier;
use crate::sir::File;
use crate::text::{excerpt, without_bom};

const MACROS: [&str; 2] = [r"\{TEST}", r"\{QUOTE}"];
const ITEMS: &str = "write items such as `-P[arguments]`, of the kinds -P -I -O -F -S -s -X -x \
                     -D -C -A and -B, and a `]` inside one as `\\]`";

/// What is wrong with a line, and the cure.
pub(super) type Complaint = (String, &'static str);

/// What a backslash means inside an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Only `\]` is an escape.
    Legacy,
    /// Every backslash starts an escape or a macro, and `[` needs one.
    Escaped,
}

impl Dialect {
    /// A plan does not say which it is in. It is escaped if its name ends in `.esc`, if it uses a
    /// macro, or if it has a `\[` and holds nothing that only the legacy dialect explains.
    pub fn of(File { path, bytes }: &File) -> Self {
        let strict_escapes = || {
            let piece = alt((value((), is_not("\\")), value((), (char('\\'), one_of("[]\\")))));
            let scanned: IResult<_, _, ()> =
                fold_many0(piece, || (), |(), ()| ()).parse(&bytes[..]);
            scanned.is_ok_and(|(rest, ())| rest.is_empty())
        };
        let parses = |text| line(text, Self::Escaped, 1).is_ok();
        let is_escaped = path.extension().is_some_and(|extension| extension == "esc")
            || MACROS.iter().any(|name| bytes.contains_str(name))
            || (bytes.contains_str(r"\[")
                && strict_escapes()
                && without_bom(bytes).lines().all(parses));
        if is_escaped { Self::Escaped } else { Self::Legacy }
    }
}

/// A line of a plan.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Line {
    /// Blank, or a `#` comment.
    Empty,
    /// A variable for the tests that follow; its value is shell text.
    Variable {
        name: String,
        value: BString,
    },
    Test(Box<Spec>),
}

/// A test's items, with their escapes undone.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Spec {
    /// `-P`: shell text, joined by blanks.
    pub parameters: BString,
    /// `-I`
    pub input: Option<BString>,
    /// `-O`
    pub output: Option<BString>,
    /// `-D`: shell text that stands in the program's place.
    pub driver: Option<BString>,
    /// `-F`: files, each with its name among the outputs.
    pub moves: Vec<(BString, BString)>,
    /// `-S`, `-s`, `-x` and `-X`, in the order in which they run.
    pub scripts: Vec<Script>,
    /// `-B`
    pub background: bool,
}

/// A use of one of the object's scripts.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Script {
    pub stage: Stage,
    pub name: BString,
    /// Shell text: arguments or, for an inline script, assignments.
    pub parameters: BString,
}

/// When a script runs. An inline one runs in the test's own shell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    SetUp,
    InlineSetUp,
    InlineFinish,
    Finish,
}

/// Parses `text`, which is test `number` if it is a test.
pub(super) fn line(text: &[u8], dialect: Dialect, number: usize) -> Result<Line, Complaint> {
    let mut text = text.trim_ascii();
    if text.is_empty() || text.starts_with(b"#") {
        return Ok(Line::Empty);
    }
    if let Ok((_, (name, value))) = variable(text) {
        return Ok(Line::Variable { name: name.to_str_lossy().into(), value: value.into() });
    }
    let mut spec = Spec::default();
    while !text.is_empty() {
        let (after, kind) = flag(text)
            .map_err(|_| (format!("expected an item, but found `{}`", excerpt(text)), ITEMS))?;
        text = after;
        if kind == 'B' {
            spec.background = true;
            continue;
        }
        let (after, fields) = fields(text, kind, dialect, number)?;
        spec.add(kind, fields, number)?;
        text = after.trim_ascii_start();
    }
    spec.scripts.sort_by_key(|script| script.stage);
    Ok(Line::Test(spec.into()))
}

impl Spec {
    fn add(&mut self, kind: char, fields: Vec<BString>, number: usize) -> Result<(), Complaint> {
        let text = fields[0].trim_ascii();
        let needs =
            |what| Err((format!("-{kind} names no {what}"), "name one, or remove the item"));
        let once = |slot: &mut Option<BString>| match slot.replace(text.into()) {
            Some(_) => Err((format!("the test has -{kind} twice"), "keep one of them")),
            None => Ok(()),
        };
        let stage = match kind {
            'P' => {
                if !self.parameters.is_empty() {
                    self.parameters.push(b' ');
                }
                self.parameters.extend(fields[0].iter());
                return Ok(());
            }
            'I' => return once(&mut self.input),
            'O' | 'D' | 'S' | 's' | 'X' | 'x' if text.is_empty() => return needs("file"),
            'O' => return once(&mut self.output),
            'D' => return once(&mut self.driver),
            'F' => {
                let names: Vec<_> = fields.iter().map(|name| name.trim_ascii()).collect();
                let [from @ [_, ..], to @ [_, ..]] = names[..] else {
                    return Err(("-F does not hold two names".into(), "write `-F[file|output]`"));
                };
                self.moves.push((from.into(), to.replace("%n%", format!("{number}.out")).into()));
                return Ok(());
            }
            'S' => Stage::SetUp,
            's' => Stage::InlineSetUp,
            'x' => Stage::InlineFinish,
            'X' => Stage::Finish,
            _comment => return Ok(()),
        };
        let (name, parameters) = text.split_at(text.find_byteset(" \t").unwrap_or(text.len()));
        self.scripts.push(Script {
            stage,
            name: name.into(),
            parameters: parameters.trim_ascii().into(),
        });
        Ok(())
    }
}

fn variable(line: &[u8]) -> IResult<&[u8], (&[u8], &[u8]), ()> {
    let value = alt((preceded(space1, rest), eof));
    let setenv = (preceded((tag("setenv"), space1), identifier), value);
    alt((setenv, (terminated(tag("CLASSPATH"), (char('='), space0)), rest))).parse(line)
}

fn flag(input: &[u8]) -> IResult<&[u8], char, ()> {
    delimited(char('-'), one_of("PIOFSsXxDCAB"), space0).parse(input)
}

#[derive(Clone)]
enum Piece<'a> {
    Text(&'a [u8]),
    /// The `|` of `-F`.
    Separator,
    TestNumber,
    Quote,
}

/// What an item holds between its brackets: one field, or several for `-F`.
fn fields(
    input: &[u8],
    kind: char,
    dialect: Dialect,
    number: usize,
) -> Result<(&[u8], Vec<BString>), Complaint> {
    let gather = |mut fields: Vec<BString>, piece| {
        let field = fields.last_mut().expect("there is a first field");
        match piece {
            Piece::Text(text) => field.extend(text),
            Piece::TestNumber => field.extend(number.to_string().bytes()),
            // In `"\\\{QUOTE}` the macro closes a word that ends in a backslash, as in csh.
            Piece::Quote if field.ends_with(b"\\") => field.push(b'"'),
            Piece::Quote => field.extend(br#"\""#),
            Piece::Separator if kind == 'F' => fields.push(BString::default()),
            Piece::Separator => field.push(b'|'),
        }
        fields
    };
    let pieces = fold_many0(|input| piece(input, dialect), || vec![BString::default()], gather);
    let (rest, fields) = preceded(char('['), pieces)
        .parse(input)
        .map_err(|_| (format!("no `[` follows -{kind}"), ITEMS))?;
    match rest {
        [b']', rest @ ..] => Ok((rest, fields)),
        [b'[', ..] => Err((
            format!("-{kind} holds a bare `[`, in a plan that uses escapes"),
            r"write `\[`, or close the item before it",
        )),
        [b'\\', b'{', ..] => Err((
            format!("`{}` starts with no known macro", excerpt(rest)),
            r"write \{TEST} or \{QUOTE}, or `\\{` for a backslash and a brace",
        )),
        _ => Err((
            format!("-{kind} is not closed"),
            r"end it with a `]` that has no backslash before it",
        )),
    }
}

fn piece(input: &[u8], dialect: Dialect) -> IResult<&[u8], Piece<'_>, ()> {
    let plain = alt((is_not(r"\[]|").map(Piece::Text), value(Piece::Separator, char('|'))));
    match dialect {
        Dialect::Legacy => {
            let other = alt((preceded(char('\\'), tag("]")), tag("\\"), tag("[")));
            alt((plain, other.map(Piece::Text))).parse(input)
        }
        Dialect::Escaped => alt((
            plain,
            value(Piece::TestNumber, tag(MACROS[0])),
            value(Piece::Quote, tag(MACROS[1])),
            preceded((char('\\'), not(char('{'))), take(1u8)).map(Piece::Text),
        ))
        .parse(input),
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn spec(text: &str, dialect: Dialect) -> Spec {
        match line(text.as_bytes(), dialect, 7) {
            Ok(Line::Test(spec)) => *spec,
            other => panic!("{text}: {other:?}"),
        }
    }

    #[test]
    fn every_item_is_read_wherever_it_stands() {
        let text = r" -X[z.sh 1  2]-P [a  'b|c'] -B-F[ f | g%n% ] -x[y] -C[t7: \]] -A[] -I[] -s[w A=1] -P[d] -O [o] -S[v] -D[e] ";
        let script = |stage, name: &str, parameters: &str| Script {
            stage,
            name: name.into(),
            parameters: parameters.into(),
        };
        let expected = Spec {
            parameters: "a  'b|c' d".into(),
            input: Some("".into()),
            output: Some("o".into()),
            driver: Some("e".into()),
            moves: vec![("f".into(), "g7.out".into())],
            scripts: vec![
                script(Stage::SetUp, "v", ""),
                script(Stage::InlineSetUp, "w", "A=1"),
                script(Stage::InlineFinish, "y", ""),
                script(Stage::Finish, "z.sh", "1  2"),
            ],
            background: true,
        };
        assert_eq!(spec(text, Dialect::Legacy), expected);
        assert_eq!(spec(text, Dialect::Escaped), expected);
        let macros = spec(r"-P[t\{TEST} \{QUOTE}\q] -F[a\|b|c]", Dialect::Escaped);
        assert_eq!(macros.parameters, r#"t7 \"q"#);
        assert_eq!(macros.moves, [("a|b".into(), "c".into())]);
    }

    #[test]
    fn any_text_survives_both_dialects_and_no_line_panics() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let pieces = ["a", " ", "[", "]", "\\", "|", "{", "}", "\"", "-P", "-F[", "=", "é"];
        for _ in 0..5000 {
            let text: String =
                (0..rng.random_range(0..9)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
            let legacy = text.replace(']', r"\]");
            let escaped = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
            for (dialect, written) in [(Dialect::Legacy, legacy), (Dialect::Escaped, escaped)] {
                assert_eq!(
                    spec(&format!("-P[{written}.]"), dialect).parameters,
                    format!("{text}.")
                );
                let _ = line(text.as_bytes(), dialect, 1);
            }
        }
    }

    #[test]
    fn the_dialect_is_told_from_the_name_and_the_backslashes() {
        for (name, text, dialect) in [
            ("u", r"-P[a\]]", Dialect::Legacy),
            ("u", r"-P['\\']", Dialect::Legacy),
            ("u", "-P['\\[']\n-P['[a\\]']", Dialect::Legacy),
            ("u", r"-P['\[' '\(']", Dialect::Legacy),
            ("u", r"-P['\[a\]\\(']", Dialect::Escaped),
            ("u", r"-O[t\{TEST}]", Dialect::Escaped),
            ("u.esc", r"-P['\\']", Dialect::Escaped),
        ] {
            let plan = File { path: name.into(), bytes: text.as_bytes().into() };
            assert_eq!(Dialect::of(&plan), dialect, "{text}");
        }
    }
}
