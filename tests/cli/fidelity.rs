//! A program behaves as it does when plain gcc builds it and a shell runs it.

use crate::lab::{Lab, Outcome, VISIBLE, assert_has};

/// Prints another number on v1.
const PRINTER: &str = r#"#include <stdio.h>
    int main(void) {
    #ifdef V1
        puts("1");
    #else
        puts("0");
    #endif
        return 0;
    }"#;

/// The cells that fail under both engines, neither of which may have anything to warn of.
fn failures(lab: &Lab) -> Vec<String> {
    let [fast, gcov] = ["fast", "gcov"].map(|engine| {
        let said = lab.ok(&format!("collect s --engine {engine}")).stderr;
        assert!(!said.contains("warning"), "{engine}: {said}");
        lab.failures(&format!("s --engine {engine}"))
    });
    assert_eq!(fast, gcov);
    fast
}

/// Each test's quality and covered lines in one file.
pub fn lines(lab: &Lab, arguments: &str, file: &str) -> Vec<String> {
    let rows = lab.csv(&format!("spectra {arguments}"));
    let of_test = |rows: &[Vec<String>]| {
        let own = rows.iter().filter(|row| row[1] == file);
        own.fold(rows[0][4].clone(), |text, row| text + " " + &row[2])
    };
    rows.chunk_by(|one, next| one[0] == next[0]).map(of_test).collect()
}

/// With `V1` as 0 where it is not defined.
fn with_main(headers: &str, body: &str, plan: &str, settings: &str) -> Lab {
    let headers = String::from_iter(headers.split(' ').map(|it| format!("#include <{it}.h>\n")));
    let source = format!("#define _GNU_SOURCE\n{headers}#ifndef V1\n#define V1 0\n#endif\n{body}");
    Lab::with_subject(&source, plan, settings, 1)
}

#[test]
fn the_c_library_sees_the_programs_own_globals() {
    let body = r#"char *optarg; int optind;
        int main(int c, char **v) {
            int n = 0;
            while (getopt(c, v, "n:") != -1) n = atoi(optarg);
            return printf("%d\n", n * 2 + V1) < 0;
        }"#;
    let lab = with_main("stdio stdlib unistd", body, "-n 5\n-n 7\n", "");
    assert_eq!(failures(&lab), ["v1:1", "v1:2"]);
}

#[test]
fn a_pointer_cut_to_32_bits_fails_as_in_a_plain_build() {
    let body = r#"int main(int c, char **v) {
            unsigned long address = (unsigned long)(v[1][0] == 'h' ? strdup("heap") : "static");
            return puts((char *)(V1 ? (unsigned)address : address)) < 0;
        }"#;
    for (flags, expected) in [("'-fPIE', '-pie'", &["v1:1", "v1:2"][..]), ("'-no-pie'", &[])] {
        let lab = with_main("stdio string", body, "h\ns\n", &format!("build.flags = [{flags}]"));
        assert_eq!(failures(&lab), expected, "{flags}");
    }
}

#[test]
fn an_access_time_or_a_grown_folder_does_not_reach_the_next_test() {
    let body = "int main(void) { return V1; }";
    let plan = "$ s || touch -c -a -d 2020-01-01 d/f; true\n$ s; stat -c %X d/f\n\
        $ s || touch $(seq -f d/a-rather-long-name-%g 400); true\n$ s; stat -c %s d\n";
    let lab = with_main("stdio", body, plan, "tests.inputs = 'in'");
    lab.write("s/in/d/f", "");
    assert_eq!(lab.failures("s -j 1"), [""; 0]);
}

#[test]
fn dev_null_is_a_device() {
    let body =
        "int main(void) { struct stat it; fstat(0, &it); return V1 && S_ISCHR(it.st_mode); }";
    assert_eq!(failures(&with_main("sys/stat", body, "< /dev/null\na\n", "")), ["v1:1"]);
}

#[test]
fn a_file_that_the_source_only_asks_for_is_there() {
    let body = "int main(void) {\n#if __has_include(\"opt.def\")\n  return V1;\n#endif\n}";
    let lab = with_main("stdio", body, "a\n", "");
    lab.write("s/opt.def", "");
    assert_eq!(failures(&lab), ["v1:1"]);
}

#[test]
fn warning_options_that_renumber_branches_are_kept() {
    let body = "int n = 1;\nint more(void) { return 1; }\nint main(void) {\n  while (1) {\n\
        while (n < 4 || n == 7) {\n  n += n > 0 ? 1 : 2;\n  if (n < 0 && !more()) return 1;\n  }\n\
        if (n == 9 || n == 10) {\n  } else break;\n  }\n  return V1;\n}\n";
    let lab = with_main("stdio", body, "a\n", "build.command = 'gcc -Wall p.c -o p'");
    assert_eq!(failures(&lab), ["v1:1"]);
}

#[test]
fn dlsym_finds_the_c_library() {
    let body =
        r#"int main(void) { return dlsym(RTLD_DEFAULT, "puts") ? printf("%d", V1) < 0 : 1; }"#;
    assert_eq!(failures(&with_main("dlfcn stdio", body, "x\n", "")), ["v1:1"]);
}

#[test]
fn output_through_dev_stdout_is_not_lost() {
    let body = r#"int main(int c, char **v) {
            FILE *result = fopen(v[1], "w");
            fprintf(result, "%d\n", V1), fclose(result);
            return puts("written") < 0;
        }"#;
    let plan = "/dev/stdout\n/dev/fd/1\n$ s /dev/stderr 2>&1; echo end\n";
    for lacking in ["-", "n"] {
        let lab = with_main("stdio", body, plan, "").lacking(lacking);
        assert_eq!(failures(&lab), ["v1:1", "v1:2", "v1:3"]);
    }
}

#[test]
fn any_process_can_start_the_program_and_its_coverage_counts() {
    let plan = r#"$ python3 -c 'import subprocess; subprocess.run(["s"])'
        $ python3 -c 'import shutil, subprocess; subprocess.run([shutil.which("s")], env={}, cwd="/")'
        $ cp "$(command -v s)" copy && ./copy
        $ setsid -w env -i "$(command -v s)""#;
    for lacking in ["-", "n"] {
        let lab = Lab::with_subject(PRINTER, plan, "", 1).lacking(lacking);
        assert_eq!(failures(&lab), ["v1:1", "v1:2", "v1:3", "v1:4"]);
        for engine in ["fast", "gcov"] {
            assert_eq!(lines(&lab, &format!("s --engine {engine}"), "p.c"), ["exact 2 6 8"; 4]);
        }
    }
}

#[test]
fn a_program_finds_its_sibling_with_or_without_a_shell() {
    let settings = "[build]\ncommand = 'gcc driver.c -o driver && gcc p.c -o helper'\n\
        programs = ['driver', 'helper']";
    let lab = Lab::with_subject(PRINTER, "$ driver\n$ driver | cat\n", settings, 1);
    lab.write(
        "s/driver.c",
        "#include <stdlib.h>\nint main(void) { return system(\"helper\") != 0; }",
    );
    assert_eq!(failures(&lab), ["v1:1", "v1:2"]);
    assert_eq!(lines(&lab, "s", "p.c"), ["exact 2 6 8"; 2]);
}

#[test]
fn criterion_has_its_shared_memory() {
    let settings = "[build]\ncommand = 'gcc p.c t.c -lcriterion -o unit'\n[coverage]\nexclude = ['t.c']\n\
        [[version]]\nedit = { at = 'p.c:6:19', length = 1, to = '-' }";
    let fee = "int fee(int kg)\n{\n    if (kg <= 0)\n        return 0;\n    if (kg > 20)\n        \
        return 40 + kg;\n    return 2 * kg;\n}\n";
    let plan = "--filter fee/zero\n--filter fee/light\n--filter fee/heavy\n";
    let lab = Lab::with_subject(fee, plan, settings, 0);
    lab.write(
        "s/t.c",
        "#include <criterion/criterion.h>\nint fee(int);\n\
         Test(fee, zero) { cr_assert_eq(fee(0), 0); }\n\
         Test(fee, light) { cr_assert_eq(fee(5), 10); }\n\
         Test(fee, heavy) { cr_assert_eq(fee(30), 70); }\n",
    );
    assert_eq!(failures(&lab), ["v1:3"]);
    assert_eq!(lines(&lab, "s", "p.c"), ["exact 1 3 4", "exact 1 3 5 7", "exact 1 3 5 6"]);
}

#[test]
fn nothing_that_a_test_leaves_reaches_the_next() {
    // On v1, each test first spoils what its argument names. All then print what they find.
    let body = r#"int main(int c, char **v) {
            struct stat in, out, file;
            fstat(0, &in), fstat(1, &out), stat("b", &file);
            printf("%o %o %o %ld ", fcntl(1, F_GETFL), in.st_mode, out.st_mode, (long)file.st_atime);
            printf("%d %d ", access("/dev/shm/left", F_OK), shmget(77, 0, 0));
            DIR *here = opendir(".");
            for (struct dirent *each; (each = readdir(here));) printf("%s ", each->d_name);
            fflush(stdout);
            if (V1) switch (v[1][0]) {
                case 'a': fdopen(1, "a"); break;
                case 'm': fchmod(0, 0), fchmod(1, 0); break;
                case 'r': getc(fopen("b", "r")); break;
                case 's': fopen("/dev/shm/left", "w"), shmget(77, 99, IPC_CREAT | 0666); break;
                case 'o': unlink("b"); break;
                case 'l': link("c", "l"), fputs("x", fopen("l", "a")), fflush(0), unlink("l"); break;
            }
            return getc(fopen("c", "r")) != EOF && v[1][0] != 'l';
        }"#;
    // A test that asks for nothing special stays with the server, which is where things could linger.
    let plain = body.replace(r#"access("/dev/shm/left", F_OK), shmget(77, 0, 0)"#, "0, 0");
    let plan = String::from_iter("amrsol".chars().map(|it| format!("{it}\nx{it}\n")));
    for (body, scratch) in [(body, "tmp"), (&plain, "tmp"), (&plain, "/dev/shm")] {
        let headers = "dirent fcntl stdio sys/shm sys/stat unistd";
        let lab = with_main(headers, body, &plan, "tests.inputs = 'in'");
        "abc".chars().for_each(|name| lab.write(&format!("s/in/{name}"), ""));
        let mut command = lab.command("verdicts s -j 1 --format csv");
        let said = Outcome::of(command.env("TMPDIR", lab.path("").join(scratch)));
        assert_eq!(
            said.stdout.matches("pass,exit 0").count(),
            12,
            "{}{}",
            said.stdout,
            said.stderr
        );
        assert!(!said.stderr.contains("warning"), "{}", said.stderr);
    }
}

#[test]
fn a_stream_opened_for_appending_is_not_the_next_tests() {
    let body = r#"int main(int c, char **v) {
            if (v[1][0] == 'a') return fputs("log\n", V1 ? fdopen(1, "a") : stdout) < 0;
            return fputs("????body\n", stdout), rewind(stdout), fputs("HEAD", stdout) < 0;
        }"#;
    assert!(
        failures(&with_main("stdio", body, &("a\n".to_owned() + &"b\n".repeat(20)), "")).is_empty()
    );
}

#[test]
fn every_test_sees_all_the_processors() {
    let body = r#"int main(int c, char **v) {
            cpu_set_t set;
            if (v[1][0] == 's') return usleep(1100000);
            sched_getaffinity(0, sizeof set, &set);
            return CPU_COUNT(&set);
        }"#;
    let lab = with_main("sched unistd", body, "sleep\n1\n2\n3\n", "[[version]]\ndefine = ['A']");
    let all = format!("exit {}", lab.shell("env -i nproc").trim());
    let cells = lab.csv("verdicts s");
    assert!(
        cells.iter().all(|cell| cell[2] == "pass" && (cell[1] == "1" || cell[3] == all)),
        "{cells:?}"
    );
}

#[test]
fn arguments_may_be_as_long_as_linux_allows() {
    let body = "int main(int c, char **v) { return strlen(v[c - 1]) / 1000 + V1; }";
    let long = format!("{} ", "x".repeat(100_000));
    let lab = with_main("string", body, &format!("a\n{}\n", long.repeat(3)), "");
    assert_eq!(lab.csv("verdicts s")[1], ["v1", "2", "fail", "exit 101"]);
    lab.write("s/tests.txt", format!("a\n{}\n", "x ".repeat(400_000)));
    assert_has(&lab.error("collect s"), &["test 2 cannot run", "too long", "input file"]);
}

#[test]
fn a_difference_in_one_test_among_many_is_found() {
    // Only the fast engine's link defines that symbol.
    let body = r#"extern char __faultlab_shared[] __attribute__((weak));
        int main(int c, char **v) {
            if (atoi(v[1]) == 137) return !__faultlab_shared * (1 + V1);
            return 0;
        }"#;
    let plan = String::from_iter((1..=300).map(|number| format!("{number}\n")));
    let lab = with_main("stdio stdlib", body, &plan, "");
    assert_has(&lab.ok("collect s").stderr, &["a plain build runs the tests", "test 137"]);
    assert_eq!(lab.failures("s"), ["v1:137"]);
}

#[test]
fn a_plugin_makes_the_projects_own_build_run_the_tests() {
    let settings = "[build]\ncommand = 'gcc -shared -fPIC plug.c -o libplug.so && gcc p.c -o p'";
    let body = r#"int main(int c, char **v) {
            int (*work)(void) = dlsym(dlopen("libplug.so", RTLD_NOW), "work");
            return work ? work() : 9;
        }"#;
    let lab = with_main("dlfcn", body, "a\n", settings);
    lab.write("s/plug.c", "int work(void) {\n#ifdef V1\n  return 2;\n#endif\n  return 1;\n}\n");
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "fail", "exit 2"]]);
    assert_eq!(lines(&lab, "s", "plug.c"), ["exact 1 5"]);
    lab.ok("study prioritization s --out out --no-sensitivity");
    assert_has(&lab.read("out/provenance.json"), &["\"tier\": \"plain\"", "\"executed_runs\": 1"]);
}

#[test]
fn a_librarys_hidden_symbol_stays_its_own() {
    let settings =
        "[build]\ncommand = 'gcc -shared -fPIC lib.c -o libl.so && gcc p.c ./libl.so -o p'";
    let body = "int own(void) { return 10; }\nint ask(void);\nint main(void) { return own() + ask() + V1; }";
    let lab = with_main("stdio", body, "a\n", settings);
    lab.write(
        "s/lib.c",
        "__attribute__((visibility(\"hidden\"))) int own(void) { return 1; }\nint ask(void) { return own(); }\n",
    );
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "fail", "exit 12"]]);
}

#[test]
fn flags_that_our_link_cannot_take_still_give_verdicts() {
    for flag in ["-flto", "-static", "-s"] {
        let lab = Lab::with_subject(PRINTER, "a\n", &format!("build.flags = ['{flag}']"), 1);
        assert_eq!(lab.failures("s"), ["v1:1"], "{flag}");
        assert_eq!(lines(&lab, "s", "p.c"), ["exact 2 6 8"], "{flag}");
    }
}

#[test]
fn a_test_may_trace_its_own_children() {
    let body = r#"int main(void) {
            int status;
            if (!fork()) exit(ptrace(PTRACE_TRACEME, 0, 0, 0) ? 99 : 7 + V1);
            return wait(&status), WEXITSTATUS(status);
        }"#;
    let lab = with_main("stdlib sys/ptrace sys/wait unistd", body, "a\n", "");
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "fail", "exit 8"]]);
}

#[test]
fn the_program_is_told_its_own_name_and_arguments() {
    let outside = tempfile::tempdir_in(VISIBLE).unwrap();
    let link = outside.path().join("arguments");
    std::os::unix::fs::symlink("/proc/self/cmdline", &link).unwrap();
    let body = r#"int main(int c, char **v) {
            char text[999];
            return fread(text, 1, sizeof text, fopen(v[1], "r")) != strlen(v[0]) + strlen(v[1]) + 2;
        }"#;
    let lab =
        with_main("stdio string", body, &format!("/proc/self/cmdline\n{}\n", link.display()), "");
    assert_eq!(
        lab.csv("verdicts s"),
        [["v1", "1", "pass", "exit 0"], ["v1", "2", "pass", "exit 0"]]
    );
}
