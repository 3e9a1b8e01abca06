//! One worker's runs of one version.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::Resource;

use super::execute::{Attempt, Request, Retry, execute};
use super::reader::Reader;
use super::reference::Processes;
use super::server::{self, Server};
use super::trace::Trace;
use super::workspace::Workspace;
use super::{Build, Facts, Output, Restored, Run, Runner, Transcript, complaint, load};
use crate::dependencies::{Dependencies, OwnFolders};
use crate::error::{Error, IoContext, Result};
use crate::gcov::Report;
use crate::sandbox::{Launch, Log, Pinned, TimeLimits, Use};
use crate::scratch::full_disk;
use crate::spectra::{Ending, Observation, Quality};
use crate::store::KeyBuilder;
use crate::subject::{Subject, Test};

/// The most servers that a session keeps, each for another program.
const MOST_SERVERS: usize = 8;
const LONG_WAIT: Duration = Duration::from_secs(1);

/// Runs tests one at a time, on the thread that made it.
pub(crate) struct Session<'a> {
    runner: &'a Runner<'a>,
    /// By their programs, the longest unused first. A program that cannot serve has none.
    servers: Vec<(usize, Option<Server>)>,
    /// Absent during a run, so that one which fails does not hand on a dirty folder.
    workspace: Option<Workspace>,
    /// The working directory, as we see it.
    workdir: PathBuf,
    /// For a build of our own link.
    reader: Option<Reader<'a>>,
    trace: Trace,
    buffer: Vec<u8>,
    /// Words of the shared mapping that do not start as 0, by their indices.
    preset: Vec<(usize, i64)>,
    wall_limit: Duration,
    /// How many runs it has tried in a resident process, and how many of those it had to repeat.
    resident_runs: usize,
    misfits: usize,
    /// For showing up undefined behaviour, in tests that `exec` starts.
    pub further_variables: &'static [(&'static str, &'static str)],
    pinned: Option<Pinned>,
}

/// What every run gives, whatever is read of its coverage.
struct Finished {
    observation: Observation,
    cpu_micros: u32,
    dependencies: Dependencies,
    facts: Facts,
    restored: Restored,
}

/// Words of the shared mapping that a program reads and writes itself.
pub(crate) struct Words<'a> {
    /// In bytes from the start of the mapping.
    pub offset: usize,
    /// What the first of them hold at the start of a run.
    pub preset: &'a [i64],
    /// How many are read after it.
    pub read: usize,
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a Runner<'a>) -> Result<Self> {
        let bench = runner.bench;
        runner.check_room()?;
        let workspace = bench.take_workspace()?;
        let (executables, libraries) = runner.files();
        workspace.equip(&executables, libraries)?;
        let (reader, counters_end) = match &runner.build {
            Build::Instrumented(it) => (Some(Reader::new(it, bench.toolchain)), it.places.end),
            Build::Plain(_) => (None, 0),
        };
        Ok(Self {
            runner,
            servers: Vec::new(),
            workdir: workspace.inputs_folder().join(&bench.subject.workdir),
            workspace: Some(workspace),
            reader,
            trace: Trace::new(counters_end),
            buffer: Vec::new(),
            preset: Vec::new(),
            wall_limit: bench.subject.limits.timeout,
            resident_runs: 0,
            misfits: 0,
            further_variables: &[],
            pinned: None,
        })
    }

    pub fn run(&mut self, test: &Test, cpu_limit: Duration) -> Result<Run> {
        let (Finished { observation, cpu_micros, dependencies, facts, .. }, (rows, quality)) = self
            .run_and_read(test, cpu_limit, |session, workspace, attempt, ending| {
                let log = &attempt.log;
                let (rows, quality) = match (&mut session.reader, &session.runner.build) {
                    (Some(reader), _) => reader.cover(&session.trace, ending, log)?,
                    (None, Build::Plain(reference)) => reference.cover(workspace, log)?,
                    (None, Build::Instrumented(_)) => unreachable!("such a build has a reader"),
                };
                // A thread that is ended from outside stops in the middle of a block. Without a
                // tracer we see neither that nor a process that is killed.
                let is_concurrent = session.runner.program().is_some_and(|it| it.is_concurrent());
                let is_unwatched = log.is_untraced && (is_concurrent || test.script.is_some());
                let is_doubtful = quality == Quality::Exact
                    && (log.unfinished_threads > 0 || log.has_vforked || is_unwatched);
                Ok((rows, if is_doubtful { Quality::Recovered } else { quality }))
            })?;
        Ok(Run { observation, cpu_micros, quality, rows, dependencies, facts })
    }

    /// Spares reading the run's coverage.
    pub fn run_for_observation(&mut self, test: &Test, cpu_limit: Duration) -> Result<Observation> {
        Ok(self.run_and_read(test, cpu_limit, |_, _, _, _| Ok(()))?.0.observation)
    }

    /// Runs a program that sets `count` flags, which lie `offset` bytes into the shared mapping.
    /// Gives them as bits, unless the run has overwritten them.
    pub fn run_for_flags(
        &mut self,
        test: &Test,
        offset: usize,
        count: usize,
    ) -> Result<(Observation, Option<Vec<u64>>)> {
        let bench = self.runner.bench;
        let (finished, flags) =
            self.run_and_read(test, bench.subject.limits.timeout, |session, _, _, _| {
                Ok(session.trace.flags(offset, count))
            })?;
        bench.depend_on(finished.dependencies);
        Ok((finished.observation, flags))
    }

    /// Gives the run's CPU time too, the inputs that it changed, and what it left in the `words`.
    /// `limit` is by the clock.
    pub fn run_with_words(
        &mut self,
        test: &Test,
        limit: Duration,
        words: &Words<'_>,
    ) -> Result<(Observation, Duration, Restored, Vec<i64>)> {
        let first = words.offset / 8;
        self.preset.extend((first..).zip(words.preset.iter().copied()));
        let usual = std::mem::replace(&mut self.wall_limit, limit);
        let (finished, left) = self.run_and_read(test, limit, |session, _, _, _| {
            Ok((first..first + words.read).map(|word| session.trace.word(word)).collect())
        })?;
        self.preset.clear();
        self.wall_limit = usual;
        self.runner.bench.depend_on(finished.dependencies);
        let cpu_time = Duration::from_micros(finished.cpu_micros.into());
        Ok((finished.observation, cpu_time, finished.restored, left))
    }

    /// Keeps the outputs themselves, of which other runs keep a digest.
    pub fn run_for_outputs(&mut self, test: &Test, cpu_limit: Duration) -> Result<Transcript> {
        let (Finished { observation, cpu_micros, .. }, outputs) =
            self.run_and_read(test, cpu_limit, |session, _, attempt, _| {
                session.outputs(test, attempt)
            })?;
        Ok(Transcript { observation, cpu_micros, outputs })
    }

    /// Has gcov work out the counts of a plain build's run, of which other runs keep only whether they are 0.
    pub fn run_for_report(&mut self, test: &Test, cpu_limit: Duration) -> Result<Report> {
        let Build::Plain(reference) = &self.runner.build else {
            unreachable!("the caller builds plainly")
        };
        let report = |_: &mut Self, workspace: &Workspace, _: &Attempt, _| {
            reference.build.report(&workspace.data_folder())
        };
        Ok(self.run_and_read(test, cpu_limit, report)?.1)
    }

    fn outputs(&mut self, test: &Test, attempt: &Attempt) -> Result<Vec<Output>> {
        let Subject { compare, limits, .. } = self.runner.bench.subject;
        let first = if compare.merged { "stdout+stderr" } else { "stdout" };
        let mut names = compare.stdout.then_some(first).into_iter().chain(["stderr"]);
        let mut outputs = Vec::new();
        let keep = |stream: &[u8]| {
            let named = |name: &str| Output { name: name.into(), bytes: Some(stream.to_vec()) };
            outputs.extend(names.next().map(named));
        };
        attempt.streams.compared(&mut self.buffer, keep).map_err(unreadable_output)?;
        for file in compare.files.iter().chain(&test.files) {
            let bytes =
                read_left_file(&self.workdir.join(file), limits.output_bytes, &mut self.buffer);
            outputs.push(Output { name: file.display().to_string(), bytes: bytes.map(Vec::from) });
        }
        Ok(outputs)
    }

    fn run_and_read<T>(
        &mut self,
        test: &Test,
        cpu_limit: Duration,
        read: impl FnOnce(&mut Self, &Workspace, &Attempt, Ending) -> Result<T>,
    ) -> Result<(Finished, T)> {
        let mut workspace = self.workspace.take().expect("a session is not used after an error");
        let (attempt, mut ending) = self.attempt_until_valid(test, cpu_limit, &mut workspace)?;
        let (has_started, signal) = match self.runner.build {
            Build::Instrumented(_) => {
                (!attempt.was_executed || self.trace.has_started(), self.trace.signal())
            }
            Build::Plain(_) => {
                let processes = Processes::read(&workspace);
                (processes.has_started(), processes.signal())
            }
        };
        let mut complaint = None;
        if test.is_shell_command() || (test.script.is_none() && !has_started && !ending.is_limit())
        {
            let errors = attempt.streams.errors(&mut self.buffer).map_err(unreadable_output)?;
            complaint = match test.script {
                Some(_) => complaint::of_command(errors, ending, &attempt.log),
                None => Some(complaint::of_program(errors, ending)),
            };
        }
        // A shell outlives the program that it starts, and does not tell how that ended.
        if let Some(signal) = signal.filter(|_| test.script.is_some() && !ending.is_limit()) {
            ending = Ending::by_signal(signal);
        }
        let mut facts = Facts {
            complaint,
            was_executed: attempt.was_executed,
            missing_interpreter: attempt
                .log
                .missing_interpreters
                .first()
                .map(|it| it.display().to_string()),
            ..Facts::default()
        };
        let observation = self.observe(test, &attempt, ending, &mut facts)?;
        let reading = read(self, &workspace, &attempt, ending)?;
        let mut dependencies = self.dependencies(&workspace, &attempt.log);
        dependencies.extend(self.compared_files(test, &workspace));
        let restored = self.clean_up(&attempt, &mut workspace)?;
        self.workspace = Some(workspace);
        let cpu_micros = attempt.cpu_micros;
        Ok((Finished { observation, cpu_micros, dependencies, facts, restored }, reading))
    }

    /// Starts a test in the fastest way, and in the next as long as it does what the last cannot
    /// show faithfully. One that the clock ends gets a second try, with more time if the machine is busy.
    fn attempt_until_valid(
        &mut self,
        test: &Test,
        cpu_limit: Duration,
        workspace: &mut Workspace,
    ) -> Result<(Attempt, Ending)> {
        let (bench, mut was_late) = (self.runner.bench, false);
        let is_servable =
            matches!(&self.runner.build, Build::Instrumented(it) if it.is_servable[test.program]);
        let mut request = Request {
            test,
            time: TimeLimits { cpu: cpu_limit, wall: self.wall_limit },
            // A resident process gives what a fork does, so giving up on it changes no result.
            may_reside: !bench.forks && self.misfits <= 2 + self.resident_runs / 4,
            may_fork: is_servable && server::takes(test),
            uses_pipes: false,
            is_traced: true,
        };
        loop {
            let started = Instant::now();
            let attempt = self.attempt(request, workspace)?;
            self.resident_runs += usize::from(request.may_fork && request.may_reside);
            match attempt.ending {
                Err(Retry::Fork) => (request.may_reside, self.misfits) = (false, self.misfits + 1),
                Err(Retry::Exec) => request.may_fork = false,
                Err(Retry::Pipes) => request.uses_pipes = true,
                Err(Retry::Untraced) => request.is_traced = false,
                Ok(_) if attempt.is_late && !was_late => {
                    (request.time.wall, was_late) = (load::stretched(request.time.wall), true);
                }
                Ok(ending) => {
                    let busy = Duration::from_micros(attempt.cpu_micros.into());
                    if !ending.is_limit() && started.elapsed() >= busy + LONG_WAIT {
                        bench.state.has_waited.store(true, Ordering::Relaxed);
                    }
                    return Ok((attempt, ending));
                }
            }
            self.clean_up(&attempt, workspace)?;
        }
    }

    fn attempt(&mut self, request: Request<'_>, workspace: &Workspace) -> Result<Attempt> {
        let bench = self.runner.bench;
        let (variables, is_plain) = (self.further_variables, self.runner.plain_build().is_some());
        let adjust = |launch: &mut Launch| {
            // The reference engine's is an ordinary exec.
            launch.has_fixed_addresses = !is_plain;
            launch.env.extend(variables.iter().map(|(name, value)| (name.into(), value.into())));
            // AddressSanitizer reserves terabytes of addresses.
            if variables.iter().any(|&(name, _)| name == "ASAN_OPTIONS") {
                launch.limits.retain(|&(resource, _)| resource != Resource::As);
            }
        };
        if let Build::Plain(reference) = &self.runner.build {
            reference.reset(workspace)?;
            return execute(bench, workspace, request, adjust);
        }
        self.trace.reset(&self.preset);
        if request.may_fork {
            self.turn_to(request.test.program, workspace)?;
            if let Some((_, Some(server))) = self.servers.last_mut() {
                return server.run(bench, workspace, request, &mut self.trace);
            }
        }
        let (counters, path) = workspace.counters_file()?;
        self.trace.write_to(&counters).cannot("write", &path)?;
        let attempt = execute(bench, workspace, request, adjust)?;
        self.trace.read_from(&counters).cannot("read", path)?;
        Ok(attempt)
    }

    /// Puts the server of `program` last.
    fn turn_to(&mut self, program: usize, workspace: &Workspace) -> Result<()> {
        if let Some(place) = self.servers.iter().position(|&(own, _)| own == program) {
            self.servers[place..].rotate_left(1);
            return Ok(());
        }
        self.pinned = self.pinned.take().or_else(Pinned::here);
        let (server, log) =
            Server::start(self.runner.bench, workspace, program, &self.trace)?.unzip();
        self.runner.depend_on(self.dependencies(workspace, &log.unwrap_or_default()));
        self.servers.push((program, server));
        self.servers.drain(..self.servers.len().saturating_sub(MOST_SERVERS));
        Ok(())
    }

    fn dependencies(&self, workspace: &Workspace, log: &Log) -> Dependencies {
        let bench = self.runner.bench;
        let inputs = Some((&*workspace.seen_inputs, &bench.subject.inputs));
        OwnFolders { scratch: bench.scratch.path(), confinement: Some(bench.confinement), inputs }
            .dependencies(log)
    }

    /// We read these ourselves. One may be an input that the test has left alone, or a link.
    fn compared_files(&self, test: &Test, workspace: &Workspace) -> Dependencies {
        let mut log = Log::default();
        for file in self.runner.bench.subject.compare.files.iter().chain(&test.files) {
            let path = self.workdir.join(file);
            for path in path.canonicalize().into_iter().chain([path.clone()]) {
                let inner = path.strip_prefix(&workspace.jail.folder);
                log.add(inner.map_or(path.clone(), |it| workspace.jail.view().join(it)), Use::Open);
            }
        }
        self.dependencies(workspace, &log)
    }

    /// Puts back what the attempt has changed.
    fn clean_up(&mut self, attempt: &Attempt, workspace: &mut Workspace) -> Result<Restored> {
        let Log { accesses, is_untraced, saw_full_disk, sets_access_time, .. } = &attempt.log;
        if *saw_full_disk {
            return Err(full_disk(&std::env::temp_dir()));
        }
        // A served test that has named no file has changed none.
        let is_idle = accesses.is_empty() && !attempt.was_executed;
        if (is_idle || !workspace.is_changed()?) && !sets_access_time {
            return Ok(Restored::default());
        }
        self.runner.check_room()?;
        // A write through a hard link is reported under the link's name alone.
        let has_linked = accesses.iter().any(|it| it.how == Use::Link);
        let restored = workspace.restore(*is_untraced || *sets_access_time || has_linked)?;
        // A server stays in its working directory, even once that has been replaced.
        if restored.has_replaced_workdir {
            self.servers.clear();
        }
        Ok(restored)
    }

    fn observe(
        &mut self,
        test: &Test,
        attempt: &Attempt,
        ending: Ending,
        facts: &mut Facts,
    ) -> Result<Observation> {
        let Subject { compare, limits, .. } = self.runner.bench.subject;
        let mut digest = KeyBuilder::new("outputs");
        // How much a run had written when a limit struck is chance.
        if !ending.is_limit() {
            let add = |stream: &[u8]| _ = digest.add(stream);
            attempt.streams.compared(&mut self.buffer, add).map_err(unreadable_output)?;
            for (place, file) in compare.files.iter().chain(&test.files).enumerate() {
                let left =
                    read_left_file(&self.workdir.join(file), limits.output_bytes, &mut self.buffer);
                if left.is_none() && place < compare.files.len() {
                    facts.files_not_left.push(place as u32);
                }
                digest.add_all(left);
            }
        }
        if let (true, Ending::Exit(code)) = (compare.exit_code, ending) {
            digest.add([code]);
        }
        Ok(Observation { ending, outputs: digest.finish().0 })
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.servers.clear();
        if let Some(workspace) = self.workspace.take() {
            self.runner.bench.leave_workspace(workspace);
        }
    }
}

fn unreadable_output(cause: std::io::Error) -> Error {
    Error::harness("cannot read a test's output", cause)
}

/// The regular file that a test left at `path`. A pipe or a device there must not hold us up.
fn read_left_file<'a>(path: &Path, most: u64, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let file =
        File::from(rustix::fs::open(path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?);
    buffer.clear();
    (file.metadata().ok()?.is_file() && file.take(most).read_to_end(buffer).is_ok())
        .then_some(buffer)
}
