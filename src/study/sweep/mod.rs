//! The fault's rank after each tenth and each failure of an ordering: a study's inner loop.
//!
//! Nothing is sorted. Counts grow along the ordering, and at each stop a vector pass adds up the
//! lines that rank above the fault or tie with it. A lane stands for all lines that the same tests
//! of the suite run.

use multiversion::multiversion;

use super::evidence::Evidence;
use crate::localize::{Counts, Expression, Formula, Key, Whole};
use crate::spectra::{TestId, ones, set_bit};

/// An ordering is evaluated after each of this many equal parts, rounded down.
pub const TENTHS: usize = 10;

/// The lanes that are compared in one step.
const LANES: usize = 16;

/// The lanes that are counted in one step, a byte each.
const BYTES: usize = 64;

/// A vector that starts on a cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<T, const N: usize>([T; N]);

/// What the lines of each lane add to the fault's doubled rank.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Costs {
    if_above: [u32; LANES],
    if_tied: [u32; LANES],
}

/// An ordering of a suite, whose members are named by their indices in it.
pub struct Order {
    members: Vec<u32>,
    places: Vec<u32>,
}

impl Order {
    pub fn new(members: Vec<u32>) -> Self {
        let mut places = vec![0; members.len()];
        for (place, &member) in members.iter().enumerate() {
            places[member as usize] = place as u32;
        }
        Self { members, places }
    }

    /// Where a member stands, from 0.
    pub fn place(&self, member: usize) -> usize {
        self.places[member] as usize
    }
}

/// Calls a function with the fastest [`Whole`] type that is exact for so many failures and tests.
/// Floats multiply faster than integers, and are exact while the mantissa holds the result.
macro_rules! exactly {
    ($sweep:expr, $failures:expr, $tests:expr, $function:ident $arguments:tt) => {
        match $sweep.largest_number($failures, $tests) {
            largest if largest <= 1 << f32::MANTISSA_DIGITS => $function::<f32> $arguments,
            largest if largest <= 1 << f64::MANTISSA_DIGITS => $function::<f64> $arguments,
            _ => $function::<i128> $arguments,
        }
    };
}

/// One version's runs on one suite, ready to be swept in any order.
pub struct Sweep<'a> {
    formulas: &'a [Formula],
    /// Their ranks follow those of the formulas.
    expressions: Vec<&'a Expression>,
    /// The members that fail and count.
    failing: Vec<usize>,
    /// 1 where a member that counts runs a lane, as `[lane / BYTES][member][lane % BYTES]`.
    /// Lane 0 stands for no line and all of them run it, so its counts are F and P.
    runs: Vec<Vec<Aligned<u8, BYTES>>>,
    costs: Vec<Costs>,
    /// The fault's doubled rank before any lane's cost. Its own lane ties with it, and this takes
    /// back what that lane charges for the faulty line itself.
    base: u32,
    /// The lanes from 1 to this hold the faulty lines.
    faulty_lanes: usize,
    stops_at_failures: bool,
}

impl<'a> Sweep<'a> {
    /// `None` if no test of the suite fails and counts. The fault has the columns `faulty_lines`,
    /// one at least.
    pub fn new(evidence: Evidence<'a>, faulty_lines: &[usize], suite: &[TestId]) -> Option<Self> {
        let Evidence { version, settings } = evidence;
        let failing: Vec<usize> =
            (0..suite.len()).filter(|&member| evidence.localizes(suite[member])).collect();
        if failing.is_empty() {
            return None;
        }

        let mut rows = version.statements.matrix.select_rows(suite.iter().map(|test| test.index()));
        let mut counted = vec![0; suite.len().div_ceil(64)];
        for (member, &test) in suite.iter().enumerate() {
            if evidence.counts(test) {
                set_bit(&mut counted, member);
            } else {
                rows.row_mut(member).fill(0);
            }
        }

        // If every failure runs a faulty line, most formulas rank lower the lines that none runs.
        let runs_fault = |&member: &usize| faulty_lines.iter().any(|&line| rows.get(member, line));
        let all_matter = !failing.iter().all(runs_fault)
            || !settings.expressions.is_empty()
            || !settings.formulas.iter().all(|formula| formula.puts_failures_first());
        let failures = rows.column_counts(&failing);
        let rivals: Vec<usize> =
            (0..rows.columns()).filter(|&line| all_matter || failures[line] > 0).collect();
        let columns = rows.transposed().select_rows(rivals.iter().copied());
        let mut is_faulty = vec![false; rows.columns()];
        for &line in faulty_lines {
            is_faulty[line] = true;
        }
        let (faulty, sound): (Vec<_>, Vec<_>) = (columns.equal_rows().into_iter())
            .partition(|equal| equal.iter().any(|&rival| is_faulty[rivals[rival]]));

        let lanes = 1 + faulty.len() + sound.len();
        let mut runs = vec![vec![Aligned([0; BYTES]); suite.len()]; lanes.div_ceil(BYTES)];
        let mut costs = vec![Costs::default(); lanes.div_ceil(LANES)];
        let per_rival = settings.ties.halves_per_rival();
        let merged = faulty.iter().chain(&sound).map(|equal| (columns.row(equal[0]), equal.len()));
        for (lane, (column, count)) in [(&counted[..], 0)].into_iter().chain(merged).enumerate() {
            costs[lane / LANES].if_above[lane % LANES] = 2 * count as u32;
            costs[lane / LANES].if_tied[lane % LANES] = per_rival * count as u32;
            let runs = &mut runs[lane / BYTES];
            ones(column).for_each(|member| runs[member].0[lane % BYTES] = 1);
        }
        let (formulas, base) = (&settings.formulas[..], 2 - per_rival);
        Some(Self {
            formulas,
            expressions: settings.expressions.values().collect(),
            failing,
            runs,
            costs,
            base,
            faulty_lanes: faulty.len(),
            stops_at_failures: true,
        })
    }

    fn largest_number(&self, failures: usize, tests: usize) -> u128 {
        let numbers = self.formulas.iter().map(|it| it.largest_number(failures, tests));
        numbers.fold(tests as u128, u128::max)
    }

    /// The same sweep with no stop at a failure.
    pub fn tenths_only(self) -> Self {
        Self { stops_at_failures: false, ..self }
    }

    /// Hands `each` the fault's doubled ranks under every ordering, as `[stop][formula]`. The stops
    /// are the [`TENTHS`] and then the failures. A prefix without a failure has 0.
    pub fn run(&self, orders: &[Order], each: &mut dyn FnMut(&[u32])) {
        exactly!(self, self.failing.len(), self.runs[0].len(), run_in(self, orders, each));
    }

    /// The fault's doubled ranks under some of the members, for each formula. `None` if none of
    /// them fails. One sweep of a pool so serves all the suites that are drawn from it.
    pub fn ranks(&self, members: &[u32]) -> Option<Vec<u32>> {
        let fails = |member: &u32| self.failing.binary_search(&(*member as usize)).is_ok();
        let failing: Vec<u32> = members.iter().copied().filter(fails).collect();
        (!failing.is_empty()).then(|| {
            exactly!(self, failing.len(), members.len(), ranks_in(self, members, &failing))
        })
    }
}

#[multiversion(targets = "simd")]
fn ranks_in<N: Whole>(sweep: &Sweep<'_>, members: &[u32], failing: &[u32]) -> Vec<u32> {
    let mut prefix = Prefix::<N>::new(sweep);
    add_runs(&mut prefix.ran, sweep, members);
    add_runs(&mut prefix.failed, sweep, failing);
    let mut ranks = vec![0; sweep.formulas.len() + sweep.expressions.len()];
    prefix.fault_ranks(&mut ranks);
    ranks
}

#[multiversion(targets = "simd")]
fn run_in<N: Whole>(sweep: &Sweep<'_>, orders: &[Order], each: &mut dyn FnMut(&[u32])) {
    let (tests, formulas) = (sweep.runs[0].len(), sweep.formulas.len() + sweep.expressions.len());
    let mut prefix = Prefix::<N>::new(sweep);
    let stops = TENTHS + if sweep.stops_at_failures { sweep.failing.len() } else { 0 };
    let mut ranks = vec![0; stops * formulas];
    let mut failing_places = vec![0; tests.div_ceil(64)];

    for order in orders {
        prefix.clear();
        failing_places.fill(0);
        for &member in &sweep.failing {
            set_bit(&mut failing_places, order.place(member));
        }
        let mut places = ones(&failing_places).peekable();
        let (mut length, mut tenths, mut failures) = (0, 0, 0);
        while tenths < TENTHS {
            let tenth_end = tests * (tenths + 1) / TENTHS;
            let (end, stop) = if let Some(place) = places.next_if(|&place| place < tenth_end) {
                add_runs(&mut prefix.failed, sweep, &order.members[place..=place]);
                failures += 1;
                if !sweep.stops_at_failures {
                    continue;
                }
                (place + 1, TENTHS + failures - 1)
            } else {
                tenths += 1;
                (tenth_end, tenths - 1)
            };
            let ranks = &mut ranks[stop * formulas..][..formulas];
            if failures == 0 {
                ranks.fill(0);
                continue;
            }
            add_runs(&mut prefix.ran, sweep, &order.members[length..end]);
            length = end;
            prefix.fault_ranks(ranks);
        }
        each(&ranks);
    }
}

/// Adds to each lane's count how many of `members` run it.
#[inline(always)]
fn add_runs<N: Whole>(counts: &mut [Aligned<N, LANES>], sweep: &Sweep<'_>, members: &[u32]) {
    // A byte counts to 255.
    for members in members.chunks(u8::MAX.into()) {
        for (counts, runs) in counts.chunks_mut(BYTES / LANES).zip(&sweep.runs) {
            let mut sums = [0u8; BYTES];
            for &member in members {
                for (sum, run) in sums.iter_mut().zip(&runs[member as usize].0) {
                    *sum += run;
                }
            }
            for (counts, sums) in counts.iter_mut().zip(sums.as_chunks::<LANES>().0) {
                for (count, &sum) in counts.0.iter_mut().zip(sums) {
                    *count = *count + N::from(sum.into());
                }
            }
        }
    }
}

/// For each lane, how many tests so far ran it, and how many of those failed.
struct Prefix<'a, N> {
    sweep: &'a Sweep<'a>,
    ran: Vec<Aligned<N, LANES>>,
    failed: Vec<Aligned<N, LANES>>,
}

impl<'a, N: Whole> Prefix<'a, N> {
    #[inline(always)]
    fn new(sweep: &'a Sweep<'a>) -> Self {
        let zeros = || vec![Aligned([N::from(0); LANES]); sweep.costs.len()];
        Self { sweep, ran: zeros(), failed: zeros() }
    }

    #[inline(always)]
    fn clear(&mut self) {
        let zeros = Aligned([N::from(0); LANES]);
        self.ran.fill(zeros);
        self.failed.fill(zeros);
    }

    /// Fills in the fault's doubled rank under each formula.
    #[inline(always)]
    fn fault_ranks(&self, ranks: &mut [u32]) {
        for (rank, formula) in ranks.iter_mut().zip(self.sweep.formulas) {
            *rank = formula.specialize(
                #[inline(always)]
                |formula| self.fault_rank(formula),
            );
        }
        if !self.sweep.expressions.is_empty() {
            self.expression_ranks(&mut ranks[self.sweep.formulas.len()..]);
        }
    }

    /// The same under each expression.
    #[inline(never)]
    fn expression_ranks(&self, ranks: &mut [u32]) {
        let Sweep { expressions, costs, base, faulty_lanes, .. } = self.sweep;
        let counts = |lane| {
            let Counts { failed, passed } = self.counts(lane);
            Counts { failed: failed.count(), passed: passed.count() }
        };
        for (rank, expression) in ranks.iter_mut().zip(expressions) {
            let step = |step: usize| {
                let lines: [_; LANES] = std::array::from_fn(|lane| counts(step * LANES + lane));
                expression.scores(lines, counts(0))
            };
            let scores = Vec::from_iter((0..costs.len()).map(step));
            let faulty = &scores.as_flattened()[1..=*faulty_lanes];
            let fault = faulty.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            *rank = *base;
            for (scores, costs) in scores.iter().zip(costs) {
                for (lane, &score) in scores.iter().enumerate() {
                    *rank += costs.if_above[lane] * u32::from(score > fault)
                        + costs.if_tied[lane] * u32::from(score == fault);
                }
            }
        }
    }

    #[inline(always)]
    fn counts(&self, lane: usize) -> Counts<N> {
        let [ran, failed] = [&self.ran, &self.failed].map(|all| all[lane / LANES].0[lane % LANES]);
        Counts { failed, passed: ran - failed }
    }

    /// The doubled rank of the best-ranked faulty line.
    #[inline(always)]
    fn fault_rank(&self, formula: Formula) -> u32 {
        let all = self.counts(0);
        let mut fault: Key<N> = formula.key(self.counts(1), all);
        for lane in 2..=self.sweep.faulty_lanes {
            let key = formula.key(self.counts(lane), all);
            fault = if key.versus(fault).0 { key } else { fault };
        }
        let mut shares = [0; LANES];
        for ((ran, failed), costs) in self.ran.iter().zip(&self.failed).zip(&self.sweep.costs) {
            for (lane, share) in shares.iter_mut().enumerate() {
                let line = Counts { failed: failed.0[lane], passed: ran.0[lane] - failed.0[lane] };
                let (above, tied) = formula.key(line, all).versus(fault);
                *share +=
                    costs.if_above[lane] * u32::from(above) + costs.if_tied[lane] * u32::from(tied);
            }
        }
        self.sweep.base + shares.iter().sum::<u32>()
    }
}

#[cfg(test)]
mod tests;
