//! RAPTOR (Gonzalez-Sanchez et al., 2011): greedy by how many pairs of elements a test tells apart
//! that the ordered tests cover alike.
//!
//! Each class's gain is kept up to date, and a pick revisits only the groups that it splits.

use multiversion::multiversion;

use super::coverage::{Coverage, subtract_shared};
use crate::random::Stream;

/// Elements that the ordered tests cover alike: the words that hold some, each after its index.
type Group = Vec<(usize, u64)>;

/// Orders the suite.
#[multiversion(targets = "simd")]
pub fn order(coverage: &Coverage, stream: &mut Stream) -> Vec<u32> {
    let Coverage { class_of, rows, sizes, words } = coverage;
    let elements = rows.columns();
    let filled = |word: usize| u64::MAX >> (64 * (word + 1)).saturating_sub(elements);
    let everything: Group = (0..words.len()).map(|word| (word, filled(word))).collect();
    let fresh: Vec<u64> =
        sizes.iter().map(|&size| u64::from(size) * (elements as u64 - u64::from(size))).collect();

    let (mut groups, mut gains) = (vec![everything.clone()], fresh.clone());
    let mut remaining: Vec<u32> = (0..class_of.len() as u32).collect();
    let mut order = Vec::with_capacity(remaining.len());
    let mut missed = [vec![0; sizes.len()], vec![0; sizes.len()]];
    while !remaining.is_empty() {
        let class = |member: u32| class_of[member as usize] as usize;
        if remaining.iter().all(|&member| gains[class(member)] == 0) {
            groups = vec![everything.clone()];
            gains.copy_from_slice(&fresh);
        }
        let gain = |place: usize| gains[class(remaining[place])];
        let most = (0..remaining.len()).map(gain).max();
        let best: Vec<usize> = (0..remaining.len()).filter(|&it| Some(gain(it)) == most).collect();
        let pick = remaining.swap_remove(best[stream.below(best.len())]);
        order.push(pick);

        let row = rows.row(class(pick));
        for index in 0..groups.len() {
            let part = |flip: u64| {
                let masks =
                    groups[index].iter().map(move |&(at, mask)| (at, mask & (row[at] ^ flip)));
                masks.filter(|&(_, mask)| mask != 0)
            };
            if part(0).next().is_none() || part(u64::MAX).next().is_none() {
                continue;
            }
            let parts: [Group; 2] = [part(0).collect(), part(u64::MAX).collect()];
            let mut counts = [0; 2];
            for ((part, missed), count) in parts.iter().zip(&mut missed).zip(&mut counts) {
                *count = part.iter().map(|(_, mask)| mask.count_ones()).sum();
                missed.fill(*count);
                for &(at, mask) in part {
                    subtract_shared(missed, &words[at], mask);
                }
            }
            // No test gains any more from a pair with one element in each part.
            for ((gain, &a), &b) in gains.iter_mut().zip(&missed[0]).zip(&missed[1]) {
                *gain -= u64::from(counts[0] - a) * u64::from(b)
                    + u64::from(counts[1] - b) * u64::from(a);
            }
            let [covered, uncovered] = parts;
            groups[index] = covered;
            groups.push(uncovered);
        }
    }
    order
}
