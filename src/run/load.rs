//! How much a busy machine slows a test down.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

/// Several of the scheduler's time slices.
const SAMPLE: Duration = Duration::from_millis(30);
const MOST_SLOWDOWN: f64 = 100.0;

/// The limit by the clock that now gives a test on this thread's core what `limit` would on an idle
/// machine. On a busy one it is twice that, as the load varies.
pub(super) fn stretched(limit: Duration) -> Duration {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let (started, before) = (Instant::now(), used());
    while used() - before < SAMPLE {}
    let slowdown = started.elapsed().div_duration_f64(SAMPLE).min(MOST_SLOWDOWN);
    if slowdown < 1.5 { limit } else { limit.mul_f64(2.0 * slowdown) }
}
