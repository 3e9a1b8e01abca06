//! What a collection has to tell the user beside its result.

use std::fmt;
use std::path::PathBuf;

use super::history::History;
use crate::run::{Facts, Tier};
use crate::spectra::{Level, Quality, TestId};
use crate::subject::Subject;

/// Something odd that does not stop a collection.
#[derive(Debug)]
pub enum Notice {
    /// A store file failed its checksum.
    DamagedFile(PathBuf),
    /// The subject needs a slower tier than the engine's fastest.
    SteppedDown {
        /// The subject's label.
        subject: String,
        /// The one that makes its runs.
        tier: Tier,
        /// Why.
        reason: String,
    },
    /// The system does not let faultlab see which files are read, so no later command uses the runs.
    Untraced,
    /// No golden run leaves a file that is compared, so its name may be wrong.
    NeverLeft {
        /// The subject's label.
        subject: String,
        /// The file.
        file: PathBuf,
    },
    /// Some shell commands cover nothing on the golden version, so they may not run it at all.
    Idle {
        /// The subject's label.
        subject: String,
        /// The names by which a command finds the programs.
        programs: Vec<String>,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// Some tests call a script whose interpreter is not installed.
    NoInterpreter {
        /// The subject's label.
        subject: String,
        /// What the first such script names.
        interpreter: String,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// The engines differed on tests which have undefined behaviour or vary from run to run.
    Undefined {
        /// The subject's and the version's name.
        version: String,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// Some tests fail on some runs of a version and pass on others, and are steady on the golden one.
    Intermittent {
        /// The subject's and the version's name.
        version: String,
        /// Whether they have failed often enough to count as failures.
        do_fail: bool,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// Instrumenting for MC/DC changed what some tests do. Their rows are not exact.
    Changed {
        /// The subject's label.
        subject: String,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// Some tests wrote over their own MC/DC data. Their rows are missing.
    Lost {
        /// The subject's label.
        subject: String,
        /// The tests.
        tests: Vec<TestId>,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DamagedFile(path) => {
                write!(f, "{} is damaged; its runs are made again", path.display())
            }
            Self::SteppedDown { subject, tier, reason } => {
                let way = match tier {
                    Tier::Fast | Tier::Exec => "each test is started afresh",
                    Tier::Plain => "a plain build runs the tests",
                    Tier::Gcov => "the gcov engine runs the tests",
                };
                write!(f, "{subject}: {way}, which is slower, because {reason}")
            }
            Self::Untraced => f.write_str(
                "this system does not allow ptrace, so faultlab cannot see which files builds and tests read, and each command makes its runs again",
            ),
            Self::NoInterpreter { subject, interpreter, tests } => write!(
                f,
                "{subject}: {interpreter} is not installed, so a script does nothing in tests: {}",
                ranges(tests)
            ),
            Self::Intermittent { version, do_fail, tests } => write!(
                f,
                "{version}: these tests fail on some runs only, {}: {}",
                if *do_fail { "but never on the golden version, so they count as failing" } else { "too seldom to blame the version, so they count as passing" },
                ranges(tests)
            ),
            Self::NeverLeft { subject, file } => write!(
                f,
                "{subject}: no golden run leaves `{}`; compare.files takes exact names, not patterns",
                file.display()
            ),
            Self::Idle { subject, programs, tests } => write!(
                f,
                "{subject}: these shell tests cover nothing, so check that they call `{}`: {}",
                programs.join("` or `"),
                ranges(tests)
            ),
            Self::Undefined { version, tests } => write!(
                f,
                "{version}: the engines differ on these tests, which have undefined behaviour or vary from run to run: {}",
                ranges(tests)
            ),
            Self::Changed { subject, tests } => write!(
                f,
                "{subject}: instrumenting for MC/DC changes the outputs, as undefined behaviour may, of tests: {}",
                ranges(tests)
            ),
            Self::Lost { subject, tests } => {
                write!(f, "{subject}: no usable MC/DC data is left by tests: {}", ranges(tests))
            }
        }
    }
}

/// What is odd about the runs of the tests in `pool`, whether they are new or from the store.
pub(super) fn of_runs<'a>(
    subject: &'a Subject,
    pool: &[TestId],
    golden: &'a History<'a>,
    faulty: impl Iterator<Item = (&'a str, &'a History<'a>)>,
) -> Vec<Notice> {
    let tests_where = |history: &History<'_>, holds: &dyn Fn(TestId, &Facts) -> bool| {
        let is_so = |&test: &TestId| history.facts(test).is_some_and(|facts| holds(test, facts));
        Some(Vec::from_iter(pool.iter().copied().filter(is_so))).filter(|tests| !tests.is_empty())
    };
    let (label, mut notices) = (|| subject.label(), Vec::new());

    for (place, file) in (0..).zip(&subject.compare.files) {
        if tests_where(golden, &|_, facts| !facts.files_not_left.contains(&place)).is_none() {
            notices.push(Notice::NeverLeft { subject: label(), file: file.clone() });
        }
    }
    // A command with a wrong name for the program would pass on every version.
    let is_idle = |test: TestId, _: &Facts| {
        let (batch, run) = golden.first(test);
        subject.tests[test.index()].is_shell_command()
            && run.quality == Quality::Exact
            && batch.rows[run.row as usize][Level::Statement].iter().all(|&word| word == 0)
    };
    if let Some(tests) = tests_where(golden, &is_idle) {
        notices.push(Notice::Idle { subject: label(), programs: subject.programs.clone(), tests });
    }
    if let Some(tests) = tests_where(golden, &|_, facts| facts.missing_interpreter.is_some()) {
        let interpreter = golden
            .facts(tests[0])
            .and_then(|it| it.missing_interpreter.clone())
            .unwrap_or_default();
        notices.push(Notice::NoInterpreter { subject: label(), interpreter, tests });
    }

    for (name, history) in [(subject.golden.name.as_str(), golden)].into_iter().chain(faulty) {
        let version = || format!("{} {name}", subject.name);
        let is_odd = |facts: &Facts| facts.is_undefined || facts.is_intermittent;
        if !history.all_facts().any(is_odd) {
            continue;
        }
        let undefined = tests_where(history, &|_, facts| facts.is_undefined);
        notices.extend(undefined.map(|tests| Notice::Undefined { version: version(), tests }));
        for do_fail in [true, false] {
            let fails = |test| golden.differs(test, &history.first(test).1.observation);
            let tests = tests_where(history, &|test, facts| {
                facts.is_intermittent && fails(test) == do_fail
            });
            notices.extend(tests.map(|tests| Notice::Intermittent {
                version: version(),
                do_fail,
                tests,
            }));
        }
    }
    notices
}

/// Test numbers in short: `3-5 9`.
pub fn ranges(tests: &[TestId]) -> String {
    let runs = tests.chunk_by(|a, b| a.index() + 1 == b.index()).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(" ")
}
