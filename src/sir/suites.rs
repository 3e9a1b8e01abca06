//! SIR's test suites: an archive of files `suiteN`, each holding lines of the plan.

use std::collections::HashMap;
use std::path::Path;

use super::numbered;
use crate::spectra::TestId;
use crate::subject::Test;
use crate::subject::archive::Archive;
use crate::subject::volume::{Kind, Volume};
use crate::text::{self, excerpt};
use crate::{Error, Result};

const RESTORE: &str = "restore it and the plan from SIR's tarball";

/// The suites in the archive `bytes`, in numeric order, as tests of `plan`.
pub(super) fn parse(path: &Path, bytes: &[u8], plan: &[Test]) -> Result<Vec<Vec<TestId>>> {
    let archive = Archive::recognise(path, bytes)?
        .ok_or_else(|| Error::in_file(path, "is not a tar archive", RESTORE))?;
    let volume = Volume::Memory { top: path.to_owned(), tree: archive.unpack()? };
    // Deeper folders hold strays, such as the suites of another object.
    let top_folders =
        volume.walk(path, |_| false)?.into_iter().filter(|(_, kind)| *kind == Kind::Folder);
    let index = Index::new(plan);
    for folder in [path.to_owned()].into_iter().chain(top_folders.map(|(name, _)| path.join(name)))
    {
        let names = numbered(&volume, &folder, "suite")?;
        if !names.is_empty() {
            let files = names.iter().map(|name| folder.join(name));
            return files.map(|file| index.suite(&file, &volume.read(&file)?)).collect();
        }
    }
    Err(Error::in_file(path, "holds no file suite1, suite2, ...", RESTORE))
}

/// The first test with each text.
struct Index<'a> {
    /// Asked first, because blanks between quotes can be all that tells two tests apart.
    exact: HashMap<&'a [u8], TestId>,
    squeezed: HashMap<Vec<u8>, TestId>,
}

impl<'a> Index<'a> {
    fn new(plan: &'a [Test]) -> Self {
        let last_first =
            || plan.iter().enumerate().rev().map(|(i, test)| (&test.text[..], TestId::new(i)));
        Self {
            exact: last_first().map(|(text, id)| (text.trim_ascii(), id)).collect(),
            squeezed: last_first().map(|(text, id)| (squeeze(text), id)).collect(),
        }
    }

    fn suite(&self, path: &Path, bytes: &[u8]) -> Result<Vec<TestId>> {
        let mut suite = Vec::new();
        for (line, number) in text::lines(path, bytes)?.map(<[u8]>::trim_ascii).zip(1..) {
            match self.exact.get(line).or_else(|| self.squeezed.get(&squeeze(line))) {
                Some(test) => suite.push(*test),
                None if line.is_empty() => {}
                None => {
                    let problem = format!("`{}` is not a line of the plan", excerpt(line));
                    return Err(Error::at_line(path, number, problem, RESTORE));
                }
            }
        }
        Ok(suite)
    }
}

/// `line` with one blank between its words and none around them.
fn squeeze(line: &[u8]) -> Vec<u8> {
    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(&b' ')
}
