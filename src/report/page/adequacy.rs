//! The counterparts of the tables and figures of the 2013 paper.

use std::collections::BTreeMap;

use super::comparisons::{Tenths, anova_table, box_plot, on_values, paired, percent_cell};
use super::exhibit::{Column, Exhibit, Grid, Section, Value, interval_columns};
use super::names::{GROUPS, number, shown};
use super::plot::{Marks, Plot, Series};
use super::provenance::{release_name, subject_table};
use super::rows::{distinct, look_up, matching, numbers, per_version, select, weighted_mean};
use crate::report::saved::{Row, Saved};
use crate::stats;

/// From the weakest to the strongest.
const CRITERIA: [&str; 4] = ["random", "statement", "branch", "mcdc"];
/// In the order of the paper's tables.
const FORMULAS: [&str; 4] = ["tarantula", "sbi", "jaccard", "ochiai"];
const ALPHAS: [&str; 3] = ["1", "5", "10"];
const WINDOW: f64 = crate::study::adequacy::WINDOW as f64;
/// Single sizes have too few suites for a readable curve.
const SIZE_CLASSES: f64 = 20.0;

pub fn sections(saved: &Saved) -> Vec<Section> {
    let mut effect = Vec::new();
    for (place, formula) in FORMULAS.into_iter().enumerate() {
        let table = |after| format!("Table {}", 5 + 2 * place + after);
        effect.push(numbered(flsp(saved, formula, "mean", "mean"), &table(0)));
        effect.push(numbered(flsp(saved, formula, "sd", "standard deviation"), &table(1)));
    }
    // A user's name must not reach the name of a file.
    let others = distinct(&select(saved, "adequacy_flsp", &[]), "formula");
    let others = others.into_iter().filter(|name| !FORMULAS.contains(name) && *name != "all");
    let others = Vec::from_iter(others.zip(1..));
    effect.extend(others.iter().map(|(formula, place)| Exhibit {
        id: format!("adequacy-flsp-mean-extra-{place}"),
        ..flsp(saved, formula, "mean", "mean")
    }));
    effect.extend(criterion_tests(saved));
    effect.extend(lines_examined(saved));
    let mut cost = Vec::from(sizes(saved));
    for (place, formula) in FORMULAS.into_iter().enumerate() {
        cost.push(numbered(saving(saved, formula), &format!("Table {}", 13 + place)));
    }
    cost.extend(others.iter().map(|(formula, place)| Exhibit {
        id: format!("adequacy-saving-extra-{place}"),
        ..saving(saved, formula)
    }));
    cost.push(numbered(generation(saved), "Table 17"));
    let mut sections = vec![
        Section::new(
            "adequacy",
            "Adequacy study",
            "Random suites are compared with suites that are adequate for statements, branches and \
             MC/DC. A suite is effective if its expense is below alpha, and FLSP is the share of \
             effective suites, so higher is better.",
            overview(saved).into(),
        ),
        Section::new("adequacy-effect", "Adequacy: whole suites", "", effect),
        Section::new("adequacy-cost", "Adequacy: size and cost", "", cost),
    ];
    sections.extend(GROUPS.map(|(group, title)| ordered(saved, group, title)));
    sections
}

fn numbered(exhibit: Exhibit, label: &str) -> Exhibit {
    exhibit.numbered(number(2013, label, true))
}

/// Each criterion but the strongest, with the next.
fn neighbours() -> impl Iterator<Item = (&'static str, &'static str)> {
    CRITERIA.into_iter().zip(CRITERIA.into_iter().skip(1))
}

fn overview(saved: &Saved) -> [Exhibit; 2] {
    let mut subjects = subject_table(saved, "adequacy", "adequacy_versions");
    subjects.columns.push("Compound decisions (%)".into());
    for row in &mut subjects.rows {
        let (group, subject) = (row[0].to_string(), row[1].to_string());
        let rows = select(saved, "adequacy_decisions", &[("group", &group), ("subject", &subject)]);
        let share = weighted_mean(&rows, "compound_share", "measured");
        row.push(Value::Number(share.map(|share| share * 100.0), 1));
    }
    let suites = select(saved, "adequacy_suites", &[]);
    let rows = suites.iter().map(|row| {
        let percent = |column| Value::Number(row.number(column).map(|share| share * 100.0), 1);
        vec![
            Value::text(release_name(row.text("subject"), row.text("release"))),
            Value::text(shown(row.text("criterion"))),
            Value::text(row.text("source")),
            Value::Number(row.number("suites"), 0),
            Value::Number(row.number("size_mean"), 1),
            Value::Number(row.number("size_sd"), 1),
            percent("adequacy_mean"),
            percent("adequacy_sd"),
        ]
    });
    let spreads = ["Tests", "Adequacy (%)"].map(|it| ["mean", "SD"].map(|n| Column::under(it, n)));
    let columns = ["Subject", "Criterion", "Source", "Suites"].map(Column::from);
    let suites = Grid::new(columns.into_iter().chain(spreads.into_iter().flatten()), rows);
    let caption = "The suites, and the share of all the criterion's requirements that they reach.";
    [
        numbered(Exhibit::table("adequacy-subjects", "The subjects.", subjects), "Table 3"),
        numbered(Exhibit::table("adequacy-suites", caption, suites), "Table 4"),
    ]
}

/// A row for each subject and each pool of subjects in `rows`, with the `cells` of its rows.
fn by_subject(
    rows: &[Row],
    columns: impl Iterator<Item = Column>,
    cells: impl Fn(&[Row]) -> Vec<Value>,
) -> Grid {
    let mut lines = Vec::new();
    let groups = distinct(rows, "group");
    // With one group, `all` only repeats it.
    for &group in groups.iter().filter(|&&group| group != "all" || groups.len() > 2) {
        let rows = matching(rows, &[("group", group)]);
        for subject in distinct(&rows, "subject") {
            let name = match (group, subject) {
                ("all", _) => "All subjects".to_owned(),
                (_, "") => format!("All of {group}"),
                _ => subject.to_owned(),
            };
            let cells = cells(&matching(&rows, &[("subject", subject)]));
            lines.push([Value::text(name)].into_iter().chain(cells).collect());
        }
    }
    Grid::new(["Subject".into()].into_iter().chain(columns), lines)
}

fn flsp(saved: &Saved, formula: &str, statistic: &str, in_words: &str) -> Exhibit {
    let keys = || ALPHAS.into_iter().flat_map(|alpha| CRITERIA.map(|criterion| (alpha, criterion)));
    let columns = keys().map(|(alpha, it)| Column::under(format!("alpha = {alpha}%"), shown(it)));
    let column = format!("{statistic}_per_1000");
    let grid =
        by_subject(&select(saved, "adequacy_flsp", &[("formula", formula)]), columns, |rows| {
            let one = |(alpha, it)| look_up(rows, &[("alpha", alpha), ("criterion", it)], &column);
            keys().map(|key| Value::Number(one(key), 0)).collect()
        });
    Exhibit::table(
        format!("adequacy-flsp-{statistic}-{formula}"),
        format!("Effective suites in 1000 with {}: the {in_words} over versions.", shown(formula)),
        grid,
    )
}

fn criterion_tests(saved: &Saved) -> [Exhibit; 3] {
    let rows = select(saved, "adequacy_version_flsp", &[]);
    let mut pairs: Vec<(Vec<Value>, [_; 2])> = Vec::new();
    for alpha in ALPHAS.into_iter().filter(|_| !rows.is_empty()) {
        let sample = |criterion| {
            let rows = matching(&rows, &[("alpha", alpha), ("criterion", criterion)]);
            per_version(&rows, "flsp", "suites")
        };
        for (weaker, stronger) in neighbours() {
            let [a, b] = [stronger, weaker].map(|name| Value::text(shown(name)));
            pairs.push((vec![percent_cell(alpha), a, b], [sample(stronger), sample(weaker)]));
        }
    }
    let spreads = ALPHAS.map(|alpha| {
        let groups = CRITERIA.map(|criterion| {
            let filter = [("formula", "all"), ("alpha", alpha), ("criterion", criterion)];
            let mut rows = select(saved, "adequacy_flsp", &filter);
            rows.retain(|row| !row.text("subject").is_empty());
            numbers(&rows, "sd_per_1000").iter().map(|sd| sd / 1000.0).collect::<Vec<_>>()
        });
        (vec![percent_cell(alpha)], stats::anova(&groups.each_ref().map(Vec::as_slice)))
    });
    let names = ["Alpha", "Stronger", "Weaker"];
    let analyses = pairs.iter().map(|(row, both)| (row.clone(), on_values(both, stats::anova)));
    [
        Exhibit::table(
            "adequacy-anova",
            "One-way ANOVA of the versions' FLSP, over the papers' formulas, between adjacent criteria. The \
             paper has p = 0.0034 for MC/DC and branch, and 0.0049 for branch and statement.",
            anova_table(&names, analyses),
        ),
        Exhibit::table(
            "adequacy-paired",
            "The stronger criterion's FLSP less the weaker's, version by version.",
            paired(&names, pairs.iter().map(|(row, [a, b])| (row.clone(), a, b))),
        ),
        Exhibit::table(
            "adequacy-anova-of-deviations",
            "One-way ANOVA of the subjects' standard deviations of FLSP, between the four criteria. \
             The paper has p = 0.26.",
            anova_table(&["Alpha"], spreads),
        ),
    ]
}

fn lines_examined(saved: &Saved) -> [Exhibit; 2] {
    let clouds = CRITERIA.map(|criterion| {
        let rows = select(saved, "adequacy_version_expense", &[("criterion", criterion)]);
        ["lines", "lines_examined"]
            .map(|column| per_version(&rows, column, "detecting").into_values().collect::<Vec<_>>())
    });
    let top = clouds.iter().flat_map(|[_, ranks]| ranks).copied().fold(0.0, f64::max);
    let (mut panels, mut rows) = (Vec::new(), Vec::new());
    for (criterion, [sizes, ranks]) in CRITERIA.into_iter().zip(clouds) {
        if sizes.is_empty() {
            continue;
        }
        let fit = stats::regression(&sizes, &ranks);
        let within = ranks.iter().filter(|&&rank| rank <= WINDOW).count();
        let mut row = vec![Value::text(shown(criterion))];
        row.extend([sizes.len(), within].map(Value::count));
        row.extend(Value::interval(fit.as_ref().map(|fit| &fit.slope), 4));
        row.extend(Value::interval(fit.as_ref().map(|fit| &fit.intercept), 1));
        row.push(Value::Number(fit.as_ref().map(|fit| fit.r_squared), 2));
        rows.push(row);
        let ends = [f64::min, f64::max].map(|pick| sizes.iter().copied().fold(sizes[0], pick));
        let line =
            fit.map(|fit| ends.map(|x| (x, fit.intercept.estimate + fit.slope.estimate * x)));
        let points = sizes.into_iter().zip(ranks).collect();
        let level = (format!("{WINDOW}-line window"), WINDOW);
        panels.push(Plot {
            title: format!("{} suites", shown(criterion)),
            x_label: "Lines of the version",
            y_label: "Lines examined (log scale)",
            marks: Marks::Scatter { points, line, level, top },
        });
    }
    let columns = (["Criterion", "Versions", "In the window"].map(Column::from).into_iter())
        .chain(["Slope", "Intercept"].into_iter().flat_map(interval_columns))
        .chain(["R squared".into()]);
    let caption = "The lines that must be read to reach the fault, against the size of the program. \
                   A point is a version's mean over the formulas and the suites that detect it. \
                   The regression is linear, and bends only with the scale.";
    [
        numbered(Exhibit::figure("adequacy-lines-examined", caption, panels), "Fig. 1"),
        Exhibit::table("adequacy-regression", "The regression lines.", Grid::new(columns, rows)),
    ]
}

fn sizes(saved: &Saved) -> [Exhibit; 2] {
    let pooled = select(saved, "adequacy_sizes", &[("subject", "")]);
    let panels = GROUPS.into_iter().flat_map(|(group, title)| {
        FORMULAS.map(|formula| {
            let rows = matching(&pooled, &[("group", group), ("formula", formula)]);
            size_plot(&rows, format!("{title}, {}", shown(formula)))
        })
    });
    let caption = "Expense against the size of the suite, over the suites that detect the fault. \
                   Neighbouring sizes are pooled. Larger programs have larger suites and lower \
                   expenses, so a curve also passes from one subject to another.";
    let all = matching(&pooled, &[("group", "all")]);
    let all = [size_plot(&all, "All subjects and formulas".to_owned())];
    let apart = "The same for each group and formula.";
    [
        numbered(Exhibit::figure("adequacy-sizes", caption, all), "Fig. 2"),
        numbered(Exhibit::figure("adequacy-sizes-by-formula", apart, panels), "Fig. 3"),
    ]
}

fn size_plot(rows: &[Row], title: String) -> Plot {
    let width = (numbers(rows, "size").into_iter().fold(1.0, f64::max) / SIZE_CLASSES).ceil();
    let curves = CRITERIA.into_iter().enumerate().map(|(style, criterion)| {
        let mut classes: BTreeMap<u64, Vec<Row>> = BTreeMap::new();
        for row in matching(rows, &[("criterion", criterion)]) {
            let class = row.number("size").unwrap_or_default() / width;
            classes.entry(class as u64).or_default().push(row);
        }
        let points = classes.values().filter_map(|rows| {
            weighted_mean(rows, "size", "values").zip(weighted_mean(rows, "expense", "values"))
        });
        Series { name: shown(criterion), style, points: points.collect() }
    });
    let marks = Marks::Curves(curves.collect());
    Plot { title, x_label: "Tests in the suite", y_label: "Mean expense", marks }
}

fn saving(saved: &Saved, formula: &str) -> Exhibit {
    let columns = neighbours().flat_map(|(weaker, stronger)| {
        let heading = format!("{} against {}", shown(stronger), shown(weaker));
        ["pairs", "higher (%)", "not (%)"].map(|name| Column::under(&heading, name))
    });
    let rows = select(saved, "adequacy_saving", &[("formula", formula)]);
    let grid = by_subject(&rows, columns, |rows| {
        let cells = neighbours().flat_map(|(weaker, _)| {
            let [pairs, share] =
                ["pairs", "stronger_share"].map(|it| look_up(rows, &[("weaker", weaker)], it));
            [pairs, share.map(|it| 100.0 * it), share.map(|it| 100.0 * (1.0 - it))]
        });
        cells.map(|number| Value::Number(number, 0)).collect()
    });
    let caption = format!(
        "How often the stronger criterion's suite has the higher SavingRate, (1 - expense) / tests, \
         with {}. Both suites of a pair detect the fault.",
        shown(formula)
    );
    Exhibit::table(format!("adequacy-saving-{formula}"), caption, grid)
}

fn generation(saved: &Saved) -> Exhibit {
    let rows = CRITERIA.into_iter().filter_map(|criterion| {
        let rows = select(saved, "timings", &[("stage", "generate"), ("criterion", criterion)]);
        let mean = weighted_mean(&rows, "suite_mean", "suites")?;
        let suites: f64 = numbers(&rows, "suites").iter().sum();
        let squares = rows.iter().filter_map(|row| {
            let (count, own) = (row.number("suites")?, row.number("suite_mean")?);
            let sd = row.number("suite_sd").unwrap_or_default();
            Some((count - 1.0) * sd.powi(2) + count * (own - mean).powi(2))
        });
        let sd = (suites > 1.0).then(|| (squares.sum::<f64>() / (suites - 1.0)).sqrt());
        let [mean, sd] = [Some(mean), sd].map(|seconds| match seconds {
            Some(..0.1) => Value::text("under 0.1"),
            _ => Value::Number(seconds, 1),
        });
        Some(vec![Value::text(shown(criterion)), Value::Number(Some(suites), 0), mean, sd])
    });
    Exhibit::table(
        "adequacy-generation",
        "The time to generate a suite from coverage that is already collected. Times too short to \
         repeat from run to run are in timings.csv alone.",
        Grid::new(["Criterion", "Suites", "Mean (s)", "SD (s)"], rows),
    )
}

fn ordered(saved: &Saved, group: &str, title: &str) -> Section {
    let rows = select(saved, "adequacy_version_tenths", &[("group", group)]);
    let summary = select(saved, "adequacy_tenths", &[("group", group), ("by", "all")]);
    let (mut exhibits, mut analyses) = (Vec::new(), Vec::new());
    let [branch, mcdc] = [("branch", 4), ("mcdc", 6)].map(|(criterion, first_figure)| {
        let mut panels = Vec::new();
        let samples = ALPHAS.map(|alpha| {
            let filter = [("criterion", criterion), ("alpha", alpha)];
            let tenths = Tenths::of(&matching(&rows, &filter), "flsp", "orderings");
            let title = format!("{} suites, alpha = {alpha}%", shown(criterion));
            panels.push(box_plot(&matching(&summary, &filter), title.clone(), "FLSP"));
            panels.push(tenths.interval_plot(title, "Mean FLSP"));
            analyses
                .push((vec![Value::text(shown(criterion)), percent_cell(alpha)], tenths.anova()));
            tenths
        });
        let caption = format!(
            "The versions' FLSP by the share of an ordered {} suite that is used: quartiles and \
             extremes, then Tukey's comparison intervals for the means.",
            shown(criterion)
        );
        let label = format!("Fig. {}", first_figure + usize::from(group == "unix"));
        let number = number(2013, &label, matches!(group, "siemens" | "unix"));
        let id = format!("adequacy-{group}-{criterion}-tenths");
        exhibits.push(Exhibit::figure(id, caption, panels).numbered(number));
        samples
    });
    exhibits.push(Exhibit::table(
        format!("adequacy-{group}-anova"),
        "One-way ANOVA of FLSP over the shares.",
        anova_table(&["Criterion", "Alpha"], analyses),
    ));
    let pairs = ALPHAS.into_iter().zip(mcdc.iter().zip(&branch)).flat_map(|(alpha, (a, b))| {
        a.0.iter().filter_map(move |(percent, a)| {
            let (_, b) = b.0.iter().find(|tenth| tenth.0 == *percent)?;
            Some((vec![percent_cell(alpha), percent_cell(percent)], a, b))
        })
    });
    exhibits.push(Exhibit::table(
        format!("adequacy-{group}-mcdc-against-branch"),
        "The FLSP of ordered MC/DC suites less that of ordered branch suites.",
        paired(&["Alpha", "Share used"], pairs),
    ));
    Section::new(format!("adequacy-{group}"), format!("Ordered suites: {title}"), "", exhibits)
}
