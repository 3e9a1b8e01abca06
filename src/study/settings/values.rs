//! The values of a study file's keys, checked as they are read so that an error has its line.

use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::localize::{Formula, Method};

/// The most suites, and the most repetitions.
const LARGEST_COUNT: usize = 10_000;

/// Each is up to seven versions' spectra in memory.
const MOST_COMBINATIONS: usize = 100;

pub(super) fn is_mutation(name: &str) -> bool {
    matches!(name.parse(), Ok(Method::Mutation))
}

/// Those of a list that need only spectra.
pub(super) fn formulas<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Formula>, D::Error> {
    let names: Vec<String> = distinct(from)?;
    let others = names.iter().filter(|name| !is_mutation(name));
    let formulas: Vec<_> =
        others.map(|name| name.parse().map_err(D::Error::custom)).collect::<Result<_, _>>()?;
    without_repeats(formulas)
}

pub(super) fn distinct<'de, D, T>(from: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + PartialEq + Display,
{
    let list = Vec::<T>::deserialize(from)?;
    if list.is_empty() { Err(D::Error::custom("the list is empty")) } else { without_repeats(list) }
}

fn without_repeats<T: PartialEq + Display, E: serde::de::Error>(list: Vec<T>) -> Result<Vec<T>, E> {
    match (0..list.len()).find(|&index| list[..index].contains(&list[index])) {
        Some(index) => Err(E::custom(format!("{} is listed twice", list[index]))),
        None => Ok(list),
    }
}

pub(super) fn count<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    within(from, 1..=LARGEST_COUNT)
}

pub(super) fn combinations<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    within(from, 0..=MOST_COMBINATIONS)
}

fn within<'de, D: Deserializer<'de>>(
    from: D,
    range: RangeInclusive<usize>,
) -> Result<usize, D::Error> {
    let count = i64::deserialize(from).ok().and_then(|count| usize::try_from(count).ok());
    count.filter(|count| range.contains(count)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        D::Error::custom(format!("expected a whole number from {least} to {most}"))
    })
}

pub(super) fn share<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    (f64::deserialize(from).ok().filter(|&share| share > 0.0 && share <= 1.0))
        .ok_or_else(|| D::Error::custom("expected a share above 0 and at most 1, such as 0.25"))
}
