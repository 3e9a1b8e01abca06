//! gcov's reports, as text or JSON, merged.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use flate2::bufread::MultiGzDecoder;

use super::json;
use super::listing::{Listings, elements};
use super::sources::Sources;
use super::text::{Doubt, Text};
use crate::error::IoContext;
use crate::spectra::{Element, Level, Part, PerLevel};
use crate::text::without_bom;
use crate::{Error, Result};

/// JSON is parsed in memory.
const MOST_JSON: u64 = 1 << 30;

/// One source's elements in order: each one's line and part, and its count.
type Counted = Vec<((u32, Part), i64)>;

/// The sum of any number of `.gcov` files, `gcov -t` streams or JSON reports.
#[derive(Clone, Debug, Default)]
pub struct Report {
    listings: Listings<i64>,
    warnings: Vec<String>,
    negative: bool,
    /// The first row that could not be read.
    unreadable: Option<(PathBuf, usize)>,
    /// The first row with a rounded count, and the first with a percentage for a branch.
    rounded: Option<(PathBuf, usize)>,
    share: Option<(PathBuf, usize)>,
}

impl Report {
    /// Adds `text`, which came from `path`, merging by source and line.
    ///
    /// After an error the report is as it was.
    pub fn add(&mut self, path: &Path, text: &[u8]) -> Result<()> {
        self.merge(path, Text::parse(path, text, None)?);
        Ok(())
    }

    /// Adds a file of text or JSON, which may be compressed with gzip.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        self.add_file(path, None)
    }

    /// The same. The source text in the file is added to `sources`, or checked against them.
    pub(crate) fn add_file(&mut self, path: &Path, sources: Option<&mut Sources>) -> Result<()> {
        let read = || {
            let mut input = open(path).cannot("read", path)?;
            let Some(start) = json_start(input.fill_buf().cannot("read", path)?) else {
                return Text::parse(path, input, sources);
            };
            let mut bytes = Vec::new();
            if input.take(MOST_JSON).read_to_end(&mut bytes).cannot("read", path)? as u64
                == MOST_JSON
            {
                let problem = "the JSON is longer than 1 GiB";
                return Err(Error::in_file(path, problem, "have gcov write a file for each unit"));
            }
            json::parse(path, &bytes[start..])
        };
        let text = read().map_err(|error| match error {
            // Only the decompressor fails without the system.
            Error::Io { cause, .. } if cause.raw_os_error().is_none() => {
                let problem = format!("the compressed file is cut short or damaged: {cause}");
                Error::at_line(path, 1, problem, "copy it again, or run gcov again")
            }
            error => error,
        })?;
        self.merge(path, text);
        Ok(())
    }

    /// Whether the file starts as a report does.
    pub(crate) fn is_file(path: &Path) -> bool {
        let is_start = |head: &[u8]| match json_start(head) {
            Some(_) => head.contains_str("\"gcc_version\"") || head.contains_str("\"line_number\""),
            None => ByteSlice::lines(head).next().is_some_and(|row| row.contains_str("0:Source:")),
        };
        open(path).and_then(|mut input| input.fill_buf().map(is_start)).unwrap_or(false)
    }

    fn merge(&mut self, path: &Path, text: Text) {
        if let Some(row) = text.share {
            self.share.get_or_insert_with(|| (path.to_owned(), row));
        }
        for (source, mut more) in text.listings {
            let listing = self.listings.entry(source).or_default();
            listing.append(&mut more);
            listing.add_up();
        }
        for (doubt, row) in text.doubts {
            self.warnings.push(format!("{}:{row}: {}", path.display(), warning(doubt)));
            self.negative |= doubt == Doubt::Negative;
            let first = match doubt {
                Doubt::Unreadable => &mut self.unreadable,
                Doubt::Rounded => &mut self.rounded,
                _ => continue,
            };
            first.get_or_insert_with(|| (path.to_owned(), row));
        }
    }

    /// The file, number and count of each executable line, sorted.
    pub fn lines(&self) -> impl Iterator<Item = (&str, u32, i64)> {
        self.listings.iter().flat_map(|(file, listing)| {
            listing.lines.iter().map(move |&(line, count)| (file.as_str(), line, count))
        })
    }

    /// Reasons to doubt the numbers: at most one of each kind for each text.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether no count was negative.
    pub fn is_consistent(&self) -> bool {
        !self.negative
    }

    /// The sorted elements, and whether each ran. Text made without `-b` has only statements.
    pub fn coverage(&self) -> Result<PerLevel<Vec<(Element, bool)>>> {
        self.check_language()?;
        let mut elements = elements(&self.listings);
        Ok(PerLevel::from_fn(|level| {
            elements[level].drain(..).map(|(element, &count)| (element, count > 0)).collect()
        }))
    }

    /// Each source's name, and its elements at `level`.
    pub(crate) fn counts(&self, level: Level) -> Result<impl Iterator<Item = (&str, Counted)>> {
        if level != Level::Statement {
            self.check_language()?;
        }
        Ok(self.listings.iter().map(move |(file, listing)| {
            let elements = listing.elements(level).into_iter();
            (file.as_str(), elements.map(|(key, &count)| (key, count)).collect())
        }))
    }

    /// It fails if the counts at `level` tell only whether an element ran.
    pub(crate) fn check_counts(&self, level: Level) -> Result<()> {
        let share = self.share.as_ref().filter(|_| level == Level::Branch);
        self.rounded.as_ref().or(share).map_or(Ok(()), |(path, row)| {
            let problem = "this is a rounded count or a percentage, not an exact count";
            Err(Error::at_line(path, *row, problem, "run gcov with -c, and without -H"))
        })
    }

    /// The last function of `file` to start on or before `line`.
    pub(crate) fn function_at(&self, file: &str, line: u32) -> Option<&str> {
        let functions = &self.listings.get(file)?.functions;
        let before = &functions[..functions.partition_point(|((start, _), _)| *start <= line)];
        before.last().map(|((_, name), _)| name.as_str())
    }

    fn check_language(&self) -> Result<()> {
        self.unreadable.as_ref().map_or(Ok(()), |(path, row)| {
            let problem = "branch and function rows cannot be read, as they are not in English";
            Err(Error::at_line(path, *row, problem, "run gcov with LC_ALL=C"))
        })
    }
}

/// A file's content, decompressed if need be.
fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    let mut file = BufReader::new(File::open(path)?);
    if file.fill_buf()?.starts_with(b"\x1f\x8b") {
        return Ok(Box::new(BufReader::new(MultiGzDecoder::new(file))));
    }
    Ok(Box::new(file))
}

/// Where the JSON starts, if `head` is the start of some.
fn json_start(head: &[u8]) -> Option<usize> {
    let rest = without_bom(head);
    rest.trim_ascii_start().starts_with(b"{").then_some(head.len() - rest.len())
}

fn warning(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::Stale => "the source changed after it was compiled; build and run it again",
        Doubt::NoLines => "no line of this source is listed; run gcov where it finds the source",
        Doubt::Rounded => "counts are rounded; run gcov without -H (-j before GCC 11)",
        Doubt::RoundedShare => "a branch shown as 0% may have been taken; run gcov with -c",
        Doubt::Negative => {
            "a count is negative, as after a crash or a race, so others may be wrong"
        }
        Doubt::Unreadable => "branch and function rows are unreadable; run gcov with LC_ALL=C",
    }
}
