//! The store's files, as if their checksums were right.
#![no_main]

// For its cap on allocations.
extern crate faultlab_fuzz;

libfuzzer_sys::fuzz_target!(|input: &[u8]| faultlab::store::decode_as_each_kind(input));
