//! TCM, FAST, each of GZoltar's files, and verdict tables.
#![no_main]

use std::sync::LazyLock;

use faultlab::exchange::{Detail, Foreign};
use faultlab_fuzz::Rig;

const REPORT: &str = "-:0:Source:m.c\n1:1:int f;\n#####:2:g();\n";
const FILES: [(&str, &str); 7] = [
    ("lone", ""),
    ("gzoltar/matrix.txt", "1 0 +\n1 1 -\n"),
    ("gzoltar/spectra.csv", "name\nm$c#f():1\nm$c#f():2\n"),
    ("gzoltar/tests.csv", "name,outcome,runtime,stacktrace\na,PASS,1,\nb,FAIL,1,\n"),
    ("per-test/verdicts.csv", "test,verdict\nt1,pass\nt2,fail\n"),
    ("per-test/t1.gcov", REPORT),
    ("per-test/t2.gcov", REPORT),
];
static RIG: LazyLock<Rig> = LazyLock::new(|| Rig::holding(&FILES));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for (file, _) in &FILES[..6] {
        RIG.with(file, input, |rig| {
            let Ok(Some(spectra)) = Foreign::recognise(&rig.path(file.split('/').next().unwrap()))
            else {
                return;
            };
            for detail in [Detail::Bits, Detail::Counts] {
                let _ = spectra.read(None, detail).map(|mut matrix| matrix.take_dataset());
            }
        });
    }
});
