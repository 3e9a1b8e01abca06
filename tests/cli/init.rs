//! `faultlab init` on small projects of each kind.

use std::process::Command;

use crate::lab::{Lab, assert_has, snapshot};

const HEADER: &str = "int twice(int n);\n";
const TWICE: &str = "#include \"twice.h\"
int twice(int n)
{
    if (n < 0)
        return 0;
    return 2 * n;
}
";
/// Doubles the number in the file that it is given.
const TOOL: &str = "#include <stdio.h>
#include \"twice.h\"
int main(int argc, char **argv)
{
    int n;
    FILE *file = argc > 1 ? fopen(argv[1], \"r\") : NULL;
    if (!file || fscanf(file, \"%d\", &n) != 1)
        return 2;
    printf(\"%d\\n\", twice(n));
    return 0;
}
";
const UNIT_TEST: &str = "#include \"twice.h\"\nint main(void) { return twice(-1); }\n";
const MAKEFILE: &str = "CFLAGS = -Iinclude
tool: src/main.o src/twice.o
\t$(CC) $^ -o $@
tests/unit: tests/unit.c src/twice.o
\t$(CC) $(CFLAGS) $^ -o $@
check: tests/unit
\ttests/unit
";

/// A library and its tool in the folder `tool`, and `more` files.
fn project(more: &[(&str, &str)]) -> Lab {
    let lab = Lab::new();
    let files = [("include/twice.h", HEADER), ("src/twice.c", TWICE), ("src/main.c", TOOL)];
    for (name, text) in files.iter().chain(more) {
        lab.write(&format!("tool/{name}"), text);
    }
    lab
}

fn tests(lab: &Lab) -> Vec<String> {
    let plan = lab.read("tool/tests.txt");
    plan.lines().filter(|it| !it.is_empty() && !it.starts_with('#')).map(String::from).collect()
}

/// Checks that the subject runs both of the library's returns, and counts only the product's code.
fn assert_covers_the_library(lab: &Lab) {
    let rows = lab.csv("spectra tool");
    for line in ["5", "6"] {
        assert!(rows.iter().any(|row| row[1] == "src/twice.c" && row[2] == line), "{rows:?}");
    }
    assert!(rows.iter().all(|row| row[1].starts_with("src/")), "{rows:?}");
}

/// CI installs every tool, so nothing is skipped there.
fn has(tool: &str) -> bool {
    Command::new(tool).arg("--version").output().is_ok() || std::env::var_os("CI").is_some()
}

#[test]
fn plain_files_get_their_samples_as_tests() {
    let lab = project(&[
        ("samples/it's 4.txt", "4"),
        ("samples/minus.txt", "-4"),
        ("vendor/spare.c", "int spare(void) { return 1; }"),
    ]);
    let before = snapshot(lab.path("tool"));
    let outcome = lab.ok("init tool");
    assert_has(&outcome.stderr, &["faultlab seed tool", "faultlab replicate"]);
    assert_has(&lab.read("tool/subject.toml"), &["\"-Iinclude\"", "\"vendor/**\""]);
    assert_eq!(tests(&lab)[..2], [r"'samples/it'\''s 4.txt'", "samples/minus.txt"]);
    assert_covers_the_library(&lab);
    let after = snapshot(lab.path("tool"));
    assert!(before.iter().all(|(name, content)| after[name] == *content));
}

#[test]
fn each_main_of_plain_files_is_a_program() {
    let lab = project(&[("tests/unit.c", UNIT_TEST), ("tests/four.txt", "4")]);
    assert_has(&lab.ok("init tool").stdout, &["tool, unit"]);
    assert_covers_the_library(&lab);
}

#[test]
fn a_makefile_gives_its_test_programs_and_the_scripts_that_pass() {
    let lab = project(&[
        ("Makefile", MAKEFILE),
        ("tests/unit.c", UNIT_TEST),
        ("tests/good.sh", "echo 4 > n && test $(../tool n) = 8"),
        ("tests/bad.sh", "../tool absent"),
    ]);
    // What an earlier build left must not hide a program.
    lab.shell("make -C tool");
    lab.ok("init tool");
    assert_has(&lab.read("tool/subject.toml"), &["\"make && make tests/unit\""]);
    assert_has(&tests(&lab).join("\n"), &["unit", "good.sh"]);
    let plan = lab.read("tool/tests.txt");
    let bad = plan.lines().find(|line| line.contains("bad.sh")).unwrap();
    assert!(bad.starts_with('#') && bad.contains("left out: ends with exit"), "{bad}");
    assert_covers_the_library(&lab);
}

#[test]
fn a_configure_template_is_enough() {
    if !has("autoreconf") {
        return;
    }
    let template = "AC_INIT([tool], [1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC
AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let makefile = "AM_CPPFLAGS = -Iinclude
bin_PROGRAMS = tool\ntool_SOURCES = src/main.c src/twice.c
check_PROGRAMS = tests/unit\ntests_unit_SOURCES = tests/unit.c src/twice.c\nTESTS = tests/unit\n";
    let lab = project(&[
        ("configure.ac", template),
        ("Makefile.am", makefile),
        ("tests/unit.c", UNIT_TEST),
        ("tests/four.txt", "4"),
    ]);
    assert_has(&lab.ok("init tool").stdout, &["tool, unit"]);
    assert_covers_the_library(&lab);
}

#[test]
fn cmake_gives_its_tests_with_their_arguments() {
    if !has("cmake") {
        return;
    }
    let lists = "cmake_minimum_required(VERSION 3.14)\nproject(tool C)\nenable_testing()
include_directories(include)\nadd_library(twice src/twice.c)\nlink_libraries(twice)
add_executable(tool src/main.c)\nadd_executable(unit tests/unit.c)
add_test(NAME four COMMAND tool ${CMAKE_SOURCE_DIR}/numbers/four)\nadd_test(NAME unit COMMAND unit)\n";
    let lab =
        project(&[("CMakeLists.txt", lists), ("tests/unit.c", UNIT_TEST), ("numbers/four", "4")]);
    lab.ok("init tool");
    assert_eq!(tests(&lab)[..2], ["$ tool numbers/four", "$ unit"]);
    assert_covers_the_library(&lab);
}

#[test]
fn nothing_is_overwritten() {
    let lab =
        project(&[("tests.txt", "four\nminus\n"), ("inputs/four", "4"), ("inputs/minus", "-4")]);
    lab.ok("init tool");
    assert_eq!(tests(&lab), ["four", "minus"]);
    assert_covers_the_library(&lab);
    let before = snapshot(lab.path("tool"));
    assert_has(&lab.error("init tool"), &["subject.toml", "is a subject already"]);
    assert_eq!(snapshot(lab.path("tool")), before);
}

#[test]
fn a_build_that_fails_writes_nothing_and_another_command_can_be_given() {
    let lab = project(&[("Makefile", "all:\n\t@echo no such library; false\n")]);
    lab.write("tool/build.sh", "$CC -Iinclude src/*.c -o tool");
    let before = snapshot(lab.path("tool"));
    assert_has(&lab.error("init tool"), &["no such library", "--command"]);
    assert_has(&lab.error("init tool --command true"), &["makes no program"]);
    assert_eq!(snapshot(lab.path("tool")), before);
    assert!(
        lab.command("init tool --command").arg("sh build.sh").output().unwrap().status.success()
    );
    assert_eq!(tests(&lab)[0], "< /dev/null");
}

#[test]
fn a_folder_without_a_program_is_refused() {
    let lab = Lab::new();
    assert_has(&lab.error("init absent"), &["no such folder"]);
    lab.write("notes/a.txt", "");
    assert_has(&lab.error("init notes"), &["no C file"]);
    lab.write("notes/twice.c", TWICE);
    assert_has(&lab.error("init notes"), &["no C file defines `main`"]);
}
