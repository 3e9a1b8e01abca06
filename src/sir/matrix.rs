//! SIR's fault matrix: two counts, the plan's lines, then each test's verdict on each version.

use std::collections::BTreeMap;
use std::path::Path;
use std::{iter, mem};

use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, digit1, space0, space1, usize as number};
use nom::combinator::{all_consuming, recognize, value};
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};

use crate::spectra::Verdict;
use crate::subject::FaultMatrix;
use crate::text::{self, excerpt};
use crate::{Error, Result};

const RESTORE: &str = "restore the file from SIR's tarball";

/// The numbers of versions and of tests that a matrix says it has.
pub(super) fn counts(path: &Path, bytes: &[u8]) -> Result<(usize, usize)> {
    Reader::new(path, bytes)?.counts()
}

/// The plan that a matrix repeats, after blank lines that keep each test on its line of the file.
pub(super) fn embedded_plan(path: &Path, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut reader = Reader::new(path, bytes)?;
    let (_, tests) = reader.counts()?;
    let blanks = iter::repeat_n(&b""[..], reader.line);
    Ok(bstr::join("\n", blanks.chain(reader.lines.take(tests))))
}

/// The verdicts in `bytes`, for a plan of `planned` tests.
pub(super) fn parse(path: &Path, bytes: &[u8], planned: usize) -> Result<FaultMatrix> {
    let mut reader = Reader::new(path, bytes)?;
    let (versions, tests) = reader.counts()?;
    if tests != planned {
        return Err(reader.error(
            format!("the fault matrix has {tests} tests, but the plan has {planned}"),
            "restore both from SIR's tarball: each line of the plan is a test, even a blank one",
        ));
    }
    reader.skip(tests);
    // Tests and versions can come in the order of their names as text: 0, 1, 10, 100, ...
    let mut seen = vec![false; tests];
    let mut order = Vec::new();
    let mut columns = BTreeMap::<&[u8], Vec<Verdict>>::new();
    for row in 0..tests {
        let test = reader.expect("a test, such as `unitest0:`", heading)?;
        if seen.get_mut(test).is_none_or(|seen| mem::replace(seen, true)) {
            let how = if test < tests { "appears twice" } else { "is past the plan's end" };
            return Err(reader.error(format!("unitest{test} {how}"), RESTORE));
        }
        order.push(test);
        for _ in 0..versions {
            let name = reader.expect("a version, such as `v1:`", label)?;
            let column = columns.entry(name).or_default();
            if column.len() != row {
                let how = if column.len() > row { "twice" } else { "for the first time" };
                let problem = format!("`{}` appears {how} under unitest{test}", excerpt(name));
                return Err(reader.error(problem, RESTORE));
            }
            column.push(reader.expect("0 or 1", verdict)?);
        }
    }
    if reader.next().is_some() {
        return Err(reader.error("the file goes on after its last test".into(), RESTORE));
    }
    let in_plan_order = |(name, column): (&[u8], Vec<Verdict>)| {
        let mut verdicts = vec![Verdict::Pass; tests];
        order.iter().zip(column).for_each(|(test, verdict)| verdicts[*test] = verdict);
        (String::from_utf8_lossy(name).into_owned(), verdicts)
    };
    Ok(columns.into_iter().map(in_plan_order).collect())
}

struct Reader<'a> {
    path: &'a Path,
    lines: bstr::Lines<'a>,
    /// The number of the line last read.
    line: usize,
}

impl<'a> Reader<'a> {
    fn new(path: &'a Path, bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { path, lines: text::lines(path, bytes)?, line: 0 })
    }

    /// The numbers of versions and of tests.
    fn counts(&mut self) -> Result<(usize, usize)> {
        let count = |word| terminated(number, (space1, tag(word)));
        Ok((
            self.expect("`N listversions`", count("listversions"))?,
            self.expect("`N listtests`", count("listtests"))?,
        ))
    }

    /// Passes `count` lines, blank or not.
    fn skip(&mut self, count: usize) {
        self.line += self.lines.by_ref().take(count).count();
    }

    /// The next line that is not blank, trimmed.
    fn next(&mut self) -> Option<&'a [u8]> {
        let counted = self.lines.by_ref().inspect(|_| self.line += 1);
        counted.map(<[u8]>::trim_ascii).find(|line| !line.is_empty())
    }

    fn expect<T>(
        &mut self,
        what: &str,
        parser: impl Parser<&'a [u8], Output = T, Error = ()>,
    ) -> Result<T> {
        let found = match self.next() {
            Some(line) => match all_consuming(parser).parse(line) {
                Ok((_, parsed)) => return Ok(parsed),
                Err(_) => format!("`{}`", excerpt(line)),
            },
            None => "the end of the file".into(),
        };
        Err(self.error(format!("expected {what}, but found {found}"), RESTORE))
    }

    fn error(&self, problem: String, cure: &str) -> Error {
        Error::at_line(self.path, self.line.max(1), problem, cure)
    }
}

/// The line that starts a test's verdicts, which counts tests from 0.
fn heading(line: &[u8]) -> IResult<&[u8], usize, ()> {
    delimited(tag("unitest"), number, (space0, char(':'))).parse(line)
}

fn label(line: &[u8]) -> IResult<&[u8], &[u8], ()> {
    terminated(recognize((char('v'), digit1)), (space0, char(':'))).parse(line)
}

fn verdict(line: &[u8]) -> IResult<&[u8], Verdict, ()> {
    alt((value(Verdict::Pass, char('0')), value(Verdict::Fail, char('1')))).parse(line)
}
