//! Random inputs and a few checks for the tests of both studies.

use super::{
    CrashingRuns, Denominator, PrefixWithoutFailure, RepeatedTests, Settings, StudySubject,
};
use crate::localize::{Formula, Ties};
use crate::prioritize::Technique;
use crate::random::Stream;
use crate::spectra::synthetic::{dataset, random_matrix, random_version};
use crate::spectra::{FaultyVersion, Level, Quality, TestId};

/// Test 0 is flaky and test 1 has no golden coverage.
pub fn random_subject(name: &str, stream: &mut Stream) -> StudySubject {
    let (tests, lines) = (10 + stream.below(50), 2 + stream.below(30));
    let versions = (1..=4)
        .map(|n| FaultyVersion {
            name: format!("v{n}"),
            ..random_version(tests, lines + n, stream)
        })
        .collect();
    let mut dataset = dataset(random_matrix(tests, lines, stream), versions);
    dataset.name = name.into();
    dataset.pool.remove(0);
    dataset.golden[Level::Branch].quality[1] = Quality::Missing;
    let ships = stream.below(3) > 0;
    let mut suite =
        || (0..stream.below(30)).map(|_| TestId::new(stream.below(tests + 2))).collect();
    StudySubject::new(dataset, ships.then(|| (0..4).map(|_| suite()).collect()))
}

pub fn random_settings(stream: &mut Stream) -> Settings {
    let (mut techniques, mut formulas) = (Technique::PAPERS.to_vec(), Formula::PAPERS.to_vec());
    stream.shuffle(&mut techniques);
    stream.shuffle(&mut formulas);
    Settings {
        seed: stream.below(1000) as u64,
        techniques: techniques.split_off(11 + stream.below(5)),
        formulas: formulas.split_off(stream.below(4)),
        suites: 1 + stream.below(5),
        repetitions: 1 + stream.below(3),
        ties: Ties::ALL[stream.below(3)],
        denominator: Denominator::ALL[stream.below(2)],
        prefix_without_failure: PrefixWithoutFailure::ALL[stream.below(2)],
        crashing_runs: CrashingRuns::ALL[stream.below(2)],
        detection_threshold: [0.25, 0.5, 1.0][stream.below(3)],
        repeated_tests: RepeatedTests::ALL[stream.below(2)],
        ..Settings::default()
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    super::statistics::mean(&Vec::from_iter(values))
}

#[track_caller]
pub fn assert_close(found: Option<f64>, expected: Option<f64>) {
    let close = found.zip(expected).map_or(found == expected, |(a, b)| (a - b).abs() < 1e-10);
    assert!(close, "{found:?}, not {expected:?}");
}
