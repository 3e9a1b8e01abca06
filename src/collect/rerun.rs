//! Running one test again, to see the outputs of which the store holds only a digest.

use super::job::{faulty_cpu_limit, with_job};
use super::stock::with_stock;
use super::{Collector, Event};
use crate::build::Dialect;
use crate::error::{Error, Result};
use crate::run::{Runner, Transcript};
use crate::spectra::TestId;
use crate::subject::{Subject, Test, Version};

pub(super) fn rerun(
    collector: &Collector<'_>,
    subject: &Subject,
    version: &Version,
    test: &Test,
) -> Result<[Transcript; 2]> {
    if test.script.is_some() && !collector.confinement.allows_scripts() {
        return Err(Error::unmet(
            "this test needs a shell, which this system cannot confine",
            "pass --unconfined, if you trust the test",
        ));
    }
    let id = subject.tests.iter().position(|it| it == test).map(TestId::new);
    with_stock(collector, subject, &[version], |stock| {
        let stored = stock.load(&subject.golden)?;
        with_job(stock, |job| {
            let golden = job.build(&subject.golden, &Dialect::default())?;
            // Only a check tells whether the tier will do.
            if let Some(id) = id.filter(|&id| stored.runs(id).next().is_none()) {
                let run = golden.session()?.run(test, subject.limits.timeout)?;
                job.check(&golden, &subject.golden, &mut [(id, run)], None)?;
            }
            let faulty = job.build(version, golden.dialect())?;
            let run = |runner: &Runner<'_>, cpu_limit| {
                let transcript = runner.session()?.run_for_outputs(test, cpu_limit);
                transcript.inspect(|_| collector.tell(Event::Ran(1)))
            };
            let expected = run(&golden, subject.limits.timeout)?;
            let actual =
                run(&faulty, faulty_cpu_limit(subject.limits.timeout, expected.cpu_micros))?;
            Ok([expected, actual])
        })
    })
}
