//! Drawing each object's combinations of faults, and collecting their runs.

use faultlab::Result;
use faultlab::collect::{Mixture, overlapped};
use faultlab::spectra::{Combination, Conflict, Dataset, Level};
use faultlab::study::{Combiner, Settings, StudySubject, draw_combinations};
use faultlab::subject::Subject;

use crate::cli::context::Context;

/// Gives each subject its combinations. Tells whether their runs showed a test of a pool to be flaky.
pub fn draw(
    context: &Context,
    usable: &mut [(&Subject, StudySubject)],
    settings: &Settings,
) -> Result<bool> {
    let draw = |object: &mut [(&Subject, StudySubject)]| {
        let (subjects, datasets): (_, Vec<_>) =
            object.iter().map(|(subject, input)| (*subject, &input.dataset)).unzip();
        let mut combiner = Releases {
            context,
            subjects,
            datasets: &datasets,
            level: settings.level,
            is_stale: false,
        };
        let (drawn, is_stale) =
            (draw_combinations(&datasets, settings, &mut combiner)?, combiner.is_stale);
        for ((_, input), combinations) in object.iter_mut().zip(drawn) {
            input.combinations = combinations;
        }
        Ok(is_stale)
    };
    let (objects, mut is_stale) = (usable.chunk_by_mut(|(a, _), (b, _)| a.name == b.name), false);
    context.stoppable(|| {
        overlapped(objects, draw, |own: Result<bool>| own.map(|own| is_stale |= own))
    })?;
    Ok(is_stale)
}

/// Those of one object.
struct Releases<'a> {
    context: &'a Context,
    subjects: Vec<&'a Subject>,
    datasets: &'a [&'a Dataset],
    level: Level,
    /// Whether a dataset's pool has turned out to hold a flaky test.
    is_stale: bool,
}

impl Combiner for Releases<'_> {
    fn is_combinable(&self, release: usize, version: usize) -> bool {
        let subject = self.subjects[release];
        Mixture::takes(subject, &subject.versions[version])
    }

    fn combine(
        &mut self,
        release: usize,
        versions: &[usize],
    ) -> Result<(String, Result<Combination, Conflict>)> {
        let (subject, console) = (self.subjects[release], &self.context.console);
        let faults = versions.iter().map(|&version| &subject.versions[version]).collect();
        let mixture = Mixture::new(subject, faults);
        console.detail(format_args!("{}: combining {}", subject.name, mixture.name()));
        let mut outcome = None;
        let wanted = (subject, mixture.versions());
        self.context.collect_each(&[wanted], |_, collected| {
            let collected = collected.inspect_err(|error| console.detail(error));
            let pool = &self.datasets[release].pool;
            let is_in_pool = |test| pool.binary_search(test).is_ok();
            self.is_stale |= collected.as_ref().is_ok_and(|it| it.flaky.iter().any(is_in_pool));
            mixture.combination(collected, self.level).map(|it| outcome = Some(it))
        })?;
        Ok((mixture.name().to_owned(), outcome.expect("one subject gives one collection")))
    }
}
