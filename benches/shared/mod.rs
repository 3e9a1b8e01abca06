//! What both benchmarks start from.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use faultlab::build::Toolchain;
use faultlab::collect::Collector;
use faultlab::run::{Confinement, Engine};
use faultlab::store::Store;
use faultlab::{Result, catalog};

/// Those that the arguments name or hold; with none, the bundled ones.
pub fn subjects() -> Result<Vec<PathBuf>> {
    let mut paths: Vec<PathBuf> =
        std::env::args().skip(1).filter(|word| word != "--bench").map(Into::into).collect();
    if paths.is_empty() {
        paths = catalog::bundled().into_iter().map(Into::into).collect();
    }
    Ok(paths.iter().map(|it| catalog::discover(it)).collect::<Result<Vec<_>>>()?.concat())
}

pub static NEVER: AtomicBool = AtomicBool::new(false);

/// With the default settings.
pub fn collector<'a>(toolchain: &'a Toolchain, store: &'a Store) -> Collector<'a> {
    Collector {
        toolchain,
        store,
        engine: Engine::Fast,
        forks: false,
        confinement: Confinement::detect(),
        stop: &NEVER,
        listener: &drop,
    }
}
