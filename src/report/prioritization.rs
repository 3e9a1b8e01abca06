//! The prioritization study's result files: tidy CSV tables, and the settings that repeat them.

use std::path::Path;

use super::files::{
    File, QUARTILES, STATUS, by_tenth, product, rounded, row, save, spread, status, table,
    without_coverage,
};
use super::table::{Cell, Table};
use crate::error::Result;
use crate::study::prioritization::{
    Expenses, GroupResults, Pooled, Results, Stop, SubjectResults, TOPS, VersionResults,
};
use crate::study::{PrefixWithoutFailure, Scope, TENTHS};

/// The table of each version's failures ends here, or it would grow with the suites.
const FAILURES_PER_VERSION: usize = 50;

pub(super) const FILES: [File<Results>; 14] = [
    ("versions.csv", versions),
    ("combinations_left_out.csv", combinations_left_out),
    ("tests_left_out.csv", tests_left_out),
    ("suites.csv", suites),
    ("whole_pool.csv", whole_pool),
    ("exam.csv", exam),
    ("version_exam.csv", version_exam),
    ("comparison.csv", comparison),
    ("apfd.csv", apfd),
    ("auc.csv", auc),
    ("failures.csv", failures),
    ("tenths.csv", tenths),
    ("version_failures.csv", version_failures),
    ("version_tenths.csv", version_tenths),
];

/// Writes the CSV tables and `study.toml` into `dir`, which is made if need be. Each file appears
/// whole or not at all.
pub fn write_prioritization(results: &Results, dir: &Path) -> Result<()> {
    save(dir, "", results, &results.settings, &FILES)
}

fn each_version(results: &Results) -> impl Iterator<Item = (&SubjectResults, &VersionResults)> {
    (results.subjects.iter())
        .flat_map(|subject| subject.versions.iter().map(move |version| (subject, version)))
}

/// The index of each ordering with that of each formula.
fn each_pair(results: &Results) -> Vec<(usize, usize)> {
    product(0..results.settings.ordering_count(), 0..results.settings.formula_count()).collect()
}

/// Each kept version, with the indices of each ordering and formula.
fn each_cell(
    results: &Results,
) -> impl Iterator<Item = (&SubjectResults, &VersionResults, usize, usize)> {
    product(each_version(results).filter(|(_, version)| version.is_kept()), each_pair(results))
        .map(|((subject, version), (ordering, formula))| (subject, version, ordering, formula))
}

fn each_scope(results: &Results) -> impl Iterator<Item = (GroupResults<'_>, Scope)> {
    results.groups().into_iter().flat_map(|group| group.scopes().map(move |scope| (group, scope)))
}

fn versions(results: &Results) -> Table<'_> {
    let rows = each_version(results).map(|(subject, version)| {
        row![
            subject.group.name(), &subject.name, &version.name;
            status(version.detection, subject.pool, version.lines);
            row![subject.suites.len(), version.suites_missed]
        ]
    });
    table(&["group subject version", STATUS, "suites suites_missed"], rows)
}

fn combinations_left_out(results: &Results) -> Table<'_> {
    let rows = results.subjects.iter().flat_map(|subject| {
        (subject.combinations_left_out.iter())
            .map(|(name, reason)| row![subject.group.name(), &subject.name, name, reason.name()])
    });
    Table::new(["group", "subject", "version", "reason"], rows)
}

fn tests_left_out(results: &Results) -> Table<'_> {
    without_coverage(results.subjects.iter().map(|subject| {
        let SubjectResults { group, name, release, tests_without_coverage: tests, .. } = subject;
        (group.name(), name, release, tests)
    }))
}

fn suites(results: &Results) -> Table<'_> {
    let rows = results.subjects.iter().flat_map(|subject| {
        subject.suites.iter().map(|suite| {
            row![
                subject.group.name(),
                &subject.name,
                suite.number,
                suite.source.name(),
                suite.tests.len(),
                suite.outside_pool,
                suite.repeats,
                subject.release.as_deref(),
            ]
        })
    });
    Table::new(
        ["group", "subject", "suite", "source", "tests", "outside_pool", "repeats", "release"],
        rows,
    )
}

fn whole_pool(results: &Results) -> Table<'_> {
    let rows = each_version(results).flat_map(move |(subject, version)| {
        let by_formula = version.whole_pool.iter().enumerate();
        by_formula.flat_map(move |(formula, findings)| {
            findings.iter().enumerate().map(move |(fixed, finding)| {
                row![
                    subject.group.name(),
                    &subject.name,
                    &version.name,
                    results.settings.formula_name(formula),
                    finding.rank,
                    finding.lines,
                    rounded(Some(finding.expense())),
                    fixed + 1,
                    &finding.fault,
                ]
            })
        })
    });
    let columns =
        ["group", "subject", "version", "formula", "rank", "lines", "expense", "step", "fault"];
    Table::new(columns, rows)
}

/// The columns of [`TOPS`].
const TOP_COLUMNS: &str = "top_1 top_3 top_5 top_10 top_25";

fn exam(results: &Results) -> Table<'_> {
    let rows = results.groups().into_iter().flat_map(|group| {
        let objects = group.objects().into_iter().map(|object| Some(object.name)).chain([None]);
        objects.flat_map(move |object| {
            group.exams(object).into_iter().map(move |(formula, exam)| {
                let scores = [exam.scores.mean, exam.scores.quartiles[2]];
                row![
                    group.group.name(), object, formula, exam.scores.count;
                    scores.map(|score| rounded(Some(score)).into());
                    exam.within.map(Into::into)
                ]
            })
        })
    });
    table(&["group subject formula faults exam exam_median", TOP_COLUMNS], rows)
}

fn version_exam(results: &Results) -> Table<'_> {
    let rows = each_version(results).flat_map(move |(subject, version)| {
        results.findings(version).map(move |(formula, finding)| {
            row![
                subject.group.name(), &subject.name, &version.name, formula, &finding.fault;
                row![finding.rank, finding.ranked, rounded(Some(finding.exam()))];
                TOPS.map(|top| u32::from(finding.is_within(top)).into())
            ]
        })
    });
    table(&["group subject version formula fault rank elements exam", TOP_COLUMNS], rows)
}

fn comparison(results: &Results) -> Table<'_> {
    let settings = &results.settings;
    let groups = results.groups().into_iter().filter(|group| group.failures() > 0);
    let rows = product(groups, each_pair(results)).map(move |(group, (ordering, formula))| {
        let pair = Pooled::One { ordering, formula };
        let at = |stop| group.expenses(pair, stop).mean(settings.prefix_without_failure);
        row![
            group.group.name(), settings.ordering_name(ordering), settings.formula_name(formula);
            [group.apfd(ordering), group.auc(pair), at(Stop::Failure(1))].map(|it| rounded(it).into());
            by_tenth(|tenth| at(Stop::Tenth(tenth)))
        ]
    });
    let columns = [
        "group technique formula apfd auc expense_first_failure",
        "expense_10 expense_20 expense_30 expense_40 expense_50",
        "expense_60 expense_70 expense_80 expense_90 expense_100",
    ];
    table(&columns, rows)
}

fn apfd(results: &Results) -> Table<'_> {
    let rows = results.subjects.iter().flat_map(|subject| {
        subject.apfd.iter().enumerate().map(|(technique, &apfd)| {
            row![
                subject.group.name(),
                &subject.name,
                results.settings.ordering_name(technique),
                rounded(apfd),
                subject.release.as_deref()
            ]
        })
    });
    Table::new(["group", "subject", "technique", "apfd", "release"], rows)
}

fn auc(results: &Results) -> Table<'_> {
    let rows = each_scope(results).map(|(group, scope)| {
        let [by, name] = scope.labels();
        row![group.group.name(), by, name, group.failures(), rounded(group.auc(scope))]
    });
    Table::new(["group", "by", "name", "failures", "auc"], rows)
}

fn failures(results: &Results) -> Table<'_> {
    let rows = each_scope(results).flat_map(|(group, scope)| {
        let [by, name] = scope.labels();
        (1..=group.failures()).map(move |failure| {
            let versions = group.versions().filter(|version| version.failures() >= failure).count();
            let expenses = group.expenses(scope, Stop::Failure(failure));
            row![group.group.name(), by, name, failure, versions; moments(expenses)]
        })
    });
    table(&["group by name failure versions", MOMENTS], rows)
}

const MOMENTS: &str = "values expense variance";

/// The cells of [`MOMENTS`].
fn moments<'a>(expenses: Expenses) -> [Cell<'a>; 3] {
    let [mean, variance] =
        [expenses.mean_with_failure(), expenses.variance_with_failure()].map(rounded);
    row![expenses.count(), mean, variance]
}

fn tenths(results: &Results) -> Table<'_> {
    let rule = results.settings.prefix_without_failure;
    let rows = product(each_scope(results), 1..=TENTHS).map(move |((group, scope), tenth)| {
        let ([by, name], stop) = (scope.labels(), Stop::Tenth(tenth));
        row![
            group.group.name(), by, name;
            prefixes(tenth, group.expenses(scope, stop), rule);
            spread(group.spread(scope, stop))
        ]
    });
    table(&["group by name", PREFIXES, "versions version_mean", QUARTILES], rows)
}

const PREFIXES: &str = "percent values expense values_with_failure expense_with_failure";

/// The cells of [`PREFIXES`].
fn prefixes(tenth: usize, expenses: Expenses, rule: PrefixWithoutFailure) -> [Cell<'static>; 5] {
    let [mean, with_failure] = [expenses.mean(rule), expenses.mean_with_failure()].map(rounded);
    row![100 * tenth / TENTHS, expenses.count(), mean, expenses.with_failure, with_failure]
}

const CELL: &str = "group subject version technique formula";

/// The cells of [`CELL`], for an item of [`each_cell`].
fn labels<'a>(
    results: &'a Results,
    (subject, version, ordering, formula): (&'a SubjectResults, &'a VersionResults, usize, usize),
) -> impl Iterator<Item = Cell<'a>> {
    let settings = &results.settings;
    let (ordering, formula) = (settings.ordering_name(ordering), settings.formula_name(formula));
    row![subject.group.name(), &subject.name, &version.name, ordering, formula].into_iter()
}

fn version_failures(results: &Results) -> Table<'_> {
    let rows = each_cell(results).flat_map(move |cell @ (_, version, technique, formula)| {
        (1..=version.failures().min(FAILURES_PER_VERSION)).map(move |failure| {
            let expenses = version.expenses(technique, formula, Stop::Failure(failure));
            labels(results, cell).chain([failure.into()]).chain(moments(expenses))
        })
    });
    table(&[CELL, "failure", MOMENTS], rows)
}

fn version_tenths(results: &Results) -> Table<'_> {
    let settings = &results.settings;
    let rows = product(each_cell(results), 1..=TENTHS).map(move |(cell, tenth)| {
        let (_, version, technique, formula) = cell;
        let expenses = version.expenses(technique, formula, Stop::Tenth(tenth));
        labels(results, cell).chain(prefixes(tenth, expenses, settings.prefix_without_failure))
    });
    table(&[CELL, PREFIXES], rows)
}
