//! The prioritization study's main results, short enough for a terminal.

use crate::report::census::Census;
use crate::report::files::row;
use crate::report::table::Table;
use crate::study::prioritization::{GroupResults, Pooled, Results, Stop};
use crate::study::{Scope, Settings, SuiteSource, TENTHS};

/// A few titled tables for each group. They own their rows.
pub fn prioritization_summary(results: &Results) -> Vec<(String, Table<'static>)> {
    let settings = &results.settings;
    let mut tables = Vec::new();
    for group in results.groups() {
        let mut add =
            |title: &str, table| tables.push((format!("{}: {title}", group.group.name()), table));
        add("faulty versions", versions(group));
        if group.versions().next().is_some() {
            add("localization with the whole pool", whole_pool(group));
        }
        let has_extra_orderings =
            settings.ordering_count() > settings.without_extras().techniques.len();
        if group.failures() > 0 && has_extra_orderings {
            let title = format!("each ordering, with {}", settings.formula_name(0));
            add(&title, orderings(group, settings));
        }
        if group.auc(Scope::All).is_some() {
            add("mean expense when testing stops at the i-th failure (RQ1)", failures(group));
            add("expense with the first part of an ordered suite (RQ2)", tenths(group, settings));
        }
    }
    tables
}

fn versions(group: GroupResults) -> Table<'static> {
    let rows = group.objects().into_iter().map(|object| {
        let suites = object.releases.iter().flat_map(|release| &release.suites);
        let suites = match suites.clone().next().map(|suite| suite.source) {
            Some(SuiteSource::Pool) | None => "the pool".to_owned(),
            Some(source) => format!("{} {}", suites.count(), source.name()),
        };
        (Census::of_object(group.group, &object), suites)
    });
    super::versions(rows)
}

fn whole_pool(group: GroupResults) -> Table<'static> {
    let rows = group
        .exams(None)
        .into_iter()
        .map(|(name, exam)| row![name.to_owned(), exam.scores.mean; exam.within.map(Into::into)]);
    let columns = vec!["formula", "EXAM", "in top 1", "3", "5", "10", "25"];
    Table::of_any_width(columns, Vec::from_iter(rows).into_iter())
}

/// Under the study's first formula.
fn orderings(group: GroupResults, settings: &Settings) -> Table<'static> {
    let rows = (0..settings.ordering_count()).map(|ordering| {
        let pair = Pooled::One { ordering, formula: 0 };
        let first = group.expenses(pair, Stop::Failure(1)).mean_with_failure();
        let name = settings.ordering_name(ordering).to_owned();
        row![name, group.apfd(ordering), group.auc(pair), first]
    });
    Table::new(["ordering", "APFD", "AUC", "1st failure"], Vec::from_iter(rows))
}

fn failures(group: GroupResults) -> Table<'static> {
    let scopes =
        group.scopes().filter(|scope| matches!(scope, Scope::Strategy(_) | Scope::Level(_)));
    let rows = scopes.map(|scope| {
        let [by, name] = scope.labels();
        let at = |failure| group.expenses(scope, Stop::Failure(failure)).mean_with_failure();
        row![by, name, group.auc(scope), at(1), at(5), at(20)]
    });
    Table::new(["by", "name", "AUC", "1st", "5th", "20th"], Vec::from_iter(rows))
}

fn tenths(group: GroupResults, settings: &Settings) -> Table<'static> {
    let rows = [1, 6, TENTHS].map(|tenth| {
        let expenses = group.expenses(Scope::All, Stop::Tenth(tenth));
        row![
            100 * tenth / TENTHS,
            expenses.mean(settings.prefix_without_failure),
            expenses.mean_with_failure(),
            group.spread(Scope::All, Stop::Tenth(tenth)).map(|spread| spread.quartiles[2]),
        ]
    });
    Table::new(["% of suite", "mean", "mean if a test fails", "median version"], rows)
}
