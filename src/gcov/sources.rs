//! The source text that `.gcov` files repeat, which shows whether they are whole and belong together.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Each source's text, as the first report of it had it.
#[derive(Debug, Default)]
pub(crate) struct Sources(BTreeMap<String, Known>);

#[derive(Debug)]
struct Known {
    text: Vec<u8>,
    report: PathBuf,
}

/// One listing of a source, being read.
pub(super) struct Reading {
    name: String,
    known: Known,
    is_first: bool,
    /// How many lines have been read, and their bytes.
    lines: u32,
    bytes: usize,
}

impl Sources {
    /// The texts by their names.
    pub fn into_texts(self) -> BTreeMap<String, Vec<u8>> {
        self.0.into_iter().map(|(name, known)| (name, known.text)).collect()
    }

    pub(super) fn open(&mut self, name: &str, report: &Path) -> Reading {
        let known = self.0.remove(name);
        Reading {
            name: name.to_owned(),
            is_first: known.is_none(),
            known: known.unwrap_or_else(|| Known { text: Vec::new(), report: report.to_owned() }),
            lines: 0,
            bytes: 0,
        }
    }

    pub(super) fn close(&mut self, reading: Reading) -> Result<(), String> {
        let Reading { name, known, lines, bytes, .. } = reading;
        if bytes < known.text.len() {
            let other = known.report.display();
            return Err(format!("{name} is cut short after line {lines}: it goes on in {other}"));
        }
        self.0.insert(name, known);
        Ok(())
    }
}

impl Reading {
    /// Lines that come again, as in the sections of templates, are passed over.
    pub fn line(&mut self, number: u32, text: &[u8]) -> Result<(), String> {
        if number != self.lines + 1 {
            return Ok(());
        }
        let Self { name, known, .. } = self;
        if self.is_first {
            known.text.extend(text.iter().chain(b"\n"));
        }
        let rest = &known.text[self.bytes..];
        if rest.strip_prefix(text).and_then(<[u8]>::first) != Some(&b'\n') {
            let other = known.report.display();
            return Err(match rest {
                [] => {
                    format!("{name} goes on here, and is cut short before line {number} in {other}")
                }
                _ => format!("line {number} of {name} is not as in {other}: the versions differ"),
            });
        }
        (self.lines, self.bytes) = (number, self.bytes + text.len() + 1);
        Ok(())
    }
}
