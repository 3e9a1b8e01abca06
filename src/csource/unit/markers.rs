//! Line markers, such as `# 12 "file" 1 3`, which tell where preprocessed text came from.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::{char, u32 as number};
use nom::combinator::verify;
use nom::multi::many0;
use nom::number::complete::u8 as any_byte;
use nom::sequence::{delimited, preceded};

pub(super) struct Marker<'a> {
    /// The number of the next line.
    pub line: u32,
    pub file: Vec<u8>,
    pub flags: Vec<u32>,
    /// All that follows the file's name.
    after_file: &'a [u8],
}

/// Reads the marker that `text` starts with.
pub(super) fn marker(text: &[u8]) -> Option<Marker<'_>> {
    let plain = verify(any_byte::<_, ()>, |byte| !b"\"\n".contains(byte));
    let escaped = preceded(char('\\'), alt((char('n').map(|_| b'\n'), any_byte)));
    let name = delimited(tag(" \""), many0(alt((escaped, plain))), char('"'));
    let (after_file, (line, file)) = (preceded(tag("# "), number), name).parse(text).ok()?;
    let (_, flags) = many0(preceded(char::<_, ()>(' '), number)).parse(after_file).ok()?;
    Some(Marker { line, file, flags, after_file })
}

impl Marker<'_> {
    /// Its file, unless it names the compiler's folder or something like `<built-in>`.
    fn path(&self) -> Option<PathBuf> {
        let is_file = !matches!(self.file[..], [] | [b'<', .., b'>'] | [.., b'/']);
        is_file.then(|| OsString::from_vec(self.file.clone()).into())
    }
}

/// The files that the markers of `text` name.
pub(crate) fn marked_files(text: &[u8]) -> BTreeSet<PathBuf> {
    text.lines().filter_map(|row| marker(row)?.path()).collect()
}

/// `text` with each marker's file called what `name` makes of it.
pub(crate) fn with_marked_files(text: &[u8], name: impl Fn(&Path) -> PathBuf) -> Vec<u8> {
    let (mut renamed, mut names) = (Vec::with_capacity(text.len()), HashMap::new());
    for row in text.lines_with_terminator() {
        let Some((path, marker)) = marker(row).and_then(|it| Some((it.path()?, it))) else {
            renamed.extend(row);
            continue;
        };
        let quoted = names.entry(path).or_insert_with_key(|path| {
            let name = name(path).into_os_string().into_vec();
            name.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n")
        });
        let start = format!("# {} \"", marker.line);
        renamed.extend([start.as_bytes(), quoted, b"\"", marker.after_file].concat());
    }
    renamed
}
