//! What every command works with: the common flags, the console, threads and signals.

mod collecting;
mod matrix;
mod opening;
mod options;
mod storage;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

pub use collecting::whole;
use faultlab::build::Toolchain;
use faultlab::run::Confinement;
use faultlab::store::Store;
use faultlab::{Error, Result};
pub use matrix::Choice;
pub use opening::discover;
pub use options::Options;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
pub use storage::cache_store;

use super::console::Console;

/// Each worker watches its folder, and Linux gives a user 128 watchers by default.
const MOST_DEFAULT_JOBS: usize = 64;

pub struct Context {
    pub options: Options,
    pub console: Console,
    pub stop: Arc<AtomicBool>,
    /// How many calls of [`Self::stoppable`] are under way.
    stoppables: Mutex<usize>,
    confinement: OnceLock<Confinement>,
    toolchain: OnceLock<Toolchain>,
    store: OnceLock<Store>,
}

impl Context {
    pub fn new(options: Options) -> Result<Self> {
        let cores =
            thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_DEFAULT_JOBS));
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(options.jobs.map_or(cores, NonZeroUsize::get));
        pool.build_global().map_err(|cause| {
            Error::unmet(format!("cannot start threads: {cause}"), "lower --jobs")
        })?;
        Ok(Self {
            console: Console::new(options.format, options.quiet, options.verbose),
            options,
            stop: Arc::default(),
            stoppables: Mutex::new(0),
            confinement: OnceLock::new(),
            toolchain: OnceLock::new(),
            store: OnceLock::new(),
        })
    }

    /// While `work` runs, a first signal asks it to clean up and stop. At other times, and on a
    /// second signal, the process ends at once.
    pub fn stoppable<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        static HANDLERS: std::sync::Once = std::sync::Once::new();
        HANDLERS.call_once(|| {
            for signal in [SIGINT, SIGTERM, SIGHUP] {
                signal_hook::flag::register_conditional_shutdown(
                    signal,
                    super::INTERRUPTED.into(),
                    self.stop.clone(),
                )
                .and_then(|_| signal_hook::flag::register(signal, self.stop.clone()))
                .expect("these signals can be caught");
            }
        });
        let count = || self.stoppables.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut count = count();
            self.stop.fetch_and(*count > 0, Ordering::Relaxed);
            *count += 1;
        }
        let outcome = work();
        let mut count = count();
        *count -= 1;
        if self.stop.fetch_or(*count == 0, Ordering::Relaxed) {
            Err(Error::Interrupted)
        } else {
            outcome
        }
    }

    pub fn seed(&self) -> u64 {
        self.options.seed.unwrap_or(faultlab::study::DEFAULT_SEED)
    }

    pub fn toolchain(&self) -> Result<&Toolchain> {
        if let Some(toolchain) = self.toolchain.get() {
            return Ok(toolchain);
        }
        Toolchain::find(&self.options.cc).map(|found| self.toolchain.get_or_init(|| found))
    }

    pub fn confinement(&self) -> Confinement {
        *self.confinement.get_or_init(|| {
            if self.options.unconfined { Confinement::WAIVED } else { Confinement::detect() }
        })
    }
}
