//! A suite's coverage at one level, laid out for vector code.

use crate::spectra::{BitMatrix, Spectra, TestId};

/// How many classes one vector step handles.
pub const LANES: usize = 16;

/// Tests that cover the same elements form a class, and most work is done once for a class.
pub struct Coverage {
    /// For each member of the suite.
    pub class_of: Vec<u32>,
    /// What each class covers.
    pub rows: BitMatrix,
    /// How many elements each class covers, padded with zeros to a multiple of [`LANES`].
    pub sizes: Vec<u32>,
    /// `rows` again as `[word][class]`, padded like `sizes`, so that a lane is a class.
    pub words: Vec<Vec<u64>>,
}

impl Coverage {
    pub fn new(spectra: &Spectra, suite: &[TestId]) -> Self {
        let row_of = |member: usize| suite[member].index();
        let classes = spectra.matrix.equal_among(suite.len(), row_of);
        let rows = spectra.matrix.select_rows(classes.iter().map(|class| row_of(class[0])));
        let padded = classes.len().next_multiple_of(LANES);
        let mut class_of = vec![0; suite.len()];
        let mut sizes = vec![0; padded];
        let mut words = vec![vec![0; padded]; rows.words_per_row()];
        for (class, members) in classes.iter().enumerate() {
            for &member in members {
                class_of[member] = class as u32;
            }
            for (words, &word) in words.iter_mut().zip(rows.row(class)) {
                words[class] = word;
                sizes[class] += word.count_ones();
            }
        }
        Self { class_of, rows, sizes, words }
    }
}

/// Takes from each count the number of bits that its word shares with `mask`.
#[inline(always)]
pub fn subtract_shared(counts: &mut [u32], words: &[u64], mask: u64) {
    if mask != 0 {
        for (count, word) in counts.iter_mut().zip(words) {
            *count -= (word & mask).count_ones();
        }
    }
}
