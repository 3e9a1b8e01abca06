//! The papers' claims, and whether saved results bear them out.

mod adequacy;
mod contrast;
pub(super) mod observations;
mod prioritization;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::contrast::common_rule;
use super::files::row;
use super::saved::Saved;
use super::table::Table;
use crate::error::Result;
use crate::named::named_enum;
use crate::study::Study;

/// The tables that the verdicts rest on, but for the one on times.
pub(super) const TABLES: [&str; 8] = [
    "versions",
    "version_failures",
    "version_tenths",
    "adequacy_versions",
    "adequacy_version_flsp",
    "adequacy_version_saving",
    "adequacy_version_expense",
    "adequacy_version_tenths",
];

named_enum! {
    /// What the results say of a claim.
    pub enum ClaimVerdict as "verdict" {
        /// They support every part of it.
        Replicated = "replicated",
        /// They contradict a part of it.
        NotReplicated = "not replicated",
        /// They do neither.
        Inconclusive = "inconclusive",
        /// There are too few versions, or the run lacks what the claim compares.
        NotTestable = "not testable on these subjects",
    }
}

/// One claim, for one group of versions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// `P1` to `P5` in the prioritization paper, `A1` to `A5` in the adequacy paper.
    pub id: String,
    /// What the paper says.
    pub statement: String,
    /// A group of the results, or `all`.
    pub group: String,
    /// The paper's figures.
    pub published: String,
    /// Ours, with their intervals, in sentences. They are the same in every run.
    pub ours: String,
    /// How the verdict is reached, in the terms of [`common_rule`].
    pub rule: String,
    /// The outcome of the rule.
    pub verdict: ClaimVerdict,
}

impl Claim {
    /// The study that tests it.
    pub fn study(&self) -> Study {
        if self.id.starts_with('P') { Study::Prioritization } else { Study::Adequacy }
    }
}

/// What a rule makes of the results.
struct Finding {
    ours: String,
    verdict: ClaimVerdict,
}

impl Finding {
    fn not_testable(reason: impl Into<String>) -> Self {
        Self { ours: reason.into(), verdict: ClaimVerdict::NotTestable }
    }

    /// With a further sentence, which has no bearing on the verdict.
    fn remark(mut self, sentence: Option<String>) -> Self {
        if let Some(sentence) = sentence.filter(|_| self.verdict != ClaimVerdict::NotTestable) {
            self.ours = format!("{} {sentence}", self.ours);
        }
        self
    }

    fn on(self, id: &str, group: &str, [statement, published, rule]: [&str; 3]) -> Claim {
        Claim {
            id: id.into(),
            statement: statement.into(),
            group: group.into(),
            published: published.into(),
            ours: self.ours,
            rule: rule.into(),
            verdict: self.verdict,
        }
    }
}

/// P1 to P5 and then A1 to A5, each at least once, whichever studies were run.
pub fn assess(saved: &Saved) -> Vec<Claim> {
    let (mut claims, others) =
        rayon::join(|| prioritization::assess(saved), || adequacy::assess(saved));
    claims.extend(others);
    // A5 is about making suites, and the others about ranking statements.
    for claim in claims.iter_mut().filter(|claim| claim.id != "A5") {
        if let Some(level) = saved.other_level(claim.study()) {
            claim.ours = format!("The claim is about statements, and this run's level is {level}.");
            claim.verdict = ClaimVerdict::NotTestable;
        }
    }
    // The sort is stable, so each claim's groups stay in order.
    claims.sort_by_key(|claim| (claim.study(), claim.id.clone()));
    claims
}

/// Writes `claims.csv` into `dir`.
pub fn write_claims(claims: &[Claim], dir: &Path) -> Result<()> {
    let rows = claims.iter().map(|claim| {
        let Claim { id, group, verdict, statement, published, ours, rule } = claim;
        row![id, group, verdict.name(), statement, published, ours, rule]
    });
    Table::new(["claim", "group", "verdict", "statement", "published", "ours", "rule"], rows)
        .save_csv(&dir.join("claims.csv"))
}

/// The groups in a study's table of versions, or `all` if it has none.
fn groups<'a>(saved: &'a Saved, versions: &str) -> Vec<&'a str> {
    let mut groups = Vec::new();
    for row in saved.table(versions).into_iter().flat_map(|table| table.rows()) {
        if !groups.contains(&row.text("group")) {
            groups.push(row.text("group"));
        }
    }
    if groups.is_empty() { vec![observations::ALL] } else { groups }
}
