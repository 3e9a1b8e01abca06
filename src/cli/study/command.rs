//! The command that repeats a run.

use std::path::PathBuf;

use faultlab::run::Engine;
use faultlab::subject::{Golden, quote};

use crate::cli::context::Options;

/// `name` and its `arguments` with every flag that bears on results, as a POSIX shell reads it.
pub fn repeating(
    name: &str,
    arguments: &[PathBuf],
    options: &Options,
    seed: u64,
    no_sensitivity: bool,
) -> String {
    let mut words = vec!["faultlab".to_owned(), name.to_owned()];
    words.extend(arguments.iter().map(|path| match path.to_string_lossy() {
        path if path.starts_with('-') => format!("./{path}"),
        path => path.into_owned(),
    }));
    let Options { cc, engine, fork, release, pool, golden, unconfined, .. } = options;
    let flags = [
        Some(format!("--seed={seed}")),
        (cc.as_os_str() != "gcc").then(|| format!("--cc={}", cc.display())),
        (*engine != Engine::Fast).then(|| format!("--engine={engine}")),
        fork.then(|| "--fork".into()),
        release.as_ref().map(|release| format!("--release={release}")),
        pool.as_ref().map(|pool| format!("--pool={pool}")),
        (*golden != Golden::default()).then(|| format!("--golden={golden}")),
        unconfined.then(|| "--unconfined".into()),
        no_sensitivity.then(|| "--no-sensitivity".into()),
        Some("--out=results".into()),
    ];
    words.extend(flags.into_iter().flatten());
    Vec::from_iter(words.iter().map(|word| quote(word))).join(" ")
}
