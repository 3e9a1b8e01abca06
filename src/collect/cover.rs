//! Choosing the runs that are checked against the reference engine.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::history::History;
use crate::run::Rows;
use crate::spectra::{Element, Level, Location, PerLevel, set_bit};
use crate::subject::Version;

/// A function is covered with its first line.
const LEVELS: [Level; 2] = [Level::Statement, Level::Branch];

/// The indices of few `rows` that together cover all that any of them does, other than what is
/// `done`. It is the greedy choice: each covers the most that is still left.
pub(super) fn covering_set(rows: &[&Rows], mut done: Rows) -> Vec<usize> {
    let gain = |row: &Rows, done: &Rows| -> u32 {
        let words = LEVELS.iter().flat_map(|&level| row[level].iter().zip(&done[level]));
        words.map(|(own, done)| (own & !done).count_ones()).sum()
    };
    let gains = rows.iter().enumerate().map(|(index, row)| (gain(row, &done), Reverse(index)));
    let (mut best, mut chosen) = (BinaryHeap::from_iter(gains.filter(|it| it.0 > 0)), Vec::new());
    // A gain only falls, so one that is still as high as noted is the highest.
    while let Some((noted, Reverse(index))) = best.pop() {
        match gain(rows[index], &done) {
            0 => {}
            now if now < noted => best.push((now, Reverse(index))),
            _ => {
                for level in LEVELS {
                    done[level]
                        .iter_mut()
                        .zip(&rows[index][level])
                        .for_each(|(done, own)| *done |= own);
                }
                chosen.push(index);
            }
        }
    }
    chosen
}

/// Those of a version's `elements` that the golden version's check has run, if there is one.
pub(super) fn checked_before(
    version: &Version,
    elements: &PerLevel<Vec<Element>>,
    golden: Option<(&Version, &History<'_>)>,
) -> Rows {
    let mut done = Rows::from_fn(|level| vec![0; elements[level].len().div_ceil(64)]);
    let Some((golden, history)) = golden else { return done };
    let (own_lines, golden_lines) = (Lines::new(version, golden), Lines::new(golden, version));
    for level in LEVELS {
        let covered =
            history.covered(level).map(|it| (golden_lines.identify(&it.location), &it.part));
        let covered = HashSet::<_>::from_iter(covered);
        for (column, Element { location, part }) in elements[level].iter().enumerate() {
            if covered.contains(&(own_lines.identify(location), part)) {
                set_bit(&mut done[level], column);
            }
        }
    }
    done
}

/// The lines of those of a version's files that differ in another version, where lines may have moved.
struct Lines<'a>(Vec<(&'a str, Vec<&'a [u8]>)>);

impl<'a> Lines<'a> {
    fn new(own: &'a Version, other: &Version) -> Self {
        let changed =
            own.sources.files().filter(|&(path, text)| other.sources.file(path) != Some(text));
        Self(
            changed
                .filter_map(|(path, text)| {
                    Some((path.to_str()?, text.split(|&it| it == b'\n').collect()))
                })
                .collect(),
        )
    }

    /// A line is told by its text in such a file, and by its number in any other.
    fn identify<'l>(&self, location: &'l Location) -> (&'l str, Result<&'a [u8], u32>) {
        let lines = self.0.iter().find(|(file, _)| *file == location.file);
        let text = lines.and_then(|(_, lines)| lines.get((location.line as usize).checked_sub(1)?));
        (&location.file, text.copied().ok_or(location.line))
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn the_chosen_rows_cover_all_that_is_left_and_each_adds_something() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut sparse = || {
            Rows::from_fn(|_| vec![rng.random::<u64>() & rng.random::<u64>() & rng.random::<u64>()])
        };
        for count in 0..40 {
            let (rows, done) = (Vec::from_iter((0..count).map(|_| sparse())), sparse());
            let add = |union: [u64; 2], row: &Rows| [0, 1].map(|it| union[it] | row[LEVELS[it]][0]);
            let mut union = add([0, 0], &done);
            let all = rows.iter().fold(union, add);
            for index in covering_set(&Vec::from_iter(&rows), done) {
                assert_ne!(add(union, &rows[index]), union);
                union = add(union, &rows[index]);
            }
            assert_eq!(union, all);
        }
    }
}
