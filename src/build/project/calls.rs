//! One recorded call of the compiler: its sources, and those of its flags that our build keeps.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use super::command::Built;
use crate::build::blueprint::{Language, Unit};
use crate::error::{IoContext, Result};

/// Options whose value is a path, either in the same word or in the next.
const WITH_PATH: [&str; 7] =
    ["-I", "-iquote", "-isystem", "-idirafter", "-include", "-imacros", "-L"];
/// Other options that may take the next word.
const WITH_VALUE: &str = "-o -x -D -U -l -u -T -z -e -B -MF -MT -MQ -Xlinker -Xassembler \
    -Xpreprocessor --param --sysroot -isysroot -iprefix -iwithprefix -aux-info -dumpbase -dumpdir";

/// How the flags start that decide what a unit means. Those for warnings, optimization, debugging,
/// dependencies and linking are not among them.
const KEPT: &str = "-D -U -I -i -f -m -x -std= --std= -ansi -pthread -nostdinc -trigraphs -undef \
    --sysroot -Wa, -Wp,-D -Wp,-U -Xassembler @";
/// The exceptions: hardening, instrumentation, and what concerns the object's form.
const OVERRIDDEN: &str = "-D_FORTIFY_SOURCE -Wp,-D_FORTIFY_SOURCE -fPI -fpi -flto -ffat-lto -fuse- \
    -fstack- -fcf-protection -fhardened -ftrivial-auto-var-init -fzero-call-used-regs -fsanitize \
    -fprofile -ftest-coverage -fcondition-coverage -fanalyzer -fdiagnostics -ffunction-sections \
    -fno-data-sections -fwhole-program -ffile-prefix-map -fdebug-prefix-map -fmacro-prefix-map \
    -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer -fno-plt -fdeps- \
    -fmodule";

pub(super) struct Call<'a> {
    built: &'a Built<'a>,
    pub number: u32,
    pub date: SystemTime,
    /// Where it ran, as the command saw it.
    folder: PathBuf,
    arguments: Vec<Argument>,
}

enum Argument {
    /// With its value, if that was the next word.
    Option(String, Option<String>),
    /// With its place among the words.
    Input(String, usize),
}

/// A source that a call compiled.
pub(super) struct Source {
    pub unit: Unit,
    /// Where the compiler ran, from the top of the source folder.
    pub folder: PathBuf,
    /// Where the record holds a copy, if the command generated it.
    pub copy: PathBuf,
}

impl<'a> Call<'a> {
    pub fn read(built: &'a Built<'a>, number: u32) -> Result<Self> {
        let path = built.record.join(number.to_string());
        let text = String::from_utf8(fs::read(&path).cannot("read", &path)?).map_err(|_| {
            let problem = "the build command gives the compiler a name or flag that is not UTF-8";
            built.error(problem, "rename the file, or write the flag with escapes")
        })?;
        let mut words = text.split_terminator('\0').map(str::to_owned);
        let folder = words.next().unwrap_or_default().into();
        let (mut words, mut arguments) = (words.enumerate(), Vec::new());
        while let Some((place, word)) = words.next() {
            let takes_value = WITH_VALUE.split_whitespace().chain(WITH_PATH).any(|it| it == word);
            arguments.push(match word.starts_with(['-', '@']) {
                true => Argument::Option(
                    word,
                    takes_value.then(|| words.next()).flatten().map(|it| it.1),
                ),
                false => Argument::Input(word, place),
            });
        }
        let date = fs::metadata(&path).and_then(|file| file.modified()).cannot("read", &path)?;
        Ok(Self { built, number, date, folder, arguments })
    }

    /// `path` from the top of the source folder if it leads into that, and otherwise absolute.
    pub fn locate(&self, path: &str) -> PathBuf {
        locate(self.built, &self.folder, path)
    }

    fn options(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Option(option, value) => Some((option.as_str(), value.as_deref())),
            Argument::Input(..) => None,
        })
    }

    pub fn makes_shared_library(&self) -> bool {
        self.options().any(|(option, _)| option == "-shared")
    }

    /// The source that the call names as `name`.
    pub fn source(&self, name: &str) -> Result<Source> {
        let place = self.arguments.iter().find_map(|argument| match argument {
            Argument::Input(word, place) if word == name => Some(place),
            _ => None,
        });
        let source = self.locate(name);
        let Some(place) = place.filter(|_| source.is_relative()) else {
            return Err(self.built.error(
                format!("the build command compiles `{name}`, which is no file in the source folder"),
                "set `source` to a folder that holds all of the project, and configure it in `command`",
            ));
        };
        let language = match source.extension().and_then(|extension| extension.to_str()) {
            Some("s" | "S" | "sx") => Language::Assembly,
            Some("cc" | "cpp" | "cxx" | "c++" | "C") => Language::CPlusPlus,
            _ => Language::C,
        };
        Ok(Source {
            unit: Unit { source: source.into(), language, flags: self.compile_flags() },
            folder: self.locate("."),
            copy: self.built.record.join(format!("{}.{place}", self.number)),
        })
    }

    /// With their paths from the top of the source folder.
    fn compile_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        for (option, value) in self.options() {
            let whole = [option, value.unwrap_or_default()].concat();
            let is_among = |starts: &str| starts.split_whitespace().any(|it| whole.starts_with(it));
            if !is_among(KEPT) || is_among(OVERRIDDEN) {
                continue;
            }
            let split = |start: &'static str| Some((start, whole.strip_prefix(start)?));
            match WITH_PATH.into_iter().chain(["@"]).find_map(split) {
                Some((option, path)) => {
                    let located = self.locate(path);
                    // These look where the compiler runs, and then where `#include` does.
                    let is_searched = ["-include", "-imacros"].contains(&option)
                        && !self.built.top.join(&located).exists();
                    let path = if is_searched { Path::new(path) } else { &located };
                    flags.push(format!("{option}{}", path.display()));
                }
                None => flags.extend([option].into_iter().chain(value).map(str::to_owned)),
            }
        }
        flags
    }

    /// Its linker's flags that wrap or define symbols.
    pub fn joining_flags(&self) -> Vec<String> {
        self.linker_options(&["--wrap", "--defsym"])
            .map(|(it, value)| format!("-Wl,{it}={value}"))
            .collect()
    }

    /// Its flags for libraries from outside the project, whose own are those that `is_own` knows by
    /// names such as `libz`.
    pub fn library_flags(&self, is_own: impl Fn(&str) -> bool) -> Vec<String> {
        let outside = |path: &str| {
            Some(self.locate(path)).filter(|it| it.is_absolute()).map(|it| it.display().to_string())
        };
        let flag = |argument: &Argument| match argument {
            Argument::Input(path, _) => outside(path).filter(|path| Path::new(path).exists()),
            Argument::Option(option, value) => {
                let whole = [option, value.as_deref().unwrap_or_default()].concat();
                if let Some(folder) = whole.strip_prefix("-L") {
                    outside(folder).map(|folder| format!("-L{folder}"))
                } else if let Some(name) = whole.strip_prefix("-l") {
                    let name = name.strip_prefix(':').map_or(format!("lib{name}"), str::to_owned);
                    (!is_own(library_name(&name).unwrap_or(&name))).then_some(whole)
                } else {
                    ["-pthread", "-fopenmp", "-rdynamic"].contains(&&*whole).then_some(whole)
                }
            }
        };
        let searched = self.linker_options(&["-rpath"]).flat_map(|(_, list)| list.split(':'));
        let searched = searched.filter_map(outside).map(|folder| format!("-Wl,-rpath,{folder}"));
        self.arguments.iter().filter_map(flag).chain(searched).collect()
    }

    /// Those of the `wanted` options that it passes to the linker, each with its value.
    fn linker_options(&self, wanted: &[&str]) -> impl Iterator<Item = (&str, &str)> {
        let lists = self.options().filter_map(|(option, value)| match option {
            "-Xlinker" => value,
            _ => option.strip_prefix("-Wl,"),
        });
        let mut words = lists.flat_map(|list| list.split(','));
        let mut found = Vec::new();
        while let Some(word) = words.next() {
            match word.split_once('=') {
                Some((option, value)) if wanted.contains(&option) => found.push((option, value)),
                None if wanted.contains(&word) => found.extend(words.next().map(|it| (word, it))),
                _ => {}
            }
        }
        found.into_iter()
    }
}

/// `libz` for `libz.a` or `libz.so.1`.
pub(super) fn library_name(file: &str) -> Option<&str> {
    let shared = || file.strip_suffix(".so").or(file.split_once(".so.").map(|(name, _)| name));
    file.strip_suffix(".a").or_else(shared)
}

/// Where `path` leads from `folder`: from the top of the source folder if into that, or absolute.
pub(super) fn locate(built: &Built<'_>, folder: &Path, path: &str) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in built.seen_top.join(folder).join(path).components() {
        match part {
            Component::ParentDir => _ = whole.pop(),
            part => whole.push(part),
        }
    }
    match whole.strip_prefix(&built.seen_top) {
        Ok(inner) if inner.as_os_str().is_empty() => ".".into(),
        Ok(inner) => inner.to_owned(),
        Err(_) => whole,
    }
}
