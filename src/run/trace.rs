//! What a run leaves in the mapping that it shares with us.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use crate::build::HEADER_BYTES;
use crate::gcov::Stack;
use crate::spectra::set_bit;

// The fields of `struct shared` in `build/runtime/start.c`, as indices of words.
const ZERO: usize = 0;
const STARTS: usize = 1;
const DEATHS: usize = 2;
const OPEN_HANDLERS: usize = 3;
const HANDLED_AT: usize = 4;
const PROGRAM: usize = 5;
const SIGNAL: usize = 6;
const REACHES_MAIN: usize = 7;
const TOP_OF_STACK: usize = 8;
const REFAULTS: usize = 9;
const DEPTH: usize = 10;
const FRAMES: usize = 11;
const COUNTERS: usize = HEADER_BYTES / 8;

/// Follows the counters. Writes that run down from the subject's variables reach it first.
const SEAL: i64 = 0x5ea1_ed0f_c0de_ba5e;

/// More than any processor can count.
const COUNTS_PER_NANOSECOND: u128 = 8;

/// A copy of the mapping. A test can write anything into it.
pub(super) struct Trace {
    bytes: Vec<u8>,
    started: Instant,
}

impl Trace {
    pub fn new(counters_end: usize) -> Self {
        Self { bytes: vec![0; counters_end + 8], started: Instant::now() }
    }

    /// Zeroes it, but for the seal and the `preset` words.
    pub fn reset(&mut self, preset: &[(usize, i64)]) {
        self.started = Instant::now();
        self.bytes.fill(0);
        let words = self.bytes.as_chunks_mut().0;
        preset.iter().for_each(|&(index, word)| words[index] = word.to_ne_bytes());
        words[words.len() - 1] = SEAL.to_ne_bytes();
    }

    pub fn write_to(&self, mapped: &File) -> io::Result<()> {
        mapped.write_all_at(&self.bytes, 0)
    }

    /// If a test has cut the file short, the trace counts as overwritten.
    pub fn read_from(&mut self, mapped: &File) -> io::Result<()> {
        match mapped.read_exact_at(&mut self.bytes, 0) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => self.bytes.fill(0),
            read => read?,
        }
        Ok(())
    }

    pub fn word(&self, index: usize) -> i64 {
        i64::from_ne_bytes(self.bytes.as_chunks().0[index])
    }

    /// As bits, the `count` words that start `offset` bytes in, unless the run has overwritten them.
    pub fn flags(&self, offset: usize, count: usize) -> Option<Vec<u64>> {
        let mut row = vec![0; count.div_ceil(64)];
        for flag in 0..count {
            match self.word(offset / 8 + flag) {
                0 => {}
                1 => set_bit(&mut row, flag),
                _ => return None,
            }
        }
        (!self.is_overwritten()).then_some(row)
    }

    fn is_header_intact(&self) -> bool {
        let tally = u32::MAX.into();
        let most = [
            (ZERO, 0),
            (STARTS, tally),
            (DEATHS, tally),
            (REFAULTS, tally),
            (OPEN_HANDLERS, tally),
            (SIGNAL, if self.deaths() == 0 { 0 } else { 64 }),
            (REACHES_MAIN, 1),
            (DEPTH, (COUNTERS - FRAMES) as i64),
        ];
        most.iter().all(|&(field, most)| (0..=most).contains(&self.word(field)))
    }

    /// Whether it holds something that neither the runtime nor counting can have put there.
    pub fn is_overwritten(&self) -> bool {
        let seal = self.bytes.len() / 8 - 1;
        let counters = || {
            self.bytes.as_chunks().0[COUNTERS..seal].iter().map(|&word| u64::from_ne_bytes(word))
        };
        let is_too_high = || {
            let most = self.started.elapsed().as_nanos() * COUNTS_PER_NANOSECOND;
            counters().any(|count| u128::from(count) > most)
        };
        !self.is_header_intact()
            || self.word(seal) != SEAL
            || (counters().fold(0, |any, count| any | count) > u32::MAX.into() && is_too_high())
    }

    /// Whether `exec` has brought any of the subject's programs as far as the runtime.
    pub fn has_started(&self) -> bool {
        self.word(STARTS) != 0 || self.is_overwritten()
    }

    /// The signal of the first of the program's processes that one ended, where it could be caught.
    pub fn signal(&self) -> Option<i32> {
        Some(self.word(SIGNAL) as i32).filter(|&signal| signal != 0 && self.is_header_intact())
    }

    /// Where that process was; failing that, what a handler of the subject's interrupted for good.
    pub fn stack(&self) -> Option<Stack> {
        let address = |field| self.word(field) as u64;
        let Some(signal) = self.signal() else {
            let frames = vec![address(HANDLED_AT)];
            return (self.open_handlers() > 0).then(|| Stack { frames, ..Stack::default() });
        };
        Some(Stack {
            frames: (FRAMES..COUNTERS).take(self.word(DEPTH) as usize).map(address).collect(),
            reaches_main: self.word(REACHES_MAIN) != 0,
            top: address(TOP_OF_STACK),
            is_timeout: signal == libc::SIGPROF,
        })
    }

    /// The index of the program whose addresses the [stack](Self::stack) holds.
    pub fn program(&self) -> usize {
        self.word(PROGRAM) as usize
    }

    /// How many of the program's processes a caught signal ended.
    pub fn deaths(&self) -> i64 {
        self.word(DEATHS)
    }

    /// How often the runtime's handler was entered again while it recorded one of those deaths.
    pub fn refaults(&self) -> i64 {
        self.word(REFAULTS)
    }

    /// How many calls of the subject's signal handlers never returned.
    pub fn open_handlers(&self) -> i64 {
        self.word(OPEN_HANDLERS)
    }
}
