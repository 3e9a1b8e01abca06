//! Applying a unified diff to a source folder.
//!
//! A hunk in the wrong place would be a different fault, so nothing is guessed: all its context
//! must match, at the stated line or else at just one other.

mod parse;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use self::parse::{FilePatch, Hunk, Mark, Name};
use super::sources::SourceFolder;
use super::tree::confined;
use crate::text::{excerpt, without_bom};
use crate::{Error, Result};

/// The most parts of a name that are matched against the source folder.
const MAX_DEPTH: usize = 64;

/// Where a patch is written: a file of its own, or some lines into a manifest.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub(super) path: &'a Path,
    pub(super) lines_before: usize,
}

impl Origin<'_> {
    fn error(self, line: usize, problem: impl Into<String>, cure: impl Into<String>) -> Error {
        Error::at_line(self.path, self.lines_before + line, problem, cure)
    }
}

/// Makes the changes of `patch` in `folder`.
pub(super) fn apply(patch: &[u8], origin: Origin, folder: &mut SourceFolder) -> Result<()> {
    let files = parse::files(patch, origin)?;
    let mut targets = Vec::new();
    for file in &files {
        targets.push(existing_target(file, folder)?);
    }
    // A new file has no original to show how long the prefix of its name is, but the others do.
    let prefix = files.iter().zip(&targets).find_map(|(file, target)| {
        let name = file.new_name.path();
        let target = target.as_ref().filter(|target| name.ends_with(target))?;
        Some(name.iter().count() - target.iter().count())
    });
    for (file, target) in files.iter().zip(targets) {
        let name = target.or_else(|| new_target(file, prefix)).ok_or_else(|| {
            let name = if file.creates() { &file.new_name } else { &file.old_name };
            origin.error(
                file.line,
                format!("the source folder has no `{}`", excerpt(&name.text)),
                "end the name with the file's path in the source folder",
            )
        })?;
        let old = folder.read(&name)?.unwrap_or_default();
        let new = patched(&old, &name, &file.hunks, origin)?;
        let deleted = file.new_name.maybe_absent && new.is_empty();
        folder.change(&name, (!deleted).then(|| new.into()));
    }
    Ok(())
}

impl Name {
    fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.text))
    }
}

impl FilePatch<'_> {
    fn creates(&self) -> bool {
        self.old_name.maybe_absent
            && self.hunks.iter().all(|hunk| hunk.start == 0 && hunk.old().next().is_none())
    }
}

/// The file of `folder` that the longest tail of either name leads to. A file that the build
/// reads wins over one that it does not, such as the backup in `diff -u main.c.orig main.c`.
fn existing_target(file: &FilePatch, folder: &mut SourceFolder) -> Result<Option<PathBuf>> {
    if file.creates() {
        return Ok(None);
    }
    let mut tails = Vec::new();
    for name in [&file.old_name, &file.new_name] {
        let mut tail = PathBuf::new();
        for part in
            name.path().iter().rev().map_while(|part| confined(Path::new(part))).take(MAX_DEPTH)
        {
            tail = part.iter().chain(&tail).collect();
            tails.push(tail.clone());
        }
    }
    tails.sort_by_key(|tail| (!folder.is_in_use(tail), Reverse(tail.iter().count())));
    for tail in tails {
        if folder.read(&tail)?.is_some() {
            return Ok(Some(tail));
        }
    }
    Ok(None)
}

/// The name of the file that `file` creates, if that is what it does.
fn new_target(file: &FilePatch, prefix: Option<usize>) -> Option<PathBuf> {
    let name = file.creates().then(|| file.new_name.path())?;
    let prefix = prefix.unwrap_or(usize::from(name.starts_with("b")));
    confined(&name.iter().skip(prefix).collect::<PathBuf>())
        .filter(|name| name.file_name().is_some())
}

/// `old` after the hunks. Added lines end as the file's first line does.
fn patched(old: &[u8], name: &Path, hunks: &[Hunk], origin: Origin) -> Result<Vec<u8>> {
    let lines: Vec<_> = old.lines_with_terminator().collect();
    let crlf = lines.first().is_some_and(|line| line.ends_with(b"\r\n"));
    let line_end: &[u8] = if crlf { b"\r\n" } else { b"\n" };
    let mut new = Vec::with_capacity(old.len());
    let (mut done, mut shift) = (0, 0);
    for hunk in hunks {
        let start = hunk.place(&lines, done, shift, name, origin)?;
        shift = start.wrapping_sub(hunk.start);
        new.extend(lines[done..start].concat());
        done = start;
        for &(mark, text) in &hunk.lines {
            match mark {
                Mark::Keep => new.extend(lines[done]),
                Mark::Remove => {}
                Mark::Add => {
                    if new.last().is_some_and(|last| *last != b'\n') {
                        new.extend(line_end);
                    }
                    new.extend([text, line_end].concat());
                }
            }
            done += usize::from(mark != Mark::Add);
        }
    }
    new.extend(lines[done..].concat());
    // The last line keeps its lack of an end, so that a patch without effect gives equal bytes.
    if old.last().is_some_and(|last| *last != b'\n') && new.ends_with(line_end) {
        new.truncate(new.len() - line_end.len());
    }
    Ok(new)
}

impl Hunk<'_> {
    /// The lines that it expects to find.
    fn old(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().filter(|(mark, _)| *mark != Mark::Add).map(|(_, text)| *text)
    }

    /// The index in `lines` at which it applies, not before `done`. The hunk before it was found
    /// `shift` lines on (modulo the word size) from where it was stated.
    fn place(
        &self,
        lines: &[&[u8]],
        done: usize,
        shift: usize,
        name: &Path,
        origin: Origin,
    ) -> Result<usize> {
        let difference = |start: usize| {
            self.old()
                .zip(start..)
                .find(|&(text, at)| !lines.get(at).is_some_and(|l| same(l, text)))
        };
        let open = done..=lines.len();
        let stated = self.start.wrapping_add(shift);
        if open.contains(&stated) && difference(stated).is_none() {
            return Ok(stated);
        }
        let mut fits = open.filter(|&start| difference(start).is_none());
        let name = name.display();
        let problem = match (fits.next(), fits.next()) {
            (Some(start), None) => return Ok(start),
            (Some(first), Some(second)) => format!(
                "the hunk does not fit {name} where it says, but at both line {} and line {}",
                first + 1,
                second + 1
            ),
            (None, _) => match difference(stated.min(lines.len())) {
                Some((text, at)) if at < lines.len() => format!(
                    "the hunk does not fit {name}, whose line {} is `{}`, not `{}`{}",
                    at + 1,
                    excerpt(lines[at]),
                    excerpt(text),
                    if lines[at].trim_ascii() == text.trim_ascii() {
                        " (the indents differ)"
                    } else {
                        ""
                    }
                ),
                Some(_) => format!("the hunk does not fit {name}, which ends before it does"),
                None => format!("the hunk starts before the end of the previous one in {name}"),
            },
        };
        Err(origin.error(
            self.line,
            problem,
            "make the patch again, from the golden source as it is now",
        ))
    }
}

/// Editors and Git change line ends, trailing blanks and byte order marks unasked.
fn same(a: &[u8], b: &[u8]) -> bool {
    without_bom(a).trim_ascii_end() == without_bom(b).trim_ascii_end()
}
