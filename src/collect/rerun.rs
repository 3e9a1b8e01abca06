//! Running one test again, to see the outputs of which the store holds only a digest.

use super::job::faulty_cpu_limit;
use super::stock::check_outside_files;
use super::workshop::with_workshop;
use super::{Collector, Event};
use crate::build::Dialect;
use crate::error::{Error, Result};
use crate::run::{Runner, Start, Transcript};
use crate::subject::{Subject, Test, Version};

pub(super) fn rerun(
    collector: &Collector<'_>,
    subject: &Subject,
    version: &Version,
    test: &Test,
) -> Result<[Transcript; 2]> {
    check_outside_files(collector, subject)?;
    if test.script.is_some() && !collector.confinement.allows_scripts() {
        return Err(Error::unmet(
            "this test needs a shell, which this system cannot confine",
            "pass --unconfined, if you trust the test",
        ));
    }
    with_workshop(collector, subject, |builder, bench| {
        let build =
            |version, dialect| Runner::new(bench, builder.build(subject, version, dialect)?);
        let run = |runner: &Runner<'_>, cpu_limit| {
            let mut session = runner.session(Start::InPlace)?;
            let transcript = session.run_for_outputs(collector.engine, test, cpu_limit);
            transcript.inspect(|_| collector.tell(Event::Ran(1)))
        };
        let golden = build(&subject.golden, Dialect::default())?;
        let faulty = build(version, golden.program.dialect.clone())?;
        let expected = run(&golden, subject.limits.timeout)?;
        let actual = run(&faulty, faulty_cpu_limit(subject.limits.timeout, expected.cpu_micros))?;
        Ok([expected, actual])
    })
}
