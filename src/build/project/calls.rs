//! One recorded call of the compiler: its sources, and the flags that they were compiled with.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::arguments::{self, Argument};
use super::command::Built;
use crate::build::blueprint::{Language, Unit};
use crate::build::names::TOP;
use crate::error::{IoContext, Result};

/// Options that change no code: for outputs, warnings, debugging, dependencies and reports.
pub(super) const INERT: &str = "-c -o -pipe -v -H -P -C -CC -Q -w -W* -pedantic* -g* -M* -d* \
    -aux-info -save-temps* -time* -pass-exit-codes -wrapper -fdiagnostics* -fno-diagnostics* \
    -fmessage-length* -fanalyzer* -fdump-* -fopt-info* -fstack-usage -fcallgraph-info* -fdeps-* \
    -fmodule* -fpch-* -fdirectives-only -fdebug-prefix-map*";
/// Options for what our build decides itself: optimization, coverage, and the form of the object.
pub(super) const OVERRIDDEN: &str = "-flto* -ffat-lto* -fwhole-program -fuse-linker-plugin \
    -coverage -fprofile* -ftest-coverage -fcondition-coverage -fpath-coverage -fauto-profile* \
    -fbranch-probabilities -ffunction-sections -fno-data-sections -fomit-frame-pointer -fno-plt \
    -fno-asynchronous-unwind-tables -fno-unwind-tables";
/// Instrumentation that cannot share a process with our runtime.
pub(super) const INSTRUMENTING: &str = "-fsanitize* -p -pg -fsplit-stack";
/// Options that only a link reads.
const LINKING: &str = "-Xlinker -l -L -u -T* -z -e -r -s -shared* -static* -pie -no-pie -rdynamic \
    -export-dynamic -symbolic -nostdlib -nostartfiles -nodefaultlibs -nolibc -fuse-ld*";
/// The warnings from which we learn whether `main` returns a value.
const HEEDED: &str = "-Wno-main -Wno-return-type";
/// The options of a compile whose value is a path.
const WITH_PATH: &str = "-I -iquote -isystem -idirafter -include -imacros";

pub(super) struct Call<'a> {
    pub built: &'a Built<'a>,
    pub number: u32,
    pub date: SystemTime,
    /// Where it ran. In this and in the arguments, the source folder is [`TOP`].
    folder: PathBuf,
    /// Whether it called `c++` or `g++`.
    pub is_for_cxx: bool,
    pub arguments: Vec<Argument>,
}

/// A source that a call compiled.
pub(super) struct Source {
    pub unit: Unit,
    /// Where the record holds a copy, if the command generated it.
    pub copy: PathBuf,
    /// An option that it was compiled with, and that our build cannot take.
    pub lost: Option<String>,
}

/// An input that is compiled rather than linked.
struct Compiled<'a> {
    spelling: &'a str,
    place: usize,
    /// What `-x` has said of it.
    stated: Option<&'a str>,
    language: Language,
}

impl<'a> Call<'a> {
    pub fn read(built: &'a Built<'a>, number: u32) -> Result<Self> {
        let path = built.record.join(number.to_string());
        let bytes = built.with_fixed_top(&fs::read(&path).cannot("read", &path)?);
        let text = String::from_utf8(bytes).map_err(|_| {
            let problem = "the build command gives the compiler a name or flag that is not UTF-8";
            built.error(problem, "rename the file, or write the flag with escapes")
        })?;
        let mut words = text.split_terminator('\0');
        let folder = words.next().unwrap_or_default().into();
        let is_for_cxx = words.next().is_some_and(|name| name.ends_with("++"));
        let date = fs::metadata(&path).and_then(|file| file.modified()).cannot("read", &path)?;
        Ok(Self { built, number, date, folder, is_for_cxx, arguments: arguments::parse(words) })
    }

    /// All that the command has made, in no order.
    pub fn all(built: &'a Built<'a>) -> impl Iterator<Item = Self> {
        let files = fs::read_dir(&built.record).into_iter().flatten().flatten();
        files.filter_map(|file| Self::read(built, file.file_name().to_str()?.parse().ok()?).ok())
    }

    /// The file that it means by `path`: from the top of the source folder, or else absolute.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        self.built.locate(&self.folder.join(path))
    }

    /// The values that it gives to `option`.
    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(move |argument| match argument {
            Argument::Pair(own, value) if *own == option => Some(value.as_str()),
            _ => None,
        })
    }

    pub fn makes_shared_library(&self) -> bool {
        self.arguments.iter().any(|it| it.is_among("-shared"))
    }

    /// The flag with which it asks for optimization.
    pub fn optimization(&self) -> Option<String> {
        let last = self.arguments.iter().rfind(|it| it.is_among("-O*"))?;
        last.words().pop().filter(|flag| flag != "-O0")
    }

    /// Whether the input at `place` is a source.
    pub fn compiles(&self, place: usize) -> bool {
        self.compiled().any(|it| it.place == place)
    }

    fn compiled(&self) -> impl Iterator<Item = Compiled<'_>> {
        let mut stated = None;
        self.arguments.iter().filter_map(move |argument| {
            if let Argument::Pair("-x", language) = argument {
                stated = Some(language.as_str()).filter(|&it| it != "none");
            }
            let Argument::Input(spelling, place) = argument else { return None };
            let language = match stated.or_else(|| Path::new(spelling).extension()?.to_str())? {
                "c" if self.is_for_cxx && stated.is_none() => {
                    let (place, language) = (*place, Language::CPlusPlus);
                    return Some(Compiled { spelling, place, stated: Some("c++"), language });
                }
                "c" | "i" | "cpp-output" => Language::C,
                "s" | "S" | "sx" | "assembler" | "assembler-with-cpp" => Language::Assembly,
                "cc" | "cp" | "cpp" | "CPP" | "cxx" | "c++" | "C" | "ii" => Language::CPlusPlus,
                _ => return None,
            };
            Some(Compiled { spelling, place: *place, stated, language })
        })
    }

    /// The source whose mark calls it `name`.
    pub fn source(&self, name: &str) -> Result<Source> {
        // A prefix map may have changed the start of the name.
        let likeness = |it: &Compiled<'_>| {
            let ends = it.spelling.bytes().rev().zip(name.bytes().rev());
            (it.spelling == name, ends.take_while(|(own, marked)| own == marked).count())
        };
        let found = self.compiled().filter(|it| it.spelling != "-").max_by_key(likeness);
        let found = found.map(|it| (self.locate(it.spelling), it));
        let Some((source, found)) = found.filter(|(source, _)| source.is_relative()) else {
            return Err(self.built.error(
                format!("the build command compiles `{name}`, which is no file in the source folder"),
                "set `source` to a folder that holds all of the project, and configure it in `command`",
            ));
        };
        let mut flags = self.compile_flags();
        if found.language == Language::C {
            flags.extend(self.built.remedy.compiling.iter().map(|&flag| flag.to_owned()));
        }
        flags.extend(found.stated.map(|language| format!("-x{language}")));
        let folder = Some(self.locate(".")).filter(|it| it.is_relative()).unwrap_or_default();
        let unit = Unit {
            source: source.into(),
            folder: folder.into(),
            spelling: self.replayed(found.spelling).into(),
            language: found.language,
            flags,
        };
        let lost = self.arguments.iter().find(|it| it.is_among(INSTRUMENTING));
        Ok(Source {
            unit,
            copy: self.built.record.join(format!("{}.{}", self.number, found.place)),
            lost: lost.and_then(|it| it.words().pop()),
        })
    }

    /// `path` as our compiler is given it. Only a call from outside the source folder is not
    /// repeated where it ran.
    fn replayed(&self, path: &str) -> String {
        match self.locate(path) {
            file if self.locate(".").is_absolute() && file.is_relative() => {
                Path::new(TOP).join(file).display().to_string()
            }
            _ => path.to_owned(),
        }
    }

    fn compile_flags(&self) -> Vec<String> {
        let words = |argument: &Argument| match argument {
            Argument::Pair(option, path) if argument.is_among(WITH_PATH) => {
                Argument::Pair(option, self.replayed(path)).words()
            }
            _ => argument.words(),
        };
        let own = self.arguments.iter().filter(|it| !it.is_among("-Xpreprocessor"));
        let mut flags = Vec::from_iter(own.filter(|it| is_kept(it)).flat_map(words));
        // Given to the preprocessor itself, these two name their output as `-MF` does.
        let passed = self.values("-Xpreprocessor");
        let passed = passed.map(|word| if matches!(word, "-MD" | "-MMD") { "-MF" } else { word });
        for argument in arguments::parse(passed).iter().filter(|it| is_kept(it)) {
            flags.extend(words(argument).into_iter().flat_map(|it| ["-Xpreprocessor".into(), it]));
        }
        flags
    }
}

/// Whether our compile takes an argument. It takes every option that is not known to be needless.
fn is_kept(argument: &Argument) -> bool {
    match argument {
        Argument::Input(..) => false,
        // It needs optimization.
        Argument::Pair("-D", definition) => !definition.starts_with("_FORTIFY_SOURCE"),
        // Some warnings are errors unless they are switched off.
        // The analysis behind GCC's warnings about `sprintf` adds blocks to loops, even at `-O0`.
        _ if argument.is_among("-Wall -Wformat*") => true,
        _ if argument.is_among("-Wno-*") => !argument.is_among(HEEDED),
        _ => !["-O* -x", INERT, OVERRIDDEN, INSTRUMENTING, LINKING]
            .iter()
            .any(|it| argument.is_among(it)),
    }
}
