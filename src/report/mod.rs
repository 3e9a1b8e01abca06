//! Results as people and their scripts read them.

mod adequacy;
mod census;
pub mod claims;
mod files;
mod folder;
mod page;
mod prioritization;
mod provenance;
mod published;
pub mod saved;
pub mod sensitivity;
mod side_by_side;
mod source;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod timings;
mod triage;

pub use adequacy::write_adequacy;
pub use folder::{ResultsFolder, write_report};
pub use prioritization::write_prioritization;
pub use provenance::Provenance;
pub use side_by_side::SideBySide;
pub use source::SourceView;
pub use summary::{adequacy_summary, prioritization_summary};
pub use table::{Cell, Format, Table};
pub use timings::write_timings;
pub use triage::TriageReport;
