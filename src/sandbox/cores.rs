//! Keeping a worker, its server and their tests on one core, where handing over is cheapest.

use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

static CLAIMED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

/// The cores that faultlab may use. No worker is pinned before they are known.
pub(super) static ALL_CORES: LazyLock<Option<CpuSet>> =
    LazyLock::new(|| sched_getaffinity(None).ok());

/// How many processors a launched program finds.
pub(crate) fn processors() -> u32 {
    ALL_CORES.as_ref().map_or(0, CpuSet::count)
}

/// Holds this thread, and the processes that it starts, on a core that no other worker has.
pub(crate) struct Pinned {
    core: usize,
}

impl Pinned {
    /// Prefers the core that the scheduler chose, so that several commands spread out.
    /// `None` when all cores are taken.
    pub fn here() -> Option<Self> {
        let all = (*ALL_CORES)?;
        let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        let is_free =
            |core: &usize| *core < CpuSet::MAX_CPU && all.is_set(*core) && !claimed.contains(core);
        let core = [sched_getcpu()].into_iter().chain(0..CpuSet::MAX_CPU).find(is_free)?;
        let mut only = CpuSet::new();
        only.set(core);
        sched_setaffinity(None, &only).ok()?;
        claimed.insert(core);
        Some(Self { core })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let _ = ALL_CORES.map(|all| sched_setaffinity(None, &all));
        CLAIMED.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.core);
    }
}
