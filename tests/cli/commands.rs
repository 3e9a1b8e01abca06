//! The command line's contract: columns, formats and exit codes.

use std::process::Stdio;

use crate::lab::{Lab, Outcome, assert_has};

#[test]
fn csv_starts_with_the_fixed_columns() {
    let lab = Lab::new();
    lab.write("a.gcov", "        -:    0:Source:a.c\n       5*:    1:x;\n");
    for (command, columns) in [
        ("verdicts WORDSCORE", "version,test,verdict"),
        ("spectra WORDSCORE --version v1 --level branch", "test,file,line"),
        ("prioritize WORDSCORE --technique art-br-maxmin", "position,test"),
        ("localize WORDSCORE --version v1", "rank,file,line,score,failed,passed"),
        ("gcov a.gcov", "file,line,count"),
    ] {
        assert!(
            lab.ok(&format!("{command} --format csv")).stdout.starts_with(columns),
            "{command}"
        );
        let json: serde_json::Value =
            serde_json::from_str(&lab.ok(&format!("{command} --format json")).stdout).unwrap();
        assert!(columns.split(',').all(|column| json[0].get(column).is_some()), "{command}");
    }
    assert_eq!(lab.csv("gcov a.gcov a.gcov"), [["a.c", "1", "10"]]);
}

#[test]
fn a_ranking_follows_from_the_printed_verdicts_and_spectra() {
    let lab = Lab::new();
    let failures = lab.failures("WORDSCORE");
    let failing: Vec<_> = failures.iter().filter_map(|cell| cell.strip_prefix("v6:")).collect();
    let covered = lab.csv("spectra WORDSCORE --version v6");
    let ranking = lab.csv("localize WORDSCORE --version v6 --formula jaccard");
    let score = |row: &[String]| row[3].parse::<f64>().unwrap();
    for row in &ranking {
        let (failed, passed): (Vec<_>, Vec<_>) = covered
            .iter()
            .filter(|cell| cell[2] == row[2])
            .partition(|cell| failing.contains(&&*cell[0]));
        assert_eq!(row[4..6], [failed.len().to_string(), passed.len().to_string()]);
        assert!(
            (score(row) - failed.len() as f64 / (failing.len() + passed.len()) as f64).abs() < 1e-8
        );
        assert_eq!(
            row[0],
            ranking.iter().filter(|other| score(other) >= score(row)).count().to_string()
        );
    }
    assert!(ranking.len() > 40);
    assert_eq!(lab.csv("localize WORDSCORE --version v6 --formula jaccard --top 3"), ranking[..3]);
}

#[test]
fn an_ordering_holds_each_test_once_and_follows_the_seed() {
    let lab = Lab::new();
    let order = |seed| -> Vec<u32> {
        lab.csv(&format!("prioritize WORDSCORE --technique random --seed {seed}"))
            .iter()
            .map(|row| row[1].parse().unwrap())
            .collect()
    };
    let mut first = order(1);
    assert_eq!(first, order(1));
    assert_ne!(first, order(2));
    first.sort();
    assert!(first.into_iter().eq(1..=40));
}

#[test]
fn mistakes_get_their_exit_code_and_a_cure() {
    let lab = Lab::new();
    for usage in [
        "verdicts",
        "prioritize ledger --technique best",
        "collect ledger -j 0",
        "spectra ledger --level line",
    ] {
        assert_eq!(lab.run(usage).code, Some(2), "{usage}");
    }
    lab.write("bad.gcov", "        -:    0:Source:a.c\n   what\n");
    lab.write("bad.toml", "\nrepetitons = 3\n");
    assert_has(&lab.error("verdicts nowhere"), &["nowhere", "ledger"]);
    assert_has(&lab.error("localize ledger --version v99"), &["v99", "v12"]);
    assert_has(&lab.error("verdicts ledger --against-sir"), &["no fault matrix"]);
    assert_has(&lab.error("gcov bad.gcov"), &["bad.gcov:2", "cure:"]);
    assert_has(&lab.error("study bad.toml ledger --out out"), &["bad.toml:2", "repetitons"]);
    assert_has(&lab.error("study prioritization ledger --out bad.toml/out"), &["bad.toml/out"]);
    assert!(!lab.path(".faultlab").exists());
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let lab = Lab::new();
    let outcome = Outcome::of(lab.command("-q spectra WORDSCORE").stdout(Stdio::from(writer)));
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
}

#[test]
fn an_expression_ranks_like_the_formula_that_it_spells_at_every_level() {
    let lab = Lab::new();
    for level in ["statement", "branch", "function"] {
        let localize = format!("localize WORDSCORE --version v6 --level {level}");
        let places = |formula: &str| -> Vec<_> {
            let rows = lab.csv(&format!("{localize} --formula {formula}"));
            rows.into_iter().map(|row| [&row[..3], &row[4..]].concat()).collect()
        };
        let ochiai = places("ochiai");
        assert_eq!(places("ef/sqrt(F*(ef+ep))"), ochiai);
        let covered = lab.csv(&format!("spectra WORDSCORE --version v6 --level {level}"));
        let runs = ochiai.iter().flat_map(|row| &row[3..5]).map(|it| it.parse::<usize>().unwrap());
        assert_eq!(runs.sum::<usize>(), covered.len(), "{level}");
        let fault = &ochiai.iter().find(|row| row[5] == "yes").unwrap()[0];
        let exam = fault.parse::<f64>().unwrap() / ochiai.len() as f64;
        let caption = format!("rank {fault} of {} (EXAM {exam:.3})", ochiai.len());
        assert!(lab.ok(&localize).stdout.contains(&caption), "{caption}");
    }
}

#[test]
fn completions_and_the_manual_page_know_every_command() {
    let lab = Lab::new();
    lab.write("faultlab.bash", lab.ok("completions bash").stdout);
    let complete = "source faultlab.bash; COMP_WORDS=(faultlab tri); COMP_CWORD=1; _faultlab faultlab tri faultlab";
    assert_eq!(lab.shell(&format!("bash -c '{complete}; echo $COMPREPLY'")), "triage\n");
    assert_has(&lab.ok("man").stdout, &[".TH faultlab 1", "FAULTLAB STORE PRUNE", r"\-\-baseline"]);
}
