//! The store gives what a fresh one would, whatever has changed between two commands.

use crate::lab::{Lab, VISIBLE, assert_has};

/// Returns what v1 makes of `VALUE`: it fails once that is 1.
const BY_MACRO: &str = "int main(void) {\n#ifdef V1\n  return VALUE;\n#endif\n  return 0;\n}\n";

/// The same, for the first byte of the file that its argument names after any `=`, or of its input.
const BY_FILE: &str = r#"#include <stdio.h>
    #include <string.h>
    int main(int argc, char **argv) {
        FILE *file = argc < 2 ? stdin : fopen(strchr(argv[1], '=') ? strchr(argv[1], '=') + 1 : argv[1], "r");
        int is_set = file && getc(file) == '1';
    #ifdef V1
        return is_set;
    #endif
        return 0;
    }"#;

/// Checks that v1 passes after the script `before`, that this is stored, and that it fails after
/// the script `change`. In all the texts, `OUT` is a folder outside the subject.
#[track_caller]
fn assert_noticed(source: &str, plan: &str, settings: &str, before: &str, change: &str) {
    let outside = tempfile::tempdir_in(VISIBLE).unwrap();
    let placed = |text: &str| text.replace("OUT", outside.path().to_str().unwrap());
    let lab = Lab::with_subject(&placed(source), &placed(plan), &placed(settings), 1);
    lab.shell(&placed(before));
    assert_eq!(lab.failures("s"), [""; 0]);
    assert_eq!(lab.runs_made("s"), 0);
    lab.shell(&placed(change));
    assert_eq!(lab.failures("s"), ["v1:1"]);
    assert_eq!(lab.runs_made("s"), 0);
}

#[test]
fn a_header_from_outside_counts_however_it_is_reached() {
    let [zero, one] = [0, 1].map(|value| format!("echo '#define VALUE {value}' > OUT/v.h"));
    let including = |name: &str| format!("#include \"{name}\"\n{BY_MACRO}");
    assert_noticed(&including("v.h"), "a\n", "build.flags = ['-iquote', 'OUT']", &zero, &one);
    // Not even a change that keeps the size and the date is missed.
    let quietly = format!("cp -p OUT/v.h old; {one}; touch -r old OUT/v.h");
    assert_noticed(&including("OUT/v.h"), "a\n", "", &zero, &quietly);
    let settings = "build.flags = ['-IOUT/first', '-IOUT']";
    let hiding = "mkdir OUT/first; echo '#define VALUE 1' > OUT/first/v.h";
    assert_noticed(&including("v.h"), "a\n", settings, &zero, hiding);
    let only_faulty = format!("#ifdef V1\n#include \"OUT/v.h\"\n#endif\n{BY_MACRO}");
    assert_noticed(&only_faulty, "a\n", "build.command = 'gcc p.c -o p'", &zero, &one);
}

#[test]
fn a_library_from_outside_counts_however_it_is_reached() {
    let source = format!("int value(void);\n#define VALUE value()\n{BY_MACRO}");
    let code = |value| format!("echo 'int value(void) {{ return {value}; }}' | gcc -fPIC -xc -");
    let [zero, one] = [0, 1].map(|it| format!("{} -c -o v.o; ar rcs OUT/v.a v.o", code(it)));
    assert_noticed(&source, "a\n", "build.libs = ['-Wl,OUT/v.a']", &zero, &one);
    let [zero, one] = [0, 1].map(|it| format!("{} -shared -o OUT/libv.so", code(it)));
    assert_noticed(&source, "a\n", "build.libs = ['-LOUT', '-lv', '-Wl,-rpath,OUT']", &zero, &one);
}

#[test]
fn a_file_or_a_tool_that_a_test_uses_counts() {
    let [zero, one] = [0, 1].map(|value| format!("echo {value} > OUT/f"));
    for plan in [
        "--file=OUT/f\n",
        "$ cat OUT/f | s\n",
        "$ ln -s OUT link; s link/f && rm link\n",
        "$ cd OUT; s f\n",
    ] {
        assert_noticed(BY_FILE, plan, "", &zero, &one);
    }
    assert_noticed(BY_FILE, "OUT/f\n", "", "", &one);
    assert_noticed(BY_FILE, "$ ls OUT | s\n", "", "", "touch OUT/1");
    let [zero, one] = [0, 1]
        .map(|value| format!("printf '#!/bin/sh\\necho {value}' > OUT/tool; chmod +x OUT/tool"));
    assert_noticed(BY_FILE, "$ tool | s\n", "tests.env.PATH = 'OUT'", &zero, &one);
}

#[test]
fn an_input_counts_however_a_test_learns_of_it() {
    let (settings, before) =
        ("tests.inputs = 'in'", "mkdir -p s/in/d; : > s/in/d/f; ln -s d s/in/link");
    let source = "#include <sys/stat.h>\nint size(void) { struct stat it; stat(\"d/f\", &it); return it.st_size; }\n\
        #define VALUE size()\n";
    assert_noticed(&(source.to_owned() + BY_MACRO), "a\n", settings, before, "echo > s/in/d/f");
    for plan in [
        "link/f\n",
        "$ mv d e; s e/f\n",
        "$ ln d/f g; s g\n",
        "$ mkdir x; s x/../d/f\n",
        "$ s d/*\n",
        "$ s /proc/self/cwd/d/f\n",
    ] {
        assert_noticed(BY_FILE, plan, settings, before, "echo 1 > s/in/d/f");
    }
    assert_noticed(BY_FILE, "new\n", settings, before, "echo 1 > s/in/new");
    assert_noticed(BY_FILE, "$ ls | s\n", settings, before, "touch s/in/1");
    for (plan, change) in [
        ("$ find d -type d -name f -printf 1 | s\n", "rm s/in/d/f; mkdir s/in/d/f"),
        ("$ (mkdir d/x/y 2>&- && echo 1) | s\n", "mkdir s/in/d/x"),
        ("$ (mkdir e; mv -T e d 2>&- && echo 1) | s\n", "rm s/in/d/f"),
    ] {
        assert_noticed(BY_FILE, plan, settings, before, change);
    }
}

#[test]
fn an_input_that_is_compared_or_reached_through_proc_counts() {
    let source = "#include <unistd.h>\nint main(void) {\n#ifdef V1\n  return symlink(\"b\", \"out\");\n\
        #endif\n  return symlink(\"a\", \"out\");\n}\n";
    let settings = "tests.inputs = 'in'\ncompare.files = ['out']";
    assert_noticed(source, "a\n", settings, "mkdir s/in; touch s/in/a s/in/b", "echo > s/in/b");

    let plan = "$ s /proc/$$/cwd/d/f\n$ s /dev/fd/3/f 3<d\n";
    let lab = Lab::with_subject(BY_FILE, plan, "tests.inputs = 'in'", 1);
    for (content, failures) in [("0", &[][..]), ("1", &["v1:1", "v1:2"])] {
        lab.write("s/in/d/f", content);
        assert_eq!(lab.failures("s"), failures);
    }
}

#[test]
fn the_dates_that_make_goes_by_count() {
    let source = format!("#include \"v.h\"\n{BY_MACRO}");
    let command = "build.command = 'if [ v.in -nt v.h ]; then cp v.in v.h; fi; gcc p.c -o p'";
    let before = "cd s; echo '#define VALUE 1' > v.in; echo '#define VALUE 0' > v.h; touch -d 2020-01-01 v.in";
    assert_noticed(&source, "a\n", command, before, "touch -d tomorrow s/v.in");
}

#[test]
fn what_a_build_command_uses_or_looks_for_counts() {
    let source = format!("#include \"v.h\"\n{BY_MACRO}");
    let command = |value: &str| {
        format!("build.command = '''echo \"#define VALUE {value}\" > v.h; gcc p.c -o p'''")
    };
    let [zero, one] = [0, 1].map(|value| {
        format!("echo 'int main(void) {{ return {value}; }}' | gcc -static -xc - -o OUT/tool")
    });
    assert_noticed(&source, "a\n", &command("$(env -i OUT/tool; echo $?)"), &zero, &one);
    assert_noticed(&source, "a\n", &command("$([ ! -e OUT/f ]; echo $?)"), "", "touch OUT/f");
}

#[test]
fn code_that_a_command_derives_from_an_object_is_derived_for_each_version() {
    let settings = "[build]\ncommand = '''gcc -c part.c; sleep 0.02; \
        echo \"#define VALUE $(nm part.o | grep -c ' T ')\" > v.h; gcc p.c part.o -o p'''\n\
        [[version]]\nedit = { at = 'part.c:1:1', length = 0, to = 'void more(void) { } ' }";
    let lab = Lab::with_subject(
        "#include \"v.h\"\nint main(void) { return VALUE; }\n",
        "a\n",
        settings,
        0,
    );
    lab.write("s/part.c", "void part(void) {}\n");
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "fail", "exit 2"]]);
}

#[test]
fn mcdc_data_is_outdated_like_any_run() {
    let outside = tempfile::NamedTempFile::new_in(VISIBLE).unwrap();
    let lab = Lab::with_subject(BY_FILE, &format!("x={}\n", outside.path().display()), "", 0);
    let before = lab.csv("spectra s --level mcdc");
    std::fs::write(outside.path(), "1").unwrap();
    let after = lab.csv("spectra s --level mcdc");
    assert_ne!(after, before);
    assert_eq!(after, lab.csv("spectra s --level mcdc --store fresh"));
}

#[test]
fn without_a_tracer_every_command_makes_its_runs_again() {
    let lab = Lab::with_subject(BY_FILE, "<<< 1\nf\n$ echo 1 | s\n", "tests.inputs = 'in'", 1)
        .lacking("t");
    lab.write("s/in/f", "0");
    assert_eq!(lab.failures("s"), ["v1:1", "v1:3"]);
    assert_has(&lab.ok("collect s").stderr, &["does not allow ptrace", "made 9 runs"]);
}
