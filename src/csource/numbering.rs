//! The file and line under which the compiler reports each line of a source with `#line` directives.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;

use super::condition::Switches;
use super::lexer::TokenKind;
use super::preprocess::{Lexed, Word};
use crate::spectra::Location;
use crate::subject::sources::simplified;

/// A `#line` directive.
pub(super) struct Renumbering {
    /// The line after it, as an editor counts.
    next: u32,
    /// What it calls that line.
    number: u32,
    file: Option<String>,
}

/// How the lines of one file are reported.
pub(crate) struct Numbering {
    /// The first line of each stretch, as an editor counts and as it is reported.
    stretches: Vec<(u32, Location)>,
}

impl Renumbering {
    /// Reads the words after `#`: those of `#line 7 "a.y"`, or of its short form `# 7 "a.y"`.
    pub fn read(words: &[Word<'_>]) -> Option<Self> {
        let operands = &words[usize::from(words.first()?.is("line"))..];
        let number = match operands.first()? {
            word if word.is("__LINE__") => word.line,
            word => word.text.to_str().ok()?.parse().ok()?,
        };
        let file = operands.get(1).filter(|word| word.kind == TokenKind::String).and_then(|word| {
            let name = word.text.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
            Some(name.to_str_lossy().replace("\\\"", "\"").replace("\\\\", "\\"))
        });
        Some(Self { next: words.last()?.line.saturating_add(1), number, file })
    }
}

/// The directives of `text`, but for those that can never be active.
fn directives(text: &[u8]) -> Vec<Renumbering> {
    Lexed::new(text).activate(&Switches::new()).renumberings
}

/// Whether `text` has a `#line` directive.
pub(crate) fn is_renumbered(text: &[u8]) -> bool {
    !directives(text).is_empty()
}

impl Numbering {
    /// That of the file at `path`, in a program whose reports name the files in `reported`.
    pub fn of(path: &str, text: &[u8], reported: &BTreeSet<&str>) -> Self {
        Self::new(path, &directives(text), reported)
    }

    pub(super) fn new(path: &str, directives: &[Renumbering], reported: &BTreeSet<&str>) -> Self {
        let mut file = path.to_owned();
        let mut stretches = vec![(1, Location { file: file.clone(), line: 1 })];
        for directive in directives {
            if let Some(spelt) = &directive.file {
                file = meant(path.as_ref(), spelt, reported);
            }
            stretches
                .push((directive.next, Location { file: file.clone(), line: directive.number }));
        }
        Self { stretches }
    }

    /// Where `line` is reported.
    pub fn place(&self, line: u32) -> Location {
        let after = self.stretches.partition_point(|(first, _)| *first <= line);
        let (first, start) = &self.stretches[after.saturating_sub(1)];
        let line = start.line.wrapping_add(line.wrapping_sub(*first));
        Location { file: start.file.clone(), line }
    }
}

/// The reported file that a directive in the file at `path` calls `spelt`. The name starts where
/// the compiler ran, which is not known here: most likely beside the file, or above it.
fn meant(path: &Path, spelt: &str, reported: &BTreeSet<&str>) -> String {
    let from = |folder: &Path| reported.get(simplified(&folder.join(spelt))?.to_str()?);
    let likeness = |name: &str| {
        name.rsplit('/').zip(spelt.rsplit('/')).take_while(|(own, other)| own == other).count()
    };
    let most_alike = || reported.iter().filter(|it| likeness(it) > 0).max_by_key(|it| likeness(it));
    path.ancestors().skip(1).find_map(from).or_else(most_alike).map_or(spelt, |it| it).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_the_active_directives() {
        let text = b"a\n#line 100 \"g.y\"\nb\n#if 0\n#line 5\n#endif\nc\n# 7 \"../x/h.y\" 1\nd\n#line 20\ne";
        let numbering = Numbering::of("src/p.c", text, &["src/g.y", "g.y", "lib/x/h.y"].into());
        let places = [1, 3, 7, 9, 11].map(|line| numbering.place(line).to_string());
        assert_eq!(
            places,
            ["src/p.c:1", "src/g.y:100", "src/g.y:104", "lib/x/h.y:7", "lib/x/h.y:20"]
        );
    }
}
