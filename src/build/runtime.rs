//! The objects that programs are linked with, made once for a toolchain: the fast engine's runtime,
//! and the reference engine's keeper.

use std::fs;
use std::path::Path;

use super::{Toolchain, excerpt, run_tool};
use crate::error::{Error, IoContext, Result};

const SOURCES: [(&str, &str); 12] = [
    ("start.c", include_str!("runtime/start.c")),
    ("system.c", include_str!("runtime/system.c")),
    ("counters.c", include_str!("runtime/counters.c")),
    ("last_words.c", include_str!("runtime/last_words.c")),
    ("handlers.c", include_str!("runtime/handlers.c")),
    ("allowed.c", include_str!("runtime/allowed.c")),
    ("snapshot.c", include_str!("runtime/snapshot.c")),
    ("messages.c", include_str!("runtime/messages.c")),
    ("resident.c", include_str!("runtime/resident.c")),
    ("serve.c", include_str!("runtime/serve.c")),
    ("counters.ld", include_str!("runtime/counters.ld")),
    ("keeper.c", include_str!("plain/keeper.c")),
];

/// The compiler must add no calls of the C library's, such as `memcpy` for a loop.
const FLAGS: &str = "-std=gnu11 -O1 -fno-builtin -fno-tree-loop-distribute-patterns -fno-stack-protector \
    -fno-stack-clash-protection -fcf-protection=none -U_FORTIFY_SOURCE -pipe -c";

pub(super) const RUNTIME: &str = "runtime.o";
pub(super) const KEEPER: &str = "keeper.o";
const UNITS: [(&str, &str); 2] = [(RUNTIME, "-fPIE start.c"), (KEEPER, "-fPIC keeper.c")];

/// Their names and contents.
pub(super) type Objects = Vec<(&'static str, Vec<u8>)>;

/// Puts the linker script and the objects into `folder`.
pub(super) fn install(toolchain: &Toolchain, folder: &Path) -> Result<()> {
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.join(name), bytes).cannot("write", folder.join(name))
    };
    SOURCES.iter().try_for_each(|(name, text)| write(name, text.as_bytes()))?;
    toolchain.with_runtime(
        || UNITS.iter().map(|unit| make(toolchain, folder, *unit)).collect(),
        |objects| objects.iter().try_for_each(|(name, bytes)| write(name, bytes)),
    )
}

fn make(
    toolchain: &Toolchain,
    folder: &Path,
    (name, own): (&'static str, &str),
) -> Result<(&'static str, Vec<u8>)> {
    let words = FLAGS.split_whitespace().chain(own.split(' ')).chain(["-o", name]);
    let compiled = run_tool(toolchain.gcc(), words, Some(folder))?;
    if !compiled.status.success() {
        let (gcc, said) = (toolchain.gcc().display(), excerpt(&compiled.stderr));
        return Err(Error::unmet(
            format!("{gcc} cannot compile faultlab's runtime:\n{said}"),
            "install the GNU C library's headers (`apt install libc6-dev` or `dnf install glibc-devel`)",
        ));
    }
    Ok((name, fs::read(folder.join(name)).cannot("read", folder.join(name))?))
}
