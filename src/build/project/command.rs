//! Running a project's command in a private copy of its source, with our stand-in for the compiler.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use bstr::{BString, ByteSlice};
use rustix::process::Resource;
use tempfile::TempDir;

use super::remedy::{self, Remedy};
use crate::build::names::{TOP, without_dots};
use crate::build::runtime::KEEPER;
use crate::build::toolchain::{NO_CACHE, SEARCH_VARIABLES};
use crate::build::tools::check_machine;
use crate::build::{Builder, relocate};
use crate::dependencies::{Dependencies, OwnFolders};
use crate::error::{Error, IoContext, Result};
use crate::sandbox::{Access, Jail, Launch, Log, Outcome, TimeLimits, Use, can_trace};
use crate::subject::words::quoted;
use crate::subject::{Entry, Project, Subject, Version};

const COMPILER: &str = include_str!("cc.sh");
const EXPANDER: &str = include_str!("expand.awk");
const MARK: &str = include_str!("mark.h");

// The parts of the command's folder. A test finds its inputs where the command had the source.
const SOURCE: &str = "faultlab";
const TOOLS: &str = "faultlab-tools";
const RECORD: &str = "faultlab-record";
const LOG: &str = "faultlab-log";

/// The date of the oldest sources, in seconds since 1970.
const FIRST_DATE: u64 = 1_000_000_000;
const TIME_LIMIT: Duration = Duration::from_secs(3600);
const FILE_LIMIT: u64 = 4 << 30;
/// In the record's folder. The stand-in opens it once it knows that it will only compile and link.
const COMPILING: &str = "compiling";
/// They only join objects, and derive no source from them.
const ARCHIVERS: [&str; 3] = ["ar", "ranlib", "ld"];
/// How tools say that they have found no network.
const OFFLINE: [&str; 4] =
    ["resolv", "Network is unreachable", "Connection refused", "Failed to connect"];
const SHOWN_LINES: usize = 20;
const SHOWN_BYTES: u64 = 4096;
/// A parallel build may go on for a while after its first error.
const SEARCHED_BYTES: u64 = 1 << 20;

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
    /// Of all that has run in it.
    log: Mutex<Log>,
    pub remedy: Remedy,
    _folder: TempDir,
}

impl Built<'_> {
    pub fn error(&self, problem: impl Into<String>, cure: impl Into<String>) -> Error {
        self.subject.cannot_build(problem, cure)
    }

    /// The [located](Self::locate) files that something other than the compiler or an archiver has
    /// read, and so may have derived code from. None if that is not known.
    pub fn opened_by_others(&self) -> Option<BTreeSet<PathBuf>> {
        let log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        let is_read = |it: &&Access| matches!(it.how, Use::Open | Use::Link | Use::Rename);
        let opened =
            log.accesses.iter().filter(is_read).filter(|it| it.path.starts_with(&self.seen_top));
        (!log.is_untraced && !log.is_incomplete)
            .then(|| opened.map(|it| self.locate(&it.path)).collect())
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
        check_machine(&output)?;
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
        if !project.has_network && OFFLINE.iter().any(|words| output.contains_str(words)) {
            cure += ". It has no network; `network = true` under [build] gives it one";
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
        let seen = self.confinement.view(&folder).to_owned();
        let built = Built {
            subject,
            version,
            project,
            top: folder.join(SOURCE),
            seen_top: seen.join(SOURCE),
            record: folder.join(RECORD),
            log: Mutex::default(),
            remedy,
            _folder: holder,
        };
        built.write_sources()?;
        self.write_tools(&built, &folder, &seen)?;
        Ok(built)
    }

    /// How `command` ends in the copy, unless it takes too long, and its output.
    pub(super) fn run_in(
        &self,
        built: &Built<'_>,
        command: &str,
    ) -> Result<(Option<ExitStatus>, File)> {
        let [folder, seen] = [&built.top, &built.seen_top].map(|top| top.parent().unwrap_or(top));
        if !self.confinement.allows_scripts() {
            return Err(Error::unmet(
                "the build command needs a shell, which this system cannot confine",
                "pass --unconfined, if you trust the project",
            ));
        }
        let path = folder.join(LOG);
        let log = (File::options().read(true).append(true).create(true).open(&path))
            .and_then(|log| log.set_len(0).map(|()| log))
            .cannot("create", &path)?;
        let (confinement, has_network) = (self.confinement, built.project.has_network);
        let streams = || {
            Ok(vec![(File::open("/dev/null")?, 0), (log.try_clone()?, 1), (log.try_clone()?, 2)])
        };
        let launch = streams().map(|files| Launch {
            env: environment(seen).into_iter().map(|(name, value)| (name.into(), value)).collect(),
            workdir: built.seen_top.clone(),
            files,
            limits: vec![(Resource::Fsize, FILE_LIMIT), (Resource::Core, 0)],
            time: Some(TimeLimits { cpu: Duration::MAX, wall: TIME_LIMIT }),
            jail: Some(Jail { confinement, folder: folder.into(), kit: None, has_network }),
            is_traced: can_trace(),
            is_announcement: Some(is_announcement),
            ..Launch::shell(command.as_bytes())
        });
        let exit = launch.and_then(|launch| launch.run(&built.log, self.stop));
        match exit.map_err(|cause| Error::harness("cannot run the build command", cause))?.outcome {
            Outcome::Ended(status) => Ok((Some(status), log)),
            Outcome::Stopped => Err(Error::Interrupted),
            _ => Ok((None, log)),
        }
    }

    /// What the command has read outside its own folder.
    pub(super) fn read_by(&self, built: &Built<'_>) -> Dependencies {
        let folders =
            OwnFolders { scratch: self.scratch, confinement: Some(self.confinement), inputs: None };
        folders.dependencies(&built.log.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Writes the stand-ins into `folder`, which the command knows as `seen`.
    fn write_tools(&self, built: &Built<'_>, folder: &Path, seen: &Path) -> Result<()> {
        let tools = folder.join(TOOLS);
        Entry::Folder.create(&tools)?;
        Entry::Folder.create(&built.record)?;
        Entry::plain_file(MARK.as_bytes()).create(&built.record.join("mark.h"))?;
        Entry::plain_file([]).create(&built.record.join(COMPILING))?;
        let keeper = self.folder.path().join(KEEPER);
        fs::copy(&keeper, built.record.join(KEEPER)).cannot("copy", keeper)?;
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

fn is_announcement(path: &Path) -> bool {
    // A cross compiler's tools have names such as `x86_64-linux-gnu-ar`.
    let name = path.file_name().and_then(|name| name.to_str()?.rsplit('-').next());
    path.ends_with(Path::new(RECORD).join(COMPILING))
        || name.is_some_and(|it| ARCHIVERS.contains(&it))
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
        // LeakSanitizer ends a program that is traced.
        ("ASAN_OPTIONS", "detect_leaks=0".into()),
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
