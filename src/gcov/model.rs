//! A program's elements, and how its counters cover them.

use std::ops::Range;

use super::counts::Counts;
use super::layout::listings;
use super::listing::elements;
use super::notes::{CURE, Function, Notes};
use super::solver::{Plan, Solver};
use crate::spectra::{Element, Level, PerLevel};
use crate::{Error, Result};

/// What one `gcov -b -c -t` over all units of a program would say, for any run of it.
#[derive(Clone, Debug)]
pub struct Model {
    /// Those that have counters.
    units: Vec<Notes>,
    /// Where each was among all units.
    unit_numbers: Vec<usize>,
    /// For each function of each unit, which is also the order of the counters.
    plans: Vec<Plan>,
    elements: PerLevel<Vec<Element>>,
}

impl Model {
    /// Solves every function of a program's translation units.
    pub fn new(units: &[Notes]) -> Result<Self> {
        let (unit_numbers, units): (Vec<usize>, Vec<Notes>) =
            units.iter().cloned().enumerate().filter(|(_, unit)| !unit.is_empty()).unzip();
        let mut functions = Vec::new();
        let mut solutions = Vec::new();
        for unit in &units {
            for function in &unit.functions {
                solutions.push(function.graph.solve().ok_or_else(|| {
                    let problem = format!("the graph of `{}` has no solution", function.name);
                    Error::in_file(&unit.path, problem, CURE)
                })?);
                functions.push(function);
            }
        }

        let major = units.first().map_or(0, |unit| unit.header.version.major());
        let listings = listings(&functions, major)?;
        let mut witnessed = elements(&listings);
        let mut columns = vec![PerLevel::<Vec<_>>::default(); functions.len()];
        for level in Level::ALL {
            for (column, (_, witnesses)) in witnessed[level].iter().enumerate() {
                for &(function, witness) in *witnesses {
                    columns[function][level].push((witness, column));
                }
            }
        }

        let plans = (functions.iter().zip(solutions).zip(columns))
            .map(|((function, solution), columns)| Plan::new(&function.graph, solution, columns))
            .collect();
        let elements = PerLevel::from_fn(|level| {
            witnessed[level].drain(..).map(|(element, _)| element).collect()
        });
        Ok(Self { units, unit_numbers, plans, elements })
    }

    /// The functions in the order of the plans, each after the number of its unit.
    pub(super) fn functions(&self) -> impl Iterator<Item = (usize, &Function)> {
        (self.unit_numbers.iter().zip(&self.units))
            .flat_map(|(&number, unit)| unit.functions.iter().map(move |each| (number, each)))
    }

    /// The number of each function's unit, its name, and how many counters it has, in their order.
    pub(crate) fn counted_functions(&self) -> impl Iterator<Item = (usize, &str, usize)> {
        self.functions()
            .map(|(unit, function)| (unit, function.name.as_str(), function.graph.counters()))
    }

    /// Each function with its plan, and where its counters are among a run's.
    pub(super) fn shares(&self) -> impl Iterator<Item = (&Function, &Plan, Range<usize>)> {
        self.functions().zip(&self.plans).scan(0, |end, ((_, function), plan)| {
            *end += plan.counters();
            Some((function, plan, *end - plan.counters()..*end))
        })
    }

    /// The sorted elements: the columns of the rows that a [`Solver`] fills.
    pub fn elements(&self) -> &PerLevel<Vec<Element>> {
        &self.elements
    }

    /// The number of arc counters in all units.
    pub fn counters(&self) -> usize {
        self.plans.iter().map(Plan::counters).sum()
    }

    /// The arc counters of one run, in the order that [`Solver::cover`] takes.
    ///
    /// `counts` is in the order of the units, and may leave out those that are
    /// [empty](Notes::is_empty). A function that the compiler did not emit gets zeros.
    pub fn flatten(&self, counts: &[Counts]) -> Result<Vec<i64>> {
        let mut counts: Vec<&Counts> = counts.iter().collect();
        if counts.len() > self.units.len() {
            counts.retain(|counts| !counts.is_empty());
        }
        if counts.len() != self.units.len() {
            let (found, wanted) = (counts.len(), self.units.len());
            let problem = format!("there are {found} .gcda files for {wanted} units with code");
            return Err(Error::unmet(problem, "link every unit, and let the run end normally"));
        }
        let mut flat = Vec::with_capacity(self.counters());
        for (counts, notes) in counts.iter().zip(&self.units) {
            counts.flatten(notes, &mut flat)?;
        }
        Ok(flat)
    }

    /// The same from the counts of each unit, where one that the run did not use has none.
    pub(crate) fn flatten_units(&self, counts: &[Option<Counts>]) -> Result<Vec<i64>> {
        let mut flat = Vec::with_capacity(self.counters());
        for (&number, notes) in self.unit_numbers.iter().zip(&self.units) {
            match &counts[number] {
                Some(counts) => counts.flatten(notes, &mut flat)?,
                None => {
                    let counters = notes.functions.iter().map(|it| it.graph.counters());
                    flat.resize(flat.len() + counters.sum::<usize>(), 0);
                }
            }
        }
        Ok(flat)
    }

    /// A solver with scratch space of its own; make one for each thread.
    pub fn solver(&self) -> Solver<'_> {
        Solver::new(&self.plans, PerLevel::from_fn(|level| self.elements[level].len()))
    }
}
