//! What a run leaves in the mapping that it shares with us.

use std::time::Instant;

use crate::gcov::Stack;
use crate::spectra::set_bit;

/// The size of `struct shared` in `build/runtime/start.c`; the counters follow it.
pub(super) const HEADER_BYTES: usize = 512;

// Its fields, as indices of words.
const ZERO: usize = 0;
const START_ERROR: usize = 1;
const CPU_MS: usize = 2;
const STARTS: usize = 3;
const EXITS: usize = 4;
const DEATHS: usize = 5;
const OPEN_HANDLERS: usize = 6;
const HANDLED_AT: usize = 7;
const PROGRAM: usize = 8;
const SIGNAL: usize = 9;
const REACHES_MAIN: usize = 10;
const TOP_OF_STACK: usize = 11;
const DEPTH: usize = 12;
const FRAMES: usize = 13;
const COUNTERS: usize = HEADER_BYTES / 8;

/// Follows the counters. Writes that run down from the subject's variables reach it first.
const SEAL: i64 = 0x5ea1_ed0f_c0de_ba5e;

/// More than any processor can count.
const COUNTS_PER_NANOSECOND: u128 = 8;

/// A copy of the mapping. A test can write anything into it.
pub(super) struct Trace {
    bytes: Vec<u8>,
    cpu_ms: u32,
    started: Instant,
}

impl Trace {
    pub fn new(counters_end: usize) -> Self {
        Self { bytes: vec![0; counters_end + 8], cpu_ms: 0, started: Instant::now() }
    }

    /// Zeroes it, but for the seal, the `preset` words, and the limit that a program which a script
    /// starts sets on itself.
    pub fn reset(&mut self, cpu_ms: u32, preset: &[(usize, i64)]) {
        (self.cpu_ms, self.started) = (cpu_ms, Instant::now());
        self.bytes.fill(0);
        let words = self.bytes.as_chunks_mut().0;
        words[CPU_MS] = i64::from(cpu_ms).to_ne_bytes();
        preset.iter().for_each(|&(index, word)| words[index] = word.to_ne_bytes());
        words[words.len() - 1] = SEAL.to_ne_bytes();
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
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
            (START_ERROR, 4095),
            (STARTS, tally),
            (EXITS, self.word(STARTS)),
            (DEATHS, tally),
            (OPEN_HANDLERS, tally),
            (SIGNAL, if self.deaths() == 0 { 0 } else { 64 }),
            (REACHES_MAIN, 1),
            (DEPTH, (COUNTERS - FRAMES) as i64),
        ];
        self.word(CPU_MS) == i64::from(self.cpu_ms)
            && most.iter().all(|&(field, most)| (0..=most).contains(&self.word(field)))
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

    /// The `errno` with which the test could not be started, or 0.
    pub fn start_error(&self) -> i32 {
        if self.is_header_intact() { self.word(START_ERROR) as i32 } else { 0 }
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

    /// How many calls of the subject's signal handlers never returned.
    pub fn open_handlers(&self) -> i64 {
        self.word(OPEN_HANDLERS)
    }

    /// Whether a script started the program and it neither exited nor died of a caught signal.
    pub fn has_vanished(&self) -> bool {
        self.word(STARTS) > self.word(EXITS).saturating_add(self.deaths())
    }
}
