//! The names of elements and tests in other tools' files.
//!
//! A name is `file:line`, `file:scope:line` or GZoltar's `folder$file#scope:line`. A scope is the
//! function around a line, or for the other levels `branch=N` or `function=NAME`.

use std::borrow::Cow;
use std::fmt::Write;

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_until};
use nom::character::complete::{anychar, char, u32};
use nom::combinator::{all_consuming, map_opt, opt, rest};
use nom::multi::fold_many0;
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::Matrix;
use crate::spectra::{Element, Level, Location, Part};

/// What means something to some format or to a spreadsheet. In a name it is written as `%XX`.
const RESERVED: &str = "=+-@%$#:|,;\" \t\r\n";
/// GZoltar's names cannot do without a function and a folder.
const NO_SCOPE: &str = "unknown()";
const NO_FOLDER: &str = ".";

/// An element as a file names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Named {
    pub element: Element,
    pub scope: String,
    /// Those that it belongs to, as the file calls them.
    pub faults: Vec<String>,
}

impl Named {
    /// A name that has none of the known shapes stands whole for the file.
    pub fn parse(name: &str) -> Self {
        let (file, scope, line, faults) = match (gzoltar(name), split_line(name)) {
            (Ok((_, (NO_FOLDER | "", file, scope, line, faults))), _) => {
                (file.into(), scope, line, faults)
            }
            (Ok((_, (folder, file, scope, line, faults))), _) => {
                (format!("{folder}/{file}"), scope, line, faults)
            }
            (_, Some((start, line))) => {
                let (file, scope) = split_scope(start).map_or((start, ""), |(_, parts)| parts);
                (file.into(), scope, line, None)
            }
            _ => (name.into(), "", 0, None),
        };
        let (part, scope) = match part(scope) {
            Ok((_, part)) => (part, String::new()),
            Err(_) if scope == NO_SCOPE => (Part::Line, String::new()),
            Err(_) => (Part::Line, unescape(scope)),
        };
        Self {
            element: Element { location: Location { file: unescape(&file), line }, part },
            scope,
            faults: faults.into_iter().flat_map(|all| all.split(':')).map(String::from).collect(),
        }
    }

    /// `package.Class#line`, which faults may follow as in the newer form.
    pub fn parse_old_gzoltar(name: &str) -> Option<Self> {
        let class = terminated(is_not::<_, _, ()>("#"), char('#'));
        let (_, (class, line, faults)) =
            all_consuming((class, u32, opt(preceded(char(':'), rest)))).parse(name).ok()?;
        Some(Self {
            element: Element { location: Location { file: class.into(), line }, part: Part::Line },
            scope: String::new(),
            faults: faults.into_iter().flat_map(|all| all.split(':')).map(String::from).collect(),
        })
    }

    pub fn level(&self) -> Level {
        match self.element.part {
            Part::Line => Level::Statement,
            Part::Branch(_) => Level::Branch,
            Part::Function(_) => Level::Function,
        }
    }
}

type Parsed<'a, T> = IResult<&'a str, T, ()>;

/// The folder, file, scope, line and faults of `folder$file#scope:line:faults`.
fn gzoltar(name: &str) -> Parsed<'_, (&str, &str, &str, u32, Option<&str>)> {
    let until = |end| terminated(take_until(end), tag(end));
    all_consuming((until("$"), until("#"), until(":"), u32, opt(preceded(char(':'), rest))))
        .parse(name)
}

fn split_line(name: &str) -> Option<(&str, u32)> {
    let (start, line) = name.rsplit_once(':')?;
    Some((start, all_consuming(u32::<_, ()>).parse(line).ok()?.1))
}

/// The colon of a Windows drive is part of the file.
fn split_scope(name: &str) -> Parsed<'_, (&str, &str)> {
    let drive = opt((anychar, alt((tag(":\\"), tag(":/")))));
    (nom::combinator::recognize((drive, is_not(":"))), preceded(char(':'), rest)).parse(name)
}

fn part(scope: &str) -> Parsed<'_, Part> {
    let branch = preceded(tag("branch="), u32).map(Part::Branch);
    let function = preceded(tag("function="), rest).map(|name| Part::Function(unescape(name)));
    all_consuming(alt((branch, function))).parse(scope.strip_suffix("()").unwrap_or(scope))
}

/// `text` with each of the `reserved` characters, line ends and `%` as `%XX`.
pub(super) fn escape<'a>(text: &'a str, reserved: &str) -> Cow<'a, str> {
    let is_reserved = |c| "%\r\n".contains(c) || reserved.contains(c);
    if !text.contains(is_reserved) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_reserved(c) {
            write!(escaped, "%{:02X}", u32::from(c)).expect("a string takes any text");
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

pub(super) fn unescape(text: &str) -> String {
    if !text.contains('%') {
        return text.to_owned();
    }
    let reserved = |digits| {
        u8::from_str_radix(digits, 16).ok().map(char::from).filter(|&c| RESERVED.contains(c))
    };
    let one = alt((map_opt(preceded(char('%'), take(2usize)), reserved), anychar));
    let push = |mut text: String, c| {
        text.push(c);
        text
    };
    let parsed: Parsed<'_, String> = fold_many0(one, String::new, push).parse(text);
    parsed.expect("any character is taken").1
}

impl Matrix {
    /// The tests' own names, or `t1`, `t2`, ...
    pub(super) fn test_name(&self, row: usize, reserved: &str) -> Cow<'_, str> {
        self.tests
            .get(row)
            .map_or_else(|| format!("t{}", row + 1).into(), |it| escape(it, reserved))
    }

    /// Each element as `file:line`, with a scope between them only where lines need telling apart.
    pub(super) fn plain_names(&self, reserved: &str) -> Vec<String> {
        let elements = &self.spectra.elements;
        let has_twins = elements.windows(2).any(|pair| pair[0] == pair[1]);
        let reserved = format!("{reserved}:#");
        let name = |(column, Element { location, part }): (usize, &Element)| {
            let (file, line) = (escape(&location.file, &reserved), location.line);
            match self.scope(column, &reserved) {
                _ if line == 0 => file.into_owned(),
                Some(scope) if has_twins || *part != Part::Line => format!("{file}:{scope}:{line}"),
                _ => format!("{file}:{line}"),
            }
        };
        elements.iter().enumerate().map(name).collect()
    }

    /// An element as `folder$file#function():line`.
    pub(super) fn gzoltar_name(&self, column: usize) -> String {
        let Element { location: Location { file, line }, part } = &self.spectra.elements[column];
        let (folder, file) = match file.rsplit_once('/') {
            Some((folder, name)) if !matches!(folder, "" | NO_FOLDER) && !name.is_empty() => {
                (folder, name)
            }
            _ => (NO_FOLDER, file.as_str()),
        };
        let [folder, file] = [folder, file].map(|name| escape(name, "$#:"));
        let scope = self.scope(column, ":").unwrap_or_else(|| NO_SCOPE.into());
        let brackets = if *part == Part::Line { "" } else { "()" };
        format!("{folder}${file}#{scope}{brackets}:{line}")
    }

    fn scope(&self, column: usize, reserved: &str) -> Option<Cow<'_, str>> {
        match &self.spectra.elements[column].part {
            Part::Line => Some(escape(&self.scopes[column], reserved)).filter(|it| !it.is_empty()),
            Part::Branch(number) => Some(format!("branch={number}").into()),
            Part::Function(name) => Some(format!("function={}", escape(name, reserved)).into()),
        }
    }

    /// The numbers of the faults that an element belongs to.
    pub(super) fn faults_at(&self, column: usize) -> impl Iterator<Item = u32> {
        let from = &self.marks[self.marks.partition_point(|mark| mark.column < column)..];
        from.iter().take_while(move |mark| mark.column == column).map(|mark| mark.fault)
    }
}
