//! Running a process tree confined, within limits, and with a record of the files that it used.
//!
//! A [`Launch`] clones a `supervisor`, which is the first process of any new `namespaces`. That
//! starts the program, holds it to its time, and ends all that it leaves running. A `filter` stops
//! each process at the system calls that name a file, and the `tracer` notes the file in a [`Log`].
//!
//! All of the crate's unsafe code is in this module.
#![allow(unsafe_code)]

mod confinement;
mod cores;
mod filter;
mod launch;
mod log;
mod namespaces;
mod program;
mod supervisor;
mod tracer;

use std::io;

pub use confinement::Confinement;
pub(crate) use confinement::{Jail, KIT};
pub(crate) use cores::{Pinned, processors};
pub use launch::can_trace;
pub(crate) use launch::{Launch, memory_file};
pub(crate) use log::{Access, Log, Use};
pub(crate) use namespaces::{DEVICES, SHARED_MEMORY};
pub(crate) use supervisor::{Exit, Outcome, TimeLimits};

/// The result of a system call that reports failure through `errno`.
fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}
