//! The files of a project, and what their names say of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use super::INPUTS;
use crate::subject::volume::{Kind, Volume, is_hidden};
use crate::{Error, Result};

const TEST_WORDS: &[&str] =
    &["test", "tests", "testing", "testsuite", "unittest", "unittests", "regress", "regression"];
/// These mean tests only as a folder's whole name.
const TEST_FOLDERS: &[&str] = &["t", "check", "checks", "spec", "testdata", "testcases"];
const VENDORED_FOLDERS: &[&str] = &[
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "extern",
    "deps",
    "subprojects",
    "gnulib",
    "gl",
    "unity",
];
const EXTRA_FOLDERS: &[&str] = &[
    "example",
    "examples",
    "sample",
    "samples",
    "demo",
    "demos",
    "bench",
    "benchmark",
    "benchmarks",
    "fuzz",
    "fuzzing",
    "contrib",
    "doc",
    "docs",
];

/// What a file is for. A program's is that of its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The code under study.
    Product,
    Test,
    /// Examples, benchmarks and the like.
    Extra,
    /// Another project's code.
    Vendored,
}

pub(super) struct Project<'a> {
    pub folder: &'a Path,
    /// The folder's own.
    pub name: String,
    /// From the top. Hidden files are left out, as are names that no line of text can hold.
    pub files: BTreeSet<String>,
    /// The folder into which gnulib was copied, which is often plain `lib`.
    gnulib: Option<&'static str>,
}

impl<'a> Project<'a> {
    pub fn read(folder: &'a Path) -> Result<Self> {
        if !folder.is_dir() {
            return Err(Error::in_file(
                folder,
                "there is no such folder",
                "name the top folder of a C project",
            ));
        }
        let is_ours = |path: &Path| !path.iter().any(is_hidden) && !path.starts_with(INPUTS);
        // What an earlier run of CMake left has C files of its own.
        let enter = |path: &Path| {
            is_ours(path)
                && !path.ends_with("CMakeFiles")
                && !folder.join(path).join("CMakeCache.txt").exists()
        };
        let files: BTreeSet<String> = (Volume::Disk.walk(folder, enter)?.into_iter())
            .filter(|(path, kind)| {
                is_ours(path) && (*kind == Kind::File || folder.join(path).is_file())
            })
            .filter_map(|(path, _)| path.into_os_string().into_string().ok())
            .filter(|path| !path.contains(char::is_control))
            .collect();
        let has_gnulib =
            files.contains("m4/gnulib-comp.m4") || files.contains("m4/gnulib-common.m4");
        let name = Volume::Disk.name_of(folder);
        let project = Self { folder, name, files, gnulib: has_gnulib.then_some("lib") };
        if project.with_extension("c").next().is_none() {
            return Err(Error::in_file(
                folder,
                "the folder holds no C file",
                "name the top folder of a C project",
            ));
        }
        Ok(project)
    }

    pub fn has(&self, file: &str) -> bool {
        self.files.contains(file)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn content(&self, file: &str) -> Result<Arc<[u8]>> {
        Volume::Disk.read(&self.path(file))
    }

    /// Whether `file` is there and holds `text`.
    pub fn mentions(&self, file: &str, text: &str) -> bool {
        self.content(file).is_ok_and(|content| content.contains_str(text))
    }

    pub fn with_extension(&self, wanted: &'static str) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str).filter(move |file| extension(file) == wanted)
    }

    pub fn role(&self, path: &str) -> Role {
        self.telling_part(path).map_or(Role::Product, |(_, role)| role)
    }

    /// The shortest start of `path` that shows it to be no part of the product.
    pub fn telling_part<'p>(&self, path: &'p str) -> Option<(&'p str, Role)> {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let mut roles = folders.filter_map(|folder| {
            let name = file_name(folder).to_lowercase();
            let role = if VENDORED_FOLDERS.contains(&name.as_str())
                || name.starts_with("gnulib")
                || self.gnulib == Some(folder)
            {
                Role::Vendored
            } else if TEST_FOLDERS.contains(&name.as_str()) || is_named_as_test(&name) {
                Role::Test
            } else {
                EXTRA_FOLDERS.contains(&name.as_str()).then_some(Role::Extra)?
            };
            Some((folder, role))
        });
        match roles.next() {
            // A test framework's own tests are not the project's.
            Some((folder, role)) => Some((
                folder,
                roles.map(|it| it.1).find(|it| *it == Role::Vendored).unwrap_or(role),
            )),
            None => is_named_as_test(stem(path)).then_some((path, Role::Test)),
        }
    }
}

/// As in `test_list`, `list-tests`, `test2` and `ListTest`, but not `latest`.
fn is_named_as_test(name: &str) -> bool {
    let is_test_word = |word: &str| TEST_WORDS.contains(&word.to_lowercase().as_str());
    name.split(|c: char| !c.is_alphabetic()).any(is_test_word)
        || ["Test", "Tests"].iter().any(|ending| name.ends_with(ending))
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Empty at the top.
pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(super) fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub(super) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::folder_with;

    #[test]
    fn names_tell_what_a_file_is_for() {
        let folder = folder_with(&[("a.c", ""), ("m4/gnulib-comp.m4", "")]);
        let project = Project::read(folder.path()).unwrap();
        for (path, expected) in [
            ("src/latest.c", None),
            ("src/lib/check.c", None),
            ("lib/xalloc.c", Some(("lib", Role::Vendored))),
            ("src/list_test.c", Some(("src/list_test.c", Role::Test))),
            ("ListTest.c", Some(("ListTest.c", Role::Test))),
            ("src/Unit-Tests/a/b.c", Some(("src/Unit-Tests", Role::Test))),
            ("tests/unity/test/a.c", Some(("tests", Role::Vendored))),
            ("examples/test1.c", Some(("examples", Role::Extra))),
        ] {
            assert_eq!(project.telling_part(path), expected, "{path}");
        }
    }
}
