//! The objects that every program is linked with, made once for a toolchain.

use std::fs;
use std::path::Path;

use super::link::WRAPS;
use super::{Toolchain, excerpt, run_tool};
use crate::error::{Error, IoContext, Result};

/// The runtime's one unit, then what it includes, then the linker script.
pub(super) const SOURCES: [(&str, &str); 9] = [
    ("start.c", include_str!("runtime/start.c")),
    ("call_main.c", include_str!("runtime/call_main.c")),
    ("last_words.c", include_str!("runtime/last_words.c")),
    ("handlers.c", include_str!("runtime/handlers.c")),
    ("snapshot.c", include_str!("runtime/snapshot.c")),
    ("messages.c", include_str!("runtime/messages.c")),
    ("resident.c", include_str!("runtime/resident.c")),
    ("serve.c", include_str!("runtime/serve.c")),
    ("counters.ld", include_str!("runtime/counters.ld")),
];
pub(super) const FLAGS: &str = "-std=gnu11 -O1 -fno-pie -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE \
    -fno-tree-loop-distribute-patterns -pipe -c start.c -o runtime.o";

/// Most of a static link's time goes into the same few hundred members of the C library. Those
/// that these names need are joined beforehand, and the linker finds any others as usual.
pub(super) const COMMON_NAMES: &str = "__libc_start_main exit abort printf fprintf sprintf snprintf vfprintf \
    puts fputs fputc putchar fwrite fgets fgetc getc ungetc fread fopen fdopen fclose fflush fseek ftell \
    __isoc99_fscanf __isoc99_sscanf atoi strtol strtoul malloc calloc realloc free getenv unsetenv strlen \
    strcmp strncmp strcpy strcat strchr strdup memcpy memset syscall clone prctl mmap mprotect open close \
    getcontext makecontext setcontext dl_iterate_phdr pthread_once __errno_location kill \
    sigaltstack sigemptyset sigaddset execv setpgid pread mkdir access dup2 chdir signalfd";

pub(super) const RUNTIME: &str = "runtime.o";
pub(super) const COMMON: &str = "common.o";

/// Their names and contents.
pub(super) type Objects = Vec<(&'static str, Vec<u8>)>;

/// Puts the linker script and the objects into `folder`. [`COMMON`] is missing where the C
/// library cannot be linked statically.
pub(super) fn install(toolchain: &Toolchain, folder: &Path) -> Result<()> {
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.join(name), bytes).cannot("write", folder.join(name))
    };
    SOURCES.iter().try_for_each(|(name, text)| write(name, text.as_bytes()))?;
    toolchain.with_runtime(
        || make(toolchain, folder),
        |objects| objects.iter().try_for_each(|(name, bytes)| write(name, bytes)),
    )
}

fn make(toolchain: &Toolchain, folder: &Path) -> Result<Objects> {
    let compiled = run_tool(toolchain.gcc(), FLAGS.split_whitespace(), Some(folder))?;
    if !compiled.status.success() {
        let (gcc, said) = (toolchain.gcc().display(), excerpt(&compiled.stderr));
        return Err(Error::unmet(
            format!("{gcc} cannot compile faultlab's runtime:\n{said}"),
            "install the GNU C library's headers (`apt install libc6-dev` or `dnf install glibc-devel`)",
        ));
    }
    // The start file, which is not here yet, has that function; the library's is for PIE.
    let words = format!(
        "-r -nostdlib -no-pie -static -fno-use-linker-plugin -fuse-ld=bfd {WRAPS} \
         -Wl,--wrap=_dl_relocate_static_pie -lc -o {COMMON}"
    );
    let names = COMMON_NAMES.split_whitespace().map(|name| format!("-Wl,-u,{name}"));
    let words = names.chain(words.split_whitespace().map(String::from));
    let is_joined = run_tool(toolchain.gcc(), words, Some(folder))?.status.success();
    let read = |name| Ok((name, fs::read(folder.join(name)).cannot("read", folder.join(name))?));
    [RUNTIME].into_iter().chain(is_joined.then_some(COMMON)).map(read).collect()
}
