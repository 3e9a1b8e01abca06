//! Users' text files that are held whole in memory, and quoting from them in messages.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;

use crate::error::{Error, IoContext, Result};

/// The most characters of a user's text that a message repeats.
const EXCERPT: usize = 60;

/// The content of the file at `path`, unless it is larger than `most_mib`.
pub(crate) fn read_at_most(path: &Path, most_mib: u64, cure: &str) -> Result<Vec<u8>> {
    let (most, mut bytes) = (most_mib << 20, Vec::new());
    File::open(path)
        .and_then(|file| file.take(most + 1).read_to_end(&mut bytes))
        .cannot("read", path)?;
    if bytes.len() as u64 > most {
        return Err(Error::in_file(path, format!("the file is larger than {most_mib} MiB"), cure));
    }
    Ok(bytes)
}

/// The `bytes` of the file at `path` as text.
pub(crate) fn utf8<'a>(path: &Path, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| {
        let line = line_at(bytes, error.valid_up_to());
        Error::at_line(path, line, "the text is not UTF-8", "save the file as UTF-8")
    })
}

/// The number, from 1, of the line that holds the byte at `offset`.
pub(crate) fn line_at(bytes: &[u8], offset: usize) -> usize {
    1 + bytes[..offset.min(bytes.len())].find_iter("\n").count()
}

/// The lines of the file at `path`, without their LF or CRLF and without a byte order mark.
pub(crate) fn lines<'a>(path: &Path, bytes: &'a [u8]) -> Result<bstr::Lines<'a>> {
    if bytes.contains(&0) {
        return Err(Error::in_file(
            path,
            "holds NUL bytes, as UTF-16 and binary files do",
            "save it as UTF-8 text",
        ));
    }
    if bytes.contains(&b'\r') && !bytes.contains(&b'\n') {
        return Err(Error::in_file(
            path,
            "its lines end in a carriage return alone",
            "save it with LF or CRLF line ends",
        ));
    }
    Ok(without_bom(bytes).lines())
}

/// `bytes` without a leading UTF-8 byte order mark.
pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)
}

/// Reads rows of any length, of which the header is one.
pub(crate) fn table_reader(delimiter: u8, text: &[u8]) -> csv::Reader<&[u8]> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text)
}

/// The start of `text`, fit for a message.
pub(crate) fn excerpt(text: &[u8]) -> String {
    let mut chars = text.trim_ascii().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut start: String = chars.by_ref().take(EXCERPT).collect();
    if chars.next().is_some() {
        start.push_str("...");
    }
    start
}
