//! Patterns of file names, expanded in a [`FileTree`] as a shell would in the C locale.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::sources::simplified;
use super::words::Word;
use super::{Entry, FileTree};

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Byte(u8),
    /// `?`
    AnyByte,
    /// `*`
    AnyText,
}

/// The arguments that `word` becomes in the folder `workdir` of `tree`. There is no answer where
/// it depends on the shell or on files outside the tree: for `[..]`, `.*` and absolute patterns.
pub(crate) fn expand(word: &Word, tree: &FileTree, workdir: &Path) -> Option<Vec<BString>> {
    if !word.is_pattern {
        return Some(vec![word.text.clone()]);
    }
    let pattern = symbols(word)?;
    let from_top = |path: &[u8]| workdir.join(OsStr::from_bytes(path));
    simplified(&from_top(&word.text))?;
    let mut paths = vec![Vec::new()];
    for (depth, part) in pattern.split(|symbol| *symbol == Symbol::Byte(b'/')).enumerate() {
        paths.iter_mut().filter(|_| depth > 0).for_each(|path| path.push(b'/'));
        if let Some(name) = literal(part) {
            paths.iter_mut().for_each(|path| path.extend(&name));
        } else if part[0] == Symbol::Byte(b'.') {
            return None;
        } else {
            let mut longer = Vec::new();
            for path in paths {
                let Some(folder) = tree.resolve(&from_top(&path)) else { continue };
                let names = tree.below(&folder).map(|(name, _)| name.as_os_str().as_bytes());
                let shown = names.filter(|name| !name.contains(&b'/') && !name.starts_with(b"."));
                let matching = shown.filter(|name| matches(part, name));
                longer.extend(matching.map(|name| [&path, name].concat()));
            }
            paths = longer;
        }
    }
    paths.retain(|path| {
        let wants_folder = path.ends_with_str("/") || path.ends_with_str("/.");
        tree.resolve(&from_top(path)).is_some_and(|found| {
            !wants_folder || tree.get(&found).is_none_or(|entry| *entry == Entry::Folder)
        })
    });
    paths.sort();
    Some(if paths.is_empty() {
        vec![word.text.clone()]
    } else {
        paths.into_iter().map(BString::from).collect()
    })
}

fn symbols(word: &Word) -> Option<Vec<Symbol>> {
    let mut is_quoted = vec![false; word.text.len()];
    word.quoted.iter().for_each(|range| is_quoted[range.clone()].fill(true));
    let symbol = |(&byte, is_quoted): (&u8, bool)| match byte {
        b'*' if !is_quoted => Some(Symbol::AnyText),
        b'?' if !is_quoted => Some(Symbol::AnyByte),
        b'[' if !is_quoted => None,
        _ => Some(Symbol::Byte(byte)),
    };
    word.text.iter().zip(is_quoted).map(symbol).collect()
}

fn literal(part: &[Symbol]) -> Option<Vec<u8>> {
    part.iter()
        .map(|symbol| if let Symbol::Byte(byte) = symbol { Some(*byte) } else { None })
        .collect()
}

/// Whether `name` fits `pattern`, in which only `*` and `?` are special.
pub(super) fn matches_name(pattern: &str, name: &[u8]) -> bool {
    let symbol = |byte| match byte {
        b'*' => Symbol::AnyText,
        b'?' => Symbol::AnyByte,
        _ => Symbol::Byte(byte),
    };
    matches(&Vec::from_iter(pattern.bytes().map(symbol)), name)
}

fn matches(pattern: &[Symbol], name: &[u8]) -> bool {
    let (mut at, mut read) = (0, 0);
    // Only the latest `*` ever needs to take more.
    let mut retry = None;
    while read < name.len() {
        match pattern.get(at) {
            Some(Symbol::AnyText) => (at, retry) = (at + 1, Some((at + 1, read))),
            Some(&symbol) if symbol == Symbol::AnyByte || symbol == Symbol::Byte(name[read]) => {
                (at, read) = (at + 1, read + 1);
            }
            _ => {
                let Some((after_star, taken)) = retry else { return false };
                (at, read, retry) = (after_star, taken + 1, Some((after_star, taken + 1)));
            }
        }
    }
    pattern[at..].iter().all(|symbol| *symbol == Symbol::AnyText)
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::subject::scratch::{folder_with, shell};
    use crate::subject::volume::Volume;
    use crate::subject::words::{self, Dialect, Token};

    #[test]
    fn patterns_expand_as_in_the_shell() {
        let files = ["a", "aB", "ab", "a*", ".a", "b/a", "b/ab", "b.a/a", "b/b/a", "B"];
        let paths = files.map(|name| format!("top/here/{name}"));
        let folder = folder_with(&paths.each_ref().map(|path| (path.as_str(), "")));
        shell(folder.path(), "ln -s b top/here/ba");
        let mut tree = FileTree::default();
        Volume::Disk.copy_into(&folder.path().join("top"), &mut tree, Path::new("")).unwrap();

        let pieces = ["a", "b", "*", "*", "?", "/", ".", "'*'", "../here/", "b/"];
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let (mut script, mut expected) = (String::new(), Vec::new());
        while expected.len() < 2000 {
            let line: String =
                (0..rng.random_range(1..6)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
            let tokens = words::split(line.as_bytes(), Dialect::Sir).unwrap();
            let [Token::Argument(word)] = &tokens[..] else { panic!("{line} is one word") };
            // Shells differ on whether they keep a doubled slash.
            if let Some(args) = expand(word, &tree, Path::new("here"))
                && !line.contains("//")
            {
                script += &format!("echo {line}\n");
                expected.push((line, bstr::join(" ", args)));
            }
        }
        std::fs::write(folder.path().join("script"), script).unwrap();
        let output = shell(folder.path(), "cd top/here; LC_ALL=C sh ../../script");
        assert_eq!(output.lines().count(), expected.len());
        assert!(expected.iter().filter(|(_, args)| args.contains(&b' ')).count() > 100);
        for (printed, (line, args)) in output.lines().zip(&expected) {
            assert_eq!(printed.as_bstr(), args.as_bstr(), "{line}");
        }
    }
}
