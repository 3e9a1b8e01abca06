//! A recipe for C files that come with no build system.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;

use super::project::{Project, Role, file_name, parent, stem};
use super::recipe::{BUILD_FOLDER, Program, Recipe, Steps, in_order};
use crate::csource::{TokenKind, tokens};
use crate::subject::sources::simplified;
use crate::subject::words::quote;
use crate::{Error, Result};

const SYSTEM: &str = "plain C files";
/// System headers whose functions are not in the C library.
const LIBRARIES: [(&str, &str); 6] = [
    ("math.h", "-lm"),
    ("pthread.h", "-pthread"),
    ("zlib.h", "-lz"),
    ("curses.h", "-lcurses"),
    ("ncurses.h", "-lncurses"),
    ("readline/readline.h", "-lreadline"),
];

/// What the sources say of how they fit together.
#[derive(Default)]
struct Survey<'a> {
    with_main: BTreeSet<&'a str>,
    /// Files that another includes, and that are so no units.
    included: BTreeSet<&'a str>,
    include_folders: BTreeSet<&'a str>,
    libs: BTreeSet<&'static str>,
}

pub(super) fn recipe(project: &Project<'_>) -> Result<Recipe> {
    let Survey { with_main, included, include_folders, libs } = survey(project)?;
    let flags: Vec<_> = include_folders.iter().map(|folder| format!("-I{folder}")).collect();
    let libs: Vec<_> = libs.into_iter().map(String::from).collect();
    let by_source = with_main.iter().map(|&file| (program_of(project, file), file));
    let (programs, mains): (Vec<_>, Vec<_>) = by_source.unzip();
    let paths: Vec<_> = programs.iter().map(|program| program.path.clone()).collect();
    let programs = in_order(project, programs);
    let main_of = |program: &Program| {
        let makes_it = |(path, main): &(&String, &&str)| {
            **path == program.path && project.role(main) == program.role
        };
        paths
            .iter()
            .zip(&mains)
            .find(makes_it)
            .map(|(_, main)| *main)
            .expect("each program has a source")
    };
    let is_shared = |file: &&str| {
        let role = project.role(file);
        let is_used = matches!(role, Role::Product | Role::Vendored)
            || programs.iter().any(|it| it.role == role);
        is_used && !with_main.contains(file) && !included.contains(file)
    };
    let shared: Vec<_> = project.with_extension("c").filter(is_shared).collect();

    let steps = match &programs[..] {
        [] => {
            return Err(Error::in_file(
                project.folder,
                "no C file defines `main`, and there is no Makefile, configure or CMakeLists.txt",
                "add a program that calls the code, or give the build command with --command",
            ));
        }
        [only] => {
            let files = [main_of(only)].into_iter().chain(shared).map(String::from).collect();
            Steps::Files { files, flags, libs }
        }
        _ => {
            let words = |list: &[String]| {
                list.iter().map(|it| format!(" {}", quote(it))).collect::<String>()
            };
            let (compiler, libs) = (format!("$CC -I.{}", words(&flags)), words(&libs));
            let source = |file: &str| {
                quote(&format!("{}{file}", if file.starts_with(['-', '@']) { "./" } else { "" }))
            };
            let mut lines = vec![format!("set -e\nmkdir {BUILD_FOLDER}")];
            for (file, number) in shared.iter().zip(1..) {
                lines.push(format!("{compiler} -c {} -o {BUILD_FOLDER}/{number}.o", source(file)));
            }
            // From an archive each program takes only what it needs.
            let mut archive = String::new();
            if !shared.is_empty() {
                archive = format!(" {BUILD_FOLDER}/shared.a");
                lines.push(format!("ar rcs{archive} {BUILD_FOLDER}/*.o"));
            }
            for program in &programs {
                let (main, output) = (source(main_of(program)), quote(&program.path));
                lines.push(format!("{compiler} {main}{archive}{libs} -o {output}"));
            }
            Steps::Command(lines.join("\n") + "\n")
        }
    };
    Ok(Recipe { system: SYSTEM, steps, programs, listed: Vec::new() })
}

/// It is named after its file or, if that is `main.c`, after its folder.
fn program_of(project: &Project<'_>, main: &str) -> Program {
    let name = match (stem(main), file_name(parent(main))) {
        ("main", "" | "src" | "source") => &project.name,
        ("main", folder) => folder,
        (stem, _) => stem,
    };
    Program { path: format!("{BUILD_FOLDER}/{name}"), role: project.role(main) }
}

fn survey<'a>(project: &'a Project<'_>) -> Result<Survey<'a>> {
    let mut survey = Survey::default();
    let sources: Vec<_> = project.with_extension("c").chain(project.with_extension("h")).collect();
    for &file in &sources {
        let source = project.content(file)?;
        if file.ends_with(".c") && defines_main(&source) {
            survey.with_main.insert(file);
        }
        for token in tokens(&source).filter(|token| token.kind == TokenKind::HeaderName) {
            let spelling = token.spelling(&source);
            let Ok(name) = spelling.trim_with(|c| "<>\"".contains(c)).to_str() else { continue };
            let known = |path: &Path| project.files.get(simplified(path)?.to_str()?);
            if let Some(near) = known(&Path::new(parent(file)).join(name))
                .filter(|_| spelling[0] == b'"')
                .or_else(|| known(name.as_ref()))
            {
                survey.included.insert(near);
                continue;
            }
            let holders = sources
                .iter()
                .filter_map(|&it| Some((it.strip_suffix(name)?.strip_suffix('/')?, it)));
            match holders.min_by_key(|(folder, it)| (project.role(it), folder.len())) {
                Some((folder, found)) => {
                    survey.include_folders.insert(folder);
                    survey.included.insert(found);
                }
                None => {
                    survey.libs.extend(LIBRARIES.iter().filter(|it| it.0 == name).map(|it| it.1))
                }
            }
        }
    }
    Ok(survey)
}

/// Whether `main` is defined when no macro is.
/// A library's `main` under `#ifdef TEST` does not count.
fn defines_main(source: &[u8]) -> bool {
    let code: Vec<_> = tokens(source).filter(|token| token.is_code()).collect();
    let mut open_tests = Vec::new();
    let text = |at: usize| code.get(at).map_or(&b""[..], |token| &source[token.range.clone()]);
    for at in 0..code.len() {
        if code[at].kind == TokenKind::Directive {
            match text(at + 1) {
                b"ifdef" => open_tests.push(true),
                b"if" => open_tests.push(matches!(text(at + 2), b"0" | b"defined")),
                b"ifndef" => open_tests.push(false),
                b"else" => open_tests.last_mut().into_iter().for_each(|is_off| *is_off = !*is_off),
                b"endif" => drop(open_tests.pop()),
                _ => {}
            }
        } else if text(at) == b"main"
            && text(at + 1) == b"("
            && !code[at].in_directive
            && !open_tests.contains(&true)
        {
            let close = (at..code.len()).find(|&it| text(it) == b")").unwrap_or(at);
            // An old-style definition declares its parameters before the brace.
            if text(close + 1) == b"{"
                || code.get(close + 1).is_some_and(|it| {
                    matches!(it.kind, TokenKind::Identifier | TokenKind::Directive)
                })
            {
                return true;
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_definition_of_main_that_is_compiled_counts() {
        for (source, expected) in [
            ("int\nmain (void)\n{}", true),
            ("main(argc, argv) int argc; char **argv; {}", true),
            ("#ifndef LIBRARY\nint main() {}\n#endif", true),
            ("#ifdef _WIN32\nint wmain()\n#else\nint main()\n#endif\n{}", true),
            ("#ifdef SELF_TEST\n#if A\n#endif\nint main() {}\n#endif", false),
            ("int main(void); /* main() {} */ char *s = \"main() {}\";", false),
            ("int domain() { return main(); }", false),
            ("main(", false),
        ] {
            assert_eq!(defines_main(source.as_bytes()), expected, "{source}");
        }
    }
}
