//! A change within one line, told by its position, so that it holds none of the source.

use std::ops::Range;
use std::str::Utf8Chunk;

use bstr::ByteSlice;

use super::lexer::{is_word, line_starts};
use crate::spectra::Location;

/// Stands in a template for the text that is replaced.
const OLD_TEXT: &str = "{}";

/// Replaces some bytes of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// The line.
    pub location: Location,
    /// Its bytes, from 0.
    pub columns: Range<usize>,
    /// The new text, in which `{}` stands for the old.
    pub template: String,
}

impl Edit {
    /// What it replaces in `file`, unless that has no such line or the line is too short.
    pub fn old_text<'a>(&self, file: &'a [u8]) -> Option<&'a [u8]> {
        Some(&file[self.bytes(file)?])
    }

    /// `file` with the change made, unless it has no such line or the line is too short.
    pub fn apply(&self, file: &[u8]) -> Option<Vec<u8>> {
        Some(splice(file, self.bytes(file)?, &self.template))
    }

    fn bytes(&self, file: &[u8]) -> Option<Range<usize>> {
        let start = *line_starts(file).get((self.location.line as usize).checked_sub(1)?)?;
        let length = file[start..].find_byteset("\r\n").unwrap_or(file.len() - start);
        (self.columns.end <= length).then(|| start + self.columns.start..start + self.columns.end)
    }
}

/// `template` with `old` in it.
fn filled(template: &str, old: &[u8]) -> Vec<u8> {
    template.as_bytes().replace(OLD_TEXT, old)
}

/// A change in words, such as "changing `>` to `>=`".
pub(crate) fn describe(old: &[u8], template: &str) -> String {
    match template {
        "" => format!("removing `{}`", shown(old)),
        _ => format!("changing `{}` to `{}`", shown(old), shown(&filled(template, old))),
    }
}

/// A byte that is not UTF-8 is written as C would, so that two such bytes can be told apart.
fn shown(text: &[u8]) -> String {
    let chunk = |it: Utf8Chunk<'_>| format!("{}{}", it.valid(), it.invalid().escape_ascii());
    text.utf8_chunks().map(chunk).collect()
}

/// `text` with a template in the place of some bytes. A blank keeps tokens from running together,
/// or `a**p` would become the start of a comment.
pub(crate) fn splice(text: &[u8], bytes: Range<usize>, template: &str) -> Vec<u8> {
    let is_sign = |byte| b"+-*/%&|^<>=!".contains(&byte);
    let mut result = text[..bytes.start].to_vec();
    for piece in [&filled(template, &text[bytes.clone()])[..], &text[bytes.end..]] {
        if let (Some(&left), Some(&right)) = (result.last(), piece.first())
            && ((is_word(left) && is_word(right)) || (is_sign(left) && is_sign(right)))
        {
            result.push(b' ');
        }
        result.extend(piece);
    }
    result
}
