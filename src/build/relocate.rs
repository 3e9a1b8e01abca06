//! Repeating a recorded compile in a copy of the source folder that lies elsewhere.
//!
//! The compiler must read the copy, yet `__FILE__` must say what it said under the command.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use bstr::ByteSlice;
use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::{char, one_of, space0};
use nom::combinator::opt;

use super::names::TOP;

/// The options that change `__FILE__`.
const MAPS: [&str; 2] = ["-fmacro-prefix-map=", "-ffile-prefix-map="];

/// The flag that makes `__FILE__` say [`TOP`] for `top`. A later map wins over it.
pub(super) fn prefix_map(top: &Path) -> OsString {
    OsString::from_iter([MAPS[0].as_ref(), top.as_os_str(), "=".as_ref(), OsStr::new(TOP)])
}

/// Recorded `words`, for a source folder at `top`.
pub(super) fn words(words: impl IntoIterator<Item = OsString>, top: &Path) -> Vec<OsString> {
    let mut moved = vec![prefix_map(top)];
    let top = top.as_os_str().as_encoded_bytes();
    for word in words {
        let bytes = word.as_encoded_bytes();
        if let Some(map) = MAPS.iter().find_map(|option| moved_map(option, bytes, top)) {
            // The recorded map still serves the names in `#line` directives.
            moved.extend([word, OsString::from_vec(map)]);
        } else if bytes.starts_with(b"-D") && !bytes.ends_with(b".h\"") && !bytes.ends_with(b".h>")
        {
            // Unless it names a header to include, the program may use the path as it runs.
            moved.push(word);
        } else {
            moved.push(OsString::from_vec(replace_folder(bytes, TOP.as_bytes(), top)));
        }
    }
    moved
}

/// The map that does to the files at `top` what `word` did to those at [`TOP`].
fn moved_map(option: &str, word: &[u8], top: &[u8]) -> Option<Vec<u8>> {
    let (old, new) = word.strip_prefix(option.as_bytes())?.rsplit_once_str("=")?;
    let (below, above) = match old.strip_prefix(TOP.as_bytes()) {
        Some(below) => (below, &b""[..]),
        None => (&b""[..], TOP.as_bytes().strip_prefix(old)?),
    };
    Some([option.as_bytes(), top, below, b"=", new, above].concat())
}

/// `text` with its `#include` lines leading into `top` instead of `old`, if it has any such.
pub(super) fn includes(text: &[u8], old: &Path, top: &Path) -> Option<Vec<u8>> {
    let [old, top] = [old, top].map(|path| path.as_os_str().as_encoded_bytes());
    text.find(old)?;
    let line = |line: &[u8]| {
        let directive = (space0::<_, ()>, char('#'), space0, tag("include"), opt(tag("_next")));
        match (directive, space0, one_of("\"<")).parse(line) {
            Ok(_) => replace_folder(line, old, top),
            Err(_) => line.to_vec(),
        }
    };
    Some(Vec::from_iter(text.lines_with_terminator().flat_map(line))).filter(|moved| moved != text)
}

/// `text` with `new` wherever it names the folder `old`, and not just a path that contains that.
pub(super) fn replace_folder(text: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    let (mut replaced, mut done) = (Vec::new(), 0);
    for start in text.find_iter(old) {
        // An option such as `-I` may come right before a path, but no folder may.
        let before = text[..start].iter().rfind(|byte| !is_in_name(byte));
        let is_inside = before == Some(&b'/') && text[start - 1] != b'/';
        if !is_inside && !text.get(start + old.len()).is_some_and(is_in_name) {
            replaced.extend([&text[done..start], new].concat());
            done = start + old.len();
        }
    }
    [&replaced, &text[done..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_the_compiler_opens_are_moved() {
        let recorded = "-I/tmp/faultlab /tmp/faultlab/a.c /tmp/faultlab-x /var/tmp/faultlab \
            -DDATA=\"/tmp/faultlab/d\" -DH=\"/tmp/faultlab/c.h\" -ffile-prefix-map=/tmp=x";
        let moved = words(recorded.split(' ').map(Into::into), Path::new("/new"));
        let expected = "-fmacro-prefix-map=/new=/tmp/faultlab -I/new /new/a.c /tmp/faultlab-x \
            /var/tmp/faultlab -DDATA=\"/tmp/faultlab/d\" -DH=\"/new/c.h\" -ffile-prefix-map=/tmp=x \
            -ffile-prefix-map=/new=x/faultlab";
        assert_eq!(moved, Vec::from_iter(expected.split(' ')));
    }
}
