//! The two engines against each other, and against gcc and gcov used by hand.

use std::collections::BTreeSet;

use crate::lab::{Lab, assert_has};

#[test]
fn the_engines_give_the_same_verdicts_and_spectra() {
    let lab = Lab::new();
    let mut commands = vec!["verdicts WORDSCORE".to_owned()];
    for version in ["golden", "v3", "v4"] {
        let spectra = |level| format!("spectra WORDSCORE --version {version} --level {level}");
        commands.extend(["statement", "branch", "function"].map(spectra));
    }
    for command in commands {
        let mut fast = lab.csv(&command);
        assert!(fast.len() >= 40);
        // Only the fast engine repairs the coverage of a crash.
        let mut gcov = lab.csv(&format!("{command} --engine gcov"));
        let crashed = gcov.iter().filter(|row| row.last().unwrap() == "recovered");
        let crashed = BTreeSet::from_iter(crashed.map(|row| row[0].clone()));
        assert_eq!(crashed.is_empty(), !command.contains("v4"));
        for rows in [&mut fast, &mut gcov] {
            rows.retain(|row| !crashed.contains(&row[0]));
        }
        assert_eq!(fast, gcov, "{command}");
    }
}

#[test]
fn statement_spectra_are_those_of_a_plain_coverage_build() {
    let lab = Lab::new();
    let bundled = concat!(env!("CARGO_MANIFEST_DIR"), "/subjects/ledger");
    let by_hand = lab.shell(&format!(
        r#"cp '{bundled}/ledger.c' . && gcc --coverage -c ledger.c && gcc --coverage ledger.o -o ledger
        head -n 40 '{bundled}/tests.txt' | while IFS= read -r test; do
            n=$((${{n:-0}} + 1)); rm -f ledger.gcda; bash -c "./ledger $test" >/dev/null 2>&1 </dev/null || true
            gcov -t ledger.c | awk -F: -v n=$n '$1 + 0 > 0 {{ print n "," $2 + 0 }}'
        done"#
    ));
    let ours = lab.csv("spectra ledger");
    let ours = ours
        .iter()
        .filter(|row| row[0].parse::<u32>().unwrap() <= 40)
        .map(|row| format!("{},{}", row[0], row[2]));
    assert_eq!(ours.collect::<Vec<_>>(), by_hand.lines().collect::<Vec<_>>());
    assert!(by_hand.lines().count() > 1000);
}

#[test]
fn the_environment_name_and_addresses_are_fixed() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        extern char **environ;
        int global;
        int main(int argc, char **argv) {
            int local, unset[64], sum = 0;
            for (local = 0; local < 64; local++) sum += unset[local];
            printf("%p %p %p %d\n", (void *)&global, (void *)&local, (void *)argv[0], sum);
            if (argv[0][0] != 's' || getenv("SECRET") || getenv("FAULTLAB_SERVER") || !getenv("GIVEN")) return 1;
            return 0;
        }"#;
    let lab = Lab::with_subject(source, "a\nb\n", "tests.env.GIVEN = '1'", 1);
    let said = crate::lab::Outcome::of(lab.command("verdicts s --format csv").env("SECRET", "1"));
    assert!(!said.stderr.contains("flaky") && !said.stderr.contains("slower"), "{}", said.stderr);
    assert_eq!(said.stdout, "version,test,verdict,ending\nv1,1,pass,exit 0\nv1,2,pass,exit 0\n");
}

#[test]
fn a_difference_from_gcov_is_said_once_and_gcov_makes_the_runs() {
    let lab = Lab::with_subject(
        "int main(int c, char **v) {\n if (c > 5)\n  return 1;\n return 0;\n}\n",
        "a\n",
        "",
        0,
    );
    let lab = with_lying_gcov(lab);
    for runs_are_stored in [false, true] {
        let said = lab.ok("spectra s --cc bin/gcc --format csv");
        assert_eq!(said.stderr.matches("warning").count(), 1, "{}", said.stderr);
        assert_has(
            &said.stderr,
            &["the gcov engine runs the tests", "test 1", "coverage at p.c:3"],
        );
        assert_eq!(said.stderr.contains("made"), !runs_are_stored);
        assert_has(&said.stdout, &["1,p.c,3,"]);
    }
}

#[test]
fn children_and_threads_count_towards_their_test() {
    let source = "#include <pthread.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
        void *work(void *p) {\n  return p;\n}\n\
        int main(int c, char **v) {\n  pthread_t t;\n  if (!fork())\n    execl(\"/bin/true\", \"true\", (char *)0);\n\
        wait(0);\n  pthread_create(&t, 0, work, 0);\n  return pthread_join(t, 0);\n}\n";
    let lab = Lab::with_subject(source, "a\n", "build.flags = ['-pthread']", 0);
    let covered = lab.csv("spectra s");
    let lines: BTreeSet<u32> = covered.iter().map(|row| row[2].parse().unwrap()).collect();
    assert_eq!(lines, BTreeSet::from([4, 5, 7, 9, 10, 11, 12, 13]));
}

#[test]
fn nothing_that_a_test_does_to_memory_reaches_the_next() {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/mman.h>
        char data[8192] __attribute__((aligned(4096))) = {1};
        static __thread int local;
        static int built;
        __attribute__((constructor)) static void build(void) { built++; }
        int deep(int n, int mark) {
            volatile int frame[1024];
            int before = frame[0] == 77;
            frame[0] = mark;
            return before + (n ? deep(n - 1, mark) : 0);
        }
        int main(int argc, char **argv) {
            char *small = malloc(100000), *more = malloc(100000);
            int dirt = deep(200, 77) + data[1]++ + local++ + small[5000]++ + more[5000]++ + built - 1;
            dirt += (rand() != 1804289383) + (getenv("LEFT") != 0);
            setenv("LEFT", "1", 1);
            if (argv[1][0] == 'm') memset(malloc(1 << 24), 1, 1 << 24);
        #ifdef MAPS
            if (argv[1][0] == 'p') mprotect(data, 4096, PROT_READ);
            if (argv[1][0] == 'f') mmap(data, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, 0, 0);
        #endif
            if (argv[1][0] == 'w') for (;; dirt++) data[dirt] = 65;
            return dirt;
        }"#;
    for (spoiler, ending) in
        [("n", "exit 0"), ("m", "exit 0"), ("p", "exit 0"), ("f", "exit 0"), ("w", "signal 11")]
    {
        let flags = if "pf".contains(spoiler) { "build.flags = ['-DMAPS']" } else { "" };
        let lab = Lab::with_subject(source, &format!("a\nb\n{spoiler}\nc\nd\n"), flags, 1);
        let endings: Vec<_> =
            lab.csv("verdicts s -j 1").into_iter().map(|cell| cell[3].clone()).collect();
        assert_eq!(endings, ["exit 0", "exit 0", ending, "exit 0", "exit 0"], "{spoiler}");
    }
}

#[test]
fn a_difference_that_undefined_behaviour_explains_is_a_warning() {
    let source = "int table[2];\nint main(int c, char **v) {\n if (table[c] == 12345)\n  return 1;\n return 0;\n}\n";
    let lab = with_lying_gcov(Lab::with_subject(source, "a\n", "", 0));
    for _ in ["made", "stored"] {
        let said = lab.ok("collect s --cc bin/gcc").stderr;
        assert_has(&said, &["the engines differ", "undefined behaviour", "run to run: 1\n"]);
    }
}

/// Adds `bin/gcc`, whose gcov says that every line ran.
fn with_lying_gcov(lab: Lab) -> Lab {
    lab.write("bin/gcc", "#!/bin/sh\nexec gcc \"$@\"\n");
    lab.write("bin/gcov", "#!/bin/sh\ngcov \"$@\" | sed 's/#####/    1/'\n");
    lab.shell("chmod +x bin/*");
    lab
}
