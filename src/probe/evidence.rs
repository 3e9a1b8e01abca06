//! What mutants' runs say about a line, and the score that follows. `docs/mutation.md` tells how
//! the weights were chosen.

use serde::{Deserialize, Serialize};

use crate::localize::Counts;
use crate::mutate::Operator;

/// Of the logarithm of the share of the failing tests that run the line.
const RECALL: f64 = 5.0;
/// Keeps that logarithm finite.
const LEAST_RECALL: f64 = 0.02;
/// Of the logarithm of the share of failing tests among those that run it.
const PRECISION: f64 = 0.5;
/// Of the share of the failing tests whose outputs a mutant changes.
const CHANGED: f64 = 3.5;
/// Of the share that it makes pass.
const FIXED: f64 = 2.5;
/// Of the logarithm of one more than the passing tests that it makes fail.
const BROKEN: f64 = -1.25;
/// For a mutant of a condition.
const STEERING: f64 = 0.5;
/// For any mutant, so that one with a slight effect says less than coverage alone.
const MUTANT: f64 = -1.25;
/// What a line gets of the weight of the next executable line on each side, and of the one after.
/// No mutant repairs missing code, but those around its place often have some effect.
const NEIGHBOURS: [f64; 2] = [0.2, 0.06];

/// How a mutant fared on some tests of one verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// The tests that run its code. It cannot change the others.
    pub reaching: u32,
    /// Those of them that were run.
    pub tried: u32,
    /// Those of them whose outputs it changed.
    pub changed: u32,
}

/// How a mutant fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trial {
    /// On tests that fail without it.
    pub failing: Sample,
    /// How many of those it made pass.
    pub fixed: u32,
    /// On tests that pass without it. Each that it changed fails.
    pub passing: Sample,
}

/// How to fill in for the tests that a mutant has not run.
#[derive(Clone, Copy)]
pub(super) enum Outlook {
    /// In its favour, to choose the mutants that deserve more runs.
    Hopeful,
    /// Against it, for the ranking.
    Wary,
}

/// The sizes that scores refer to.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    /// All the tests.
    pub all: Counts<u32>,
    /// Those that mutants may run.
    pub usable: Counts<u32>,
}

impl Sample {
    /// How many of the reaching tests would have an effect that `seen` of those tried had. The
    /// rest are taken to follow them, as if one more test had shown so much of it.
    fn estimate(self, seen: u32, prior: f64) -> f64 {
        let [reaching, tried, seen] = [self.reaching, self.tried, seen].map(f64::from);
        seen + (reaching - tried) * (seen + prior) / (tried + 1.0)
    }
}

impl Scale {
    /// The logarithm of the weight of a line that these tests run, given a mutant of it.
    pub fn with_mutant(
        self,
        line: Counts<u32>,
        operator: Operator,
        trial: &Trial,
        outlook: Outlook,
    ) -> f64 {
        let (effect, harm) = match outlook {
            Outlook::Hopeful => (0.5, 0.05),
            Outlook::Wary => (0.0, 0.5),
        };
        let share = |seen| trial.failing.estimate(seen, effect) / f64::from(self.usable.failed);
        let broken = match self.usable.passed {
            0 => f64::from(line.passed),
            usable => {
                let unused = f64::from(self.all.passed) / f64::from(usable);
                trial.passing.estimate(trial.passing.changed, harm) * unused
            }
        };
        use Operator::{Forced, Logical, Negation, Relational};
        let steers = matches!(operator, Relational | Logical | Negation | Forced);
        self.coverage(line)
            + CHANGED * share(trial.failing.changed)
            + FIXED * share(trial.fixed)
            + BROKEN * broken.ln_1p()
            + if steers { MUTANT + STEERING } else { MUTANT }
    }

    /// The same by coverage alone: as if any change would break every passing test that runs it.
    pub fn without_mutant(self, line: Counts<u32>) -> f64 {
        self.coverage(line) + BROKEN * f64::from(line.passed).ln_1p()
    }

    fn coverage(self, line: Counts<u32>) -> f64 {
        if line.failed == 0 {
            return f64::NEG_INFINITY;
        }
        let [failed, passed] = [line.failed, line.passed].map(f64::from);
        RECALL * (failed / f64::from(self.all.failed) + LEAST_RECALL).ln()
            + PRECISION * ((failed + 0.5) / (failed + passed + 1.0)).ln()
    }
}

/// Each line's share of the suspicion, from the logarithms of the weights. `failed` tests fail in
/// all, and `share_file` tells whether two lines do.
pub(super) fn shares(
    logarithms: &[f64],
    lines: &[Counts<u32>],
    failed: u32,
    share_file: impl Fn(usize, usize) -> bool,
) -> Vec<f64> {
    let weights = Vec::from_iter(logarithms.iter().map(|it| it.exp()));
    let with_neighbours = |line: usize| {
        let sides = NEIGHBOURS.into_iter().zip(1..).flat_map(|(part, distance)| {
            [line.wrapping_sub(distance), line + distance].map(|other| (part, other))
        });
        let near = sides.filter(|&(_, other)| other < lines.len() && share_file(line, other));
        let recall = f64::from(lines[line].failed) / f64::from(failed.max(1));
        weights[line]
            + recall.powf(RECALL) * near.map(|(part, other)| part * weights[other]).sum::<f64>()
    };
    let weights = Vec::from_iter((0..lines.len()).map(with_neighbours));
    let whole = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.into_iter().map(|weight| weight / whole).collect()
}
