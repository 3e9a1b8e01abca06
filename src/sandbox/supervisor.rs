//! The process between faultlab and a launched program. It waits for the program, holds it to its
//! time, and ends every process that it leaves behind.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use libc::pid_t;

use super::tracer::Tracer;

/// How often it looks at the clocks, and whether the user has asked to stop.
const TICK: Duration = Duration::from_millis(50);
/// How long an interrupted program has to record where it was.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeLimits {
    /// For any one process.
    pub cpu: Duration,
    pub wall: Duration,
}

/// Why a launch ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// By itself.
    Ended(ExitStatus),
    OutOfCpu,
    /// The clock ended it, and it did not have a processor all that time.
    OutOfTime,
    /// It wrote more to a pipe than its limit allows.
    Flooded,
    /// The caller asked for that.
    Stopped,
    /// It opened its own output stream by name, which loses output if that is a regular file.
    NeedsPipes,
    /// It wants to trace a process itself.
    NeedsNoTracer,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit {
    pub outcome: Outcome,
    /// Of the first process and the children that it waited for.
    pub cpu: Duration,
}

/// Copies what comes through a pipe into a file.
pub(super) struct Pump<'a> {
    pub pipe: File,
    pub file: &'a File,
    /// How many more bytes may come.
    pub room: u64,
}

pub(super) struct Supervisor<'a> {
    pub first: pid_t,
    pub tracer: Option<Tracer<'a>>,
    pub pumps: Vec<Pump<'a>>,
    pub limits: Option<TimeLimits>,
    pub stop: &'a AtomicBool,
    /// Whether it is the first process of a namespace, in which all others are the launch's.
    pub leads_namespace: bool,
    pub exit: Option<Exit>,
}

impl Supervisor<'_> {
    /// Returns once every process has gone.
    pub fn run(mut self) -> io::Result<Exit> {
        let (started, mut next_look) = (Instant::now(), Instant::now());
        while self.reap() && self.exit.is_none() {
            // In a namespace the kernel ends us when faultlab dies, and this signal is a test's.
            let is_orphaned = self.pause() == libc::SIGTERM && !self.leads_namespace;
            if is_orphaned || self.stop.load(Ordering::Relaxed) {
                self.end_as(Outcome::Stopped);
            } else if !self.pump()? {
                self.interrupt(libc::SIGXFSZ, Outcome::Flooded);
            } else if let Some(limits) = self.limits.filter(|_| Instant::now() >= next_look) {
                next_look = Instant::now() + TICK;
                // One that had a processor nearly all the time has no busy machine to blame.
                let (cpu, is_late) = (self.most_cpu(), started.elapsed() >= limits.wall);
                if cpu >= limits.cpu || (is_late && cpu >= limits.wall.mul_f64(0.9)) {
                    self.interrupt(libc::SIGPROF, Outcome::OutOfCpu);
                } else if is_late {
                    self.interrupt(libc::SIGPROF, Outcome::OutOfTime);
                }
            }
        }
        while self.reap() {
            self.signal_all(libc::SIGKILL);
            self.pause();
        }
        let mut exit = self.exit.ok_or(io::ErrorKind::NotFound)?;
        if matches!(exit.outcome, Outcome::Ended(_)) && !self.pump()? {
            exit.outcome = Outcome::Flooded;
        }
        Ok(exit)
    }

    fn end_as(&mut self, outcome: Outcome) {
        self.exit
            .get_or_insert(Exit { outcome, cpu: self.limits.map_or(Duration::ZERO, |it| it.cpu) });
    }

    /// Deals with a process that has stopped or ended, and with those that have meanwhile. Tells
    /// whether any is left.
    fn reap(&mut self) -> bool {
        // Busy tracees must not keep us from looking at the clocks.
        for _ in 0..1000 {
            let mut status = 0;
            // SAFETY: the struct is plain numbers, and the kernel writes only to these two values.
            let (process, usage) = unsafe {
                let mut usage: libc::rusage = mem::zeroed();
                (libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut usage), usage)
            };
            match process {
                0 => break,
                ..0 => return false,
                _ if libc::WIFSTOPPED(status) => {
                    let tracer = self.tracer.as_mut();
                    if let Some(outcome) = tracer.and_then(|it| it.resume(process, status)) {
                        self.end_as(outcome);
                    }
                }
                _ => {
                    self.tracer.iter_mut().for_each(|tracer| tracer.forget(process, status));
                    if process == self.first {
                        let time = |it: libc::timeval| {
                            Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000)
                        };
                        let outcome = Outcome::Ended(ExitStatus::from_raw(status));
                        let cpu = time(usage.ru_utime) + time(usage.ru_stime);
                        self.exit.get_or_insert(Exit { outcome, cpu });
                    }
                }
            }
        }
        true
    }

    /// Sleeps for a tick, or until a process or a pipe has news or faultlab has gone. Gives the signal.
    fn pause(&self) -> c_int {
        let most = libc::timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() };
        // SAFETY: the set is initialized by the first call, and the others only read their arguments.
        unsafe {
            let mut signals = mem::zeroed();
            libc::sigemptyset(&mut signals);
            for signal in [libc::SIGCHLD, libc::SIGIO, libc::SIGTERM] {
                libc::sigaddset(&mut signals, signal);
            }
            libc::sigtimedwait(&signals, ptr::null_mut(), &most)
        }
    }

    /// Empties the pipes. Tells whether their output is still within its limit.
    fn pump(&mut self) -> io::Result<bool> {
        for Pump { pipe, file, room } in &mut self.pumps {
            let mut bytes = Vec::new();
            match pipe.take(*room + 1).read_to_end(&mut bytes) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                _ => file.write_all(&bytes)?,
            }
            let Some(left) = room.checked_sub(bytes.len() as u64) else { return Ok(false) };
            *room = left;
        }
        Ok(true)
    }

    /// Sends a signal that lets the runtime record where the program is, and gives it time to.
    fn interrupt(&mut self, signal: c_int, outcome: Outcome) {
        self.end_as(outcome);
        self.signal_all(signal);
        let deadline = Instant::now() + GRACE;
        while self.reap() && Instant::now() < deadline {
            self.pause();
        }
    }

    /// The processor time of the busiest process that it knows of.
    fn most_cpu(&self) -> Duration {
        let used = |process: pid_t| {
            let (mut clock, mut time) = (0, libc::timespec { tv_sec: 0, tv_nsec: 0 });
            // SAFETY: each call writes only to the value that it is given.
            let is_known = unsafe {
                libc::clock_getcpuclockid(process, &mut clock) == 0
                    && libc::clock_gettime(clock, &mut time) == 0
            };
            is_known.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
        };
        let traced = self.tracer.iter().flat_map(Tracer::processes);
        traced.chain([self.first]).filter_map(used).max().unwrap_or_default()
    }

    fn signal_all(&self, signal: c_int) {
        let targets: Vec<pid_t> = match &self.tracer {
            _ if self.leads_namespace => vec![-1],
            Some(tracer) => tracer.processes().collect(),
            // Whatever has left the group becomes our child once its parent has gone.
            None => {
                let children = fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
                let children = children.split_whitespace().filter_map(|it| it.parse().ok());
                children.chain([-self.first]).collect()
            }
        };
        for target in targets {
            // SAFETY: it touches no memory, and each target is a process of this launch.
            unsafe { libc::kill(target, signal) };
        }
    }
}
