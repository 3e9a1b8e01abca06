//! Which of a version's files count for coverage.

use std::path::Path;

use super::glob;

/// Patterns on paths from the source folder. By default every file counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// If there are any, a file must match one.
    pub include: Vec<String>,
    /// It must match none of these.
    pub exclude: Vec<String>,
}

impl Scope {
    /// Whether there are no patterns.
    pub fn is_everything(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    /// Whether the file at `path` counts. With any pattern, none outside the source folder does.
    pub fn covers(&self, path: &Path) -> bool {
        let names: Vec<_> = path.iter().map(|name| name.as_encoded_bytes()).collect();
        let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, &names));
        self.is_everything()
            || (path.is_relative()
                && (self.include.is_empty() || any(&self.include))
                && !any(&self.exclude))
    }
}

/// Whether `pattern` matches the path of these `names`, or a folder that holds it.
fn matches(pattern: &str, names: &[&[u8]]) -> bool {
    // For each number of names, whether the parts so far can stand for that many.
    let mut reached = vec![false; names.len() + 1];
    reached[0] = true;
    for part in pattern.split('/').filter(|part| !["", "."].contains(part)) {
        if part == "**" {
            (1..reached.len()).for_each(|count| reached[count] |= reached[count - 1]);
        } else {
            for (count, name) in names.iter().enumerate().rev() {
                reached[count + 1] = reached[count] && glob::matches_name(part, name);
            }
            reached[0] = false;
        }
    }
    reached.contains(&true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_start_at_the_top_and_take_in_whole_folders() {
        let files = ["a.c", "lib/a.c", "lib/x/b.h", "library.c", "src/lib/a.c", "/usr/a.c"];
        let covered = |include: &[&str], exclude: &[&str]| {
            let own = |patterns: &[&str]| patterns.iter().map(|&it| it.to_owned()).collect();
            let scope = Scope { include: own(include), exclude: own(exclude) };
            Vec::from_iter(files.into_iter().filter(|file| scope.covers(Path::new(file))))
        };
        assert_eq!(covered(&[], &[]), files);
        for folder in ["lib", "lib/", "./lib/**", "l?b/*"] {
            assert_eq!(covered(&[folder], &[]), ["lib/a.c", "lib/x/b.h"]);
        }
        assert_eq!(covered(&["*.c"], &[]), ["a.c", "library.c"]);
        assert_eq!(covered(&["**/a.c"], &["src"]), ["a.c", "lib/a.c"]);
        assert_eq!(covered(&[], &["**/lib/**"]), ["a.c", "library.c"]);
    }
}
