//! What may befall a command from outside: kill -9, a full disk, a busy machine, another command.

use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rand::{RngExt, SeedableRng};

use crate::lab::{FAULTLAB, Lab, Outcome, assert_has, processes_marked, snapshot, until};

fn quietly(mut command: Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn names(lab: &Lab, folder: &str, part: &str) -> usize {
    let entries = walkdir::WalkDir::new(lab.path(folder)).into_iter().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().contains(part)).count()
}

#[test]
fn kills_at_random_moments_lose_no_finished_work_and_leave_nothing() {
    let (lab, mut random) = (Lab::new(), rand_chacha::ChaCha8Rng::seed_from_u64(9));
    lab.write("p.toml", "suites = 2\nrepetitions = 1\n");
    let study = "study p.toml WORDSCORE --no-sensitivity";
    let mut stored = 0;
    for round in 1..=12 {
        let mut child = quietly(lab.command(&format!("{study} --out killed")));
        sleep(Duration::from_millis(random.random_range(0..60 * round)));
        child.kill().and_then(|()| child.wait()).unwrap();
        let now = names(&lab, ".faultlab", ".batch");
        assert!(std::mem::replace(&mut stored, now) <= now);
    }
    until(|| processes_marked(lab.path("tmp").to_str().unwrap()).is_empty());
    assert!(!lab.ok(&format!("{study} --out killed")).stderr.contains("damaged"));
    assert_eq!(names(&lab, "", "faultlab-scratch"), 0);
    lab.ok(&format!("{study} --out whole --store other"));
    assert_eq!(lab.read("killed/comparison.csv"), lab.read("whole/comparison.csv"));
    assert_eq!(lab.csv("verdicts WORDSCORE"), lab.csv("verdicts WORDSCORE --store other"));
}

#[test]
fn a_kill_ends_a_hanging_test_or_build_and_the_next_command_removes_their_folders() {
    let source = "#include <unistd.h>\n#include <sys/stat.h>\nint main(void) { mkdir(\"started\", 0); pause(); }";
    for build in ["", "build.command = 'mkdir started; exec sleep 100.$MARK'"] {
        let mark = format!("{}{}", std::process::id(), build.len());
        let settings = format!(
            "tests.timeout = 100\ntests.env.M = '100.{mark}'\n{}",
            build.replace("$MARK", &mark)
        );
        let lab = Lab::with_subject(source, "a\n", &settings, 0);
        let mut child = quietly(lab.command("collect s"));
        until(|| names(&lab, "tmp", "started") > 0);
        lab.ok("doctor");
        assert_eq!(names(&lab, "tmp", "started"), 1, "a running command keeps its folder");
        child.kill().and_then(|()| child.wait()).unwrap();
        until(|| processes_marked(&format!("100.{mark}")).is_empty());
        lab.ok("doctor");
        assert!(snapshot(lab.path("tmp")).is_empty());
    }
}

#[test]
fn a_full_disk_is_an_error_and_never_a_verdict() {
    // It tells how many of three large files it could write.
    let source = r#"#include <stdio.h>
        static char block[30 << 20];
        int main(void) {
            int written = 0;
            for (char name[] = "a"; *name < 'd'; ++*name) written += fwrite(block, sizeof block, 1, fopen(name, "w"));
            return written;
        }"#;
    let lab = Lab::with_subject(source, "a\n", "", 1);
    let on_small_disk = |folder: &str, size: &str, script: &str| {
        let script =
            format!("mkdir -p {folder}; mount -t tmpfs -o size={size} none {folder}; {script}");
        let mut command = Command::new("unshare");
        command.args(["-rm", "sh", "-ec", &script, FAULTLAB]).current_dir(lab.path(""));
        let outcome = Outcome::of(command.env("TMPDIR", lab.path("tmp")));
        assert_eq!(outcome.code, Some(1), "{}", outcome.stderr);
        outcome
    };
    for size in ["1m", "80m"] {
        assert_has(&on_small_disk("tmp", size, "$0 collect s").stderr, &["is full", "TMPDIR"]);
    }
    assert_eq!(lab.csv("verdicts s")[0][3], "exit 3");

    let script = "$0 collect WORDSCORE --store small || $0 store check --store small; exit 1";
    let outcome =
        on_small_disk("small", "24k", &script.replace("WORDSCORE", crate::lab::WORDSCORE));
    assert_has(&outcome.stderr, &["cannot write to the store", "store prune"]);
    assert_has(&outcome.stdout, &["every checksum is right"]);
    assert_has(
        &on_small_disk("out", "4k", "$0 localize s --version v1 --html out/v.html").stderr,
        &["cannot write"],
    );
}

#[test]
fn commands_that_share_a_store_agree_even_while_it_is_pruned() {
    let lab = Lab::new();
    let expected = lab.ok("verdicts WORDSCORE --format csv --store own").stdout;
    let start = |_| {
        let mut command = lab.command("verdicts WORDSCORE --format csv");
        command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    };
    let mut children = Vec::from_iter((0..3).map(start));
    until(|| names(&lab, ".faultlab", ".batch") > 0);
    assert!(!lab.csv("store prune --all").is_empty());
    while children.iter_mut().all(|child| child.try_wait().unwrap().is_none()) {
        lab.run("store prune --all");
        sleep(Duration::from_millis(50));
    }
    for child in children {
        assert_eq!(String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout), expected);
    }
}

#[test]
fn a_busy_machine_does_not_turn_a_slow_test_into_a_failure() {
    // Each run needs 0.15 s of the processor. With seven others on its core that takes 1.2 s.
    let source = "#include <time.h>\nint main(void) { while (clock() < 150000); }";
    let lab = Lab::with_subject(source, "a\n", "tests.timeout = 0.6", 1);
    let core = rustix::thread::sched_getcpu();
    // In sessions of their own, as tests are, for a scheduler that shares time out by session.
    let script = format!(
        "for _ in 1 2 3 4 5 6 7; do setsid taskset -c {core} timeout 100 sh -c 'while :; do :; done' & all=\"$all $!\"; done
        trap 'kill $all' EXIT
        taskset -c {core} {FAULTLAB} verdicts s --format csv"
    );
    assert_has(&lab.shell(&script), &["v1,1,pass,exit 0"]);
}
