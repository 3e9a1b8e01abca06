//! The adequacy study's result files: tidy CSV tables, and the settings that repeat them.

use std::path::Path;

use super::files::{
    File, QUARTILES, STATUS, by_tenth, product, rounded, row, save, spread, status, table,
    without_coverage,
};
use super::table::{Cell, Table};
use crate::error::Result;
use crate::study::adequacy::{
    ALPHAS, Contest, Effectiveness, ORDERED, PAIRS, Results, Sample, SubjectResults, VersionResults,
};
use crate::study::{Scope, TENTHS};
use crate::suites::Criterion;

pub(super) const PREFIX: &str = "adequacy_";

pub(super) const FILES: [File<Results>; 14] = [
    ("versions.csv", versions),
    ("tests_left_out.csv", tests_left_out),
    ("decisions.csv", decisions),
    ("suites.csv", suites),
    ("flsp.csv", flsp),
    ("regression.csv", regression),
    ("sizes.csv", sizes),
    ("saving.csv", saving),
    ("tenths.csv", tenths),
    ("comparison.csv", comparison),
    ("version_flsp.csv", version_flsp),
    ("version_expense.csv", version_expense),
    ("version_saving.csv", version_saving),
    ("version_tenths.csv", version_tenths),
];

/// Writes the CSV tables and the study file into `dir`, which is made if need be. Their names start
/// with `adequacy_`. Each file appears whole or not at all.
pub fn write_adequacy(results: &Results, dir: &Path) -> Result<()> {
    save(dir, PREFIX, results, &results.settings, &FILES)
}

fn each_version(results: &Results) -> impl Iterator<Item = (&SubjectResults, &VersionResults)> {
    (results.subjects.iter())
        .flat_map(|subject| subject.versions.iter().map(move |version| (subject, version)))
}

/// Each kept version with the index of each formula.
fn each_ranking(
    results: &Results,
) -> impl Iterator<Item = ((&SubjectResults, &VersionResults), usize)> {
    let kept = each_version(results).filter(|(_, version)| version.is_kept());
    product(kept, 0..results.settings.formula_count())
}

/// Each sample with the index of each formula, and then with `None` for the papers' together.
fn each_pooling(results: &Results) -> impl Iterator<Item = (Sample<'_>, Option<usize>)> {
    product(results.samples(), (0..results.settings.formula_count()).map(Some).chain([None]))
}

fn formula_name(results: &Results, formula: impl Into<Option<usize>>) -> &str {
    formula.into().map_or("all", |formula| results.settings.formula_name(formula))
}

const RANKING: &str = "group subject version formula";

/// The cells of [`RANKING`].
fn ranking<'a>(
    results: &'a Results,
    subject: &'a SubjectResults,
    version: &'a VersionResults,
    formula: usize,
) -> impl Iterator<Item = Cell<'a>> {
    let formula = formula_name(results, formula);
    row![subject.group.name(), &subject.name, &version.name, formula].into_iter()
}

const POOLING: &str = "group subject formula";

/// The cells of [`POOLING`].
fn pooling<'a>(
    results: &'a Results,
    sample: Sample<'a>,
    formula: impl Into<Option<usize>>,
) -> impl Iterator<Item = Cell<'a>> {
    row![sample.group_name(), sample.object, formula_name(results, formula)].into_iter()
}

fn versions(results: &Results) -> Table<'_> {
    let rows = each_version(results).map(|(subject, version)| {
        row![
            subject.group.name(), &subject.name, &version.name;
            status(version.detection, subject.pool, version.lines)
        ]
    });
    table(&["group subject version", STATUS], rows)
}

fn tests_left_out(results: &Results) -> Table<'_> {
    without_coverage(results.subjects.iter().map(|subject| {
        let SubjectResults { group, name, release, tests_without_coverage: tests, .. } = subject;
        (group.name(), name, release, tests)
    }))
}

fn decisions(results: &Results) -> Table<'_> {
    let columns =
        ["group", "subject", "measured", "skipped", "compound", "compound_share", "release"];
    let rows = results.subjects.iter().map(|subject| {
        let counts = subject.decisions;
        row![
            subject.group.name(),
            &subject.name,
            counts.measured,
            counts.skipped,
            counts.compound,
            rounded(counts.compound_share()),
            subject.release.as_deref(),
        ]
    });
    Table::new(columns, rows)
}

fn suites(results: &Results) -> Table<'_> {
    let columns = [
        "group",
        "subject",
        "criterion",
        "source",
        "suites",
        "size_mean",
        "size_sd",
        "size_min",
        "size_max",
        "outside_pool",
        "repeats",
        "requirements",
        "pool_reaches",
        "adequacy_mean",
        "adequacy_sd",
        "release",
    ];
    let rows = results.subjects.iter().flat_map(|subject| {
        subject.criteria.iter().map(|own| {
            row![
                subject.group.name(),
                &subject.name,
                own.criterion.name(),
                own.source.name(),
                own.sizes.map_or(0, |sizes| sizes.count),
                rounded(own.sizes.map(|sizes| sizes.mean)),
                rounded(own.sizes.and_then(|sizes| sizes.deviation)),
                own.sizes.map(|sizes| sizes.quartiles[0] as u64),
                own.sizes.map(|sizes| sizes.quartiles[4] as u64),
                own.outside_pool,
                own.repeats,
                own.requirements,
                own.pool_reaches,
                rounded(own.adequacy.map(|shares| shares.mean)),
                rounded(own.adequacy.and_then(|shares| shares.deviation)),
                subject.release.as_deref(),
            ]
        })
    });
    Table::new(columns, rows)
}

fn flsp(results: &Results) -> Table<'_> {
    let cells = product(product(each_pooling(results), Criterion::ALL), 0..ALPHAS.len());
    let rows = cells.map(|(((sample, formula), criterion), alpha)| {
        let spread = sample.flsp(criterion, formula, alpha);
        pooling(results, sample, formula).chain(row![
            criterion.name(),
            ALPHAS[alpha],
            spread.map_or(0, |spread| spread.count),
            rounded(spread.map(|spread| 1000.0 * spread.mean)),
            rounded(spread.and_then(|spread| Some(1000.0 * spread.deviation?))),
        ])
    });
    table(&[POOLING, "criterion alpha versions mean_per_1000 sd_per_1000"], rows)
}

fn regression(results: &Results) -> Table<'_> {
    let columns = [
        "group",
        "formula",
        "criterion",
        "versions",
        "slope",
        "intercept",
        "lines_examined",
        "versions_in_window",
        "window_share",
    ];
    let groups = each_pooling(results).filter(|(sample, _)| sample.object.is_none());
    let rows = product(groups, Criterion::ALL).map(|((sample, formula), criterion)| {
        let regression = sample.regression(criterion, formula);
        row![
            sample.group_name(),
            formula_name(results, formula),
            criterion.name(),
            regression.versions,
            rounded(regression.line.map(|line| line.slope)),
            rounded(regression.line.map(|line| line.intercept)),
            rounded(regression.lines_examined),
            regression.versions_in_window,
            rounded(regression.window_share),
        ]
    });
    Table::new(columns, rows)
}

fn sizes(results: &Results) -> Table<'_> {
    let samples = product(results.samples(), 0..results.settings.formula_count());
    let rows = product(samples, Criterion::ALL).flat_map(move |((sample, formula), criterion)| {
        sample.by_size(criterion, formula).into_iter().map(move |(size, examined)| {
            pooling(results, sample, formula).chain(row![
                criterion.name(),
                size,
                examined.count,
                rounded(examined.expense())
            ])
        })
    });
    table(&[POOLING, "criterion size values expense"], rows)
}

fn saving(results: &Results) -> Table<'_> {
    let rows = product(each_pooling(results), 0..PAIRS.len()).map(|((sample, formula), pair)| {
        pooling(results, sample, formula).chain(contest(pair, sample.contest(pair, formula)))
    });
    table(&[POOLING, CONTEST], rows)
}

const CONTEST: &str = "weaker stronger pairs equal stronger_wins stronger_share";

/// The cells of [`CONTEST`].
fn contest(pair: usize, contest: Contest) -> [Cell<'static>; 6] {
    let ([weaker, stronger], share) = (PAIRS[pair].map(Criterion::name), contest.stronger_share());
    row![weaker, stronger, contest.pairs(), contest.equal, contest.stronger, rounded(share)]
}

fn tenths(results: &Results) -> Table<'_> {
    let groups = results.samples().into_iter().filter(|sample| sample.object.is_none());
    let scopes = Vec::from_iter(Scope::each(&results.settings.techniques));
    let curves = product(product(product(groups, ORDERED), scopes), 0..ALPHAS.len());
    let rows = product(curves, 1..=TENTHS).map(|((((sample, criterion), scope), alpha), tenth)| {
        let [by, name] = scope.labels();
        row![
            sample.group_name(), criterion.name(), by, name, ALPHAS[alpha], 100 * tenth / TENTHS;
            spread(sample.prefix_flsp(criterion, scope, alpha, tenth))
        ]
    });
    table(&["group criterion by name alpha percent versions flsp", QUARTILES], rows)
}

fn comparison(results: &Results) -> Table<'_> {
    let settings = &results.settings;
    let groups = (results.samples().into_iter())
        .filter(|it| it.group.is_some() && it.object.is_none() && it.versions().next().is_some());
    let cells = product(product(groups, ORDERED), 0..settings.ordering_count());
    let curves = product(product(cells, 0..settings.formula_count()), 0..ALPHAS.len());
    let rows = curves.map(|((((sample, criterion), ordering), formula), alpha)| {
        let at = |tenth| sample.prefix_flsp_of(criterion, &[(ordering, formula)], alpha, tenth);
        row![
            sample.group_name(), criterion.name();
            row![settings.ordering_name(ordering), settings.formula_name(formula), ALPHAS[alpha]];
            by_tenth(|tenth| at(tenth).map(|spread| spread.mean))
        ]
    });
    let columns = [
        "group criterion technique formula alpha",
        "flsp_10 flsp_20 flsp_30 flsp_40 flsp_50 flsp_60 flsp_70 flsp_80 flsp_90 flsp_100",
    ];
    table(&columns, rows)
}

fn version_flsp(results: &Results) -> Table<'_> {
    let cells = product(product(each_ranking(results), Criterion::ALL), 0..ALPHAS.len());
    let rows = cells.map(|((((subject, version), formula), criterion), alpha)| {
        let counts = version.effectiveness(criterion, formula);
        ranking(results, subject, version, formula).chain(row![
            criterion.name(),
            ALPHAS[alpha],
            counts.all,
            counts.detecting,
            counts.effective[alpha],
            rounded(counts.flsp(alpha, results.settings.flsp_suites)),
        ])
    });
    table(&[RANKING, "criterion alpha suites detecting effective flsp"], rows)
}

fn version_expense(results: &Results) -> Table<'_> {
    let cells = product(each_ranking(results), Criterion::ALL);
    let rows = cells.map(|(((subject, version), formula), criterion)| {
        let examined = version.examined(criterion, formula);
        ranking(results, subject, version, formula).chain(row![
            criterion.name(),
            version.lines,
            examined.count,
            examined.in_window,
            rounded(examined.lines()),
            rounded(examined.expense()),
            rounded(examined.saving_rate()),
        ])
    });
    table(
        &[RANKING, "criterion lines detecting in_window lines_examined expense saving_rate"],
        rows,
    )
}

fn version_saving(results: &Results) -> Table<'_> {
    let cells = product(each_ranking(results), 0..PAIRS.len());
    let rows = cells.map(|(((subject, version), formula), pair)| {
        ranking(results, subject, version, formula)
            .chain(contest(pair, version.contest(pair, formula)))
    });
    table(&[RANKING, CONTEST], rows)
}

/// The papers' techniques are pooled, as in the paper, or the table would be sixteen times as long.
fn version_tenths(results: &Results) -> Table<'_> {
    let settings = &results.settings;
    let curves = product(product(each_ranking(results), ORDERED), 0..ALPHAS.len());
    let rows = product(curves, 1..=TENTHS).map(|(curve, tenth)| {
        let ((((subject, version), formula), criterion), alpha) = curve;
        let counts: Effectiveness = (Scope::All.members(&settings.techniques))
            .map(|technique| version.prefixes(criterion, technique, formula, tenth))
            .sum();
        ranking(results, subject, version, formula).chain(row![
            criterion.name(),
            ALPHAS[alpha],
            100 * tenth / TENTHS,
            counts.all,
            counts.detecting,
            counts.with_failure,
            counts.effective[alpha],
            rounded(counts.prefix_flsp(
                alpha,
                settings.flsp_suites,
                settings.prefix_without_failure
            )),
        ])
    });
    table(
        &[RANKING, "criterion alpha percent orderings detecting with_failure effective flsp"],
        rows,
    )
}
