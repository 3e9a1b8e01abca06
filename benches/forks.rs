//! `make forks`: whether the default engine's runs equal those of a fork for every test.
//!
//! Arguments are subjects or folders of them; with none, the bundled subjects. It compares how each
//! run ended, its outputs, its coverage at all levels and that coverage's quality. Where a limit
//! ends a run, how far it got is chance, so only the ending counts.

mod shared;

use std::path::Path;
use std::process::ExitCode;

use faultlab::build::Toolchain;
use faultlab::collect::{Collection, Collector, VersionRuns, overlapped, ranges};
use faultlab::scratch::Scratch;
use faultlab::spectra::{Level, TestId};
use faultlab::store::Store;
use faultlab::subject::Subject;
use faultlab::{Result, catalog};

fn main() -> Result<ExitCode> {
    let mut subjects = Vec::new();
    for path in shared::subjects()? {
        subjects.extend(catalog::open(&path, &Default::default())?);
    }
    let (scratch, toolchain) = (Scratch::new()?, Toolchain::find(Path::new("gcc"))?);
    let store = Store::new(scratch.path());
    let collector = shared::collector(&toolchain, &store);
    let both = |subject: &Subject| -> Result<_> {
        let versions = Vec::from_iter(&subject.versions);
        let collect = |forks| Collector { forks, ..collector }.collect(subject, &versions);
        Ok((subject.label(), [collect(false)?, collect(true)?]))
    };
    let mut differing = 0;
    overlapped(&subjects, both, |outcome| {
        let (label, [default, forked]) = outcome?;
        if default.flaky != forked.flaky {
            println!("{label}: the flaky tests differ");
            differing += 1;
        }
        for (one, other) in versions(&default).zip(versions(&forked)) {
            let tests =
                Vec::from_iter(default.pool().into_iter().filter(|&it| differ(one, other, it)));
            if !tests.is_empty() {
                println!("{label} {} differs on tests {}", one.name, ranges(&tests));
            }
            differing += tests.len();
        }
        println!("{label}: compared {} runs", versions(&default).count() * default.pool().len());
        Ok(())
    })?;
    println!("{differing} runs differ");
    Ok(if differing == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn versions(collection: &Collection) -> impl Iterator<Item = &VersionRuns> {
    [&collection.golden].into_iter().chain(&collection.versions)
}

fn differ(one: &VersionRuns, other: &VersionRuns, test: TestId) -> bool {
    let run = one.observations[test.index()];
    let covers_otherwise = |level| {
        let [one, other] = [&one.spectra[level], &other.spectra[level]];
        one.row(test) != other.row(test) || one.quality[test.index()] != other.quality[test.index()]
    };
    run != other.observations[test.index()]
        || (!run.ending.is_limit() && Level::ALL.into_iter().any(covers_otherwise))
}
