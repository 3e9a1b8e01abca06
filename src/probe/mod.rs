//! Work that runs mutants: seeding faults, and locating one.
//!
//! `trials` builds many mutants as one program, so that each costs only its runs. `seeding` picks
//! faults among them. `analysis` ranks lines: `search` decides what runs, and `evidence` scores it.

mod analysis;
mod evidence;
mod scoring;
mod search;
mod seeded_subject;
mod seeding;
mod trials;

pub use analysis::{Analysis, Case, Findings, Reason};
pub use evidence::{Sample, Trial};
pub use scoring::Scoring;
pub use seeded_subject::SeededSubject;
pub use seeding::{Harvest, SeededFault, Seeding};
