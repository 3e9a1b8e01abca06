//! Giving the sources in a `.gcno` file the names under which they are to be reported.
//!
//! This cannot be done to gcov's text. By then gcov has merged the files of one spelling, though
//! they lie in different folders, and has taken `link/..` for the folder that holds the link.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

use bstr::ByteSlice;
use nom::Parser;
use nom::combinator::{cond, recognize, verify};
use nom::multi::many0;
use nom::number::complete::le_u32;
use nom::sequence::preceded;

use super::notes::{CURE, LINES};
use super::record::{self, FUNCTION, Parsed, Version, identity};
use crate::Result;
use crate::error::IoContext;

/// A `#line` directive may give any number, and gcov prints every line before it.
const MOST_LINES: u32 = 1 << 24;

/// The `.gcno` file `bytes`, from `path`, with each source called what `name` makes of the
/// compiler's folder and its spelling. It still fits its `.gcda` files, for [`super::Notes`] and for gcov.
pub fn rename_sources(
    path: &Path,
    bytes: &[u8],
    name: impl Fn(&Path, &Path) -> PathBuf,
) -> Result<Vec<u8>> {
    let file = record::File { path, bytes, kind: "gcno", cure: CURE };
    // gcov serves the releases that we cannot read, and needs the names all the more.
    let (input, header) = file.header_of_any_release()?;
    let version = header.version;
    let folder = cond(version.major() >= 9, |input| version.string(input));
    let (mut input, (folder, _)) =
        (folder, le_u32).parse(input).map_err(|_| file.damaged(input))?;
    let as_path = |bytes| Path::new(OsStr::from_bytes(bytes));

    let mut renamed = bytes[..bytes.len() - input.len()].to_vec();
    let mut names = HashMap::new();
    while !input.is_empty() {
        let mut record = (le_u32, |input| version.sized(input));
        let (rest, (tag, mut body)) = record.parse(input).map_err(|_| file.damaged(input))?;
        let mut new_body = Vec::new();
        while let Ok((after, (before, spelt))) = next_name(version, tag, body, new_body.is_empty())
        {
            let new = (names.entry(spelt))
                .or_insert_with(|| name(as_path(folder.unwrap_or_default()), as_path(spelt)));
            new_body.extend(before);
            version.put_sized(&mut new_body, &[new.as_os_str().as_bytes(), b"\0"].concat());
            body = after;
        }
        new_body.extend(body);
        renamed.extend(tag.to_le_bytes());
        version.put_sized(&mut renamed, &new_body);
        input = rest;
    }
    Ok(renamed)
}

/// In what is left of a record, the bytes before the next source's name, and that name.
fn next_name(
    version: Version,
    tag: u32,
    input: &[u8],
    is_first: bool,
) -> Parsed<'_, (&[u8], &[u8])> {
    let string = |input| version.string(input);
    let name = verify(string, |name: &[u8]| !name.is_empty());
    match tag {
        FUNCTION if is_first => (recognize((identity, string, le_u32)), name).parse(input),
        LINES => {
            // The block's number or the last file's lines, and then a zero.
            let lines = many0(verify(le_u32, |&line| line != 0));
            (recognize((cond(is_first, le_u32), lines, le_u32)), name).parse(input)
        }
        _ => Err(nom::Err::Error(())),
    }
}

/// The highest line with code in each source of the `.gcno` file `bytes`, as far as it can be read.
pub(crate) fn last_lines(path: &Path, bytes: &[u8]) -> BTreeMap<PathBuf, u32> {
    let mut last = BTreeMap::<PathBuf, u32>::new();
    // gcov serves the releases that we cannot read, so this looks at no more than it must.
    let file = record::File { path, bytes, kind: "gcno", cure: CURE };
    let Ok((input, header)) = file.header_of_any_release() else { return last };
    let version = header.version;
    let start = (cond(version.major() >= 9, |input| version.string(input)), le_u32);
    let records = preceded(start, many0((le_u32, |input| version.sized(input)))).parse(input);
    for (_, mut body) in
        records.map_or(Vec::new(), |it| it.1).into_iter().filter(|it| it.0 == LINES)
    {
        let mut is_first = true;
        while let Ok((rest, (_, name))) = next_name(version, LINES, body, is_first) {
            let lines = rest.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            let known = last.entry(OsStr::from_bytes(name).into()).or_default();
            *known = lines.take_while(|&line| line != 0).fold(*known, u32::max);
            (body, is_first) = (rest, false);
        }
    }
    last
}

/// Makes the source `name` in `folder` at least `lines` long, creating it if need be. gcov lists
/// only the lines that it finds, and a `#line` directive may name any file and any line.
pub fn pad_source(folder: &Path, name: &Path, lines: u32) -> Result<()> {
    let path = folder.join(name);
    let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
    // Nothing is written through a link.
    let is_plain = |part: &Path| !folder.join(part).is_symlink() && !folder.join(part).is_file();
    if !is_inside || path.is_symlink() || path.is_dir() || !name.ancestors().skip(1).all(is_plain) {
        return Ok(());
    }
    let present = ByteSlice::lines(&fs::read(&path).unwrap_or_default()[..]).count();
    let missing = (lines.min(MOST_LINES) as usize).saturating_sub(present);
    if missing == 0 {
        return Ok(());
    }
    let pad = || {
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut file = File::options().append(true).create(true).open(&path)?;
        // One more, in case the last line has no end.
        file.write_all(&b"\n".repeat(missing + 1))?;
        // Or gcov would warn that the source is newer than its notes.
        file.set_modified(UNIX_EPOCH)
    };
    pad().cannot("write", &path)
}
