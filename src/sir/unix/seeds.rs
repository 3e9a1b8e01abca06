//! `FaultSeeds.h`: a release's faults, one macro a line, in the order of the matrix's columns.

use std::collections::{BTreeMap, HashSet};

use bstr::ByteSlice;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while, take_while1};
use nom::character::complete::{char, space0, space1};
use nom::combinator::{eof, opt, recognize, rest, verify};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use crate::sir::File;
use crate::subject::{FileTree, GOLDEN, Golden};
use crate::text::{self, excerpt};
use crate::{Error, Result};

pub(super) const FILE_NAME: &str = "FaultSeeds.h";
const MAX_FAULTS: usize = 10_000;
const FORM: &str = "write one fault a line, as `/* #define NAME */`, and nothing else";

/// A macro that switches a fault on.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Fault {
    pub name: String,
    line: usize,
}

/// The faults in the header, whether or not it has them switched on.
pub(super) fn parse(File { path, bytes }: &File) -> Result<Vec<Fault>> {
    let (mut faults, mut lines) = (Vec::new(), BTreeMap::new());
    for (text, line) in text::lines(path, bytes)?.map(<[u8]>::trim_ascii).zip(1..) {
        let error = |problem: String, cure| Err(Error::at_line(path, line, problem, cure));
        if text.is_empty() {
            continue;
        }
        let Ok((_, name)) = seed(text) else {
            return error(format!("`{}` names no fault", excerpt(text)), FORM);
        };
        let name = name.to_str_lossy().into_owned();
        if let Some(first) = lines.insert(name.clone(), line) {
            return error(format!("{name} is on line {first} too"), "list each fault once");
        }
        if name == GOLDEN || Golden::ALL.iter().any(|golden| golden.name() == name) {
            return error(format!("`{name}` is the name of a version without faults"), "rename it");
        }
        if faults.len() == MAX_FAULTS {
            return error(
                format!("the list passes the limit of {MAX_FAULTS} faults"),
                "shorten it",
            );
        }
        faults.push(Fault { name, line });
    }
    if faults.is_empty() {
        return Err(Error::in_file(path, "lists no fault", FORM));
    }
    Ok(faults)
}

/// Fails if a fault's macro is nowhere in `sources`, since its version would be the golden one.
pub(super) fn check_guards(header: &File, faults: &[Fault], sources: &FileTree) -> Result<()> {
    let mut missing: HashSet<_> = faults.iter().map(|fault| fault.name.as_bytes()).collect();
    for word in sources.files().flat_map(|(_, text)| text.split(|byte| !is_word(*byte))) {
        if !word.is_empty() {
            missing.remove(word);
        }
    }
    faults.iter().find(|fault| missing.contains(fault.name.as_bytes())).map_or(Ok(()), |fault| {
        Err(Error::at_line(
            &header.path,
            fault.line,
            format!("no source of this release mentions {}", fault.name),
            "spell it as in its `#ifdef`, or remove the line",
        ))
    })
}

/// The name in `/* #define NAME */`, where the comment and the `#` are optional.
fn seed(line: &[u8]) -> IResult<&[u8], &[u8], ()> {
    let opening = (opt(alt((tag("/*"), tag("//")))), space0, opt(char('#')), space0);
    let remark = preceded(alt((tag("*/"), tag("/*"), tag("//"))), rest);
    let lone_remark = verify(remark, |remark: &[u8]| !remark.contains_str("define"));
    let ending = (opt((space1, char('1'))), space0, alt((eof, lone_remark)));
    delimited((opening, tag("define"), space1), identifier, ending).parse(line)
}

/// A name as C and the shell spell it.
pub(super) fn identifier(input: &[u8]) -> IResult<&[u8], &[u8], ()> {
    let first = take_while1(|byte: u8| is_word(byte) && !byte.is_ascii_digit());
    recognize((first, take_while(is_word))).parse(input)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::assert_refused;

    fn names(text: &str) -> Result<Vec<String>> {
        let faults = parse(&File { path: FILE_NAME.into(), bytes: text.as_bytes().into() })?;
        Ok(faults.into_iter().map(|fault| fault.name).collect())
    }

    #[test]
    fn every_spelling_names_its_fault() {
        let text = "\u{feff}/* #define B_2 */\r\n\r\n/* define A_1  */ \n#define C 1 /* on */\n\
                    \t// # define D\n/*#define E*/";
        assert_eq!(names(text).unwrap(), ["B_2", "A_1", "C", "D", "E"]);
    }

    #[test]
    fn a_line_that_could_shift_the_columns_is_refused() {
        for (line, problem) in [
            ("/* #defin B */", "`/* #defin B */` names no fault"),
            ("/* #define B */ /* #define C */", "`/* #define B */ /* #define C */` names no"),
            ("#define B 0", "`#define B 0` names no fault"),
            ("/* #define A */", "A is on line 1 too"),
            ("/* #define golden */", "`golden` is the name of a version"),
        ] {
            assert_refused(names(&format!("#define A\n{line}")), &format!(".h:2: {problem}"));
        }
        assert_refused(names("\n"), "lists no fault");
    }
}
