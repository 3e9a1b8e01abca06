//! Old C, several units, and tools that are missing or do not match.

use crate::lab::{Lab, assert_has};

#[test]
fn k_and_r_code_builds_without_flags() {
    let source = "#include <stdio.h>\n#include <string.h>\n\
        int restrict, bool;\nchar *strchr();\nint index;\n\
        getline(s) char *s; { return s[0]; }\n\
        main(argc, argv) char **argv; {\n\
          char *zone = (char *) getenv(\"TZ\");\n\
          double half = atof(\"0.5\");\n\
        #ifdef V1\n  if (getline(zone) == 'U' && half == 0.5) puts(\"right\");\n#endif\n\
          exit(0);\n}\n";
    let cells = Lab::with_subject(source, "a\n", "", 1).csv("verdicts s");
    assert_eq!(cells, [["v1", "1", "fail", "exit 0"]]);
}

#[test]
fn coverage_spans_units_and_headers() {
    let lab = Lab::with_subject(
        "#include \"inc/h.h\"\nint other(void);\nint main(void) { return sign(2) + other(); }\n",
        "a\n",
        "build.files = ['p.c', 'sub/p.c', 'data.c']",
        0,
    );
    lab.write(
        "s/inc/h.h",
        "static int sign(int x) {\n  if (x < 0)\n    return -1;\n  return 1;\n}\n",
    );
    lab.write("s/sub/p.c", "#include \"../inc/h.h\"\nextern int table[];\nint other(void) { return sign(table[0]); }\n");
    lab.write("s/data.c", "int table[] = {-2};\n");
    for engine in ["fast", "gcov"] {
        let covered = lab.csv(&format!("spectra s --engine {engine}"));
        let covered: Vec<_> = covered.iter().map(|row| format!("{}:{}", row[1], row[2])).collect();
        assert_eq!(
            covered,
            ["inc/h.h:1", "inc/h.h:2", "inc/h.h:3", "inc/h.h:4", "p.c:3", "sub/p.c:3"]
        );
    }
}

#[test]
fn the_c_library_does_not_run_a_subjects_own_functions() {
    let source = "#include <stdio.h>\nunsigned long strlen(const char *s) {\n  return 0;\n}\n\
        int poll(void) { return 0; }\nint main(int c, char **v) { return puts(v[1]) < 0; }\n";
    let covered = Lab::with_subject(source, "word\n", "", 0).csv("spectra s --level function");
    assert_eq!(covered, [["1", "p.c", "6", "main", "exact"]]);
}

#[test]
fn a_library_that_is_only_shared_links_and_its_change_is_seen() {
    let lab = Lab::new();
    let outside = tempfile::tempdir_in(crate::lab::VISIBLE).unwrap();
    let folder = outside.path().display();
    let build = |value| {
        lab.shell(&format!("echo 'int f(void) {{ return {value}; }}' | gcc -shared -fPIC -xc - -o '{folder}/libf.so'"))
    };
    lab.write(
        "s/subject.toml",
        format!(
            "build.libs = ['-L{folder}', '-lf', '-Wl,-rpath,{folder}']\n[[version]]\ndefine = ['V']"
        ),
    );
    lab.write("s/p.c", "int f(void);\nint main(void) { return f(); }\n");
    lab.write("s/tests.txt", "a\n");
    for value in [3, 4] {
        build(value);
        assert_eq!(lab.csv("verdicts s")[0][3], format!("exit {value}"));
    }
}

#[test]
fn a_version_that_does_not_build_is_named_with_the_compilers_words() {
    let lab = Lab::with_subject(
        "int main(void) {\n#ifdef V2\n  return nothing;\n#endif\n  for (int i = 0; i < 1;) return 0;\n}\n",
        "a\n",
        "",
        2,
    );
    assert_has(
        &lab.error("collect s"),
        &["v2 does not build", "p.c:3:", "'nothing' undeclared", "cure:"],
    );
    lab.write(
        "s/p.c",
        "int absent(void);\nint main(void) {\n  for (int i = 0; i < 1;) return absent();\n}\n",
    );
    assert_has(
        &lab.error("collect s"),
        &["golden does not build", "undefined reference to `absent'"],
    );
}

#[test]
fn missing_and_mismatched_tools_get_a_cure() {
    let lab = Lab::new();
    assert_has(&lab.ok("doctor").stdout, &["both engines agree"]);
    lab.write("bin/gcc", "#!/bin/sh\necho 'gcc version 99.1.0 (Test)' >&2\n");
    lab.write("bin/clang", "#!/bin/sh\necho 'clang version 19.1.0' >&2\n");
    lab.shell("chmod +x bin/*");
    for command in ["doctor", "collect ledger"] {
        assert_has(
            &lab.error(&format!("{command} --cc no-such-gcc")),
            &["cannot find the compiler", "apt install gcc"],
        );
        assert_has(
            &lab.error(&format!("{command} --cc bin/gcc")),
            &["is GCC 99.1, but", "put gcov 99.1 beside"],
        );
        assert_has(&lab.error(&format!("{command} --cc bin/clang")), &["is not GCC"]);
    }
}

#[test]
fn a_main_that_returns_no_value_fails_no_test_by_its_exit_code() {
    let body = "{\n#ifdef V1\n  if (v[1][0] == '2') puts(\"x\");\n  if (v[1][0] == '3') exit(3);\n#endif\n}\n";
    for (header, settings) in [
        ("void main(int c, char **v)", ""),
        ("main(c, v) char **v;", "build.flags = ['-w', '-ansi']"),
    ] {
        let lab = Lab::with_subject(
            &format!("#include <stdio.h>\n#include <stdlib.h>\n{header} {body}"),
            "1\n2\n3\n",
            settings,
            1,
        );
        assert_eq!(lab.failures("s"), ["v1:2", "v1:3"], "{header}");
    }
}

#[test]
fn a_program_holds_no_trace_of_where_it_was_built() {
    let source = "#define _GNU_SOURCE\n#include <string.h>\nextern char __executable_start[], edata[];\n\
        int main(void) { return !!memmem(__executable_start, edata - __executable_start, strcat((char[9]){'-', 's'}, \"cratch\"), 8); }";
    let lab = Lab::with_subject(source, "a\n", "", 1);
    assert_eq!(lab.csv("verdicts s")[0][3], "exit 0");
}
