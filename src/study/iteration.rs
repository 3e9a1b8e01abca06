//! Debugging several faults: fix the best-ranked one, test again under the same rule, and repeat.

use std::{iter, slice};

use super::Settings;
use super::evidence::Evidence;
use super::sweep::{Order, Sweep, TENTHS};
use crate::spectra::{Combination, FaultSet, FaultyVersion, TestId};

/// A version to be debugged.
#[derive(Clone, Copy, Hash)]
pub enum Case<'a> {
    Single(&'a FaultyVersion),
    Several(&'a Combination),
}

impl<'a> Case<'a> {
    /// The names of its faults.
    pub fn faults(self) -> &'a [String] {
        match self {
            Self::Single(version) => slice::from_ref(&version.name),
            Self::Several(combination) => &combination.faults,
        }
    }

    /// Each set of faults that may remain.
    pub fn stages(self) -> impl Iterator<Item = FaultSet> {
        FaultSet::subsets(self.faults().len())
    }

    /// The runs before any fix.
    pub fn evidence(self, settings: &'a Settings) -> Evidence<'a> {
        self.evidence_with(FaultSet::all(self.faults().len()), settings)
    }

    /// The runs once only the `remaining` faults are left.
    pub fn evidence_with(self, remaining: FaultSet, settings: &'a Settings) -> Evidence<'a> {
        let version = match self {
            Self::Single(version) => version,
            Self::Several(combination) => &combination.stages[remaining.index()].version,
        };
        Evidence { version, settings }
    }

    /// The columns of one of the `remaining` faults.
    pub fn lines(self, remaining: FaultSet, fault: usize) -> &'a [usize] {
        match self {
            Self::Single(version) => &version.faulty_lines,
            Self::Several(combination) => &combination.stages[remaining.index()].lines[fault],
        }
    }

    /// The faults in the order in which they are fixed, each with the set that it is the
    /// best-ranked of, and its rank there. Of faults that tie, the first is fixed. `rank` is `None`
    /// where no test fails, which ends the debugging.
    pub fn debug<R: Ord>(
        self,
        mut rank: impl FnMut(FaultSet, usize) -> Option<R>,
    ) -> impl Iterator<Item = (FaultSet, usize, R)> {
        let mut next = Some(FaultSet::all(self.faults().len()));
        iter::from_fn(move || {
            let remaining = next.take()?;
            let ranks =
                remaining.faults().filter_map(|fault| Some((rank(remaining, fault)?, fault)));
            let (best, fault) = ranks.min()?;
            next = remaining.without(fault);
            Some((remaining, fault, best))
        })
    }
}

/// One case on one suite, ready to be debugged in any order of the tests.
pub struct Reruns<'a> {
    case: Case<'a>,
    formulas: usize,
    /// As `[stage][fault]`, for the faults that remain in a stage that the suite detects.
    sweeps: Vec<Vec<Option<Sweep<'a>>>>,
}

impl<'a> Reruns<'a> {
    /// `None` if, before any fix, no test of the suite fails and counts.
    pub fn new(case: Case<'a>, settings: &'a Settings, suite: &[TestId]) -> Option<Self> {
        let of_stage = |remaining: FaultSet| {
            let evidence = case.evidence_with(remaining, settings);
            let mut sweeps: Vec<_> = case.faults().iter().map(|_| None).collect();
            for fault in remaining.faults() {
                sweeps[fault] = Sweep::new(evidence, case.lines(remaining, fault), suite);
            }
            sweeps
        };
        let sweeps: Vec<_> = case.stages().map(of_stage).collect();
        let is_detected = sweeps.last()?[0].is_some();
        is_detected.then_some(Self { case, formulas: settings.formula_count(), sweeps })
    }

    /// Hands `each` the doubled ranks of the fixed faults under every ordering, as
    /// `[stop][formula][stage]`. The stops are the sweep's before any fix. A stage in which no
    /// fault was found has 0.
    pub fn run(&self, orders: &[Order], each: &mut dyn FnMut(&[u32])) {
        let stages = self.sweeps.len();
        if let ([Some(sweep)], 1) = (&self.sweeps[0][..], stages) {
            return sweep.run(orders, each);
        }
        let mut swept = vec![vec![Vec::new(); self.case.faults().len()]; stages];
        let mut found = Vec::new();
        for order in orders {
            for (sweep, swept) in self.sweeps.iter().flatten().zip(swept.iter_mut().flatten()) {
                if let Some(sweep) = sweep {
                    sweep.run(slice::from_ref(order), &mut |ranks| ranks.clone_into(swept));
                }
            }
            found.clear();
            found.resize(swept[stages - 1][0].len() * stages, 0);
            for (cell, found) in found.chunks_mut(stages).enumerate() {
                // A rerun with too few failures to stop at goes through the whole suite.
                let whole_suite = (TENTHS - 1) * self.formulas + cell % self.formulas;
                let rank = |remaining: FaultSet, fault: usize| {
                    let ranks: &[u32] = &swept[remaining.index()][fault];
                    ranks.get(cell).or(ranks.get(whole_suite)).copied().filter(|&rank| rank != 0)
                };
                for (remaining, _, rank) in self.case.debug(rank) {
                    found[remaining.index()] = rank;
                }
            }
            each(&found);
        }
    }
}
