//! Each formula and ordering on its own, the papers' and any others side by side.

use super::exhibit::{Column, Exhibit, Grid, Section, Value};
use super::names::GROUPS;
use super::rows::{distinct, look_up, matching, select};
use crate::report::saved::{Row, Saved};
use crate::study::prioritization::TOPS;

/// The share of a suite at which orderings are shown. The result files have every tenth.
const PERCENT: u32 = 30;
const ALPHA: &str = "10";

pub fn sections(saved: &Saved) -> Vec<Section> {
    let exhibits = GROUPS.into_iter().flat_map(|(group, title)| {
        exams(saved, group, title).into_iter().chain(orderings(saved, group, title))
    });
    vec![Section::new(
        "compared",
        "Formulas and orderings, one by one",
        "Formulas and orderings that the papers lack stand beside theirs here, and enter no \
         verdict and no mean elsewhere. EXAM is the fault's rank as a share of the ranked elements, \
         so lower is better. Top-N counts the faults whose rank is N or better.",
        exhibits.collect(),
    )]
}

fn exams(saved: &Saved, group: &str, title: &str) -> [Exhibit; 2] {
    let grid = |rows: Vec<Row>, names: &[(&str, &str)]| {
        let lines = rows.iter().map(|row| {
            let numbers = [("faults", 0), ("exam", 3), ("exam_median", 3)]
                .map(|(column, decimals)| Value::Number(row.number(column), decimals));
            let tops = TOPS.map(|top| Value::Number(row.number(&format!("top_{top}")), 0));
            let names = names.iter().map(|(column, _)| Value::text(row.text(column)));
            names.chain(numbers).chain(tops).collect()
        });
        let columns = (names.iter().map(|&(_, name)| name).chain(["Faults"]).map(Column::from))
            .chain(["mean", "median"].map(|name| Column::under("EXAM", name)))
            .chain(TOPS.map(|top| Column::under("In the top", top.to_string())));
        Grid::new(columns, lines)
    };
    let rows = select(saved, "exam", &[("group", group)]);
    let (pooled, apart) = rows.into_iter().partition(|row| row.text("subject").is_empty());
    let names = [("subject", "Subject"), ("formula", "Formula")];
    [
        Exhibit::table(
            format!("compared-{group}-exam"),
            format!("{title}: EXAM and top-N with the whole pool."),
            grid(pooled, &names[1..]),
        ),
        Exhibit::table(
            format!("compared-{group}-exam-by-subject"),
            format!("{title}: the same for each subject."),
            grid(apart, &names),
        ),
    ]
}

fn orderings(saved: &Saved, group: &str, title: &str) -> Vec<Exhibit> {
    let rows = select(saved, "comparison", &[("group", group)]);
    let mut areas = by_ordering(&rows, "auc", "AUC", 2);
    areas.columns.insert(1, "APFD".into());
    for line in &mut areas.rows {
        let apfd = look_up(&rows, &[("technique", &line[0].to_string())], "apfd");
        line.insert(1, Value::Number(apfd, 3));
    }
    let mut exhibits = vec![
        Exhibit::table(
            format!("compared-{group}-auc"),
            format!(
                "{title}: how soon each ordering detects faults (APFD, a mean over subjects; higher \
                 is better), and the area under its curve of expense (lower is better)."
            ),
            areas,
        ),
        Exhibit::table(
            format!("compared-{group}-expense"),
            format!("{title}: the mean expense with the first {PERCENT}% of an ordered suite."),
            by_ordering(&rows, &format!("expense_{PERCENT}"), "Expense", 3),
        ),
    ];
    exhibits.extend([("branch", "branch"), ("mcdc", "MC/DC")].map(|(criterion, name)| {
        let filter = [("group", group), ("criterion", criterion), ("alpha", ALPHA)];
        let rows = select(saved, "adequacy_comparison", &filter);
        Exhibit::table(
            format!("compared-{group}-{criterion}-flsp"),
            format!(
                "{title}: the mean FLSP at alpha = {ALPHA}% with the first {PERCENT}% of an ordered \
                 {name} suite."
            ),
            by_ordering(&rows, &format!("flsp_{PERCENT}"), "FLSP", 3),
        )
    }));
    exhibits
}

/// The values of `column`, with a row for each ordering and a column for each formula.
fn by_ordering(rows: &[Row], column: &str, heading: &str, decimals: usize) -> Grid {
    let formulas = distinct(rows, "formula");
    let lines = distinct(rows, "technique").into_iter().map(|technique| {
        let rows = matching(rows, &[("technique", technique)]);
        let cells = (formulas.iter()).map(|formula| {
            Value::Number(look_up(&rows, &[("formula", formula)], column), decimals)
        });
        [Value::text(technique)].into_iter().chain(cells).collect()
    });
    let columns = formulas.iter().map(|&formula| Column::under(heading, formula));
    Grid::new(["Ordering".into()].into_iter().chain(columns), lines)
}
