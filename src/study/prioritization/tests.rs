//! The whole study against a naive one, under every setting.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::error::Error;
use crate::localize::{Formula, naive};
use crate::prioritize::{Prioritizer, Technique};
use crate::random::Stream;
use crate::spectra::synthetic::{dataset, matrix, random_combination, version};
use crate::spectra::{FaultyVersion, Group, Level, Quality, Stage, Verdict};
use crate::study::trials::{assert_close, mean, random_settings, random_subject};
use crate::study::{
    CrashingRuns, Denominator, Exclusion, PrefixWithoutFailure, RepeatedTests, Scope, SuiteSource,
};

fn study(subjects: &[StudySubject], settings: &Settings) -> Results {
    run_to_end(subjects, settings).unwrap()
}

/// In one case of three it is a release of a UNIX object.
fn with_combinations(mut subject: StudySubject, stream: &mut Stream) -> StudySubject {
    let tests = subject.dataset.golden[Level::Statement].quality.len();
    subject.combinations.kept = [2, 3].map(|size| random_combination(size, tests, stream)).into();
    if stream.below(3) == 0 {
        (subject.dataset.group, subject.dataset.release) = (Group::Unix, Some("v2".into()));
    }
    subject
}

/// One expense of the naive study; `None` for a prefix without a failure.
struct Value {
    version: (usize, usize),
    technique: Technique,
    formula: Formula,
    stop: Stop,
    expense: Option<f64>,
}

/// For each list of faults that may remain: its version, once for each fault with that fault's lines.
type Stages = BTreeMap<Vec<usize>, Vec<FaultyVersion>>;

fn stages(subject: &StudySubject, is_multi: bool) -> Vec<Stages> {
    if !is_multi {
        let alone = |version: &FaultyVersion| Stages::from([(vec![0], vec![version.clone()])]);
        return subject.dataset.versions.iter().map(alone).collect();
    }
    let entry = |stage: &Stage| {
        let faults = stage.lines.iter().enumerate().filter(|(_, lines)| !lines.is_empty());
        let seen = |lines| FaultyVersion { faulty_lines: lines, ..stage.version.clone() };
        faults.map(|(fault, lines)| (fault, seen(lines.clone()))).unzip()
    };
    subject.combinations.kept.iter().map(|it| it.stages.iter().map(entry).collect()).collect()
}

/// Every fault, and the version that has them all.
fn unfixed(stages: &Stages) -> (&Vec<usize>, &FaultyVersion) {
    let (faults, versions) = stages.iter().max_by_key(|(faults, _)| faults.len()).unwrap();
    (faults, &versions[0])
}

/// Ranks every prefix of one subject afresh, and checks what is reported for the subject itself.
/// It shares only the suites and the orderings with the real study.
fn naive_study(
    index: usize,
    subject: &StudySubject,
    found: &SubjectResults,
    settings: &Settings,
) -> Vec<Value> {
    let (dataset, cases) = (&subject.dataset, stages(subject, found.group.is_multi));
    let pool = &dataset.pool[1..];
    assert_eq!(cases.len(), found.versions.len());
    if dataset.group == Group::Unix {
        assert!(found.suites.iter().map(|suite| &suite.tests).eq([pool]));
    }
    let usable = |version: &FaultyVersion, tests: &[TestId]| -> Vec<TestId> {
        let keeps = settings.crashing_runs == CrashingRuns::Kept;
        tests.iter().copied().filter(|test| keeps || !version.killed[test.index()]).collect()
    };
    let failing = |version: &FaultyVersion, tests: &[TestId]| -> Vec<TestId> {
        usable(version, tests)
            .into_iter()
            .filter(|test| version.verdicts[test.index()] == Verdict::Fail)
            .collect()
    };
    let holds_failure = |version: &FaultyVersion, tests: &[TestId]| {
        failing(version, tests)
            .iter()
            .any(|test| version.statements.quality[test.index()] != Quality::Missing)
    };
    let expense = |version: &FaultyVersion, tests: &[TestId], formula| {
        let lines = match settings.denominator {
            Denominator::ExecutableLines => version.statements.matrix.columns(),
            Denominator::SourceLines => version.source_lines,
        };
        naive::fault_rank(version, &usable(version, tests), formula, settings.ties) / lines as f64
    };
    let failure_ends = |version: &FaultyVersion, order: &[TestId]| -> Vec<usize> {
        (1..=order.len()).filter(|&end| holds_failure(version, &order[end - 1..end])).collect()
    };
    // The expense of each fault that is found.
    let debug = |stages: &Stages, order: &[TestId], stop, formula| {
        let (mut remaining, mut expenses) = (unfixed(stages).0.clone(), Vec::new());
        while let Some(versions) = stages.get(&remaining) {
            let length = match stop {
                Stop::Tenth(tenth) => order.len() * tenth / 10,
                Stop::Failure(failure) => {
                    *failure_ends(&versions[0], order).get(failure - 1).unwrap_or(&order.len())
                }
            };
            if !holds_failure(&versions[0], &order[..length]) {
                break;
            }
            let all = versions.iter().map(|version| expense(version, &order[..length], formula));
            let (best, least) = all.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            expenses.push(least);
            remaining.remove(best);
        }
        expenses
    };

    let mut kept = Vec::new();
    for (number, (stages, found)) in cases.iter().zip(&found.versions).enumerate() {
        let version = unfixed(stages).1;
        let easy =
            failing(version, pool).len() as f64 > settings.detection_threshold * pool.len() as f64;
        assert_eq!(found.is_kept(), holds_failure(version, pool) && !easy);
        if found.is_kept() {
            kept.push((number, version));
            for (formula, &name) in settings.formulas.iter().enumerate() {
                let expenses =
                    Vec::from_iter(found.whole_pool[formula].iter().map(Finding::expense));
                assert_eq!(expenses, debug(stages, pool, Stop::Tenth(10), name));
            }
        }
    }
    for (stages, own) in cases.iter().zip(&found.versions) {
        let version = unfixed(stages).1;
        let missed = found.suites.iter().filter(|suite| !holds_failure(version, &suite.tests));
        assert_eq!(own.suites_missed, missed.count());
    }

    let mut values = Vec::new();
    for (&technique, &found_apfd) in settings.techniques.iter().zip(&found.apfd) {
        let mut apfds = Vec::new();
        for (suite, repetition) in
            found.suites.iter().flat_map(|suite| (0..settings.repetitions).map(move |r| (suite, r)))
        {
            let mut key = Key::new(settings.seed).label(&dataset.name);
            if let Some(release) = &dataset.release {
                key = key.label(release);
            }
            let key = key.label("order").number(suite.number);
            let mut stream = key.label(technique.name()).number(repetition).stream();
            let members =
                Prioritizer::new(&dataset.golden, &suite.tests).order(technique, &mut stream);
            let order: Vec<TestId> =
                members.iter().map(|&member| suite.tests[member as usize]).collect();
            let size = order.len();

            let first =
                |version| (1..=size).find(|&length| !failing(version, &order[..length]).is_empty());
            let firsts: Vec<usize> =
                kept.iter().filter_map(|&(_, version)| first(version)).collect();
            if !firsts.is_empty() {
                let sum = firsts.iter().sum::<usize>() as f64;
                apfds.push(1.0 - sum / (size * firsts.len()) as f64 + 1.0 / (2 * size) as f64);
            }
            for &(number, version) in
                kept.iter().filter(|(_, version)| holds_failure(version, &order))
            {
                let failures = (1..=failure_ends(version, &order).len()).map(Stop::Failure);
                for stop in (1..=10).map(Stop::Tenth).chain(failures) {
                    for &formula in &settings.formulas {
                        let found = debug(&cases[number], &order, stop, formula);
                        let mut expenses = Vec::from_iter(found.into_iter().map(Some));
                        if let Stop::Tenth(_) = stop {
                            expenses.resize(unfixed(&cases[number]).0.len(), None);
                        }
                        let version = (index, number);
                        let value = |expense| Value { version, technique, formula, stop, expense };
                        values.extend(expenses.into_iter().map(value));
                    }
                }
            }
        }
        assert_close(found_apfd, mean(apfds));
    }
    values
}

fn naive_mean(values: &[&Value], rule: PrefixWithoutFailure) -> Option<f64> {
    let fallback = (rule == PrefixWithoutFailure::ExpenseOne).then_some(1.0);
    mean(values.iter().filter_map(|value| value.expense.or(fallback)))
}

#[track_caller]
fn assert_pooled(found: Expenses, values: &[&Value], rule: PrefixWithoutFailure) {
    let with_failure = values.iter().filter_map(|value| value.expense);
    let centre = mean(with_failure.clone());
    assert_eq!(found.count(), values.len() as u64);
    assert_close(found.mean(rule), naive_mean(values, rule));
    assert_close(found.mean_with_failure(), centre);
    assert_close(
        found.variance_with_failure(),
        mean(with_failure.map(|x| (x - centre.unwrap()).powi(2))),
    );
}

fn split<'a, K: Ord>(
    values: impl Iterator<Item = &'a Value>,
    key: impl Fn(&Value) -> K,
) -> BTreeMap<K, Vec<&'a Value>> {
    values.fold(BTreeMap::new(), |mut parts, value| {
        parts.entry(key(value)).or_default().push(value);
        parts
    })
}

#[test]
fn the_study_agrees_with_a_naive_one_under_any_settings() {
    let mut stream = Key::new(8).stream();
    let mut compared = [0; 2];
    for _ in 0..40 {
        let subjects = ["a", "b"]
            .map(|name| with_combinations(random_subject(name, &mut stream), &mut stream));
        let settings = random_settings(&mut stream);
        let (results, rule) = (study(&subjects, &settings), settings.prefix_without_failure);
        let naive = |index: usize| {
            naive_study(index, &subjects[index / 2], &results.subjects[index], &settings)
        };
        let values: Vec<Value> = (0..4).flat_map(naive).collect();
        assert_eq!(results.expense_values(), values.len() as u64);
        values.iter().for_each(|value| compared[value.version.0 % 2] += 1);

        let cells = split(values.iter(), |value| {
            (value.version, value.technique, value.formula, value.stop)
        });
        for (((subject, version), technique, formula, stop), values) in cells {
            let technique =
                settings.techniques.iter().position(|&other| other == technique).unwrap();
            let formula = settings.formulas.iter().position(|&other| other == formula).unwrap();
            assert_pooled(
                results.subjects[subject].versions[version].expenses(technique, formula, stop),
                &values,
                rule,
            );
        }

        let groups = results.groups().into_iter();
        for (group, scope) in groups.flat_map(|group| group.scopes().map(move |it| (group, it))) {
            let values =
                values.iter().filter(|it| results.subjects[it.version.0].group == group.group);
            let within = |Value { technique, .. }: &&Value| {
                let own = [
                    Scope::All,
                    Scope::Strategy(technique.strategy().unwrap()),
                    Scope::Technique(*technique),
                ];
                own.contains(&scope) || technique.level().map(Scope::Level) == Some(scope)
            };
            let mut auc = None;
            for (stop, values) in split(values.filter(within), |value| value.stop) {
                assert_pooled(group.expenses(scope, stop), &values, rule);
                if let Stop::Failure(_) = stop {
                    *auc.get_or_insert(0.0) += naive_mean(&values, rule).unwrap();
                }
                let by_version = split(values.into_iter(), |value| value.version);
                let means = by_version.values().filter_map(|values| naive_mean(values, rule));
                let spread = group.spread(scope, stop);
                assert_close(spread.map(|spread| spread.mean), mean(means.clone()));
                assert_close(spread.map(|spread| spread.quartiles[4]), means.reduce(f64::max));
            }
            assert_close(group.auc(scope), auc);
        }
    }
    assert!(compared.iter().all(|&count| count > 50_000), "only {compared:?} values were compared");
}

#[test]
fn shipped_suites_lose_what_the_settings_say_and_count_it() {
    let mut subject = random_subject("a", &mut Key::new(9).stream());
    subject.suites = Some(vec![[5, 0, 3, 1, 5, 999].map(TestId::new).to_vec()]);
    for (repeated_tests, tests, repeats) in
        [(RepeatedTests::Once, &[3, 5][..], 1), (RepeatedTests::Kept, &[5, 3, 5], 0)]
    {
        let results =
            study(&[subject.clone()], &Settings { repeated_tests, ..Settings::default() });
        let tests = tests.iter().copied().map(TestId::new).collect();
        assert_eq!(
            results.subjects[0].suites,
            [Suite { number: 1, source: SuiteSource::Shipped, tests, outside_pool: 3, repeats }]
        );
        assert_eq!(results.subjects[0].tests_without_coverage, [TestId::new(1)]);
    }
}

#[test]
fn the_seed_decides_which_shipped_suites_are_drawn() {
    let mut subject = random_subject("a", &mut Key::new(10).stream());
    subject.suites = Some(vec![Vec::new(); 1000]);
    let drawn = |seed| -> BTreeSet<usize> {
        let results =
            study(&[subject.clone()], &Settings { seed, repetitions: 1, ..Settings::default() });
        results.subjects[0].suites.iter().map(|suite| suite.number).collect()
    };
    assert_eq!(drawn(1).len(), 50);
    assert!(drawn(1).intersection(&drawn(2)).count() < 15);
}

#[test]
fn versions_are_left_out_with_their_reasons() {
    let runs = matrix(&["1"; 8]);
    let failing = |count, faulty: &[usize]| version(runs.clone(), |test| test < count, faulty);
    let mut versions = vec![
        failing(2, &[0]),
        failing(0, &[0]),
        failing(3, &[0]),
        failing(1, &[]),
        failing(1, &[0]),
    ];
    versions[4].statements.quality[0] = Quality::Missing;
    let results = study(&[StudySubject::new(dataset(runs, versions), None)], &Settings::default());
    let reasons = results.subjects[0].versions.iter().map(|version| version.detection.exclusion);
    let left_out = [
        Exclusion::Undetected,
        Exclusion::TooEasy,
        Exclusion::NoFaultyLine,
        Exclusion::NoFailingCoverage,
    ];
    assert!(reasons.eq([None].into_iter().chain(left_out.map(Some))));
}

#[test]
fn results_depend_neither_on_other_subjects_nor_on_other_techniques() {
    let mut stream = Key::new(11).stream();
    let subjects = ["a", "b"].map(|name| random_subject(name, &mut stream));
    let settings =
        Settings { suites: 3, repetitions: 2, detection_threshold: 1.0, ..Settings::default() };
    let together = study(&subjects, &settings).subjects.remove(1);
    assert_eq!(study(&subjects[1..], &settings).subjects[0], together);
    let last_only = study(
        &subjects[1..],
        &Settings { techniques: Technique::PAPERS[15..].to_vec(), ..settings },
    );
    let tallies = |subject: &SubjectResults| {
        Vec::from_iter(
            subject.versions.iter().filter_map(|version| version.tallies.last().cloned()),
        )
    };
    assert!(!tallies(&together).is_empty());
    assert_eq!(tallies(&last_only.subjects[0]), tallies(&together));
}

#[test]
fn progress_reaches_its_total_and_a_stop_is_obeyed() {
    let subjects = [random_subject("a", &mut Key::new(12).stream())];
    let settings = Settings { suites: 4, detection_threshold: 1.0, ..Settings::default() };
    let (stop, seen) = (AtomicBool::new(false), Mutex::new(Vec::new()));
    run(&subjects, &settings, &|done, total| seen.lock().unwrap().push((done, total)), &stop)
        .unwrap();
    let (done, total) = seen.into_inner().unwrap().into_iter().max().unwrap();
    assert_eq!(done, total);
    let stopped = run(&subjects, &settings, &|_, _| stop.store(true, Relaxed), &stop);
    assert!(matches!(stopped, Err(Error::Interrupted)));
}

#[test]
fn settings_without_a_formula_are_refused() {
    let settings = Settings { formulas: Vec::new(), ..Settings::default() };
    let refused = run_to_end(&[], &settings);
    assert!(matches!(refused, Err(Error::Unmet { .. })));
}
