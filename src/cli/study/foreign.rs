//! Spectra made elsewhere in a study, which has to make do with their one version and one level.

use faultlab::exchange::{Detail, Foreign, Matrix};
use faultlab::spectra::{Level, PerLevel};
use faultlab::study::{Settings, Study, StudySubject};
use faultlab::{Error, Result};

use crate::cli::context::Context;

/// Reads spectra in which a fault is marked.
pub fn read(context: &Context, foreign: &Foreign) -> Result<Matrix> {
    let matrix = context.read(foreign, None, None, Detail::Bits)?;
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
pub fn subject(mut matrix: Matrix) -> Result<StudySubject> {
    let version = matrix.take_version()?;
    let mut dataset = matrix.take_dataset();
    dataset.golden = PerLevel::from_fn(|_| version.statements.clone());
    dataset.versions.push(version);
    Ok(StudySubject::new(dataset, None))
}

/// Why the adequacy study cannot use them.
pub fn lacks_decisions(foreign: &Foreign) -> Error {
    Error::in_file(
        foreign.path(),
        "has no sources, from which the adequacy study measures MC/DC",
        "run `faultlab study prioritization` on spectra made elsewhere",
    )
}

/// Drops the techniques that read a level which one of the spectra lacks.
pub fn narrow(context: &Context, studies: &mut [Settings], levels: &[Level]) {
    for settings in studies.iter_mut().filter(|it| it.study == Study::Prioritization) {
        let (kept, dropped): (Vec<_>, Vec<_>) = (settings.techniques.iter().cloned())
            .partition(|it| it.level().is_none_or(|read| levels.iter().all(|&held| held == read)));
        if !dropped.is_empty() {
            let names = Vec::from_iter(dropped.iter().map(ToString::to_string)).join(", ");
            context.console.warn(format_args!(
                "the spectra made elsewhere lack the coverage for these techniques, which are left out: {names}"
            ));
        }
        settings.techniques = kept;
    }
}
