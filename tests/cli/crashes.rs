//! The coverage of runs that end badly.

mod generator;
mod twin;

use std::collections::BTreeMap;

use crate::lab::{Lab, assert_has};

/// For each test, its quality and the lines that it covered, which gcov must agree on where it is sure.
fn lines(lab: &Lab) -> Vec<String> {
    let [ours, gcovs] = ["fast", "gcov"].map(|engine| {
        let mut tests = BTreeMap::<u32, String>::new();
        for row in lab.csv(&format!("spectra s --engine {engine}")) {
            *tests.entry(row[0].parse().unwrap()).or_insert(row[4].clone()) +=
                &format!(" {}", row[2]);
        }
        Vec::from_iter(tests.into_values())
    });
    for (ours, gcovs) in ours.iter().zip(&gcovs).filter(|it| it.0.starts_with("exact")) {
        assert!(ours == gcovs || !gcovs.starts_with("exact"), "{ours} against {gcovs}");
    }
    ours
}

/// How each test ends under faultlab, which must be how it ends in a plain build.
fn assert_plain_endings(lab: &Lab, expected: &[&str], engines: &[&str]) {
    let plain = lab.shell(
        r#"gcc -w -no-pie -fno-pie -fno-stack-protector s/p.c -o plain; ulimit -c 0
        while read -r test; do
            code=0; env -i ./plain $test >/dev/null 2>&1 || code=$?
            if [ $code -gt 128 ]; then echo signal $((code - 128)); else echo exit $code; fi
        done < s/tests.txt"#,
    );
    assert_eq!(plain.lines().collect::<Vec<_>>(), expected);
    for engine in engines {
        let cells = lab.csv(&format!("verdicts s --engine {engine}"));
        assert_eq!(cells.iter().map(|cell| &cell[3]).collect::<Vec<_>>(), expected, "{engine}");
    }
}

#[test]
fn a_broken_heap_or_a_full_stack_changes_no_ending() {
    let source = "#include <stdlib.h>\n#include <string.h>\n\
        int dive(int n) { return dive(n + 1) + 1; }\n\
        int main(int c, char **v) {\n\
          char *p = malloc(24);\n\
          if (*v[1] == 'd')\n\
            return dive(0);\n\
          memset(p, 65, 64);\n\
          if (*v[1] == 'm')\n\
            p = malloc(5000);\n\
          return 0;\n}\n";
    let lab = Lab::with_subject(source, "d\nm\nquiet\n", "", 1);
    // In a build with coverage, libgcov trips over the broken heap of the last.
    assert_plain_endings(&lab, &["signal 11", "signal 6", "exit 0"], &["fast"]);
    assert_eq!(lines(&lab), ["exact 3 4 5 6 7", "exact 4 5 6 8 9 10", "exact 4 5 6 8 9 11"]);
}

#[test]
fn an_overrun_array_changes_no_ending_and_reaches_no_counter() {
    let source = "#include <stdlib.h>\nint table[4];\n\
        int main(int c, char **v) {\n\
          int n = atoi(v[1]);\n\
          while (n-- > 0)\n\
            table[n] = 1000;\n\
          if (c > 2)\n\
            return 1;\n\
          return 0;\n}\n";
    let lab = Lab::with_subject(source, "4\n8\n100000000\n", "", 1);
    assert_plain_endings(&lab, &["exit 0", "exit 0", "signal 11"], &["fast", "gcov"]);
    assert_eq!(lines(&lab), ["exact 3 4 5 6 7 9", "exact 3 4 5 6 7 9", "exact 3 4 5 6"]);
}

#[test]
fn overwritten_counters_make_the_coverage_missing() {
    let source = "#include <string.h>\n\
        extern char __faultlab_shared[] __attribute__((weak));\nchar table[4] = {1};\n\
        int main(int c, char **v) {\n\
          char *p = table;\n\
          if (*v[1] == 'u') for (;;) *p-- = v[1][1];\n\
          if (*v[1] == 'c') __faultlab_shared[512 + 5] = 1;\n\
          if (*v[1] == 'h') memset(__faultlab_shared, 1, 100);\n\
          return 126;\n}\n";
    let lab = Lab::with_subject(source, "u\nuA\nc\nh\nnone\n", "", 0);
    assert_eq!(lines(&lab), ["missing ", "missing ", "missing ", "missing ", "exact 4 5 6 7 8 9"]);
}

#[test]
fn a_subjects_own_handler_is_followed() {
    let source = "#include <signal.h>\n#include <unistd.h>\nint *bad, g;\n\
        void stop(int s) { if (s == SIGSEGV) _exit(9); }\n\
        int pick(int k) {\n\
          k += *bad;\n\
          if (!k)\n\
            g = getpid();\n\
          return g;\n}\n\
        int main(int c, char **v) {\n\
          if (signal(SIGSEGV, stop) != SIG_DFL || signal(SIGSEGV, stop) != stop) return 1;\n\
          if (*v[1] == 'u') return signal(SIGUSR1, stop), raise(SIGUSR1);\n\
          if (*v[1] == 'd') signal(SIGSEGV, SIG_DFL);\n\
          return pick(1);\n}\n";
    let lab = Lab::with_subject(source, "caught\nuser\ndefault\n", "", 1);
    assert_plain_endings(&lab, &["exit 9", "exit 0", "signal 11"], &["fast", "gcov"]);
    let found = lines(&lab);
    assert_eq!(found[..2], ["exact 4 5 6 11 12 13 14 15", "exact 4 11 12 13"]);
    assert!(found[2].starts_with("recovered"), "{found:?}");
}

#[test]
fn a_crash_is_placed_in_a_prologue_a_header_or_a_namesake() {
    let source = "#include <setjmp.h>\n#include \"é.h\"\njmp_buf back;\nint other(int *);\n\
        static int big(int n)\n{\n\
          char huge[1 << 24];\n\
          return huge[n];\n}\n\
        int main(int c, char **v) {\n\
          void *next[] = {&&first, &&second};\n\
          if (*v[1] == 'b') return big(1);\n\
          if (*v[1] == 'o') return get(&c) + other(0);\n\
          if (!setjmp(back)) longjmp(back, 1);\n\
          goto *next[c - 1];\n\
          first: c++;\n\
          second: c += *(int *)0;\n\
          return c;\n}\n";
    let lab = Lab::with_subject(source, "b\no\njump\n", "build.files = ['p.c', 'q.c']", 0);
    lab.write("s/é.h", "static int get(int *p) {\n  int x = *p;\n  return x;\n}\n");
    lab.write(
        "s/q.c",
        "#include \"é.h\"\nint other(int *p) {\n  int x = get(p);\n  return x;\n}\n",
    );
    assert_eq!(
        lines(&lab),
        ["exact 5 10 11 12", "exact 10 11 12 13 2 3 1 2 3", "exact 10 11 12 13 14 15 17"]
    );
}

#[test]
fn what_cannot_be_known_is_not_called_exact() {
    let source = "#include <signal.h>\n#include <unistd.h>\n\
        int leap(void) { return ((long *)__builtin_frame_address(0))[1] = 64; }\n\
        int split(void) { return fork() ? *(volatile int *)0 : pause(); }\n\
        int main(int c, char **v) {\n\
          if (*v[1] == 'k') raise(SIGKILL);\n\
          if (*v[1] == 'l') leap();\n\
          if (*v[1] == 's') split();\n\
          return *(volatile int *)0;\n}\n";
    let lab = Lab::with_subject(source, "k\nl\ns\nplain\n", "#flags", 0);
    let qualities = || -> Vec<String> {
        let rows = lab.csv("spectra s --level function").into_iter();
        rows.filter(|row| row[3] == "main").map(|row| row[4].clone()).collect()
    };
    assert_eq!(qualities(), ["recovered", "recovered", "recovered", "exact"]);
    lab.write("s/subject.toml", "build.flags = ['-O1']");
    let rows = lab.csv("spectra s");
    assert!(!rows.is_empty() && rows.iter().all(|row| row[4] == "recovered"), "{rows:?}");
}

#[test]
fn files_of_a_future_release_are_left_to_gcov() {
    let source = "int main(int c, char **v) {\n if (c > 2)\n  return *(int *)0;\n return 0;\n}\n";
    let lab = Lab::with_subject(source, "a\na b\n", "", 1);
    // The compiler swaps the first letter of each .gcno's version for a Z, and its gcov swaps it back.
    let stamp = |letter| format!("printf {letter} | dd of=$f bs=1 seek=7 conv=notrunc 2>/dev/null");
    let gcc = format!("gcc \"$@\" || exit\nf=../0.gcno\n[ ! -f $f ] || {}", stamp("Z"));
    let gcov = format!("for f; do [ ! -f $f ] || {}; done\nexec gcov \"$@\"", stamp("B"));
    lab.write("bin/gcc", format!("#!/bin/sh\n{gcc}\n"));
    lab.write("bin/gcov", format!("#!/bin/sh\n{gcov}\n"));
    lab.shell("chmod +x bin/*");
    let said = lab.ok("collect s --cc bin/gcc").stderr;
    assert_eq!(said.matches("the gcov engine runs the tests").count(), 1, "{said}");
    assert_has(&said, &["is not supported"]);
    let rows = lab.csv("spectra s --cc bin/gcc");
    assert_eq!(rows[..3], lab.csv("spectra s")[..3]);
    assert!(rows.len() > 3 && rows[3..].iter().all(|row| row[4] == "recovered"), "{rows:?}");
}
