//! A folder in which a test writes subjects and runs faultlab.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use tempfile::TempDir;

pub const WORDSCORE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/siemens/wordscore");

pub const SIFT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/unix/sift");

/// A place for files that confined tests can see, as they cannot those in /tmp.
pub const VISIBLE: &str = "/var/tmp";

pub const FAULTLAB: &str = env!("CARGO_BIN_EXE_faultlab");

pub struct Lab {
    folder: TempDir,
    /// What the system is made to lack: see `fixtures/without.c`.
    lacking: Option<&'static str>,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    pub fn new() -> Self {
        let lab = Self { folder: TempDir::new().unwrap(), lacking: None };
        fs::create_dir(lab.path("tmp")).unwrap();
        lab
    }

    /// With a subject `s`: one source file, a plan, and versions that define `V1`, `V2`, ...
    pub fn with_subject(source: &str, plan: &str, settings: &str, versions: usize) -> Self {
        let lab = Self::new();
        let versions: String =
            (1..=versions).map(|n| format!("[[version]]\ndefine = ['V{n}']\n")).collect();
        lab.write("s/subject.toml", format!("{settings}\n{versions}"));
        lab.write("s/p.c", source);
        lab.write("s/tests.txt", plan);
        lab
    }

    pub fn lacking(self, features: &'static str) -> Self {
        self.write("without.c", include_str!("../fixtures/without.c"));
        self.shell("gcc without.c -o without");
        Self { lacking: Some(features), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} lacks {old}");
        self.write(name, self.read(name).replace(old, new));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command =
            Command::new(self.lacking.as_ref().map_or(FAULTLAB.into(), |_| self.path("without")));
        command.args(self.lacking.iter().flat_map(|lacking| [lacking, FAULTLAB]));
        command.args(
            arguments.split(' ').map(|word| if word == "WORDSCORE" { WORDSCORE } else { word }),
        );
        command
            .current_dir(self.folder.path())
            .env("TMPDIR", self.path("tmp"))
            .env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    pub fn ok(&self, arguments: &str) -> Outcome {
        let outcome = self.run(arguments);
        assert_eq!(outcome.code, Some(0), "{arguments}: {}", outcome.stderr);
        outcome
    }

    /// The message of a command that must end with exit code 1.
    pub fn error(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.code, Some(1), "{arguments}: {}", outcome.stderr);
        outcome.stderr
    }

    /// The rows below the header.
    pub fn csv(&self, arguments: &str) -> Vec<Vec<String>> {
        rows(&self.ok(&format!("{arguments} --format csv")).stdout)
    }

    /// Such as `v1:2` for each cell of `verdicts` that fails.
    pub fn failures(&self, arguments: &str) -> Vec<String> {
        let cells = self.csv(&format!("verdicts {arguments}"));
        cells
            .iter()
            .filter(|cell| cell[2] == "fail")
            .map(|cell| format!("{}:{}", cell[0], cell[1]))
            .collect()
    }

    /// How many runs a collection had to make.
    pub fn runs_made(&self, arguments: &str) -> usize {
        let said = self.ok(&format!("collect {arguments}")).stderr;
        said.split_once("made ")
            .map_or(0, |(_, rest)| rest.split(' ').next().unwrap().parse().unwrap())
    }

    pub fn shell(&self, script: &str) -> String {
        let outcome =
            Outcome::of(Command::new("sh").args(["-ec", script]).current_dir(self.folder.path()));
        assert_eq!(outcome.code, Some(0), "{script}: {}", outcome.stderr);
        outcome.stdout
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

pub fn rows(csv: &str) -> Vec<Vec<String>> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    reader.records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
}

/// Every name under `folder`, with a file's content.
pub fn snapshot(folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(&folder).min_depth(1).into_iter().map(Result::unwrap);
    let named = |path: &Path| {
        (path.strip_prefix(&folder).unwrap().to_owned(), fs::read(path).unwrap_or_default())
    };
    entries.map(|entry| named(entry.path())).collect()
}

/// The processes whose environment or command line holds `mark`.
pub fn processes_marked(mark: &str) -> Vec<PathBuf> {
    let is_marked = |process: &PathBuf| {
        let holds = |file| {
            fs::read(process.join(file))
                .is_ok_and(|text| String::from_utf8_lossy(&text).contains(mark))
        };
        holds("environ") || holds("cmdline")
    };
    fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).filter(is_marked).collect()
}

/// Waits for what must happen soon.
#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    assert!((0..6000).any(|_| holds() || (sleep(Duration::from_millis(10)), false).1));
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
