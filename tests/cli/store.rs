//! Work is done once, and again only where something has changed.

use crate::lab::{Lab, Outcome, assert_has, snapshot};

/// Exits with the first byte of its input. An input `@name` sends it on to that file.
const SOURCE: &str = r#"#include <stdio.h>
    int main(int argc, char **argv) {
        char name[9];
        FILE *in = argc > 1 ? fopen(argv[1], "r") : stdin;
        if (fscanf(in, "@%8s", name) == 1) in = fopen(name, "r");
        return getc(in);
    }"#;

/// Four tests and two versions, so each test has four runs.
fn collected() -> Lab {
    let lab = Lab::with_subject(SOURCE, "a\n< b\nc\n<<< text\n", "tests.inputs = 'in'", 2);
    for (name, text) in [("a", "1"), ("b", "2"), ("c", "@a")] {
        lab.write(&format!("s/in/{name}"), text);
    }
    assert_eq!(lab.runs_made("s"), 16);
    lab
}

#[test]
fn a_second_run_does_no_work() {
    let lab = collected();
    let before = snapshot(lab.path(".faultlab"));
    lab.write("s/README", "notes");
    assert_eq!(lab.runs_made("s"), 0);
    assert_eq!(snapshot(lab.path(".faultlab")), before);
}

#[test]
fn a_changed_version_flag_or_compiler_redoes_its_part() {
    let lab = collected();
    lab.edit("s/subject.toml", "'V2'", "'V3'");
    assert_eq!(lab.runs_made("s"), 4);
    lab.edit("s/subject.toml", "tests.inputs", "build.flags = ['-DX']\ntests.inputs");
    assert_eq!(lab.runs_made("s"), 16);
    lab.edit("s/p.c", "name[9]", "name[10]");
    assert_eq!(lab.runs_made("s"), 16);
    lab.write("bin/gcc", "#!/bin/sh\nexec gcc -funsigned-char \"$@\"\n");
    lab.shell("chmod +x bin/gcc");
    assert_eq!(lab.runs_made("s --cc bin/gcc"), 16);
}

#[test]
fn a_changed_test_or_input_reruns_the_tests_that_see_it() {
    let lab = collected();
    lab.edit("s/tests.txt", "a\n< b\n", "< b\n<<< new\na\n");
    assert_eq!(lab.runs_made("s"), 4);
    // The test that names c reads a as well.
    lab.write("s/in/a", "3");
    assert_eq!(lab.runs_made("s"), 8);
    let endings: Vec<_> =
        lab.csv("verdicts s").into_iter().take(5).map(|cell| cell[3].clone()).collect();
    assert_eq!(endings, [b'2', b'n', b'3', b'3', b't'].map(|byte| format!("exit {byte}")));
}

#[test]
fn a_damaged_file_is_made_again() {
    let lab = collected();
    let before = lab.csv("verdicts s");
    lab.shell("find .faultlab -name '*.batch' -exec truncate -s -1 {} +");
    assert_has(&lab.ok("collect s").stderr, &["is damaged", "made 16 runs"]);
    assert_eq!(lab.csv("verdicts s"), before);
}

#[test]
fn the_default_store_is_never_put_inside_the_subject() {
    let lab = collected();
    let before = snapshot(lab.path("s"));
    assert_eq!(Outcome::of(lab.command("collect .").current_dir(lab.path("s"))).code, Some(0));
    assert_eq!(snapshot(lab.path("s")), before);
    assert_eq!(lab.runs_made("s --store cache/faultlab"), 0);
}

#[test]
fn the_store_is_listed_checked_and_pruned() {
    let lab = collected();
    lab.ok("collect WORDSCORE");
    let entries =
        |arguments| Vec::from_iter(lab.csv(arguments).iter().map(|row| row[..3].join(" ")));
    assert_eq!(entries("store"), ["s runs 3", "wordscore runs 7"]);
    assert_has(&lab.ok("store check").stdout, &["every checksum is right"]);

    lab.shell("touch -d '9 days ago' .faultlab/*/*");
    assert_eq!(lab.runs_made("s"), 0, "which counts as a use");
    assert!(entries("store prune --unused-for 10").is_empty());
    assert_eq!(entries("store prune --unused-for 8 --dry-run"), ["wordscore runs 7"]);
    assert_eq!(entries("store prune --subject wordscore"), ["wordscore runs 7"]);
    assert_eq!(lab.runs_made("s"), 0);

    lab.shell("for file in .faultlab/*/*/*.batch; do printf x | dd of=$file bs=1 seek=2 conv=notrunc; done");
    assert_has(&lab.error("store check"), &["4 files are damaged"]);
    assert_eq!(entries("store prune --all"), ["s runs 3"]);
    assert_eq!(lab.runs_made("s"), 16);
    assert_eq!(lab.run("store prune").code, Some(2));
    assert_has(&lab.error("store --store nowhere"), &["no store at nowhere"]);
}
