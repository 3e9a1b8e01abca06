//! Rows under named columns, streamed out as CSV, as JSON or for a terminal.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use comfy_table::{CellAlignment, presets};
use serde::Serialize;

use crate::error::Result;
use crate::localize::Rank;
use crate::named::named_enum;
use crate::output::{self, Output};

/// Aligning columns needs the rows in memory, so a longer terminal table is laid out in parts.
const ROWS_PER_PART: usize = 10_000;

named_enum! {
    /// How a [`Table`] is written.
    pub enum Format as "format" {
        /// Aligned for a terminal, with floats rounded.
        Table = "table",
        /// A header and a line for each row.
        Csv = "csv",
        /// An array with an object for each row.
        Json = "json",
    }
}

/// One value of a row. Make it with `into()`; `None` gives an empty cell.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    /// No value; `null` in JSON.
    Empty,
    /// Text, which may be a user's.
    Text(Cow<'a, str>),
    /// A whole number.
    Integer(i128),
    /// Any other number. JSON has no infinities, so there they are the texts that CSV has.
    Float(f64),
}

macro_rules! cell_from {
    ($variant:ident: $($type:ty),+) => {$(
        impl<'a> From<$type> for Cell<'a> {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

cell_from!(Text: &'a str, &'a String, String, Cow<'a, str>);
cell_from!(Integer: u32, u64, i64);
cell_from!(Float: f64);

impl From<usize> for Cell<'_> {
    fn from(value: usize) -> Self {
        (value as u64).into()
    }
}

impl From<Rank> for Cell<'_> {
    fn from(rank: Rank) -> Self {
        if rank.halves().is_multiple_of(2) {
            (rank.halves() / 2).into()
        } else {
            rank.value().into()
        }
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// Puts the next row into its argument, or returns false.
type NextRow<'a> = Box<dyn FnMut(&mut Vec<Cell<'a>>) -> bool + 'a>;

/// Named columns, and rows that are made only as they are written.
pub struct Table<'a> {
    columns: Vec<&'a str>,
    next_row: NextRow<'a>,
}

impl<'a> Table<'a> {
    /// A table whose rows each have a cell for every column.
    pub fn new<const N: usize, R>(columns: [&'a str; N], rows: R) -> Self
    where
        R: IntoIterator<Item = [Cell<'a>; N], IntoIter: 'a>,
    {
        Self::of_any_width(columns.to_vec(), rows.into_iter())
    }

    /// The same, where the number of columns depends on the data.
    pub fn of_any_width(
        columns: Vec<&'a str>,
        rows: impl Iterator<Item: IntoIterator<Item = Cell<'a>>> + 'a,
    ) -> Self {
        let mut rows = rows.fuse();
        let next_row = move |row: &mut Vec<Cell<'a>>| {
            row.clear();
            rows.next().map(|cells| row.extend(cells)).is_some()
        };
        Self { columns, next_row: Box::new(next_row) }
    }

    /// Writes the table through a buffer of its own. An error is `out`'s, with its kind intact.
    pub fn write(self, format: Format, mut out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, &mut out as &mut dyn Write);
        match format {
            Format::Table => self.write_aligned(&mut out)?,
            Format::Csv => self.write_csv(&mut out).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            })?,
            Format::Json => self.write_json(&mut out)?,
        }
        out.flush()
    }

    /// Writes a CSV file, which appears whole or not at all.
    pub fn save_csv(self, path: &Path) -> Result<()> {
        let header = self.columns.join(",") + "\n";
        let is_own = &|path: &Path| output::head(path).starts_with(header.as_bytes());
        Output { name: "table of these columns", is_own }
            .write(path, |file| self.write(Format::Csv, file))
    }

    fn write_csv(mut self, out: impl Write) -> csv::Result<()> {
        let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(out);
        csv.write_record(&self.columns)?;
        let mut row = Vec::new();
        while (self.next_row)(&mut row) {
            for cell in &mut row {
                if let Cell::Text(text) = cell
                    && is_guarded(text)
                {
                    text.to_mut().insert(0, '\'');
                }
            }
            csv.serialize(&row)?;
        }
        Ok(csv.flush()?)
    }

    fn write_json(mut self, mut out: impl Write) -> io::Result<()> {
        let keys = self.columns.iter().map(|name| Ok(serde_json::to_string(name)? + ":"));
        let keys: Vec<String> = keys.collect::<io::Result<_>>()?;
        let mut row = Vec::new();
        let mut before_row: &[u8] = b"\n{";
        out.write_all(b"[")?;
        while (self.next_row)(&mut row) {
            out.write_all(std::mem::replace(&mut before_row, b",\n{"))?;
            for (column, (key, cell)) in keys.iter().zip(&row).enumerate() {
                if column > 0 {
                    out.write_all(b",")?;
                }
                out.write_all(key.as_bytes())?;
                match cell {
                    Cell::Float(number) if number.is_infinite() => write!(out, "\"{number}\"")?,
                    _ => serde_json::to_writer(&mut out, cell)?,
                }
            }
            out.write_all(b"}")?;
        }
        out.write_all(b"\n]\n")
    }

    fn write_aligned(mut self, mut out: impl Write) -> io::Result<()> {
        let mut row = Vec::new();
        let mut more = (self.next_row)(&mut row);
        loop {
            let mut part = comfy_table::Table::new();
            part.force_no_tty().load_style(presets::UTF8_BORDERS_ONLY).set_header(&self.columns);
            let mut numeric = vec![false; self.columns.len()];
            while more && part.row_count() < ROWS_PER_PART {
                for (numeric, cell) in numeric.iter_mut().zip(&row) {
                    *numeric |= matches!(cell, Cell::Integer(_) | Cell::Float(_));
                }
                part.add_row(row.iter().map(for_terminal));
                more = (self.next_row)(&mut row);
            }
            for (column, _) in part.column_iter_mut().zip(numeric).filter(|pair| pair.1) {
                column.set_cell_alignment(CellAlignment::Right);
            }
            part.lines().try_for_each(|line| writeln!(out, "{line}"))?;
            if !more {
                return Ok(());
            }
        }
    }
}

/// Whether CSV gives the text a leading `'`, because a spreadsheet would run it as a formula. Text
/// that looks guarded already gets one too, so that a reader can take exactly one off.
pub(super) fn is_guarded(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

fn for_terminal(cell: &Cell) -> String {
    match cell {
        Cell::Empty => String::new(),
        Cell::Integer(number) => number.to_string(),
        Cell::Float(number) => format!("{number:.3}"),
        Cell::Text(text) => harmless(text),
    }
}

/// Shows as escapes the characters that would steer a terminal or reorder the text around them.
pub(super) fn harmless(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, c| {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
        shown
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(table: Table, format: Format) -> String {
        let mut out = Vec::new();
        table.write(format, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    fn sample() -> Table<'static> {
        let rows = [
            ["=1+1".into(), (-3i64).into(), 0.125.into()],
            ["a,\"b\"\n\u{1b}[2J".into(), u64::MAX.into(), None::<f64>.into()],
        ];
        Table::new(["name", "count", "score"], rows)
    }

    fn numbers(count: usize) -> Table<'static> {
        Table::new(["n"], (0..count).map(|n| [n.into()]))
    }

    #[test]
    fn csv_keeps_text_as_text_and_numbers_as_numbers() {
        assert_eq!(
            written(sample(), Format::Csv),
            "name,count,score\n'=1+1,-3,0.125\n\"a,\"\"b\"\"\n\u{1b}[2J\",18446744073709551615,\n"
        );
    }

    #[test]
    fn json_reads_back() {
        let read = |table| serde_json::from_str::<serde_json::Value>(&written(table, Format::Json));
        let expected = serde_json::json!([
            {"name": "=1+1", "count": -3, "score": 0.125},
            {"name": "a,\"b\"\n\u{1b}[2J", "count": u64::MAX, "score": null},
        ]);
        assert_eq!(read(sample()).unwrap(), expected);
        assert_eq!(read(numbers(0)).unwrap(), serde_json::json!([]));
    }

    #[test]
    fn infinities_survive() {
        let table = || Table::new(["a", "b"], [[f64::INFINITY.into(), f64::NEG_INFINITY.into()]]);
        assert_eq!(written(table(), Format::Csv), "a,b\ninf,-inf\n");
        assert_eq!(written(table(), Format::Json), "[\n{\"a\":\"inf\",\"b\":\"-inf\"}\n]\n");
    }

    #[test]
    fn a_terminal_gets_no_control_character() {
        let text = written(sample(), Format::Table);
        assert!(text.contains(r#"a,"b"\n\u{1b}[2J"#) && !text.contains('\u{1b}'), "{text}");
    }

    #[test]
    fn a_long_terminal_table_loses_no_row() {
        let text = written(numbers(ROWS_PER_PART + 2), Format::Table);
        let shown = text.split_whitespace().filter_map(|word| word.parse::<usize>().ok());
        assert!(shown.eq(0..ROWS_PER_PART + 2));
    }

    #[test]
    fn a_closed_pipe_stops_an_endless_table_and_is_recognizable() {
        for format in Format::ALL {
            let (reader, writer) = io::pipe().unwrap();
            drop(reader);
            let error = numbers(usize::MAX).write(format, writer).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
        }
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n.csv");
        numbers(2).save_csv(&path).unwrap();
        let any = Output { name: "table", is_own: &|_| true };
        assert!(any.write(&path, |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "n\n0\n1\n");
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    }
}
