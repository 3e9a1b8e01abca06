//! How a project is built, and which programs that gives.

use std::collections::BTreeSet;

use super::plain;
use super::project::{Project, Role, file_name};
use super::trial_build::{ListedTest, listed_tests, with_site};
use crate::build::Site;
use crate::collect::Collector;
use crate::subject::words::quote;
use crate::{Error, Result};

/// Where the commands that we write put their output, inside the private copy.
pub(super) const BUILD_FOLDER: &str = "faultlab-build";
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

pub(super) struct Recipe {
    /// Its name for the user.
    pub system: &'static str,
    pub steps: Steps,
    /// At least one, the main one first.
    pub programs: Vec<Program>,
    /// The tests that the build system knows of.
    pub listed: Vec<ListedTest>,
}

pub(super) enum Steps {
    /// faultlab compiles these into one program.
    Files { files: Vec<String>, flags: Vec<String>, libs: Vec<String> },
    /// A shell command builds the programs.
    Command(String),
}

pub(super) struct Program {
    /// From the top of the project.
    pub path: String,
    pub role: Role,
}

impl Program {
    /// What a test's shell command calls it.
    pub fn name(&self) -> &str {
        file_name(&self.path)
    }
}

impl Recipe {
    pub fn find(
        project: &Project<'_>,
        command: Option<&str>,
        collector: &Collector<'_>,
    ) -> Result<Self> {
        let given = command.map(|command| ("the given command", command.to_owned()));
        let Some((system, mut steps)) = given.or_else(|| usual_command(project)) else {
            return plain::recipe(project);
        };
        let (executables, listed) = with_site(project, collector, |site| {
            site.run(&steps)?.map_err(|end| {
                Error::in_file(
                    project.folder,
                    format!("`{steps}` fails in a copy of the folder:\n{end}"),
                    "install what it lacks, or give the command that builds the project with --command",
                )
            })?;
            if command.is_none() && system != "CMake" {
                steps.extend(build_tests(project, site)?.map(|more| format!(" && {more}")));
            }
            Ok((site.executables()?, listed_tests(site)?))
        })?;
        // libtool hides a program behind a script, by whose path it is known.
        let paths =
            executables.iter().filter_map(|path| Some(path.to_str()?.replace(".libs/", "")));
        let programs = paths.map(|path| Program { role: project.role(&path), path });
        let programs = in_order(project, programs.collect());
        if programs.is_empty() {
            return Err(Error::in_file(
                project.folder,
                format!("`{steps}` makes no program"),
                "give a command that also builds the tests or a tool, as in --command 'make all tests'",
            ));
        }
        Ok(Self { system, steps: Steps::Command(steps), programs, listed })
    }
}

/// The build system's name and its command. Static libraries save compiling each file twice.
fn usual_command(project: &Project<'_>) -> Option<(&'static str, String)> {
    let configure = |prepare: &str, script: &str| {
        let has_libtool = ["enable-shared", "LT_INIT", "PROG_LIBTOOL"]
            .iter()
            .any(|it| project.mentions(script, it));
        let options = if has_libtool { " --disable-shared" } else { "" };
        Some(("configure", format!("{prepare}./configure{options} && make")))
    };
    let template = ["configure.ac", "configure.in"].into_iter().find(|it| project.has(it));
    if project.has("configure") {
        let is_runnable =
            rustix::fs::access(project.path("configure"), rustix::fs::Access::EXEC_OK).is_ok();
        configure(if is_runnable { "" } else { "sh " }, "configure")
    } else if project.has("CMakeLists.txt") {
        let options = "-DBUILD_SHARED_LIBS=OFF";
        Some((
            "CMake",
            format!("cmake -S . -B {BUILD_FOLDER} {options} && cmake --build {BUILD_FOLDER}"),
        ))
    } else if let Some(template) = template {
        configure("autoreconf -fi && ", template)
    } else if MAKEFILES.iter().any(|name| project.has(name)) {
        Some(("make", "make".into()))
    } else {
        let is_inner =
            |folder: &&str| MAKEFILES.iter().any(|name| project.has(&format!("{folder}/{name}")));
        ["src", "source"]
            .into_iter()
            .find(is_inner)
            .map(|folder| ("make", format!("make -C {folder}")))
    }
}

/// Builds the test programs that a plain `make` leaves out, and gives the command that did.
fn build_tests(project: &Project<'_>, site: &Site<'_>) -> Result<Option<String>> {
    let before = site.executables()?.len();
    let mut command = "make".to_owned();
    if project.has("Makefile.am") {
        // With no tests to run, Automake's `check` only builds.
        command += " check TESTS=";
    } else {
        let mut dry_runs = ["check", "test", "tests"]
            .into_iter()
            .map(|goal| (goal, site.run(&format!("make -n {goal}"))));
        let Some((goal, steps)) = dry_runs.find(|(_, steps)| !matches!(steps, Ok(Err(_)))) else {
            return Ok(None);
        };
        let steps = steps?.unwrap_or_default();
        let words: Vec<_> = steps.split_whitespace().collect();
        let outputs = words.windows(2).filter(|pair| pair[0] == "-o").map(|pair| pair[1]);
        let targets: BTreeSet<_> = outputs.filter(|it| !it.ends_with(".o")).map(quote).collect();
        command.extend(targets.iter().map(|target| format!(" {target}")));
        // Where the goal itself links the tests, it is the only way to get them.
        if site.run(&format!("{command} -n"))?.is_err() {
            command = format!("make -i {goal}");
        }
    }
    let has_built = site.run(&command)?.is_ok() && site.executables()?.len() > before;
    Ok(has_built.then_some(command))
}

/// The programs that are worth building, the likeliest main one first, and each name once.
pub(super) fn in_order(project: &Project<'_>, mut programs: Vec<Program>) -> Vec<Program> {
    let folder = project.name.to_lowercase();
    programs.sort_by_cached_key(|program| {
        let name = program.name().to_lowercase();
        let likeness = if folder.contains(&name) { name.len() } else { 0 };
        (
            program.role,
            usize::MAX - likeness,
            program.path.matches('/').count(),
            program.path.clone(),
        )
    });
    let last_role = programs.first().map_or(Role::Test, |first| first.role.max(Role::Test));
    let mut names = BTreeSet::new();
    programs.retain(|program| program.role <= last_role && names.insert(program.name().to_owned()));
    programs
}
