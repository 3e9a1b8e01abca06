//! Subjects that crash, hang, flood, linger, vary or destroy their inputs.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::lab::{Lab, assert_has, processes_marked, snapshot, until};

const HEADERS: &str = "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
    #include <sys/stat.h>\n#include <time.h>\n#include <unistd.h>\n";

#[test]
fn every_bad_ending_is_a_failure_that_keeps_its_coverage() {
    let source = r#"
        int dive(int n) { return dive(n + 1) + 1; }
        int main(int argc, char **argv) {
        #ifdef V1
            char *p = malloc(24);
            switch (argv[1][0]) {
            case 'n': return *(volatile int *)0;
            case 'a': abort();
            case 'd': return dive(0);
            case 'h': memset(p, 65, 64 + argc); return malloc(5000) == 0;
            case 'k': raise(SIGKILL);
            case 'l': while (argc) {}
            case 's': while (argc) pause();
            case 'f': while (argc) fwrite(argv[1], 1, 1, stdout);
            case 'x': _exit(3);
            }
        #endif
            return 0;
        }"#;
    let lab = Lab::with_subject(
        &format!("{HEADERS}{source}"),
        "n\na\nd\nh\nk\nl\ns\nf\nx\nok\n",
        "[tests]\ntimeout = 1.5\noutput_limit_mb = 1",
        1,
    );
    for engine in ["fast", "gcov"] {
        let cells = lab.csv(&format!("verdicts s --engine {engine}"));
        let endings: Vec<_> = cells.iter().map(|cell| format!("{} {}", cell[2], cell[3])).collect();
        let killed = [
            "signal 11",
            "signal 6",
            "signal 11",
            "signal 6",
            "signal 9",
            "timeout",
            "timeout",
            "output limit",
            "exit 3",
        ];
        assert_eq!(endings[..9], killed.map(|ending| format!("fail {ending}")));
        assert_eq!(endings[9], "pass exit 0");
        let covered =
            lab.csv(&format!("spectra s --version v1 --level function --engine {engine}"));
        // libgcov can write nothing after SIGKILL, or on a broken heap.
        let kept = if engine == "fast" { 10 } else { 8 };
        assert_eq!(covered.iter().filter(|row| row[3] == "main").count(), kept, "{covered:?}");
    }
}

#[test]
fn a_stray_daemon_is_ended_with_its_test() {
    let mark = format!("9{}.5", std::process::id());
    let source = format!(
        r#"{HEADERS} int main(void) {{
            int started[2];
            char byte;
            pipe2(started, 02000000);
            if (!fork()) {{ setsid(); if (!fork()) execl("/bin/sleep", "sleep", "{mark}", (char *)0); _exit(0); }}
            close(started[1]);
            return read(started[0], &byte, 1);
        }}"#
    );
    let lab = Lab::with_subject(&format!("#define _GNU_SOURCE\n{source}"), "a\nb\n", "", 1);
    assert!(lab.failures("s").is_empty());
    assert_eq!(processes_marked(&mark), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_flaky_test_is_listed_and_left_out() {
    let source = r#"int main(int argc, char **argv) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (argv[1][0] == 'f') printf("%ld %ld\n", (long)now.tv_sec, now.tv_nsec);
    #ifdef V1
        if (argv[1][0] == 'b') return 1;
    #endif
        return 0;
    }"#;
    let lab = Lab::with_subject(&format!("{HEADERS}{source}"), "a\nf\nb\na\na\n", "", 1);
    assert_has(&lab.ok("collect s").stderr, &["flaky tests", "left out: 2\n"]);
    assert_eq!(lab.failures("s"), ["v1:3"]);
    lab.ok("study prioritization s --out out");
    assert_has(&lab.read("out/provenance.json").replace([' ', '\n'], ""), &["\"flaky_tests\":[2]"]);
}

#[test]
fn a_test_that_changes_between_collections_is_flaky_and_no_fault() {
    let source = format!("{HEADERS} int main(int c, char **v) {{ return time(0) >= atol(v[1]); }}");
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    // The first collection must end before the change, however slow the machine is.
    for seconds in [3, 12, 48] {
        let change = now() + seconds;
        let lab = Lab::with_subject(&source, &format!("{change}\n"), "", 1);
        lab.ok("spectra s");
        if now() < change {
            until(|| now() > change);
            assert_has(&lab.ok("collect s").stderr, &["flaky"]);
            return assert!(lab.failures("s").is_empty());
        }
    }
    panic!("no collection ended in time");
}

#[test]
fn each_test_starts_from_pristine_inputs() {
    let source = r#"int main(int argc, char **argv) {
        if (system("ls -lR --time-style=+%s deep; ls; cat deep/in.txt")) return 1;
        return system(argv[1]);
    }"#;
    let plan = "'echo more >> deep/in.txt'\n'rm -r deep'\n'mv deep gone'\n'mkdir -p a/b; chmod 0 a/b a deep'\n\
        'ln deep/in.txt link; echo more >> link'\n'touch deep/in.txt'\n'echo made > out.txt'\n'mkfifo out.txt'\ntrue\n";
    let lab = Lab::with_subject(
        &format!("{HEADERS}{source}"),
        plan,
        "tests.inputs = 'in'\ncompare.files = ['out.txt']",
        1,
    );
    lab.write("s/in/deep/in.txt", "text\n");
    let before = snapshot(lab.path("s"));
    let said = lab.ok("verdicts s --format csv -j 1");
    assert!(!said.stderr.contains("warning"), "{}", said.stderr);
    assert_eq!(said.stdout.matches("pass,exit 0").count(), 9, "{}", said.stdout);
    assert_eq!(snapshot(lab.path("s")), before);
    assert!(snapshot(lab.path("tmp")).is_empty());
}

#[test]
fn only_what_is_declared_is_compared() {
    let source = r#"int main(void) {
        FILE *file = fopen("out.txt", "w");
    #if V1
        puts("x");
    #elif V2
        fputs("x", stderr);
    #elif V3
        return 1;
    #elif V4
        fputs("x", file);
    #elif V5
        remove("out.txt");
    #endif
        return 0;
    }"#;
    let lab = Lab::with_subject(&format!("{HEADERS}{source}"), "a\n", "#compare", 5);
    assert_eq!(lab.failures("s"), ["v1:1", "v3:1"]);
    lab.edit(
        "s/subject.toml",
        "#compare",
        "[compare]\nstdout = false\nstderr = true\nexit_code = false\nfiles = ['out.txt']",
    );
    assert_eq!(lab.failures("s"), ["v2:1", "v4:1", "v5:1"]);
}

#[test]
fn ctrl_c_ends_a_hanging_test_and_cleans_up() {
    let lab = Lab::with_subject(
        &format!("{HEADERS} int main(void) {{ mkdir(\"started\", 0777); return pause(); }}"),
        "a\n",
        "tests.timeout = 100",
        0,
    );
    lab.write("first/subject.toml", "");
    lab.write("first/p.c", "int main(void) { return 0; }");
    lab.write("first/tests.txt", "a\n");
    // A terminal sends Ctrl-C to the whole group, and `kill` a signal to the one process.
    let alone = [Signal::INT, Signal::TERM, Signal::HUP].map(|signal| (signal, false, 0));
    for (signal, to_group, runs) in [(Signal::INT, true, 2)].into_iter().chain(alone) {
        let mut command = lab.command("collect -v first s");
        let mut child = command.process_group(0).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
        assert_has(&said.next().unwrap().unwrap(), &[&format!("first: {runs} runs")]);
        until(|| snapshot(lab.path("tmp")).keys().any(|path| path.ends_with("started")));
        let send = if to_group { kill_process_group } else { kill_process };
        send(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert!(snapshot(lab.path("tmp")).is_empty());
        assert_eq!(lab.runs_made("first"), 0);
    }
}

#[test]
fn a_test_that_prints_its_process_id_is_flaky() {
    let source = format!(
        "{HEADERS} int main(int c, char **v) {{ if (c > 2) printf(\"%d\", getpid()); return 0; }}"
    );
    let lab = Lab::with_subject(&source, "a\nb b\nc c\n", "", 1);
    assert_has(&lab.ok("collect s -j 1").stderr, &["left out: 2-3\n"]);
}

#[test]
fn a_compared_file_that_no_run_leaves_is_pointed_out() {
    let source = format!("{HEADERS} int main(void) {{ return !fopen(\"out\", \"w\"); }}");
    let said = Lab::with_subject(&source, "a\n", "compare.files = ['out', '*.txt']", 1)
        .ok("collect s")
        .stderr;
    assert_has(&said, &["no golden run leaves `*.txt`"]);
    assert!(!said.contains("`out`"), "{said}");
}

#[test]
fn a_program_too_large_to_start_is_named() {
    let lab = Lab::with_subject(
        "char a[1 << 28];\nint main(void) { return a[1]; }",
        "a\n",
        "tests.memory_limit_mb = 100",
        0,
    );
    assert_has(&lab.error("collect s"), &["error: s: ", "memory_limit_mb"]);
}
