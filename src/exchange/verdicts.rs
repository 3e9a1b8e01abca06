//! Tables of tests and their verdicts, as people and spreadsheets save them.

use std::fs::File;
use std::path::Path;

use bstr::ByteSlice;
use csv::ByteRecord;

use crate::error::{Error, Result};
use crate::lines::Lines;
use crate::spectra::Verdict;
use crate::text::{excerpt, table_reader};

/// The names that a verdict table may have.
pub(super) const FILE_NAMES: [&str; 3] = ["verdicts.csv", "verdicts.tsv", "verdicts.txt"];

const ROW: &str = "give each test a name, and `pass` or `fail`";

const DELIMITERS: [u8; 4] = *b",;\t|";
const TEST_HEADERS: [&str; 4] = ["test", "name", "testname", "testcase"];
const VERDICT_HEADERS: [&str; 4] = ["verdict", "outcome", "result", "status"];
/// How far down the header is looked for.
const MOST_TITLE_ROWS: usize = 100;

/// One test's verdict.
pub(super) struct Row {
    pub test: String,
    pub verdict: Verdict,
    /// Where the table has such a column.
    pub version: Option<String>,
    pub line: usize,
}

/// How a table writes a name that holds its delimiter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Names {
    Quoted,
    /// As GZoltar does, which quotes nothing and gives each test one line. Such a name runs up to
    /// the verdict.
    Unquoted,
}

/// Not 0 and 1, which mean the opposite in different tools.
pub(super) fn verdict(word: &[u8]) -> Option<Verdict> {
    let is_one_of = |all: &[&str]| all.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(word));
    if is_one_of(&["pass", "passed", "ok", "success"]) {
        return Some(Verdict::Pass);
    }
    is_one_of(&["fail", "failed", "failure", "error"]).then_some(Verdict::Fail)
}

struct Header {
    delimiter: u8,
    test: usize,
    verdict: usize,
    version: Option<usize>,
}

impl Header {
    fn parse(line: &[u8]) -> Option<Self> {
        DELIMITERS.into_iter().find_map(|delimiter| {
            let letters = |cell: &[u8]| -> Vec<u8> {
                let letters = cell.iter().filter(|byte| byte.is_ascii_alphanumeric());
                letters.map(u8::to_ascii_lowercase).collect()
            };
            let record = table_reader(delimiter, line).into_byte_records().next()?.ok()?;
            let cells: Vec<_> = record.iter().map(letters).collect();
            let column = |names: &[&str]| {
                names.iter().find_map(|name| cells.iter().position(|it| it == name.as_bytes()))
            };
            let (test, verdict) = (column(&TEST_HEADERS)?, column(&VERDICT_HEADERS)?);
            Some(Self { delimiter, test, verdict, version: column(&["version"]) })
        })
    }

    fn row(&self, record: &ByteRecord, names: Names, line: usize) -> Result<Row, String> {
        let cell = |column| record.get(column).unwrap_or_default().trim();
        let is_split = names == Names::Unquoted && self.verdict == self.test + 1;
        let places = self.verdict..if is_split { record.len() } else { self.verdict + 1 };
        let mut found = places.filter_map(|at| Some((at, verdict(cell(at))?)));
        // GZoltar's own words win over a test's parameter such as `ok`.
        let exact = found.clone().find(|&(at, _)| matches!(cell(at), b"PASS" | b"FAIL"));
        let Some((place, verdict)) = exact.or_else(|| found.next()) else {
            return Err(match cell(self.verdict) {
                [] => format!("`{}` has no verdict", excerpt(cell(self.test))),
                word => format!("`{}` is not a verdict", excerpt(word)),
            });
        };
        let parts = record.iter().skip(self.test).take(1 + place - self.verdict);
        let test = bstr::join([self.delimiter], parts).trim().to_str_lossy().into_owned();
        if test.is_empty() {
            return Err("the row names no test".into());
        }
        let version = self.version.map(|column| cell(column).to_str_lossy().into_owned());
        Ok(Row { test, verdict, version, line })
    }

    /// A line of GZoltar's, in which a quote is plain text unless a spreadsheet has saved the table.
    fn unquoted_row(&self, text: &[u8], line: usize) -> Result<Row, String> {
        let plain = ByteRecord::from_iter(text.split(|&byte| byte == self.delimiter));
        let quoted = || {
            let record = table_reader(self.delimiter, text).into_byte_records().next();
            self.row(&record.and_then(Result::ok).unwrap_or_default(), Names::Unquoted, line)
        };
        if self.test > 0 || text.trim_ascii_start().starts_with(b"\"") {
            return quoted();
        }
        self.row(&plain, Names::Unquoted, line).or_else(|_| quoted())
    }
}

/// The rows below the header, one at least. Rows above it and blank ones are skipped.
pub(super) fn read(path: &Path, names: Names) -> Result<Vec<Row>> {
    const HEADER: &str = "start the table with the row `test,verdict`";
    let mut lines = Lines::open(path)?;
    let mut is_empty = true;
    let (header, above) = loop {
        let Some(line) = lines.next()?.filter(|line| line.number <= MOST_TITLE_ROWS) else {
            let problem = if is_empty { "the file is empty" } else { "the table has no header" };
            return Err(Error::at_line(path, 1, problem, HEADER));
        };
        is_empty &= line.text.is_empty();
        if let Some(header) = Header::parse(line.text) {
            break (header, line.number);
        }
    };
    let rows = match names {
        Names::Quoted => quoted_rows(&header, above, &mut lines, path)?,
        Names::Unquoted => unquoted_rows(&header, &mut lines)?,
    };
    if rows.is_empty() {
        return Err(lines.error("the table lists no test", "add a row for each test"));
    }
    Ok(rows)
}

/// Those after the header, which is on the line `above`.
fn quoted_rows(
    header: &Header,
    above: usize,
    lines: &mut Lines<'_, File>,
    path: &Path,
) -> Result<Vec<Row>> {
    // A quoted cell may span lines, so the rest is read as one. The csv crate's own line numbers
    // do not count the blank lines before a record, so it is given none.
    let (mut body, mut numbers) = (Vec::new(), Vec::new());
    while let Some(line) = lines.next()? {
        if !line.text.is_empty() {
            body.extend(line.text.iter().chain(b"\n"));
            numbers.push(line.number);
        }
    }
    let mut rows = Vec::new();
    for record in table_reader(header.delimiter, &body).into_byte_records() {
        let record = record.expect("bytes in memory make rows of any length");
        let line = record.position().map_or(above, |it| numbers[it.line() as usize - 1]);
        if record.iter().any(|cell| !cell.trim().is_empty()) {
            let row = header.row(&record, Names::Quoted, line);
            rows.push(row.map_err(|problem| Error::at_line(path, line, problem, ROW))?);
        }
    }
    Ok(rows)
}

fn unquoted_rows(header: &Header, lines: &mut Lines<'_, File>) -> Result<Vec<Row>> {
    let mut rows = Vec::<Row>::new();
    let has_runtime = |text: &[u8]| {
        let cell = text.split(|&byte| byte == header.delimiter).nth(header.verdict + 1);
        cell.is_some_and(|cell| !cell.is_empty() && cell.iter().all(u8::is_ascii_digit))
    };
    let is_padding = |byte: &u8| *byte == header.delimiter || b"\" \t".contains(byte);
    while let Some(line) = lines.next()? {
        match header.unquoted_row(line.text, line.number) {
            Ok(row) => rows.push(row),
            // A failure's stack trace may go on. If this was a test after all, the matrix shows it.
            Err(_)
                if rows.last().is_some_and(|last| last.verdict == Verdict::Fail)
                    && !has_runtime(line.text) => {}
            Err(_) if line.text.iter().all(is_padding) => {}
            Err(problem) => return Err(line.error(problem, ROW)),
        }
    }
    Ok(rows)
}
