//! C text, patches and formulas.
#![no_main]

use std::sync::LazyLock;

use faultlab::csource::{Program, faulty_lines};
use faultlab::localize::Method;
use faultlab::spectra::Location;
use faultlab_fuzz::Rig;

const SOURCE: &str = include_str!("../../tests/fixtures/mutable.c");
static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let manifest = ("subject.toml", "[[version]]\npatch = 'v1.patch'");
    Rig::holding(&[manifest, ("p.c", SOURCE), ("tests.txt", "1"), ("v1.patch", "")])
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let program = |text| Program { files: [("p.c", text)].into(), defines: &[] };
    let lines = Vec::from_iter((1..60).map(|line| Location { file: "p.c".into(), line }));
    faulty_lines(&program(SOURCE.as_bytes()), &program(input), &lines);
    RIG.with("v1.patch", input, Rig::open);
    let _ = String::from_utf8_lossy(input).parse::<Method>();
});
