//! The text of a new `subject.toml`, with comments for the user who will edit it.

use std::collections::BTreeSet;

use super::project::Project;
use super::recipe::{Recipe, Steps};
use crate::subject::manifest::DEFAULT_PLAN;

/// A longer list gets a line for each item.
const LIST_WIDTH: usize = 80;

pub(super) fn text(project: &Project<'_>, recipe: &Recipe, inputs: Option<&str>) -> String {
    let mut name = String::new();
    let build = match &recipe.steps {
        Steps::Files { files, flags, libs } => {
            name = format!(
                "\n# The name in results, and the program's.\nname = {}\n",
                string(recipe.programs[0].name())
            );
            format!(
                "# These are compiled and linked into one program.\nfiles = {}\nflags = {}\nlibs = {}",
                list(files),
                list(flags),
                list(libs)
            )
        }
        Steps::Command(command) => format!(
            "# sh runs this in a private copy of the folder, with a $CC that adds coverage.
command = {}
# The executables that it leaves. A test that is a line of arguments runs the first.
programs = {}",
            string(command),
            list(recipe.programs.iter().map(|program| &program.path))
        ),
    };
    let inputs = match inputs {
        Some(folder) => format!("inputs = {}", string(folder)),
        None => "# inputs = \"inputs\"".to_owned(),
    };
    format!(
        "# Written by `faultlab init`. docs/subjects.md in faultlab's manual has every key.
{name}
[build]
{build}

[coverage]
# Tests, examples and other projects' code: neither ranked nor given faults.
exclude = {}

[tests]
plan = \"{DEFAULT_PLAN}\"
# Each test starts in a private copy of this folder, in which links have become copies.
{inputs}
# Seconds for one run.
# timeout = 10

[compare]
# A test fails when its standard output or exit code differs from the unchanged program's. Also:
# stderr = true
# files = [\"out.txt\"]

# `faultlab seed` makes faulty versions. To add one of your own:
# [[version]]
# patch = \"faults/first.patch\"
",
        list(excluded(project))
    )
}

/// Patterns for the C code that is no part of the product, unless that is all of it.
fn excluded(project: &Project<'_>) -> BTreeSet<String> {
    let sources = || project.with_extension("c").chain(project.with_extension("h"));
    if sources().all(|file| project.telling_part(file).is_some()) {
        return BTreeSet::new();
    }
    let pattern = |file| {
        let (part, _) = project.telling_part(file)?;
        // A `?` matches these characters too, and needs no escape.
        let literal = part.replace(['*', '[', ']', '{', '}', '\\'], "?");
        Some(if part == file { literal } else { literal + "/**" })
    };
    sources().filter_map(pattern).collect()
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| string(item.as_ref())).collect();
    match items.join(", ") {
        line if line.len() <= LIST_WIDTH => format!("[{line}]"),
        _ => format!("[\n    {},\n]", items.join(",\n    ")),
    }
}
