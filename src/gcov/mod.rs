//! GCC's coverage data: gcov's text, and the `.gcno` and `.gcda` files behind it.
//!
//! A [`Report`] reads the text or the JSON. A [`Model`] gives the same elements and the same coverage from
//! [`Notes`] and [`Counts`], without running gcov. For a run that a signal cut short, a
//! `CodeMap` tells where in the flow graphs it stopped, and the model repairs the flow.

mod assembly;
mod code_map;
mod counts;
mod fences;
mod flow;
mod json;
mod layout;
mod listing;
mod model;
mod naming;
mod notes;
mod record;
mod repair;
mod report;
mod row;
mod solver;
mod sources;
mod stop;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use assembly::{Assembly, Routine};
pub(crate) use code_map::{CodeMap, Stack};
pub use counts::Counts;
pub use model::Model;
pub(crate) use naming::last_lines;
pub use naming::{pad_source, rename_sources};
pub use notes::Notes;
pub use report::Report;
pub use solver::{Flow, Solver};
pub(crate) use sources::Sources;
