//! `--shard` and `--slurm`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use crate::lab::{FAULTLAB, Lab, Outcome, SIFT, assert_has, snapshot};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("p.toml", "suites = 3\nrepetitions = 2\ndetection_threshold = 1\n");
    lab.write("a.toml", "study = 'adequacy'\nsuites = 20\nordered_suites = 2\nrepetitions = 2\n");
    lab.shell(&format!("cp -r {SIFT} sift"));
    lab
}

/// All that must not vary. The report holds the times too.
fn results(lab: &Lab, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = snapshot(lab.path(folder));
    files.retain(|path, _| path.parent() == Some("".as_ref()) && !path.ends_with("report.html"));
    files.remove(&PathBuf::from("timings.csv")).expect("the study has ended");
    files
}

#[test]
fn shards_that_run_together_leave_the_merge_nothing_to_do_and_the_same_results() {
    let lab = lab();
    for study in ["p", "a"] {
        let command = format!("study {study}.toml WORDSCORE sift --no-sensitivity");
        lab.ok(&format!("{command} --store alone --out single-{study}"));
        let shard =
            |number| lab.command(&format!("{command} --out {study} -q --shard {number}/3")).spawn();
        for mut shard in Vec::from_iter((1..=3).map(shard).map(Result::unwrap)) {
            assert!(shard.wait().unwrap().success());
        }
        assert!(!lab.path(study).exists());
        assert_eq!(lab.runs_made("WORDSCORE"), 0);
        lab.ok(&format!("{command} --out {study}"));
        assert_eq!(results(&lab, study), results(&lab, &format!("single-{study}")));
    }

    // A shard saves only the results that it cannot find.
    let shares = || Vec::from_iter(lab.csv("store").into_iter().filter(|row| row[1] == "study"));
    let before = shares();
    lab.ok("study p.toml WORDSCORE --no-sensitivity --out p --shard 1/1");
    assert!(before.len() == 2 && shares() == before);
}

#[test]
fn a_merge_does_what_a_missing_shard_has_not_and_trusts_nothing_out_of_date() {
    let lab = lab();
    lab.shell(&format!("cp -r {} w", crate::lab::WORDSCORE));
    let command = "study p.toml w --no-sensitivity";
    lab.ok(&format!("{command} --out x --shard 2/2"));
    lab.shell("cd w/versions.alt/versions.orig; mv v4 t; mv v5 v4; mv t v5");
    lab.ok(&format!("{command} --out merged"));
    lab.ok(&format!("{command} --out single --store alone"));
    assert_eq!(results(&lab, "merged"), results(&lab, "single"));

    assert_has(&lab.ok("collect w --shard 9/40").stdout, &["subject"]);
    for wrong in ["collect w --shard 0/2", "collect w --shard 3/2", "verdicts w --shard 1/2"] {
        assert_eq!(lab.run(wrong).code, Some(2), "{wrong}");
    }
}

/// What `script` prints beside a private Slurm, if there can be one. Its `$0` is faultlab, and its
/// function `drain` waits for all jobs.
fn with_slurm(lab: &Lab, script: &str) -> Option<String> {
    if !rustix::process::geteuid().is_root() || lab.shell("command -v slurmctld || :").is_empty() {
        assert!(std::env::var_os("CI").is_none(), "CI must run as root, with Slurm installed");
        return None;
    }
    let drain =
        r#"drain() { for _ in $(seq 600); do [ -n "$(squeue -h)" ] || break; sleep 0.3; done; }"#;
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with_slurm.sh"));
    command.args(["sh", "-ec", &format!("{drain}\n{script}"), FAULTLAB]);
    let outcome = Outcome::of(command.current_dir(lab.path("")));
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    Some(outcome.stdout)
}

#[test]
fn slurm_runs_the_shards_resubmits_one_that_fails_and_merges() {
    let lab = lab();
    // The compiler is broken for shard 2 the first time, and for every job of `--cc bad/gcc`.
    let compiler = |test: &str| format!("#!/bin/sh\nif {test}; then exit 1; fi\nexec gcc \"$@\"\n");
    lab.write("once/gcc", compiler(r#"[ "$SLURM_ARRAY_TASK_ID" = 2 ] && mkdir "$0.tried" 2>&-"#));
    lab.write("bad/gcc", compiler("[ -n \"$SLURM_JOB_ID\" ]"));
    let study = "study p.toml sift --no-sensitivity --cc once/gcc";
    let script = format!(
        r#"chmod +x */gcc
        good=$("$0" {study} --out "a 100%j \$x" --slurm 3 -j 1 --store "st%a re")
        bad=$("$0" collect sift --cc bad/gcc --slurm=2)
        drain; cat "$good" "$bad"; ls "${{good%/*}}""#
    );
    let Some(said) = with_slurm(&lab, &script) else { return };
    let told =
        ["submitted again: 2\n", "\ndone\n", "failed: shards 1-2, 3 times", "shard-2-try-2.log"];
    assert_has(&said, &told);
    assert!(!said.contains("shard-1-try-2"));
    lab.ok(&format!("{study} --out single"));
    assert_eq!(results(&lab, "a 100%j $x"), results(&lab, "single"));
}

#[test]
fn a_merging_job_that_is_refused_or_killed_is_told_of() {
    let lab = Lab::with_subject("int main(void) { return 0; }", "x\n", "", 1);
    // Only the submitter's environment tells the compiler to hang, and only in a merging job.
    let hang = r#"[ "$SLURM_JOB_NAME" != faultlab-merge ] || { echo $SLURM_JOB_ID > "$MARK"; sleep 600; }"#;
    lab.write("slow/gcc", format!("#!/bin/sh\n{hang}\nexec gcc \"$@\"\n"));
    let refuse =
        r#"case $* in *faultlab-merge*) exit 1; esac; PATH=${PATH#*:} exec sbatch --hold "$@""#;
    lab.write("strict/sbatch", format!("#!/bin/sh\n{refuse}\n"));
    let script = r#"chmod +x slow/* strict/*
        PATH=$PWD/strict:$PATH "$0" collect s --slurm 2 2>&1 || echo "queued: [$(squeue -h -t PD)]"
        for signal in TERM KILL; do
          status=$(MARK=$PWD/$signal SBATCH_EXPORT=NONE "$0" collect s --cc slow/gcc --slurm 1)
          for _ in $(seq 600); do [ ! -s $signal ] || break; sleep 0.1; done
          case $signal in
            TERM) scancel "$(cat $signal)" ;;
            KILL) scancel --full --signal=KILL "$(cat $signal)" ;;
          esac
          drain; echo "$signal $(grep -c ^failed: "$status") $(tail -n 1 "$status")"
        done"#;
    let Some(said) = with_slurm(&lab, script) else { return };
    let told = [
        "the shards, job 1, are cancelled",
        "queued: []",
        "TERM 1 failed: the merging job",
        "KILL 1 failed: the merging job",
    ];
    assert_has(&said, &told);
}
