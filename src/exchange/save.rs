//! Writing an export so that it appears whole or not at all, and replaces only an earlier one.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use super::{Detail, Foreign, Layout, Matrix, Target, fast, gzoltar, tcm};
use crate::error::{Error, IoContext, Result};
use crate::output::{self, Output, Stage};
use crate::spectra::{Level, Verdict};

type Writer = fn(&Matrix, &[Verdict], &mut dyn Write) -> io::Result<()>;

const GZOLTAR_FILES: [(&str, Writer); 3] = [
    (gzoltar::MATRIX, gzoltar::write_matrix),
    (gzoltar::ELEMENTS, |matrix, _, out| gzoltar::write_elements(matrix, out)),
    (gzoltar::TESTS, gzoltar::write_tests),
];

const TCM: Output = Output { name: "tcm export", is_own: &is_own_tcm };
const FAST: Output = Output { name: "fast export", is_own: &fast::is_export };

impl Target {
    /// Fails if an export of the subject `name` to `path` would replace anything but an earlier one,
    /// or one of the files and folders in `inputs`. With no `level`, that holds for each.
    pub fn check(
        self,
        path: &Path,
        name: &str,
        level: Option<Level>,
        inputs: &[PathBuf],
    ) -> Result<()> {
        match self {
            Self::Tcm => TCM.check(path, inputs),
            Self::Fast => (level.map_or(Level::ALL.into(), |level| vec![level]).into_iter())
                .try_for_each(|level| FAST.check(&fast_file(path, name, level), inputs)),
            Self::Gzoltar if path.is_file() => Err(Error::in_file(
                path,
                "exists, and is not an earlier gzoltar export, which is a folder",
                "write somewhere else, or move this file away",
            )),
            Self::Gzoltar => earlier_gzoltar_files(&output::check_folder(path)?, inputs).map(drop),
        }
    }
}

/// Fails if `out` is the subject at the path `subject`, or lies inside it.
pub fn check_apart(out: &Path, subject: &Path) -> Result<()> {
    let Ok(mut subject) = fs::canonicalize(subject) else { return Ok(()) };
    if subject.is_file() && subject.extension().is_some_and(|it| it == "toml") {
        subject.pop();
    }
    if output::resolve(out).cannot("write", out)?.starts_with(subject) {
        return Err(Error::in_file(out, "is the subject, or inside it", "write somewhere else"));
    }
    Ok(())
}

impl Matrix {
    /// Writes the matrix at `path`, and gives what it wrote: for FAST, a folder gets the file of
    /// the matrix's level. Only TCM keeps counts, and FAST keeps no verdicts or marks.
    pub fn save(&self, target: Target, path: &Path) -> Result<PathBuf> {
        if target == Target::Fast {
            let path = fast_file(path, &self.name, self.level);
            return FAST
                .write(&path, |file| buffered(file, |out| fast::write(self, out)))
                .map(|()| path);
        }
        let verdicts = &self.verdicts()?.verdicts;
        if target == Target::Tcm {
            TCM.write(path, |file| buffered(file, |out| tcm::write(self, verdicts, out)))?;
            return Ok(path.into());
        }
        if path.is_file() {
            target.check(path, &self.name, None, &[])?;
        }
        let folder = output::check_folder(path)?;
        let stage = Stage::new(&folder)?;
        for (name, write) in GZOLTAR_FILES {
            stage.add(name, |file| buffered(file, |out| write(self, verdicts, out)))?;
        }
        let names = GZOLTAR_FILES.map(|(name, _)| name.to_owned());
        stage.commit(&names, || earlier_gzoltar_files(&folder, &[])).map(|()| path.into())
    }
}

fn fast_file(path: &Path, name: &str, level: Level) -> PathBuf {
    if path.is_dir() { path.join([name, fast::ending(level)].concat()) } else { path.into() }
}

fn buffered(
    file: &mut File,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    write(&mut out)?;
    out.flush()
}

fn earlier_gzoltar_files(folder: &Path, inputs: &[PathBuf]) -> Result<Vec<String>> {
    let is_own = read_as(folder, Layout::Gzoltar, Detail::Bits).is_some_and(|matrix| {
        GZOLTAR_FILES.iter().all(|&(name, write)| is_written_by(write, &matrix, &folder.join(name)))
    });
    let (output, mut names) = (Output { name: "gzoltar export", is_own: &|_| is_own }, Vec::new());
    for (name, _) in GZOLTAR_FILES {
        names.extend(output.check_in_folder(&folder.join(name), inputs)?.then(|| name.to_owned()));
    }
    Ok(names)
}

fn is_own_tcm(path: &Path) -> bool {
    read_as(path, Layout::Tcm, Detail::Counts)
        .is_some_and(|it| is_written_by(tcm::write, &it, path))
}

fn read_as(path: &Path, layout: Layout, detail: Detail) -> Option<Matrix> {
    Foreign::recognise(path).ok()?.filter(|found| found.layout == layout)?.read(None, detail).ok()
}

/// The formats have no place for a tool's name. So a file counts as ours if exporting what it holds
/// gives the same bytes, which other tools' order, names and times do not.
fn is_written_by(write: Writer, matrix: &Matrix, path: &Path) -> bool {
    let (Ok(outcomes), true) = (matrix.verdicts(), path.is_file()) else { return false };
    let Ok(file) = File::open(path) else { return false };
    let mut comparison = Comparison { file: BufReader::new(file), part: Vec::new() };
    write(matrix, &outcomes.verdicts, &mut comparison).is_ok()
        && comparison.file.read(&mut [0]).is_ok_and(|left| left == 0)
}

/// Takes only the bytes that come next in a file.
struct Comparison {
    file: BufReader<File>,
    part: Vec<u8>,
}

impl Write for Comparison {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.part.resize(bytes.len(), 0);
        self.file.read_exact(&mut self.part)?;
        (self.part == bytes).then_some(bytes.len()).ok_or(ErrorKind::InvalidData.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
