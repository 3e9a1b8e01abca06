//! Which verdicts change under the other settings of each choice that the papers leave open.

#[cfg(test)]
mod tests;

use std::path::Path;
use std::slice;
use std::sync::atomic::AtomicBool;

use super::claims::{self, Claim, ClaimVerdict};
use super::files::row;
use super::saved::Saved;
use super::table::Table;
use crate::error::Result;
use crate::localize::Ties;
use crate::spectra::Level;
use crate::study::{
    CrashingRuns, Denominator, FlspSuites, PrefixWithoutFailure, Settings, ShippedSuites, Study,
    StudySubject, adequacy, prioritization,
};
use crate::suites::BranchMeaning;

const FILE: &str = "sensitivity.csv";

/// A claim under one other setting.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The key of the study file.
    pub setting: &'static str,
    /// Its other value.
    pub value: String,
    /// The claim as it then stands.
    pub claim: Claim,
    /// Its verdict in a run of the same size with the study's own settings.
    pub default_verdict: ClaimVerdict,
    /// How often both runs ordered each suite by each technique.
    pub repetitions: usize,
}

/// Reruns a study under each other setting, and assesses its claims but for the one on times.
///
/// `progress` gets the reruns done and their total. Once `stop` is set, the work ends with
/// [`Error::Interrupted`](crate::Error::Interrupted).
pub fn analyze(
    subjects: &[StudySubject],
    settings: &Settings,
    progress: &(dyn Fn(u64, u64) + Sync),
    stop: &AtomicBool,
) -> Result<Vec<Variant>> {
    let settings = &settings.without_extras();
    let is_empty = settings.formulas.is_empty() || settings.techniques.is_empty();
    if is_empty || settings.level != Level::Statement {
        // No claim can be tested.
        return Ok(Vec::new());
    }
    // Repetitions are most of a study's cost and the least of its information: the adequacy study
    // orders many suites, and the other at least has many techniques.
    let reduced =
        |most: usize| Settings { repetitions: settings.repetitions.min(most), ..settings.clone() };
    match settings.study {
        Study::Prioritization => vary(
            subjects,
            &reduced(2),
            progress,
            |subject, settings| {
                Ok(prioritization::run(subject, settings, &|_, _| {}, stop)?.subjects)
            },
            |subjects, settings| {
                let results = prioritization::Results { settings, subjects };
                Saved::unwritten(&results, "", &super::prioritization::FILES, &claims::TABLES)
            },
        ),
        Study::Adequacy => vary(
            subjects,
            &reduced(1),
            progress,
            |subject, settings| Ok(adequacy::run(subject, settings, &|_, _| {}, stop)?.0.subjects),
            |subjects, settings| {
                let (results, files) =
                    (adequacy::Results { settings, subjects }, &super::adequacy::FILES);
                Saved::unwritten(&results, super::adequacy::PREFIX, files, &claims::TABLES)
            },
        ),
    }
}

/// Writes `sensitivity.csv` into `dir`.
pub fn write_sensitivity(variants: &[Variant], dir: &Path) -> Result<()> {
    let rows =
        variants.iter().map(|Variant { setting, value, claim, default_verdict, repetitions }| {
            let [verdict, default_verdict] =
                [claim.verdict, *default_verdict].map(ClaimVerdict::name);
            row![
                *setting,
                value,
                &claim.id,
                &claim.group,
                verdict,
                default_verdict,
                *repetitions,
                &claim.ours
            ]
        });
    let columns =
        ["setting", "value", "claim", "group", "verdict", "default_verdict", "repetitions", "ours"];
    Table::new(columns, rows).save_csv(&dir.join(FILE))
}

/// `run` studies some subjects, and `tabulate` makes the tables of what it gave for all of them.
fn vary<R: Clone>(
    subjects: &[StudySubject],
    settings: &Settings,
    progress: &(dyn Fn(u64, u64) + Sync),
    run: impl Fn(&[StudySubject], &Settings) -> Result<Vec<R>>,
    tabulate: impl Fn(Vec<R>, Settings) -> Result<Saved>,
) -> Result<Vec<Variant>> {
    let assess = |results: &[Vec<R>], settings: &Settings| -> Result<Vec<Claim>> {
        let mut claims = claims::assess(&tabulate(results.concat(), settings.clone())?);
        claims.retain(|claim| claim.study() == settings.study && claim.id != "A5");
        Ok(claims)
    };
    let variations = variations(settings);
    let total = 1 + variations.len() as u64;
    progress(0, total);
    // One subject's results do not depend on the others, so each is rerun only if it must be.
    let usual = subjects.iter().map(|subject| run(slice::from_ref(subject), settings));
    let usual = usual.collect::<Result<Vec<_>>>()?;
    let defaults = assess(&usual, settings)?;

    let mut variants = Vec::new();
    for (done, Variation { setting, value, settings: other }) in (1..).zip(variations) {
        progress(done, total);
        let results = subjects.iter().zip(&usual).map(|(subject, usual)| {
            if needs_rerun(subject, settings, &other) {
                run(slice::from_ref(subject), &other)
            } else {
                Ok(usual.clone())
            }
        });
        // Versions that are left out still name their group, so the claims are the same ones.
        let claims = assess(&results.collect::<Result<Vec<_>>>()?, &other)?;
        variants.extend(claims.into_iter().zip(&defaults).map(|(claim, default)| Variant {
            setting,
            value: value.clone(),
            claim,
            default_verdict: default.verdict,
            repetitions: settings.repetitions,
        }));
    }
    Ok(variants)
}

/// Settings that differ from a study's own in one key.
struct Variation {
    setting: &'static str,
    value: String,
    settings: Settings,
}

fn variations(own: &Settings) -> Vec<Variation> {
    let mut variations = Vec::new();
    macro_rules! each {
        ($key:ident in $values:expr) => {
            for $key in $values.into_iter().filter(|&value| value != own.$key) {
                let (setting, value) = (stringify!($key), $key.to_string());
                variations.push(Variation {
                    setting,
                    value,
                    settings: Settings { $key, ..own.clone() },
                });
            }
        };
    }
    each!(ties in Ties::ALL);
    each!(denominator in Denominator::ALL);
    each!(prefix_without_failure in PrefixWithoutFailure::ALL);
    each!(crashing_runs in CrashingRuns::ALL);
    // Each paper's, and none at all.
    let [first, second] = Study::ALL.map(|study| Settings::of(study).detection_threshold);
    each!(detection_threshold in [first, second, 1.0]);
    if own.study == Study::Adequacy {
        each!(branch in BranchMeaning::ALL);
        // A study that ignores shipped suites has not read them.
        each!(shipped_suites in [ShippedSuites::Ignored]);
        each!(flsp_suites in FlspSuites::ALL);
    }
    variations
}

/// Whether the subject's results under `other` can differ from those under `own`. Prefixes without
/// a failure and the suites of FLSP play no part until the tables are made.
fn needs_rerun(subject: &StudySubject, own: &Settings, other: &Settings) -> bool {
    let has_crash = || {
        let stages = subject.combinations.kept.iter().flat_map(|it| &it.stages);
        let combined = stages.map(|stage| &stage.version);
        subject.dataset.versions.iter().chain(combined).any(|it| it.killed.contains(&true))
    };
    own.ties != other.ties
        || own.denominator != other.denominator
        || own.branch != other.branch
        || (own.crashing_runs != other.crashing_runs && has_crash())
        || (own.shipped_suites != other.shipped_suites && !subject.suites_by_criterion.is_empty())
        || (own.detection_threshold != other.detection_threshold
            && subject.exclusions(own) != subject.exclusions(other))
}
