//! An object in SIR's UNIX layout, from sources to rankings.

use crate::lab::{Lab, SIFT, assert_has, snapshot};

fn with_sift() -> Lab {
    let lab = Lab::new();
    lab.shell(&format!("cp -R '{SIFT}' ."));
    lab
}

#[test]
fn verdicts_agree_with_the_matrices_that_a_shell_made_and_the_object_is_untouched() {
    let lab = with_sift();
    let before = snapshot(lab.path("sift"));
    for engine in ["fast", "gcov"] {
        let cells = lab.csv(&format!("verdicts sift --against-sir --engine {engine}"));
        assert_eq!(cells.len(), 2 * 3 * 10);
        assert!(cells.iter().all(|cell| cell[2] == cell[4]), "{cells:?}");
        assert!(cells.iter().any(|cell| cell[..4] == ["v2/F_C_1", "7", "fail", "signal 11"]));
    }
    assert_eq!(snapshot(lab.path("sift")), before);
}

#[test]
fn a_renamed_tarball_shares_the_folders_stored_runs() {
    let lab = with_sift();
    assert!(lab.runs_made("sift") > 0);
    lab.shell("mv sift sift_1.0; tar czf sift_1.0.tar.gz sift_1.0");
    assert_eq!(lab.runs_made("sift_1.0.tar.gz"), 0);
}

#[test]
fn the_original_release_is_compared_and_can_be_the_golden_one() {
    let lab = with_sift();
    let said = lab.ok("verdicts sift --against-sir -v");
    assert_has(&said.stdout, &["sift: 0 of 60 cells differ"]);
    assert_has(
        &said.stderr,
        &[
            "sift/v1: the pool is the 10 tests in info/v1/fault-matrix.v0.universe",
            "v1/orig differs from the golden version on 1 of 10 tests",
            "v2/orig differs from the golden version on 0 of 10 tests",
        ],
    );
    let said = lab.ok("verdicts sift --against-sir --golden orig --release v1").stdout;
    assert_has(&said, &["sift: 3 of 30 cells differ", "v1/F_A_2: 1 fail only here: 1"]);
}

#[test]
fn another_pool_can_be_chosen() {
    let lab = with_sift();
    assert_eq!(lab.failures("sift --release v1 --pool v0.short.universe"), ["v1/F_A_1:2"]);
    assert_has(&lab.error("verdicts sift --pool v0.universe"), &["v2 has no plan `v0.universe`"]);
    let unchecked = "verdicts sift --release v1 --pool v0.universe.esc --against-sir";
    assert_has(&lab.error(unchecked), &["has no fault matrix"]);
}

#[test]
fn a_command_on_one_release_is_told_which() {
    let lab = with_sift();
    for command in
        ["spectra sift", "prioritize sift --technique random", "localize sift --version F_A_1"]
    {
        assert_has(&lab.error(command), &["add --release with one of v1, v2"]);
    }
    assert_eq!(lab.csv("prioritize sift --technique total-st --release v1").len(), 10);
    assert_eq!(lab.csv("spectra sift --release v2"), lab.csv("spectra sift --version v2/golden"));
    assert_has(&lab.error("localize sift --version v1/F_UNLISTED"), &["sift/v1 has no version"]);
    assert_has(&lab.error("localize sift --version v1/golden"), &["no test fails on the golden"]);
}

#[test]
fn coverage_and_faulty_lines_span_files() {
    let lab = with_sift();
    let covered = lab.csv("spectra sift --release v2 --level function");
    for test in 1..=10 {
        let rows = covered.iter().filter(|row| row[0] == test.to_string());
        let files: Vec<_> = rows.map(|row| &row[1]).collect();
        assert_eq!(files, ["match.c", "report.c", "sift.c"], "test {test}");
    }
    for (version, place) in [
        ("v1/F_A_1", ["sift.c", "13"]),
        ("v1/F_A_1 --golden orig", ["sift.c", "13"]),
        ("F_A_1 --release v2", ["match.c", "4"]),
        ("v2/F_C_2", ["report.c", "11"]),
    ] {
        let ranking = lab.csv(&format!("localize sift --version {version}"));
        let faulty: Vec<_> =
            ranking.iter().filter(|row| row[6] == "yes").map(|row| &row[1..3]).collect();
        assert_eq!(faulty, [place], "{version}");
    }
}

#[test]
fn a_file_name_in_a_plan_is_never_run() {
    let lab = with_sift();
    let name = "$(exit) `exit` it's";
    lab.shell("cd sift/inputs; cp a.txt \"\\$(exit) \\`exit\\` it's\"");
    lab.write("sift/testplans.alt/v1/odd", format!("-P[cat] -I[{name}] -O[{name}] -B"));
    assert_eq!(lab.failures("sift --release v1 --pool odd"), ["v1/F_A_1:1"]);
}

#[test]
fn an_object_without_inputs_is_named_once_and_the_others_go_on() {
    let lab = with_sift();
    lab.shell("rm -r sift/inputs");
    let said = lab.ok("replicate sift WORDSCORE --out results").stderr;
    assert_eq!(said.matches("lacks its inputs").count(), 1, "{said}");
}
