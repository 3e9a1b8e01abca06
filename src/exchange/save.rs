//! Writing an export so that it appears whole or not at all, and replaces only an earlier one.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::{Foreign, Layout, Matrix, Target, fast, gzoltar, tcm};
use crate::error::{Error, IoContext, Result};
use crate::scratch::Scratch;

impl Target {
    /// It fails if `path` holds anything that an export in this format must not replace.
    pub fn check(self, path: &Path) -> Result<()> {
        let Ok(found) = fs::metadata(path) else { return Ok(()) };
        let layout = Foreign::recognise(path)?.map(|foreign| foreign.layout);
        let is_empty_file = found.is_file() && found.len() == 0;
        let is_free = match self {
            Self::Tcm => is_empty_file || layout == Some(Layout::Tcm),
            Self::Fast if found.is_dir() => true,
            Self::Fast => {
                is_empty_file || (layout == Some(Layout::FastFile) && fast::names_lines(path)?)
            }
            Self::Gzoltar => {
                let names = [gzoltar::MATRIX, gzoltar::ELEMENTS, gzoltar::TESTS];
                let is_clear = found.is_dir() && names.iter().all(|it| !path.join(it).exists());
                is_clear || layout == Some(Layout::Gzoltar)
            }
        };
        let problem = format!("exists, and is not an earlier {self} export");
        is_free.then_some(()).ok_or_else(|| Error::in_file(path, problem, "choose another --out"))
    }
}

impl Matrix {
    /// Writes the matrix at `path`, and gives what it wrote: for FAST, a folder gets the file of
    /// the matrix's level. Only TCM keeps counts, and FAST keeps no verdicts or marks.
    pub fn save(&self, target: Target, path: &Path) -> Result<PathBuf> {
        let path = match target {
            Target::Fast if path.is_dir() => {
                path.join(self.name.clone() + fast::ending(self.level))
            }
            _ => path.to_owned(),
        };
        target.check(&path)?;
        let verdicts = if target == Target::Fast { &[][..] } else { &self.verdicts()?.verdicts };
        // The stage has to be on the same file system.
        let around = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        fs::create_dir_all(around).cannot("create", around)?;
        let stage = Scratch::within(around).cannot("write", &path)?;
        let staged = stage.path().join("export");
        let write = || match target {
            Target::Tcm => fill(&staged, |out| tcm::write(self, verdicts, out)),
            Target::Fast => fill(&staged, |out| fast::write(self, out)),
            Target::Gzoltar => {
                fs::create_dir(&staged)?;
                let file = |name| staged.join(name);
                fill(&file(gzoltar::MATRIX), |out| gzoltar::write_matrix(self, verdicts, out))?;
                fill(&file(gzoltar::ELEMENTS), |out| gzoltar::write_elements(self, out))?;
                fill(&file(gzoltar::TESTS), |out| gzoltar::write_tests(self, verdicts, out))
            }
        };
        write().and_then(|()| put(&staged, &path)).cannot("write", &path)?;
        Ok(path)
    }
}

fn fill(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, File::create(path)?);
    write(&mut out)?;
    out.flush()
}

/// A folder that exists keeps its other files.
fn put(staged: &Path, path: &Path) -> io::Result<()> {
    if !path.is_dir() {
        return fs::rename(staged, path);
    }
    fs::read_dir(staged)?.try_for_each(|entry| {
        entry.and_then(|entry| fs::rename(entry.path(), path.join(entry.file_name())))
    })
}
