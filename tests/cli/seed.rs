//! `faultlab seed`, and the subjects that it writes.

use std::collections::BTreeSet;

use crate::lab::{Lab, assert_has, snapshot};

const HEADER: &str = "static inline unsigned clamp(unsigned n) {\n  return n > 20 ? 7 : n;\n}\n";

fn lab() -> Lab {
    let plan: String = (0..12).map(|n| format!("{n}\n")).collect();
    let lab = Lab::with_subject(include_str!("../fixtures/mutable.c"), &plan, "", 0);
    lab.write("s/mutable.h", HEADER);
    lab
}

#[test]
fn each_fault_is_its_patch_and_fails_as_a_plain_build_of_it_does() {
    let lab = lab();
    let before = snapshot(lab.path("s"));
    let outcome = lab.ok("seed s --out faults --count 99 --max-detection 100 --format csv");
    assert_has(&outcome.stderr, &["and 0 act differently", "of 99 faults could be seeded"]);
    let faults = crate::lab::rows(&outcome.stdout);
    let distinct = |columns: &[usize]| {
        BTreeSet::from_iter(
            faults.iter().map(|row| Vec::from_iter(columns.iter().map(|&it| &row[it]))),
        )
    };
    assert_eq!(distinct(&[1, 2]).len(), faults.len(), "one fault a line");
    assert_eq!(
        (distinct(&[1]).len(), distinct(&[3]).len()),
        (2, 6),
        "both files and all operators"
    );
    assert_eq!(snapshot(lab.path("s")), before);

    let outputs = |folder: &str| {
        let script = format!(
            "cd {folder}; gcc -w p.c; for n in $(seq 0 11); do (set +e; ./a.out $n; echo $?) | tr '\\n' ' '; echo; done"
        );
        Vec::from_iter(lab.shell(&script).lines().map(String::from))
    };
    lab.shell("cp -r s golden");
    let (golden, mut expected) = (outputs("golden"), Vec::new());
    for fault in &faults {
        let version = &fault[0];
        lab.shell(&format!(
            "cp -r s {version}; cd {version}; patch -p1 < ../faults/faults/{version}.patch"
        ));
        let runs = outputs(version);
        let failing = Vec::from_iter((1..=12).filter(|test| runs[test - 1] != golden[test - 1]));
        assert_eq!(failing.len().to_string(), fault[5], "{fault:?}");
        expected.extend(failing.iter().map(|test| format!("{version}:{test}")));
    }
    assert_eq!(lab.runs_made("faults"), 0, "seeding has stored the runs");
    assert_eq!(lab.failures("faults"), expected);
}

#[test]
fn the_seed_and_the_range_decide_the_faults_and_the_threads_do_not() {
    let lab = lab();
    let seed = |out: &str, flags: &str| {
        lab.csv(&format!(
            "seed s --out {out} --count 4 --min-detection 15 --max-detection 50% {flags}"
        ))
    };
    let faults = seed("a", "-j 1");
    assert!(
        faults.len() == 4 && faults.iter().all(|row| (2..=6).contains(&row[5].parse().unwrap()))
    );
    assert_eq!(seed("b", "-j 3"), faults);
    assert_ne!(seed("c", "--seed 1"), faults);
    assert!(
        seed("d", "--operators Constant,deletion")
            .iter()
            .all(|row| ["constant", "deletion"].contains(&&*row[3]))
    );

    assert_eq!(seed("e", "--by-position"), faults);
    assert_eq!(snapshot(lab.path("e")).len(), 1);
    assert!(!lab.read("e/subject.toml").contains("sum"));
    assert_eq!(lab.runs_made("e"), 0, "the edits give the same sources as the patches");
    assert_eq!(lab.failures("e"), lab.failures("a"));
}

#[test]
fn a_source_with_crlf_and_blanks_in_its_name_is_patched_as_it_was_tested() {
    let lab = lab();
    lab.write("s/mon prog é.c", lab.read("s/p.c").trim_end().replace('\n', "\r\n"));
    lab.shell("rm s/p.c");
    let faults = lab.csv("seed s --out deep/down --count 3");
    lab.shell("mkdir moved; mv s deep moved");
    assert_eq!(lab.runs_made("moved/deep/down"), 0);
    let ranking = lab.csv("localize moved/deep/down --version v1");
    assert!(ranking.iter().any(|row| row[1] == faults[0][1] && row[6] == "yes"));
}

#[test]
fn other_kinds_of_subject_serve_as_a_base() {
    let lab = Lab::new();
    for (base, out) in [("WORDSCORE", "sir"), ("reflow", "bundled"), ("sir", "twice")] {
        let faults = lab.csv(&format!("seed {base} --out {out} --count 2 --max-detection 90"));
        let failing: usize = faults.iter().map(|row| row[5].parse::<usize>().unwrap()).sum();
        assert_eq!(lab.failures(out).len(), failing);
    }
}

#[test]
fn what_cannot_be_done_is_explained() {
    let lab = lab();
    assert_has(&lab.error("seed s --out s"), &["not empty", "--out"]);
    assert_has(&lab.error("seed s --out a --max-detection 5"), &["12 tests", "--max-detection"]);
    lab.write("s/p.c", "int main(void) {}\n");
    assert_has(&lab.error("seed s --out a"), &["no fault could be seeded", "0 mutants"]);
    assert!(!lab.path("a").exists());

    for (manifest, message) in [
        ("[base]\nsubject = 'nowhere'", "subject.toml:1: its base cannot be opened"),
        ("[base]\nsubject = '.'", "in a circle"),
        ("[base]\nsubject = '../s'\n[tests]\ntimeout = 1", "takes its build and tests"),
        (
            "[base]\nsubject = '../s'\n[[version]]\nedit = { at = 'p.c:1:17', length = 9, to = '' }",
            "subject.toml:4: the source has no 9 bytes",
        ),
    ] {
        lab.write("b/subject.toml", manifest);
        assert_has(&lab.error("verdicts b"), &[message]);
    }
}

#[test]
fn a_source_is_bytes_in_any_encoding_and_with_any_line_ends() {
    let source = b"#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n\
        int a = atoi(argv[1]); /* caf\xe9 */\nif (a > 5)\nputs(\"gro\xdf\");\nreturn 0; }";
    let with = |old: &str, new: &str| bstr::ByteSlice::replace(&source[..], old, new);
    for source in [
        source.to_vec(),
        with("\n", "\r\n"),
        with("\n", "\r"),
        with("caf", "\r"),
        with("caf", "\0"),
    ] {
        let lab = Lab::with_subject("", "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "", 0);
        lab.write("s/p.c", &source);
        let faults = lab.csv("seed s --out faults --count 3 --max-detection 100");
        let failures = lab.failures("faults");
        assert_eq!(faults.len(), 3);
        for fault in &faults {
            let own = failures.iter().filter(|it| it.starts_with(&fault[0]));
            assert_eq!(own.count().to_string(), fault[5], "{fault:?}");
        }
        assert!(!lab.read("faults/subject.toml").contains('\u{fffd}'));
    }
}
