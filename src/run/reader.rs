//! Reading a run's coverage from its trace, and judging how far it can be trusted.

use std::sync::{Mutex, PoisonError};

use super::coverage::Graphs;
use super::trace::Trace;
use super::{Bench, Rows, Tier};
use crate::build::{Places, Program, Toolchain};
use crate::error::{Error, Result};
use crate::gcov::{CodeMap, Flow, Solver};
use crate::sandbox::Log;
use crate::spectra::{Ending, Quality};

/// A build of our own link, and what is needed to start it and to read its traces.
pub(super) struct Instrumented {
    pub program: Program,
    pub places: Places,
    /// Or why the compiler's files cannot be read.
    pub graphs: Result<Graphs, String>,
    /// For each executable, whether a server may start its tests.
    pub is_servable: Vec<bool>,
    /// For each executable; made for its first run that is cut short, if it allows that.
    code_maps: Vec<Mutex<Option<Option<CodeMap>>>>,
}

impl Instrumented {
    pub fn new(bench: &Bench<'_>, program: Program) -> Result<Self> {
        let subject = bench.subject;
        // The loader and the C library act on these before the server has forked.
        let steers_start = |name: &String| name.starts_with("LD_") || name == "GLIBC_TUNABLES";
        let may_serve = bench.tier == Tier::Fast && !subject.env.keys().any(steers_start);
        let is_servable = |index| Ok(may_serve && program.needs_only_c_library(index)?);
        let places = program.counter_places()?.ok_or_else(|| {
            subject.cannot_build(
                "the linker has not put gcov's counters where faultlab reads them",
                "remove flags that change sections or linking, such as -flto or -fno-data-sections",
            )
        })?;
        Ok(Self {
            graphs: Graphs::read(&program, &places)?,
            places,
            is_servable: (0..subject.programs.len()).map(is_servable).collect::<Result<_>>()?,
            code_maps: subject.programs.iter().map(|_| Mutex::default()).collect(),
            program,
        })
    }

    pub fn graphs(&self) -> Result<&Graphs> {
        let cure = "use a GCC from 9 to 16";
        self.graphs.as_ref().map_err(|problem| Error::unmet(problem, cure))
    }
}

/// Reads one run after another.
pub(super) struct Reader<'a> {
    build: &'a Instrumented,
    toolchain: &'a Toolchain,
    solver: Option<Solver<'a>>,
    counters: Vec<i64>,
}

impl<'a> Reader<'a> {
    pub fn new(build: &'a Instrumented, toolchain: &'a Toolchain) -> Self {
        Self { build, toolchain, solver: None, counters: Vec::new() }
    }

    /// The rows are over the model's elements.
    pub fn cover(&mut self, trace: &Trace, ending: Ending, log: &Log) -> Result<(Rows, Quality)> {
        let graphs = self.build.graphs()?;
        if trace.is_overwritten() {
            let rows =
                Rows::from_fn(|level| vec![0; graphs.model.elements()[level].len().div_ceil(64)]);
            return Ok((rows, Quality::Missing));
        }
        // A repair knows the place of one interruption, and only of one that the runtime saw.
        let interruptions = trace.deaths() + trace.open_handlers();
        let is_unseen = i64::from(log.killed_programs) > trace.deaths()
            // Such as a test framework's, in a shared library.
            || i64::from(log.open_handlers) > interruptions + trace.refaults()
            || (ending.is_killed() && trace.signal().map(Ending::by_signal) != Some(ending));

        graphs.gather(trace, &mut self.counters);
        let (rows, is_sure) = self.repair(graphs, trace)?.unwrap_or_else(|| {
            let mut rows = Rows::default();
            let solver = self.solver.get_or_insert_with(|| graphs.model.solver());
            let flow = solver.cover(&self.counters, &mut rows);
            (rows, flow == Flow::Consistent && interruptions == 0)
        });
        let is_exact = is_sure && interruptions <= 1 && !is_unseen;
        Ok((rows, if is_exact { Quality::Exact } else { Quality::Recovered }))
    }

    /// The model's rows for a run that was interrupted at a known place, and whether they are certain.
    fn repair(&self, graphs: &Graphs, trace: &Trace) -> Result<Option<(Rows, bool)>> {
        let Instrumented { program, code_maps, .. } = self.build;
        let Some((stack, code_map)) = trace.stack().zip(code_maps.get(trace.program())) else {
            return Ok(None);
        };
        let mut code_map = code_map.lock().unwrap_or_else(PoisonError::into_inner);
        if code_map.is_none() {
            let routines = program.routines(self.toolchain, trace.program())?;
            *code_map = Some(routines.and_then(|routines| CodeMap::new(&graphs.model, routines)));
        }
        let code_map = code_map.as_mut().and_then(Option::as_mut);
        Ok(code_map.map(|code_map| code_map.cover(&graphs.model, &self.counters, &stack)))
    }
}
