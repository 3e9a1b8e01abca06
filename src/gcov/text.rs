//! Reads one file or stream of gcov's text into listings.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::listing::{
    BranchKey, Listing, Listings, MAX_FUNCTION_NAME, MAX_SOURCE_NAME, source_name,
};
use super::row::{Count, Form, Row, row, section_name};
use super::sources::{Reading, Sources};
use crate::Result;
use crate::lines::Lines;

const REMAKE: &str = "make the file again with `LC_ALL=C gcov -b -c`";

/// gcov rounds a small share up to 1%, but prints exactly one in this many as 0%.
const HIDDEN_BY_PERCENT: i64 = 200;

/// Something in a text that makes its numbers less than certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    Stale,
    NoLines,
    Rounded,
    RoundedShare,
    Negative,
    Unreadable,
}

/// What one text says.
#[derive(Default)]
pub(super) struct Text {
    /// Not yet sorted or merged.
    pub listings: Listings<i64>,
    /// Each kind of doubt, with the row that first raised it.
    pub doubts: Vec<(Doubt, usize)>,
    /// The first row that gives a branch as a percentage.
    pub share: Option<usize>,
}

impl Text {
    /// Reads `input`, which comes from `path`. The source text in it is added to `sources`, or
    /// checked against them.
    pub fn parse(path: &Path, input: impl Read, sources: Option<&mut Sources>) -> Result<Self> {
        let mut lines = Lines::new(path, input);
        let mut reader = Reader { sources: sources.map(|it| (it, path)), ..Reader::default() };
        let mut is_ended = true;
        while let Some(line) = lines.next()? {
            is_ended = line.is_ended;
            if is_ended {
                reader.read(line.text).map_err(|problem| line.error(problem, REMAKE))?;
            }
        }
        reader.finish(is_ended).map_err(|problem| lines.error(problem, REMAKE))?;
        Ok(reader.text)
    }
}

type Problem = String;

const NOT_GCOV: &str = "this is not gcov's text, which starts with a `-: 0:Source:` row";

#[derive(Default)]
struct Reader<'a> {
    text: Text,
    /// With the path of the text.
    sources: Option<(&'a mut Sources, &'a Path)>,
    reading: Option<Reading>,
    /// The number of the row being read.
    row: usize,
    /// The current source's name, and the row that gave it.
    source: Option<(String, usize)>,
    listing: Listing<i64>,
    /// The current source's latest line and its count.
    line: Option<(u32, i64)>,
    /// How many branches have followed that line.
    branches: u32,
    /// A function that waits for its first line.
    function: Option<(String, i64)>,
    section: Option<Arc<str>>,
    after_rule: bool,
    any_line: bool,
}

impl Reader<'_> {
    fn read(&mut self, input: &[u8]) -> Result<(), Problem> {
        self.row += 1;
        if self.after_rule && !input.is_empty() {
            self.after_rule = false;
            self.section = section_name(input).map(|name| String::from_utf8_lossy(name).into());
            match &self.section {
                Some(name) if name.len() > MAX_FUNCTION_NAME => {
                    return Err("the function's name is longer than 64 KiB".into());
                }
                Some(_) => return Ok(()),
                None => {}
            }
        }
        match row(input) {
            Some(Row::Aside) => {}
            Some(Row::Header(header)) => self.header(header)?,
            _ if self.source.is_none() => return Err(NOT_GCOV.into()),
            Some(Row::Line { number, count, text }) => {
                self.line(number, count);
                if let Some(reading) = &mut self.reading {
                    reading.line(number, text)?;
                }
            }
            Some(Row::Branch(taken)) => self.branch(taken)?,
            Some(Row::Function { name, calls }) => {
                self.function = Some((String::from_utf8_lossy(name).into(), self.value(calls)));
            }
            Some(Row::Rule) => self.after_rule = true,
            None if is_translated(input) => self.doubt(Doubt::Unreadable, self.row),
            None => return Err("this row is not one that gcov writes".into()),
        }
        Ok(())
    }

    fn header(&mut self, header: &[u8]) -> Result<(), Problem> {
        if let Some(name) = header.strip_prefix(b"Source:") {
            if name.is_empty() || name.len() > MAX_SOURCE_NAME {
                return Err("the source's name is empty, or longer than a path can be".into());
            }
            self.close_source()?;
            let name = source_name(name);
            self.reading = self.sources.as_mut().map(|(sources, path)| sources.open(&name, path));
            self.source = Some((name, self.row));
        } else if header == b"Source is newer than graph" {
            self.doubt(Doubt::Stale, self.row);
        }
        Ok(())
    }

    fn line(&mut self, number: u32, count: Option<Count>) {
        let value = count.map(|count| self.value(count));
        // A section repeats lines whose totals came before it.
        if let (Some(value), None) = (value, &self.section) {
            self.listing.lines.push((number, value));
        }
        if let Some((name, calls)) = self.function.take() {
            self.listing.functions.push(((number, name), calls));
        }
        self.line = Some((number, value.unwrap_or(0)));
        self.branches = 0;
        self.any_line = true;
    }

    fn branch(&mut self, taken: Count) -> Result<(), Problem> {
        let (line, line_count) = self.line.ok_or("a branch comes before any line of the source")?;
        if taken.form == Form::Percent && taken.value == 0 && line_count >= HIDDEN_BY_PERCENT {
            self.doubt(Doubt::RoundedShare, self.row);
        }
        if taken.form == Form::Percent {
            self.text.share.get_or_insert(self.row);
        }
        let key = BranchKey { line, section: self.section.clone(), index: self.branches };
        let value = self.value(taken);
        self.listing.branches.push((key, value));
        self.branches += 1;
        Ok(())
    }

    fn value(&mut self, count: Count) -> i64 {
        if count.value < 0 {
            self.doubt(Doubt::Negative, self.row);
        }
        if count.form == Form::Rounded {
            self.doubt(Doubt::Rounded, self.row);
        }
        count.value
    }

    fn doubt(&mut self, doubt: Doubt, row: usize) {
        if self.text.doubts.iter().all(|&(known, _)| known != doubt) {
            self.text.doubts.push((doubt, row));
        }
    }

    fn close_source(&mut self) -> Result<(), Problem> {
        if self.function.is_some() || (self.section.is_some() && !self.after_rule) {
            return Err("the listing is cut short inside a function".into());
        }
        if let (Some((sources, _)), Some(reading)) = (&mut self.sources, self.reading.take()) {
            sources.close(reading)?;
        }
        self.section = None;
        if let Some((name, row)) = self.source.take() {
            if self.line.take().is_none() {
                self.doubt(Doubt::NoLines, row);
            }
            let listing = self.text.listings.entry(name).or_default();
            // A stream of many runs lists a source again and again, and must not pile up.
            let is_repeat = (1..=2 * self.listing.lines.len()).contains(&listing.lines.len());
            listing.append(&mut self.listing);
            if is_repeat {
                listing.add_up();
            }
        }
        Ok(())
    }

    fn finish(&mut self, is_ended: bool) -> Result<(), Problem> {
        let problem = match (&self.source, is_ended) {
            (None, true) if self.row == 0 => "the file is empty",
            (None, _) => NOT_GCOV,
            (Some(_), false) => "the text is cut short: its last row has no line end",
            (Some(_), true) if !self.any_line => {
                "no line is listed: the text is cut short, or gcov did not find the source"
            }
            (Some(_), true) => return self.close_source(),
        };
        Err(problem.into())
    }
}

/// Whether a row could be a branch, call or function row in another language.
fn is_translated(row: &[u8]) -> bool {
    row.first().is_some_and(|first| first.is_ascii_alphabetic() || !first.is_ascii())
        && row.iter().any(u8::is_ascii_digit)
}
