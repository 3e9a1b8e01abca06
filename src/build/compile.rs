//! Compiling units in parallel, and only those that differ from the first version's.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bstr::ByteSlice;
use rayon::prelude::*;
use tempfile::TempDir;

use super::blueprint::{Language, Unit};
use super::counters::{Array, arrays_in};
use super::names::HERE;
use super::plain::count_paths;
use super::program::{SOURCES, output_of};
use super::{Builder, Program, Toolchain, depends, relocate, run_tool};
use crate::csource::unit::marked_files;
use crate::dependencies::Dependencies;
use crate::error::{IoContext, Result};
use crate::gcov::{self, Notes};
use crate::store::Key;
use crate::subject::{Scope, Version};

/// The warnings tell what old C needs in order to build.
const COMPILE_FLAGS: &str = "-O0 -pipe \
    -fdiagnostics-color=never -Wimplicit-function-declaration -Wmain -Wreturn-type";
const COVERAGE_FLAG: &str = "--coverage";
/// Where the `.gcda` files of a recorded unit are said to be. Their usual paths would hold a `..` for
/// each folder that it is compiled in, and so leave the folder that `GCOV_PREFIX` names.
const RECORDED_COUNTS: &str = "/faultlab-counts";

/// As builtins these go through libgcov, which would dump or reset the shared counters.
const PLAIN_CALLS: [&str; 7] = ["fork", "execl", "execlp", "execle", "execv", "execvp", "execve"];

/// A compiled unit. Several programs may share it.
pub(super) struct Object {
    /// That of the program which it was compiled for.
    folder: Arc<TempDir>,
    /// Its place among the units, which names its files.
    pub index: usize,
    pub job: Job,
    /// Whether it was compiled with coverage and holds something that counts.
    pub is_covered: bool,
    /// Whether it has a function that counts.
    pub has_functions: bool,
    /// What it has in the shared mapping.
    pub arrays: Vec<Array>,
    /// The files that the compiler read.
    read: Vec<PathBuf>,
    /// The path of its `.gcda` file, if it has counters.
    pub counts_path: Option<PathBuf>,
    /// What the compiler has read outside the subject.
    pub dependencies: Dependencies,
    diagnostics: Vec<u8>,
    /// That of its preprocessed text, once that has been asked for.
    pub text_key: OnceLock<Key>,
    /// The extensions of the files that have been derived from it.
    derived: Mutex<BTreeSet<&'static str>>,
}

/// What the compiler is given for a unit.
#[derive(Clone)]
pub(super) struct Job {
    /// Where it runs, from the top of the source folder.
    pub folder: PathBuf,
    /// Where that top is, if the words are a command's and must be moved there.
    pub moved_to: Option<PathBuf>,
    pub source: OsString,
    /// Whether the source is preprocessed text, whose names start at the top.
    pub is_preprocessed: bool,
    pub flags: Vec<OsString>,
    /// The flags that add coverage, if any of its files counts.
    pub coverage: Vec<OsString>,
    /// Whether it is covered even if it has no function.
    pub counts_itself: bool,
}

/// An object, or the compiler's complaint.
pub(super) type Compiled = Result<Arc<Object>, Vec<u8>>;

impl Job {
    pub fn words(&self) -> impl Iterator<Item = OsString> {
        let words = self.coverage.iter().chain(&self.flags).chain([&self.source]).cloned();
        match &self.moved_to {
            Some(top) => relocate::words(words, top).into_iter(),
            None => Vec::from_iter(words).into_iter(),
        }
    }

    /// The one name of the file that it calls `spelt`, when the source folder lies at `top`.
    fn file_name(&self, program: &Program, top: &Path, spelt: &Path) -> PathBuf {
        program.file_name(top, if self.is_preprocessed { top } else { &self.folder }, spelt)
    }
}

/// How a compiler in `folder` reaches a file of the program's folder. An absolute path would differ
/// on each build.
pub(super) fn beside_sources(folder: &Path, file: &str) -> OsString {
    format!("{}{file}", "../".repeat(folder.iter().count() + 1)).into()
}

impl Object {
    pub fn name(&self, extension: &str) -> String {
        format!("{}.{extension}", self.index)
    }

    pub fn file(&self, extension: &str) -> PathBuf {
        self.folder.path().join(self.name(extension))
    }

    /// What a tool prints in the folder in which the unit was compiled.
    pub fn run(&self, tool: &Path, words: impl IntoIterator<Item = OsString>) -> Result<Vec<u8>> {
        output_of(tool, words, &self.folder.path().join(SOURCES).join(&self.job.folder))
    }

    /// The one name in `program` of the file that its compiler calls `spelt`.
    pub fn file_name(&self, program: &Program, spelt: &Path) -> PathBuf {
        self.job.file_name(program, &self.folder.path().join(SOURCES), spelt)
    }

    /// Its file with this extension, which `make` writes when the first program asks for it.
    pub fn derive(
        &self,
        extension: &'static str,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let mut derived = self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        let path = self.file(extension);
        if !derived.contains(extension) {
            make(&path)?;
            derived.insert(extension);
        }
        Ok(path)
    }
}

impl Program {
    /// Takes the objects. Tells whether every unit compiled, and what the compiler said: of the
    /// failed units alone, if there are any.
    pub(super) fn adopt(&mut self, units: Vec<Compiled>) -> (bool, Vec<u8>) {
        let complaints: Vec<_> = units.iter().filter_map(|unit| unit.as_ref().err()).collect();
        if !complaints.is_empty() {
            return (false, bstr::concat(complaints));
        }
        self.objects = units.into_iter().flatten().collect();
        (true, bstr::concat(self.objects.iter().map(|object| &object.diagnostics)))
    }

    /// Whether only the contents of its files can make a unit compile otherwise than in `other`.
    /// A file that only one of them has might hide a header.
    fn is_laid_out_like(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|it| it.blueprint.files.entries().map(|(path, _)| path));
        self.dialect.compiles_like(&other.dialect) && own.eq(others)
    }
}

impl Builder<'_> {
    /// Whether every unit compiled, and what the compiler said.
    pub(super) fn compile(
        &self,
        version: &Version,
        program: &mut Program,
    ) -> Result<(bool, Vec<u8>)> {
        let first = self.first.get().filter(|first| first.is_laid_out_like(program));
        let compile = |(index, unit): (usize, &Unit)| {
            let mut job = Job {
                folder: unit.folder().into(),
                moved_to: program.blueprint.is_recorded.then(|| program.sources()),
                source: unit.spelling.clone(),
                is_preprocessed: false,
                flags: flags(self.toolchain, version, program, unit),
                coverage: Vec::new(),
                counts_itself: unit.language == Language::C && version.scope.covers(unit.source()),
            };
            if let Some(object) = first.and_then(|first| unchanged(first, index, &job, program)) {
                return Ok(Ok(object.clone()));
            }
            if unit.language == Language::C {
                match self.coverage_flags(&version.scope, program, &job)? {
                    Ok(flags) => job.coverage = flags,
                    Err(complaint) => return Ok(Err(complaint)),
                }
            }
            self.compile_unit(program, index, job)
        };
        let units = program.blueprint.units.par_iter().enumerate().with_max_len(1);
        let units = units.map(compile).collect::<Result<_>>()?;
        Ok(program.adopt(units))
    }

    pub(super) fn compile_unit(
        &self,
        program: &Program,
        index: usize,
        job: Job,
    ) -> Result<Compiled> {
        let [object, rule] = ["o", "d"].map(|extension| format!("{index}.{extension}"));
        let [object_path, rule_path] = [&object, &rule].map(|it| beside_sources(&job.folder, it));
        let outputs =
            ["-c".into(), "-o".into(), object_path, "-MD".into(), "-MF".into(), rule_path];
        let words = job.words().chain(outputs).chain(depends::TARGET.map(Into::into));
        let top = program.sources();
        let dependencies = Mutex::default();
        let output = self.run_gcc(words, &top.join(&job.folder), &dependencies)?;
        let name = |spelt: &Path| job.file_name(program, &top, spelt);
        if !output.status.success() {
            return Ok(Err(with_names(&output.stderr, name)));
        }
        let object = program.folder().join(object);
        let code = fs::read(&object).cannot("read", &object)?;
        let root = if program.blueprint.is_recorded { RECORDED_COUNTS } else { HERE };
        let counts_path = count_paths(&code, root.as_ref()).last().map(Path::to_owned);
        let path = object.with_extension("gcno");
        let mut has_functions = false;
        if let Ok(mut bytes) = fs::read(&path) {
            // Whoever reads a file that cannot be renamed says what is wrong with it.
            let renamed = gcov::rename_sources(&path, &bytes, |_, spelt| name(spelt));
            if let Some(renamed) = renamed.ok().filter(|renamed| *renamed != bytes) {
                fs::write(&path, &renamed).cannot("write", &path)?;
                bytes = renamed;
            }
            has_functions = !Notes::parse(&path, &bytes).is_ok_and(|notes| notes.is_empty());
        }
        // There is no rule for a source that is not preprocessed.
        let rule = fs::read(program.folder().join(rule)).unwrap_or_default();
        let mut read = depends::prerequisites(&rule);
        read.extend(job.words().last().map(PathBuf::from));
        let inner = |path: &PathBuf| {
            let path = path.strip_prefix(&top).map_or_else(|_| job.folder.join(path), Into::into);
            program.blueprint.files.resolve(&path)
        };
        let read = read.iter().filter_map(inner).collect();
        Ok(Ok(Arc::new(Object {
            folder: program.folder.clone(),
            index,
            is_covered: job.counts_itself || has_functions,
            has_functions,
            arrays: arrays_in(&code),
            job,
            read,
            counts_path,
            dependencies: dependencies.into_inner().unwrap_or_else(PoisonError::into_inner),
            diagnostics: output.stderr,
            text_key: OnceLock::new(),
            derived: Mutex::default(),
        })))
    }

    /// The flags that give counters to just those of a unit's functions whose files count. A
    /// test's file may well include one that does, and a covered file a header that does not.
    fn coverage_flags(
        &self,
        scope: &Scope,
        program: &Program,
        job: &Job,
    ) -> Result<Result<Vec<OsString>, Vec<u8>>> {
        if scope.is_everything() || program.blueprint.is_plain {
            return Ok(Ok(vec![COVERAGE_FLAG.into()]));
        }
        let (words, top) = (job.words().chain(["-E".into()]), program.sources());
        let output = run_tool(self.toolchain.gcc(), words, Some(&top.join(&job.folder)))?;
        let name = |spelt: &Path| job.file_name(program, &top, spelt);
        Ok(match output.status.success() {
            true => Ok(counting(&output.stdout, |spelt| scope.covers(&name(spelt)))),
            false => Err(with_names(&output.stderr, name)),
        })
    }
}

/// The flags that give counters to the files of preprocessed `text` that count.
pub(super) fn counting(text: &[u8], counts: impl Fn(&Path) -> bool) -> Vec<OsString> {
    let names = marked_files(text).into_iter().filter(|name| counts(name));
    let names = bstr::join(";", names.map(|name| expression_for(&name)));
    if names.is_empty() {
        return Vec::new();
    }
    let filter = OsString::from_vec([&b"-fprofile-filter-files="[..], &names].concat());
    vec![COVERAGE_FLAG.into(), filter]
}

/// The compiler's `complaint`, with each row that starts with a file starting with its one name.
fn with_names(complaint: &[u8], name: impl Fn(&Path) -> PathBuf) -> Vec<u8> {
    let row = |row: &[u8]| match row.split_once_str(":") {
        Some((file, rest))
            if file.find_byteset(" <").is_none()
                && rest.first().is_some_and(u8::is_ascii_digit) =>
        {
            [name(&file.to_path_lossy()).as_os_str().as_encoded_bytes(), b":", rest].concat()
        }
        _ => row.to_vec(),
    };
    complaint.lines_with_terminator().flat_map(row).collect()
}

/// The object that `first` has at `index`, if `job` would make the same one in `program`.
fn unchanged<'a>(
    first: &'a Program,
    index: usize,
    job: &Job,
    program: &Program,
) -> Option<&'a Arc<Object>> {
    let is_same =
        |path: &PathBuf| first.blueprint.files.get(path) == program.blueprint.files.get(path);
    first.objects.get(index).filter(|object| {
        (&object.job.folder, &object.job.source, &object.job.flags)
            == (&job.folder, &job.source, &job.flags)
            && object.read.iter().all(is_same)
    })
}

/// All of a unit's flags but those for coverage.
pub(super) fn flags(
    toolchain: &Toolchain,
    version: &Version,
    program: &Program,
    unit: &Unit,
) -> Vec<OsString> {
    let ours = COMPILE_FLAGS.split_whitespace().chain(program.dialect.flags().iter().copied());
    let mut flags: Vec<OsString> = ours.map(Into::into).collect();
    flags.extend(["-include".into(), beside_sources(unit.folder(), "prelude.h")]);
    if !program.blueprint.is_plain {
        // It lets the linker script find the counters.
        flags.push("-fdata-sections".into());
        flags.extend(PLAIN_CALLS.map(|call| format!("-fno-builtin-{call}").into()));
        flags.extend(program.is_concurrent().then(|| "-fprofile-update=prefer-atomic".into()));
    }
    flags.extend(
        program.blueprint.is_recorded.then(|| format!("-fprofile-dir={RECORDED_COUNTS}").into()),
    );
    // We go by the warnings, so they must neither be silenced nor end the build.
    let own = unit.flags.iter().chain(&version.flags);
    flags.extend(own.filter(|flag| !["-w", "-Werror"].contains(&flag.as_str())).map(Into::into));
    flags.extend(version.defines.iter().map(|define| format!("-D{define}").into()));
    flags.extend(toolchain.true_name_flags().iter().map(Into::into));
    flags
}

/// A regular expression for a file's name.
fn expression_for(name: &Path) -> Vec<u8> {
    let mut expression = b"^".to_vec();
    for &byte in name.as_os_str().as_encoded_bytes() {
        match byte {
            // It parts the expressions.
            b';' => expression.push(b'.'),
            _ if br".[]()*+?{}|^$\".contains(&byte) => expression.extend([b'\\', byte]),
            _ => expression.push(byte),
        }
    }
    expression.push(b'$');
    expression
}
