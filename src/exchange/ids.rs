//! Numbers the ids of FAST's files in the order in which they first appear.

use std::collections::HashMap;

use nom::bytes::complete::take_till;
use nom::{IResult, Parser};

use crate::spectra::set_bit;

/// A short id with the blank after it, as one word, and its column. No id's word is 0.
#[derive(Clone, Copy, Default)]
struct Slot {
    word: u64,
    column: usize,
}

/// The ids seen so far. A file repeats each some hundred times, so finding one is all that reading
/// costs.
pub(super) struct Ids {
    pub names: Vec<Vec<u8>>,
    /// A hash table of the ids of up to seven bytes, at most a quarter full.
    slots: Vec<Slot>,
    long: HashMap<Vec<u8>, usize>,
}

/// A number, or a name that ends in one, such as `a.c:12`.
pub(super) fn is_id(word: &[u8]) -> bool {
    word.last().is_some_and(u8::is_ascii_digit)
        && !word.iter().any(|&byte| byte.is_ascii_control() || matches!(byte, b',' | b';'))
}

impl Ids {
    pub fn new() -> Self {
        Self { names: Vec::new(), slots: vec![Slot::default(); 1 << 12], long: HashMap::new() }
    }

    /// Sets the bit of each id of `line` in `row`, which grows as needed. The error is a word that
    /// is no id.
    pub fn mark<'a>(&mut self, mut line: &'a [u8], row: &mut Vec<u64>) -> Result<(), &'a [u8]> {
        loop {
            let parsed: IResult<_, _, ()> =
                take_till(|byte: u8| byte.is_ascii_whitespace()).parse(line.trim_ascii_start());
            let Ok((rest, id @ [_, ..])) = parsed else { return Ok(()) };
            let column = self.column(id).ok_or(id)?;
            row.resize(self.names.len().div_ceil(64), 0);
            set_bit(row, column);
            line = self.mark_known(rest.get(1..).unwrap_or_default(), id.len() + 1, row);
        }
    }

    /// Marks the known ids that take `width` bytes with their blank, as far as they go. Ids of one
    /// length come in long runs, and with a fixed step no look-up waits for the one before.
    fn mark_known<'a>(&self, mut line: &'a [u8], width: usize, row: &mut [u64]) -> &'a [u8] {
        if width > 8 {
            return line;
        }
        let mask = u64::MAX >> (64 - 8 * width);
        while let Some(&bytes) = line.first_chunk() {
            let slot = self.slots[self.place(u64::from_le_bytes(bytes) & mask)];
            // A shorter id's word also matches where NUL bytes follow its blank.
            if slot.word >> (8 * (width - 1)) == 0 {
                break;
            }
            set_bit(row, slot.column);
            line = &line[width..];
        }
        line
    }

    /// The slot that holds `word`, or else the empty one where it belongs.
    #[inline]
    fn place(&self, word: u64) -> usize {
        let last = self.slots.len() - 1;
        let product = u128::from(word) * 0x9e37_79b9_7f4a_7c15;
        let mut place = (((product >> 64) as u64 ^ product as u64) >> 8) as usize & last;
        while self.slots[place].word != word && self.slots[place].word != 0 {
            place = (place + 1) & last;
        }
        place
    }

    fn column(&mut self, id: &[u8]) -> Option<usize> {
        let column = self.names.len();
        if id.len() >= 8 {
            if let Some(&known) = self.long.get(id) {
                return Some(known);
            }
            self.long.insert(id.to_vec(), column);
        } else {
            let word = id.iter().rfold(u64::from(b' '), |word, &byte| word << 8 | u64::from(byte));
            let place = self.place(word);
            if self.slots[place].word != 0 {
                return Some(self.slots[place].column);
            }
            self.slots[place] = Slot { word, column };
            if 4 * (column - self.long.len()) > self.slots.len() {
                self.grow();
            }
        }
        self.names.push(id.to_vec());
        is_id(id).then_some(column)
    }

    fn grow(&mut self) {
        let larger = vec![Slot::default(); 2 * self.slots.len()];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot.word != 0 {
                let place = self.place(slot.word);
                self.slots[place] = slot;
            }
        }
    }
}
