//! What in a project may serve as tests, each in the forms that it might need.

use std::collections::BTreeSet;
use std::fs;

use bstr::ByteSlice;

use super::project::{Project, Role, extension, file_name, parent, stem};
use super::recipe::{BUILD_FOLDER, Program, Recipe, Steps};
use super::trial_build::ListedTest;
use crate::subject::manifest::DEFAULT_PLAN;
use crate::subject::sources::simplified;
use crate::subject::words::quote;

const MOST_SAMPLES: usize = 300;
const LARGEST_SAMPLE: u64 = 256 << 10;
const SAMPLE_FOLDERS: &[&str] =
    &["input", "inputs", "data", "sample", "samples", "example", "examples", "corpus", "fixtures"];
/// Code, build files, notes and expected outputs.
const NO_SAMPLE_EXTENSIONS: &[&str] = &[
    "c", "h", "cc", "cpp", "hpp", "o", "a", "so", "sh", "py", "pl", "am", "ac", "mk", "m4",
    "cmake", "md", "out", "ok", "exp", "expected", "err", "log", "trs",
];
const NO_SAMPLE_STEMS: &[&str] =
    &["Makefile", "makefile", "CMakeLists", "README", "LICENSE", "meson"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Listed,
    Program,
    Script,
    Sample,
    /// What any program can be given.
    Starter,
}

pub(super) struct Candidate {
    pub origin: Origin,
    /// Lines of a plan, the likeliest first.
    pub forms: Vec<String>,
    /// Paths of the project that it reads.
    reads: Vec<String>,
}

pub(super) fn find(project: &Project<'_>, recipe: &Recipe) -> Vec<Candidate> {
    let mut found: Vec<_> =
        recipe.listed.iter().filter_map(|test| listed(project, recipe, test)).collect();
    let is_listed = |path: &str| {
        recipe.listed.iter().flat_map(|it| &it.command).any(|word| {
            word.strip_prefix(ListedTest::TOP).is_some_and(|it| it.trim_start_matches('/') == path)
        })
    };
    for program in recipe.programs.iter().filter(|it| it.role == Role::Test && !is_listed(&it.path))
    {
        let source = project
            .with_extension("c")
            .find(|it| stem(it) == program.name() && project.role(it) == Role::Test);
        let home = source.map_or(parent(in_sources(&program.path)), parent);
        let forms = places(project, home).map(|place| shell_line(place, &quote(program.name())));
        found.push(Candidate {
            origin: Origin::Program,
            forms: forms.collect(),
            reads: vec![home.to_owned()],
        });
    }
    let files = || project.files.iter().map(String::as_str);
    let tests = files().filter(|file| project.role(file) == Role::Test && !is_listed(file));
    found.extend(tests.filter_map(|file| script(project, recipe, file)));
    if recipe.programs[0].role != Role::Test {
        found.extend(files().filter(|file| is_sample(project, file)).take(MOST_SAMPLES).map(
            |file| {
                let word = quote(file);
                Candidate {
                    origin: Origin::Sample,
                    forms: vec![word.clone(), format!("< {word}")],
                    reads: vec![file.to_owned()],
                }
            },
        ));
    }
    if recipe.programs[0].role != Role::Test || found.is_empty() {
        let starter = |line: &str| Candidate {
            origin: Origin::Starter,
            forms: vec![line.into()],
            reads: Vec::new(),
        };
        found.extend(["< /dev/null", "--help", "--version", "<<< 'one 2 three'"].map(starter));
    }
    found
}

/// The names at the project's top under which lies all that the tests may read.
pub(super) fn needed_files<'a>(
    project: &'a Project<'_>,
    candidates: &[Candidate],
) -> BTreeSet<&'a str> {
    fn top_of(path: &str) -> &str {
        path.split_once('/').map_or(path, |(top, _)| top)
    }
    let read: BTreeSet<_> =
        candidates.iter().flat_map(|it| &it.reads).map(|it| top_of(it)).collect();
    let has_own_tests =
        candidates.iter().any(|it| !matches!(it.origin, Origin::Sample | Origin::Starter));
    // A test's code may open any file that is no code.
    let may_be_opened = |file: &str| {
        has_own_tests
            && (is_sample(project, file)
                || project.role(file) == Role::Test && !["c", "h"].contains(&extension(file)))
    };
    let files = project.files.iter().filter(|file| *file != DEFAULT_PLAN);
    files
        .filter(|file| read.contains(top_of(file)) || may_be_opened(file))
        .map(|file| top_of(file))
        .collect()
}

/// The place among the sources that a place in our build folder mirrors.
fn in_sources(path: &str) -> &str {
    path.strip_prefix(BUILD_FOLDER).map_or(path, |rest| rest.trim_start_matches('/'))
}

/// Where a test that belongs to the folder `home` may expect to run: there, or at the top.
fn places<'a>(project: &Project<'_>, home: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    let is_there = !home.is_empty() && project.path(home).is_dir();
    is_there.then_some(home).into_iter().chain([""])
}

fn shell_line(place: &str, command: &str) -> String {
    match place {
        "" => format!("$ {command}"),
        _ => format!("$ cd {} && {command}", quote(place)),
    }
}

/// `path`, which starts at the top, as seen from the folder `place`.
fn seen_from(place: &str, path: &str) -> String {
    match (place, path) {
        ("", "") => ".".into(),
        ("", _) => path.into(),
        _ => match path.strip_prefix(place).and_then(|rest| rest.strip_prefix('/')) {
            Some(inner) => inner.into(),
            None => "../".repeat(place.split('/').count()) + path,
        },
    }
}

fn located(program: &Program) -> String {
    format!("\"$(command -v {})\"", quote(program.name()))
}

fn listed(project: &Project<'_>, recipe: &Recipe, test: &ListedTest) -> Option<Candidate> {
    let inner = |word: &'_ str| {
        Some(word.strip_prefix(ListedTest::TOP)?.trim_start_matches('/').to_owned())
    };
    let home = in_sources(&inner(&test.folder)?).to_owned();
    let word_at = |place: &str, (index, word): (usize, &String)| {
        let Some((before, path)) = word.split_once(ListedTest::TOP) else {
            // An interpreter is better found on the tests' own PATH.
            return quote(if index == 0 { file_name(word) } else { word });
        };
        let simple = simplified(path.as_ref());
        let path = simple.as_ref().and_then(|it| it.to_str()).unwrap_or(path);
        match recipe.programs.iter().find(|program| program.path == path) {
            Some(program) if index == 0 => quote(program.name()),
            Some(program) if before.is_empty() => located(program),
            Some(program) => quote(before) + &located(program),
            None if index == 0 => quote(&format!("./{}", seen_from(place, in_sources(path)))),
            None => quote(&format!("{before}{}", seen_from(place, in_sources(path)))),
        }
    };
    let form = |place| {
        let words: Vec<_> =
            test.command.iter().enumerate().map(|word| word_at(place, word)).collect();
        shell_line(place, &words.join(" "))
    };
    let forms: Vec<_> = places(project, &home).map(form).collect();
    let paths = test.command.iter().map(|word| word.rsplit(ListedTest::TOP).next().unwrap_or(word));
    let reads = paths.map(|path| in_sources(path.trim_start_matches('/')).to_owned());
    let reads = reads.chain([home.clone()]).collect();
    (!forms[0].contains(char::is_control)).then_some(Candidate {
        origin: Origin::Listed,
        forms,
        reads,
    })
}

/// A shell script that names a program. It may look for that on `PATH`, or where it is built.
fn script(project: &Project<'_>, recipe: &Recipe, file: &str) -> Option<Candidate> {
    if !["sh", "bash", "test", "t", ""].contains(&extension(file)) || !is_small(project, file) {
        return None;
    }
    let content = project.content(file).ok()?;
    let first = content.lines().next().filter(|line| line.starts_with(b"#!"));
    let shell = match first {
        Some(line) if line.contains_str("bash") => "bash",
        Some(line) if line.contains_str("/sh") || line.contains_str(" sh") => "sh",
        None if extension(file) == "sh" => "sh",
        _ => return None,
    };
    let named = recipe.programs.iter().filter(|it| content.contains_str(it.name()));
    let mut used: Vec<_> = named.collect();
    if used.is_empty() {
        used.push(&recipe.programs[0]);
    }
    let link = |program: &&Program| {
        let path = match recipe.steps {
            Steps::Command(_) => in_sources(&program.path),
            Steps::Files { .. } => program.name(),
        };
        let folder = Some(parent(path)).filter(|it| !it.is_empty());
        let prepare = folder.map(|it| format!("mkdir -p {} && ", quote(it))).unwrap_or_default();
        format!("{prepare}ln -sf {} {} && ", located(program), quote(path))
    };
    let links: String = used.iter().map(link).collect();
    let mut forms = Vec::new();
    let argument = format!(" {}", located(used[0]));
    for (before, after) in [("", ""), (links.as_str(), ""), ("", argument.as_str())] {
        for place in places(project, parent(file)) {
            let line =
                shell_line(place, &format!("{shell} {}{after}", quote(&seen_from(place, file))));
            forms.push(line.replacen("$ ", &format!("$ {before}"), 1));
        }
    }
    Some(Candidate { origin: Origin::Script, forms, reads: vec![file.to_owned()] })
}

fn is_small(project: &Project<'_>, file: &str) -> bool {
    fs::metadata(project.path(file)).is_ok_and(|file| file.len() <= LARGEST_SAMPLE)
}

fn is_sample(project: &Project<'_>, file: &str) -> bool {
    let is_in_samples = parent(file).split('/').any(|folder| SAMPLE_FOLDERS.contains(&folder))
        || file.starts_with("sample");
    let role = project.role(file);
    (role == Role::Test || is_in_samples && role != Role::Vendored)
        && file != DEFAULT_PLAN
        && !file_name(file).starts_with('-')
        && !NO_SAMPLE_EXTENSIONS.contains(&extension(file))
        && !NO_SAMPLE_STEMS.contains(&stem(file))
        && is_small(project, file)
        && project
            .content(file)
            .is_ok_and(|it| !it.starts_with(b"#!") && !it.starts_with(b"\x7fELF"))
}
