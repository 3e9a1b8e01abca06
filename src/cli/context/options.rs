//! The flags that all commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use faultlab::collect::Shard;
use faultlab::report::Format;
use faultlab::run::Engine;
use faultlab::subject::Golden;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// How results are printed: table, csv or json
    #[arg(long, global = true, default_value = "table")]
    pub(super) format: Format,
    /// Where runs are kept [default: .faultlab]
    #[arg(long, global = true, value_name = "DIR")]
    pub(super) store: Option<PathBuf>,
    /// Decides every random choice [default: the study file's, or 2012]
    #[arg(long, global = true, value_name = "N")]
    pub seed: Option<u64>,
    /// Threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The GCC to build with; its own gcov is used
    #[arg(long, global = true, value_name = "GCC", default_value = "gcc")]
    pub cc: PathBuf,
    /// How tests are run: fast, or gcov (a new process and the real gcov for each)
    #[arg(long, global = true, default_value = "fast")]
    pub engine: Engine,
    /// Have the fast engine fork for every test, which is slower and gives the same results
    #[arg(long, global = true)]
    pub fork: bool,
    /// Do part I of N of a collect, study or replicate, and store it; the plain command then merges
    #[arg(long, global = true, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Submit a collect, study or replicate to Slurm, as N shards and a job that merges them
    #[arg(long, global = true, value_name = "N", conflicts_with = "shard")]
    pub slurm: Option<NonZeroUsize>,
    /// Use only this release of a UNIX object, such as v2
    #[arg(long, global = true, value_name = "R")]
    pub release: Option<String>,
    /// The plan of a UNIX object to run [default: the largest that has a fault matrix]
    #[arg(long, global = true, value_name = "NAME")]
    pub pool: Option<String>,
    /// The golden version of a UNIX object: seeded (with no fault on) or orig
    #[arg(long, global = true, value_name = "SOURCE", default_value = "seeded")]
    pub golden: Golden,
    /// Run tests and their scripts with no confinement. They can then harm your files and processes
    #[arg(long, global = true)]
    pub unconfined: bool,
    /// Print only results, warnings and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// Say more about the work
    #[arg(short, long, global = true)]
    pub(super) verbose: bool,
}
