//! Finding a GCC and the gcov that belongs to it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs};

use super::run_tool;
use super::runtime::Objects;
use crate::error::{Error, IoContext, Result};
use crate::store::{Key, KeyBuilder};

const OLDEST_GCC: u32 = 9;
/// They steer the compiler, so its identity covers them.
pub(super) const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH"];
/// They stand before a compiler only to save time, and a hit in a cache may lack the coverage
/// files, so we call the compiler itself.
const ACCELERATORS: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];
/// For a ccache that a script or a project's command calls by name.
pub(super) const NO_CACHE: (&str, &str) = ("CCACHE_DISABLE", "1");
const INSTALL_GCC: &str =
    "install GCC (`apt install gcc libc6-dev` or `dnf install gcc`), or name one with --cc";

/// A GCC and its gcov.
#[derive(Clone, Debug)]
pub struct Toolchain {
    gcc: PathBuf,
    gcov: PathBuf,
    version: String,
    major: u32,
    target: String,
    identity: Key,
    /// Once a build has needed them.
    runtime: Arc<Mutex<Option<Objects>>>,
}

impl Toolchain {
    /// Finds `compiler`, a path or a name on `PATH`, and a gcov of the same release.
    pub fn find(compiler: &Path) -> Result<Self> {
        let gcc = locate_compiler(compiler).ok_or_else(|| {
            Error::unmet(format!("cannot find the compiler `{}`", compiler.display()), INSTALL_GCC)
        })?;
        let banner = String::from_utf8_lossy(&run_tool(&gcc, ["-v"], None)?.stderr).into_owned();
        let field =
            |label: &str| banner.lines().find_map(|line| line.strip_prefix(label)).map(str::trim);
        let version = field("gcc version ").ok_or_else(|| {
            Error::unmet(
                format!("{} is not GCC, whose coverage files faultlab reads", gcc.display()),
                INSTALL_GCC,
            )
        })?;
        let release =
            release_in(version).filter(|&(major, _)| major >= OLDEST_GCC).ok_or_else(|| {
                Error::unmet(
                    format!("GCC {version} is too old"),
                    format!("name GCC {OLDEST_GCC} or later with --cc"),
                )
            })?;
        let gcov = find_gcov(&gcc, release)?;

        let mut identity = KeyBuilder::new("toolchain");
        identity.add(version).add(fs::read(&gcc).cannot("read", &gcc)?);
        identity.add(fs::read(&gcov).cannot("read", &gcov)?);
        // What a build reads is tracked, but not what it would have read under another PATH.
        for tool in ["as", "ld"] {
            identity.add(locate(tool.as_ref()).unwrap_or_default().as_os_str().as_encoded_bytes());
        }
        for variable in SEARCH_VARIABLES.into_iter().chain(["GCC_EXEC_PREFIX", "COMPILER_PATH"]) {
            identity.add(env::var_os(variable).unwrap_or_default().as_encoded_bytes());
        }
        let target = field("Target: ").unwrap_or_default().to_owned();
        let (identity, runtime) = (identity.finish(), Arc::default());
        Ok(Self {
            gcov,
            version: version.to_owned(),
            major: release.0,
            target,
            identity,
            gcc,
            runtime,
        })
    }

    /// The compiler's path.
    pub fn gcc(&self) -> &Path {
        &self.gcc
    }

    /// Its gcov's path.
    pub fn gcov(&self) -> &Path {
        &self.gcov
    }

    /// Such as `12.2.0 (Debian 12.2.0-14)`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Such as `x86_64-linux-gnu`.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// Flags that undo earlier prefix maps for all but `__FILE__`, so that the compiler's notes
    /// name files that can be found. Before GCC 12, no map reaches the `.gcno` file.
    pub(super) fn true_name_flags(&self) -> &'static [&'static str] {
        &["-fdebug-prefix-map==", "-fprofile-prefix-map=="][..if self.major < 12 { 1 } else { 2 }]
    }

    /// Changes when another compiler would run.
    pub(crate) fn identity(&self) -> Key {
        self.identity
    }

    /// Gives `take` the runtime's objects, which only the first caller has to `make`.
    pub(super) fn with_runtime(
        &self,
        make: impl FnOnce() -> Result<Objects>,
        take: impl FnOnce(&Objects) -> Result<()>,
    ) -> Result<()> {
        let mut runtime = self.runtime.lock().unwrap_or_else(PoisonError::into_inner);
        let objects = runtime.take().map_or_else(make, Ok)?;
        take(runtime.insert(objects))
    }

    /// The C++ compiler beside this one, if there is one.
    pub(super) fn cxx(&self) -> Option<PathBuf> {
        sibling(&self.gcc, "g++").filter(|path| path.is_file())
    }

    /// The binutils program that this compiler would use.
    pub(super) fn binutil(&self, name: &str) -> Result<PathBuf> {
        let named = run_tool(&self.gcc, [format!("-print-prog-name={name}")], None)?.stdout;
        locate(Path::new(String::from_utf8_lossy(&named).trim()))
            .ok_or_else(|| Error::unmet(format!("cannot find `{name}`"), "install binutils"))
    }
}

fn locate(program: &Path) -> Option<PathBuf> {
    candidates(program).next()
}

/// The files that `program` may mean: itself if it is a path, or those of its name on `PATH`.
fn candidates(program: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = match program.components().count() {
        0 | 1 => {
            let folders = env::var_os("PATH").unwrap_or_default();
            env::split_paths(&folders).map(|folder| folder.join(program)).collect()
        }
        _ => vec![program.to_owned()],
    };
    paths.into_iter().filter(|path| path.is_file()).filter_map(|it| std::path::absolute(it).ok())
}

/// The compiler behind `compiler`, which may also be `ccache gcc`, or a link to ccache.
fn locate_compiler(compiler: &Path) -> Option<PathBuf> {
    let is_accelerator =
        |path: &Path| ACCELERATORS.iter().any(|name| path.file_name() == Some(name.as_ref()));
    let words = compiler.to_str().and_then(|words| words.split_once(' '));
    let launched = words.filter(|(first, _)| is_accelerator(first.as_ref()));
    let compiler = launched.map_or(compiler, |(_, rest)| rest.trim_start().as_ref());
    let is_disguised = |path: &PathBuf| {
        !is_accelerator(path) && fs::canonicalize(path).is_ok_and(|real| is_accelerator(&real))
    };
    let first = locate(compiler)?;
    if !is_disguised(&first) {
        return Some(first);
    }
    // It would run the next program of its name.
    candidates(first.file_name()?.as_ref()).find(|path| !is_disguised(path))
}

/// The major and minor numbers of the first version in `text` that is outside parentheses.
fn release_in(text: &str) -> Option<(u32, u32)> {
    let outside = text.split('(').map(|part| part.rsplit(')').next().unwrap_or(part));
    outside.flat_map(str::split_whitespace).find_map(|word| {
        let mut numbers = word.split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    })
}

/// The path of `gcc` with `tool` in the place of that word.
fn sibling(gcc: &Path, tool: &str) -> Option<PathBuf> {
    let (prefix, suffix) = gcc.file_name().and_then(OsStr::to_str)?.rsplit_once("gcc")?;
    Some(gcc.with_file_name(format!("{prefix}{tool}{suffix}")))
}

/// gcov reads only the files of its own release, and of others it may report 0% without an error.
fn find_gcov(gcc: &Path, release: (u32, u32)) -> Result<PathBuf> {
    let (major, minor) = release;
    let linked = fs::canonicalize(gcc).cannot("read", gcc)?;
    let candidates = [
        sibling(gcc, "gcov"),
        sibling(&linked, "gcov"),
        Some(format!("gcov-{major}").into()),
        Some("gcov".into()),
    ];
    let mut problem = format!("cannot find the gcov of GCC {major}.{minor}");
    for gcov in candidates.iter().flatten().filter_map(|candidate| locate(candidate)) {
        let banner =
            String::from_utf8_lossy(&run_tool(&gcov, ["--version"], None)?.stdout).into_owned();
        let banner = banner.lines().next().unwrap_or_default();
        if release_in(banner) == Some(release) {
            return Ok(gcov);
        }
        problem = format!(
            "{} is GCC {major}.{minor}, but {} is `{banner}`",
            gcc.display(),
            gcov.display()
        );
    }
    Err(Error::unmet(
        problem,
        format!(
            "put gcov {major}.{minor} beside the compiler or on PATH, or name another GCC with --cc"
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_release_is_not_taken_from_a_distribution_name() {
        assert_eq!(release_in("gcov (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0"), Some((11, 4)));
        assert_eq!(release_in("gcov (crosstool-NG 1.24.0.133) 9.3.0"), Some((9, 3)));
        assert_eq!(release_in("14.2.1 20240912 (Red Hat 14.2.1-3) (GCC)"), Some((14, 2)));
        assert_eq!(release_in("LLVM (http://llvm.org/):"), None);
    }
}
