//! `faultlab init`.

use std::path::{Path, PathBuf};

use faultlab::Result;
use faultlab::init::init;
use faultlab::report::Table;
use faultlab::subject::quote;

use super::context::Context;

/// Fewer tests than this make the studies' suites too small to compare.
const FEW_TESTS: usize = 100;

#[derive(clap::Args)]
pub struct Init {
    /// The top folder of a C project
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// The shell command that builds it [default: by its configure, CMakeLists.txt or Makefile]
    #[arg(long, value_name = "COMMAND")]
    command: Option<String>,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<()> {
        let console = &context.console;
        console.note(format_args!(
            "building a copy of {}, and trying its tests",
            self.folder.display()
        ));
        let summary = context.with_scratch_store(&|_| {}, |collector| {
            init(&self.folder, self.command.as_deref(), collector)
        })?;

        let shown = |path: &Path| path.display().to_string();
        let written: Vec<_> = summary.written.iter().map(|path| shown(path)).collect();
        let mut tests = summary.tests.to_string();
        if summary.left_out > 0 {
            tests +=
                &format!("; {} more do not work as they are, and are comments", summary.left_out);
        }
        let programs = match &summary.programs[..] {
            [first, rest @ ..] if rest.len() > 5 => format!("{first} and {} more", rest.len()),
            all => all.join(", "),
        };
        let findings = [
            ("build", summary.system.to_owned()),
            ("programs", programs),
            ("tests", tests),
            ("lines run", format!("{} of {}", summary.covered, summary.lines)),
            ("written", written.join(", ")),
        ];
        console.print(Table::new(
            ["item", "result"],
            findings.map(|(item, result)| [item.into(), result.into()]),
        ))?;

        let folder = quote(&shown(&self.folder));
        console.note("next:");
        if summary.tests < FEW_TESTS {
            console.note(format_args!(
                "  add tests to {}; a study wants a few hundred",
                shown(&summary.plan)
            ));
        }
        console.note(format_args!("  faultlab seed {folder} --count 30 --out seeded"));
        console.note("  faultlab replicate seeded --out results");
        Ok(())
    }
}
