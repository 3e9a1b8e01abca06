//! Test plans: our own, Siemens' and STImpL.
#![no_main]

use std::sync::LazyLock;

use faultlab_fuzz::Rig;

static PLANS: LazyLock<[(Rig, &str); 3]> = LazyLock::new(|| {
    let own =
        [("subject.toml", "tests.inputs = 'in'"), ("p.c", ""), ("in/a", ""), ("tests.txt", "")];
    [
        (Rig::holding(&own), "tests.txt"),
        (Rig::copy_of("siemens/wordscore"), "testplans.alt/universe"),
        (Rig::copy_of("unix/sift"), "testplans.alt/v2/v2.universe"),
    ]
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    PLANS.iter().for_each(|(rig, plan)| rig.with(plan, input, Rig::open));
});
