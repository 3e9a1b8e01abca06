//! Setting mutation-based rankings beside a study's formulas.

use std::time::Duration;

use faultlab::Result;
use faultlab::localize::Method;
use faultlab::probe::{Analysis, Case, Scoring};
use faultlab::study::prioritization::Results;
use faultlab::subject::Subject;

use crate::cli::context::Context;

/// For each kept version with one fault. Spectra made elsewhere, which are no `programs`, get none.
pub fn add(context: &Context, programs: &[Subject], results: &mut Results) -> Result<()> {
    let (settings, ties) = (&results.settings, results.settings.ties);
    let analysis = Analysis {
        budget: Duration::from_secs(settings.mutation_budget as u64),
        seed: settings.seed,
    };
    results.add_rankings(Method::MUTATION, |studied, version| {
        let is_meant = |it: &&Subject| (&it.name, &it.release) == (&studied.name, &studied.release);
        let Some(subject) = programs.iter().find(is_meant) else { return Ok(None) };
        let version = subject.version(&version.name)?;
        context.console.note(format_args!("running mutants of {} {}", subject.name, version.name));
        let collection = context.collect((subject, vec![version]))?;
        let case = Case::new(subject, version, &collection, collection.pool());
        let findings = context.probe(&case, subject, analysis)?;
        let dataset = collection.dataset(subject)?;
        Ok(Some(Scoring::Mutation(&findings).rank(&dataset.versions[0], &dataset.pool, ties)))
    })
}
