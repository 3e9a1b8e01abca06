//! Building a matrix a row at a time, in the memory that it will keep.

use std::collections::BTreeMap;
use std::path::Path;

use super::names::Named;
use super::{Detail, Mark, Matrix};
use crate::error::{Error, Result};
use crate::lines::Line;
use crate::spectra::{BitMatrix, Level, set_bit};

/// 2 GiB of bits.
const MOST_CELLS: usize = 1 << 34;

/// The rows so far. Their columns are in the order in which the file names the elements.
pub(super) struct Rows<'a> {
    path: &'a Path,
    /// It may have spare columns.
    bits: BitMatrix,
    counts: Option<Vec<Vec<(usize, u64)>>>,
}

impl<'a> Rows<'a> {
    pub fn new(path: &'a Path, detail: Detail) -> Self {
        Self { path, bits: BitMatrix::new(0, 0), counts: (detail == Detail::Counts).then(Vec::new) }
    }

    pub fn len(&self) -> usize {
        self.bits.rows()
    }

    /// It fails if a matrix of this size would be too large.
    pub fn check_size(&self, rows: usize, columns: usize) -> Result<()> {
        if rows.saturating_mul(columns) > MOST_CELLS {
            return Err(Error::in_file(
                self.path,
                format!("{rows} tests by {columns} elements take more than the limit of 2 GiB"),
                "keep fewer tests or files, or use function coverage",
            ));
        }
        Ok(())
    }

    /// Adds a row of zeros with room for `columns`.
    pub fn push(&mut self, columns: usize) -> Result<&mut [u64]> {
        self.check_size(self.len() + 1, columns)?;
        if columns > self.bits.columns() {
            // Widening moves every row, so it must be rare.
            self.bits.set_columns(columns.max(self.bits.columns() / 4 * 5));
        }
        Ok(self.bits.push_row())
    }

    /// Adds a row of columns and their counts, in any order.
    pub fn push_counts(&mut self, columns: usize, cells: &[(usize, u64)]) -> Result<()> {
        let covered = cells.iter().copied().filter(|&(_, count)| count > 0);
        let row = self.push(columns)?;
        covered.clone().for_each(|(column, _)| set_bit(row, column));
        if let Some(counts) = &mut self.counts {
            counts.push(covered.collect());
        }
        Ok(())
    }

    /// Sorts the columns by their `names`. Those without a line stay in the file's order.
    pub fn finish(mut self, names: Vec<Named>) -> Matrix {
        let mut names: Vec<(usize, Named)> = names.into_iter().enumerate().collect();
        names.sort_by(|(_, a), (_, b)| {
            let [a, b] = [a, b].map(|it| Some(&it.element).filter(|it| it.location.line > 0));
            a.cmp(&b)
        });
        let mut places = vec![0; names.len()];
        for (place, (column, _)) in names.iter().enumerate() {
            places[*column] = place;
        }
        self.bits.set_columns(names.len());
        if !places.is_sorted() {
            self.bits.move_columns(&places);
        }
        let sorted = |mut cells: Vec<(usize, u64)>| {
            cells.sort_by_key(|&(column, _)| places[column]);
            let same = cells.chunk_by(|a, b| a.0 == b.0);
            same.map(|cells| cells.iter().fold(0, |sum, it| it.1.saturating_add(sum))).collect()
        };
        let counts = self.counts.map(|rows| rows.into_iter().map(sorted).collect());
        let level = names.iter().map(|(_, named)| named.level()).min().unwrap_or(Level::Statement);
        let marks = marks(names.iter().map(|(_, named)| named));
        let (elements, scopes) = names.into_iter().map(|(_, it)| (it.element, it.scope)).unzip();
        Matrix { scopes, marks, counts, ..Matrix::new(level, elements, self.bits) }
    }
}

/// Where a row's length is free, only its line end shows that it is whole.
pub(super) fn check_ended(line: Line<'_>) -> Result<()> {
    line.is_ended.then_some(()).ok_or_else(|| {
        line.error(
            "the file may be cut short: its last row has no line end",
            "copy it again, or add the line end if the row is whole",
        )
    })
}

/// Faults keep their numbers. One that has a name instead gets the next that is free.
fn marks<'a>(names: impl Iterator<Item = &'a Named> + Clone) -> Vec<Mark> {
    let all = names.clone().flat_map(|named| &named.faults);
    let free =
        all.filter_map(|it| it.parse::<u32>().ok()).max().map_or(0, |it| it.saturating_add(1));
    let mut numbers = BTreeMap::new();
    let mut marks = Vec::new();
    for (column, named) in names.enumerate() {
        for fault in &named.faults {
            let next = free.saturating_add(numbers.len() as u32);
            let fault = fault.parse().unwrap_or_else(|_| *numbers.entry(fault).or_insert(next));
            marks.push(Mark { column, fault });
        }
    }
    marks.sort();
    marks.dedup();
    marks
}
