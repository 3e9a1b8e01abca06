//! The command line: arguments, printing, progress bars and exit codes.

mod cluster;
mod collect;
mod console;
mod context;
mod doctor;
mod export;
mod gcov;
mod help;
mod init;
mod localize;
mod prioritize;
mod report;
mod rerun;
mod seed;
mod spectra;
mod store;
mod study;
mod suites;
mod summary;
mod triage;
mod values;
mod verdicts;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use context::{Context, Options};
use faultlab::Error;

const TESTS_FAILED: u8 = 3;
const INTERRUPTED: u8 = 130;

/// Experiments on how test prioritization and test adequacy affect fault localization in C programs.
///
/// A SUBJECT is a SIR object (a folder or tarball), a folder with a subject.toml, or the name of a
/// bundled subject. Each command makes the runs that it needs and the store lacks. The analysis
/// commands also take spectra made elsewhere: TCM, GZoltar, FAST, or a folder of per-test gcov reports.
#[derive(Parser)]
#[command(name = "faultlab", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Collect, run the studies and write their results
    Replicate(study::Replicate),
    /// Build every version, run every test and store the results
    Collect(collect::Collect),
    /// Show which tests fail on which versions
    Verdicts(verdicts::Verdicts),
    /// Show what each test covered in one version
    Spectra(spectra::Spectra),
    /// Order a subject's tests
    Prioritize(prioritize::Prioritize),
    /// Rank a faulty version's lines by suspicion
    Localize(localize::Localize),
    /// Run one test again, and show the golden and faulty outputs side by side
    Rerun(rerun::Rerun),
    /// Test a working tree against a baseline, and rank the lines behind its failures
    Triage(triage::Triage),
    /// Make random or coverage-adequate test suites, or read SIR's
    Suites(suites::Suites),
    /// Make faulty versions of a subject by mutation
    Seed(seed::Seed),
    /// Run one study
    Study(study::Study),
    /// Write report.html, figures and tables from saved results
    Report(report::Report),
    /// Describe a coverage matrix, and warn of nonsense in it
    Summary(summary::Summary),
    /// Write one version's spectra as TCM, GZoltar or FAST files
    Export(export::Export),
    /// Read .gcov reports and merge their line counts
    Gcov(gcov::Gcov),
    /// Write a subject.toml and a plan for a folder of C, and check that they work
    Init(init::Init),
    /// Show, check or prune the stored runs
    Store(store::Store),
    /// Check that this machine can build and run subjects
    Doctor,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Man,
}

impl Command {
    fn run(self, context: &Context) -> faultlab::Result<ExitCode> {
        let done = match self {
            Self::Triage(command) => return command.run(context),
            Self::Replicate(command) => command.run(context),
            Self::Collect(command) => command.run(context),
            Self::Verdicts(command) => command.run(context),
            Self::Spectra(command) => command.run(context),
            Self::Prioritize(command) => command.run(context),
            Self::Localize(command) => command.run(context),
            Self::Rerun(command) => command.run(context),
            Self::Suites(command) => command.run(context),
            Self::Seed(command) => command.run(context),
            Self::Study(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Summary(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Gcov(command) => command.run(context),
            Self::Init(command) => command.run(context),
            Self::Store(command) => command.run(context),
            Self::Doctor => doctor::run(context),
            Self::Completions { shell } => help::completions(context, shell),
            Self::Man => help::man(context),
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

pub fn main() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    let splits = matches!(command, Command::Replicate(_) | Command::Collect(_) | Command::Study(_));
    if !splits && (options.shard.is_some() || options.slurm.is_some()) {
        let problem = "--shard and --slurm are for collect, study and replicate";
        Cli::command().error(ErrorKind::ArgumentConflict, problem).exit();
    }
    match Context::new(options).and_then(|context| command.run(&context)) {
        Ok(code) => code,
        Err(Error::Interrupted) => {
            console::say("interrupted; finished versions are stored, and the same command resumes");
            ExitCode::from(INTERRUPTED)
        }
        Err(error) => {
            console::say(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}
