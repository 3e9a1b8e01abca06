//! What making runs takes: a scratch folder, a builder, and workers that share out the tests.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{Collector, Event, Notice};
use crate::build::Builder;
use crate::error::Result;
use crate::run::{Bench, Runner, Session, Tier};
use crate::sandbox::can_trace;
use crate::scratch::Scratch;
use crate::spectra::TestId;
use crate::subject::Subject;

/// Tests that a worker takes at a time.
const STRIDE: usize = 8;

/// All that `work` builds is removed afterwards.
pub(crate) fn with_workshop<T>(
    collector: &Collector<'_>,
    subject: &Subject,
    tier: Tier,
    work: impl FnOnce(&Builder<'_>, &Bench<'_>) -> Result<T>,
) -> Result<T> {
    let Collector { toolchain, store, confinement, stop, forks, .. } = *collector;
    store.prepare()?;
    let scratch = Scratch::new()?;
    if !can_trace() {
        collector.tell(Event::Notice(Notice::Untraced));
    }
    let (scratch, state) = (&scratch, Default::default());
    let bench = Bench { subject, toolchain, confinement, tier, forks, scratch, stop, state };
    let (builder, prepared) = rayon::join(
        || Builder::new(toolchain, store, confinement, stop, scratch.path()),
        || bench.prepare(),
    );
    let builder = prepared.and(builder)?;
    // A failure to build may be the disk's doing.
    work(&builder, &bench).or_else(|error| scratch.check_room().and(Err(error)))
}

/// More threads than cores, for a subject whose tests sleep.
pub(super) fn spare_threads() -> Option<rayon::ThreadPool> {
    let (own, most) = (rayon::current_num_threads(), super::overlap::MOST_WORKERS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads((own * 4).min(most));
    (own < most).then(|| pool.build().ok())?
}

/// Runs each of `tests`, and tells the listener.
pub(super) fn run_all<T: Send>(
    collector: &Collector<'_>,
    runner: &Runner<'_>,
    tests: &[TestId],
    run: impl Fn(&mut Session<'_>, TestId) -> Result<T> + Sync,
) -> Result<Vec<(TestId, T)>> {
    let strides: Vec<_> = tests.chunks(STRIDE).collect();
    let runs = share_out(runner, &strides, |session, stride| {
        let runs = stride.iter().map(|&test| Ok((test, run(session, test)?)));
        runs.collect::<Result<Vec<_>>>().inspect(|runs| collector.tell(Event::Ran(runs.len())))
    })?;
    Ok(runs.into_iter().flatten().collect())
}

/// Does `work` on each item, and gives the results in their order. Any thread with nothing else to
/// do joins in, with a server of its own.
pub(crate) fn share_out<I: Sync, T: Send>(
    runner: &Runner<'_>,
    items: &[I],
    work: impl Fn(&mut Session<'_>, &I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let take = || items.iter().enumerate().nth(next.fetch_add(1, Ordering::Relaxed));
    let share = || -> Result<Vec<(usize, T)>> {
        let Some(first) = take() else { return Ok(Vec::new()) };
        let mut session = runner.session()?;
        let own = [first].into_iter().chain(std::iter::from_fn(take));
        own.map(|(place, item)| Ok((place, work(&mut session, item)?))).collect()
    };
    let workers = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
    let shares: Vec<_> = workers
        .map(|_| share().inspect_err(|_| next.store(items.len(), Ordering::Relaxed)))
        .collect::<Result<_>>()?;
    runner.check_room()?;
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_unstable_by_key(|&(place, _)| place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
