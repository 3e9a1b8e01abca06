//! `faultlab triage`.

use serde_json::Value;

use crate::lab::{Lab, Outcome, assert_has, rows, snapshot};

const SOURCE: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  if (n % 10 == 0)
    n = n / 10;
  else if (n % 7 == 0)
    n = -n;
  printf("<%d>\n", n);
  return 0;
}
"#;

const COMMIT: &str = "git add -A; git -c user.name=t -c user.email=t@example.org commit -qm c";

/// The working tree is wrong for 10, 20, 30 and 40.
fn lab() -> Lab {
    let plan: String = (1..=40).map(|n| format!("{n} '<&\"]]>\u{1b}'\n")).collect();
    let lab = Lab::with_subject(SOURCE, &plan, "", 0);
    lab.write("s/.gitattributes", "p.c export-ignore\n");
    lab.shell(&format!("cp -r s old; cd s; git init -q; {COMMIT}"));
    lab.edit(
        "s/p.c",
        "  if (n % 10 == 0)\n    n = n / 10;",
        "\n  if (n % 10 == 0)\n    n = n / 5;",
    );
    lab
}

fn failing(lab: &Lab, flags: &str) -> Outcome {
    let outcome = lab.run(&format!("triage s {flags}"));
    assert_eq!(outcome.code, Some(3), "{}", outcome.stderr);
    outcome
}

#[test]
fn a_revision_and_a_folder_give_the_failures_and_the_changed_line() {
    let lab = lab();
    let before = snapshot(lab.path("s"));
    let shown = failing(&lab, "--baseline HEAD").stdout;
    assert_has(&shown, &["stdout line 1: <3> → <6>", "ran 40 of 40 tests; 4 failed: 10 20 30 40"]);
    assert_eq!(failing(&lab, "--baseline old --store other").stdout, shown);
    assert_eq!(snapshot(lab.path("s")), before, "the repository is as it was");

    let lines = rows(&failing(&lab, "--baseline HEAD --format csv").stdout);
    assert_eq!(lines[0], ["1", "p.c", "7", "1.0", "4", "0", "yes", "n = n / 5;"]);
    assert!(lines[1..].iter().all(|line| line[6].is_empty() && line[4] != "0"));
    let lines = rows(&failing(&lab, "--baseline HEAD --format csv --formula mutation").stdout);
    assert_has(&lines[0][8], &["makes 4 of 4 failing tests pass"]);

    lab.shell(&format!("cd s; {COMMIT}"));
    assert_has(&lab.ok("triage s --baseline HEAD").stdout, &["none failed"]);
    failing(&lab, "--baseline HEAD~1");
}

#[test]
fn it_follows_the_ordering_and_stops_where_it_is_told() {
    let lab = lab();
    let order = lab.csv("prioritize old --technique art-st-maxmin");
    let second = order.iter().filter(|row| row[1].ends_with('0')).nth(1).unwrap();
    for flags in ["-j 1 --store a", "-j 4 --store b", "--store b"] {
        let flags = format!("--baseline old --technique art-st-maxmin --failures 2 {flags}");
        // The ordering's random choices go by the subject's name.
        lab.write("s/subject.toml", "name = 'old'");
        assert_has(
            &failing(&lab, &flags).stdout,
            &[&format!("ran {} of 40 tests; 2 failed", second[0])],
        );
    }
    assert_has(
        &failing(&lab, "--baseline old --share 7%").stdout,
        &["ran 3 of 40 tests; 1 failed"],
    );

    lab.edit("s/p.c", "  return 0;", "  usleep(200000);\n  return 0;");
    let stopped = lab.run("triage s --baseline old --budget 0.1 -j 1").stdout;
    assert_has(&stopped, &["ran 1 of 40"]);
}

#[test]
fn the_files_for_ci_hold_every_test_and_the_suspects() {
    let lab = lab();
    lab.shell("mv s 'my s'; ln -s 'my s' s");
    failing(&lab, "--baseline HEAD --failures 1 --junit ci/t.xml --sarif ci/t.sarif");
    let script = "import xml.etree.ElementTree as t; r = t.parse('ci/t.xml'); \
        print(*[len(r.findall('.//' + k)) for k in ['testcase', 'failure']], r.find('.//testcase').get('name'))";
    lab.write("read.py", script);
    assert_eq!(lab.shell("python3 read.py"), "40 1 1: 1 '<&\"]]>\\u{1b}'\n");

    let log: Value = serde_json::from_str(&lab.read("ci/t.sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20s/p.c");
    assert_eq!(
        (&place["region"]["startLine"], &results[0]["level"]),
        (&7.into(), &"warning".into())
    );

    lab.ok("triage s --baseline old --share 0 --technique random --seed 1 --sarif ci/t.sarif");
    assert_has(&lab.read("ci/t.sarif"), &["\"results\": []"]);
}

#[test]
fn a_test_that_has_changed_on_the_baseline_since_it_was_stored_is_not_blamed_on_the_change() {
    let folder = tempfile::tempdir_in(crate::lab::VISIBLE).unwrap();
    let clock = folder.path().join("clock");
    let source = format!(
        "#include <stdio.h>\nint main(int c, char **v) {{\nif (c > 1) putchar(getc(fopen({clock:?}, \"r\")));\nreturn 0;\n}}\n"
    );
    let lab = Lab::with_subject(&source, "a\n$ s\n", "", 0);
    lab.shell(&format!("cp -r s old; chmod 755 {:?}; echo 1 > {clock:?}", folder.path()));
    lab.ok("triage s --baseline old");
    lab.shell(&format!("echo 2 > {clock:?}; echo >> s/p.c"));
    let outcome = lab.ok("triage s --baseline old --failures 1");
    assert_has(&outcome.stdout, &["ran 2 of 2 tests; none failed"]);

    // Nor does a failure of the working tree outlast its cause.
    lab.write("s/tests.txt", "$ s\n");
    lab.edit("s/p.c", "return 0", &format!("return !fopen({clock:?}, \"r\")"));
    lab.shell(&format!("rm {clock:?}"));
    failing(&lab, "--baseline old");
    lab.shell(&format!("touch {clock:?}"));
    lab.ok("triage s --baseline old");
}

#[test]
fn a_change_may_add_files_and_tests_and_alter_a_projects_command() {
    let lab = lab();
    lab.write("s/subject.toml", "[build]\nfiles = ['p.c', 'new.c']\n[[version]]\npatch = 'gone'");
    lab.write("s/new.c", "int unused;\n");
    lab.write("s/tests.txt", "50\n");
    assert_has(&failing(&lab, "--baseline HEAD").stdout, &["<5> → <10>"]);

    lab.write("s/p.c", SOURCE.replace("n / 10", "n / TEN"));
    lab.write("s/subject.toml", "[build]\ncommand = 'cc -DTEN=10 p.c -o p'");
    lab.shell(&format!("cd s; {COMMIT}"));
    lab.edit("s/subject.toml", "=10", "=25");
    assert_has(&failing(&lab, "--baseline HEAD").stdout, &["<5> → <2>"]);
}

#[test]
fn a_stale_product_of_an_earlier_build_does_not_hide_a_change() {
    let lab = Lab::with_subject(
        "#include \"gen.h\"\nint main(void) { return N; }",
        "a\n",
        "build.command = 'make'",
        0,
    );
    lab.write(
        "s/Makefile",
        "p: p.c gen.h\n\tcc p.c -o p\ngen.h: n.txt\n\techo \\#define N `cat n.txt` > gen.h\n",
    );
    lab.shell(&format!(
        "cd s; echo 5 > n.txt; git init -q; {COMMIT}; make; touch -d '1 hour ago' *; echo 6 > n.txt"
    ));
    assert_has(&failing(&lab, "--baseline HEAD").stdout, &["exit 5 → exit 6"]);
}

#[test]
fn the_variables_of_a_git_hook_do_not_move_the_baseline() {
    let lab = Lab::with_subject(SOURCE, "1\n", "", 0);
    lab.shell(&format!("echo 'int main(void) {{ return 9; }}' > top.c; git init -q; {COMMIT}"));
    let mut hook = lab.command("triage s --baseline HEAD");
    let outcome = Outcome::of(hook.env("GIT_DIR", lab.path(".git")));
    assert_has(&outcome.stdout, &["none failed"]);
}

#[test]
fn what_cannot_be_done_is_explained() {
    let lab = lab();
    assert_has(&lab.error("triage s --baseline nowhere"), &["neither a folder nor", "shallow"]);
    assert_has(&lab.error("triage s --baseline=--all"), &["neither a folder nor"]);
    assert_has(&lab.error("triage s --baseline s"), &["both the working tree and the baseline"]);
    assert_has(&lab.error("triage --baseline HEAD"), &["subject.toml", "faultlab init"]);
    lab.shell("cd s; git branch old");
    assert_has(&lab.error("triage s --baseline old"), &["`./old`", "`old^0`"]);
    lab.write("s/p.c", "int main( {");
    assert_has(&lab.error("triage s --baseline HEAD"), &["the working tree does not build"]);
    lab.shell(&format!("cd s; git rm -qf p.c; {COMMIT}; cp ../old/p.c ."));
    assert_has(&lab.error("triage s --baseline HEAD"), &["HEAD:subject.toml", "no C file"]);
}
