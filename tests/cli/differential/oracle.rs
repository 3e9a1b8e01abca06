//! What is right by definition: `gcc -O0 --coverage`, `/bin/sh` and `gcov`, with no code of faultlab's.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::generator::{Build, Program, Test};
use crate::lab::Lab;

pub const LEVELS: [&str; 3] = ["statement", "branch", "function"];

/// The [`element`]s of one level that ran.
pub type Coverage = BTreeSet<String>;

pub struct Run {
    stdout: Vec<u8>,
    pub code: i32,
    /// In the order of [`LEVELS`].
    pub coverage: [Coverage; 3],
}

impl Run {
    pub fn fails(&self, golden: &Self) -> bool {
        (&self.stdout, self.code) != (&golden.stdout, golden.code)
    }
}

/// `part` is empty for a line, a branch's number among those of its line, or a function's name.
pub fn element(file: &str, line: impl Display, part: impl Display) -> String {
    format!("{file}:{line} {part}").trim_end().to_owned()
}

/// Builds a version, of which 0 is the golden one, and runs each test on it.
pub fn runs(lab: &Lab, program: &Program, version: usize) -> Vec<Run> {
    let folder = format!("plain/{version}");
    for (name, text) in program.sources(version) {
        lab.write(&format!("{folder}/{name}"), text);
    }
    let define = program.macro_of(version).map_or(String::new(), |name| format!("-D{name}"));
    let gcc = format!("gcc --coverage {define}");
    let build = match program.build {
        Build::Plain => {
            format!("{gcc} -O0 -c *.c; {gcc} *.o -o p {}", program.linker_flags().join(" "))
        }
        _ => format!("MAKEFLAGS= make CC='{gcc}' OPTIMIZE=-O0"),
    };
    lab.shell(&format!("cd {folder}; {build}"));
    program.tests.iter().map(|test| run(lab, program, &lab.path(&folder), test)).collect()
}

fn run(lab: &Lab, program: &Program, built: &Path, test: &Test) -> Run {
    let place = tempfile::tempdir_in(lab.path("plain")).unwrap();
    let [work, temporary] = ["work", "tmp"].map(|name| place.path().join(name));
    [&work, &temporary].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
    program.inputs.iter().for_each(|(name, text)| fs::write(work.join(name), text).unwrap());
    // Whatever started the tests, such as make, may have left descriptors open.
    let script = format!("exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-\n{}", test.shell_command());
    let output = (Command::new("/bin/sh").args(["-c", &script]).current_dir(work))
        .env_clear()
        .envs([("HOME", "/nonexistent"), ("LC_ALL", "C"), ("TZ", "UTC")])
        .env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", built.display()))
        .env("TMPDIR", temporary)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let code = output.status.code().filter(|&code| code < 126);
    let code =
        code.unwrap_or_else(|| panic!("{program}: `{}` gives {}", test.plan_line(), output.status));
    Run { stdout: output.stdout, code, coverage: take_coverage(built) }
}

/// Reads the counts that a test has left, and removes them.
fn take_coverage(built: &Path) -> [Coverage; 3] {
    let files = walkdir::WalkDir::new(built).into_iter().map(|it| it.unwrap().path().to_owned());
    let counts = Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "gcda")));
    let mut gcov = Command::new("gcov");
    let output = gcov.args(["-b", "--json-format", "--stdout"]).args(&counts).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    counts.iter().for_each(|file| fs::remove_file(file).unwrap());

    let [mut lines, mut branches, mut functions] = [const { Coverage::new() }; 3];
    let list = |value: &Value| value.as_array().unwrap().clone();
    let has_run = |count: &Value| count.as_i64().unwrap() > 0;
    let reports = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    for file in reports.flat_map(|report| list(&report.unwrap()["files"])) {
        let name = file["file"].as_str().unwrap().trim_start_matches("./");
        for line in list(&file["lines"]) {
            let number = &line["line_number"];
            lines.extend(has_run(&line["count"]).then(|| element(name, number, "")));
            let taken = list(&line["branches"])
                .into_iter()
                .enumerate()
                .filter(|(_, it)| has_run(&it["count"]));
            branches.extend(taken.map(|(index, _)| element(name, number, index)));
        }
        for function in list(&file["functions"]).iter().filter(|it| has_run(&it["execution_count"]))
        {
            functions.insert(element(
                name,
                &function["start_line"],
                function["name"].as_str().unwrap(),
            ));
        }
    }
    [lines, branches, functions]
}
