//! The UNIX fixture, whole and changed.

use std::fs;

use tempfile::TempDir;

use super::*;
use crate::catalog;
use crate::spectra::Verdict;
use crate::subject::scratch::{assert_refused, file_names, shell};
use crate::subject::{Entry, Stdin};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/unix/sift");

fn copy() -> TempDir {
    let folder = TempDir::new().unwrap();
    shell(folder.path(), &format!("cp -R '{FIXTURE}' ."));
    folder
}

/// A copy of the fixture, read after `script` has run in it.
fn chosen(choices: &Choices, script: &str) -> Result<Vec<Subject>> {
    let folder = copy();
    shell(folder.path(), &format!("cd sift; seeded={SEEDED}\n{script}"));
    catalog::open(folder.path(), choices)
}

fn after(script: &str) -> Result<Vec<Subject>> {
    chosen(&Choices::default(), script)
}

fn pool(name: &str) -> Choices {
    Choices { release: Some("v1".into()), pool: Some(name.into()), ..Choices::default() }
}

/// Release v1 with a plan of this text.
fn with_plan(text: &str) -> Result<Subject> {
    let folder = copy();
    fs::write(folder.path().join("sift/testplans.alt/v1/plan"), text).unwrap();
    Ok(catalog::open(folder.path(), &pool("plan"))?.remove(0))
}

#[test]
fn each_release_becomes_a_subject() {
    let [v1, v2] = &after("mkdir $seeded/v0").unwrap()[..] else { panic!("two releases") };
    let names: Vec<_> = v1.versions.iter().map(|version| &version.name).collect();
    assert_eq!(names, ["v1/F_B_1", "v1/F_A_1", "v1/F_A_2"]);
    assert_eq!((v2.label().as_str(), v2.golden.name.as_str()), ("sift/v2", "v2/golden"));
    assert_eq!(v2.version("F_A_1").unwrap().defines, ["F_A_1"]);
    assert_eq!(v2.versions[0].sources, v2.golden.sources);
    assert_eq!(v1.golden.flags, ["-std=gnu89", "-DWIDTH=80"]);
    assert_eq!(file_names(&v1.golden.sources), ["FaultSeeds.h", "sift.c"]);
    assert_eq!(file_names(&v2.golden.sources), ["FaultSeeds.h", "match.c", "report.c", "sift.c"]);
    assert_eq!(v2.golden.units, ["report.c", "sift.c"].map(Path::new));
    let detected = &v1.fault_matrix().unwrap().unwrap()["v1/F_A_2"];
    assert_eq!(detected.iter().position(|verdict| *verdict == Verdict::Fail), Some(3));
}

#[test]
fn the_golden_versions_can_be_swapped() {
    let choices = Choices { golden: Golden::Orig, ..Choices::default() };
    let (usual, swapped) = (after("").unwrap().remove(0), chosen(&choices, "").unwrap().remove(0));
    let (orig, seeded) = (usual.other_golden.unwrap(), swapped.other_golden.unwrap());
    assert_eq!(
        [&orig.name, &seeded.name, &swapped.golden.name],
        ["v1/orig", "v1/seeded", "v1/golden"]
    );
    assert_ne!(orig.sources, seeded.sources);
    assert_eq!((orig.sources, seeded.sources), (swapped.golden.sources, usual.golden.sources));
    assert!(after(&format!("rm -r {ORIG}")).unwrap()[0].other_golden.is_none());
    assert_refused(chosen(&choices, &format!("rm -r {ORIG}")), "orig/v1: is missing");
}

#[test]
fn a_fault_that_was_left_on_is_switched_off() {
    let script = "cd $seeded/v1; sed -i '1s,.*,#define F_B_1,' FaultSeeds.h; sed -i 's/-o/-DF_A_1 -o/' Makefile";
    let (edited, clean) = (after(script).unwrap().remove(0), after("").unwrap().remove(0));
    assert_eq!(
        (edited.golden.sources, edited.golden.flags),
        (clean.golden.sources, clean.golden.flags)
    );
}

#[test]
fn the_makefile_decides_between_programs_and_else_the_size() {
    let units = |script| after(&format!("cd $seeded/v1; {script}")).unwrap().remove(0).golden.units;
    assert_eq!(units("seq 1000 | sed 's,^,//,' >> lex.yy.c"), [Path::new("sift.c")]);
    assert_eq!(units("rm Makefile"), [Path::new("sift.c")]);
    let flags =
        after("echo '#if HAVE_ALLOCA_H\n#endif' > $seeded/v2/a.h").unwrap().remove(1).golden.flags;
    assert_eq!(flags, ["-std=gnu89", "-DHAVE_ALLOCA_H"]);
}

#[test]
fn the_pool_is_the_largest_plan_with_a_whole_matrix() {
    let plan =
        |file: &str, tests| format!("yes -- '-P[x]' | head -{tests} > testplans.alt/{file};");
    for (script, source) in [
        (plan("v1/big.universe", 20), "info/v1/fault-matrix.v0.universe"),
        (plan("v0.universe", 10), "testplans.alt/v0.universe"),
        (plan("v0.universe", 10) + &plan("v1.universe", 10), "testplans.alt/v1.universe"),
        (plan("v0.universe", 10) + &plan("v1/v0.universe", 11), "testplans.alt/v0.universe"),
        ("ln -s /gone testplans.alt/v1/v0.universe".into(), "info/v1/fault-matrix.v0.universe"),
        ("sed -i 1s/3/2/ info/v1/*v0.universe".into(), "info/v1/fault-matrix.v0.short.universe"),
        (
            "cd info/v1; mv *v0.universe fault-matrix.a.orig".into(),
            "info/v1/fault-matrix.v0.short.universe",
        ),
        (plan("v1/big.universe", 20) + "rm -r info", "testplans.alt/v1/big.universe"),
        (plan("v1/big.universe.orig", 20) + "rm -r info", "testplans.alt/v1/v0.universe.esc"),
    ] {
        assert_eq!(after(&script).unwrap()[0].pool.as_deref(), Some(source), "{script}");
    }
    let short = chosen(&pool("v0.short.universe"), "").unwrap().remove(0);
    assert_eq!(short.fault_matrix().unwrap().unwrap()["v1/F_A_1"], [Verdict::Pass, Verdict::Fail]);
    assert!(chosen(&pool("v0.universe.trimmed"), "").unwrap()[0].reference.is_none());
    assert_refused(chosen(&pool("v9"), ""), "from v0.short.universe, v0.universe, v0.universe.esc");
}

#[test]
fn both_dialects_give_the_arguments_that_csh_did() {
    let legacy = after("").unwrap().remove(0).tests;
    assert_eq!(legacy[1].stdin, Stdin::File("sift/inputs/a.txt".into()));
    assert_eq!(legacy[2].args, ["-c", "dog", "../inputs/B.txt", "../inputs/a.txt"]);
    assert_eq!(legacy[3].files, ["found", "never"].map(Path::new));
    let words: Vec<_> = legacy[4..8].iter().map(|test| &test.args[1]).collect();
    assert_eq!(words, [r"\", r"\\ m", "e  g", "[dog]"]);
    assert_eq!(legacy[7].args[2], "../inputs/*.none");
    let escaped = chosen(&pool("v0.universe.esc"), "").unwrap().remove(0).tests;
    let meaning = |tests: Vec<Test>| -> Vec<_> {
        tests.into_iter().map(|test| Test { text: "".into(), ..test }).collect()
    };
    assert_eq!(meaning(escaped), meaning(legacy));
}

#[test]
fn only_what_needs_a_shell_gets_one() {
    for (line, files) in [
        ("-P[a > b] -F[b|c]", &["c", "t1"][..]),
        ("-P[$HOME] -O[d/e]", &["d/e"]),
        (r"-P[[ab\]]", &["t1"]),
        ("-I[deep]", &["t1"]),
        ("-F[a|t1]", &["t1"]),
        ("-F[a|b] -F[c|b]", &["b", "t1"]),
        ("setenv A $HOME\n-P[]", &["t1"]),
    ] {
        let test = with_plan(line).unwrap().tests.remove(0);
        let files: Vec<_> = files.iter().map(|name| Path::new("../outputs").join(name)).collect();
        assert_eq!((test.script.is_some(), test.files), (true, files), "{line}");
    }
    let plan = "\u{feff}setenv A 'a b'\r\nsetenv experiment_root /x\r\n\r\n# note\r\n-P['|' \"a$\"] -O[o] \r\nsetenv A c\n-P[]";
    let subject = with_plan(plan).unwrap();
    assert_eq!(Vec::from_iter(subject.env), [("A".into(), "a b".into())]);
    assert_eq!(subject.tests[0].args, ["|", "a$"]);
    assert!(subject.tests[0].script.is_none() && subject.tests[1].script.is_some());
}

#[test]
fn a_variable_that_is_set_for_each_test_keeps_the_scripts_short() {
    let plan: String = (1000..4000).map(|n| format!("-O[o]\nsetenv A {n}\n")).collect();
    let tests = with_plan(&plan).unwrap().tests;
    let length = |test: &Test| test.script.as_ref().unwrap().len();
    assert_eq!(length(&tests[2999]), length(&tests[1]));
}

#[test]
fn a_bad_line_is_refused_with_its_number() {
    for (line, problem) in [
        ("a b", "expected an item, but found `a b`"),
        ("-P[a]b]", "expected an item, but found `b]`"),
        ("-Q[a]", "expected an item"),
        ("-P a", "no `[` follows -P"),
        (r"-P[a\]", "-P is not closed"),
        (r"-P[[\{TEST}]", "-P holds a bare `[`"),
        (r"-P[\{TEST}\{NEXT}]", r"`\{NEXT}]` starts with no known macro"),
        ("-P[$a 'b]", "`$a 'b` leaves a quote open"),
        ("-I[a] -I[b]", "the test has -I twice"),
        ("-O[ ]", "-O names no file"),
        ("-F[a]", "-F does not hold two names"),
        ("-F[a|../../b]", "the output `../../b` lies outside outputs/"),
        ("-O[/b]", "the output `/b` lies outside"),
        ("-X[gone.sh]", "the script `gone.sh` is not in"),
        ("setenv A b c", "A is given several words"),
        (&format!("-P[{}]", "x".repeat(200_000)), "an argument or the test's script passes"),
    ] {
        assert_refused(with_plan(&format!("-P[ok]\n\n{line}\n")), &format!("plan:3: {problem}"));
    }
    assert_refused(with_plan("setenv A b\n"), "holds no test");
    assert_refused(
        after("sed -i 4s/-I/-i/ info/v1/*v0.universe"),
        "v0.universe:4: expected an item",
    );
}

#[test]
fn an_incomplete_object_is_told_what_it_lacks() {
    for (script, problem) in [
        ("rm -r inputs", "sift/inputs: this copy of the object lacks its inputs: all 6 files"),
        ("rm -r inputs/*; touch inputs/CONTENTS", "lacks its inputs"),
        ("rm $seeded/v2/FaultSeeds.h", "v2: lacks FaultSeeds.h"),
        ("rm $seeded/v2/sift.c", "v2: holds no C file that defines main"),
        (
            "sed -i s/C_2/C_3/ $seeded/v2/FaultSeeds.h",
            ".h:3: no source of this release mentions F_C_3",
        ),
        ("rm -r info testplans.alt/v2", "testplans.alt: holds no plan"),
        ("echo > info/v2/fault-matrix.x", "fault-matrix.x:1: expected `N listversions`"),
    ] {
        assert_refused(after(script), problem);
    }
    assert_refused(with_plan("-P[/home/a/sift/inputs/a.txt]"), "such as /home/a/sift/inputs/a.txt");
    assert_refused(
        after("sed -i s/^v3:/v4:/ info/v2/*").unwrap()[1].fault_matrix(),
        "no column v3",
    );
    let choices = Choices { release: Some("v3".into()), ..Choices::default() };
    assert_refused(chosen(&choices, ""), "name one of v1, v2");
}

#[test]
fn a_renamed_or_packed_object_gives_its_tests_the_same_folder() {
    let folder = copy();
    shell(folder.path(), "mv sift \"it's 1.0\"; tar czf packed.tgz \"it's 1.0\"");
    let expected = after("").unwrap().remove(1);
    let script = expected.inputs.get(Path::new("sift/testplans.alt/testscripts/keep.sh"));
    assert!(matches!(script, Some(Entry::File { executable: true, .. })));
    for name in ["it's 1.0", "packed.tgz"] {
        let subject =
            catalog::open(&folder.path().join(name), &Choices::default()).unwrap().remove(1);
        assert_eq!(
            (subject.name.as_str(), subject.programs[0].as_str()),
            ("it's 1.0", "../source/sift.exe")
        );
        assert_eq!((&subject.inputs, &subject.tests), (&expected.inputs, &expected.tests));
    }
}

#[test]
fn a_script_takes_sirs_steps_in_order_and_keeps_the_shells_own_words_out() {
    let plan = "-X[make.sh 5] -x[make.sh] -F[../inputs/made|moved] -P[3] -s[enter.sh place=deep/..] -S[make.sh 1]";
    let subject = with_plan(plan).unwrap();
    let (folder, script) = (TempDir::new().unwrap(), subject.tests[0].script.as_ref().unwrap());
    subject.inputs.write_to(folder.path()).unwrap();
    fs::write(folder.path().join("test"), script).unwrap();
    let run = r#"cd sift; rm source/sift.exe
        printf '#!/bin/sh\ncat made; echo "$@" >&2; kill -SEGV $$' > source/sift.exe; chmod +x source/*
        top=$(cd ..; pwd); cd scripts; ulimit -c 0; sh "$top/test" "$top" 2>&1
        cat ../outputs/t1 ../outputs/moved ../inputs/made"#;
    assert_eq!(shell(folder.path(), run), b"1\n3\n1\n5\n");
}
