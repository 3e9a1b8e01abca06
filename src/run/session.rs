//! One worker's runs of one version.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};

use super::cores::Pinned;
use super::coverage::gcov_report;
use super::reader::Reader;
use super::server::{Reply, Request, Server};
use super::workspace::Workspace;
use super::{Bench, Engine, Output, Restored, Run, Runner, Start, Transcript, load};
use crate::error::Result;
use crate::gcov::Report;
use crate::spectra::{Ending, Observation};
use crate::store::KeyBuilder;
use crate::subject::{PROGRAM_PATH, Stdin, Subject, Test};

/// The most servers that a session keeps for programs other than the current one.
const MOST_RESTING: usize = 7;
const LONG_WAIT: Duration = Duration::from_secs(1);

/// Runs tests one at a time, on the thread that made it.
pub(crate) struct Session<'a> {
    runner: &'a Runner<'a>,
    start: Start,
    /// That of the last test's program.
    server: Server,
    /// Those of other programs, the longest unused first.
    resting: Vec<Server>,
    /// Absent during a run, so that one which fails does not hand on a dirty folder.
    workspace: Option<Workspace>,
    /// The inputs' top and the working directory as a test sees them, and the latter as we do.
    top: Rc<Path>,
    workdir: Rc<Path>,
    real_workdir: PathBuf,
    reader: Reader<'a>,
    buffer: Vec<u8>,
    /// For [`Request::preset`].
    preset: Vec<(usize, i64)>,
    wall_limit: Duration,
    /// How many runs it has tried in a resident process, and how many of those it had to repeat.
    resident_runs: usize,
    misfits: usize,
    _pinned: Option<Pinned>,
}

/// What every run gives, whatever is read from its trace.
struct Finished {
    observation: Observation,
    cpu_micros: u32,
    opened: Option<Vec<PathBuf>>,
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
    pub fn new(runner: &'a Runner<'a>, start: Start) -> Result<Self> {
        let Bench { subject, confinement, .. } = runner.bench;
        runner.check_room()?;
        let workspace = runner.bench.take_workspace()?;
        let top = Workspace::inputs_in(confinement.view(workspace.root()));
        Ok(Self {
            runner,
            _pinned: Pinned::here(),
            start,
            server: Server::start(runner, 0, workspace.root(), start)?,
            resting: Vec::new(),
            workdir: top.join(&subject.workdir).into(),
            real_workdir: Workspace::inputs_in(workspace.root()).join(&subject.workdir),
            top: top.into(),
            workspace: Some(workspace),
            reader: Reader::new(runner),
            buffer: Vec::new(),
            preset: Vec::new(),
            wall_limit: subject.limits.timeout,
            resident_runs: 0,
            misfits: 0,
        })
    }

    pub fn run(&mut self, engine: Engine, test: &Test, cpu_limit: Duration) -> Result<Run> {
        let (Finished { observation, cpu_micros, opened, .. }, (rows, quality)) = self
            .run_and_read(engine, test, cpu_limit, |session, ending| {
                session.reader.cover(engine, session.server.trace(), test, ending)
            })?;
        Ok(Run { observation, cpu_micros, quality, rows, opened })
    }

    /// Runs a program that sets `count` flags, which lie `offset` bytes into the shared mapping.
    /// Gives them as bits, unless the run has overwritten them.
    pub fn run_for_flags(
        &mut self,
        engine: Engine,
        test: &Test,
        offset: usize,
        count: usize,
    ) -> Result<(Observation, Option<Vec<u64>>)> {
        let cpu_limit = self.runner.bench.subject.limits.timeout;
        let (finished, flags) = self.run_and_read(engine, test, cpu_limit, |session, _| {
            Ok(session.server.trace().flags(offset, count))
        })?;
        Ok((finished.observation, flags))
    }

    /// Gives the run's CPU time too, the inputs that it changed, and what it left in the `words`.
    /// `limit` is by the clock.
    pub fn run_with_words(
        &mut self,
        engine: Engine,
        test: &Test,
        limit: Duration,
        words: &Words<'_>,
    ) -> Result<(Observation, Duration, Restored, Vec<i64>)> {
        let first = words.offset / 8;
        self.preset.extend((first..).zip(words.preset.iter().copied()));
        let usual = std::mem::replace(&mut self.wall_limit, limit);
        let (finished, left) = self.run_and_read(engine, test, limit, |session, _| {
            Ok((first..first + words.read).map(|word| session.server.trace().word(word)).collect())
        })?;
        self.preset.clear();
        self.wall_limit = usual;
        Ok((
            finished.observation,
            Duration::from_micros(finished.cpu_micros.into()),
            finished.restored,
            left,
        ))
    }

    /// Keeps the outputs themselves, of which other runs keep a digest.
    pub fn run_for_outputs(
        &mut self,
        engine: Engine,
        test: &Test,
        cpu_limit: Duration,
    ) -> Result<Transcript> {
        let (Finished { observation, cpu_micros, .. }, outputs) =
            self.run_and_read(engine, test, cpu_limit, |session, _| session.outputs(test))?;
        Ok(Transcript { observation, cpu_micros, outputs })
    }

    /// Has gcov work out the run's counts, of which other runs keep only whether they are 0.
    pub fn run_for_report(
        &mut self,
        engine: Engine,
        test: &Test,
        cpu_limit: Duration,
    ) -> Result<Report> {
        let Runner { bench, program, .. } = self.runner;
        let (_, report) = self.run_and_read(engine, test, cpu_limit, |session, _| {
            gcov_report(bench.toolchain, program, session.server.trace().bytes())
        })?;
        Ok(report)
    }

    fn outputs(&mut self, test: &Test) -> Result<Vec<Output>> {
        let Subject { compare, limits, .. } = self.runner.bench.subject;
        let first = if compare.merged { "stdout+stderr" } else { "stdout" };
        let mut names = compare.stdout.then_some(first).into_iter().chain(["stderr"]);
        let mut outputs = Vec::new();
        self.server.streams(&mut self.buffer, |stream| {
            let named = |name: &str| Output { name: name.into(), bytes: Some(stream.to_vec()) };
            outputs.extend(names.next().map(named));
        })?;
        for file in compare.files.iter().chain(&test.files) {
            let path = self.real_workdir.join(file);
            let bytes = read_left_file(&path, limits.output_bytes, &mut self.buffer);
            outputs.push(Output { name: file.display().to_string(), bytes: bytes.map(Vec::from) });
        }
        Ok(outputs)
    }

    fn run_and_read<T>(
        &mut self,
        engine: Engine,
        test: &Test,
        cpu_limit: Duration,
        read: impl FnOnce(&mut Self, Ending) -> Result<T>,
    ) -> Result<(Finished, T)> {
        let subject = self.runner.bench.subject;
        let mut workspace = self.workspace.take().expect("a session is not used after an error");
        self.turn_to(test.program, workspace.root())?;
        let top = self.top.clone();
        let (program, argv) = match &test.script {
            Some(script) => (
                Some("/bin/sh"),
                vec![b"sh", &b"-c"[..], script, b"sh", top.as_os_str().as_bytes()],
            ),
            None => {
                let arguments = test.args.iter().map(|argument| argument.as_slice());
                let argv = [subject.programs[test.program].as_bytes()]
                    .into_iter()
                    .chain(arguments)
                    .collect();
                ((engine == Engine::Gcov).then_some(PROGRAM_PATH), argv)
            }
        };
        let stdin = match &test.stdin {
            Stdin::Text(text) => text,
            Stdin::File(path) => {
                let known = self.runner.bench.files.get(path.as_os_str()).copied();
                known
                    .or_else(|| subject.inputs.file(path))
                    .expect("a plan's input files are checked on loading")
            }
        };
        let (folder, preset) = (self.workdir.clone(), self.preset.clone());
        let request = Request {
            folder: &folder,
            may_reside: program.is_none() && self.misfits <= 2 + self.resident_runs / 4,
            program,
            argv,
            stdin,
            cpu_limit,
            wall_limit: self.wall_limit,
            preset: &preset,
        };

        let reply = self.request(request, &mut workspace)?;
        // A shell outlives the program that it starts, and does not tell how that ended.
        let signal = self
            .server
            .trace()
            .signal()
            .filter(|_| test.script.is_some() && !reply.ending.is_limit());
        let ending = signal.map_or(reply.ending, Ending::by_signal);
        let opened = workspace.opened()?;
        let observation = self.observe(test, ending)?;
        let reading = read(self, ending)?;
        workspace.restored = Restored::default();
        self.clean_up(&reply, &mut workspace)?;
        let restored = workspace.restored;
        self.workspace = Some(workspace);
        Ok((Finished { observation, cpu_micros: reply.cpu_micros, opened, restored }, reading))
    }

    /// Runs a test until a run counts. One that the clock ends gets a second try, with more time
    /// if the machine is busy.
    fn request(&mut self, mut request: Request<'_>, workspace: &mut Workspace) -> Result<Reply> {
        let (bench, mut was_late) = (self.runner.bench, false);
        loop {
            let started = Instant::now();
            let reply = self.server.run(&request, bench.stop)?;
            self.resident_runs += usize::from(request.may_reside);
            if reply.needs_own_process {
                (request.may_reside, self.misfits) = (false, self.misfits + 1);
            } else if reply.is_late && !was_late {
                (request.wall_limit, was_late) = (load::stretched(request.wall_limit), true);
            } else {
                let busy = Duration::from_micros(reply.cpu_micros.into());
                if !reply.ending.is_limit() && started.elapsed() >= busy + LONG_WAIT {
                    bench.has_waited.store(true, Ordering::Relaxed);
                }
                return Ok(reply);
            }
            workspace.opened()?;
            self.clean_up(&reply, workspace)?;
        }
    }

    fn clean_up(&mut self, reply: &Reply, workspace: &mut Workspace) -> Result<()> {
        if workspace.is_changed() {
            self.runner.check_room()?;
            workspace.restore()?;
        }
        if reply.is_spent {
            let program = self.server.program;
            self.server = Server::start(self.runner, program, workspace.root(), Start::Forked)?;
        }
        Ok(())
    }

    /// Makes the server of `program` the current one.
    fn turn_to(&mut self, program: usize, folder: &Path) -> Result<()> {
        if self.server.program != program {
            let next = match self.resting.iter().position(|server| server.program == program) {
                Some(place) => self.resting.remove(place),
                None => Server::start(self.runner, program, folder, self.start)?,
            };
            self.resting.push(std::mem::replace(&mut self.server, next));
            self.resting.drain(..self.resting.len().saturating_sub(MOST_RESTING));
        }
        Ok(())
    }

    fn observe(&mut self, test: &Test, ending: Ending) -> Result<Observation> {
        let subject = self.runner.bench.subject;
        let mut digest = KeyBuilder::new("outputs");
        // How much a run had written when a limit struck is chance.
        if !ending.is_limit() {
            self.server.streams(&mut self.buffer, |stream| _ = digest.add(stream))?;
            for (place, file) in subject.compare.files.iter().chain(&test.files).enumerate() {
                let left = read_left_file(
                    &self.real_workdir.join(file),
                    subject.limits.output_bytes,
                    &mut self.buffer,
                );
                if let (Some(_), Some(was_left)) = (left, self.runner.bench.files_left.get(place)) {
                    was_left.store(true, Ordering::Relaxed);
                }
                digest.add_all(left);
            }
        }
        if let (true, Ending::Exit(code)) = (subject.compare.exit_code, ending) {
            digest.add([code]);
        }
        Ok(Observation { ending, outputs: digest.finish().0 })
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.workspace
            .take()
            .into_iter()
            .for_each(|workspace| self.runner.bench.leave_workspace(workspace));
    }
}

/// The regular file that a test left at `path`. A pipe or a device there must not hold us up.
fn read_left_file<'a>(path: &Path, most: u64, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let file =
        File::from(rustix::fs::open(path, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).ok()?);
    buffer.clear();
    (file.metadata().ok()?.is_file() && file.take(most).read_to_end(buffer).is_ok())
        .then_some(buffer)
}
