//! No command loses a file that faultlab did not write, or one that it reads.

use std::path::PathBuf;

use crate::lab::{FAULTLAB, Lab, assert_has, snapshot};

const SOURCE: &str = r#"#include "empty.h"
int main(int argc, char **argv) {
    int n = argv[1][0] - '0';
#ifdef V1
    if (n == 1) return 1;
#endif
    return n > 2 && n < 6;
}
"#;
const SMALL: &str = "suites = 2\nrepetitions = 1\n";
const PRIORITIZATION: &str = "study p.toml s --no-sensitivity --out out";
const ADEQUACY: &str = "study a.toml s --no-sensitivity --out out";

/// The commands that write one file, whose path comes last.
const WRITERS: [&str; 5] = [
    "localize s --version v1 --html",
    "triage s --baseline old --junit",
    "triage s --baseline old --sarif",
    "export s --version v1 --to tcm --out",
    "export s --version v1 --to fast --out",
];

fn lab() -> Lab {
    let lab = Lab::with_subject(SOURCE, "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n", "", 1);
    lab.write("s/empty.h", "");
    lab.write("p.toml", SMALL);
    lab.write("a.toml", format!("study = 'adequacy'\n{SMALL}"));
    lab.shell("cp -r s old");
    lab
}

/// The command must name `file` and a cure, and change nothing: not even a store may appear.
#[track_caller]
fn assert_refused(lab: &Lab, command: &str, file: &str) {
    let before = snapshot(lab.path(""));
    let said = lab.error(&format!("{command} --store unused"));
    assert_has(&said, &[&format!("{file}: "), "cure: "]);
    assert!(snapshot(lab.path("")) == before, "{command}");
}

fn names(lab: &Lab, folder: &str) -> Vec<PathBuf> {
    snapshot(lab.path(folder)).into_keys().collect()
}

#[test]
fn no_report_or_export_replaces_a_users_file_or_an_input_by_any_path() {
    let lab = lab();
    lab.write("notes", "mine");
    lab.shell("ln -s notes link; ln -s s/empty.h soft; ln s/empty.h hard");
    for command in WRITERS {
        for path in
            ["notes", "link", "new/../notes", "s/p.c", "s/tests.txt", "s/empty.h", "soft", "hard"]
        {
            assert_refused(&lab, &format!("{command} {path}"), path);
        }
    }
    assert_refused(&lab, "triage s --baseline old --junit old/empty.h", "old/empty.h");
    assert_refused(&lab, "triage s --baseline old --junit r --sarif ./r", "./r");
    assert_refused(&lab, "seed s --out new/../s", "new/../s");
}

#[test]
fn empty_files_earlier_outputs_and_streams_are_written() {
    let lab = lab();
    for (command, number) in WRITERS.into_iter().zip(1..) {
        let file = format!("file{number}");
        lab.write(&file, "");
        lab.shell(&format!("ln -s {file} link{number}"));
        lab.ok(&format!("{command} {file}"));
        let written = lab.read(&file);
        lab.ok(&format!("{command} link{number}"));
        assert!(lab.path(&format!("link{number}")).is_symlink() && !written.is_empty());
        assert_has(&lab.ok(&format!("{command} /dev/stdout")).stdout, &[&written]);
        lab.shell(&format!(
            "mkfifo pipe; cat pipe > piped & '{FAULTLAB}' {command} pipe; wait; rm pipe
             {{ echo mine; '{FAULTLAB}' {command} /dev/stdout; }} > log
             ! '{FAULTLAB}' {command} /dev/stdin < p.toml"
        ));
        assert_eq!([lab.read("piped"), lab.read("p.toml")], [&written, SMALL]);
        assert!(lab.read("log").starts_with(&format!("mine\n{written}")), "{command}");
    }
}

#[test]
fn an_export_replaces_neither_its_input_nor_another_tools_spectra() {
    let lab = lab();
    for _ in 0..2 {
        lab.ok("export s --version v1 --to gzoltar --out g");
        lab.ok("export g --to tcm --out ours");
    }
    lab.shell(
        "ln ours hard; cp -r g theirs; sed -i 's/,0,$/,7,/' theirs/tests.csv; cp -rl g linked",
    );
    lab.write("other.tcm", "#tests\na FAILED Error\n\n#uuts\nm.c:2\n\n#matrix\n0 1\n");
    lab.write("fast/s-line.txt", "1 2\n");
    assert_refused(&lab, "export ours --to tcm --out hard", "hard");
    assert_refused(&lab, "export g --to gzoltar --out linked", "linked/matrix.txt");
    assert_refused(&lab, "export ours --to gzoltar --out theirs", "theirs/matrix.txt");
    assert_refused(&lab, "export ours --to tcm --out other.tcm", "other.tcm");
    assert_refused(&lab, "export s --to fast --out fast", "fast/s-line.txt");
}

#[test]
fn a_study_refuses_a_folder_in_which_it_would_replace_a_users_file() {
    let lab = lab();
    lab.write("out/figures/mine.svg", "mine");
    for name in [
        "report.html",
        "versions.csv",
        "study.toml",
        "provenance.json",
        "sensitivity.csv",
        "tables/settings.csv",
        "figures/prioritization-own-boxes.svg",
    ] {
        let name = &format!("out/{name}");
        lab.write(name, "<a href=\"figures/mine.svg\">SVG</a>");
        assert_refused(&lab, PRIORITIZATION, name);
        assert_refused(&lab, "replicate s --out out --slurm 2", name);
        lab.shell(&format!("rm {name}"));
    }
    lab.write("out/study.toml", SMALL);
    assert_refused(&lab, "study out/study.toml s --out out", "out/study.toml");
    lab.ok(ADEQUACY);
    assert_eq!([lab.read("out/study.toml"), lab.read("out/figures/mine.svg")], [SMALL, "mine"]);
}

#[test]
fn a_result_that_was_edited_is_the_users() {
    let lab = lab();
    lab.ok(PRIORITIZATION);
    lab.ok("study out/study.toml s --no-sensitivity --out out");
    for name in ["out/study.toml", "out/auc.csv", "out/tables/settings.tex"] {
        let written = lab.read(name);
        lab.write(name, format!("{written}\n"));
        assert_refused(&lab, PRIORITIZATION, name);
        assert_refused(&lab, ADEQUACY, name);
        if name.ends_with(".tex") {
            assert_refused(&lab, "report out", name);
        }
        lab.write(name, written);
    }
    lab.write("out/report.html", "mine");
    assert_refused(&lab, "report out", "out/report.html");
}

/// The first release wrote no checksums, and left an earlier run's tables beside a later one's.
fn make_old_and_mixed(lab: &Lab) {
    lab.shell(
        r#"cp adequacy/adequacy_* out
        sed -i '/^<!-- checksums/,/^-->/d' out/report.html
        sed -i 's/"checksums": {/"other": {/' out/provenance.json"#,
    );
}

#[test]
fn a_folder_holds_only_its_last_run_whatever_state_the_earlier_one_is_in() {
    let lab = lab();
    lab.ok("study a.toml s --out adequacy");
    lab.ok("study p.toml s --no-sensitivity --out fresh");
    let fresh = names(&lab, "fresh");
    lab.shell("cp -r adequacy out");
    assert_has(&lab.ok(PRIORITIZATION).stderr, &["earlier adequacy results in out are removed"]);
    assert_eq!(names(&lab, "out"), fresh);

    make_old_and_mixed(&lab);
    lab.edit("out/study.toml", "suites = 2", "suites = 3");
    assert_refused(&lab, PRIORITIZATION, "out/study.toml");
    lab.edit("out/study.toml", "suites = 3", "suites = 2");
    lab.ok(PRIORITIZATION);
    assert_eq!(names(&lab, "out"), fresh);

    // As a user or a kill may leave it.
    for gone in ["report.html", "-r tables version_* study.toml"] {
        lab.shell(&format!("rm -r out; cp -r adequacy out; cd out; rm -f {gone}"));
        lab.ok(PRIORITIZATION);
        assert_eq!(names(&lab, "out"), fresh, "{gone}");
    }
}

#[test]
fn a_run_that_fails_leaves_the_earlier_results() {
    let lab = lab();
    lab.ok(PRIORITIZATION);
    let before = snapshot(lab.path("out"));
    // The runs are stored, so only the larger result files pass this limit.
    lab.shell(&format!("trap '' XFSZ; ulimit -f 40; ! '{FAULTLAB}' {PRIORITIZATION} --seed 1"));
    assert!(snapshot(lab.path("out")) == before);
}

#[test]
fn pruning_leaves_what_a_user_has_put_in_the_store() {
    let lab = lab();
    lab.ok("collect s");
    lab.shell("for entry in .faultlab/*/*; do echo mine > $entry/notes.txt; done");
    lab.shell(
        "for format in .faultlab/*; do mkdir $format/2024; echo mine > $format/2024/label; done",
    );
    let mine =
        || snapshot(lab.path(".faultlab")).into_values().filter(|it| it == b"mine\n").count();
    let before = mine();
    lab.ok("store prune --all");
    assert_eq!(mine(), before);
    assert!(lab.csv("store").is_empty());
}
