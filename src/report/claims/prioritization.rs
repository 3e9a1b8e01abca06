//! P1 to P5, the claims of the prioritization paper.

use std::collections::BTreeMap;

use super::ClaimVerdict::{NotReplicated, NotTestable, Replicated};
use super::contrast::{Contrast, Expected, all_of, corrected, figure, judge};
use super::observations::{Observations, Version, by_version, means, rows, version};
use super::{Claim, Finding, groups};
use crate::prioritize::{Strategy, Technique};
use crate::report::saved::{Row, Saved};
use crate::spectra::Level;
use crate::study::Spread;

/// The paper finds Total's variance largest up to this many failures.
const FEW_FAILURES: u32 = 40;

/// What the paper prints for one of its groups.
struct Published {
    group: &'static str,
    strategies: &'static str,
    levels: &'static str,
    curve: &'static str,
    variances: &'static str,
    prefix: u32,
    medians: &'static str,
}

const PUBLISHED: [Published; 3] = [
    Published {
        group: "siemens",
        strategies: "AUC of random, art, additional, total: 2.83, 3.44, 3.51, 5.47.",
        levels: "AUC of branch, function, statement: 3.74, 3.91, 3.94; p = 0.112.",
        curve: "Fig. 4.",
        variances: "Random, art, additional, total at 10 failures: 0.016, 0.017, 0.017, 0.029.",
        prefix: 60,
        medians: " Median expense at 10%, 20%, 100%: 0.42, 0.36, 0.24.",
    },
    Published {
        group: "unix",
        strategies: "AUC of random, art, additional, total: 2.14, 2.33, 2.05, 3.16.",
        levels: "AUC of branch, function, statement: 2.40, 2.32, 2.40; p = 0.145.",
        curve: "Fig. 8.",
        variances: "Random, art, additional, total at 10 failures: 0.003, 0.003, 0.002, 0.007.",
        prefix: 50,
        medians: " Median expense at 10%, 20%, 100%: 0.21, 0.148, 0.04.",
    },
    Published {
        group: "unix-multi",
        strategies: "AUC of random, art, additional, total: 2.48, 2.60, 2.45, 3.51.",
        levels: "No test is given for this group.",
        curve: "Fig. 12.",
        variances: "Random, art, additional, total at 10 failures: 0.002, 0.002, 0.002, 0.006.",
        prefix: 30,
        medians: "",
    },
];

pub(super) fn assess(saved: &Saved) -> Vec<Claim> {
    groups(saved, "versions").into_iter().flat_map(|group| of_group(saved, group)).collect()
}

fn of_group(saved: &Saved, group: &str) -> [Claim; 5] {
    // Other subjects are held against the group that is most like theirs.
    let like = if group.ends_with("-multi") { &PUBLISHED[2] } else { &PUBLISHED[0] };
    let paper = PUBLISHED.iter().find(|it| it.group == group).unwrap_or(like);
    let source = if paper.group == group { String::new() } else { format!("On {}: ", paper.group) };
    let claim = |id, statement: &str, published: &str, rule: &str, finding: Finding| {
        let finding = match saved.table("versions") {
            Some(_) => finding,
            None => Finding::not_testable("The prioritization study was not run."),
        };
        finding.on(id, group, [statement, &format!("{source}{published}"), rule])
    };
    let stops = Vec::from_iter(rows(saved, "version_failures", group).filter_map(Stop::of));
    let (is_siemens, prefix) = (group == "siemens", paper.prefix);
    let [best, best_rule] = match is_siemens {
        true => [", and Random the best", ", and Random's significantly below the others'"],
        false => ["", ""],
    };
    [
        claim(
            "P1",
            &format!("Total is the worst strategy{best}"),
            paper.strategies,
            &format!(
                "A version's observation is its mean expense over its first 50 failures. Total's \
                 must be significantly above each other strategy's{best_rule}. A significant \
                 difference the other way, or none in any version, contradicts the claim."
            ),
            strategies(&stops, is_siemens).remark(areas(saved, group, "strategy")),
        ),
        claim(
            "P2",
            "The coverage level makes no difference",
            paper.levels,
            "A version's observation is its mean expense over its first 50 failures. For each two \
             levels the interval must lie within the margin on both sides. A significant \
             difference whose interval lies beyond the margin contradicts the claim.",
            levels(&stops).remark(areas(saved, group, "level")),
        ),
        claim(
            "P3",
            "Expense falls with more failures, but not steadily",
            paper.curve,
            "A version's curve is its mean expense at each failure, up to the 50th, that at least \
             half of its detecting orderings reach. It must end significantly below its start, \
             and one step to the next failure must rise significantly. An end significantly above \
             the start, or intervals that rule out a rise at every step, contradict the claim.",
            curve(&stops),
        ),
        claim(
            "P4",
            "Total has the largest variance at few failures",
            paper.variances,
            &format!(
                "A version's observation is its part of the variance: the mean squared distance \
                 of its expenses from the group's mean, over its first {FEW_FAILURES} failures. \
                 Total's must be significantly above each other strategy's. A significant \
                 difference the other way, or none in any version, contradicts the claim."
            ),
            variances(&stops),
        ),
        claim(
            "P5",
            &format!("The first {prefix}% of a suite are as good as all of it"),
            &format!("No significant difference from {prefix}% on.{}", paper.medians),
            &format!(
                "A version's observation is its mean expense. The interval of what stopping at \
                 {prefix}% adds must end below the margin. A significant difference whose \
                 interval lies above the margin contradicts the claim."
            ),
            prefixes(saved, group, prefix),
        ),
    ]
}

/// A version's expenses under one technique and formula, at one failure.
struct Stop<'a> {
    version: Version<'a>,
    technique: Technique,
    failure: u32,
    values: f64,
    expense: f64,
    variance: f64,
}

impl<'a> Stop<'a> {
    fn of(row: Row<'a>) -> Option<Self> {
        Some(Self {
            version: version(&row),
            technique: row.text("technique").parse().ok()?,
            failure: row.number("failure")? as u32,
            values: row.number("values")?,
            expense: row.number("expense")?,
            variance: row.number("variance")?,
        })
    }
}

/// Each version's area under its own curve, divided by the curve's length.
fn mean_expenses<'a>(stops: &[Stop<'a>], counts: impl Fn(Technique) -> bool) -> Observations<'a> {
    let stops = stops.iter().filter(|stop| counts(stop.technique));
    means(stops.map(|stop| (stop.version, stop.expense)))
}

/// The paper's own measure, which pools the versions and so has no interval.
fn areas(saved: &Saved, group: &str, by: &str) -> Option<String> {
    let area = |row: Row| Some(format!("{} {}", row.text("name"), figure(row.number("auc")?)));
    let rows = rows(saved, "auc", group).filter(|row| row.text("by") == by);
    let areas = Vec::from_iter(rows.filter_map(area));
    (!areas.is_empty()).then(|| format!("AUC of {}.", areas.join(", ")))
}

/// Total against each other strategy. `observed` is in the order of [`Strategy::ALL`].
fn against_total(observed: &[Observations; 4]) -> [Contrast; 3] {
    let named = |strategy: Strategy| (strategy, &observed[strategy as usize]);
    [Strategy::Random, Strategy::Art, Strategy::Additional]
        .map(|other| Contrast::new(named(Strategy::Total), named(other)))
}

fn strategies(stops: &[Stop], is_random_best: bool) -> Finding {
    let expenses = Strategy::ALL.map(|own| mean_expenses(stops, |it| it.strategy() == Some(own)));
    let named = |strategy: Strategy| (strategy, &expenses[strategy as usize]);
    let against_random = ([Strategy::Art, Strategy::Additional].into_iter())
        .filter(|_| is_random_best)
        .map(|other| Contrast::new(named(other), named(Strategy::Random)));
    judge(against_total(&expenses).into_iter().chain(against_random), Expected::Greater)
}

fn levels(stops: &[Stop]) -> Finding {
    let expenses = Level::ALL.map(|own| mean_expenses(stops, |it| it.level() == Some(own)));
    let named = |index: usize| (Level::ALL[index].name(), &expenses[index]);
    judge([(1, 0), (2, 0), (2, 1)].map(|(a, b)| Contrast::new(named(a), named(b))), Expected::Same)
}

fn curve(stops: &[Stop]) -> Finding {
    let at = |value: fn(&Stop) -> f64| {
        means(stops.iter().map(|stop| ((stop.version, stop.failure), value(stop))))
    };
    let (expenses, reached) = (at(|stop| stop.expense), at(|stop| stop.values));
    let mut points: BTreeMap<u32, Observations> = BTreeMap::new();
    let mut ends = Observations::new();
    for (&(version, failure), &expense) in &expenses {
        // Further on, the curve shows which suites are left rather than what a failure adds.
        if reached.get(&(version, 1)).is_some_and(|all| 2.0 * reached[&(version, failure)] >= *all)
        {
            points.entry(failure).or_default().insert(version, expense);
            ends.extend((failure > 1).then_some((version, expense)));
        }
    }
    let start = points.get(&1).cloned().unwrap_or_default();
    let fall = Contrast::new(("the first failure", &start), ("the last", &ends));
    let named = points.iter().map(|(failure, point)| (format!("failure {failure}"), point));
    let steps = named.clone().skip(1).zip(named).map(|(next, this)| Contrast::new(next, this));
    let contrasts = corrected([fall].into_iter().chain(steps));
    let fall = contrasts[0].finding(Expected::Greater);
    if fall.verdict == NotTestable {
        return fall;
    }

    let steps = Vec::from_iter(contrasts[1..].iter().filter_map(|it| Some((it, it.difference()?))));
    let rising = steps.iter().filter(|(_, change)| change.high > 0.0);
    let is_shown = |step: &Contrast| step.finding(Expected::Greater).verdict == Replicated;
    let clearest = rising.max_by(|(a, change_a), (b, change_b)| {
        is_shown(a).cmp(&is_shown(b)).then(change_a.low.total_cmp(&change_b.low))
    });
    let rise = match clearest {
        Some((step, _)) => {
            let Finding { ours, verdict } = step.finding(Expected::Greater);
            Finding {
                ours: format!("Of {} steps, this is the nearest to a rise. {ours}", steps.len()),
                verdict,
            }
        }
        None => Finding {
            ours: format!("None of {} steps rises.", steps.len()),
            verdict: NotReplicated,
        },
    };
    all_of([fall, rise])
}

fn variances(stops: &[Stop]) -> Finding {
    let parts = Strategy::ALL.map(|strategy| {
        let stops = (stops.iter()).filter(|stop| {
            stop.technique.strategy() == Some(strategy) && stop.failure <= FEW_FAILURES
        });
        let centres = means(stops.clone().map(|stop| (stop.failure, stop.expense)));
        means(stops.map(|stop| {
            (stop.version, stop.variance + (stop.expense - centres[&stop.failure]).powi(2))
        }))
    });
    judge(against_total(&parts), Expected::Greater)
}

fn prefixes(saved: &Saved, group: &str, prefix: u32) -> Finding {
    let at = |percent: u32| {
        let rows = rows(saved, "version_tenths", group)
            .filter(|row| row.number("percent") == Some(percent.into()));
        by_version(rows, |row| row.number("expense"))
    };
    let median = |percent| Some(figure(Spread::of(at(percent).into_values())?.quartiles[2]));
    let medians: Option<Vec<_>> = [10, 20, 100].into_iter().map(median).collect();
    let contrast = Contrast::new(("the prefix", &at(prefix)), ("the whole suite", &at(100)));
    judge([contrast], Expected::NoGreater)
        .remark(medians.map(|it| format!("Median expense at 10%, 20%, 100%: {}.", it.join(", "))))
}
