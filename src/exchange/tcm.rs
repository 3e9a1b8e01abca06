//! TCM: one file with the sections `#tests`, `#uuts` and `#matrix`.

use std::io::{self, Write};
use std::path::Path;

use bstr::ByteSlice;
use nom::branch::alt;
use nom::bytes::complete::{tag_no_case, take_till1};
use nom::character::complete::{char, space0, space1, u64, usize};
use nom::combinator::{all_consuming, eof, map_opt, peek, recognize, value};
use nom::multi::many_till;
use nom::sequence::{preceded, separated_pair, terminated};
use nom::{IResult, Parser};

use super::names::{Named, unescape};
use super::rows::{Rows, check_ended};
use super::verdicts::verdict;
use super::{Detail, Matrix, Outcomes};
use crate::error::Result;
use crate::lines::{Line, Lines};
use crate::spectra::{Verdict, ones};
use crate::text::excerpt;

const REMAKE: &str = "copy or export the file again";

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Tests,
    Elements,
    Matrix,
    /// FLITSR's, which do not change what was covered.
    Aside,
}

type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

fn heading(line: &[u8]) -> Option<Section> {
    let section = alt((
        value(Section::Tests, tag_no_case("tests")),
        value(Section::Elements, tag_no_case("uuts")),
        value(Section::Matrix, tag_no_case("matrix")),
        value(Section::Aside, alt((tag_no_case("metadata"), tag_no_case("groups")))),
    ));
    let parsed: Parsed<'_, _> = all_consuming(preceded(char('#'), section)).parse(line);
    parsed.ok().map(|(_, section)| section)
}

pub(super) fn is_start(head: &[u8]) -> bool {
    head.lines().next().and_then(|line| heading(line.trim_ascii())).is_some()
}

pub(super) fn read(path: &Path, detail: Detail) -> Result<Matrix> {
    let mut lines = Lines::open(path)?;
    let (mut tests, mut verdicts, mut names) = (Vec::new(), Vec::new(), Vec::new());
    let (mut rows, mut cells) = (Rows::new(path, detail), Vec::new());
    let (mut section, mut seen) = (Section::Aside, Vec::new());
    while let Some(line) = lines.next()? {
        let text = line.text.trim_ascii_start();
        if let Some(next) = heading(text) {
            if next != Section::Aside && seen.contains(&next) {
                return Err(line.error("this section comes twice", "keep one matrix in a file"));
            }
            if next == Section::Matrix && (tests.is_empty() || names.is_empty()) {
                let lacking = if tests.is_empty() { "#tests" } else { "#uuts" };
                return Err(line.error(format!("nothing is listed under {lacking} above"), REMAKE));
            }
            rows.check_size(tests.len(), names.len())?;
            seen.push(next);
            section = next;
            continue;
        }
        match section {
            // Here alone a blank line means something: a test that covers nothing.
            Section::Matrix if rows.len() < tests.len() => {
                check_ended(line)?;
                read_cells(line, names.len(), &mut cells)?;
                rows.push_counts(names.len(), &cells)?;
            }
            _ if text.is_empty() => {}
            Section::Matrix => {
                return Err(line.error(
                    format!("the matrix has more rows than the {} tests", tests.len()),
                    "give each test one row; a blank one is a test that covers nothing",
                ));
            }
            Section::Tests => {
                let (_, (name, verdict)) = test(text).map_err(|_| {
                    let problem = format!("`{}` is not a test and its verdict", excerpt(text));
                    line.error(problem, "write a name, then PASSED, FAILED or ERROR")
                })?;
                tests.push(unescape(&name.to_str_lossy()));
                verdicts.push(verdict);
            }
            Section::Elements => names.push(element(&text.to_str_lossy())),
            Section::Aside => {}
        }
    }
    if !seen.contains(&Section::Matrix) {
        return Err(lines.error("the file is cut short: it has no #matrix", REMAKE));
    }
    if rows.len() < tests.len() {
        let problem = format!("the matrix ends after {} of {} tests", rows.len(), tests.len());
        return Err(lines.error(problem, REMAKE));
    }
    Ok(Matrix { tests, outcomes: Outcomes::only(verdicts), ..rows.finish(names) })
}

/// A name, which may hold blanks, and the first verdict after it. An exception may follow.
fn test(line: &[u8]) -> Parsed<'_, (&[u8], Verdict)> {
    let word = || take_till1(|byte: u8| byte.is_ascii_whitespace());
    let outcome = || preceded(space1, map_opt(word(), verdict));
    // Capitals are the format's own, so they win over a word such as `error` in a name.
    let is_capital = |word: &[u8]| matches!(word, b"PASSED" | b"FAILED" | b"ERROR");
    let capital = preceded(space1, nom::combinator::verify(word(), is_capital));
    let more = || value((), (space1, word()));
    let name = alt((
        recognize((word(), many_till(more(), peek(capital)))),
        recognize((word(), many_till(more(), peek(outcome())))),
    ));
    (name, outcome()).parse(line)
}

fn element(line: &str) -> Named {
    let mut parts = line.split(" | ").map(str::trim);
    let mut named = Named::parse(parts.next().unwrap_or_default());
    named.faults.extend(parts.map(String::from));
    named
}

fn read_cells(line: Line<'_>, columns: usize, cells: &mut Vec<(usize, u64)>) -> Result<()> {
    fn cell(input: &[u8]) -> Parsed<'_, (usize, u64)> {
        terminated(separated_pair(preceded(space0, usize), space1, u64), alt((space1, eof)))
            .parse(input)
    }
    cells.clear();
    let mut rest = line.text;
    while !rest.is_empty() {
        let (after, (column, count)) = cell(rest).map_err(|_| {
            let problem = format!("`{}` is not an element's index and its count", excerpt(rest));
            line.error(problem, REMAKE)
        })?;
        if column >= columns {
            let problem = format!("there is no element {column}: #uuts lists {columns}");
            return Err(line.error(problem, "count the elements from 0"));
        }
        cells.push((column, count));
        rest = after;
    }
    Ok(())
}

pub(super) fn write(matrix: &Matrix, verdicts: &[Verdict], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "#tests")?;
    for (row, verdict) in verdicts.iter().enumerate() {
        let verdict = if *verdict == Verdict::Pass { "PASSED" } else { "FAILED" };
        writeln!(out, "{} {verdict}", matrix.test_name(row, " \t"))?;
    }
    writeln!(out, "\n#uuts")?;
    for (column, name) in matrix.plain_names("|").iter().enumerate() {
        write!(out, "{name}")?;
        matrix.faults_at(column).try_for_each(|fault| write!(out, " | {fault}"))?;
        writeln!(out)?;
    }
    writeln!(out, "\n#matrix")?;
    let indices = Vec::from_iter((0..matrix.spectra.elements.len()).map(|it| format!(" {it} ")));
    for row in 0..verdicts.len() {
        for (place, column) in ones(matrix.spectra.matrix.row(row)).enumerate() {
            out.write_all(&indices[column].as_bytes()[usize::from(place == 0)..])?;
            match &matrix.counts {
                Some(counts) => write!(out, "{}", counts[row][place])?,
                None => out.write_all(b"1")?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}
