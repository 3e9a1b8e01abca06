//! The header, records and strings that `.gcno` and `.gcda` files share.

use std::fmt;
use std::path::Path;

use nom::bytes::complete::{tag, take};
use nom::number::complete::le_u32;
use nom::{IResult, Parser};

use crate::{Error, Result};

pub(super) type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

/// The tag of the record that opens a function.
pub(super) const FUNCTION: u32 = 0x0100_0000;

const RELEASES: std::ops::RangeInclusive<u32> = 8..=16;

/// The release of GCC that wrote a file, such as `B22*` for 12.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Version([u8; 4]);

impl Version {
    /// Such as 12; 0 if the version is malformed.
    pub fn major(self) -> u32 {
        match self.0 {
            [tens @ b'A'..=b'Z', ones @ b'0'..=b'9', ..] => {
                u32::from(tens - b'A') * 10 + u32::from(ones - b'0')
            }
            _ => 0,
        }
    }

    /// The bytes in a record or string whose length field holds `length`.
    pub fn bytes(self, length: u32) -> usize {
        (length as usize).saturating_mul(if self.major() < 12 { 4 } else { 1 })
    }

    /// As many bytes as the length field before them says.
    pub fn sized(self, input: &[u8]) -> Parsed<'_, &[u8]> {
        le_u32.flat_map(|length| take(self.bytes(length))).parse(input)
    }

    /// Writes what [`Self::sized`] reads, padded to the unit of the length field.
    pub fn put_sized(self, output: &mut Vec<u8>, content: &[u8]) {
        let length = content.len().div_ceil(self.bytes(1)) as u32;
        output.extend(length.to_le_bytes());
        let end = output.len() + self.bytes(length);
        output.extend(content);
        output.resize(end, 0);
    }

    /// A string, without its terminator and padding.
    pub fn string(self, input: &[u8]) -> Parsed<'_, &[u8]> {
        let (rest, padded) = self.sized(input)?;
        Ok((rest, &padded[..memchr::memchr(0, padded).unwrap_or(padded.len())]))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (GCC {})", self.0.escape_ascii(), self.major())
    }
}

/// What ties a `.gcda` to its `.gcno`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub version: Version,
    /// Differs between compilations.
    pub stamp: u32,
}

/// What ties a function's counters to its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity {
    pub number: u32,
    pub checksums: [u32; 2],
}

/// The start of a function's record.
pub(super) fn identity(input: &[u8]) -> Parsed<'_, Identity> {
    (le_u32, le_u32, le_u32)
        .map(|(number, lines, graph)| Identity { number, checksums: [lines, graph] })
        .parse(input)
}

/// A file being parsed.
pub(super) struct File<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    /// `gcno` or `gcda`, which is also the magic word.
    pub kind: &'static str,
    /// How to get a sound file.
    pub cure: &'static str,
}

impl<'a> File<'a> {
    /// The header, and what follows it.
    pub fn header(&self) -> Result<(&'a [u8], Header)> {
        let (rest, header) = self.header_of_any_release()?;
        let version = header.version;
        if !RELEASES.contains(&version.major()) {
            let problem = format!("the format's version, {version}, is not supported");
            let cure = format!("compile with GCC {} to {}", RELEASES.start(), RELEASES.end());
            return Err(Error::in_file(self.path, problem, cure));
        }
        Ok((rest, header))
    }

    /// The same, taking an unknown release to write as the nearest known one does.
    pub fn header_of_any_release(&self) -> Result<(&'a [u8], Header)> {
        let magic: Vec<u8> = self.kind.bytes().rev().collect();
        let start: Parsed<_> = (tag(&magic[..]), le_u32, le_u32).parse(self.bytes);
        let Ok((rest, (_, version, stamp))) = start else {
            let problem = match self.bytes {
                [] => "the file is empty".to_owned(),
                bytes if bytes.starts_with(&magic) => return Err(self.damaged(bytes)),
                _ => format!("this is not a .{} file of a little-endian machine", self.kind),
            };
            return Err(Error::in_file(self.path, problem, self.cure));
        };
        let version = Version(version.to_be_bytes());
        // The .gcno's checksum is always 0, so there is nothing to compare the .gcda's with.
        let checksum: Parsed<_> = take(if version.major() < 12 { 0_usize } else { 4 }).parse(rest);
        let (rest, _) = checksum.map_err(|_| self.damaged(rest))?;
        Ok((rest, Header { version, stamp }))
    }

    /// The error for a fault at the start of `rest`, which runs to the end of the file.
    pub fn damaged(&self, rest: &[u8]) -> Error {
        let offset = self.bytes.len() - rest.len();
        let problem = format!("the file is cut short or damaged at byte {offset}");
        Error::in_file(self.path, problem, self.cure)
    }
}
