//! Work that runs mutants: seeding faults.
//!
//! All the mutants of a batch are built as one program, so each costs only its runs.

mod seeded_subject;
mod seeding;
mod trials;

use bstr::ByteSlice;
pub use seeded_subject::SeededSubject;
pub use seeding::{Harvest, SeededFault, Seeding};

/// A change of code in words, such as "changing `>` to `>=`".
fn describe(old: &[u8], new: &[u8]) -> String {
    match new {
        [] => format!("removing `{}`", old.as_bstr()),
        _ => format!("changing `{}` to `{}`", old.as_bstr(), new.as_bstr()),
    }
}
