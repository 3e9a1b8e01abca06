//! Rewriting preprocessed C so that a run tells how it evaluated each decision.
//!
//! `statements` and `expressions` find a unit's functions, returns and decisions,
//! `paths` numbers the ways through a decision, and `rewrite` adds a flag for each.

mod expressions;
mod paths;
mod rewrite;
mod statements;

use std::ops::Range;

use bstr::ByteSlice;
use paths::Paths;
pub(crate) use rewrite::{FLAGS_SYMBOL, Instrumented};

use crate::csource::unit;
use crate::spectra::Location;

/// A translation unit, and the places in it that MC/DC asks about.
pub(crate) struct Unit {
    text: Vec<u8>,
    /// Each comes before those that it contains.
    sites: Vec<Site>,
}

struct Site {
    location: Location,
    last_line: u32,
    bytes: Range<usize>,
    kind: Kind,
}

enum Kind {
    /// A function's body, with its closing brace unless control cannot get there.
    Function(Option<Location>),
    Return,
    /// The bytes and the text of each condition.
    Decision(Vec<(Range<usize>, String)>, Paths),
    Skipped(String),
}

impl Unit {
    /// Reads the output of `gcc -E`, and keeps the places in the files that count.
    pub fn new(text: Vec<u8>, counts: impl Fn(&str) -> bool) -> Self {
        let mut sites = statements::sites(&unit::Code::new(&text));
        sites.retain(|site| counts(&site.location.file));
        Self { sites, text }
    }

    /// Skips the decisions on the lines of GCC's errors. False if there are none.
    pub fn skip_rejected(&mut self, diagnostics: &[u8]) -> bool {
        let mut has_skipped = false;
        for (place, message) in diagnostics.lines().filter_map(unit::error_in) {
            for Site { location, last_line, kind, .. } in &mut self.sites {
                if matches!(kind, Kind::Decision(..))
                    && location.file == place.file
                    && (location.line..=*last_line).contains(&place.line)
                {
                    let message = message.as_bstr();
                    *kind = Kind::Skipped(format!("GCC rejects it when instrumented: {message}"));
                    has_skipped = true;
                }
            }
        }
        has_skipped
    }
}
