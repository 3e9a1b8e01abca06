//! Reads the two versions under comparison into outlines and macro tables.

use std::collections::{BTreeMap, BTreeSet};

use super::condition::Switches;
use super::numbering::Numbering;
use super::outline::Outline;
use super::preprocess::{Active, Arm, Lexed, Macro, fingerprint};
use crate::spectra::Location;

/// One version of a C program.
#[derive(Clone, Debug)]
pub struct Program<'a> {
    /// The version's source folder: relative path and content. Files that are not C are ignored.
    pub files: Vec<(&'a str, &'a [u8])>,
    /// `NAME` or `NAME=VALUE`, defined for this version alone.
    pub defines: &'a [String],
}

impl<'a> Program<'a> {
    /// The content of the file at `path`.
    pub fn file(&self, path: &str) -> Option<&'a [u8]> {
        self.files.iter().find(|(own, _)| *own == path).map(|&(_, text)| text)
    }
}

/// The active code of a version.
pub(super) struct Version<'a> {
    pub files: Vec<File<'a>>,
    /// Every definition of each macro, in order.
    pub macros: BTreeMap<Vec<u8>, Vec<Definition<'a>>>,
}

pub(super) struct File<'a> {
    pub path: &'a str,
    /// Whether another file may include it, and so see its static names.
    pub is_included: bool,
    pub outline: Outline<'a>,
    pub numbering: Numbering,
}

pub(super) struct Definition<'a> {
    /// An index into [`Version::files`], or `None` for a `-D`.
    pub file: Option<usize>,
    pub directive: Macro<'a>,
    /// Differs when the definition or an undecided condition around it does.
    pub key: u64,
}

/// Reads the golden and the faulty version.
pub(super) fn read<'a>(programs: [&Program<'a>; 2], executable: &[Location]) -> [Version<'a>; 2] {
    let compiled: BTreeSet<&str> =
        executable.iter().map(|location| location.file.as_str()).collect();
    let sources = programs.map(|program| Sources::new(program, &compiled));
    // The state of a macro that a file sets depends on the order of inclusion, which is not followed.
    let set_in_files: BTreeSet<&[u8]> = sources
        .iter()
        .flat_map(|sources| sources.files.values().flat_map(Lexed::macro_names))
        .collect();
    let undefined: Switches = (programs.iter().flat_map(|program| options(program)))
        .filter(|(name, _)| !set_in_files.contains(name))
        .map(|(name, _)| (name, None))
        .collect();
    let [golden, faulty] = sources;
    [
        golden.activate(programs[0], &undefined, &compiled),
        faulty.activate(programs[1], &undefined, &compiled),
    ]
}

fn options<'a>(program: &Program<'a>) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
    (program.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1"))))
        .map(|(name, value)| (name.as_bytes(), value.as_bytes()))
}

fn file_name(path: &str) -> &[u8] {
    path.rsplit('/').next().unwrap_or(path).as_bytes()
}

/// The C files of a version.
struct Sources<'a> {
    files: BTreeMap<&'a str, Lexed<'a>>,
    included: BTreeSet<Vec<u8>>,
}

impl<'a> Sources<'a> {
    fn new(program: &Program<'a>, compiled: &BTreeSet<&str>) -> Self {
        let mut sources = Sources { files: BTreeMap::new(), included: BTreeSet::new() };
        loop {
            let known = sources.files.len();
            for &(path, content) in &program.files {
                let is_c = path.ends_with(".c") || path.ends_with(".h") || compiled.contains(path);
                if (is_c || sources.included.contains(file_name(path)))
                    && !sources.files.contains_key(path)
                {
                    let lexed = Lexed::new(content);
                    sources.included.extend(lexed.includes().map(Vec::from));
                    sources.files.insert(path, lexed);
                }
            }
            if sources.files.len() == known {
                return sources;
            }
        }
    }

    fn activate(
        self,
        program: &Program<'a>,
        undefined: &Switches<'a>,
        compiled: &BTreeSet<&str>,
    ) -> Version<'a> {
        let mut switches = undefined.clone();
        let mut macros: BTreeMap<Vec<u8>, Vec<Definition>> = BTreeMap::new();
        let mut define = |file, directive: Macro<'a>| {
            let key = directive.fingerprint();
            macros.entry(directive.name.to_vec()).or_default().push(Definition {
                file,
                directive,
                key,
            });
        };
        for (name, value) in options(program) {
            switches.entry(name).and_modify(|state| *state = Some(value));
            Macro::from_option(name, value)
                .into_iter()
                .for_each(|directive| define(None, directive));
        }
        let mut active = Vec::new();
        for (index, (path, lexed)) in self.files.into_iter().enumerate() {
            let Active { code, macros, arms, renumberings } = lexed.activate(&switches);
            macros.into_iter().for_each(|directive| define(Some(index), directive));
            active.push((path, code, arms, Numbering::new(path, &renumberings, compiled)));
        }
        let values = (macros.iter().map(|(name, definitions)| (&name[..], keys(definitions))))
            .map(|(name, keys)| (name, fingerprint(keys)))
            .collect();
        let files: Vec<File> = (active.into_iter())
            .map(|(path, code, arms, numbering)| File {
                path,
                numbering,
                is_included: self.included.contains(file_name(path)),
                outline: Outline::new(code, guards(&arms, &values)),
            })
            .collect();
        for definition in macros.values_mut().flatten() {
            let guard = definition
                .file
                .and_then(|file| files[file].outline.guard(definition.directive.arm));
            definition.key = fingerprint((definition.key, guard));
        }
        Version { files, macros }
    }
}

/// The keys of a macro's definitions.
fn keys(definitions: &[Definition]) -> Vec<u64> {
    definitions.iter().map(|definition| definition.key).collect()
}

/// A fingerprint of all that decides each arm, so that code under a changed condition compares as changed.
fn guards(arms: &[Arm], values: &BTreeMap<&[u8], u64>) -> Vec<u64> {
    let mut guards: Vec<u64> = Vec::with_capacity(arms.len());
    for arm in arms {
        let mut guard = fingerprint((arm.after.map(|after| guards[after]), arm.is_alternative));
        let mut previous: &[u8] = b"";
        for word in arm.condition.split(|&byte| byte == b' ').filter(|word| !word.is_empty()) {
            let value =
                values.get(word).map(|&value| if previous == b"defined" { 0 } else { value });
            guard = fingerprint((guard, word, value));
            if word != b"(" {
                previous = word;
            }
        }
        guards.push(guard);
    }
    guards
}
