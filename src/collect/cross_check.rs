//! Checking a sample of the fast engine's runs against the gcov engine.

use std::time::Duration;

use super::Notice;
use crate::error::{Error, Result};
use crate::run::{Engine, Run, Runner, Start};
use crate::spectra::{Element, Ending, Level, PerLevel, TestId, has_bit};
use crate::subject::Test;

/// Runs of each kind that must all agree before a difference is blamed on an engine.
const REPEATS: usize = 8;

/// Makes undefined behaviour trap, with no library.
pub(super) const SANITIZER_FLAGS: [&str; 2] =
    ["-fsanitize=undefined,bounds-strict", "-fsanitize-undefined-trap-on-error"];

/// One of the fast engine's runs.
pub(super) struct Sample<'a> {
    pub id: TestId,
    pub test: &'a Test,
    pub cpu_limit: Duration,
    pub run: &'a Run,
}

/// Reruns each sample with the gcov engine. A difference is an error unless the test has undefined
/// behaviour: it differs from itself, or it traps in the build that `sanitized` makes.
pub(super) fn cross_check<'a>(
    runner: &Runner<'a>,
    sanitized: impl Fn() -> Result<Runner<'a>>,
    label: &str,
    samples: &[Sample<'_>],
) -> Result<Vec<Notice>> {
    let mut session = runner.session(Start::Forked)?;
    let references = samples.iter().map(|it| session.run(Engine::Gcov, it.test, it.cpu_limit));
    let references: Vec<_> = references.collect::<Result<_>>()?;
    drop(session);
    let (ours, gcovs) = (runner.elements(Engine::Fast)?, runner.elements(Engine::Gcov)?);
    let disagree = |what: String| {
        Error::unmet(
            format!("{label}: the fast engine and gcov disagree on {what}"),
            "collect this subject with --engine gcov, and please report the difference as a bug",
        )
    };
    let columns = align(&ours, &gcovs)
        .map_err(|element| disagree(format!("whether {} is executable", element.location)))?;

    let mut notices = Vec::new();
    for (sample, reference) in samples.iter().zip(references) {
        let Some(difference) = difference(sample.run, &reference, &gcovs, &columns) else {
            continue;
        };
        if !varies(runner, sample)? && !traps(&sanitized()?, sample)? {
            return Err(disagree(format!("{difference} in test {}", sample.id)));
        }
        notices.push(Notice::Undefined { version: label.to_owned(), test: sample.id });
    }
    Ok(notices)
}

fn traps(sanitized: &Runner<'_>, sample: &Sample<'_>) -> Result<bool> {
    let run = sanitized.session(Start::Forked)?.run(Engine::Fast, sample.test, sample.cpu_limit)?;
    Ok(
        matches!(run.observation.ending, Ending::Signal(signal) if [libc::SIGILL, libc::SIGTRAP].contains(&signal.into())),
    )
}

/// Whether fresh runs of one engine differ among themselves. The sampled run is not among them:
/// a fault of the fast engine's that struck it alone must not excuse itself. A shell's is,
/// as both engines start that alike, and what a pipe delivers at a time may seldom vary.
fn varies(runner: &Runner<'_>, sample: &Sample<'_>) -> Result<bool> {
    for engine in Engine::ALL {
        let run = |start| runner.session(start)?.run(engine, sample.test, sample.cpu_limit);
        let first = run(Start::Forked)?;
        let is_unlike =
            |other: &Run| (other.observation, &other.rows) != (first.observation, &first.rows);
        if engine == Engine::Fast && sample.test.script.is_some() && is_unlike(sample.run) {
            return Ok(true);
        }
        for start in [Start::Forked, Start::Randomized].repeat(REPEATS) {
            if is_unlike(&run(start)?) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Our column for each of gcov's elements, or an element that we lack.
fn align<'a>(
    ours: &PerLevel<Vec<Element>>,
    gcovs: &'a PerLevel<Vec<Element>>,
) -> Result<PerLevel<Vec<usize>>, &'a Element> {
    let mut columns = PerLevel::<Vec<usize>>::default();
    for level in Level::ALL {
        let places: std::collections::HashMap<_, _> = ours[level].iter().zip(0..).collect();
        for element in &gcovs[level] {
            columns[level].push(*places.get(element).ok_or(element)?);
        }
    }
    Ok(columns)
}

fn difference(
    ours: &Run,
    gcovs: &Run,
    elements: &PerLevel<Vec<Element>>,
    columns: &PerLevel<Vec<usize>>,
) -> Option<String> {
    if ours.observation.ending != gcovs.observation.ending {
        return Some(format!(
            "the ending ({} against {})",
            ours.observation.ending, gcovs.observation.ending
        ));
    }
    if ours.observation.outputs != gcovs.observation.outputs {
        return Some("the output".to_owned());
    }
    Level::ALL.into_iter().find_map(|level| {
        let differs = |&(theirs, &our): &(usize, &usize)| {
            has_bit(&ours.rows[level], our) != has_bit(&gcovs.rows[level], theirs)
        };
        let (column, _) = columns[level].iter().enumerate().find(differs)?;
        Some(format!("{} coverage at {}", level.name(), elements[level][column].location))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectra::{Location, Observation, Part, Quality};

    fn lines(numbers: &[u32]) -> PerLevel<Vec<Element>> {
        let line =
            |&line| Element { location: Location { file: "a.c".into(), line }, part: Part::Line };
        PerLevel::from_fn(|level| {
            numbers.iter().filter(|_| level == Level::Statement).map(line).collect()
        })
    }

    fn covering(bits: u64) -> Run {
        let observation = Observation { ending: Ending::Exit(0), outputs: [0; 16] };
        Run {
            observation,
            cpu_micros: 0,
            quality: Quality::Exact,
            rows: PerLevel::from_fn(|_| vec![bits]),
            opened: None,
        }
    }

    #[test]
    fn lines_that_gcov_drops_are_no_difference_but_others_are() {
        let (ours, gcovs) = (lines(&[1, 2, 3]), lines(&[1, 3]));
        let columns = align(&ours, &gcovs).unwrap();
        assert_eq!(difference(&covering(0b110), &covering(0b10), &gcovs, &columns), None);
        assert_eq!(
            difference(&covering(0b011), &covering(0b11), &gcovs, &columns).unwrap(),
            "statement coverage at a.c:3"
        );
        assert_eq!(align(&gcovs, &ours).unwrap_err().location.line, 2);
    }
}
