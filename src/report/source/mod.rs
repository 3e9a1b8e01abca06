//! A faulty version's source with its ranking laid over it, for a terminal or a browser.

mod excerpts;
mod page;

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::table::harmless;
use crate::exchange::Matrix;
use crate::localize::Ranking;
use crate::probe::Scoring;
use crate::spectra::{FaultyVersion, Location, TestId};
use crate::subject::{Subject, Version};

const TAB_WIDTH: usize = 8;

/// A version's source and runs. It shows the fault only if the runs have faulty lines.
pub struct SourceView<'a> {
    subject: &'a str,
    /// What tells each test to a reader: its line of the plan, or its name.
    labels: Vec<&'a [u8]>,
    runs: &'a FaultyVersion,
    tests: &'a [TestId],
    /// The lines of each file.
    files: BTreeMap<&'a str, Vec<&'a [u8]>>,
}

impl<'a> SourceView<'a> {
    /// Shows `version` by what `tests` did in its `runs`.
    pub fn new(
        subject: &'a Subject,
        version: &'a Version,
        runs: &'a FaultyVersion,
        tests: &'a [TestId],
    ) -> Self {
        let files = (version.sources.files())
            .filter_map(|(path, bytes)| Some((path.to_str()?, bytes.lines().collect())));
        let labels = subject.tests.iter().map(|test| test.text.as_slice()).collect();
        Self { subject: &subject.name, labels, runs, tests, files: files.collect() }
    }

    /// The same for spectra made elsewhere, from which the `runs` were taken.
    pub fn of_matrix(matrix: &'a Matrix, runs: &'a FaultyVersion, tests: &'a [TestId]) -> Self {
        let files = matrix.sources.iter().map(|(name, text)| (&**name, text.lines().collect()));
        let labels = matrix.tests.iter().map(String::as_bytes).collect();
        Self { subject: &matrix.name, labels, runs, tests, files: files.collect() }
    }

    /// A line's bytes. A `#line` may name one that the source lacks.
    pub fn text(&self, location: &Location) -> Option<&'a [u8]> {
        self.lines(&location.file).get(location.line.checked_sub(1)? as usize).copied()
    }

    /// A line of text for each of the first `top` lines that a mutant has made suspect.
    pub fn reasons(
        &self,
        ranking: &Ranking,
        scoring: Scoring<'_>,
        top: usize,
    ) -> impl Iterator<Item = String> {
        ranking.lines.iter().take(top).filter_map(move |line| {
            Some(harmless(&format!(
                "{}: {}",
                self.location(line.column),
                scoring.reason(line.column)?
            )))
        })
    }

    fn lines(&self, file: &str) -> &[&'a [u8]] {
        self.files.get(file).map_or(&[], Vec::as_slice)
    }

    fn location(&self, column: usize) -> &'a Location {
        &self.runs.statements.elements[column].location
    }
}

/// A line as an editor shows it.
fn printable(line: &[u8]) -> String {
    let (mut shown, mut width) = (String::new(), 0);
    for (place, part) in line.trim_end().to_str_lossy().split('\t').enumerate() {
        let blanks = if place == 0 { 0 } else { TAB_WIDTH - width % TAB_WIDTH };
        let part = " ".repeat(blanks) + &harmless(part);
        width += part.chars().count();
        shown += &part;
    }
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn tabs_reach_their_stops_and_control_characters_are_spelt_out() {
        assert_eq!(super::printable(b"\tab\tc\x1b[2J \r"), r"        ab      c\u{1b}[2J");
    }
}
