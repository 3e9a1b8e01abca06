//! The two ways from a run's counters to its coverage: in process, or through the real gcov.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::trace::{HEADER_BYTES, Trace};
use crate::build::{self, Program, Toolchain};
use crate::error::{Error, IoContext, Result};
use crate::gcov::{Counts, Flow, Model, Notes, Report};
use crate::spectra::{Element, Level, Part, PerLevel, set_bit};

/// What a run covered: bits over a reader's elements.
pub(crate) type Rows = PerLevel<Vec<u64>>;

/// Where a program's counters lie in the shared mapping.
pub(super) struct Layout {
    /// In bytes from the start of the mapping.
    pub counters_end: usize,
    /// Or why the compiler's files cannot be read.
    pub graphs: Result<Graphs, String>,
}

/// A program's flow graphs, and their counters' places.
pub(super) struct Graphs {
    pub model: Model,
    /// For each of the model's counters, its index among the mapping's words.
    words: Vec<usize>,
}

impl Layout {
    /// Reads the `.gcno` files, and `.gcda` files in which each counter holds its own place.
    pub fn survey(program: &Program) -> Result<Self> {
        let (folder, printed) = write_counts(program, "survey", &[])?;
        let counters_end = printed.last_chunk().map_or(0, |&end| u64::from_ne_bytes(end) as usize);
        let read = |path: PathBuf| Ok((fs::read(&path).cannot("read", &path)?, path));
        let notes = program.unit_files(program.folder(), "gcno").into_iter();
        // A unit without functions has no counts.
        let counts =
            program.unit_files(folder.path(), "gcda").into_iter().filter(|path| path.exists());
        let graphs = Graphs::parse(
            &notes.map(read).collect::<Result<Vec<_>>>()?,
            &counts.map(read).collect::<Result<Vec<_>>>()?,
        );
        // Then gcov too would be given nothing but zeros.
        if counters_end <= HEADER_BYTES {
            return Err(Error::unmet(
                "the linker has not put gcov's counters where faultlab reads them",
                "remove flags that change sections or linking, such as -flto or -fno-data-sections",
            ));
        }
        // The files are temporary, so their names would tell the user nothing.
        let graphs = match graphs {
            Err(Error::Input { problem, .. } | Error::Unmet { problem, .. }) => Err(problem),
            graphs => Ok(graphs?),
        };
        Ok(Self { counters_end, graphs })
    }
}

impl Graphs {
    fn parse(notes: &[(Vec<u8>, PathBuf)], counts: &[(Vec<u8>, PathBuf)]) -> Result<Self> {
        let notes = notes.iter().map(|(bytes, path)| Notes::parse(path, bytes));
        let model = Model::new(&notes.collect::<Result<Vec<_>>>()?)?;
        let counts = counts.iter().map(|(bytes, path)| Counts::parse(path, bytes));
        let places = model.flatten(&counts.collect::<Result<Vec<_>>>()?)?;
        // A function that was not emitted has no place, and reads the header's first word, a zero.
        Ok(Self { model, words: places.iter().map(|place| (place >> 32) as usize).collect() })
    }

    pub fn gather(&self, trace: &Trace, counters: &mut Vec<i64>) {
        counters.clear();
        counters.extend(self.words.iter().map(|&word| trace.word(word)));
    }
}

/// Has the program's libgcov write `.gcda` files into a new folder. No code of the subject runs.
/// Also gives what the runtime printed.
fn write_counts(program: &Program, role: &str, memory: &[u8]) -> Result<(TempDir, Vec<u8>)> {
    let folder =
        TempDir::new_in(program.folder()).cannot("create a folder in", program.folder())?;
    let input = folder.path().join("counters");
    fs::write(&input, memory).cannot("write", &input)?;
    let env = [
        ("FAULTLAB_ROLE", Path::new(role)),
        ("GCOV_PREFIX", folder.path()),
        ("GCOV_PREFIX_STRIP", Path::new("999")),
    ];
    let command = duct::cmd!(program.ledger())
        .full_env(env)
        .stdin_path(input)
        .stdout_capture()
        .stderr_capture();
    let output = command.unchecked().run().cannot("run", program.ledger())?;
    if !output.status.success() {
        return Err(Error::unmet(
            format!(
                "the built program does not start ({}): {}",
                output.status,
                String::from_utf8_lossy(&output.stderr).trim()
            ),
            "check the subject's flags and libraries; a shared library outside the system's folders needs -Wl,-rpath",
        ));
    }
    Ok((folder, output.stdout))
}

/// The real gcov's report of the counters in `memory`.
pub(super) fn gcov_report(
    toolchain: &Toolchain,
    program: &Program,
    memory: &[u8],
) -> Result<Report> {
    let (folder, _) = write_counts(program, "dump", memory)?;
    let notes = program.unit_files(folder.path(), "gcno");
    for (built, beside_counts) in program.unit_files(program.folder(), "gcno").iter().zip(&notes) {
        fs::hard_link(built, beside_counts).cannot("link", beside_counts)?;
    }
    let arguments = ["-b", "-c", "-t"].map(PathBuf::from).into_iter().chain(notes);
    let output = build::run_tool(toolchain.gcov(), arguments, Some(&program.sources()))?;
    if !output.status.success() {
        return Err(Error::unmet(
            format!(
                "{} failed: {}",
                toolchain.gcov().display(),
                String::from_utf8_lossy(&output.stderr).trim()
            ),
            "run `faultlab doctor`",
        ));
    }
    let mut report = Report::default();
    report.add(Path::new("gcov's output"), &output.stdout)?;
    Ok(report)
}

/// The real gcov's reading of the counters in `memory`.
pub(super) fn ask_gcov(
    toolchain: &Toolchain,
    program: &Program,
    memory: &[u8],
) -> Result<(PerLevel<Vec<Element>>, Rows, Flow)> {
    let report = gcov_report(toolchain, program, memory)?;
    let coverage = report.coverage()?;
    let elements = PerLevel::from_fn(|level| {
        coverage[level].iter().map(|(element, _)| element.clone()).collect()
    });
    let rows = PerLevel::from_fn(|level| {
        let mut row = vec![0; coverage[level].len().div_ceil(64)];
        for (column, _) in
            coverage[level].iter().enumerate().filter(|(_, (_, is_covered))| *is_covered)
        {
            set_bit(&mut row, column);
        }
        row
    });
    Ok((elements, rows, if report.is_consistent() { Flow::Consistent } else { Flow::Inconsistent }))
}

/// The elements with their functions named as in the subject's source.
pub(super) fn as_written(mut elements: PerLevel<Vec<Element>>) -> PerLevel<Vec<Element>> {
    for element in &mut elements[Level::Function] {
        if let Part::Function(name) = &mut element.part {
            *name = build::original_name(name).to_owned();
        }
    }
    elements
}
