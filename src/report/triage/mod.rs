//! A triage's failures and suspects, for a terminal and for CI systems.

mod junit;
mod sarif;

use bstr::ByteSlice;

use super::files::row;
use super::table::{Table, harmless};
use super::{SideBySide, SourceView};
use crate::collect::Attempt;
use crate::localize::{RankedLine, Ranking, Ties};
use crate::probe::Scoring;
use crate::spectra::{FaultyVersion, Location, TestId};
use crate::triage::Change;

/// The longest part of a test's line that a terminal's table shows.
const COMMAND_WIDTH: usize = 50;

/// What an [`Attempt`] on a working tree showed.
pub struct TriageReport<'a> {
    change: &'a Change,
    attempt: &'a Attempt,
    /// Its faulty lines are those that the change bears on.
    runs: &'a FaultyVersion,
    scoring: Scoring<'a>,
    ranking: Ranking,
    view: SourceView<'a>,
}

impl<'a> TriageReport<'a> {
    /// `runs` is the working tree in the attempt's dataset.
    pub fn new(
        change: &'a Change,
        attempt: &'a Attempt,
        runs: &'a FaultyVersion,
        scoring: Scoring<'a>,
    ) -> Self {
        let mut ranking = scoring.rank(runs, &attempt.ran, Ties::Worst);
        let is_unchanged = |column| runs.faulty_lines.binary_search(&column).is_err();
        ranking.lines.sort_by_key(|line| (line.rank, is_unchanged(line.column)));
        let view = SourceView::new(&change.subject, change.working_tree(), runs, &attempt.ran);
        Self { change, attempt, runs, scoring, ranking, view }
    }

    /// The first `top` failures, in the order in which they ran.
    pub fn failures(&self, top: usize) -> Table<'_> {
        let rows = self.attempt.failures.iter().take(top).enumerate().map(|(nth, &test)| {
            let mut command = self.command(test);
            if let Some((cut, _)) = command.char_indices().nth(COMMAND_WIDTH) {
                command.replace_range(cut.., "…");
            }
            row![test.number(), command, self.differences(nth).swap_remove(0)]
        });
        Table::new(["test", "command", "baseline → working tree"], rows)
    }

    /// The suspects: the first `top` lines that a failing test runs, then as many changed ones
    /// from further down. `why` adds a column for what mutants tell.
    pub fn lines(&self, top: usize, why: bool) -> Table<'_> {
        let rows = self.suspects(top).map(move |line| {
            let location = self.location(line);
            let text = self.view.text(location).map(|it| it.trim().to_str_lossy().replace('\t', " "));
            let reason = || self.scoring.reason(line.column).map(ToString::to_string).into();
            let changed = self.is_changed(line).then_some("yes");
            row![line.rank, &location.file, location.line, line.score, line.failed, line.passed, changed, text; why.then(reason)]
        });
        let columns = "rank file line score failed passed changed source".split(' ');
        Table::of_any_width(columns.chain(why.then_some("why")).collect(), rows)
    }

    /// A sentence for each of the first `top` lines that a mutant has made suspect.
    pub fn reasons(&self, top: usize) -> impl Iterator<Item = String> {
        self.view.reasons(&self.ranking, self.scoring, top)
    }

    fn suspects(&self, top: usize) -> impl Iterator<Item = &RankedLine> {
        let lines = self.ranking.lines.iter().filter(|line| line.failed > 0);
        let changed = lines.clone().skip(top).filter(|line| self.is_changed(line));
        lines.take(top).chain(changed.take(top))
    }

    fn location(&self, line: &RankedLine) -> &Location {
        &self.runs.statements.elements[line.column].location
    }

    fn is_changed(&self, line: &RankedLine) -> bool {
        self.runs.faulty_lines.binary_search(&line.column).is_ok()
    }

    fn command(&self, test: TestId) -> String {
        harmless(&self.change.subject.tests[test.index()].text.to_str_lossy())
    }

    /// How the `nth` failure shows. There is one text at least.
    fn differences(&self, nth: usize) -> Vec<String> {
        let Attempt { collection, failures, transcripts, .. } = self.attempt;
        let test = failures[nth].index();
        let mut texts = Vec::new();
        if let Some([old, new]) = transcripts.get(nth) {
            let sides = SideBySide::new(&self.change.subject.tests[test], old, new);
            texts.extend(
                sides
                    .first_differences()
                    .map(|(name, [old, new])| format!("{name}: {old} → {new}")),
            );
        }
        let [old, new] =
            [&collection.golden, &collection.versions[0]].map(|it| it.observations[test].ending);
        if texts.is_empty() {
            let mut text = format!("ending: {old} → {new}");
            if old == new {
                text = "the outputs differ".into();
            }
            texts
                .push(text + if nth < transcripts.len() { ", but not when run again" } else { "" });
        }
        texts
    }
}
