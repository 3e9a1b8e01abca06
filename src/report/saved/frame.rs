//! One CSV table in memory, with its cells found by the names of their columns.

use std::borrow::Cow;
use std::path::Path;

use bstr::ByteSlice;

use super::RESTORE;
use super::schema::{self, Schema};
use crate::error::{Error, Result};
use crate::localize::Formula;
use crate::prioritize::{Strategy, Technique};
use crate::report::table::is_guarded;
use crate::spectra::Level;
use crate::text::{line_at, table_reader};

/// A table whose columns of numbers hold nothing but finite numbers and empty cells.
#[derive(Debug)]
pub struct Frame {
    columns: Vec<String>,
    /// Every cell, row after row. The largest tables have millions.
    text: String,
    /// Where each cell starts in `text`, and where the last ends.
    bounds: Vec<usize>,
    /// How many rows the file has, some of which may have been left out.
    pub(super) rows_in_file: usize,
}

/// One row of a [`Frame`].
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    frame: &'a Frame,
    first_cell: usize,
}

impl Frame {
    pub(super) fn parse(bytes: &[u8], schema: &Schema, path: &Path) -> Result<Self> {
        let damaged = |record: &csv::ByteRecord, problem: String| {
            // The reader's own count of lines is off after a blank line or a carriage return.
            let start = record.position().map_or(0, |position| position.byte() as usize);
            let blanks = bytes[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            Error::at_line(path, line_at(bytes, start + blanks), problem, RESTORE)
        };
        // Our columns' names hold none of these, so the first is what a spreadsheet has put between cells.
        let delimiter = bytes.find_byteset(",;\t").map_or(b',', |at| bytes[at]);
        let mut reader = table_reader(delimiter, bytes);
        let mut advance = |record: &mut csv::ByteRecord| loop {
            let more = reader.read_byte_record(record).expect("bytes in memory can be read");
            if !more || !record.as_slice().trim_ascii().is_empty() {
                break more;
            }
        };

        let mut record = csv::ByteRecord::new();
        while advance(&mut record) && record[0].starts_with(b"sep=") {}
        let name = |cell: &[u8]| cell.to_str_lossy().trim().to_lowercase();
        let columns = Vec::from_iter(record.iter().map(name));
        // Only then are the blanks around a user's name no part of it.
        let is_spaced = record.iter().any(|cell| cell.starts_with(b" "));
        let numbers = Vec::from_iter(schema.numbers.split_whitespace());
        let mut needed = schema.texts.split_whitespace().chain(numbers.iter().copied());
        if let Some(name) = needed.find(|name| !columns.iter().any(|own| own == name)) {
            return Err(damaged(&record, format!("the header has no column `{name}`")));
        }
        let kinds = Vec::from_iter(columns.iter().map(|name| match &name[..] {
            name if numbers.contains(&name) => Kind::Number,
            name if schema::WORDS.split(' ').any(|own| own == name) => Kind::Word,
            "formula" | "technique" | "name" => Kind::Method,
            _ => Kind::Text,
        }));

        let papers: [(_, &[&str]); 2] = [
            ("formula", &Formula::PAPERS.map(Formula::name)),
            ("technique", &Technique::PAPERS.map(Technique::name)),
        ];
        let allowed = papers.iter().filter(|_| schema.is_pooled()).filter_map(|(column, names)| {
            Some((columns.iter().position(|own| own == column)?, names))
        });
        let allowed = Vec::from_iter(allowed);

        let (mut text, mut bounds) = (String::with_capacity(bytes.len()), vec![0]);
        let mut rows_in_file = 0;
        while advance(&mut record) {
            rows_in_file += 1;
            if record.len() != columns.len() {
                let (found, named) = (record.len(), columns.len());
                let problem = format!("the row has {found} cells, but the header has {named}");
                return Err(damaged(&record, problem));
            }
            let is_among = |cell: &[u8], names: &[&str]| {
                names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(cell.trim_ascii()))
            };
            if !allowed.iter().all(|&(column, names)| is_among(&record[column], names)) {
                continue;
            }
            for ((cell, column), &kind) in record.iter().zip(&columns).zip(&kinds) {
                let cell = checked(cell, kind, is_spaced).ok_or_else(|| {
                    let shown = String::from_iter(cell.chars().take(40));
                    let wanted = if kind == Kind::Number { "a number" } else { "UTF-8" };
                    damaged(&record, format!("{shown:?} in column `{column}` is not {wanted}"))
                })?;
                text.push_str(&cell);
                bounds.push(text.len());
            }
        }
        Ok(Self { columns, text, bounds, rows_in_file })
    }

    /// In the order of the file.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator + Clone {
        let starts = (0..self.bounds.len() - 1).step_by(self.columns.len());
        starts.map(|first_cell| Row { frame: self, first_cell })
    }
}

/// What a column holds.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    /// One of our own words.
    Word,
    /// Such a word, or a user's name for a formula or an ordering.
    Method,
    Text,
}

/// The cell as it was before it was written, unless it is damaged.
fn checked(cell: &[u8], kind: Kind, is_spaced: bool) -> Option<Cow<'_, str>> {
    let cell = str::from_utf8(cell).ok()?;
    if kind == Kind::Number {
        let cell = cell.trim_ascii();
        // Rows are picked by the text of some numbers, which a spreadsheet may have padded.
        let is_padded = cell.ends_with('0') && cell.contains('.');
        let number = || cell.parse().ok().filter(|it: &f64| it.is_finite());
        return match is_padded {
            true => number().map(|it| it.to_string().into()),
            false => (cell.is_empty() || number().is_some()).then_some(cell.into()),
        };
    }
    let bare = cell.trim_matches(' ');
    if kind != Kind::Text && cell.bytes().any(|byte| byte == b' ' || byte.is_ascii_uppercase()) {
        let word = bare.to_ascii_lowercase();
        if kind == Kind::Word || is_own_method(&word) {
            return Some(word.into());
        }
    }
    let cell = if is_spaced { bare } else { cell };
    Some(cell.strip_prefix('\'').filter(|rest| is_guarded(rest)).unwrap_or(cell).into())
}

fn is_own_method(word: &str) -> bool {
    word == "all"
        || Formula::ALL.iter().any(|it| it.name() == word)
        || Technique::ALL.iter().any(|it| it.name() == word)
        || Strategy::ALL.iter().any(|it| it.name() == word)
        || Level::ALL.iter().any(|it| it.name() == word)
}

impl<'a> Row<'a> {
    /// The cell, which is empty if the table has no such column.
    pub fn text(&self, column: &str) -> &'a str {
        let Frame { columns, text, bounds, .. } = self.frame;
        columns.iter().position(|own| own == column).map_or("", |column| {
            let cell = self.first_cell + column;
            &text[bounds[cell]..bounds[cell + 1]]
        })
    }

    /// `None` for an empty cell.
    pub fn number(&self, column: &str) -> Option<f64> {
        self.text(column).parse().ok()
    }
}
