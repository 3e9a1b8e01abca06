//! The tokens of a preprocessed unit, with their origins and their matching brackets.

use std::iter;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use nom::Parser;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{char, u32 as number};
use nom::combinator::{opt, rest};
use nom::sequence::preceded;

use super::markers::{Marker, marker};
use crate::csource::{self, TokenKind};
use crate::spectra::Location;

pub(crate) const ATTRIBUTES: &str = "__attribute__ __attribute _Alignas";

/// Consecutive tokens, by their places in a [`Code`].
pub(crate) type Span = Range<usize>;

pub(crate) struct Code<'a> {
    text: &'a [u8],
    words: Vec<Word>,
    files: Vec<String>,
}

struct Word {
    kind: TokenKind,
    bytes: Range<usize>,
    file: usize,
    line: u32,
    /// The file that holds it, which `#line` does not change.
    holder: usize,
    /// Text that a system macro puts into the subject's file is the subject's.
    in_system_header: bool,
    /// The matching bracket, or the token itself.
    partner: usize,
}

// A line marker's flags.
const ENTERS: u32 = 1;
const RETURNS: u32 = 2;
const SYSTEM: u32 = 3;

impl<'a> Code<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut code = Self { text, words: Vec::new(), files: vec![String::new()] };
        let (mut includes, mut open) = (Vec::new(), Vec::<usize>::new());
        // What turns a line of the text into a line of the current file.
        let mut shift = 0u32;
        for token in csource::tokens(text).filter(csource::Token::is_code) {
            if token.kind == TokenKind::Directive
                && let Some(Marker { line, file, flags, .. }) = marker(&text[token.range.start..])
            {
                let start = location(&file, line);
                shift = start.line.wrapping_sub(token.line).wrapping_sub(1);
                code.files.push(start.file);
                match flags.first() {
                    Some(&ENTERS) => includes.push((code.files.len() - 1, flags.contains(&SYSTEM))),
                    Some(&RETURNS) => _ = includes.pop(),
                    _ => {}
                }
            }
            if token.in_directive {
                continue;
            }
            let here = code.words.len();
            let mut partner = here;
            match &text[token.range.clone()] {
                b"(" | b"[" | b"{" => open.push(here),
                b")" | b"]" | b"}" => {
                    if let Some(opener) = open.pop() {
                        (code.words[opener].partner, partner) = (here, opener);
                    }
                }
                _ => {}
            }
            code.words.push(Word {
                kind: token.kind,
                bytes: token.range,
                file: code.files.len() - 1,
                line: token.line.wrapping_add(shift),
                // The first marker names the unit's source.
                holder: includes.last().map_or(1.min(code.files.len() - 1), |it| it.0),
                in_system_header: includes.last().is_some_and(|it| it.1),
                partner,
            });
        }
        code
    }

    pub fn all(&self) -> Span {
        0..self.words.len()
    }

    /// A token's text; empty past the end.
    pub fn word(&self, at: usize) -> &'a [u8] {
        self.words.get(at).map_or(&[], |word| &self.text[word.bytes.clone()])
    }

    /// The text of the token before; empty at the start.
    pub fn before(&self, at: usize) -> &'a [u8] {
        self.word(at.wrapping_sub(1))
    }

    /// Whether a token is one of the blank-separated `words`.
    pub fn is_among(&self, at: usize, words: &str) -> bool {
        words.split(' ').any(|word| word.as_bytes() == self.word(at))
    }

    pub fn is_identifier(&self, at: usize) -> bool {
        self.words.get(at).is_some_and(|word| word.kind == TokenKind::Identifier)
    }

    pub fn is_punctuator(&self, at: usize) -> bool {
        self.words.get(at).is_some_and(|word| word.kind == TokenKind::Punctuator)
    }

    pub fn kind(&self, at: usize) -> TokenKind {
        self.words[at].kind
    }

    /// Whether a token closes parentheses that may hold a function's parameters.
    pub fn ends_parameters(&self, at: usize) -> bool {
        self.word(at) == b")" && !self.is_among(self.partner(at).wrapping_sub(1), ATTRIBUTES)
    }

    /// Whether a token binds less tightly than `||`.
    pub fn is_separator(&self, at: usize) -> bool {
        match self.word(at) {
            b"," | b";" | b"?" | b":" => true,
            b"==" | b"!=" | b"<=" | b">=" => false,
            word => word.ends_with(b"=") && self.is_punctuator(at),
        }
    }

    pub fn in_system_header(&self, at: usize) -> bool {
        self.words[at].in_system_header
    }

    /// The matching bracket, or the token itself.
    pub fn partner(&self, at: usize) -> usize {
        self.words.get(at).map_or(at, |word| word.partner)
    }

    /// What follows a token, or the whole group that it opens.
    pub fn after(&self, at: usize) -> usize {
        self.partner(at).max(at) + 1
    }

    /// The contents of the group that a token opens; empty if it opens none.
    pub fn inside(&self, at: usize) -> Span {
        at + 1..self.partner(at).max(at + 1)
    }

    /// The tokens of `span` that none of its brackets encloses, without the closing brackets.
    pub fn outermost(&self, span: Span) -> impl Iterator<Item = usize> {
        iter::successors(Some(span.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < span.end)
    }

    /// The pieces of `span` between the outermost tokens that are separators.
    pub fn split(&self, span: Span, is_separator: impl Fn(usize) -> bool) -> Vec<Span> {
        let ends = self.outermost(span.clone()).filter(|&at| is_separator(at)).chain([span.end]);
        let mut start = span.start;
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end).collect()
    }

    pub fn location(&self, at: usize) -> Location {
        Location { file: self.files[self.words[at].file].clone(), line: self.words[at].line }
    }

    /// The file in which a token was written, whatever `#line` says.
    pub fn holder(&self, at: usize) -> &str {
        &self.files[self.words[at].holder]
    }

    /// All that the line markers name.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    pub fn is_on_line_of(&self, at: usize, other: usize) -> bool {
        let place = |at: usize| (self.words[at].line, &self.files[self.words[at].file]);
        place(at) == place(other)
    }

    /// Those of a span that is not empty.
    pub fn bytes(&self, span: &Span) -> Range<usize> {
        self.words[span.start].bytes.start..self.words[span.end - 1].bytes.end
    }

    /// The span's text on one line.
    pub fn spelling(&self, span: Span) -> BString {
        let mut text = BString::default();
        for at in span.clone() {
            if at > span.start && self.follows_gap(at) {
                text.push(b' ');
            }
            text.extend(self.word(at));
        }
        text
    }

    /// Whether anything lies between a token and the one before.
    pub fn follows_gap(&self, at: usize) -> bool {
        self.words[at - 1].bytes.end < self.words[at].bytes.start
    }
}

/// Reads GCC's `file:12:5: error: message`.
pub(crate) fn error_in(row: &[u8]) -> Option<(Location, &[u8])> {
    let counted = || preceded(char::<_, ()>(':'), number);
    let mut parser = (take_until(":"), counted(), opt(counted()), preceded(tag(": error: "), rest));
    let (_, (file, line, _, message)) = parser.parse(row).ok()?;
    Some((location(file, line), message))
}

/// The file is named as gcov names it, without `.` and `folder/..`.
fn location(file: &[u8], line: u32) -> Location {
    let file = file.to_str_lossy();
    let mut parts: Vec<&str> = Vec::new();
    for part in file.split('/').filter(|&part| part != ".") {
        if part == ".." && parts.last().is_some_and(|last| !matches!(*last, ".." | "")) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    Location { file: parts.join("/"), line }
}
