//! Working on a few subjects at once, so that one's serial steps and sleeping tests leave no core idle.

use std::collections::VecDeque;
use std::{panic, thread};

use crate::error::Result;

const AT_ONCE: usize = 3;
/// Each subject's workers watch their folders, and Linux gives a user 128 watchers by default.
pub(super) const MOST_WORKERS: usize = 32;

/// Does `work` on each item, and hands the results to `take` in the items' order. The parallel
/// steps of all share rayon's global pool. An error of `take` ends it, once the work under way is done.
pub fn overlapped<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let at_once =
        if (2..=MOST_WORKERS).contains(&rayon::current_num_threads()) { AT_ONCE } else { 1 };
    thread::scope(|scope| {
        let (mut items, mut under_way, work) = (items.into_iter(), VecDeque::new(), &work);
        loop {
            let next = items.by_ref().take(at_once - under_way.len());
            under_way.extend(next.map(|item| scope.spawn(move || work(item))));
            let Some(oldest) = under_way.pop_front() else { return Ok(()) };
            take(oldest.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))?;
        }
    })
}
