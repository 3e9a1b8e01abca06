//! The store's files, as if their checksums were right.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| faultlab::store::decode_as_each_kind(input));
