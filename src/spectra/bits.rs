//! A contiguous matrix of bits.

/// Rows of equal length, each a whole number of words whose spare bits are zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BitMatrix {
    rows: usize,
    columns: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    /// A matrix of zeros.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self { rows, columns, words: vec![0; rows * columns.div_ceil(64)] }
    }

    /// A matrix whose bit at (row, column) is `bit(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut bit: impl FnMut(usize, usize) -> bool) -> Self {
        let mut matrix = Self::new(rows, columns);
        for row in 0..rows {
            for column in (0..columns).filter(|&column| bit(row, column)) {
                set_bit(matrix.row_mut(row), column);
            }
        }
        matrix
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The length of a row in words.
    pub fn words_per_row(&self) -> usize {
        self.columns.div_ceil(64)
    }

    /// One row; column `c` is bit `c % 64` of word `c / 64`.
    pub fn row(&self, row: usize) -> &[u64] {
        let width = self.words_per_row();
        &self.words[row * width..][..width]
    }

    /// One row, to change.
    pub fn row_mut(&mut self, row: usize) -> &mut [u64] {
        let width = self.words_per_row();
        &mut self.words[row * width..][..width]
    }

    /// One bit.
    pub fn get(&self, row: usize, column: usize) -> bool {
        has_bit(self.row(row), column)
    }

    /// Adds a row of zeros, to fill.
    pub(crate) fn push_row(&mut self) -> &mut [u64] {
        self.rows += 1;
        self.words.resize(self.rows * self.words_per_row(), 0);
        self.row_mut(self.rows - 1)
    }

    /// Adds columns of zeros, or drops columns of zeros, without a second copy of the matrix.
    pub(crate) fn set_columns(&mut self, columns: usize) {
        let (old, new) = (self.words_per_row(), columns.div_ceil(64));
        self.columns = columns;
        if new > old {
            self.words.resize(self.rows * new, 0);
            for row in (0..self.rows).rev() {
                self.words.copy_within(row * old..(row + 1) * old, row * new);
                self.row_mut(row)[old..].fill(0);
            }
        } else if new < old {
            for row in 0..self.rows {
                self.words.copy_within(row * old..row * old + new, row * new);
            }
            self.words.truncate(self.rows * new);
            self.words.shrink_to_fit();
        }
    }

    /// Moves each column `c` to `places[c]`.
    pub(crate) fn move_columns(&mut self, places: &[usize]) {
        let mut moved = vec![0; self.words_per_row()];
        for row in 0..self.rows {
            moved.fill(0);
            ones(self.row(row)).for_each(|column| set_bit(&mut moved, places[column]));
            self.row_mut(row).copy_from_slice(&moved);
        }
    }

    /// A matrix of the given rows, in the given order.
    pub fn select_rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::new(0, self.columns);
        for row in rows {
            selected.words.extend_from_slice(self.row(row));
            selected.rows += 1;
        }
        selected
    }

    /// The matrix whose rows are this one's columns.
    pub fn transposed(&self) -> Self {
        let mut transposed = Self::new(self.columns, self.rows);
        for top in (0..self.rows).step_by(64) {
            for left in (0..self.columns).step_by(64) {
                let mut block = [0; 64];
                for (word, row) in block.iter_mut().zip(top..self.rows) {
                    *word = self.row(row)[left / 64];
                }
                transpose_block(&mut block);
                for (&word, column) in block.iter().zip(left..self.columns) {
                    transposed.row_mut(column)[top / 64] = word;
                }
            }
        }
        transposed
    }

    /// The rows' numbers, grouped so that equal rows are together; the groups in a fixed order.
    pub fn equal_rows(&self) -> Vec<Vec<usize>> {
        self.equal_among(self.rows, |row| row)
    }

    /// The same for `count` members, each of which has the row `row_of(member)`.
    pub(crate) fn equal_among(
        &self,
        count: usize,
        row_of: impl Fn(usize) -> usize,
    ) -> Vec<Vec<usize>> {
        let row = |member| self.row(row_of(member));
        let mut members: Vec<usize> = (0..count).collect();
        members.sort_by_key(|&member| row(member));
        members.chunk_by(|&a, &b| row(a) == row(b)).map(<[usize]>::to_vec).collect()
    }

    /// For each column, how many of `rows` have its bit set.
    pub fn column_counts(&self, rows: &[usize]) -> Vec<u32> {
        let mut counts = vec![0; self.columns];
        // Eight one-byte counters to a word, emptied before they can overflow.
        for batch in rows.chunks(u8::MAX.into()) {
            let mut counters = vec![[0u64; 8]; self.words_per_row()];
            for &row in batch {
                for (counters, word) in counters.iter_mut().zip(self.row(row)) {
                    for (bit, counter) in counters.iter_mut().enumerate() {
                        *counter += word >> bit & 0x0101_0101_0101_0101;
                    }
                }
            }
            for (column, count) in counts.iter_mut().enumerate() {
                *count +=
                    u32::from(counters[column / 64][column % 8].to_le_bytes()[column / 8 % 8]);
            }
        }
        counts
    }
}

/// Transposes 64 x 64 bits by swapping the off-diagonal quarters of ever smaller squares.
fn transpose_block(block: &mut [u64; 64]) {
    let mut mask = u64::MAX;
    for half in [32, 16, 8, 4, 2, 1] {
        mask ^= mask << half;
        for square in block.chunks_exact_mut(2 * half) {
            let (upper, lower) = square.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> half ^ *lower) & mask;
                *upper ^= difference << half;
                *lower ^= difference;
            }
        }
    }
}

/// Sets one bit of a row.
pub fn set_bit(row: &mut [u64], column: usize) {
    row[column / 64] |= 1 << (column % 64);
}

/// Whether a row's bit is set.
pub fn has_bit(row: &[u64], column: usize) -> bool {
    row[column / 64] >> (column % 64) & 1 == 1
}

/// Whether no bit of a row is set.
pub(crate) fn is_blank(row: &[u64]) -> bool {
    row.iter().all(|&word| word == 0)
}

/// The columns of a row's set bits, in rising order.
pub fn ones(row: &[u64]) -> impl Iterator<Item = usize> + '_ {
    row.iter().enumerate().flat_map(|(index, &word)| {
        let nonzero = |word: u64| (word != 0).then_some(word);
        std::iter::successors(nonzero(word), move |rest| nonzero(rest & (rest - 1)))
            .map(move |rest| index * 64 + rest.trailing_zeros() as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_come_back_across_word_boundaries() {
        let set = [0, 63, 64, 129];
        let matrix = BitMatrix::from_fn(3, 130, |row, column| row == 1 && set.contains(&column));
        assert_eq!(ones(matrix.row(1)).collect::<Vec<_>>(), set);
        assert_eq!(ones(matrix.row(0)).chain(ones(matrix.row(2))).count(), 0);
        assert!(matrix.get(1, 129) && !matrix.get(1, 128));
    }

    #[test]
    fn transposing_and_counting_agree_with_single_bits() {
        let bit = |row: usize, column: usize| column == 3 || (row * 31 + column * column) % 7 < 3;
        for (rows, columns) in [(0, 5), (5, 0), (1, 1), (64, 64), (600, 131)] {
            let matrix = BitMatrix::from_fn(rows, columns, bit);
            assert_eq!(matrix.transposed(), BitMatrix::from_fn(columns, rows, |c, r| bit(r, c)));
            let count = |column| (0..rows).filter(|&row| bit(row, column)).count() as u32;
            let counts: Vec<u32> = (0..columns).map(count).collect();
            assert_eq!(matrix.column_counts(&Vec::from_iter(0..rows)), counts);
        }
    }

    #[test]
    fn equal_rows_are_grouped() {
        let matrix = BitMatrix::from_fn(5, 70, |row, column| column == 68 + row % 2);
        assert_eq!(matrix.equal_rows(), [vec![0, 2, 4], vec![1, 3]]);
        assert_eq!(matrix.select_rows([3, 1]).equal_rows(), [vec![0, 1]]);
    }
}
