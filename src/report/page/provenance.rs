//! What the studies ran on and with, and all that they left out.

use serde_json::Value as Json;

use super::exhibit::{Column, Exhibit, Grid, Section, Value};
use super::rows::{distinct, matching, numbers, select};
use crate::report::saved::Saved;

/// Each study's name, and what the names of its files start with.
const STUDIES: [(&str, &str); 2] = [("prioritization", ""), ("adequacy", "adequacy_")];

pub fn sections(saved: &Saved) -> Vec<Section> {
    let record = saved.provenance();
    let made = vec![
        Exhibit::table("run", "The command that repeats the run, and the tools.", run(record)),
        Exhibit::table("settings", "The settings.", settings(record)),
        Exhibit::table(
            "checksums",
            "The subjects, and how many of their verdicts differ from SIR's fault matrices.",
            checksums(record),
        ),
    ];
    let left_out = vec![
        Exhibit::table("subjects-left-out", "Subjects that could not be used.", subjects(record)),
        Exhibit::table(
            "versions-left-out",
            "Versions, and combinations of faults.",
            versions(saved),
        ),
        Exhibit::table("tests-left-out", "Tests, by their numbers.", tests(saved)),
        Exhibit::table(
            "runs-left-out",
            "Runs of kept versions that localization did not see, and suites that miss a version.",
            runs(saved),
        ),
        Exhibit::table("decisions-left-out", "Decisions that MC/DC omits.", decisions(record)),
    ];
    vec![
        Section::new("provenance", "Provenance", "", made),
        Section::new(
            "left-out",
            "What was left out",
            "Subjects, versions, tests, runs and decisions each have a table here if any was left out.",
            left_out,
        ),
    ]
}

/// Whether each subject is in one of SIR's layouts.
pub fn are_from_sir(saved: &Saved) -> Vec<bool> {
    items(&saved.provenance()["subjects"]).map(|it| it["is_from_sir"] == true).collect()
}

pub fn release_name(subject: &str, release: &str) -> String {
    if release.is_empty() { subject.to_owned() } else { format!("{subject}/{release}") }
}

/// A study's objects, from its `table` of versions. Each row starts with the group and the name.
pub fn subject_table(saved: &Saved, study: &str, table: &str) -> Grid {
    let counts = items(&study_record(saved.provenance(), study)["version_counts"]);
    let rows = counts.map(|count| {
        let (group, subject) = (text(&count["group"]), text(&count["subject"]));
        let rows = select(saved, table, &[("group", &group), ("subject", &subject)]);
        let end = |column, pick: fn(f64, f64) -> f64| {
            Value::Number(numbers(&rows, column).into_iter().reduce(pick), 0)
        };
        let mut row = vec![Value::text(group), Value::text(subject)];
        row.extend(["kept", "left_out", "in_the_paper"].map(|key| whole(&count[key])));
        row.extend([end("lines", f64::min), end("lines", f64::max), end("pool", f64::max)]);
        row
    });
    let columns = (["Group", "Subject"].map(Column::from).into_iter())
        .chain(["kept", "left out", "in the paper"].map(|name| Column::under("Versions", name)))
        .chain(["least", "most"].map(|name| Column::under("Lines", name)))
        .chain(["Pool".into()]);
    Grid::new(columns, rows)
}

fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn text(json: &Json) -> String {
    match json {
        Json::Null => String::new(),
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        Json::Object(table) => {
            Vec::from_iter(table.iter().map(|(key, it)| format!("{key}: {}", text(it)))).join("; ")
        }
        other => other.to_string(),
    }
}

fn whole(json: &Json) -> Value {
    Value::Number(json.as_f64(), 0)
}

fn name(subject: &Json) -> Value {
    Value::text(release_name(&text(&subject["name"]), &text(&subject["release"])))
}

/// `Null` if the study was not run.
fn study_record<'a>(record: &'a Json, study: &str) -> &'a Json {
    items(&record["studies"]).find(|it| it["settings"]["study"] == study).unwrap_or(&Json::Null)
}

fn run(record: &Json) -> Grid {
    let rows = ["command", "faultlab", "compiler", "target", "engine"]
        .map(|key| vec![Value::text(key), Value::text(text(&record[key]))]);
    Grid::new(["Item", "Value"], rows)
}

fn settings(record: &Json) -> Grid {
    let studies: Vec<&Json> = items(&record["studies"]).map(|study| &study["settings"]).collect();
    let keys = studies.iter().filter_map(|settings| settings.as_object()).flat_map(|it| it.keys());
    let keys: std::collections::BTreeSet<&String> = keys.filter(|&key| key != "study").collect();
    let rows = keys.into_iter().map(|key| {
        let values = studies.iter().map(|settings| Value::text(text(&settings[key])));
        [Value::text(key)].into_iter().chain(values).collect()
    });
    let names = studies.iter().map(|settings| Column::under("", text(&settings["study"])));
    Grid::new(["Setting".into()].into_iter().chain(names), rows)
}

fn checksums(record: &Json) -> Grid {
    let rows = items(&record["subjects"]).map(|subject| {
        let total = |key: &str| {
            Value::Number(
                Some(items(&subject["versions"]).filter_map(|it| it[key].as_f64()).sum()),
                0,
            )
        };
        let mut row = vec![name(subject), Value::text(text(&subject["checksum"]))];
        row.extend(["tests", "sir_cells", "sir_cells_differing"].map(|key| whole(&subject[key])));
        row.extend(["killed_runs", "recovered_coverage", "missing_coverage"].map(total));
        row
    });
    let columns = (["Subject", "Checksum", "Tests"].map(Column::from).into_iter())
        .chain(["all", "differ"].map(|name| Column::under("SIR's verdicts", name)))
        .chain(["Killed runs".into()])
        .chain(["recovered", "missing"].map(|name| Column::under("Coverage", name)));
    Grid::new(columns, rows)
}

fn subjects(record: &Json) -> Grid {
    let rows = items(&record["subjects_left_out"]).map(|it| {
        let name = release_name(&text(&it["subject"]), &text(&it["release"]));
        let study = it["study"].as_str().unwrap_or("all").to_owned();
        [name, study, text(&it["reason"])].map(Value::text).into()
    });
    Grid::new(["Subject", "Study", "Reason"], rows)
}

fn versions(saved: &Saved) -> Grid {
    let mut lines = Vec::new();
    for (study, table, why) in [
        ("prioritization", "versions", "status"),
        ("prioritization", "combinations_left_out", "reason"),
        ("adequacy", "adequacy_versions", "status"),
    ] {
        let rows = select(saved, table, &[]);
        for subject in distinct(&rows, "subject") {
            let rows = matching(&rows, &[("subject", subject)]);
            for reason in distinct(&rows, why).into_iter().filter(|&reason| reason != "kept") {
                let names = distinct(&matching(&rows, &[(why, reason)]), "version");
                let mut line = Vec::from([study, subject, reason].map(Value::text));
                line.extend([Value::count(names.len()), Value::text(names.join(", "))]);
                lines.push(line);
            }
        }
    }
    Grid::new(["Study", "Subject", "Reason", "Count", "Versions"], lines)
}

fn tests(saved: &Saved) -> Grid {
    let mut lines = Vec::new();
    for subject in items(&saved.provenance()["subjects"]) {
        let mut add = |study: &str, reason: &str, tests: String| {
            if !tests.is_empty() {
                let cells = [study, reason, &tests].map(Value::text);
                lines.push([name(subject)].into_iter().chain(cells).collect());
            }
        };
        add("all", "flaky", text(&subject["flaky_tests"]));
        add("all", "cannot be confined", text(&subject["unconfined_tests"]));
        let (object, release) = (text(&subject["name"]), text(&subject["release"]));
        for (study, prefix) in STUDIES {
            let filter = [("subject", object.as_str()), ("release", &release)];
            let rows = select(saved, &format!("{prefix}tests_left_out"), &filter);
            for reason in distinct(&rows, "reason") {
                let tests = distinct(&matching(&rows, &[("reason", reason)]), "test");
                add(study, reason, tests.join(", "));
            }
        }
    }
    Grid::new(["Subject", "Study", "Reason", "Tests"], lines)
}

fn runs(saved: &Saved) -> Grid {
    let mut lines = Vec::new();
    for (study, prefix) in STUDIES {
        let rows = select(saved, &format!("{prefix}versions"), &[("status", "kept")]);
        for subject in distinct(&rows, "subject") {
            let rows = matching(&rows, &[("subject", subject)]);
            let totals = ["crashes_dropped", "coverage_missing", "suites_missed"]
                .map(|column| numbers(&rows, column).into_iter().reduce(|a, b| a + b));
            if totals.iter().flatten().any(|&total| total > 0.0) {
                let names = [study, subject].map(Value::text).into_iter();
                lines.push(names.chain(totals.map(|total| Value::Number(total, 0))).collect());
            }
        }
    }
    Grid::new(["Study", "Subject", "Crashes dropped", "Coverage missing", "Suites missed"], lines)
}

fn decisions(record: &Json) -> Grid {
    let rows = items(&record["subjects"]).flat_map(|subject| {
        items(&subject["decisions"]["skipped"]).map(move |it| {
            let (file, line) = (text(&it["location"]["file"]), whole(&it["location"]["line"]));
            vec![name(subject), Value::text(file), line, Value::text(text(&it["reason"]))]
        })
    });
    Grid::new(["Subject", "File", "Line", "Reason"], rows)
}
