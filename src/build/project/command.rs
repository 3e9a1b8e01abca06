//! Running a project's command in a private copy of its source, with our stand-in for the compiler.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, UNIX_EPOCH};

use bstr::{BString, ByteSlice};
use tempfile::TempDir;

use super::remedy::{self, Remedy};
use super::watch::Watch;
use crate::build::names::{TOP, without_dots};
use crate::build::toolchain::{NO_CACHE, SEARCH_VARIABLES};
use crate::build::{Builder, relocate};
use crate::error::{Error, IoContext, Result};
use crate::subject::words::quoted;
use crate::subject::{Entry, Project, Subject, Version};

pub(super) const COMPILER: &str = include_str!("cc.sh");
pub(super) const EXPANDER: &str = include_str!("expand.awk");
pub(super) const MARK: &str = include_str!("mark.h");

// The parts of the command's folder. A test finds its inputs where the command had the source.
const SOURCE: &str = "faultlab";
const TOOLS: &str = "faultlab-tools";
const RECORD: &str = "faultlab-record";
const LOG: &str = "faultlab-log";

/// The date of the oldest sources, in seconds since 1970.
const FIRST_DATE: u64 = 1_000_000_000;
const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: u64 = 4096;
/// A parallel build may go on for a while after its first error.
const SEARCHED_BYTES: u64 = 1 << 20;

/// Runs a script that may write to one folder alone.
pub(crate) trait Shell: Sync {
    /// Where a script sees that `folder`.
    fn view(&self, folder: &Path) -> PathBuf;

    /// Runs `script` with just the variables `env`, and both its outputs in `log`. `None` means
    /// that it took too long.
    fn run(
        &self,
        folder: &Path,
        script: &[u8],
        env: &[(&str, OsString)],
        log: &File,
    ) -> Result<Option<ExitStatus>>;
}

/// What a command has left.
pub(super) struct Built<'a> {
    pub subject: &'a Subject,
    pub version: &'a Version,
    pub project: &'a Project,
    /// The top of the source folder.
    pub top: PathBuf,
    /// The same, as the command saw it.
    pub seen_top: PathBuf,
    /// The folder of the compiler's calls.
    pub record: PathBuf,
    pub watch: Watch,
    pub remedy: Remedy,
    _folder: TempDir,
}

impl Built<'_> {
    pub fn error(&self, problem: impl Into<String>, cure: impl Into<String>) -> Error {
        Error::in_file(&self.subject.origin, problem, cure)
    }

    /// `text` with [`TOP`] for the source folder, wherever that was this time.
    pub fn with_fixed_top(&self, text: &[u8]) -> Vec<u8> {
        [&self.top, &self.seen_top].iter().fold(text.to_vec(), |text, top| {
            relocate::replace_folder(&text, top.as_os_str().as_encoded_bytes(), TOP.as_bytes())
        })
    }

    /// The file that a recorded `path` leads to: from the top and without links if it is in the
    /// source folder, and otherwise absolute.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let path = self.seen_top.join(path.strip_prefix(TOP).unwrap_or(path));
        let [folder, seen] = [&self.top, &self.seen_top].map(|top| top.parent().unwrap_or(top));
        // It may leave the source folder, or enter it from beside.
        let real = match path.strip_prefix(seen) {
            Ok(inner) if without_dots(&path).starts_with(seen) => folder.join(inner),
            _ => return without_dots(&path),
        };
        // The command may have deleted the file, or its folder too.
        let resolved = real.ancestors().find_map(|there| {
            Some(fs::canonicalize(there).ok()?.join(real.strip_prefix(there).ok()?))
        });
        // What a link brings into the source folder goes by the link's name.
        let inner = |path: &Path| Some(without_dots(path).strip_prefix(&self.top).ok()?.to_owned());
        resolved.and_then(|it| inner(&it)).or_else(|| inner(&real)).unwrap_or(without_dots(&real))
    }

    /// Where a [located](Self::locate) file is.
    pub fn on_disk(&self, located: &Path) -> PathBuf {
        self.top.join(located)
    }

    /// Whether a located file lies beside the source folder, and goes when that does.
    pub fn is_scratch(&self, located: &Path) -> bool {
        self.top.parent().is_some_and(|folder| located.starts_with(folder))
    }

    /// Writes the sources, dated so that `make` sees what the version has changed.
    fn write_sources(&self) -> Result<()> {
        let Self { version, project, top, .. } = self;
        version.sources.write_to(top)?;
        let newest = project.generations.values().max().map_or(0, |last| last + 1);
        for (path, bytes) in version.sources.files() {
            let is_original = project.original.file(path) == Some(bytes);
            let generation = project.generations.get(path).filter(|_| is_original);
            let seconds = FIRST_DATE + u64::from(*generation.unwrap_or(&newest));
            let (path, date) = (top.join(path), UNIX_EPOCH + Duration::from_secs(seconds));
            File::open(&path)
                .and_then(|it| it.set_modified(date))
                .cannot("set the date of", path)?;
        }
        Ok(())
    }
}

impl Builder<'_> {
    pub(super) fn run_command<'a>(
        &self,
        subject: &'a Subject,
        version: &'a Version,
        project: &'a Project,
    ) -> Result<Built<'a>> {
        let attempt = |remedy| {
            let built = self.prepare(subject, version, project, remedy)?;
            self.run_in(&built, &project.command).map(|(status, log)| (built, status, log))
        };
        let (built, status, mut log) = attempt(Remedy::default())?;
        let ending = match status {
            Some(status) if status.success() => return Ok(built),
            Some(status) => format!("fails on {} ({status})", version.name),
            None => format!("does not end on {}", version.name),
        };
        let log_path = built.top.with_file_name(LOG);
        let output = tail(&mut log, SEARCHED_BYTES).cannot("read", &log_path)?;
        for remedy in status.map_or(Vec::new(), |_| remedy::candidates(&built, &output)) {
            let (built, status, _) = attempt(remedy)?;
            if status.is_some_and(|status| status.success()) {
                return Ok(built);
            }
        }
        let mut cure = "make `command` work in a fresh copy of `source`: one without objects, \
            libraries and executables, outside which nothing can be written"
            .to_owned();
        if let Some(flag) = remedy::optimization(&built).filter(|_| output.contains_str("error: "))
        {
            cure += &format!(
                ". faultlab compiles with -O0 in place of {flag}, so if it builds elsewhere, that is \
                 why: change the code that needs optimization"
            );
        }
        let end = end_of(&mut log).cannot("read", &log_path)?;
        Err(built.error(format!("the build command {ending}:\n{end}"), cure))
    }

    /// A fresh copy of the source, with the stand-ins beside it.
    fn prepare<'a>(
        &self,
        subject: &'a Subject,
        version: &'a Version,
        project: &'a Project,
        remedy: Remedy,
    ) -> Result<Built<'a>> {
        let holder = self.new_folder()?;
        let folder = fs::canonicalize(holder.path()).cannot("read", holder.path())?;
        let seen = self.shell.view(&folder);
        let mut built = Built {
            subject,
            version,
            project,
            top: folder.join(SOURCE),
            seen_top: seen.join(SOURCE),
            record: folder.join(RECORD),
            watch: Watch::default(),
            remedy,
            _folder: holder,
        };
        built.write_sources()?;
        self.write_tools(&built, &folder, &seen)?;
        built.watch = Watch::new(self.toolchain, &version.sources, &built.top, &folder, &seen)?;
        Ok(built)
    }

    /// How `command` ends in the copy, unless it takes too long, and its output.
    pub(super) fn run_in(
        &self,
        built: &Built<'_>,
        command: &str,
    ) -> Result<(Option<ExitStatus>, File)> {
        let [folder, seen] = [&built.top, &built.seen_top].map(|top| top.parent().unwrap_or(top));
        let script = [
            &b"cd "[..],
            &quoted(built.seen_top.as_os_str().as_encoded_bytes()),
            b" && sh -c ",
            &quoted(command.as_bytes()),
            b" </dev/null\n",
        ];
        let path = folder.join(LOG);
        let log = (File::options().read(true).append(true).create(true).open(&path))
            .and_then(|log| log.set_len(0).map(|()| log))
            .cannot("create", &path)?;
        let env = [environment(seen), built.watch.env.clone()].concat();
        Ok((self.shell.run(folder, &script.concat(), &env, &log)?, log))
    }

    /// Writes the stand-ins into `folder`, which the command knows as `seen`.
    fn write_tools(&self, built: &Built<'_>, folder: &Path, seen: &Path) -> Result<()> {
        let tools = folder.join(TOOLS);
        Entry::Folder.create(&tools)?;
        Entry::Folder.create(&built.record)?;
        Entry::plain_file(MARK.as_bytes()).create(&built.record.join("mark.h"))?;
        Entry::plain_file(EXPANDER.as_bytes()).create(&built.record.join("expand.awk"))?;

        let Version { flags, libs, .. } = &built.subject.golden;
        let defines = built.version.defines.iter().map(|define| format!("-D{define}"));
        let true_names = self.toolchain.true_name_flags().iter().map(|&flag| flag.to_owned());
        let flags: Vec<_> = flags.iter().cloned().chain(defines).chain(true_names).collect();
        let linking = built.remedy.linking.iter().map(|option| format!("-Wl,{option}"));
        let libs: Vec<_> = libs.iter().cloned().chain(linking).collect();
        let words =
            |words: &[String]| bstr::join(" ", words.iter().map(|it| quoted(it.as_bytes())));
        let path = |path: &Path| -> BString { quoted(path.as_os_str().as_encoded_bytes()) };
        let gcc = self.toolchain.gcc();
        let for_c = [("cc", gcc.to_owned()), ("gcc", gcc.to_owned())];
        let for_others = ["c++", "g++"].map(|name| Some((name, self.toolchain.cxx()?)));
        for (name, compiler) in for_c.into_iter().chain(for_others.into_iter().flatten()) {
            let compiling = built.remedy.compiling.iter().filter(|_| !name.ends_with("++"));
            let flags = Vec::from_iter(compiling.map(|&it| it.to_owned()).chain(flags.clone()));
            let script = (COMPILER.as_bytes().replace("@COMPILER@", path(&compiler)))
                .replace("@RECORD@", path(&seen.join(RECORD)))
                .replace("@TOOLS@", path(&seen.join(TOOLS)))
                .replace("@FIRST@", path(relocate::prefix_map(&built.seen_top).as_ref()))
                .replace("@FLAGS@", words(&flags))
                .replace("@LIBS@", words(&libs));
            Entry::File { bytes: script.into(), executable: true }.create(&tools.join(name))?;
        }
        Ok(())
    }
}

/// The user's `CFLAGS` and the like are in no key, so they must not reach the command.
fn environment(seen: &Path) -> Vec<(&'static str, OsString)> {
    let mut path = seen.join(TOOLS).into_os_string();
    path.extend([":".into(), env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())]);
    let mut env = vec![
        ("PATH", path),
        ("CC", "gcc".into()),
        ("MAKEFLAGS", format!("-j{}", rayon::current_num_threads()).into()),
        ("HOME", seen.into()),
        ("TMPDIR", seen.into()),
        ("LC_ALL", "C".into()),
        (NO_CACHE.0, NO_CACHE.1.into()),
        ("TZ", "UTC".into()),
        ("SOURCE_DATE_EPOCH", FIRST_DATE.to_string().into()),
    ];
    env.extend(SEARCH_VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    env
}

/// The last lines of `log`, indented.
pub(super) fn end_of(log: &mut File) -> std::io::Result<String> {
    let end = tail(log, SHOWN_BYTES)?;
    let lines: Vec<_> = end.lines().map(|line| format!("  {}", line.as_bstr())).collect();
    Ok(lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n"))
}

fn tail(log: &mut File, bytes: u64) -> std::io::Result<Vec<u8>> {
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(bytes)))?;
    let mut end = Vec::new();
    log.take(bytes).read_to_end(&mut end)?;
    Ok(end)
}
