//! Spectra made elsewhere in a study, which has to make do with their one version and one level.

use faultlab::exchange::{Detail, Foreign, Matrix};
use faultlab::prioritize::Technique;
use faultlab::spectra::{Dataset, Level};
use faultlab::study::{Settings, StudySubject};
use faultlab::{Error, Result};

use crate::cli::context::Context;

/// Reads spectra in which a fault is marked.
pub fn read(context: &Context, foreign: &Foreign, level: Level) -> Result<Matrix> {
    let matrix = context.read(foreign, None, Some(level), Detail::Bits)?;
    if matrix.marks.is_empty() {
        return Err(Error::in_file(
            foreign.path(),
            "has no marked fault, and a study measures how soon one is found",
            "end the faulty element's row with ` | 0` in TCM, or `:0` in GZoltar's spectra.csv; \
             `faultlab export --to tcm` converts other spectra",
        ));
    }
    Ok(matrix)
}

/// The version's own coverage stands in for a golden version's, and its level for the others when
/// suites are drawn.
pub fn subject(mut matrix: Matrix, settings: &Settings) -> Result<StudySubject> {
    let version = matrix.take_version()?;
    let dataset = Dataset::new(&matrix.name, version.statements.clone(), vec![version]);
    let mut subject = StudySubject::new(dataset, None);
    subject.read_orderings(settings)?;
    Ok(subject)
}

/// Why the adequacy study cannot use them.
pub fn lacks_decisions(foreign: &Foreign) -> Error {
    Error::in_file(
        foreign.path(),
        "has no sources, from which the adequacy study measures MC/DC",
        "run `faultlab study prioritization` on spectra made elsewhere",
    )
}

/// Drops the techniques that read another level than the one that is ranked, which is all that
/// the spectra hold.
pub fn narrow(context: &Context, settings: &mut Settings) {
    let (kept, dropped): (Vec<Technique>, Vec<_>) = (settings.techniques.iter())
        .partition(|technique| technique.level().is_none_or(|read| read == settings.level));
    if !dropped.is_empty() {
        context.console.warn(format_args!(
            "the spectra made elsewhere have only {} coverage, so these techniques are left out: {}",
            settings.level,
            Vec::from_iter(dropped.iter().map(|technique| technique.name())).join(", ")
        ));
    }
    settings.techniques = kept;
}
