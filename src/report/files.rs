//! What the result files of both studies have in common.

use std::io::Write;
use std::path::Path;

use rayon::prelude::*;

use super::folder;
use super::table::{Cell, Table};
use crate::error::{IoContext, Result};
use crate::output;
use crate::scratch::write_through;
use crate::spectra::TestId;
use crate::study::{Detection, Exclusion, Settings, Spread, TENTHS};

/// A CSV file's name, and how its table is made from a study's results.
pub type File<R> = (&'static str, fn(&R) -> Table<'_>);

/// Writes `files` and the study file into `dir`, with `prefix` before each name.
pub fn save<R: Sync>(
    dir: &Path,
    prefix: &str,
    results: &R,
    settings: &Settings,
    files: &[File<R>],
) -> Result<()> {
    let dir = &output::check_folder(dir)?;
    folder::check_study(dir, settings.study)?;
    let path = |name: &str| dir.join([prefix, name].concat());
    files.par_iter().try_for_each(|(name, table)| table(results).save_csv(&path(name)))?;
    let path = dir.join(folder::study_file(settings.study));
    write_through(dir, &path, |file| file.write_all(settings.to_toml().as_bytes()))
        .cannot("write", path)
}

/// A row of anything that makes a cell, and after each `;` a run of further cells.
macro_rules! row {
    ($($cell:expr),+ $(; $run:expr)+) => { row![$($cell),+].into_iter()$(.chain($run))+ };
    ($($cell:expr),+ $(,)?) => { [$($crate::report::Cell::from($cell)),+] };
}

pub(super) use row;

/// Nine decimals are far more than the sampling supports, and keep the files short.
pub fn nine_decimals(value: f64) -> f64 {
    (value * 1e9).round() / 1e9
}

pub fn rounded(value: Option<f64>) -> Option<f64> {
    value.map(nine_decimals)
}

/// Every pair of an item of `outer` and one of `inner`.
pub fn product<A: Copy, B>(
    outer: impl IntoIterator<Item = A>,
    inner: impl IntoIterator<Item = B> + Clone,
) -> impl Iterator<Item = (A, B)> {
    outer.into_iter().flat_map(move |a| inner.clone().into_iter().map(move |b| (a, b)))
}

/// A table whose columns are named between blanks.
pub fn table<'a>(
    columns: &[&'static str],
    rows: impl Iterator<Item: IntoIterator<Item = Cell<'a>>> + 'a,
) -> Table<'a> {
    Table::of_any_width(columns.iter().flat_map(|names| names.split(' ')).collect(), rows)
}

pub const STATUS: &str = "status pool failing crashes_dropped coverage_missing lines";

/// The cells of [`STATUS`].
pub fn status(detection: Detection, pool: usize, lines: usize) -> [Cell<'static>; 6] {
    let Detection { failing, dropped, missing, exclusion } = detection;
    row![exclusion.map_or("kept", Exclusion::name), pool, failing, dropped, missing, lines]
}

pub const QUARTILES: &str = "min q1 median q3 max";

/// The number of values, their mean, and the cells of [`QUARTILES`].
pub fn spread<'a>(spread: Option<Spread>) -> impl Iterator<Item = Cell<'a>> {
    let quartiles = (0..5).map(move |index| rounded(spread.map(|it| it.quartiles[index])).into());
    row![spread.map_or(0, |it| it.count), rounded(spread.map(|it| it.mean)); quartiles]
}

/// A cell for each tenth of a suite.
pub fn by_tenth(value: impl Fn(usize) -> Option<f64>) -> [Cell<'static>; TENTHS] {
    std::array::from_fn(|index| rounded(value(index + 1)).into())
}

/// The tests that left their pools, from each subject's group, name, release and such tests.
pub fn without_coverage<'a>(
    subjects: impl Iterator<Item = (&'static str, &'a String, &'a Option<String>, &'a Vec<TestId>)> + 'a,
) -> Table<'a> {
    let rows = subjects.flat_map(|(group, name, release, tests)| {
        (tests.iter()).map(move |test| {
            row![group, name, test.number(), "no-golden-coverage", release.as_deref()]
        })
    });
    Table::new(["group", "subject", "test", "reason", "release"], rows)
}
