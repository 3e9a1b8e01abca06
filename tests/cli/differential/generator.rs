//! A program `p` made of snippets, with its build, its faults and its tests.

use std::fmt;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::snippets::{Snippet, pool};
use crate::lab::Lab;

/// How many snippets a program has, by its seed. Most have few, since one that uses a rare part of
/// the system keeps the engine from its shortcuts.
const SIZES: [usize; 7] = [1, 2, 9, 1, 3, 14, 2];
const BUILDS: [Build; 6] =
    [Build::Plain, Build::Archive, Build::Plain, Build::Make, Build::Plain, Build::Shared];
/// Those beyond one for each snippet.
const MIXED_TESTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Build {
    /// No command: the manifest has the linker flags.
    Plain,
    Make,
    /// The movable snippets lie in an archive, with a member that nothing needs.
    Archive,
    /// They lie in a shared library.
    Shared,
}

pub struct Program {
    pub build: Build,
    snippets: Vec<Snippet>,
    pub faults: Vec<Fault>,
    pub tests: Vec<Test>,
    /// The files that each test finds in its folder.
    pub inputs: [(&'static str, String); 2],
}

pub struct Fault {
    snippet: usize,
    /// Whether a macro turns it on, rather than a changed file.
    is_macro: bool,
}

pub enum Test {
    /// Arguments, and perhaps a redirection from a file.
    Arguments(String),
    /// Text for standard input.
    Input(String),
    Shell(String),
}

impl Test {
    pub fn plan_line(&self) -> String {
        match self {
            Self::Arguments(words) => words.clone(),
            Self::Input(text) => format!("<<< '{text}'"),
            Self::Shell(command) => format!("$ {command}"),
        }
    }

    pub fn shell_command(&self) -> String {
        match self {
            Self::Arguments(words) => format!("p {words}"),
            Self::Input(text) => format!("p <<END\n{text}\nEND"),
            Self::Shell(command) => command.clone(),
        }
    }
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let (random, mut snippets) = (&mut ChaCha8Rng::seed_from_u64(seed), pool());
        // Each snippet leads in turn, and has the first fault.
        let leader = snippets.remove(seed as usize % snippets.len());
        snippets.shuffle(random);
        snippets.insert(0, leader);
        snippets.truncate(SIZES[seed as usize % SIZES.len()]);

        let faulty = [0, random.random_range(0..snippets.len())];
        let faults = faulty.map(|snippet| Fault { snippet, is_macro: random.random() }).into();
        let call = |snippet: &Snippet, random: &mut ChaCha8Rng| {
            format!("{} {}", snippet.name, random.random_range(0..10))
        };
        let calls = |random: &mut ChaCha8Rng| {
            let count = random.random_range(1..=3);
            Vec::from_iter((0..count).map(|_| call(snippets.choose(random).unwrap(), random)))
                .join(" ")
        };
        let mut tests = Vec::from_iter(snippets.iter().map(|it| Test::Arguments(call(it, random))));
        tests.push(Test::Arguments("nothing 0".into()));
        for _ in 0..MIXED_TESTS {
            let words = calls(random);
            tests.push(match random.random_range(0..14) {
                0 | 1 => Test::Input(words),
                2 => Test::Arguments("< words".into()),
                3 => Test::Arguments(format!("{words} < data")),
                4 => Test::Shell(format!("echo {words} | p | cat")),
                5 => Test::Shell(format!("p {words}; p {}", calls(random))),
                6 => Test::Shell(format!("p {words} >> log; cat log")),
                _ => Test::Arguments(words),
            });
        }
        tests.shuffle(random);
        let inputs = [("words", calls(random) + "\n"), ("data", "first\nsecond\n".into())];
        Self { build: BUILDS[seed as usize % BUILDS.len()], snippets, faults, tests, inputs }
    }

    /// Writes it as the subject `s`.
    pub fn write_subject(&self, lab: &Lab) {
        let build = match self.build {
            Build::Plain => format!("libs = {:?}", self.linker_flags()),
            _ => "command = 'make'\nprograms = ['p']".into(),
        };
        let mut manifest = format!(
            "name = 'p'\n[build]\nsource = 'source'\n{build}\n[tests]\ninputs = 'inputs'\n"
        );
        let golden = self.sources(0);
        golden.iter().for_each(|(name, text)| lab.write(&format!("s/source/{name}"), text));
        for version in 1..=self.faults.len() {
            manifest += &match self.macro_of(version) {
                Some(name) => format!("[[version]]\ndefine = ['{name}']\n"),
                None => format!("[[version]]\nfolder = 'v{version}'\n"),
            };
            for (name, text) in self.sources(version).into_iter().filter(|it| !golden.contains(it))
            {
                lab.write(&format!("s/v{version}/{name}"), text);
            }
        }
        lab.write("s/subject.toml", manifest);
        lab.write(
            "s/tests.txt",
            String::from_iter(self.tests.iter().map(|it| it.plan_line() + "\n")),
        );
        self.inputs.iter().for_each(|(name, text)| lab.write(&format!("s/inputs/{name}"), text));
    }

    /// The macro that a version defines. Version 0 is the golden one.
    pub fn macro_of(&self, version: usize) -> Option<String> {
        let fault = self.faults.get(version.checked_sub(1)?).filter(|fault| fault.is_macro)?;
        Some(format!("FAULT_{}", fault.snippet))
    }

    pub fn linker_flags(&self) -> Vec<&str> {
        self.snippets.iter().flat_map(|snippet| snippet.linker_flags.clone()).collect()
    }

    /// The path and the text of each file of a version.
    pub fn sources(&self, version: usize) -> Vec<(String, String)> {
        let list = self.snippets.iter().map(|snippet| format!("SNIPPET({})\n", snippet.name));
        let mut files = vec![
            ("main.c".into(), include_str!("../../fixtures/differential/main.c").into()),
            ("note.h".into(), include_str!("../../fixtures/differential/note.h").into()),
            ("snippets.h".into(), list.collect()),
        ];
        let fault = version.checked_sub(1).map(|index| &self.faults[index]);
        for (index, snippet) in self.snippets.iter().enumerate() {
            let is_edited = fault.is_some_and(|it| it.snippet == index && !it.is_macro);
            let heading = format!(
                "#include \"note.h\"\n#ifdef FAULT_{index}\n#define F 1\n#else\n#define F {}\n#endif\n",
                u8::from(is_edited)
            );
            let has_library = matches!(self.build, Build::Archive | Build::Shared);
            let folder = if has_library && snippet.is_movable { "lib/" } else { "" };
            for (text, part) in snippet.units.iter().zip(["", "_other"]) {
                files.push((format!("{folder}{}{part}.c", snippet.name), heading.clone() + text));
            }
        }
        if matches!(self.build, Build::Archive | Build::Shared) {
            let spare = "#include \"note.h\"\n__attribute__((constructor)) static void spare(void) { note(1); }\n";
            files.push(("lib/spare.c".into(), spare.into()));
        }
        if self.build != Build::Plain {
            files.push(("Makefile".into(), self.makefile(&files)));
        }
        files
    }

    fn makefile(&self, files: &[(String, String)]) -> String {
        let objects = |is_in_library: bool| {
            let units = files.iter().filter_map(|(name, _)| name.strip_suffix(".c"));
            let own = units.filter(|name| name.starts_with("lib/") == is_in_library);
            Vec::from_iter(own.map(|name| format!("{name}.o"))).join(" ")
        };
        let (library, rule, flags) = match self.build {
            Build::Archive => ("libparts.a", "ar rcs $@ $^", ""),
            Build::Shared => ("libparts.so", "$(CC) -shared $^ -o $@", "-fPIC"),
            _ => ("", "", ""),
        };
        let mut text = format!(
            "OPTIMIZE = -O2\nCFLAGS = $(OPTIMIZE) -I. {flags}\n\
             p: {} {library}\n\t$(CC) $^ -o $@ '-Wl,-rpath,$$ORIGIN' {}\n",
            objects(false),
            self.linker_flags().join(" ")
        );
        if !library.is_empty() {
            text += &format!("{library}: {}\n\t{rule}\n", objects(true));
        }
        text
    }
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.snippets.iter().map(|snippet| snippet.name));
        write!(out, "{:?} build of {}", self.build, names.join(" "))
    }
}
