//! The analysis, which reruns as little as it can, against whole studies saved and read back.

use std::fs;

use super::*;
use crate::random::Key;
use crate::report::{write_adequacy, write_prioritization};
use crate::spectra::synthetic::{dataset, random_matrix, random_version, tests};
use crate::spectra::{BitMatrix, Decisions, FaultyVersion, Quality};
use crate::suites::Criterion;

/// Only the first has crashes and shipped suites.
fn subjects() -> Vec<StudySubject> {
    let mut stream = Key::new(5).stream();
    let mut subjects = Vec::from(["a", "b"].map(|name| {
        let versions = (1..=20)
            .map(|n| FaultyVersion { name: format!("v{n}"), ..random_version(40, 60, &mut stream) })
            .collect();
        let mut dataset = dataset(random_matrix(40, 20, &mut stream), versions);
        dataset.name = name.into();
        dataset.decisions = Some(Decisions {
            measured: Vec::new(),
            skipped: Vec::new(),
            events: Vec::new(),
            matrix: BitMatrix::new(40, 0),
            quality: vec![Quality::Exact; 40],
        });
        StudySubject::new(dataset, None)
    }));
    subjects[0].suites_by_criterion.insert(Criterion::Branch, vec![tests(30)]);
    subjects[1].dataset.versions.iter_mut().for_each(|version| version.killed.fill(false));
    subjects
}

fn claims_of_whole_run(subjects: &[StudySubject], settings: &Settings) -> Vec<Claim> {
    let (folder, stop) = (tempfile::tempdir().unwrap(), &AtomicBool::new(false));
    let dir = folder.path();
    match settings.study {
        Study::Prioritization => write_prioritization(
            &prioritization::run(subjects, settings, &|_, _| {}, stop).unwrap(),
            dir,
        ),
        Study::Adequacy => {
            write_adequacy(&adequacy::run(subjects, settings, &|_, _| {}, stop).unwrap().0, dir)
        }
    }
    .unwrap();
    let provenance = serde_json::json!({"studies": [{"settings": settings}]});
    fs::write(dir.join("provenance.json"), provenance.to_string()).unwrap();
    claims::assess(&Saved::read(dir).unwrap())
}

#[test]
fn each_variant_is_what_a_study_file_with_that_setting_gives() {
    let (subjects, file) = (subjects(), tempfile::NamedTempFile::new().unwrap());
    for (study, count) in [(Study::Prioritization, 7 * 5), (Study::Adequacy, 10 * 4)] {
        let settings = Settings { suites: 3, ..Settings::of(study) };
        let variants = analyze(&subjects, &settings, &|_, _| {}, &AtomicBool::new(false)).unwrap();
        assert_eq!(variants.len(), count);
        let claims_with = |line: &str| {
            let size = format!("suites = 3\nrepetitions = {}", variants[0].repetitions);
            fs::write(&file, format!("study = '{study}'\n{size}\n{line}")).unwrap();
            claims_of_whole_run(&subjects, &Settings::read(&file).unwrap())
        };
        let (defaults, mut changed) = (claims_with(""), Vec::new());
        for same in variants.chunk_by(|a, b| (a.setting, &a.value) == (b.setting, &b.value)) {
            let Variant { setting, value, .. } = &same[0];
            let quote = if value.parse::<f64>().is_ok() { "" } else { "'" };
            let whole = claims_with(&format!("{setting} = {quote}{value}{quote}"));
            for Variant { claim, default_verdict, .. } in same {
                let place = whole.iter().position(|it| it.id == claim.id).unwrap();
                assert_eq!(claim.verdict, whole[place].verdict, "{setting}");
                assert_eq!(*default_verdict, defaults[place].verdict);
                // The reruns do without the remark on AUC.
                assert!(whole[place].ours.starts_with(&claim.ours), "{setting}: {claim:?}");
                changed
                    .extend((!defaults[place].ours.starts_with(&claim.ours)).then_some(*setting));
            }
        }
        for setting in ["ties", "crashing_runs", "detection_threshold", "prefix_without_failure"] {
            assert!(changed.contains(&setting), "{setting} changes nothing in {study}");
        }
    }
}
