//! Working on a few subjects at once, so that one's serial steps and sleeping tests leave no core idle.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError, mpsc};
use std::{iter, thread};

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
    let waiting = Mutex::new(VecDeque::from_iter(items.into_iter().enumerate()));
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let (sender, finished) = mpsc::channel();
    thread::scope(|scope| {
        for (driver, sender) in iter::repeat_n(sender, at_once).enumerate() {
            // Neighbours, such as one object's releases, would sleep together. So one starts at the end.
            let next =
                move || if driver == 2 { waiting().pop_back() } else { waiting().pop_front() };
            let work = &work;
            scope.spawn(move || {
                iter::from_fn(next).all(|(place, item)| sender.send((place, work(item))).is_ok())
            });
        }
        let (mut early, mut due) = (HashMap::new(), 0);
        let outcome = finished.into_iter().try_for_each(|(place, result)| {
            early.insert(place, result);
            while let Some(result) = early.remove(&due) {
                take(result)?;
                due += 1;
            }
            Ok(())
        });
        waiting().clear();
        outcome
    })
}
