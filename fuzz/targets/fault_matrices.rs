//! SIR's fault matrices, and the other files that tell a UNIX object's faults.
#![no_main]

use std::sync::LazyLock;

use faultlab_fuzz::Rig;

static SIEMENS: LazyLock<Rig> = LazyLock::new(|| Rig::copy_of("siemens/wordscore"));
static UNIX: LazyLock<Rig> = LazyLock::new(|| Rig::copy_of("unix/sift"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    SIEMENS.with("info/fault-matrix", input, Rig::open);
    for file in [
        "info/v1/fault-matrix.v0.universe",
        "versions.alt/versions.seeded/v1/FaultSeeds.h",
        "versions.alt/versions.seeded/v1/Makefile",
    ] {
        UNIX.with(file, input, Rig::open);
    }
});
