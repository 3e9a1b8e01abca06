//! Builds that are hard to repeat: odd spellings of flags, links, prefix maps, wrappers and `#line`.

use std::env;

use crate::lab::{Lab, Outcome, VISIBLE, assert_has};

const FEE: &str = "int fee(int kg)\n{\n    if (kg <= 0)\n        return 0;\n    if (kg > 20)\n        \
    return BASE + kg;\n    return 2 * kg;\n}\n";
const MAIN: &str = "#include <stdio.h>\n#include <stdlib.h>\nint fee(int);\nint main(int argc, char **argv)\n\
    {\n    printf(\"%d\\n\", fee(atoi(argv[1])));\n    return 0;\n}\n";
const CMAKE: &str =
    "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_executable(p main.c fee.c)\n";
/// It changes `BASE + kg`.
const FAULT: &str = "[[version]]\nedit = { at = 'fee.c:6:21', length = 1, to = '-' }\n";

/// A subject `s` with these `files`, which `command` builds unless it is empty.
fn subject(command: &str, files: &[(&str, &str)], plan: &str, rest: &str) -> Lab {
    let lab = Lab::new();
    let command = if command.is_empty() { "" } else { &format!("command = '''{command} '''") };
    lab.write("s/subject.toml", format!("[build]\nsource = 'code'\n{command}\n{rest}"));
    lab.write("s/tests.txt", plan);
    files.iter().for_each(|(name, text)| lab.write(&format!("s/code/{name}"), text));
    lab
}

fn post(command: &str, files: &[(&str, &str)], rest: &str) -> Lab {
    subject(command, &[&[("fee.c", FEE), ("main.c", MAIN)], files].concat(), "0\n5\n30\n", rest)
}

/// Such as `a.c 1,2; b.c 3`: what a test covers, on which both engines must agree.
fn covered(lab: &Lab, arguments: &str, test: usize) -> String {
    let [fast, gcov] =
        ["fast", "gcov"].map(|it| lab.csv(&format!("spectra {arguments} --engine {it}")));
    assert_eq!(fast, gcov);
    let rows = Vec::from_iter(fast.iter().filter(|row| row[0] == test.to_string()));
    let files = rows.chunk_by(|a, b| a[1] == b[1]).map(|rows| {
        format!("{} {}", rows[0][1], Vec::from_iter(rows.iter().map(|row| &*row[2])).join(","))
    });
    Vec::from_iter(files).join("; ")
}

/// The lines that `localize` marks as faulty.
fn marked(lab: &Lab, arguments: &str) -> Vec<String> {
    let rows = lab.csv(&format!("localize {arguments}"));
    let rows = rows.iter().filter(|row| row.iter().any(|cell| cell == "yes"));
    rows.map(|row| format!("{}:{}", row[1], row[2])).collect()
}

/// Asserts that the first test prints these `lines`.
#[track_caller]
fn assert_prints(lab: &Lab, options: &str, lines: &str) {
    let shown = lab.ok(&format!("rerun s --version golden --test 1{options}")).stdout;
    for (line, number) in lines.lines().zip(1..) {
        assert_has(&shown, &[&format!(" {number}   {line} ")]);
    }
}

/// A program that prints `values` by `format`.
fn printing(before: &str, format: &str, values: &str) -> String {
    format!(
        "#include <stdio.h>\n{before}\nint main(void) {{ printf(\"{format}\\n\", {values}); }}\n"
    )
}

#[test]
fn response_files_are_read_when_the_compiler_reads_them() {
    let cmake = format!("{CMAKE}target_compile_definitions(p PRIVATE BASE=40)\n");
    let files = [
        ("flags.rsp", "-O2 -DBASE=40\n"),
        ("outer.rsp", "-c\r\n'@in ner.rsp' \"fee.c\" main\\.c"),
        ("in ner.rsp", "--optimize=2 \"-DBASE=(20 + '\\\\24')\""),
        ("CMakeLists.txt", &cmake),
    ];
    for command in [
        "gcc @flags.rsp -c main.c fee.c && gcc main.o fee.o -o p",
        "gcc @outer.rsp && echo main.o fee.o -o p > link && gcc @link && rm link *.rsp",
        "CMAKE_NINJA_FORCE_RESPONSE_FILE=1 && export CMAKE_NINJA_FORCE_RESPONSE_FILE && \
         cmake -G Ninja -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out",
    ] {
        let lab = post(command, &files, FAULT);
        assert_eq!(covered(&lab, "s", 1), "fee.c 1,3,4; main.c 4,6,7", "{command}");
        assert_has(&lab.ok("rerun s --version golden --test 3").stdout, &["70"]);
    }
}

#[test]
fn a_wrap_holds_in_every_spelling() {
    let source = printing("int rand(void);", "%d", "rand()");
    for flags in ["-Wl,-wrap,rand", "-Xlinker --wrap -Xlinker rand -Xlinker -E", "-Wl,-O1,@ld.rsp"]
    {
        let files = [
            ("p.c", &*source),
            ("m.c", "int __wrap_rand(void) { return 4; }\n"),
            ("ld.rsp", "-wrap=rand"),
        ];
        assert_prints(&subject(&format!("gcc -o p p.c m.c {flags}"), &files, "a\n", ""), "", "4");
    }
}

#[test]
fn a_compile_keeps_its_flags_in_every_spelling() {
    let before = "#include <d.h>\n#ifdef __OPTIMIZE__\n#error\n#endif\nint shared, other(void);";
    let values = "A, B, C, D, E, F, (char)200, __PIC__, __STDC_VERSION__, other()";
    let source = printing(before, "%d %d %d %d %d %d %d %d %ld %d", values);
    let command = "cd sub && gcc --define-macro A=1 --include=b.h -Wp,-DC=3,-I,../inc,-MD,deps \
        -Xpreprocessor -include -Xpreprocessor e.h '-DHEADER=\"'$PWD'/f.h\"' --optimize --std c99 \
        --unsigned-char -fpic -fcommon -x c p.txt -x none q.c --output ../p";
    let files = [
        ("sub/p.txt", &*source),
        ("sub/q.c", "int shared;\nint other(void) { return 7; }\n"),
        ("sub/b.h", "#define B 2\n"),
        ("inc/d.h", "#define D 4\n#include HEADER\n"),
        ("sub/e.h", "#define E 5\n"),
        ("sub/f.h", "#define F 6\n"),
    ];
    let lab = subject(command, &files, "a\n", "");
    assert_prints(&lab, "", "1 2 3 4 5 6 200 1 199901 7");
    assert_eq!(covered(&lab, "s", 1), "sub/p.txt 7; sub/q.c 2");
}

#[test]
fn a_link_keeps_what_our_compiler_did_not_make() {
    let outside = tempfile::tempdir_in(VISIBLE).unwrap();
    let far = outside.path().display();
    let before =
        "int sum;\nextern int object, assembled;\nextern char scripted[], _binary_data_start[];";
    let values = "sum, object, assembled, scripted, *_binary_data_start";
    let command = format!(
        "as own.s -o own.o && gcc -no-pie p.c own.o {far}/object.o symbols.ld -u forced -L {far} \
         -Wl,-Bstatic -lforced -Wl,-Bdynamic,--whole-archive,{far}/libwhole.a,--no-whole-archive \
         -Wl,-b,binary,data,-b,default,--version-script=exports,-Map,map,--gc-sections,-z,relro -s -o p"
    );
    let source = printing(before, "%d %d %d %p %c", values);
    let files = [
        ("p.c", &*source),
        ("own.s", ".data\n.globl assembled\nassembled: .long 5\n"),
        ("symbols.ld", "scripted = 0x60;\n"),
        ("exports", "{ local: *; };\n"),
        ("data", "x"),
    ];
    let lab = subject(&command, &files, "a\n", "");
    lab.shell(&format!(
        "cd {far}; make() {{ echo \"$2\" | gcc -xc -c - -o $1.o; ar rcs lib$1.a $1.o; }}
         adds='extern int sum; __attribute__((constructor)) static void add(void)'
         make object 'int object = 4;'
         make forced \"int forced; $adds {{ sum += 1; }}\"; make whole \"$adds {{ sum += 2; }}\""
    ));
    assert_prints(&lab, "", "3 4 5 0x60 x");
}

#[test]
fn a_command_may_link_in_its_own_way() {
    for command in [
        "mkdir ../o && cd ../o && gcc -c $OLDPWD/fee.c ../faultlab/main.c && ar rcs libf.a fee.o && \
         gcc main.o -L. -lf -o ../faultlab/p",
        "ld --verbose | sed -n '/^====/,/^====/{/^====/!p}' > s.ld && gcc *.c -no-pie -T s.ld -o p",
        "gcc -c *.c && ar rcsT libf.a fee.o && gcc main.o libf.a -static -o p",
    ] {
        let lab = post(command, &[], &format!("flags = ['-DBASE=40']\n{FAULT}"));
        assert_eq!(lab.failures("s"), ["v1:3"], "{command}");
    }
}

#[test]
fn code_that_links_only_when_optimized_builds_or_is_explained() {
    let build = |flags: &str, before: &str| {
        let files = [
            ("f.h", before),
            ("p.c", &printing("#include \"f.h\"\nint g(void);", "%d", "f(1) + g()")),
            ("q.c", "#include \"f.h\"\nint g(void) { return f(2); }\n"),
        ];
        subject(&format!("gcc {flags} -o p p.c q.c"), &files, "a\n", "")
    };
    let body = "int f(int x) {\n  return x + 1;\n}\n";
    let lab = build("-O2", &format!("inline {body}"));
    assert_eq!(covered(&lab, "s", 1), "f.h 1,2; p.c 4; q.c 2");
    assert_prints(&lab, "", "5");
    assert_prints(&build("-O2 -std=gnu89", &format!("extern __inline__ {body}")), "", "5");
    let unused =
        format!("void absent(void);\nstatic void unused(void) {{ absent(); }}\nstatic {body}");
    assert_prints(&build("-ffunction-sections -Wl,--gc-sections", &unused), "", "5");
    assert_has(&build("-O2", &unused).error("collect s"), &["absent", "-O0 in place of -O2"]);
}

#[test]
fn generated_files_may_include_sources_by_absolute_paths() {
    let cmake = format!("{CMAKE}target_precompile_headers(p PRIVATE all.h)\n");
    let header = "#include <stdio.h>\nstatic inline int heavy(int kg)\n{\n    return 40 + kg;\n}\n";
    let fee = FEE.replace("BASE + kg", "heavy(kg)");
    let versions = "[[version]]\nedit = { at = 'fee.c:7:12', length = 1, to = '3' }\n\
        [[version]]\nedit = { at = 'all.h:4:15', length = 1, to = '-' }\n";
    let command = "cmake -S . -B out -DCMAKE_UNITY_BUILD=ON && cmake --build out";
    let lab =
        post(command, &[("CMakeLists.txt", &cmake), ("all.h", header), ("fee.c", &fee)], versions);
    assert_eq!(covered(&lab, "s", 3), "all.h 2,4; fee.c 1,3,5,6; main.c 4,6,7");
    assert_eq!(lab.failures("s"), ["v1:2", "v2:3"]);
}

#[test]
fn the_program_sees_its_files_names_as_under_the_command() {
    let source = printing("#include <h.h>", "%s\\n%s\\n%s", "__FILE__, __BASE_FILE__, header()");
    let header = "static const char *header(void) {\n  return __FILE__;\n}\n";
    for (command, expected) in [
        ("cd src && gcc -I../inc ./p.c -o ../p", "./p.c\n./p.c\n../inc/h.h"),
        (
            "mkdir b && cd b && gcc -I$OLDPWD/inc $OLDPWD/src/p.c -o ../p && cd .. && rmdir b",
            "/tmp/faultlab/src/p.c\n/tmp/faultlab/src/p.c\n/tmp/faultlab/inc/h.h",
        ),
        (
            "gcc -g -ffile-prefix-map=$PWD=/x --file-prefix-map=src=y -I$PWD/inc src/p.c -o p",
            "y/p.c\ny/p.c\n/x/inc/h.h",
        ),
    ] {
        let lab = subject(command, &[("src/p.c", &source), ("inc/h.h", header)], "a\n", "");
        assert_eq!(covered(&lab, "s", 1), "inc/h.h 1,2; src/p.c 3", "{command}");
        assert_prints(&lab, "", expected);
        assert_prints(&lab.lacking("n"), " --store other", expected);
    }
}

#[test]
fn a_file_has_one_name_however_it_is_reached() {
    let main = "#include <stdio.h>\n#include <stdlib.h>\n#include \"vendor/tax.h\"\nint air(int), sea(int);\n\
        int main(int argc, char **argv) {\n  int kg = atoi(argv[2]);\n  \
        printf(\"%d\\n\", *argv[1] == 'a' ? air(taxed(kg)) : sea(kg));\n}\n";
    let sea = "#include \"../tax.h\"\nint sea(int kg)\n{\n    if (kg > 100)\n        \
        return taxed(kg / 2);\n    return 50;\n}\n";
    let tax =
        "static inline int taxed(int n)\n{\n    return n > 0 && n < 999 ? n + n / 10 : 0;\n}\n";
    let files = [
        ("main.c", main),
        ("air/rate.c", &FEE.replace("fee", "air").replace("BASE", "40")),
        ("vendor/ship/rate.c", sea),
        ("vendor/tax.h", tax),
    ];
    let versions = "[[version]]\nedit = { at = 'sea/rate.c:5:27', length = 1, to = '3' }\n\
        [[version]]\nedit = { at = 'vendor/tax.h:3:39', length = 2, to = '5' }\n";
    let listed = "files = ['main.c', 'air/rate.c', 'sea/rate.c']\n";
    for (command, settings) in [
        ("(cd air && gcc -c rate.c) && gcc main.c air/rate.o sea/rate.c -o p", ""),
        (
            "for f in air sea; do (cd $f && gcc -c rate.c); done; gcc main.c air/*.o sea/*.o -o p",
            "[coverage]\ninclude = ['vendor', 'air', '*.c']\n",
        ),
        ("", listed),
    ] {
        let lab = subject(command, &files, "a 5\ns 5\ns 300\n", &format!("{settings}{versions}"));
        lab.shell("ln -s vendor/ship s/code/sea");
        let expected = "main.c 5,6,7; vendor/ship/rate.c 2,4,5; vendor/tax.h 1,3";
        assert_eq!(covered(&lab, "s", 3), expected, "{command}");
        assert_eq!(marked(&lab, "s --version v1"), ["vendor/ship/rate.c:5"]);
        assert_eq!(marked(&lab, "s --version v2"), ["vendor/tax.h:3"]);

        let decisions = lab.csv("spectra s --level mcdc --pairs");
        let in_header = decisions.iter().filter(|row| row.iter().any(|it| it.ends_with("tax.h")));
        assert_eq!(Vec::from_iter(in_header.map(|row| &row[0])), ["vendor/tax.h"; 2]);
        lab.edit("s/subject.toml", versions, "");
        let seeded = lab.ok("seed s --out faults --count 8 --max-detection 100").stdout;
        assert_has(&seeded, &["vendor/ship/rate.c", "vendor/tax.h"]);
        assert_eq!(lab.csv("collect faults")[0][1], "8");
    }
}

#[test]
fn a_crash_is_placed_in_a_unit_of_another_folder() {
    let source = "int main(int n, char **words) {\n  int *p = 0;\n  switch (n) {\n  \
        case 1: case 3: n++; break; case 4: n--; break; case 5: n += 2; break; case 6: n = 0; break;\n  \
        case 2: n = *p;\n    n++;\n  }\n  return n;\n}\n";
    let command =
        "cd src && gcc -fPIC -fstack-protector-all -ffile-prefix-map=$PWD=x $PWD/p.c -o p";
    let lab = subject(command, &[("src/p.c", source)], "a\n", "");
    let rows = lab.csv("spectra s");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[2])), ["1", "2", "3", "5"]);
}

#[test]
fn compiler_wrappers_work() {
    let wrappers = tempfile::tempdir_in(VISIBLE).unwrap();
    let folder = wrappers.path().display();
    // It calls the next `gcc` on PATH that is not itself, and its flag must not be lost.
    let script = "#!/bin/sh\nIFS=:\nfor d in $PATH; do\n  \
        [ -x $d/gcc ] && ! [ $d/gcc -ef $0 ] && exec $d/gcc -DBASE=40 \"$@\"\ndone\n";
    let plain = "$CC -c main.c fee.c && $CC main.o fee.o -o p";
    let cached =
        "for f in main fee fee; do ccache gcc -DBASE=40 -c $f.c; done; ccache gcc *.o -o p";
    let defined = "flags = ['-DBASE=40']\n";
    for (first, command, settings, options) in [
        ("links", plain, defined, String::new()),
        ("links", "", defined, String::new()),
        ("links", cached, "", String::new()),
        ("none", plain, defined, format!(" --cc {folder}/links/gcc")),
        ("script", plain, "", String::new()),
    ] {
        let lab = post(command, &[], &format!("{settings}{FAULT}"));
        lab.write("gcc", script);
        lab.shell(&format!(
            "install -D gcc {folder}/script/gcc; mkdir -p {folder}/links
             ln -sf $(command -v ccache) {folder}/links/gcc"
        ));
        let path = format!("{folder}/{first}:{}", env::var("PATH").unwrap());
        let mut command = lab.command(&format!("verdicts s --format csv{options}"));
        let Outcome { stdout, stderr, .. } = Outcome::of(command.env("PATH", path));
        assert_has(&(stdout + &stderr), &["v1,2,pass", "v1,3,fail"]);
    }
}

#[test]
fn faulty_lines_and_mutants_follow_line_directives() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\n  \
        int a = atoi(argv[1]);\n#line 100 \"gram.y\"\n  if (a>5)\n    puts(\"big\");\n  else\n    \
        puts(\"small\");\n#line 11 \"p.c\"\n  return 0;\n}\n";
    for (command, file, grammar) in [("", "p.c", "gram.y"), ("cd a; gcc p.c", "a/p.c", "a/gram.y")]
    {
        let version =
            format!("[[version]]\nedit = {{ at = '{file}:6:8', length = 1, to = '>=' }}\n");
        let lab = subject(command, &[(file, source)], "1\n4\n5\n6\n7\n", &version);
        assert_eq!(covered(&lab, "s", 1), format!("{grammar} 100,103; {file} 3,4,11"));
        assert_eq!(marked(&lab, "s --version v1"), [format!("{grammar}:100")]);
        lab.edit("s/subject.toml", &version, "");
        lab.ok("seed s --out faults --count 3 --max-detection 100");
        assert_has(&lab.read("faults/subject.toml"), &[&format!("{grammar}:100")]);
        lab.ok("localize faults --version v1");
    }
}
