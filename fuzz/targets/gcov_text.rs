//! gcov's text and JSON reports.
#![no_main]

// For its cap on allocations.
extern crate faultlab_fuzz;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut report = faultlab::gcov::Report::default();
    // Twice, so that it is merged too.
    if (0..2).all(|_| report.add("a.gcov".as_ref(), input).is_ok()) {
        let _ = (report.lines().count(), report.is_consistent(), report.coverage());
    }
});
