//! Reading a run's coverage from its trace, and judging how far it can be trusted.

use std::sync::PoisonError;

use super::trace::Trace;
use super::{Engine, Rows, Runner};
use crate::error::Result;
use crate::gcov::{CodeMap, Flow, Solver};
use crate::spectra::{Element, Ending, PerLevel, Quality, has_bit, set_bit};
use crate::subject::Test;

/// Reads one run after another.
pub(super) struct Reader<'a> {
    runner: &'a Runner<'a>,
    solver: Option<Solver<'a>>,
    counters: Vec<i64>,
}

impl<'a> Reader<'a> {
    pub fn new(runner: &'a Runner<'a>) -> Self {
        let solver = runner.layout.graphs.as_ref().ok().map(|graphs| graphs.model.solver());
        Self { runner, solver, counters: Vec::new() }
    }

    /// The rows are over [`Runner::elements`].
    pub fn cover(
        &mut self,
        engine: Engine,
        trace: &Trace,
        test: &Test,
        ending: Ending,
    ) -> Result<(Rows, Quality)> {
        let layout = &self.runner.layout;
        if trace.is_overwritten() {
            let elements = self.runner.elements(engine)?;
            let rows = Rows::from_fn(|level| vec![0; elements[level].len().div_ceil(64)]);
            return Ok((rows, Quality::Missing));
        }
        // A repair knows the place of one interruption, and only of one that the runtime saw.
        let interruptions = trace.deaths() + trace.open_handlers();
        let is_unseen = (ending.is_killed()
            && trace.signal().map(Ending::by_signal) != Some(ending))
            || (test.script.is_some() && trace.has_vanished());

        let repaired = self.repair(trace)?;
        let (rows, is_sure) = match (engine, &layout.graphs, &mut self.solver, repaired) {
            (Engine::Fast, _, _, Some(repaired)) => repaired,
            (Engine::Fast, Ok(graphs), Some(solver), None) => {
                let mut rows = Rows::default();
                graphs.gather(trace, &mut self.counters);
                let flow = solver.cover(&self.counters, &mut rows);
                (rows, flow == Flow::Consistent && interruptions == 0)
            }
            (_, Ok(graphs), _, Some((rows, is_sure))) => {
                (select(&rows, graphs.model.elements(), self.runner.gcov_elements()?), is_sure)
            }
            _ => {
                let (rows, flow) = self.runner.ask_gcov(trace.bytes())?;
                (rows, flow == Flow::Consistent && interruptions == 0)
            }
        };
        let is_exact = is_sure && interruptions <= 1 && !is_unseen;
        Ok((rows, if is_exact { Quality::Exact } else { Quality::Recovered }))
    }

    /// The model's rows for a run that was interrupted at a known place, and whether they are certain.
    fn repair(&mut self, trace: &Trace) -> Result<Option<(Rows, bool)>> {
        let Runner { bench, program, layout, code_maps, .. } = self.runner;
        let (Some(stack), Ok(graphs)) = (trace.stack(), &layout.graphs) else { return Ok(None) };
        let Some(code_map) = code_maps.get(trace.program()) else { return Ok(None) };
        let mut code_map = code_map.lock().unwrap_or_else(PoisonError::into_inner);
        if code_map.is_none() {
            let routines = program.routines(bench.toolchain, trace.program())?;
            *code_map = Some(routines.and_then(|routines| CodeMap::new(&graphs.model, routines)));
        }
        graphs.gather(trace, &mut self.counters);
        let code_map = code_map.as_mut().and_then(Option::as_mut);
        Ok(code_map.map(|code_map| code_map.cover(&graphs.model, &self.counters, &stack)))
    }
}

/// Rows over `all` elements, as rows over those `wanted`.
fn select(rows: &Rows, all: &PerLevel<Vec<Element>>, wanted: &PerLevel<Vec<Element>>) -> Rows {
    Rows::from_fn(|level| {
        let mut row = vec![0; wanted[level].len().div_ceil(64)];
        for (column, element) in wanted[level].iter().enumerate() {
            if all[level].binary_search(element).is_ok_and(|ours| has_bit(&rows[level], ours)) {
                set_bit(&mut row, column);
            }
        }
        row
    })
}
