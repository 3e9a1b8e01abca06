//! Neither chance, nor a test that cannot start, nor a failure of ours passes for a result.

use rustix::process::{Pid, Signal, kill_process};

use crate::fidelity::lines;
use crate::lab::{Lab, Outcome, assert_has, processes_marked, snapshot, until};

/// Prints 1 in one run of ten. With a second argument it never does, but on v1 in one run of two.
const GAMBLER: &str = r#"#include <stdio.h>
    #include <sys/random.h>
    int main(int argc, char **argv) {
        unsigned draw;
        getrandom(&draw, sizeof draw, 0);
    #ifdef V1
        if (argc > 2) return puts(draw % 2 ? "1" : "0") < 0;
    #endif
        return puts(argc <= 2 && draw % 10 == 0 ? "1" : "0") < 0;
    }"#;

#[test]
fn chance_is_not_blamed_on_a_version_or_an_edit() {
    let plan = String::from_iter((1..=200).map(|number| format!("{number}\n")));
    let lab = Lab::with_subject(GAMBLER, &plan, "", 5);
    assert_eq!(lab.failures("s"), [""; 0]);
    assert_has(&lab.ok("collect s").stderr, &["flaky tests"]);
    lab.shell("cp -r s old; echo >> s/p.c");
    assert_has(&lab.ok("triage s --baseline old --store other").stdout, &["none failed"]);
}

#[test]
fn a_fault_that_shows_only_now_and_then_is_still_a_fault() {
    let plan = String::from_iter((1..=30).map(|number| format!("{number} steady\n")));
    let lab = Lab::with_subject(GAMBLER, &plan, "", 2);
    let failures = lab.failures("s");
    assert!(
        !failures.is_empty() && failures.iter().all(|it| it.starts_with("v1:")),
        "{failures:?}"
    );
    assert_has(
        &lab.ok("collect s").stderr,
        &["s v1: these tests fail on some runs only", "as failing"],
    );
}

#[test]
fn a_command_that_cannot_start_is_an_error_until_it_can() {
    let tools = tempfile::tempdir_in(crate::lab::VISIBLE).unwrap();
    let settings =
        format!("tests.inputs = 'in'\ntests.env.PATH = '{}:/usr/bin:/bin'", tools.path().display());
    let lab = Lab::with_subject("int main(void) { return 0; }", "", &settings, 1);
    lab.write("s/in/data", "");
    lab.write("s/in/script", "#!/no/such/interpreter\n");
    lab.shell("chmod +x s/in/script");
    for (command, says) in [
        ("s | nonesuch", "nonesuch"),
        ("s > out && nonesuch out", "nonesuch"),
        ("nonesuch | s", "nonesuch"),
        ("s | env nonesuch", "nonesuch"),
        ("s | nonesuch 2>/dev/null", "exit 127"),
        ("s | nice nonesuch | cat", "nonesuch"),
        ("s; ./data", "Permission denied"),
        ("./script; s", "./script"),
        ("s; if", "yntax error"),
    ] {
        lab.write("s/tests.txt", format!("a\n$ {command}\n"));
        for _ in ["made", "stored"] {
            assert_has(&lab.error("verdicts s"), &["test 2 cannot run", says, "cure"]);
        }
    }
    lab.write("s/tests.txt", "$ s | nonesuch\n");
    lab.shell(&format!("cp /bin/cat {}/nonesuch", tools.path().display()));
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "pass", "exit 0"]]);
}

#[test]
fn a_program_may_say_itself_that_a_command_is_missing() {
    let source =
        "#include <stdio.h>\nint main(void) { return fputs(\"x: not found\", stderr), 127; }";
    let lab = Lab::with_subject(source, "$ echo | s\n", "", 1);
    assert_eq!(lab.csv("verdicts s"), [["v1", "1", "pass", "exit 127"]]);
}

#[test]
fn a_run_that_calls_vfork_is_not_exact() {
    let source = "#include <unistd.h>\nint main(void) {\n  if (!vfork()) {\n\
        execl(\"/bin/true\", \"true\", (char *)0);\n    _exit(1);\n  }\n  return 0;\n}\n";
    let lab = Lab::with_subject(source, "a\n", "", 0);
    for engine in ["fast", "gcov"] {
        assert_eq!(lines(&lab, &format!("s --engine {engine}"), "none"), ["recovered"], "{engine}");
    }
}

#[test]
fn a_killed_child_or_an_unfinished_thread_is_not_exact() {
    let source = "#include <pthread.h>\n#include <signal.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
        volatile int started;\n\
        void *spin(void *forever) {\n  for (started = 1; forever;) {}\n  return 0;\n}\n\
        int main(int c, char **v) {\n  pthread_t thread;\n  pid_t child;\n\
          if (*v[1] == 'c' && !(child = fork())) spin(v);\n\
          if (*v[1] == 'c') return usleep(50000), kill(child, SIGKILL), wait(0) < 0;\n\
          pthread_create(&thread, 0, spin, *v[1] == 't' ? v : 0);\n\
          while (!started) {}\n\
          return *v[1] == 'j' ? pthread_join(thread, 0) : 0;\n}\n";
    let lab = Lab::with_subject(source, "child\nthread\njoined\n", "build.flags = ['-pthread']", 0);
    for engine in ["fast", "gcov"] {
        let found = lines(&lab, &format!("s --engine {engine}"), "none");
        assert_eq!(found, ["recovered", "recovered", "exact"], "{engine}");
    }
}

#[test]
fn a_case_that_check_kills_for_its_time_is_not_exact() {
    let width = "int width(const char *s)\n{\n    int n = 0;\n    while (s[n])\n        n++;\n    return n;\n}\n";
    let settings = "[build]\ncommand = 'gcc p.c t.c $(pkg-config --libs check) -o t'\n\
        [coverage]\nexclude = ['t.c']\n[tests]\nenv.CK_DEFAULT_TIMEOUT = '0.3'\n\
        [[version]]\nedit = { at = 'p.c:5:9', length = 3, to = 'n += 0' }";
    let lab = Lab::with_subject(width, "abc\n''\n", settings, 0);
    lab.write(
        "s/t.c",
        "#include <check.h>\nint width(const char *);\nchar *text;\n\
         START_TEST(one) { width(text); } END_TEST\n\
         int main(int c, char **v) {\n  Suite *s = suite_create(\"s\");\n  TCase *t = tcase_create(\"t\");\n\
         text = v[1], suite_add_tcase(s, t), tcase_add_test(t, one);\n  SRunner *r = srunner_create(s);\n\
         srunner_run_all(r, CK_NORMAL);\n  return srunner_ntests_failed(r);\n}\n",
    );
    assert_eq!(lab.failures("s"), ["v1:1"]);
    let found = lines(&lab, "s --version v1", "p.c");
    assert!(found[0].starts_with("recovered") && found[1] == "exact 1 3 4 6", "{found:?}");
}

#[test]
fn a_crash_that_a_library_catches_is_not_exact() {
    let settings = "build.command = 'gcc -shared -fPIC guard.c -o libguard.so && gcc p.c libguard.so -o p'\n\
        coverage.include = ['p.c']";
    let source = "void guard(void (*)(void));\nint *p, n;\n\
        void work(void) {\n  n += *p;\n  if (n)\n    n++;\n}\n\
        int main(int c, char **v) {\n  p = c > 2 ? &n : 0;\n  guard(work);\n  return 0;\n}\n";
    let lab = Lab::with_subject(source, "crash\nno crash\n", settings, 0);
    lab.write(
        "s/guard.c",
        "#include <setjmp.h>\n#include <signal.h>\nstatic sigjmp_buf back;\n\
         static void caught(int number) { siglongjmp(back, 1); }\n\
         void guard(void (*work)(void)) { if (ssignal(SIGSEGV, caught), !sigsetjmp(back, 1)) work(); }\n",
    );
    for engine in ["fast", "gcov"] {
        assert_eq!(lines(&lab, &format!("s --engine {engine}"), "none"), ["recovered", "exact"]);
    }
}

#[test]
fn the_earliest_constructor_is_covered() {
    let source = "int ready;\n__attribute__((constructor(101))) static void early(void) {\n  ready = 1;\n}\n\
        int main(void) { return !ready; }\n";
    let lab = Lab::with_subject(source, "a\n$ s; true\n", "", 0);
    assert_eq!(lines(&lab, "s", "p.c"), ["exact 2 3 4 5"; 2]);
}

#[test]
fn warnings_about_stored_runs_are_repeated() {
    let lab = Lab::with_subject(
        "int main(void) { return 0; }",
        "a\n$ true\n",
        "compare.files = ['out']",
        1,
    );
    for _ in ["made", "stored"] {
        assert_has(&lab.ok("verdicts s").stderr, &["no golden run leaves `out`", "cover nothing"]);
    }
}

#[test]
fn a_lost_server_is_an_error_and_no_result() {
    let mark = format!("lost-server-{}", std::process::id());
    let source = "#include <sys/stat.h>\n#include <unistd.h>\n\
        int main(void) {\n#if V1 && V2\n  mkdir(\"started\", 0777), pause();\n#endif\n\
        #if V1 || V2\n  return 1;\n#endif\n  return 0;\n}\n";
    let settings = format!(
        "tests.timeout = 100\ntests.env.MARK = '{mark}'\n[[version]]\ndefine = ['V1', 'V2']"
    );
    let lab = Lab::with_subject(source, "a\n", &settings, 0);
    let said = std::thread::scope(|scope| {
        let command = scope.spawn(|| Outcome::of(&mut lab.command("replicate s ledger --out out")));
        until(|| snapshot(lab.path("tmp")).keys().any(|path| path.ends_with("started")));
        // These are the server and its test, both started by the command above.
        let mut ours = processes_marked(&mark);
        ours.retain(|process| {
            process.join("exe").read_link().is_ok_and(|it| it.ends_with("bin/s"))
        });
        let id = |process: &std::path::Path| process.file_name()?.to_str()?.parse().ok();
        let oldest = ours.iter().filter_map(|it| id(it)).min().and_then(Pid::from_raw);
        kill_process(oldest.unwrap(), Signal::KILL).unwrap();
        command.join().unwrap()
    });
    assert_eq!(said.code, Some(1), "{}", said.stderr);
    assert_has(&said.stderr, &["lost the process that starts the tests"]);
    assert!(!said.stderr.contains("left out"), "{}", said.stderr);
}
