//! One of several commands' part of the faulty versions.

use std::fmt;
use std::str::FromStr;

use crate::subject::Subject;

/// Such as `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 0.
    index: usize,
    count: usize,
}

impl Shard {
    /// Keeps this shard's versions, and the subjects that have any. Each shard takes neighbours, so
    /// that few of them build the same golden version.
    pub fn narrow(self, subjects: &mut Vec<Subject>) {
        // A subject without faults is still someone's to collect.
        let size = |subject: &Subject| subject.versions.len().max(1);
        let all: usize = subjects.iter().map(size).sum();
        let [start, end] = [self.index, self.index + 1].map(|index| index * all / self.count);
        let mut first = 0;
        subjects.retain_mut(|subject| {
            let (offset, size) = (first, size(subject));
            first += size;
            let [from, to] = [start, end].map(|edge| edge.saturating_sub(offset).min(size));
            subject.versions.truncate(to);
            subject.versions.drain(..from.min(subject.versions.len()));
            subject.other_golden.take_if(|_| from > 0);
            from < to
        });
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().ok().map(|it| it as usize);
        let numbers = text.split_once('/').and_then(|(i, n)| number(i).zip(number(n)));
        let fitting = numbers.filter(|&(number, count)| (1..=count).contains(&number));
        let shard = fitting.map(|(number, count)| Self { index: number - 1, count });
        shard.ok_or("write I/N, with I from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index + 1, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog;

    #[test]
    fn any_number_of_shards_has_each_version_once_and_in_even_parts() {
        let mut all =
            Vec::from_iter(catalog::bundled().iter().map(|it| catalog::open_bundled(it).unwrap()));
        all[1].versions.clear();
        all.iter_mut().for_each(|subject| subject.tests.clear());
        let names = |subjects: &[Subject]| {
            let own = |subject: &Subject| match &subject.versions[..] {
                [] => vec![subject.name.clone()],
                versions => versions.iter().map(|it| subject.name.clone() + &it.name).collect(),
            };
            Vec::from_iter(subjects.iter().flat_map(own))
        };
        for count in [1, 2, 5, 37, 50] {
            let part = |index| {
                let mut own = all.clone();
                Shard { index, count }.narrow(&mut own);
                names(&own)
            };
            let parts = Vec::from_iter((0..count).map(part));
            assert_eq!(parts.concat(), names(&all));
            assert!(parts.iter().all(|part| part.len().abs_diff(parts[0].len()) <= 1));
        }
    }
}
