//! `--shard` and `--slurm`: splitting a command among machines that share a store.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::{env, fs, path};

use faultlab::error::IoContext;
use faultlab::subject::Subject;
use faultlab::{Error, Result};

use super::context::Context;

/// Slurm runs copies of it, so that a merging job can resubmit shards when we are long gone.
const SCRIPT: &str = include_str!("slurm.sh");
const DEFAULT_CPUS: usize = 2;

/// Keeps what this command's shard has of `subjects`. Gives false if the work has gone to Slurm.
pub fn share(context: &Context, subjects: &mut Vec<Subject>) -> Result<bool> {
    // Every shard must choose the same.
    context.store(&*subjects)?;
    if let Some(shards) = context.options.slurm {
        return submit(context, subjects, shards).map(|()| false);
    }
    context.options.shard.iter().for_each(|shard| shard.narrow(subjects));
    Ok(true)
}

fn submit(context: &Context, subjects: &[Subject], shards: NonZeroUsize) -> Result<()> {
    let name = subjects.first().map_or("", |subject| &subject.name);
    let folder = context.store(subjects)?.new_log_folder(name)?;
    let folder = path::absolute(&folder).cannot("read", &folder)?;
    let script = folder.join("slurm.sh");
    fs::write(&script, SCRIPT).cannot("write", &script)?;

    let cpus = context.options.jobs.map_or(DEFAULT_CPUS, NonZeroUsize::get);
    let mut words: Vec<OsString> = vec![script.into(), "submit".into(), folder.clone().into()];
    words.extend([shards.get(), cpus, 1].map(|number| number.to_string().into()));
    words.push(env::current_exe().cannot("find", "faultlab")?.into());
    words.extend(context.options.jobs.is_none().then(|| format!("--jobs={cpus}").into()));
    words.extend(without_slurm(env::args_os().skip(1)));
    let command = duct::cmd("sh", words).stdin_null().stderr_to_stdout().stdout_capture();
    let output = command.unchecked().run().cannot("run", "sh")?;
    let said = String::from_utf8_lossy(&output.stdout);
    if !output.status.success() {
        return Err(Error::unmet(
            format!("the jobs could not be submitted: {}", said.trim()),
            "run this where `sbatch` works; SBATCH_PARTITION and the like set its options",
        ));
    }
    context.console.note(said.trim());
    context.console.note("this file tells how they fare, and their logs lie beside it:");
    context.console.write(folder.join("status").as_os_str().as_encoded_bytes())?;
    context.console.write(b"\n")
}

fn without_slurm(mut words: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        match word.as_encoded_bytes() {
            b"--" => kept.extend([word].into_iter().chain(words.by_ref())),
            b"--slurm" => _ = words.next(),
            other if other.starts_with(b"--slurm=") => {}
            _ => kept.push(word),
        }
    }
    kept
}
