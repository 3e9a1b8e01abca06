//! The arguments of a recorded link, as our own link takes them.
//!
//! Ours puts the units into one executable, without the project's archives and shared libraries.
//! It runs at the top of the source folder. All else is kept, unless it is known to be needless.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::arguments::{Argument, is_among};
use super::calls::{Call, INERT, INSTRUMENTING, OVERRIDDEN};
use super::linked::{holds_units, library_name};
use crate::subject::project::is_compiled;

/// GCC's options that mean nothing to our link. `-Ofast` does: it adds start-up code.
const NEEDLESS: &str = "-D -U -A -I -I- -i* -x -Xpreprocessor -Xassembler -std=* -ansi -O -O0 -O1 \
    -O2 -O3 -Os -Og -Oz -s -shared -symbolic -fuse-ld=bfd -ffile-prefix-map* \
    -fmacro-prefix-map*";
/// Those that ask for another kind of executable than ours.
const FOREIGN: &str = "-static -static-pie -nostdlib -nostartfiles -nodefaultlibs -nolibc -e \
    -fuse-ld=* -Tbss* -Tdata* -Ttext*";

// The linker's options. It takes a long one after one dash or two, so they are listed without any.

/// Those whose value may be the next word.
const WITH_VALUE: &str = "a A b c e f F G h I l L m o O R T u y Y z architecture assert audit \
    auxiliary default-script defsym depaudit dependency-file dT dynamic-linker dynamic-list entry \
    error-handling-script exclude-libs export-dynamic-symbol export-dynamic-symbol-list filter \
    fini format gpsize hash-style ignore-unresolved-symbol init just-symbols library library-path \
    Map mri-script oformat orphan-handling out-implib output plugin plugin-opt require-defined \
    retain-symbols-file rpath rpath-link script section-start soname sort-section \
    spare-dynamic-tags Tbss Tdata Ttext Ttext-segment trace-symbol undefined unresolved-symbols \
    version-script wrap";
/// They change only reports, names for debuggers, size, speed or hardening.
const LD_NEEDLESS: &str = "o output out-implib dependency-file M Map print-* cref t trace y \
    trace-symbol v V verbose* stats fatal-warnings warn-common warn-once warn-execstack \
    warn-rwx-segments warn-textrel warn-shared-textrel color-diagnostics* s S x X strip-* \
    discard-* retain-symbols-file build-id compress-debug-sections gdb-index O* hash-style \
    sort-common gc-sections no-gc-sections icf threads* thread-count* plugin* pie no-pie \
    pic-executable h soname";
const Z_NEEDLESS: &str = "relro norelro now lazy";
/// They move code or data, or change how the program starts.
const LD_FOREIGN: &str = "e entry N omagic n nmagic I dynamic-linker no-dynamic-linker oformat \
    section-start Tbss Tdata Ttext* Trodata* Tldata* c mri-script dT default-script";
/// They are about a shared library's own symbols and loading.
const LD_FOR_LIBRARIES: &str = "shared Bshareable Bsymbolic* Bno-symbolic Bgroup version-script \
    dynamic-list* export-dynamic-symbol* exclude-libs default-symver default-imported-symver \
    no-undefined no-undefined-version undefined-version allow-shlib-undefined \
    no-allow-shlib-undefined unresolved-symbols e entry z";
/// They run code when a shared library is loaded, or send its symbols to another.
const LD_LOST_WITH_LIBRARIES: &str = "init fini f auxiliary F filter";
/// Their value is a file that the linker reads.
const LD_WITH_FILE: &str =
    "version-script dynamic-list export-dynamic-symbol-list just-symbols T script";
/// They decide how the units' symbols meet, wherever they stand.
const LD_JOINING: &str = "wrap defsym allow-multiple-definition";

/// What our link takes from one of the command's.
#[derive(Default)]
pub(super) struct LinkFlags {
    pub joining: Vec<String>,
    pub libs: Vec<String>,
    /// The files of the built tree that they name.
    pub files: Vec<PathBuf>,
    /// An argument whose effect our link cannot repeat.
    pub lost: Option<String>,
}

struct Reader<'a> {
    call: &'a Call<'a>,
    /// The names of the project's libraries, such as `libz`.
    own_libraries: &'a BTreeSet<String>,
    /// Those of `-L`, which hold for every `-l`, even an earlier one.
    folders: Vec<PathBuf>,
    /// Whether `-l` takes archives alone, for now.
    is_static: bool,
    /// Whether inputs are raw data, for now.
    is_binary: bool,
    flags: LinkFlags,
}

/// An argument, for GCC or for the linker.
enum Item {
    Driver(String),
    /// The option as it was spelt, and its value.
    Linker(String, Option<String>),
    Input(String),
}

impl LinkFlags {
    pub fn of(call: &Call<'_>, own_libraries: &BTreeSet<String>) -> Self {
        let items = items(call);
        let folders = items.iter().filter_map(|item| match item {
            Item::Linker(option, Some(folder)) if is_among(bare(option), "L library-path") => {
                Some(PathBuf::from(folder))
            }
            _ => None,
        });
        let (folders, flags) = (folders.collect(), Self::default());
        let mut reader =
            Reader { call, own_libraries, folders, is_static: false, is_binary: false, flags };
        for item in items {
            match item {
                Item::Driver(flag) => reader.driver_flag(flag),
                Item::Linker(option, value) => reader.linker_option(&option, value.as_deref()),
                Item::Input(path) => reader.input(&path),
            }
        }
        call.built.remedy.linking.iter().for_each(|option| reader.keep(option, None));
        if call.is_for_cxx {
            reader.flags.libs.push("-lstdc++".into());
        }
        reader.flags
    }

    /// The symbols that it wraps.
    pub fn wraps(&self) -> BTreeSet<&str> {
        self.joining.iter().filter_map(|flag| flag.strip_prefix("-Wl,--wrap=")).collect()
    }
}

/// The call's arguments in order, with each of the linker's options and its value brought together.
fn items(call: &Call<'_>) -> Vec<Item> {
    let mut items = Vec::new();
    for argument in &call.arguments {
        let awaited = match items.last_mut() {
            Some(Item::Linker(option, value @ None)) if is_among(bare(option), WITH_VALUE) => {
                Some(value)
            }
            _ => None,
        };
        match (argument, awaited) {
            // GCC passes its inputs on in order, so `-Wl,-rpath folder` works too.
            (Argument::Pair("-Xlinker", word) | Argument::Input(word, _), Some(value)) => {
                *value = Some(word.clone());
            }
            (Argument::Pair("-Xlinker", word), None) => items.push(linker_item(word)),
            (Argument::Input(_, place), None) if call.compiles(*place) => {}
            (Argument::Input(path, _), None) => items.push(Item::Input(path.clone())),
            (Argument::Pair(option @ ("-l" | "-L" | "-u" | "-T" | "-z" | "-e"), value), _) => {
                items.push(Item::Linker((*option).into(), Some(value.clone())));
            }
            _ if [NEEDLESS, INERT, OVERRIDDEN].iter().any(|it| argument.is_among(it)) => {}
            (Argument::Pair("-B", folder), _) => {
                items.push(Item::Driver(format!("-B{}", from_top(&call.locate(folder)))));
            }
            _ => items.push(Item::Driver(argument.words().concat())),
        }
    }
    items
}

fn linker_item(word: &str) -> Item {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, it)| (name, Some(it)));
    let is_long = [WITH_VALUE, LD_NEEDLESS, LD_FOREIGN].iter().any(|it| is_among(bare(name), it))
        || is_among(name, "-unique -undefined-version");
    match word.split_at_checked(2) {
        _ if !word.starts_with('-') => Item::Input(word.into()),
        Some((option, joined)) if !is_long && is_among(option, "-l -L -T -R -u -z -h -y") => {
            Item::Linker(option.into(), Some(joined.into()))
        }
        _ => Item::Linker(name.into(), value.map(Into::into)),
    }
}

fn bare(option: &str) -> &str {
    option.trim_start_matches('-')
}

/// A located path as a word that no tool takes for an option.
fn from_top(path: &Path) -> String {
    Path::new(".").join(path).display().to_string()
}

impl Reader<'_> {
    fn lose(&mut self, argument: &str) {
        self.flags.lost.get_or_insert_with(|| argument.to_owned());
    }

    fn driver_flag(&mut self, flag: String) {
        if is_among(&flag, INSTRUMENTING) {
            self.lose(&flag);
        } else if is_among(&flag, FOREIGN) {
            self.is_static |= flag.starts_with("-static");
            self.lose(&flag);
        } else if let Some(file) = flag.strip_prefix("-specs=").and_then(|it| self.file(it)) {
            self.flags.libs.push(format!("-specs={file}"));
        } else {
            self.flags.libs.push(flag);
        }
    }

    fn linker_option(&mut self, option: &str, value: Option<&str>) {
        let (name, is_library) = (bare(option), self.call.makes_shared_library());
        match (name, value) {
            _ if is_among(name, LD_NEEDLESS) => {}
            ("z", Some("muldefs")) => self.keep("--allow-multiple-definition", None),
            ("z", Some(keyword)) if is_among(keyword, Z_NEEDLESS) => {}
            _ if is_library && is_among(name, LD_FOR_LIBRARIES) => {}
            _ if is_library && is_among(name, LD_LOST_WITH_LIBRARIES) => self.lose(option),
            _ if is_among(name, LD_FOREIGN) => self.lose(option),
            ("l" | "library", Some(library)) => self.library(library),
            ("L" | "library-path", Some(folder)) => {
                let folder = Some(self.call.locate(folder));
                let lasting = folder.filter(|it| !self.call.built.is_scratch(it));
                self.flags.libs.extend(lasting.map(|it| format!("-L{}", from_top(&it))));
            }
            ("R", Some(file)) if self.call.built.on_disk(&self.call.locate(file)).is_file() => {
                self.linker_option("--just-symbols", value);
            }
            ("R" | "rpath" | "rpath-link", Some(folders)) => {
                // The project's own libraries are linked in, and need not be found.
                let folders = folders.split(':').filter(|it| it.starts_with('/'));
                for folder in folders.filter(|it| self.call.locate(it).is_absolute()) {
                    self.keep(if name == "R" { "-rpath" } else { option }, Some(folder));
                }
            }
            (_, Some(path)) if is_among(name, LD_WITH_FILE) => {
                let file = self.file(path).unwrap_or_else(|| path.to_owned());
                if !is_among(name, "T script") {
                    return self.keep(option, Some(&file));
                }
                // A script takes the place of the usual one, unless it only inserts into that.
                if !self.content(&file).contains_str("INSERT") {
                    self.lose(&format!("{option} {path}"));
                }
                // As GCC's own option it stays behind our script, which inserts into it.
                self.flags.libs.extend(["-T".into(), file]);
            }
            _ => {
                match name {
                    "Bstatic" | "dn" | "non_shared" | "static" => self.is_static = true,
                    "Bdynamic" | "dy" | "call_shared" => self.is_static = false,
                    "b" | "format" => self.is_binary = value == Some("binary"),
                    _ => {}
                }
                self.keep(option, value);
            }
        }
    }

    fn keep(&mut self, option: &str, value: Option<&str>) {
        let is_joining = is_among(bare(option), LD_JOINING);
        let option = if is_joining { format!("--{}", bare(option)) } else { option.to_owned() };
        let words = match value {
            Some(value) if option.len() == 2 => vec![option, value.to_owned()],
            Some(value) => vec![format!("{option}={value}")],
            None => vec![option],
        };
        // `-Wl,` would split a word at its commas.
        let start = |word: &str| if word.contains(',') { "--for-linker=" } else { "-Wl," };
        let list = if is_joining { &mut self.flags.joining } else { &mut self.flags.libs };
        list.extend(words.iter().map(|word| format!("{}{word}", start(word))));
    }

    /// The first of `names` in the first of the `-L` folders that has any.
    fn search(&self, names: &[String]) -> Option<PathBuf> {
        let built = self.call.built;
        let paths = self.folders.iter().flat_map(|it| names.iter().map(|name| it.join(name)));
        paths.map(|path| self.call.locate(path)).find(|path| built.on_disk(path).is_file())
    }

    /// Our link's name for a file that the linker looks for as it does for scripts.
    fn file(&mut self, path: &str) -> Option<String> {
        let here = Some(self.call.locate(path)).filter(|it| self.call.built.on_disk(it).is_file());
        let file = here.or_else(|| self.search(&[path.to_owned()]))?;
        self.flags.files.extend(file.is_relative().then(|| file.clone()));
        Some(from_top(&file))
    }

    fn content(&self, file: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.call.built.on_disk(file.as_ref())).unwrap_or_default()
    }

    fn library(&mut self, name: &str) {
        let endings = &["so", "a"][usize::from(self.is_static)..];
        let usual = || endings.iter().map(|ending| format!("lib{name}.{ending}")).collect();
        let files: Vec<_> = name.strip_prefix(':').map_or_else(usual, |file| vec![file.into()]);
        let is_own = library_name(&files[0]).is_some_and(|it| self.own_libraries.contains(it));
        match self.search(&files) {
            Some(file) if file.is_relative() => self.own_input(file),
            Some(file) if self.call.built.is_scratch(&file) => {}
            // The command has moved it since.
            None if is_own => {}
            _ => self.flags.libs.push(format!("-l{name}")),
        }
    }

    fn input(&mut self, path: &str) {
        let file = self.call.locate(path);
        let is_object = is_among(path.rsplit('.').next().unwrap_or(path), "o lo obj")
            || library_name(path).is_some();
        if !self.call.built.on_disk(&file).is_file() {
            // Unless the command has deleted it, it is the value of an option that we do not know.
            if !is_object && matches!(self.flags.libs.last(), Some(it) if it.starts_with("-Wl,-")) {
                self.keep(path, None);
            }
        } else if self.is_binary {
            // The symbols are named after the path, so the spelling must stay.
            if file != Path::new(path) {
                self.lose(path);
            }
            self.flags.files.extend(file.is_relative().then(|| file.clone()));
            self.keep(&file.display().to_string(), None);
        } else if file.is_relative() {
            self.own_input(file);
        } else if !self.call.built.is_scratch(&file) {
            self.flags.libs.push(from_top(&file));
        }
    }

    /// Keeps a file of the built tree, unless our own objects take its place.
    fn own_input(&mut self, file: PathBuf) {
        let bytes = self.content(&file);
        if holds_units(&bytes) {
            return;
        }
        let name = from_top(&file);
        let is_shared = bytes.starts_with(b"\x7fELF") && library_name(&name).is_some();
        let names_others =
            !is_compiled(&bytes) && ["INPUT", "GROUP"].iter().any(|it| bytes.contains_str(it));
        if is_shared || names_others {
            self.lose(&name);
        } else {
            self.flags.libs.push(name);
            self.flags.files.push(file);
        }
    }
}
