//! Projects with a build command of their own: make, a configure script, and CMake.

use std::collections::BTreeSet;

use crate::lab::{Lab, VISIBLE, assert_has, snapshot};

const MAKEFILE: &str = "all:\n\t$(MAKE) -C lib\n\t$(MAKE) -C src\n";
const LIB_MAKEFILE: &str = "CFLAGS = -O2 -Wall -Werror -MMD -flto -D_FORTIFY_SOURCE=2 -I../include -DSTEP=2\n\
    libsum.a: both.o spare.o\n\tar rcs $@ $^\nboth.o: sum.o sign.o\n\tld -r $^ -o $@\n";
const SRC_MAKEFILE: &str = "CFLAGS = -O2 -I../include\n\
    calc: main.o ../lib/libsum.a\n\t$(CC) -s main.o -L../lib -lsum -o tmp && mv tmp $@\n\
    main.o: word.h\nword.h: word.txt\n\tsed 's/.*/#define WORD \"&\"/' $< > $@\n";
const HEADER: &str = "#define LIMIT 10\nint sum(int), sign(int), spare(int);\n\
    static inline int twice(int x) {\n  return 2 * x;\n}\n";
const SUM: &str = "#include \"sum.h\"\nint sum(int n) {\n  int total = 0;\n  \
    for (int i = 0; i < n && i < LIMIT; i += STEP)\n    total += i;\n  return total;\n}\n";
const SIGN: &str = "int sign(int n) {\n  if (n < 0)\n    return -1;\n  return 1;\n}\n";
const MAIN: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include \"sum.h\"\n#include \"word.h\"\n\
    int main(int argc, char **argv) {\n  int n = 0;\n  if (argc > 1)\n    n = atoi(argv[1]);\n  \
    else if (scanf(\"%d\", &n) != 1)\n    return 2;\n  if (n == 99)\n    puts(WORD);\n  \
    printf(\"%d\\n\", n < 0 ? twice(sign(n)) : sum(n));\n  return 0;\n}\n";
const PLAN: &str =
    "5\n-3\n$ calc 99\n$ calc 7 | calc\n$ calc -1 > out; calc < /dev/null; cat out\n";

/// Recursive make with an archive, a partial link and a generated header.
fn made(settings: &str) -> Lab {
    let lab = Lab::new();
    let build = "[build]\nsource = 'code'\ncommand = 'make'\nprograms = ['src/calc']";
    lab.write("s/subject.toml", format!("{build}\n{settings}"));
    for (name, text) in [
        ("tests.txt", PLAN),
        ("code/Makefile", MAKEFILE),
        ("code/include/sum.h", HEADER),
        ("code/lib/Makefile", LIB_MAKEFILE),
        ("code/lib/sum.c", SUM),
        ("code/lib/sign.c", SIGN),
        ("code/lib/spare.c", "int spare(int n) {\n  return n + 1;\n}\n"),
        ("code/src/Makefile", SRC_MAKEFILE),
        ("code/src/main.c", MAIN),
        ("code/src/word.txt", "many\n"),
    ] {
        lab.write(&format!("s/{name}"), text);
    }
    lab
}

/// A version that replaces `old` with `new` in a file of `s/code`.
fn add_version(lab: &Lab, name: &str, file: &str, old: &str, new: &str) {
    let copy = format!("s/{name}/{file}");
    lab.write(&copy, lab.read(&format!("s/code/{file}")));
    lab.edit(&copy, old, new);
    let manifest = lab.read("s/subject.toml");
    lab.write("s/subject.toml", format!("{manifest}\n[[version]]\nfolder = '{name}'\n"));
}

/// The lines that a test covers, on which both engines must agree.
fn covered(lab: &Lab, arguments: &str, test: usize) -> BTreeSet<String> {
    let [fast, gcov] =
        ["fast", "gcov"].map(|it| lab.csv(&format!("spectra {arguments} --engine {it}")));
    // Only the fast engine repairs the coverage of a crash.
    let is_crash = |row: &Vec<String>| row[0] == test.to_string() && row[4] == "recovered";
    let of_test = |rows: &[Vec<String>]| {
        Vec::from_iter(rows.iter().filter(|row| row[0] == test.to_string()).cloned())
    };
    assert!(of_test(&fast) == of_test(&gcov) || gcov.iter().any(is_crash), "{fast:?}\n{gcov:?}");
    assert!(!fast.iter().any(is_crash));
    let own = fast.iter().filter(|row| row[0] == test.to_string());
    own.map(|row| format!("{}:{}", row[1], row[2])).collect()
}

fn files(lines: &BTreeSet<String>) -> Vec<&str> {
    let files = lines.iter().map(|line| line.rsplit_once(':').unwrap().0);
    BTreeSet::from_iter(files).into_iter().collect()
}

#[test]
fn coverage_is_that_of_a_plain_build_under_gcov() {
    let lab = made("");
    lab.shell(
        "cp -r s/code plain; cd plain; echo '#define WORD \"many\"' > src/word.h
         gcc --coverage -Iinclude -DSTEP=2 -c lib/sum.c lib/sign.c src/main.c; gcc --coverage *.o -o calc",
    );
    for (line, test) in PLAN.lines().zip(1..) {
        let command = line.strip_prefix("$ ").map_or(format!("calc {line}"), str::to_owned);
        let expected = lab.shell(&format!(
            "cd plain; rm -f *.gcda; (set +e; PATH=$PWD:$PATH; {command}) > /dev/null
             gcov -t *.gcno | awk -F: '$3 == \"Source\" {{ f = $4 }} $1 ~ /[0-9]/ {{ print f \":\" $2 + 0 }}'"
        ));
        assert_eq!(
            covered(&lab, "s", test),
            expected.lines().map(str::to_owned).collect(),
            "{line}"
        );
    }
}

#[test]
fn a_version_may_change_anything() {
    let lab = made("");
    add_version(&lab, "unit", "lib/sign.c", "return -1", "return 0");
    add_version(&lab, "header", "include/sum.h", "10", "50");
    add_version(&lab, "flag", "lib/Makefile", "STEP=2", "STEP=1");
    add_version(&lab, "generated", "src/word.txt", "many", "few");
    add_version(&lab, "member", "lib/sign.c", "return -1", "{ int spare(int); return spare(n); }");
    let failures = ["v1:2", "v1:5", "v2:3", "v2:4", "v3:1", "v3:3", "v3:4", "v4:3", "v5:2", "v5:5"];
    assert_eq!(lab.failures("s"), failures);
    assert!(covered(&lab, "s --version v5", 2).contains("lib/spare.c:2"));
    assert_has(&lab.ok("localize s --version v1").stdout, &["lib/sign.c", "return 0;"]);
    assert_has(&lab.ok("rerun s --version v4 --test 3").stdout, &["many", "few"]);
}

#[test]
fn code_that_a_script_derives_from_a_compiled_file_follows_its_changes() {
    for script in [
        "sed s/OLD/NEW/ ops.h > table.h",
        "awk '{ sub(/OLD/, \"NEW\"); print }' < ops.h > table.h",
        "cp ops.h copy; sed s/OLD/NEW/ copy > table.h",
        "echo '#define NEW' $(echo OLD | gcc -E -P -include ops.h -) > table.h",
    ] {
        let lab = Lab::new();
        lab.write("s/subject.toml", "[build]\nsource = 'code'\ncommand = 'sh build'\n");
        lab.write("s/tests.txt", "a\n");
        lab.write("s/code/build", format!("{script}\ngcc p.c -o p\n"));
        lab.write("s/code/ops.h", "#define OLD 1\n");
        let includes = "#include \"ops.h\"\n#include \"table.h\"\n";
        lab.write("s/code/p.c", format!("{includes}int main(void) {{ return OLD + 10 * NEW; }}\n"));
        add_version(&lab, "ops", "ops.h", "1", "2");
        assert_eq!(lab.csv("verdicts s"), [["v1", "1", "fail", "exit 22"]], "{script}");
    }
}

#[test]
fn a_change_to_a_header_or_library_from_outside_outdates_the_runs() {
    let folder = tempfile::tempdir_in(VISIBLE).unwrap();
    let outside = folder.path().display();
    let source = "#include <far.h>\nint main(void) { return NEAR + far(); }\n";
    let settings = format!("build.command = 'gcc -I{outside} p.c -L{outside} -lfar -o p'");
    let lab = Lab::with_subject(source, "a\n", &settings, 0);
    let header = |value| format!("echo 'int far(void); enum {{ NEAR = {value} }};' > far.h");
    let library = |value| {
        format!(
            "echo 'int far(void) {{ return {value}; }}' | gcc -xc -c - -o f.o; ar rcs libfar.a f.o"
        )
    };
    lab.shell(&format!("cd {outside}; {}", header(1)));
    for change in [library(10), header(22), library(30)] {
        lab.shell(&format!("cd {outside}; {change}"));
        assert_eq!([lab.runs_made("s"), lab.runs_made("s")], [2, 0], "{change}");
    }
    lab.write("file", "");
    assert_has(&lab.error("collect s --store file"), &["the store"]);
}

#[test]
fn one_call_may_assemble_several_files() {
    let source = "extern int a, b;\nint main(void) { return a + b; }\n";
    let lab = Lab::with_subject(source, "x\n", "build.command = 'gcc p.c a.s b.s -o p'", 1);
    for (name, value) in [("a", 1), ("b", 2)] {
        lab.write(&format!("s/{name}.s"), format!(".data\n.globl {name}\n{name}: .long {value}\n"));
    }
    assert_eq!(lab.csv("verdicts s")[0][3], "exit 3");
}

#[test]
fn faults_seeded_into_the_source_folder_are_no_part_of_it() {
    let lab = made("");
    lab.ok("seed s --out s/code/seeded --count 2 --max-detection 100");
    assert_eq!([lab.runs_made("s"), lab.runs_made("s/code/seeded")], [0, 0]);
}

#[test]
fn only_what_a_change_reaches_is_compiled_and_run_again() {
    let lab = made("");
    add_version(&lab, "header", "include/sum.h", "10", "50");
    // The command cannot write to the log, so that holds faultlab's own calls alone.
    let tools = tempfile::tempdir_in(VISIBLE).unwrap();
    let (gcc, log) = (tools.path().join("gcc"), tools.path().join("log"));
    let (gcc, log) = (gcc.display(), log.display());
    lab.write(
        "gcc",
        format!("#!/bin/sh\necho \"$*\" 2>/dev/null >>{log}\nexec /usr/bin/gcc \"$@\"\n"),
    );
    lab.shell(&format!("install gcc {gcc}"));
    let collect = || {
        let runs = lab.runs_made(&format!("s --cc {gcc}"));
        let calls = lab.shell(&format!("cat {log}; rm {log}"));
        let count = |part| calls.matches(part).count();
        (runs, count("sum.c -c"), count("sign.c -c"), count(" -M ") > 0)
    };
    // Only a fresh record asks the compiler for the units' files.
    assert_eq!(collect(), (15, 2, 1, true));
    lab.write("s/code/.git/HEAD", "new");
    assert_eq!(collect(), (0, 0, 0, false));
    lab.write("s/tests.txt", format!("{PLAN}8\n"));
    assert_eq!(collect(), (3, 2, 1, false));
    for (file, old, new) in [
        ("s/code/src/word.txt", "many", "lots"),
        ("s/subject.toml", "'make'", "'make all'"),
        ("s/subject.toml", "[build]", "coverage.exclude = ['src']\n[build]"),
    ] {
        lab.edit(file, old, new);
        assert_eq!(collect().0, 18, "{new}");
    }
}

#[test]
fn a_stale_build_changes_nothing_and_is_left_alone() {
    let lab = made("");
    add_version(&lab, "generated", "src/word.txt", "many", "few");
    lab.shell("cd s/code; make; touch -d '1 hour ago' src/word.h");
    lab.edit("s/code/src/word.txt", "many", "lots");
    lab.edit("s/code/lib/sum.c", "total = 0", "total = 1000");
    lab.shell("touch -d '1 day ago' s/code/lib/sum.c");
    let before = snapshot(lab.path("s"));
    assert_has(&lab.ok("rerun s --version v1 --test 3").stdout, &["lots", "few", "1020"]);
    assert_eq!(snapshot(lab.path("s")), before);
}

#[test]
fn patterns_choose_the_files_that_count() {
    for (patterns, expected) in [
        ("include = ['lib/**']\nexclude = ['**/sum.c']", &["lib/sign.c"][..]),
        ("exclude = ['lib', 'include/*.h']", &["src/main.c"]),
        ("include = ['include']", &["include/sum.h"]),
    ] {
        let lab = made(&format!("[coverage]\n{patterns}"));
        assert_eq!(files(&covered(&lab, "s", 2)), expected);
    }
    let error = made("[coverage]\ninclude = ['*.c']").error("collect s");
    assert_has(&error, &["no C function is left to cover", "src/main.c"]);
    assert_has(&made("[coverage]\ninclude = ['/x']").error("collect s"), &["subject.toml:6"]);
}

#[test]
fn a_subject_without_a_command_has_patterns_and_shell_tests() {
    let source = "int sign(int);\nint main(int argc, char **argv) { return sign(argc - 2); }\n";
    let lab = Lab::with_subject(source, "$ s; s a\n$ true\n", "coverage.exclude = ['p.c']", 0);
    lab.write("s/sign.c", SIGN);
    assert_has(&lab.ok("collect s").stderr, &["cover nothing, so check that they call `s`: 2"]);
    assert_eq!(covered(&lab, "s", 1), (1..=4).map(|line| format!("sign.c:{line}")).collect());
}

#[test]
fn what_goes_wrong_is_explained() {
    for (old, new, parts) in [
        (
            "'make'",
            "'echo first; make absent'",
            &["fails on golden", "first", "No rule to make"][..],
        ),
        ("src/calc", "calc", &["leaves no `calc`", "\"src/calc\""]),
        ("'make'", "'make CC=/usr/bin/gcc'", &["`src/calc` is no executable that", "CC=gcc"]),
        ("'make'\nprograms = ['src/calc']", "'true'", &["links no executable"]),
        ("command = 'make'", "", &["subject.toml:4", "there is none"]),
    ] {
        let lab = made("");
        lab.edit("s/subject.toml", old, new);
        assert_has(&lab.error("collect s"), parts);
    }
    let lab = made("");
    add_version(&lab, "broken", "lib/sign.c", "return -1", "return absent");
    assert_has(&lab.error("collect s"), &["v1 does not build", "lib/sign.c:3"]);
}

#[test]
fn the_command_writes_only_to_its_copy() {
    for lab in [made(""), made("").lacking("n")] {
        let outside = tempfile::tempdir_in(VISIBLE).unwrap();
        lab.edit(
            "s/subject.toml",
            "'make'",
            &format!("'touch {}/x; make'", outside.path().display()),
        );
        assert_eq!(lab.runs_made("s"), 10);
        assert!(snapshot(outside.path()).is_empty());
    }
}

#[test]
fn probes_generators_and_other_languages_are_sorted_out() {
    let lab = Lab::new();
    for (name, text) in [
        (
            "subject.toml",
            "[build]\nsource = 'code'\ncommand = 'sh configure && make -C out'\nprograms = ['out/p']",
        ),
        ("tests.txt", "a\n"),
        (
            "code/configure",
            "echo 'int main(void) { return 0; }' > probe.c; $CC probe.c -o probe && ./probe || exit\n\
             rm probe*; mkdir out; echo '#define BASE 100' > out/config.h; cp rules out/Makefile\n",
        ),
        (
            "code/rules",
            "VPATH = ..\nAS = $(CC) -c\nCFLAGS = -include config.h\np: p.o table.o one.o two.o\n\
             gen: gen.c\n%.c: %.in gen\n\t./gen $< > $@\n",
        ),
        (
            "code/gen.c",
            "#include <stdio.h>\n#include \"step.h\"\nint main(int n, char **words) {\n  \
             printf(\"#line 1 \\\"%s\\\"\\nint table(void) { return %d; }\\n\", words[1], STEP);\n}\n",
        ),
        ("code/table.in", "a table\n"),
        ("code/step.h", "#define STEP 1\n"),
        ("code/one.s", ".data\n.globl one\none: .long 10\n"),
        ("code/two.S", ".data\n.globl two\ntwo: .long 20\n"),
        (
            "code/p.c",
            "#include \"step.h\"\nextern int one, two;\nint table(void);\n\
             int main(void) { return BASE + one + two + table(); }\n",
        ),
    ] {
        lab.write(&format!("s/{name}"), text);
    }
    add_version(&lab, "step", "step.h", "1", "2");
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "fail", "exit 132"]]);
    assert_eq!(Vec::from_iter(covered(&lab, "s", 1)), ["p.c:4", "table.in:1"]);
}

#[test]
fn a_program_replaces_the_names_that_its_shared_library_exports() {
    let command = "gcc -shared -fPIC own.c -o libown.so && gcc p.c -L. -lown -o p";
    let source = "int own(void);\nint help(void) { return 1; }\nint main(void) { return own(); }\n";
    let lab = Lab::with_subject(source, "a\n", &format!("build.command = '{command}'"), 0);
    lab.write("s/own.c", "int help(void) { return 2; }\nint own(void) { return help(); }\n");
    assert_eq!(Vec::from_iter(covered(&lab, "s", 1)), ["own.c:2", "p.c:2", "p.c:3"]);
}

#[test]
fn cmake_builds_several_programs_around_shared_libraries() {
    let lab = Lab::new();
    for (name, text) in [
        (
            "subject.toml",
            "[build]\nsource = 'code'\ncommand = 'cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build'\n\
             programs = ['build/low', 'build/high', 'build/inner']\n[coverage]\nexclude = ['frame.c']",
        ),
        ("tests.txt", "a\n$ high\n$ inner\n$ low; high\n$ high crash\n$ low; high crash\n"),
        (
            "code/CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.13)\nproject(p C)\n\
             add_library(sign SHARED sign.c)\nadd_library(frame SHARED frame.c)\n\
             target_link_libraries(frame sign m)\nforeach(name low high inner)\n\
             add_executable(${name} tests/${name}.c)\ntarget_link_libraries(${name} frame)\nendforeach()\n",
        ),
        ("code/sign.c", SIGN),
        (
            "code/frame.c",
            "#include <stdio.h>\nint value(int), sign(int);\n\
             int main(int n, char **words) { printf(\"%d\\n\", sign(value(n))); }\n",
        ),
        ("code/tests/low.c", "int value(int n) {\n  return n > 0 && n < 9 ? -5 : 0;\n}\n"),
        (
            "code/tests/high.c",
            "int value(int n) {\n  int *p = n > 1 ? 0 : &n;\n  n += *p;\n  n++;\n  return n;\n}\n",
        ),
        ("code/tests/inner.c", "#include \"../sign.c\"\nint value(int n) { return -n; }\n"),
    ] {
        lab.write(&format!("s/{name}"), text);
    }
    lab.shell("cd s/code; cmake -B build; cmake .");
    add_version(&lab, "sign", "sign.c", "return -1", "return 0");
    assert_eq!(lab.failures("s"), ["v1:1", "v1:3", "v1:4", "v1:6"]);

    let [low, high, inner, both, crash, late_crash] =
        [1, 2, 3, 4, 5, 6].map(|it| covered(&lab, "s", it));
    assert_eq!(files(&low), ["sign.c", "tests/low.c"]);
    assert_eq!(files(&inner), ["sign.c", "tests/inner.c"]);
    assert!(high.contains("sign.c:4") && !high.contains("sign.c:3"));
    assert_eq!(both, &low | &high);
    assert_eq!(crash, (1..=3).map(|line| format!("tests/high.c:{line}")).collect());
    assert_eq!(late_crash, &low | &crash);

    let decisions = lab.ok("spectra s --level mcdc --pairs").stdout;
    assert_has(&decisions, &["sign.c", "tests/low.c", "n < 9", "tests/high.c"]);

    lab.ok("seed s --out faults --count 3 --max-detection 100");
    assert_eq!(lab.csv("collect faults")[0][1], "3");
}
