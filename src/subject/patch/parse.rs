//! The syntax of unified diffs.

use std::iter::Peekable;

use bstr::ByteSlice;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag};
use nom::character::complete::{char, space1, usize as number};
use nom::combinator::opt;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use super::Origin;
use crate::Result;
use crate::subject::words::{Refusal, c_text};
use crate::text::{self, excerpt};

const REMAKE: &str = "make the patch again with `diff -u` or `git diff`";

/// The changes to one file.
pub(super) struct FilePatch<'a> {
    /// The patch's line that starts them.
    pub(super) line: usize,
    pub(super) old_name: Name,
    pub(super) new_name: Name,
    pub(super) hunks: Vec<Hunk<'a>>,
}

/// A file as one side of the diff names it.
pub(super) struct Name {
    pub(super) text: Vec<u8>,
    /// Whether it is `/dev/null` or dated to the start of 1970, as `diff -N` marks an absent file.
    /// Reproducible builds give real files that date too.
    pub(super) maybe_absent: bool,
}

/// A run of changed lines with their context.
pub(super) struct Hunk<'a> {
    /// The patch's line that starts it.
    pub(super) line: usize,
    /// How many lines of the old file come before it.
    pub(super) start: usize,
    pub(super) lines: Vec<(Mark, &'a [u8])>,
}

/// What a hunk does with a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Keep,
    Remove,
    Add,
}

/// The files that `patch` changes. Text around them, such as a commit's message, is skipped.
pub(super) fn files<'a>(patch: &'a [u8], origin: Origin) -> Result<Vec<FilePatch<'a>>> {
    let mut files: Vec<FilePatch> = Vec::new();
    let mut lines = text::lines(origin.path, patch)?.zip(1..).peekable();
    // Whether only blank lines have come since a hunk ended.
    let mut after_hunk = false;
    while let Some((text, line)) = lines.next() {
        let new_name = lines.peek().and_then(|(next, _)| name("+++", next).ok());
        if let (Ok((_, old_name)), Some((_, new_name))) = (name("---", text), new_name) {
            lines.next();
            files.push(FilePatch { line, old_name, new_name, hunks: Vec::new() });
            after_hunk = false;
        } else if text.starts_with(b"@@") {
            let file = files.last_mut().ok_or_else(|| {
                let cure = "put the lines `--- FILE` and `+++ FILE` before it";
                origin.error(line, "the hunk names no file", cure)
            })?;
            file.hunks.push(hunk(text, line, &mut lines, origin)?);
            after_hunk = true;
        } else if ["rename from ", "copy from ", "GIT binary patch"]
            .iter()
            .any(|s| text.starts_with_str(s))
        {
            let cure = "use `git diff --no-renames --text`, or give the version as a `folder`";
            return Err(origin.error(line, "renames and binary changes are not applied", cure));
        } else if text.trim_ascii_end() == b"--" {
            // The signature of `git format-patch` follows.
            after_hunk = false;
        } else if !text.trim_ascii().is_empty() && !text.starts_with(b"\\") {
            if after_hunk && matches!(text[0], b' ' | b'+' | b'-') {
                let problem = "the hunk has more lines than its `@@` line says";
                return Err(origin.error(
                    line,
                    problem,
                    format!("correct the counts, or {REMAKE}"),
                ));
            }
            after_hunk = false;
        }
    }
    match files.iter().find(|file| file.hunks.is_empty()) {
        Some(file) => Err(origin.error(file.line, "no `@@` line follows the file's name", REMAKE)),
        None if files.is_empty() => {
            let problem = "this is not a unified diff: no lines start with `---` and `+++`";
            Err(origin.error(1, problem, format!("remove any indent, or {REMAKE}")))
        }
        None => Ok(files),
    }
}

/// The name on a `---` or `+++` line, without the time that may follow it.
fn name<'a>(sign: &'static str, line: &'a [u8]) -> IResult<&'a [u8], Name, Refusal> {
    let quoted = delimited(char('"'), c_text("\"\\"), char('"'));
    let bare = is_not("\t").map(|name: &[u8]| name.trim_ascii_end().to_vec());
    let epoch = opt(alt((tag("\t1970-01-01 "), tag("\t1969-12-31 "))));
    preceded((tag(sign), space1), (alt((quoted, bare)), epoch))
        .map(|(name, epoch)| {
            let maybe_absent = epoch.is_some() || name == b"/dev/null";
            Name { text: name, maybe_absent }
        })
        .parse(line)
}

/// The old start, the old length and the new length on a `@@` line.
fn ranges(line: &[u8]) -> IResult<&[u8], (usize, usize, usize), ()> {
    let range = |sign| (preceded((space1, char(sign)), number), opt(preceded(char(','), number)));
    delimited(tag("@@"), (range('-'), range('+')), (space1, tag("@@")))
        .map(|((start, old), (_, new))| (start, old.unwrap_or(1), new.unwrap_or(1)))
        .parse(line)
}

fn hunk<'a>(
    header: &[u8],
    line: usize,
    rest: &mut Peekable<impl Iterator<Item = (&'a [u8], usize)>>,
    origin: Origin,
) -> Result<Hunk<'a>> {
    let Ok((_, (first, mut old, mut new))) = ranges(header) else {
        let problem = format!("`{}` is not of the form `@@ -12,7 +12,7 @@`", excerpt(header));
        return Err(origin.error(line, problem, REMAKE));
    };
    // An empty range gives the line before it.
    let start = if old == 0 { first } else { first.saturating_sub(1) };
    let mut lines = Vec::new();
    while old > 0 || new > 0 {
        let (mark, text) = match rest.next().map(|(text, _)| text) {
            Some([b'\\', ..]) => continue,
            // Editors strip the blank that marks an empty line as context.
            Some(text @ []) | Some([b' ', text @ ..]) if old > 0 && new > 0 => (Mark::Keep, text),
            Some([b'-', text @ ..]) if old > 0 => (Mark::Remove, text),
            Some([b'+', text @ ..]) if new > 0 => (Mark::Add, text),
            _ => {
                return Err(origin.error(
                    line,
                    "the hunk's lines do not add up to the counts on its `@@` line",
                    format!(
                        "start each with a blank, `-` or `+` and correct the counts, or {REMAKE}"
                    ),
                ));
            }
        };
        old -= usize::from(mark != Mark::Add);
        new -= usize::from(mark != Mark::Remove);
        lines.push((mark, text));
    }
    Ok(Hunk { line, start, lines })
}
