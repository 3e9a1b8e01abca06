//! Whole studies.

use std::path::Path;

use crate::lab::{Lab, WORDSCORE, assert_has, rows, snapshot};

#[test]
fn the_bundled_subjects_replicate_and_say_that_they_are_not_sirs() {
    let lab = Lab::new();
    let said = lab.ok("replicate --out out");
    assert_has(&said.stderr, &["not SIR's"]);
    assert!(!said.stderr.contains("warning"), "{}", said.stderr);
    assert_has(&said.stdout, &["bundled", "AUC", "ochiai", "FLSP", "mcdc"]);
    let versions = rows(&lab.read("out/versions.csv"));
    assert_eq!(versions.len(), 48);
    assert!(versions.iter().all(|version| version[3] == "kept"), "{versions:?}");
    assert_has(&said.stdout, &["The papers' claims"]);
    assert_has(
        &lab.read("out/claims.csv"),
        &["\nP1,bundled,", "On siemens: AUC", "\nA5,all,replicated,"],
    );
    assert_has(
        &lab.read("out/sensitivity.csv"),
        &["\nties,best,P5,bundled,", "\nbranch,decisions,A1,"],
    );
    let collected = lab.csv("collect calendar ledger reflow router");
    assert!(
        collected
            .iter()
            .all(|subject| subject[2].parse::<u32>().unwrap() >= 500 && subject[4] != "0")
    );
}

#[test]
fn results_are_the_same_for_any_jobs_and_from_the_saved_study_file() {
    let lab = Lab::new();
    let results = |folder| {
        let mut files = snapshot(lab.path(folder));
        // The others speak of a whole run, and not of one study.
        files.retain(|path, _| {
            let is_of_run = ["timings.csv", "claims.csv", "sensitivity.csv"].map(Path::new);
            path.parent() == Some(Path::new(""))
                && path.extension().is_some_and(|it| it == "csv" || it == "toml")
                && !is_of_run.contains(&path.as_path())
        });
        files
    };
    lab.ok("replicate WORDSCORE --out one -j 1 --store a --seed 5");
    lab.ok("study one/study.toml WORDSCORE --out three -j 3 --store b --no-sensitivity");
    lab.ok("study one/adequacy_study.toml WORDSCORE --out four -j 3 --store b --no-sensitivity");
    lab.ok("replicate WORDSCORE --out both -j 3 --store b --seed 5");
    for name in ["provenance.json", "claims.csv", "sensitivity.csv", "report.html"] {
        assert_eq!(lab.read(&format!("one/{name}")), lab.read(&format!("both/{name}")));
    }
    lab.ok("study one/study.toml WORDSCORE --out other --store b --seed 6");
    assert!(results("one") == results("three").into_iter().chain(results("four")).collect());
    assert_ne!(lab.read("one/auc.csv"), lab.read("other/auc.csv"));
    assert_has(&lab.read("one/versions.csv"), &["wordscore,v5,undetected"]);
    assert_has(&lab.read("one/suites.csv"), &["shipped"]);
    assert_has(
        &lab.read("one/provenance.json"),
        &["\"compiler\": \"gcc ", "\"seed\": 5", "\"sir_cells_differing\": 0"],
    );
}

/// Two tests reach all statements, and MC/DC takes the three kinds of test. Only `1 1` fails, and
/// it alone runs the faulty line: one of 6 executable lines, and under 10% of the source lines.
const BOTH: &str = r#"#include <stdio.h>
int main(int argc, char **argv) {
    int n;
    if (argv[1][0] == '1' && argv[2][0] == '1')
#ifdef V1
        n = 3;
#else
        n = 2;
#endif
    else
        n = 1;
    printf("%d\n", n);
    return 0;
}
"#;

#[test]
fn an_adequacy_study_small_enough_to_check_by_hand() {
    let lab = Lab::with_subject(BOTH, "1 1\n1 0\n0 1\n0 0\n0 2\n", "", 1);
    let has_row = |file: &str, row: &str| {
        let table = lab.read(&format!("out/adequacy_{file}.csv"));
        assert!(table.lines().any(|line| line.ends_with(row)), "{row} is not in\n{table}");
    };
    assert_has(&lab.ok("study adequacy s --out out").stdout, &["SavingRate", "4000 generated"]);
    has_row("decisions", ",1,0,1,1.0,");
    has_row("suites", ",statement,generated,1000,2.0,0.0,2,2,0,0,6,6,1.0,0.0,");
    has_row("suites", ",branch,generated,1000,3.0,0.0,3,3,0,0,4,4,1.0,0.0,");
    has_row("version_expense", ",v1,ochiai,mcdc,6,1000,1000,1.0,0.166666667,0.277777778");
    has_row("version_flsp", ",v1,ochiai,mcdc,10,1000,1000,0,0.0");
    has_row("saving", "all,,ochiai,statement,branch,1000,0,0,0.0");
    has_row("saving", "all,,ochiai,branch,mcdc,1000,1000,0,0.0");
    assert_has(&lab.read("out/timings.csv"), &["\nadequacy,", "\ngenerate,", ",mcdc,1000,"]);
    assert_has(&lab.read("out/provenance.json"), &["\"measured\": 1", "\"skipped\": []"]);

    lab.write(
        "study.toml",
        "study = 'adequacy'\nbranch = 'decisions'\ndenominator = 'source-lines'",
    );
    lab.ok("study study.toml s --out out");
    has_row("suites", ",branch,generated,1000,2.0,0.0,2,2,0,0,2,2,1.0,0.0,");
    has_row("flsp", "all,,ochiai,mcdc,10,1,1000.0,");
    has_row("flsp", "all,,ochiai,mcdc,5,1,0.0,");
    has_row("version_tenths", ",v1,ochiai,mcdc,10,30,16000,16000,0,0,0.0");
    has_row("version_tenths", ",v1,ochiai,mcdc,10,100,16000,16000,16000,16000,1.0");
}

#[test]
fn the_recorded_command_repeats_a_run_and_no_earlier_result_is_mixed_in() {
    let lab = Lab::with_subject(BOTH, "1 1\n1 0\n0 1\n0 0\n0 2\n", "", 1);
    lab.write("it's.toml", "seed = 7\nsuites = 3");
    lab.ok("replicate s --out out");
    assert_has(&lab.read("out/claims.csv"), &["needs 10 versions and has 1", "A5,all,replicated"]);
    assert!(lab.path("out/sensitivity.csv").exists());

    let faultlab = env!("CARGO_BIN_EXE_faultlab");
    lab.shell(&format!("'{faultlab}' study it*.toml s --out out -j 1 --no-sensitivity"));
    assert!(!lab.path("out/sensitivity.csv").exists());
    assert_has(&lab.read("out/claims.csv"), &["The adequacy study was not run"]);
    let provenance = lab.read("out/provenance.json");
    let record: serde_json::Value = serde_json::from_str(&provenance).unwrap();
    let command = record["command"].as_str().unwrap();
    assert_eq!(command, r"faultlab study 'it'\''s.toml' s --seed=7 --no-sensitivity --out=results");
    lab.shell(&command.replacen("faultlab", &format!("'{faultlab}'"), 1));
    assert_eq!(lab.read("results/provenance.json"), provenance);
    assert_eq!(lab.read("results/tenths.csv"), lab.read("out/tenths.csv"));
}

#[test]
fn replicate_goes_on_without_an_incomplete_object_but_study_does_not() {
    let lab = Lab::new();
    lab.shell(&format!("mkdir sir && cp -r '{WORDSCORE}' sir/whole && cp -r sir/whole sir/torn && rm -r sir/torn/inputs"));
    assert_has(&lab.ok("replicate sir --out out").stderr, &["sir/torn is left out", "inputs"]);
    assert_has(
        &lab.read("out/provenance.json"),
        &["\"name\": \"whole\"", "\"subject\": \"sir/torn\""],
    );
    assert_has(&lab.error("study prioritization sir --out out"), &["inputs"]);
    assert_has(
        &lab.error("study prioritization sir/whole sir/whole --out out"),
        &["is named whole"],
    );
}

#[test]
fn shipped_suites_stand_for_their_criterion_and_torn_ones_cost_only_that_study() {
    let lab = Lab::new();
    let cov = "w/testplans.alt/testplans-cov.tar.gz";
    lab.shell(&format!("cp -r '{WORDSCORE}' w && cp w/testplans.alt/*-bigcov.tar.gz {cov}"));
    lab.ok("study adequacy w --out out");
    assert_has(
        &lab.read("out/adequacy_suites.csv"),
        &["branch,shipped,12,", "mcdc,generated,1000,"],
    );

    lab.write(cov, "torn");
    assert_has(&lab.error("study adequacy w --out out"), &[cov]);
    assert_has(&lab.ok("replicate w --out out").stderr, &["w is left out of the adequacy study"]);
    assert_has(&lab.read("out/versions.csv"), &["w,v1,"]);
    assert!(rows(&lab.read("out/adequacy_versions.csv")).is_empty());
    assert_has(&lab.read("out/provenance.json"), &["\"study\": \"adequacy\",\n      \"reason\""]);

    lab.write("study.toml", "study = 'adequacy'\nshipped_suites = 'ignored'");
    lab.ok("study study.toml w --out out");
    assert_has(&lab.read("out/adequacy_suites.csv"), &["branch,generated,1000,"]);
}

/// V1 and V2 go together. V3 hides V1, V4 does not build with V2, and V5 with V3 is too easy.
const SEEDED: &str = r#"#include <stdio.h>
#include <stdlib.h>
#if defined V2 && defined V4
#error these two clash
#endif
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    if (n < 2) {
#if defined V3
        n += 300;
#elif defined V1
        n += 100;
#else
        n += 0;
#endif
    } else if (n < 3) {
#ifdef V2
        n *= 2;
        n += 200;
#else
        n *= 1;
#endif
    } else if (n < 4) {
#ifdef V4
        n = -n;
#endif
        n += 1;
    } else if (n < 9) {
#ifdef V5
        n = 0;
#endif
        n += 1;
    }
    printf("%d\n", n);
    return 0;
}
"#;

#[test]
fn faults_that_are_defines_are_combined_and_fixed_one_by_one() {
    let plan: String = (0..24).map(|n| format!("{n}\n")).collect();
    let lab = Lab::with_subject(SEEDED, &plan, "", 5);
    let study = |combinations: usize| {
        let settings = "suites = 2\nrepetitions = 2\nformulas = ['ochiai']";
        lab.write("study.toml", format!("combinations = {combinations}\n{settings}"));
        lab.ok("study study.toml s --out out").stdout
    };
    let multi = |file: &str, columns: &[usize]| -> Vec<String> {
        let rows = rows(&lab.read(file)).into_iter().filter(|row| row[0] == "own-multi");
        rows.map(|row| Vec::from_iter(columns.iter().map(|&it| &row[it][..])).join(" ")).collect()
    };

    assert_has(&study(20), &["own-multi: faulty versions"]);
    let mut kept = multi("out/versions.csv", &[2, 3, 5]);
    kept.sort();
    let expected = ["v1+v2 kept 3", "v1+v4 kept 3", "v2+v3 kept 3", "v2+v5 kept 6", "v3+v4 kept 3"];
    assert_eq!(kept, [&expected[..], &["v4+v5 kept 6"]].concat());
    let left_out = multi("out/combinations_left_out.csv", &[2, 3]);
    assert_eq!(left_out.len(), 14);
    for row in ["v1+v3 hidden-fault", "v1+v2+v4 does-not-build", "v3+v5 too-easy"] {
        assert!(left_out.iter().any(|own| own == row), "{row} is not in {left_out:?}");
    }
    // Two of the three failures run V1's line. V2's two lines then tie, and both are executable.
    let found = multi("out/whole_pool.csv", &[2, 7, 8, 4]);
    assert_has(&found.join(", "), &["v1+v2 1 v1 1, v1+v2 2 v2 2", "v2+v3 1 v3 1, v2+v3 2 v2 2"]);

    let singles = lab.read("out/auc.csv");
    assert!(!study(0).contains("multi"));
    assert!(singles.starts_with(&lab.read("out/auc.csv")));
}

#[test]
fn an_object_with_releases_is_one_subject_whose_faults_combine_within_a_release() {
    let lab = Lab::new();
    lab.shell(&format!("cp -r '{}' .", crate::lab::SIFT));
    lab.write("study.toml", "detection_threshold = 0.3\nformulas = ['ochiai']");
    lab.ok("study study.toml sift --out out");
    assert_has(
        &lab.read("out/versions.csv"),
        &["unix-multi,sift,v1/F_A_1+F_A_2,kept,10,3,", "unix-multi,sift,v2/F_C_1+F_C_2,kept,10,3,"],
    );
    assert_has(&lab.read("out/suites.csv"), &["unix,sift,1,pool,10,0,0,v2"]);
    assert_has(&lab.read("out/provenance.json"), &["\"release\": \"v2\"", "\"kept\": 4"]);

    // The last fault to be fixed is alone, so it ranks as its own version does.
    let found = rows(&lab.read("out/whole_pool.csv"));
    let last: Vec<_> = found.iter().filter(|row| row[7] == "2").collect();
    assert_eq!(last.len(), 2);
    for row in last {
        assert_eq!(found.iter().find(|alone| alone[2] == row[8]).unwrap()[4..7], row[4..7]);
    }

    lab.shell(&format!("mkdir other && cp -r '{WORDSCORE}' other/sift"));
    for subjects in ["sift sift", "sift other/sift"] {
        assert_has(&lab.error(&format!("study study.toml {subjects} --out out")), &["named sift"]);
    }
}
