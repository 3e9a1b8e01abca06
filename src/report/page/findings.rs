//! The verdicts on the papers' claims, and how far to trust them.

use super::exhibit::{Column, Exhibit, Grid, Section, Value};
use super::provenance::are_from_sir;
use super::rows::{distinct, matching, numbers, select};
use crate::report::claims::{Claim, assess, common_rule};
use crate::report::saved::Saved;
use crate::study::Study;

const CARRY_OVER: &str = "tests whether the claims carry over";

/// Where a difference from a paper is no finding: the place, and why.
const MISMATCHES: [[&str; 2]; 5] = [
    [
        "2013, Tables 5 and 7",
        "They often show SBI ahead of Tarantula. The two formulas order lines alike and only \
         Tarantula breaks ties, so with worst-case ranks SBI's expense is never the lower.",
    ],
    [
        "2013, Tables 5 to 12",
        "They have effective suites for tcas at alpha = 1%. gcov finds 63 to 67 executable lines in \
         tcas, so even a fault that is ranked first has an expense above 1%.",
    ],
    [
        "2012, Fig. 2",
        "One expense is printed as 0.66 where the paper's formula gives 2/4. The other five hold.",
    ],
    [
        "2012, Table 2; 2013, Table 3",
        "The numbers of versions differ. The paper lists 55 for gzip, yet SIR's own matrices show a \
         failure for only 18 of its 59 faults, and no test detects two of the 132 Siemens versions. \
         The papers also count about twice as many lines as gcov does.",
    ],
    [
        "2012, the tables of AUC",
        "An area grows with the range of failures, and the paper does not state its range. Compare \
         the order of the areas and not their sizes.",
    ],
];

pub fn claims(saved: &Saved) -> Vec<Section> {
    let from_sir = are_from_sir(saved);
    let scope = if !from_sir.contains(&false) {
        "The subjects are in the layouts of SIR, whose objects the papers used.".to_owned()
    } else if from_sir.contains(&true) {
        format!("For the subjects that are not SIR's, this report {CARRY_OVER} to them.")
    } else {
        format!("The subjects are not SIR's, so this report {CARRY_OVER} to other programs.")
    };
    let level = Study::ALL.into_iter().find_map(|study| saved.other_level(study));
    let scope = level.into_iter().fold(scope, |scope, level| {
        format!(
            "{scope} This run localizes at the {level} level, so wherever the report speaks of \
             ranked lines it counts those elements, and its figures do not compare with the papers'."
        )
    });
    let claims = assess(saved);
    // What a paper claims can depend on the group.
    let alike = |a: &Claim, b: &Claim| (&a.statement, &a.rule) == (&b.statement, &b.rule);
    let wordings: Vec<&[Claim]> = claims.chunk_by(alike).collect();
    let evidence = (wordings.chunk_by(|a, b| a[0].id == b[0].id))
        .flat_map(|own| own.iter().zip(1..).map(|(groups, place)| evidence(groups, place)))
        .collect();
    let introduction = format!(
        "{scope} P1 to P5 are from the 2012 paper and A1 to A5 from the 2013 paper. Each verdict is \
         computed by the rule that is stated with its evidence."
    );
    vec![
        Section::new("claims", "Claims", introduction, vec![overview(&claims, &wordings)]),
        Section::new("evidence", "The evidence for each verdict", common_rule(), evidence),
    ]
}

fn verdict(claim: &Claim) -> Value {
    Value::Verdict(claim.verdict.name().to_owned())
}

fn overview(claims: &[Claim], wordings: &[&[Claim]]) -> Exhibit {
    let mut groups: Vec<&str> = Vec::new();
    for claim in claims {
        if !groups.contains(&&*claim.group) {
            groups.push(&claim.group);
        }
    }
    let rows = wordings.iter().map(|own| {
        let cells = groups.iter().map(|&group| {
            own.iter().find(|claim| claim.group == group).map_or(Value::text(""), verdict)
        });
        [Value::text(format!("{}. {}", own[0].id, own[0].statement))]
            .into_iter()
            .chain(cells)
            .collect()
    });
    let columns = ["Claim"].iter().chain(&groups).map(|&name| Column::from(name));
    Exhibit::table("verdicts", "The verdicts, by group of subjects.", Grid::new(columns, rows))
}

/// One wording of a claim in each of its groups. `place` counts the wordings from 1.
fn evidence(groups: &[Claim], place: usize) -> Exhibit {
    let Claim { id, statement, rule, .. } = &groups[0];
    let rows = groups.iter().map(|claim| {
        let [group, published] = [&claim.group, &claim.published].map(Value::text);
        // Each sentence is one comparison.
        vec![group, verdict(claim), published, Value::text(claim.ours.replace(". ", ".\n"))]
    });
    let grid = Grid::new(["Group", "Verdict", "Published", "Here"], rows);
    Exhibit::table(format!("claim-{}-{place}", id.to_lowercase()), format!("Rule: {rule}"), grid)
        .numbered(format!("{id}. {statement}"))
}

pub fn caveats(saved: &Saved) -> Vec<Section> {
    let mismatches = MISMATCHES.map(|row| row.map(Value::text).into());
    let mismatches = Exhibit::table(
        "paper-mismatches",
        "Published values that the method, as the papers describe it, does not give.",
        Grid::new(["Place", "Why"], mismatches),
    );
    vec![
        Section::new("mismatches", "Where the papers cannot be matched", "", vec![mismatches]),
        sensitivity(saved),
    ]
}

fn sensitivity(saved: &Saved) -> Section {
    let rows = select(saved, "sensitivity", &[]);
    let (mut settings, mut changes) = (Vec::new(), Vec::new());
    for setting in distinct(&rows, "setting") {
        let rows = matching(&rows, &[("setting", setting)]);
        for value in distinct(&rows, "value") {
            let mut rows = matching(&rows, &[("value", value)]);
            let name = Value::text(format!("{setting} = {value}"));
            let repetitions = numbers(&rows, "repetitions").into_iter().reduce(f64::min);
            let compared = Value::count(rows.len());
            rows.retain(|row| row.text("verdict") != row.text("default_verdict"));
            let changed = Value::count(rows.len());
            settings.push(vec![name.clone(), Value::Number(repetitions, 0), compared, changed]);
            changes.extend(rows.iter().map(|row| {
                let [claim, group] = ["claim", "group"].map(|it| Value::text(row.text(it)));
                let [from, to] = ["default_verdict", "verdict"]
                    .map(|it| Value::Verdict(row.text(it).to_owned()));
                vec![name.clone(), claim, group, from, to]
            }));
        }
    }
    let exhibits = vec![
        Exhibit::table(
            "sensitivity-settings",
            "The settings that were tried, and how many verdicts each changes.",
            Grid::new(["Setting", "Fewest repetitions", "Verdicts", "Changed"], settings),
        ),
        Exhibit::table(
            "sensitivity-changes",
            "The verdicts that change.",
            Grid::new(["Setting", "Claim", "Group", "Without it", "With it"], changes),
        ),
    ];
    let introduction = "The papers leave some choices open. The claims were judged again with each \
                        choice made the other way, one at a time. These reruns order each suite \
                        fewer times, so they are compared with a rerun that changes nothing else.";
    Section::new("sensitivity", "Sensitivity", introduction, exhibits)
}
