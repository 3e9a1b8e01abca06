//! The result files and the summary, from a study's input to their bytes.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use super::*;
use crate::localize::{Formula, Ranking};
use crate::prioritize::Technique;
use crate::random::Key;
use crate::spectra::synthetic::{
    dataset, matrix, random_combination, random_matrix, random_version, tests, version,
};
use crate::spectra::{
    BitMatrix, Combination, Conflict, Dataset, FaultyVersion, Group, Level, Stage,
};
use crate::study::prioritization::{Results, run};
use crate::study::{Exclusion, Settings, StudySubject};

fn study(subject: &StudySubject, settings: &Settings, threads: usize) -> Results {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    pool.install(|| {
        run(std::slice::from_ref(subject), settings, &|_, _| {}, &AtomicBool::new(false))
    })
    .unwrap()
}

fn files(results: &Results) -> BTreeMap<String, String> {
    let folder = tempfile::tempdir().unwrap();
    write_prioritization(results, folder.path()).unwrap();
    assert_eq!(Settings::read(folder.path().join("study.toml")).unwrap(), results.settings);
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    std::fs::read_dir(&folder).unwrap().map(|entry| read(entry.unwrap())).collect()
}

fn summary_rows(results: &Results) -> Vec<String> {
    let mut out = Vec::new();
    prioritization_summary(results)
        .into_iter()
        .for_each(|(_, table)| table.write(Format::Csv, &mut out).unwrap());
    String::from_utf8(out).unwrap().lines().map(String::from).collect()
}

#[test]
fn files_are_the_same_for_one_thread_and_three() {
    let mut stream = Key::new(13).stream();
    let versions = (0..6).map(|_| random_version(120, 40, &mut stream)).collect();
    let mut subject =
        StudySubject::new(dataset(random_matrix(120, 40, &mut stream), versions), None);
    subject.combinations.kept = (0..4).map(|_| random_combination(3, 120, &mut stream)).collect();
    let settings = Settings { suites: 8, repetitions: 5, ..Settings::default() };
    let alone = files(&study(&subject, &settings, 1));
    assert!(alone["version_tenths.csv"].lines().count() > 640);
    assert!(alone["version_tenths.csv"].contains("own-multi,"));
    assert!(alone == files(&study(&subject, &settings, 3)));
    assert!(alone != files(&study(&subject, &Settings { seed: 1, ..settings }, 3)));
}

/// Total orders the four tests as they are numbered. The second and fourth fail, and the fault's
/// rank after 2, 3 and 4 tests is 2, 2 and 1 of 5 lines.
#[test]
fn a_study_small_enough_to_check_by_hand() {
    let golden = matrix(&["1111", "1110", "1100", "1000"]);
    let runs = matrix(&["10010", "11100", "10000", "11000"]);
    let mut versions =
        vec![version(runs.clone(), |test| test % 2 == 1, &[1]), version(runs, |_| false, &[1])];
    versions[1].name = "=v2".into();
    let subject = StudySubject::new(dataset(golden, versions), Some(vec![tests(4)]));
    let settings = Settings {
        techniques: vec![Technique::Total(Level::Branch)],
        formulas: vec![Formula::Ochiai],
        repetitions: 3,
        detection_threshold: 0.5,
        ..Settings::default()
    };
    let mut results = study(&subject, &settings, 1);
    results
        .add_rankings("given", |_, _| {
            let scores = [9.0, 2.0, 2.0, 1.0, 7.0];
            Ok(Some(Ranking::from_scores(
                &subject.dataset.versions[0],
                &tests(4),
                &scores,
                settings.ties,
            )))
        })
        .unwrap();
    let files = files(&results);
    for (file, row) in [
        ("versions.csv", "own,made-up,v1,kept,4,2,0,0,5,1,0"),
        ("versions.csv", "own,made-up,'=v2,undetected,4,0,0,0,5,1,1"),
        ("suites.csv", "own,made-up,1,shipped,4,0,0,"),
        ("whole_pool.csv", "own,made-up,v1,ochiai,1,5,0.2,1,v1"),
        ("version_exam.csv", "own,made-up,v1,ochiai,v1,1,5,0.2,1,1,1,1,1"),
        ("exam.csv", "own,,ochiai,1,0.2,0.2,1,1,1,1,1"),
        ("version_exam.csv", "own,made-up,v1,given,v1,4,5,0.8,0,0,1,1,1"),
        ("exam.csv", "own,made-up,given,1,0.8,0.8,0,0,1,1,1"),
        (
            "comparison.csv",
            "own,total-br,ochiai,0.625,0.6,0.4,1.0,1.0,1.0,1.0,0.4,0.4,0.4,0.4,0.4,0.2",
        ),
        ("apfd.csv", "own,made-up,total-br,0.625,"),
        ("auc.csv", "own,level,branch,2,0.6"),
        ("failures.csv", "own,strategy,total,1,1,3,0.4,0.0"),
        ("tenths.csv", "own,all,all,40,3,1.0,0,,1,1.0,1.0,1.0,1.0,1.0,1.0"),
        ("tenths.csv", "own,technique,total-br,50,3,0.4,3,0.4,1,0.4,0.4,0.4,0.4,0.4,0.4"),
        ("version_failures.csv", "own,made-up,v1,total-br,ochiai,2,3,0.2,0.0"),
        ("version_tenths.csv", "own,made-up,v1,total-br,ochiai,90,3,0.4,3,0.4"),
    ] {
        assert!(files[file].lines().any(|line| line == row), "{row} is not in\n{}", files[file]);
    }
    let rows = summary_rows(&results);
    for row in ["made-up,4,1 shipped,2,1,1 undetected", "ochiai,0.2,1,1,1,1,1", "10,1.0,,1.0"] {
        assert!(rows.iter().any(|line| line == row), "{row} is not in {rows:#?}");
    }
}

/// Total orders the eight tests as they are numbered. With both faults the first two fail, and B is
/// found first, alone on the top of 4 lines. Without it only the second fails, and A shares the top
/// of 5 lines with one other.
#[test]
fn two_faults_checked_by_hand() {
    let golden = BitMatrix::from_fn(8, 8, |test, line| line >= test);
    let runs = |first: [&str; 2], rest| matrix(&[&first[..], &[rest; 6]].concat());
    let only_a = version(runs(["00001", "11001"], "00001"), |test| test == 1, &[0]);
    let only_b = version(runs(["0101", "0001"], "0001"), |test| test == 0, &[1]);
    let both = version(runs(["0101", "1100"], "0001"), |test| test < 2, &[0, 1]);
    let stage =
        |version, lines: [&[usize]; 2]| Stage { version, lines: lines.map(Vec::from).into() };
    let stages = vec![
        stage(only_a, [&[0], &[]]),
        stage(only_b, [&[], &[1]]),
        stage(FaultyVersion { name: "A+B".into(), ..both }, [&[0], &[1]]),
    ];
    let mut subject = StudySubject::new(dataset(golden, Vec::new()), Some(vec![tests(8)]));
    subject.combinations.kept.push(Combination { faults: vec!["A".into(), "B".into()], stages });
    subject.combinations.left_out.push(("A+C".into(), Exclusion::Conflict(Conflict::HiddenFault)));
    let settings = Settings {
        techniques: vec![Technique::Total(Level::Branch)],
        formulas: vec![Formula::Ochiai],
        repetitions: 1,
        ..Settings::default()
    };
    let results = study(&subject, &settings, 1);
    let files = files(&results);
    for (file, row) in [
        ("combinations_left_out.csv", "own-multi,made-up,A+C,hidden-fault"),
        ("whole_pool.csv", "own-multi,made-up,A+B,ochiai,1,4,0.25,1,B"),
        ("whole_pool.csv", "own-multi,made-up,A+B,ochiai,2,5,0.4,2,A"),
        // One test cannot tell B from the last line, so its expense is 2/4.
        ("failures.csv", "own-multi,all,all,1,1,2,0.45,0.0025"),
        // The rerun has no second failure, and goes through the suite.
        ("failures.csv", "own-multi,all,all,2,1,2,0.325,0.005625"),
        // The first test passes once B is fixed, so A is not found.
        ("version_tenths.csv", "own-multi,made-up,A+B,total-br,ochiai,20,2,0.75,1,0.5"),
    ] {
        assert!(files[file].lines().any(|line| line == row), "{row} is not in\n{}", files[file]);
    }
    assert!(summary_rows(&results).contains(&"made-up,8,1 shipped,2,1,1 hidden-fault".into()));
}

#[test]
fn releases_make_one_row_beside_the_papers_count() {
    let summary_of = |name: &str, group| {
        let release = |(release, tests): (&str, usize)| {
            let runs = matrix(&vec!["1"; tests]);
            let versions = [1, 0].map(|count| version(runs.clone(), |test| test < count, &[0]));
            let (name, release) = (name.into(), Some(release.into()));
            let dataset = Dataset { name, release, group, ..dataset(runs, versions.into()) };
            StudySubject::new(dataset, None)
        };
        let releases = [("v1", 4), ("v2", 6)].map(release);
        let results = run(&releases, &Settings::default(), &|_, _| {}, &AtomicBool::new(false));
        summary_rows(&results.unwrap()).remove(1)
    };
    assert_eq!(summary_of("flex", Group::Unix), "flex,4-6,the pool,4,2,21,2 undetected");
    assert_eq!(summary_of("make", Group::Unix), "make,4-6,the pool,4,2,2 undetected");
    assert_eq!(summary_of("flex", Group::Own), "flex,4-6,100 generated,4,2,2 undetected");
    assert!(summary_of("tot_info", Group::Siemens).ends_with(",23,2 undetected"));
}

#[test]
fn a_study_without_a_version_has_empty_results() {
    let subject = StudySubject::new(dataset(matrix(&["1"]), Vec::new()), None);
    let results = study(&subject, &Settings::default(), 1);
    assert!(files(&results)["auc.csv"].contains("own,all,all,0,\n"));
    assert_eq!(summary_rows(&results)[1..], ["made-up,1,50 generated,0,0,"]);
}
