//! A translation unit after `gcc -E`: its tokens, its constants, and a walk through its statements.

mod code;
mod constants;
mod markers;
mod walk;

pub(crate) use code::{ATTRIBUTES, Code, Span, error_in};
pub(crate) use constants::Constants;
pub(crate) use markers::{marked_files, with_marked_files};
pub(crate) use walk::{MOST_DEPTH, Walk};

/// C text that declares, or for one unit defines, an array of 64-bit words. The linker script puts
/// its section among gcov's counters, in the mapping that a run shares with us.
pub(crate) fn shared_array(name: &str, words: usize, defines: bool) -> String {
    let array = format!("volatile long long {name}[{}]", words.max(1));
    if defines {
        format!("__extension__ {array} __attribute__((section(\".bss.__gcov0.{name}\"),used));\n")
    } else {
        format!("__extension__ extern {array};\n")
    }
}
