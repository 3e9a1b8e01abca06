//! Telling whether a test's own undefined behaviour, or chance, is why the engines differ on it.

use std::cell::OnceCell;

use super::history::History;
use super::job::Job;
use crate::error::{Error, Result};
use crate::run::{Rows, Run, Runner};
use crate::spectra::{Ending, Observation, Quality, TestId};
use crate::subject::Version;

/// Runs of each kind that must all agree before a difference is blamed on an engine.
const REPEATS: usize = 16;

/// Makes the arithmetic and the indexing that C leaves undefined trap, with no library.
const TRAPS: &[&str] =
    &["-fsanitize=undefined,bounds-strict", "-fsanitize-undefined-trap-on-error"];
/// Finds reads and writes outside an object.
const ADDRESSES: &[&str] = &["-fsanitize=address"];
const ADDRESS_OPTIONS: &[(&str, &str)] =
    &[("ASAN_OPTIONS", "detect_leaks=0:exitcode=213:symbolize=0")];
const ADDRESS_ERROR: Ending = Ending::Exit(213);
/// A test that reads a variable which it has not set tells these two builds apart. GCC has them from 12 on.
const UNSET_VARIABLES: [&[&str]; 2] =
    [&["-ftrivial-auto-var-init=zero"], &["-ftrivial-auto-var-init=pattern"]];
/// The same for memory from `malloc`.
const UNSET_HEAP: [&[(&str, &str)]; 2] =
    [&[("MALLOC_PERTURB_", "255")], &[("MALLOC_PERTURB_", "165")]];

/// A version on which the engines differ. Its further builds are made when a test first needs them.
pub(super) struct Case<'a> {
    job: &'a Job<'a>,
    runner: &'a Runner<'a>,
    reference: &'a Runner<'a>,
    version: &'a Version,
    golden: Option<&'a History<'a>>,
    /// With [`TRAPS`], [`ADDRESSES`] and each of [`UNSET_VARIABLES`], where GCC takes those.
    builds: [OnceCell<Option<Runner<'a>>>; 4],
}

impl<'a> Case<'a> {
    pub fn new(
        job: &'a Job<'a>,
        runner: &'a Runner<'a>,
        reference: &'a Runner<'a>,
        version: &'a Version,
        golden: Option<&'a History<'a>>,
    ) -> Self {
        Self { job, runner, reference, version, golden, builds: Default::default() }
    }

    /// `run` is the faster tier's, and differs from the `expected` one.
    pub fn is_undefined(&self, test: TestId, run: &Run, expected: &Expected) -> Result<bool> {
        let ending = |index, flags, variables| -> Result<_> {
            let run = self.build(index, flags)?.map(|it| self.run(it, test, variables));
            Ok(run.transpose()?.map(|run| run.observation.ending))
        };
        let trapped = [libc::SIGILL, libc::SIGTRAP].map(|signal| Some(Ending::by_signal(signal)));
        // The cheapest and likeliest come first.
        Ok((trapped.contains(&ending(0, TRAPS, &[])?)
            && !trapped.contains(&Some(run.observation.ending)))
            || self.varies(test, run, expected)?
            || ending(1, ADDRESSES, ADDRESS_OPTIONS)? == Some(ADDRESS_ERROR)
            || self.reads_unset_memory(test)?)
    }

    /// Whether fresh runs of one engine differ among themselves. A run that a server made is not
    /// among them: a fault of the server's that struck it alone must not excuse itself.
    fn varies(&self, test: TestId, run: &Run, expected: &Expected) -> Result<bool> {
        let first =
            if run.facts.was_executed { run.clone() } else { self.run(self.runner, test, &[])? };
        let first = Expected::from(first);
        for _ in 0..REPEATS {
            if first.is_unlike(self.run(self.runner, test, &[])?)
                || expected.is_unlike(self.run(self.reference, test, &[])?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn reads_unset_memory(&self, test: TestId) -> Result<bool> {
        let mut runs = Vec::new();
        for kind in 0..2 {
            let runner = self.build(2 + kind, UNSET_VARIABLES[kind])?.unwrap_or(self.reference);
            runs.push(self.run(runner, test, UNSET_HEAP[kind])?);
        }
        Ok(Expected::from(runs.remove(0)).is_unlike(runs.remove(0)))
    }

    /// In a session of its own.
    fn run(
        &self,
        runner: &Runner<'_>,
        test: TestId,
        variables: &'static [(&'static str, &'static str)],
    ) -> Result<Run> {
        let mut session = runner.session()?;
        session.further_variables = variables;
        session
            .run(&self.job.stock.subject.tests[test.index()], self.job.cpu_limit(test, self.golden))
    }

    /// Our objects with further flags, plainly linked.
    fn build(&self, index: usize, flags: &[&str]) -> Result<Option<&Runner<'a>>> {
        if self.builds[index].get().is_none() {
            let (Job { stock, builder, bench, .. }, mut version) = (self.job, self.version.clone());
            version.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
            let build = self
                .runner
                .program()
                .map(|it| builder.recompile_plainly(stock.subject, &version, it));
            let runner = match build.transpose() {
                Err(Error::Build { .. }) => None,
                build => build?.map(|build| Runner::plain(bench, build, false)).transpose()?,
            };
            self.builds[index].get_or_init(|| runner);
        }
        Ok(self.builds[index].get().and_then(Option::as_ref))
    }
}

/// What a run is compared with.
pub(super) struct Expected {
    pub observation: Observation,
    /// If its coverage was read, and is exact.
    pub rows: Option<Rows>,
}

impl From<Run> for Expected {
    fn from(Run { observation, rows, quality, .. }: Run) -> Self {
        Self { observation, rows: (quality == Quality::Exact).then_some(rows) }
    }
}

impl Expected {
    /// `run` is of the same build.
    fn is_unlike(&self, run: Run) -> bool {
        let other = Self::from(run);
        self.observation != other.observation
            || self.rows.as_ref().zip(other.rows).is_some_and(|(own, rows)| *own != rows)
    }
}
