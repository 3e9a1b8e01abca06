//! C source as text: its tokens, and the lines on which a faulty version differs from the golden one.
//!
//! Nothing here runs a preprocessor or rejects a source, so old and unportable C is fine.
//! [`faulty_lines`] drops inactive code (`preprocess`), cuts the rest into clauses (`outline`),
//! compares those (`diff`) and follows changed names to their uses (`uses`). `numbering` follows
//! `#line` directives.

mod condition;
mod declaration;
mod diff;
mod edit;
mod faults;
mod lexer;
mod numbering;
mod outline;
mod preprocess;
mod program;
mod text;
pub(crate) mod unit;
mod uses;

pub use edit::Edit;
pub(crate) use edit::{describe, splice};
pub use faults::faulty_lines;
pub(crate) use lexer::line_starts;
pub use lexer::{Token, TokenKind, tokens};
pub(crate) use numbering::{Numbering, is_renumbered};
pub use program::Program;
pub use text::{rename, source_lines};
