//! A built version's files.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use object::read::elf::{Dyn, FileHeader};
use object::{Endianness, elf};
use tempfile::TempDir;

use super::blueprint::Blueprint;
use super::compile::Object;
use super::dialect::RENAMED;
use super::names::TOP;
use super::{Dialect, excerpt, relocate, run_tool};
use crate::csource;
use crate::dependencies::Dependencies;
use crate::error::{Error, IoContext, Result};
use crate::subject::Entry;
use crate::subject::project::is_compiled;

/// The source folder, in a program's folder.
pub(super) const SOURCES: &str = "source";

/// How the names of its parts start.
const C_LIBRARY: &str =
    "libc.so libm.so libdl.so libpthread.so librt.so libutil.so libgcc_s.so ld-linux";

/// A built version: one executable for each of the subject's programs. Each has room for the
/// counters of all units, in the same places, so they can share one mapping.
#[derive(Clone)]
pub(crate) struct Program {
    /// It goes with the last program or object that lies in it.
    pub(super) folder: Arc<TempDir>,
    pub(super) blueprint: Arc<Blueprint>,
    /// For each unit.
    pub(super) objects: Vec<Arc<Object>>,
    pub dialect: Dialect,
    /// What its links have read outside the subject, and its project's command.
    pub(super) dependencies: Arc<Mutex<Dependencies>>,
}

impl Program {
    /// Writes the sources into `folder`, with the names that the dialect changes.
    pub(super) fn new(
        folder: TempDir,
        blueprint: Arc<Blueprint>,
        dialect: Dialect,
    ) -> Result<Self> {
        let program = Self {
            folder: folder.into(),
            blueprint,
            objects: Vec::new(),
            dialect,
            dependencies: Arc::default(),
        };
        let (sources, prelude) = (program.sources(), program.folder().join("prelude.h"));
        for folder in [&sources, &program.executables()] {
            fs::create_dir(folder).cannot("create", folder)?;
        }
        fs::write(&prelude, program.dialect.prelude()).cannot("write", prelude)?;
        let rename =
            |source: Vec<u8>, name| csource::rename(&source, name, &format!("{RENAMED}{name}"));
        for (path, entry) in program.blueprint.files.entries() {
            let path = sources.join(path);
            match entry {
                Entry::File { bytes, .. } => {
                    let text = program.dialect.renamed().fold(bytes.to_vec(), rename);
                    let moved = (program.blueprint.is_recorded && !is_compiled(&text))
                        .then(|| relocate::includes(&text, TOP.as_ref(), &sources));
                    fs::write(&path, moved.flatten().unwrap_or(text)).cannot("write", path)?;
                }
                _ => entry.create(&path)?,
            }
        }
        Ok(program)
    }

    /// What building it has read outside the subject.
    pub fn dependencies(&self) -> Dependencies {
        let mut all = self.dependencies.lock().unwrap_or_else(PoisonError::into_inner).clone();
        all.extend(self.objects.iter().flat_map(|object| &object.dependencies).cloned());
        all
    }

    pub(super) fn depend_on(&self, more: Dependencies) {
        self.dependencies.lock().unwrap_or_else(PoisonError::into_inner).extend(more);
    }

    /// Whether its processes or threads may run at once.
    pub fn is_concurrent(&self) -> bool {
        self.blueprint.is_concurrent
    }

    /// Why it may behave otherwise than what its project's command links.
    pub fn unlike_own_build(&self) -> Option<&str> {
        self.blueprint.unlike_own_build.as_deref()
    }

    /// Whether the executable of this index loads nothing but the C library. Any other library runs
    /// code of its own before a server could fork.
    pub fn needs_only_c_library(&self, program: usize) -> Result<bool> {
        let path = self.executable(program);
        let is_known =
            |name: &&[u8]| C_LIBRARY.split(' ').any(|part| name.starts_with(part.as_bytes()));
        Ok(needed_libraries(&fs::read(&path).cannot("read", &path)?)
            .is_some_and(|it| it.iter().all(is_known)))
    }

    /// The folder that holds the executables and nothing else.
    fn executables(&self) -> PathBuf {
        self.folder().join("bin")
    }

    /// That of the subject's program with this index.
    pub fn executable(&self, program: usize) -> PathBuf {
        self.executables().join(&self.blueprint.names[program])
    }

    /// The top of the source folder.
    pub(super) fn sources(&self) -> PathBuf {
        self.folder().join(SOURCES)
    }

    /// The one name of the file that a compiler in `folder` calls `spelt`, when the source folder
    /// lies at `top`. The `.gcno` files of this program have such names already.
    pub fn file_name(&self, top: &Path, folder: &Path, spelt: &Path) -> PathBuf {
        self.blueprint.file_name(top, folder, spelt)
    }

    /// The folder of the objects and their `.gcno` files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Each covered unit's `.gcno` file.
    pub fn notes_files(&self) -> Vec<PathBuf> {
        self.covered().map(|object| object.file("gcno")).collect()
    }

    /// The object of every unit, covered or not.
    pub(super) fn object_files(&self) -> impl Iterator<Item = PathBuf> {
        self.objects.iter().map(|object| object.file("o"))
    }

    pub(super) fn covered(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.iter().filter(|object| object.is_covered)
    }
}

/// None if the executable is not dynamically linked.
fn needed_libraries(code: &[u8]) -> Option<Vec<&[u8]>> {
    let header = elf::FileHeader64::<Endianness>::parse(code).ok()?;
    let order = header.endian().ok()?;
    let sections = header.sections(order, code).ok()?;
    let (entries, link) = sections.dynamic(order, code).ok()??;
    let names = sections.strings(order, code, link).ok()?;
    let needed = entries.iter().filter(|entry| entry.tag(order) == elf::DT_NEEDED);
    needed.map(|entry| entry.string(order, names).ok()).collect()
}

/// What a tool prints in `folder`, where it has no cause to fail.
pub(super) fn output_of(
    tool: &Path,
    words: impl IntoIterator<Item = OsString>,
    folder: &Path,
) -> Result<Vec<u8>> {
    let output = run_tool(tool, words, Some(folder))?;
    if !output.status.success() {
        let (tool, said) = (tool.display(), excerpt(&output.stderr));
        let problem = format!("{tool} failed on a program that it has built:\n{said}");
        return Err(Error::unmet(problem, "run `faultlab doctor`"));
    }
    Ok(output.stdout)
}
