//! The executables and libraries that a command has left, and the calls that went into them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nom::Parser;
use nom::bytes::complete::is_not;
use nom::character::complete::{char, u32 as number};
use nom::number::complete::be_u32;
use nom::sequence::separated_pair;
use walkdir::WalkDir;

use super::calls::{Call, Source};
use super::command::Built;
use crate::build::blueprint::mentions_spawning;
use crate::error::{IoContext, Result};
use crate::subject::project::is_compiled;

// What `cc.sh` and `mark.h` leave in the files.
const UNIT_MARK: &str = "faultlab-unit ";
const LINK_MARK: &str = "faultlab-link ";

/// An executable or a shared library that our compiler linked.
pub(super) struct Linked<'a> {
    /// From the top of the source folder.
    pub path: PathBuf,
    pub call: Call<'a>,
    /// For each unit, in the order of linking, its call and its name there.
    marks: Vec<(u32, String)>,
    /// The project's shared libraries that it names.
    needs: Vec<String>,
    pub spawns: bool,
}

/// All that a command has linked.
pub(super) struct Products<'a> {
    built: &'a Built<'a>,
    linked: Vec<Linked<'a>>,
    /// The names of its archives and shared libraries, such as `libz`.
    pub libraries: BTreeSet<String>,
}

impl Linked<'_> {
    fn library_name(&self) -> Option<&str> {
        library_name(self.path.file_name()?.to_str()?).filter(|_| self.call.makes_shared_library())
    }
}

impl<'a> Products<'a> {
    pub fn find(built: &'a Built<'a>) -> Result<Self> {
        let (mut files, mut libraries) = (Vec::new(), BTreeSet::new());
        for entry in WalkDir::new(&built.top).sort_by_file_name() {
            let entry = entry.cannot("read", &built.top)?;
            libraries.extend(entry.file_name().to_str().and_then(library_name).map(str::to_owned));
            let is_object = entry.path().extension().is_some_and(|it| it == "o" || it == "a");
            let is_new = built.version.sources.get(entry.relative_path()).is_none();
            if entry.file_type().is_file() && is_new && !is_object {
                files.push(entry.relative_path().to_owned());
            }
        }
        let (mut linked, mut seen) = (Vec::new(), BTreeSet::new());
        for path in files {
            let bytes = fs::read(built.top.join(&path)).cannot("read", &path)?;
            // A copy is the same program.
            let Some(number) = link_mark(&bytes).filter(|&number| seen.insert(number)) else {
                continue;
            };
            let is_needed = |name: &&String| bytes.contains_str(format!("{name}.so"));
            linked.push(Linked {
                path,
                call: Call::read(built, number)?,
                marks: unit_marks(&bytes),
                needs: libraries.iter().filter(is_needed).cloned().collect(),
                spawns: mentions_spawning(&bytes),
            });
        }
        Ok(Self { built, linked, libraries })
    }

    pub fn executables(&self) -> impl Iterator<Item = &Linked<'a>> {
        self.linked.iter().filter(|linked| !linked.call.makes_shared_library())
    }

    /// The executables that the manifest asks for.
    pub fn programs(&self) -> Result<Vec<&Linked<'a>>> {
        let listed = &self.built.project.programs;
        if !listed.is_empty() {
            return listed.iter().map(|path| self.program(path)).collect();
        }
        match Vec::from_iter(self.executables()) {
            only if only.len() == 1 => Ok(only),
            _ => Err(self.built.error(
                format!("the build command links {}", self.listing()),
                "have it link with $CC, cc or gcc, and list what the tests run as `programs` under [build]",
            )),
        }
    }

    fn program(&self, path: &Path) -> Result<&Linked<'a>> {
        let file = self.built.top.join(path);
        // libtool leaves a script in the program's place.
        let behind_script = file.with_file_name(".libs").join(path.file_name().unwrap_or_default());
        let number = [&file, &behind_script].iter().find_map(|it| link_mark(&fs::read(it).ok()?));
        let found = self.executables().find(|linked| Some(linked.call.number) == number);
        found.ok_or_else(|| match file.is_file() {
            true => self.built.error(
                format!("`{}` is no executable that faultlab's compiler has linked", path.display()),
                "have the command compile and link it with $CC, cc or gcc, not with a compiler named \
                 in another way; `make CC=gcc` overrides a Makefile's choice",
            ),
            false => self.built.error(
                format!("the build command leaves no `{}`; it links {}", path.display(), self.listing()),
                "correct `programs`, whose paths start in `source`, or have the command build it",
            ),
        })
    }

    fn listing(&self) -> String {
        let names: Vec<_> = self.executables().map(|it| format!("{:?}", it.path)).collect();
        if names.is_empty() { "no executable".into() } else { names.join(", ") }
    }

    /// `executable`, and then the project's shared libraries as the loader would search them.
    pub fn with_libraries<'s>(&'s self, executable: &'s Linked<'a>) -> Vec<&'s Linked<'a>> {
        let (mut parts, mut done) = (vec![executable], 0);
        while let Some(&part) = parts.get(done) {
            for name in &part.needs {
                let is_it = |linked: &&Linked<'_>| linked.library_name() == Some(name);
                if !parts.iter().any(is_it) {
                    parts.extend(self.linked.iter().find(is_it));
                }
            }
            done += 1;
        }
        parts
    }

    /// What was compiled for `linked`.
    pub fn sources(&self, linked: &Linked<'_>) -> Result<Vec<Source>> {
        self.marked(&linked.marks)
    }

    /// What was compiled for the object or library at `path`, if it is one.
    pub fn sources_in(&self, path: &Path) -> Result<Vec<Source>> {
        let bytes = fs::read(self.built.on_disk(path)).ok().filter(|bytes| is_compiled(bytes));
        self.marked(&unit_marks(&bytes.unwrap_or_default()))
    }

    fn marked(&self, marks: &[(u32, String)]) -> Result<Vec<Source>> {
        marks.iter().map(|(call, name)| Call::read(self.built, *call)?.source(name)).collect()
    }
}

/// `libz` for `libz.a` or `libz.so.1`.
pub(super) fn library_name(file: &str) -> Option<&str> {
    let shared = || file.strip_suffix(".so").or(file.split_once(".so.").map(|(name, _)| name));
    file.strip_suffix(".a").or_else(shared)
}

/// Whether our compiler made any of an object or library. A thin archive only names its members.
pub(super) fn holds_units(bytes: &[u8]) -> bool {
    bytes.starts_with(b"!<thin>") || bytes.contains_str(UNIT_MARK) || link_mark(bytes).is_some()
}

/// The call that linked a file.
fn link_mark(bytes: &[u8]) -> Option<u32> {
    let start = is_compiled(bytes).then(|| bytes.find(LINK_MARK))?? + LINK_MARK.len();
    Some(be_u32::<_, ()>(&bytes[start..]).ok()?.1)
}

fn unit_marks(bytes: &[u8]) -> Vec<(u32, String)> {
    let mark = |start: usize| {
        let mut fields = separated_pair(number::<_, ()>, char(' '), is_not("\0"));
        let (_, (call, name)) = fields.parse(&bytes[start + UNIT_MARK.len()..]).ok()?;
        Some((call, name.to_str_lossy().into_owned()))
    };
    bytes.find_iter(UNIT_MARK).filter_map(mark).collect()
}
