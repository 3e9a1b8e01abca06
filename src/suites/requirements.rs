//! What a criterion asks of a suite, reduced to what tells the tests of a pool apart.

use std::collections::BTreeMap;

use super::Adequacy;
use crate::spectra::{
    BitMatrix, Decisions, Event, Pair, Quality, Spectra, TestId, has_bit, is_blank, ones, set_bit,
};

/// The requirements that a pool reaches. Most are met by covering one column; the independence of
/// a condition is met by covering both columns of one of its pairs.
///
/// Columns that the same tests cover are merged, so all that every test covers is a single one.
pub(super) struct Requirements {
    /// A row for each test of the plan. It is empty outside the pool and where coverage is missing.
    pub rows: BitMatrix,
    /// The same, transposed.
    pub columns: BitMatrix,
    /// How many requirements each column meets alone; none if it serves only in pairs.
    pub weights: Vec<usize>,
    pub effects: Vec<Effect>,
    /// For each column, the effects that it helps to show.
    pub partners: Vec<Vec<Partners>>,
    /// How many requirements the pool meets.
    pub reachable: usize,
    total: usize,
}

/// The independence of all the conditions that have the same pairs.
pub(super) struct Effect {
    pub conditions: usize,
    pub pairs: Vec<Pair>,
}

/// The columns, any of which shows an effect together with a given one.
#[derive(Clone)]
pub(super) struct Partners {
    pub effect: usize,
    pub columns: Vec<usize>,
}

impl Requirements {
    /// Every element of `spectra`.
    pub fn elements(spectra: &Spectra, pool: &[TestId]) -> Self {
        let columns = usable_columns(&spectra.matrix, &spectra.quality, pool);
        Self::reduce(&columns, columns.rows(), &[])
    }

    /// Both outcomes of every decision.
    pub fn outcomes(decisions: &Decisions, pool: &[TestId]) -> Self {
        let events = usable_columns(&decisions.matrix, &decisions.quality, pool);
        let sources = decision_outcomes(decisions);
        Self::reduce(&unions(&events, &sources), sources.len(), &[])
    }

    /// Every entry and exit, both outcomes of every decision and condition, and the independence
    /// of every condition.
    pub fn mcdc(decisions: &Decisions, pool: &[TestId]) -> Self {
        let events = usable_columns(&decisions.matrix, &decisions.quality, pool);
        let mut sources = [decision_outcomes(decisions), condition_outcomes(decisions)].concat();
        for (column, event) in decisions.events.iter().enumerate() {
            if matches!(event, Event::Entry(_) | Event::Exit(_)) {
                sources.push(vec![column]);
            }
        }
        // The events follow as they are, for the pairs to refer to.
        let required = sources.len();
        sources.extend((0..events.rows()).map(|event| vec![event]));
        let mut conditions = decisions.pairs(|event| !is_blank(events.row(event))).concat();
        for column in conditions.iter_mut().flatten().flatten() {
            *column += required;
        }
        Self::reduce(&unions(&events, &sources), required, &conditions)
    }

    /// Each row of `all` holds the tests that cover a column. The first `required` of them are
    /// requirements, and so is one of the pairs of each of `conditions`.
    fn reduce(all: &BitMatrix, required: usize, conditions: &[Vec<Pair>]) -> Self {
        let mut groups = all.equal_rows();
        groups.retain(|group| !is_blank(all.row(group[0])));
        let mut merged = vec![0; all.rows()];
        for (index, group) in groups.iter().enumerate() {
            group.iter().for_each(|&column| merged[column] = index);
        }
        let weight = |group: &Vec<usize>| group.iter().filter(|&&it| it < required).count();
        let weights: Vec<usize> = groups.iter().map(weight).collect();
        let effects = merge_effects(conditions, &merged);
        let shown: usize = effects.iter().map(|effect| effect.conditions).sum();
        let columns = all.select_rows(groups.iter().map(|group| group[0]));
        Self {
            rows: columns.transposed(),
            partners: partners(&effects, columns.rows()),
            reachable: weights.iter().sum::<usize>() + shown,
            total: required + conditions.len(),
            columns,
            weights,
            effects,
        }
    }

    pub fn adequacy(&self, suite: &[TestId]) -> Adequacy {
        let mut covered = vec![0; self.rows.words_per_row()];
        for test in suite {
            unite(&mut covered, self.rows.row(test.index()));
        }
        let is_covered = |&[a, b]: &Pair| has_bit(&covered, a) && has_bit(&covered, b);
        let shown = self.effects.iter().filter(|effect| effect.pairs.iter().any(is_covered));
        let met = ones(&covered).map(|column| self.weights[column]);
        let reached = met.chain(shown.map(|effect| effect.conditions)).sum();
        Adequacy { reached, pool_reaches: self.reachable, total: self.total }
    }
}

/// For each column of `matrix`, the tests of `pool` that are known to cover it.
fn usable_columns(matrix: &BitMatrix, quality: &[Quality], pool: &[TestId]) -> BitMatrix {
    let mut usable = vec![0; matrix.rows().div_ceil(64)];
    for test in pool.iter().filter(|test| quality[test.index()] != Quality::Missing) {
        set_bit(&mut usable, test.index());
    }
    let mut columns = matrix.transposed();
    for column in 0..columns.rows() {
        columns.row_mut(column).iter_mut().zip(&usable).for_each(|(word, mask)| *word &= mask);
    }
    columns
}

/// For each outcome of each decision, the events that have it.
fn decision_outcomes(decisions: &Decisions) -> Vec<Vec<usize>> {
    let mut sources = vec![Vec::new(); 2 * decisions.measured.len()];
    for (evaluation, event) in decisions.evaluations() {
        sources[2 * evaluation.decision + usize::from(evaluation.outcome)].push(event);
    }
    sources
}

/// For each outcome of each condition, the events that have it.
fn condition_outcomes(decisions: &Decisions) -> Vec<Vec<usize>> {
    let mut sources: Vec<_> =
        decisions.measured.iter().map(|it| vec![Vec::new(); 2 * it.conditions.len()]).collect();
    for (evaluation, event) in decisions.evaluations() {
        for (condition, outcomes) in sources[evaluation.decision].chunks_mut(2).enumerate() {
            if let Some(value) = evaluation.value(condition) {
                outcomes[usize::from(value)].push(event);
            }
        }
    }
    sources.concat()
}

/// For each of `sources`, the union of those rows of `matrix`.
fn unions(matrix: &BitMatrix, sources: &[Vec<usize>]) -> BitMatrix {
    let mut unions = BitMatrix::new(sources.len(), matrix.columns());
    for (index, rows) in sources.iter().enumerate() {
        rows.iter().for_each(|&row| unite(unions.row_mut(index), matrix.row(row)));
    }
    unions
}

/// The conditions that have a pair, in terms of `merged` columns.
fn merge_effects(conditions: &[Vec<Pair>], merged: &[usize]) -> Vec<Effect> {
    let mut counts = BTreeMap::new();
    for pairs in conditions.iter().filter(|pairs| !pairs.is_empty()) {
        let pairs = pairs.iter().map(|pair| pair.map(|column| merged[column]));
        let mut pairs: Vec<Pair> = pairs.map(|[a, b]| [a.min(b), a.max(b)]).collect();
        pairs.sort_unstable();
        pairs.dedup();
        *counts.entry(pairs).or_insert(0) += 1;
    }
    counts.into_iter().map(|(pairs, conditions)| Effect { conditions, pairs }).collect()
}

fn partners(effects: &[Effect], columns: usize) -> Vec<Vec<Partners>> {
    let mut partners = vec![Vec::<Partners>::new(); columns];
    for (effect, Effect { pairs, .. }) in effects.iter().enumerate() {
        for [column, other] in pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]) {
            match partners[column].last_mut() {
                Some(last) if last.effect == effect => last.columns.push(other),
                _ => partners[column].push(Partners { effect, columns: vec![other] }),
            }
        }
    }
    partners
}

fn unite(row: &mut [u64], other: &[u64]) {
    row.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}
