//! The lines of a text of any size, read through a buffer that holds little more than one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, IoContext, Result};
use crate::text::without_bom;

/// Small enough to stay in the processor's cache.
const FIRST_BUFFER: usize = 1 << 15;
/// Room for a row of ten million elements.
const LONGEST_LINE: usize = 1 << 28;

/// A text being read. It takes a byte order mark, and LF or CRLF.
pub(crate) struct Lines<'a, R> {
    path: &'a Path,
    input: R,
    buffer: Vec<u8>,
    /// The part of the buffer that has been filled and not yet handed out.
    start: usize,
    end: usize,
    number: usize,
}

/// One line, without the blanks and the line end after it.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub text: &'a [u8],
    /// From 1.
    pub number: usize,
    /// Only the last line can lack a line end.
    pub is_ended: bool,
    path: &'a Path,
}

impl Line<'_> {
    /// A fault on this line.
    pub fn error(&self, problem: impl Into<String>, cure: impl Into<String>) -> Error {
        Error::at_line(self.path, self.number, problem, cure)
    }
}

impl<'a> Lines<'a, File> {
    pub fn open(path: &'a Path) -> Result<Self> {
        Ok(Self::new(path, File::open(path).cannot("read", path)?))
    }
}

impl<'a, R: Read> Lines<'a, R> {
    /// `path` is where `input` comes from.
    pub fn new(path: &'a Path, input: R) -> Self {
        Self { path, input, buffer: vec![0; FIRST_BUFFER], start: 0, end: 0, number: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<Line<'_>>> {
        let length = match memchr::memchr(b'\n', &self.buffer[self.start..self.end]) {
            Some(length) => Some(length),
            None => self.fill_to_line_end()?,
        };
        let rest = &self.buffer[self.start..self.end];
        if rest.is_empty() {
            return Ok(None);
        }
        let mut text = &rest[..length.unwrap_or(rest.len())];
        self.start += text.len() + usize::from(length.is_some());
        self.number += 1;
        if self.number == 1 {
            text = first_line(self.path, text)?;
        }
        let (text, is_ended) = (text.trim_ascii_end(), length.is_some());
        Ok(Some(Line { text, number: self.number, is_ended, path: self.path }))
    }

    /// A fault on the line that was read last, such as that no more follow.
    pub fn error(&self, problem: impl Into<String>, cure: impl Into<String>) -> Error {
        Error::at_line(self.path, self.number.max(1), problem, cure)
    }

    /// The length of the next line, unless the text ends first.
    #[cold]
    fn fill_to_line_end(&mut self) -> Result<Option<usize>> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        loop {
            if self.end >= LONGEST_LINE {
                let problem = "the line is longer than 256 MiB";
                return Err(Error::at_line(
                    self.path,
                    self.number + 1,
                    problem,
                    "give a text file",
                ));
            }
            if self.end == self.buffer.len() {
                self.buffer.resize(2 * self.end, 0);
            }
            let searched = self.end;
            self.end += self.input.read(&mut self.buffer[searched..]).cannot("read", self.path)?;
            let found = memchr::memchr(b'\n', &self.buffer[searched..self.end]);
            if found.is_some() || self.end == searched {
                return Ok(found.map(|place| searched + place));
            }
        }
    }
}

#[cold]
fn first_line<'a>(path: &Path, text: &'a [u8]) -> Result<&'a [u8]> {
    if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
        return Err(Error::at_line(path, 1, "the text is in UTF-16", "save it as UTF-8"));
    }
    if text.trim_ascii_end().contains(&b'\r') {
        let problem = "its lines end in a carriage return alone";
        return Err(Error::at_line(path, 1, problem, "save it with LF or CRLF line ends"));
    }
    Ok(without_bom(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_whole_whatever_their_length() {
        let lengths = [0, 1, FIRST_BUFFER - 3, 5, 0, 5 * FIRST_BUFFER, FIRST_BUFFER, 7];
        let text = format!("\u{feff}{}", lengths.map(|length| "x".repeat(length)).join(" \r\n"));
        let mut lines = Lines::new(Path::new("t"), text.as_bytes());
        for (length, number) in lengths.into_iter().zip(1..) {
            let line = lines.next().unwrap().unwrap();
            assert_eq!((line.text.len(), line.number), (length, number));
            assert_eq!(line.is_ended, number < lengths.len());
        }
        assert!(lines.next().unwrap().is_none());
    }
}
