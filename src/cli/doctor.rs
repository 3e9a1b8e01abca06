//! `faultlab doctor`.

use std::path::Path;
use std::sync::OnceLock;

use faultlab::collect::Event;
use faultlab::report::Table;
use faultlab::{Result, catalog};

use super::context::Context;

const TRIAL_TESTS: usize = 16;

/// Finds the tools as every command does, then makes a small collection with them.
pub fn run(context: &Context) -> Result<()> {
    let toolchain = context.toolchain()?;
    let mut subject = catalog::open_bundled(&catalog::bundled()[0])?;
    subject.tests.truncate(TRIAL_TESTS);
    let notice = OnceLock::new();
    let listener = |event| {
        if let Event::Notice(first) = event {
            notice.get_or_init(|| first.to_string());
        }
    };
    context.with_scratch_store(&listener, |it| it.collect(&subject, &[]))?;

    let shown = |path: &Path| path.display().to_string();
    let agreement = format!("a program builds, and both engines agree on {TRIAL_TESTS} runs");
    let findings = [
        ("gcc", shown(toolchain.gcc())),
        ("version", format!("{} for {}", toolchain.version(), toolchain.target())),
        ("gcov", shown(toolchain.gcov())),
        ("confinement", context.confinement().to_string()),
        (
            "scripts",
            if context.confinement().allows_scripts() {
                "run"
            } else {
                "are left out without --unconfined"
            }
            .to_owned(),
        ),
        (
            "tracing",
            if faultlab::run::can_trace() {
                "works"
            } else {
                "is not allowed, so no stored run is used again"
            }
            .to_owned(),
        ),
        ("trial", notice.into_inner().unwrap_or(agreement)),
    ];
    context.console.print(Table::new(
        ["check", "result"],
        findings.map(|(check, result)| [check.into(), result.into()]),
    ))
}
