//! Counts, in the layouts before and since GCC 12.
#![no_main]

const GCNO: [&[u8]; 2] = [
    include_bytes!("../../tests/fixtures/gcov/releases/9.gcno"),
    include_bytes!("../../tests/fixtures/gcov/releases/12.gcno"),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for gcno in GCNO {
        faultlab_fuzz::solve(gcno, input).unwrap();
    }
});
