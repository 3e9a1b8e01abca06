//! Flow graphs.
#![no_main]

const GCDA: &[u8] = include_bytes!("../../tests/fixtures/gcov/releases/12.gcda");

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = faultlab_fuzz::solve(input, GCDA);
});
