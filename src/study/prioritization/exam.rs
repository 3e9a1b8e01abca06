//! How soon each formula, or any other source of rankings, finds the faults with the whole pool.

use super::{Finding, GroupResults, Results, SubjectResults, VersionResults};
use crate::Result;
use crate::localize::Ranking;
use crate::study::Spread;

/// The N of top-N.
pub const TOPS: [u32; 5] = [1, 3, 5, 10, 25];

/// What one source of rankings did for some faults.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exam {
    /// Of their EXAM scores.
    pub scores: Spread,
    /// How many have a rank of at most each of [`TOPS`].
    pub within: [usize; TOPS.len()],
}

impl Exam {
    /// `None` if there is no finding.
    pub fn of<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> Option<Self> {
        Some(Self {
            scores: Spread::of(findings.clone().map(Finding::exam))?,
            within: TOPS.map(|top| findings.clone().filter(|it| it.is_within(top)).count()),
        })
    }
}

impl Results {
    /// Sets rankings from elsewhere beside the formulas' in the top-N and EXAM tables, under a
    /// `name` that no formula of the study has. They enter no other result.
    ///
    /// `ranking` is asked about each kept version with one fault, and may have no answer.
    pub fn add_rankings(
        &mut self,
        name: &str,
        mut ranking: impl FnMut(&SubjectResults, &VersionResults) -> Result<Option<Ranking>>,
    ) -> Result<()> {
        for subject in self.subjects.iter_mut().filter(|subject| !subject.group.is_multi) {
            for index in 0..subject.versions.len() {
                let version = &subject.versions[index];
                let ranking = if version.is_kept() { ranking(subject, version)? } else { None };
                let finding = ranking.and_then(|ranking| {
                    let (fault, rank) = (version.name.clone(), ranking.fault_rank?);
                    Some(Finding { fault, rank, lines: version.lines, ranked: ranking.lines.len() })
                });
                subject.versions[index].added.extend(finding.map(|it| (name.to_owned(), it)));
            }
        }
        Ok(())
    }

    /// A version's findings with the whole pool, each after the name of its source: the formulas,
    /// and then those that were [added](Self::add_rankings).
    pub fn findings<'a>(
        &'a self,
        version: &'a VersionResults,
    ) -> impl Iterator<Item = (&'a str, &'a Finding)> + Clone {
        let formulas = version.whole_pool.iter().enumerate().flat_map(|(formula, findings)| {
            let name = self.settings.formula_name(formula);
            findings.iter().map(move |finding| (name, finding))
        });
        formulas.chain(version.added.iter().map(|(name, finding)| (name.as_str(), finding)))
    }
}

impl<'a> GroupResults<'a> {
    /// For each source of rankings, over the faults of the named object or of the whole group.
    pub fn exams(self, object: Option<&str>) -> Vec<(&'a str, Exam)> {
        let subjects = self.subjects().filter(|it| object.is_none_or(|name| name == it.name));
        let versions = subjects.flat_map(|subject| &subject.versions);
        let mut sources: Vec<(&str, Vec<&Finding>)> = Vec::new();
        for (name, finding) in versions.flat_map(|version| self.results.findings(version)) {
            match sources.iter_mut().find(|(own, _)| *own == name) {
                Some((_, findings)) => findings.push(finding),
                None => sources.push((name, vec![finding])),
            }
        }
        let exam = |(name, findings): (_, Vec<_>)| Some((name, Exam::of(findings.into_iter())?));
        sources.into_iter().filter_map(exam).collect()
    }
}
