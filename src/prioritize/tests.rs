//! Each technique against its definition, written out with sets.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::spectra::synthetic::{dataset, matrix, random_matrix};
use crate::spectra::{BitMatrix, ones};

type Set = BTreeSet<usize>;

fn sets(matrix: &BitMatrix) -> Vec<Set> {
    (0..matrix.rows()).map(|row| ones(matrix.row(row)).collect()).collect()
}

/// The tests of `among` whose `merit` is highest.
fn best(among: &[usize], merit: impl Fn(usize) -> usize) -> Vec<usize> {
    let most = among.iter().map(|&test| merit(test)).max();
    among.iter().copied().filter(|&test| Some(merit(test)) == most).collect()
}

/// The tests among which a greedy technique may choose after `ordered`.
fn greedy_choices(technique: Technique, sets: &[Set], ordered: &[usize]) -> Vec<usize> {
    let mut rest: Vec<usize> = (0..sets.len()).collect();
    let mut covered = Set::new();
    for &test in ordered {
        rest.retain(|&other| other != test);
        if technique.strategy() == Some(Strategy::Additional) {
            covered.extend(&sets[test]);
        }
        if rest.iter().all(|&test| sets[test].is_subset(&covered)) {
            covered.clear();
        }
    }
    best(&rest, |test| sets[test].difference(&covered).count())
}

/// The tests among which RAPTOR may choose after `ordered`, found by counting pairs of elements.
fn raptor_choices(sets: &[Set], elements: usize, ordered: &[usize]) -> Vec<usize> {
    let all: Vec<_> = (0..elements).flat_map(|a| (0..a).map(move |b| [a, b])).collect();
    let splits =
        |test: usize, [a, b]: &[usize; 2]| sets[test].contains(a) != sets[test].contains(b);
    let (mut rest, mut alike) = (Vec::from_iter(0..sets.len()), all.clone());
    for &test in ordered {
        rest.retain(|&other| other != test);
        alike.retain(|pair| !splits(test, pair));
        if !rest.iter().any(|&test| alike.iter().any(|pair| splits(test, pair))) {
            alike.clone_from(&all);
        }
    }
    best(&rest, |test| alike.iter().filter(|pair| splits(test, pair)).count())
}

/// Every candidate set that can grow from `drawn`, with its chance.
fn candidate_sets(
    sets: &[Set],
    rest: &[usize],
    drawn: &[usize],
    chance: f64,
) -> Vec<(Vec<usize>, f64)> {
    let left: Vec<usize> = rest.iter().copied().filter(|test| !drawn.contains(test)).collect();
    if left.is_empty() {
        return vec![(drawn.to_vec(), chance)];
    }
    let covered: Set = drawn.iter().flat_map(|&test| &sets[test]).copied().collect();
    let chance = chance / left.len() as f64;
    let grow = |&test: &usize| match drawn.is_empty() || !sets[test].is_subset(&covered) {
        true => candidate_sets(sets, rest, &[drawn, &[test]].concat(), chance),
        false => vec![(drawn.to_vec(), chance)],
    };
    left.iter().flat_map(grow).collect()
}

/// The chance of each test to come after `ordered`; a test may be listed several times.
fn next_chances(technique: Technique, matrix: &BitMatrix, ordered: &[usize]) -> Vec<(usize, f64)> {
    let sets = &sets(matrix)[..];
    let evenly = |tests: Vec<usize>, chance: f64| -> Vec<(usize, f64)> {
        tests.iter().map(|&test| (test, chance / tests.len() as f64)).collect()
    };
    let rest: Vec<usize> = (0..sets.len()).filter(|test| !ordered.contains(test)).collect();
    let set_distance = match technique {
        Technique::Total(_) | Technique::Additional(_) => {
            return evenly(greedy_choices(technique, sets, ordered), 1.0);
        }
        Technique::Raptor(_) => {
            return evenly(raptor_choices(sets, matrix.columns(), ordered), 1.0);
        }
        Technique::Art(_, set_distance) if !ordered.is_empty() => set_distance,
        Technique::Art(..) | Technique::Random => return evenly(rest, 1.0),
    };
    // In units of 1/2520, which every size up to 10 divides.
    let distance =
        |a: &Set, b: &Set| 2520 * a.symmetric_difference(b).count() / a.union(b).count().max(1);
    let far = |test: usize| {
        let distances = ordered.iter().map(|&other| distance(&sets[test], &sets[other]));
        match set_distance {
            SetDistance::Min => distances.min().unwrap(),
            SetDistance::Mean => distances.sum(),
            SetDistance::Max => distances.max().unwrap(),
        }
    };
    let candidates = candidate_sets(sets, &rest, &[], 1.0).into_iter();
    candidates.flat_map(|(candidates, chance)| evenly(best(&candidates, far), chance)).collect()
}

/// The exact chance of every possible ordering.
fn chances(technique: Technique, matrix: &BitMatrix) -> BTreeMap<Vec<usize>, f64> {
    (0..matrix.rows()).fold(BTreeMap::from([(Vec::new(), 1.0)]), |prefixes, _| {
        let mut longer = BTreeMap::new();
        for (prefix, chance) in prefixes {
            for (test, next) in next_chances(technique, matrix, &prefix) {
                *longer.entry([&prefix[..], &[test]].concat()).or_default() += chance * next;
            }
        }
        longer
    })
}

fn indices(order: Vec<TestId>) -> Vec<usize> {
    order.into_iter().map(TestId::index).collect()
}

#[test]
fn orderings_come_with_the_chances_that_their_definitions_give() {
    const DRAWS: usize = 20_000;
    let mut stream = Key::new(2).stream();
    let mut matrices = vec![
        matrix(&["1100", "1100", "0011", "0000", "0000"]),
        matrix(&["1100", "0110", "0011", "1001", "1100"]),
    ];
    matrices.extend((0..8).map(|_| BitMatrix::from_fn(5, 10, |_, _| stream.below(2) == 0)));
    let at_one_level =
        |technique: &Technique| technique.level().is_none_or(|level| level == Level::Branch);
    for matrix in matrices {
        let dataset = dataset(matrix.clone(), Vec::new());
        let prioritizer = Prioritizer::new(&dataset.golden, &dataset.pool);
        for technique in Technique::ALL.into_iter().filter(at_one_level) {
            let mut seen = BTreeMap::<Vec<usize>, f64>::new();
            for _ in 0..DRAWS {
                let order = prioritizer.order(technique, &mut stream);
                *seen.entry(order.into_iter().map(|test| test as usize).collect()).or_default() +=
                    1.0;
            }
            for (order, chance) in chances(technique, &matrix) {
                let (count, expected) = (seen.remove(&order).unwrap_or(0.0), chance * DRAWS as f64);
                let allowed = 5.0 * expected.sqrt() + 2.0;
                assert!(
                    (count - expected).abs() < allowed,
                    "{technique} {order:?}: {count}, not {expected}"
                );
            }
            assert!(seen.is_empty(), "{technique} cannot give {seen:?}");
        }
    }
}

#[test]
fn orderings_are_permutations_and_every_greedy_pick_is_a_best_one() {
    let mut stream = Key::new(3).stream();
    for seed in 0..25 {
        let count = 1 + stream.below(60);
        let mut dataset = dataset(BitMatrix::new(count, 1), Vec::new());
        for level in Level::ALL {
            dataset.golden[level].matrix = random_matrix(count, 1 + stream.below(140), &mut stream);
        }
        for technique in Technique::ALL {
            let mut order = indices(order_pool(&dataset, technique, seed));
            if let Technique::Total(level) | Technique::Additional(level) = technique {
                let sets = sets(&dataset.golden[level].matrix);
                for place in 0..count {
                    assert!(
                        greedy_choices(technique, &sets, &order[..place]).contains(&order[place])
                    );
                }
            }
            order.sort_unstable();
            assert!(order.into_iter().eq(0..count), "{technique}");
        }
    }
}

#[test]
fn every_pick_of_raptor_tells_apart_most_pairs() {
    let mut stream = Key::new(5).stream();
    for elements in [1, 7, 63, 64, 65, 130] {
        let matrix = random_matrix(18, elements, &mut stream);
        let (sets, dataset) = (sets(&matrix), dataset(matrix, Vec::new()));
        let order = indices(order_pool(&dataset, "Raptor".parse().unwrap(), 0));
        for (place, pick) in order.iter().enumerate() {
            assert!(raptor_choices(&sets, elements, &order[..place]).contains(pick));
        }
    }
}

#[test]
fn additional_draws_evenly_among_the_tests_of_many_classes() {
    // Forty classes with the same gain, of one test or of two.
    let dataset =
        dataset(BitMatrix::from_fn(60, 40, |test, element| test % 40 == element), Vec::new());
    let mut firsts = [0; 60];
    for seed in 0..12_000 {
        firsts[order_pool(&dataset, Technique::Additional(Level::Branch), seed)[0].index()] += 1;
    }
    assert!(firsts.iter().all(|count| (140..260).contains(count)), "{firsts:?}");
}

#[test]
fn tests_without_golden_coverage_come_last() {
    let mut dataset = dataset(matrix(&["00", "00", "10", "11"]), Vec::new());
    dataset.golden[Level::Branch].quality[0] = Quality::Missing;
    assert_eq!(indices(order_pool(&dataset, Technique::Total(Level::Branch), 0)), [3, 2, 1, 0]);
}

#[test]
fn an_empty_pool_or_a_level_without_elements_can_be_ordered() {
    for technique in Technique::ALL {
        for (tests, elements) in [(0, 4), (3, 0)] {
            let dataset = dataset(BitMatrix::new(tests, elements), Vec::new());
            assert_eq!(order_pool(&dataset, technique, 0).len(), tests);
        }
    }
}

#[test]
fn apfd_matches_a_worked_example() {
    // Five tests find ten faults: seven with the first test and three with the second.
    assert!((apfd((7.0 + 3.0 * 2.0) / 10.0, 5) - 0.84).abs() < 1e-12);
}

#[test]
fn names_read_back_and_a_wrong_one_lists_them() {
    for technique in Technique::ALL {
        assert_eq!(technique.to_string().parse::<Technique>().unwrap(), technique);
    }
    let named = "ART-fn-maxavg".parse::<Technique>().unwrap();
    assert_eq!(named, Technique::Art(Level::Function, SetDistance::Mean));
    assert!("addtl".parse::<Technique>().unwrap_err().to_string().contains("addtl-st, addtl-br"));
}
