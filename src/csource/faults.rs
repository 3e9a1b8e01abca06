//! Turns the differences between two versions into the executable lines that count as finding the fault.

use std::collections::{BTreeMap, BTreeSet};

use super::declaration::Space;
use super::diff::{Hunk, changed_clauses, changed_words};
use super::outline::{Clause, ClauseKind, Outline};
use super::program::{self, File, Program, Version};
use super::uses::{Index, Name};
use crate::spectra::Location;

/// The lines of the faulty version that count as finding its fault, by the rules of `docs/faulty-lines.md`.
///
/// `executable` holds the faulty version's executable lines. The result is a sorted subset of them.
/// It is empty when the versions differ in nothing that an executable line depends on.
pub fn faulty_lines(golden: &Program, faulty: &Program, executable: &[Location]) -> Vec<Location> {
    let [golden, faulty] = program::read([golden, faulty], executable);
    let absent = Outline::new(Vec::new(), Vec::new());
    let originals: BTreeMap<&str, &Outline> =
        golden.files.iter().map(|file| (file.path, &file.outline)).collect();
    let mut search = Search::new(&faulty, executable);
    for (index, file) in faulty.files.iter().enumerate() {
        search.compare(originals.get(file.path).unwrap_or(&&absent), index);
    }
    changed_macros(&golden, &faulty).into_iter().for_each(|name| _ = search.follow(vec![name]));
    let lines = if search.lines.is_empty() { search.doubtful } else { search.lines };
    let places = lines.into_iter().map(|(file, line)| faulty.files[file].numbering.place(line));
    BTreeSet::from_iter(places).into_iter().collect()
}

fn changed_macros<'a>(golden: &'a Version, faulty: &'a Version) -> Vec<Name<'a>> {
    let mut changed = Vec::new();
    for name in golden.macros.keys().chain(faulty.macros.keys()).collect::<BTreeSet<_>>() {
        let [old, new] =
            [golden, faulty].map(|version| version.macros.get(name).map_or(&[][..], Vec::as_slice));
        if old.len() == new.len() {
            let differing = (0..new.len()).filter(|&index| old[index].key != new[index].key);
            changed.extend(differing.map(|index| Name::of_definition(name, &new[index..])));
        } else {
            changed.push(Name::of_macro(name));
        }
    }
    changed
}

/// A file of the faulty version with its executable lines.
struct Target<'a> {
    outline: &'a Outline<'a>,
    /// The positions of the words on executable lines.
    executable: Vec<usize>,
    /// The undecided conditions that must have held, since there is an executable line under them.
    compiled: BTreeSet<Option<u64>>,
}

impl<'a> Target<'a> {
    fn new(File { outline, numbering, .. }: &'a File<'a>, lines: &BTreeSet<&Location>) -> Self {
        let words = Vec::from_iter(0..outline.words.len());
        let line = |at: &usize| outline.words[*at].line;
        let by_line = words.chunk_by(|a, b| line(a) == line(b));
        let executable = by_line.filter(|words| lines.contains(&numbering.place(line(&words[0]))));
        let executable: Vec<usize> = executable.flatten().copied().collect();
        let mut compiled = BTreeSet::from([None]);
        compiled.extend(executable.iter().map(|&at| outline.guard(outline.words[at].arm)));
        Target { outline, executable, compiled }
    }

    fn executable_in(&self, start: usize, end: usize) -> &[usize] {
        let before = |position| self.executable.partition_point(|&at| at < position);
        &self.executable[before(start)..before(end)]
    }

    /// The word itself if its line is executable, else the executable words of its clause.
    fn executable_for(&self, word: usize, clause: &Clause) -> &[usize] {
        match self.executable_in(word, word + 1) {
            [] => self.executable_in(clause.range.start, clause.range.end),
            own => own,
        }
    }

    /// The first executable word from `position` on in the enclosing block, else the last one before it.
    fn neighbour(&self, position: usize) -> Option<usize> {
        let block = self.outline.blocks_around(position).next()?;
        // A function's closing brace is its return. Any other shares its line only with code outside the block.
        let end = block.range.end - usize::from(block.parent.is_some());
        // A branch without braces ends at its `else`.
        let end = if self.outline.is(position, "else") { position } else { end };
        let function = self.outline.function_around(position)?;
        self.executable_in(position, end)
            .first()
            .or(self.executable_in(function.start, position).last())
            .copied()
    }
}

struct Search<'a> {
    targets: Vec<Target<'a>>,
    index: Index<'a>,
    /// Whether following a name led to any line.
    followed: BTreeMap<Name<'a>, bool>,
    lines: BTreeSet<(usize, u32)>,
    /// Lines beside code that was probably not compiled, which count only if there are no others.
    doubtful: BTreeSet<(usize, u32)>,
}

impl<'a> Search<'a> {
    fn new(faulty: &'a Version<'a>, executable: &[Location]) -> Self {
        let lines = BTreeSet::from_iter(executable);
        let targets = faulty.files.iter().map(|file| Target::new(file, &lines));
        Search {
            targets: targets.collect(),
            index: Index::new(faulty),
            followed: BTreeMap::new(),
            lines: BTreeSet::new(),
            doubtful: BTreeSet::new(),
        }
    }

    /// Counts the lines for every place where a file differs from `old`.
    fn compare(&mut self, old: &'a Outline<'a>, file: usize) {
        let new = self.targets[file].outline;
        let only_braces = |hunk: &Hunk| {
            old.clauses[hunk.old.clone()].iter().chain(&new.clauses[hunk.new.clone()]).all(is_brace)
        };
        let function =
            |hunk: &Hunk| new.function_around(position(new, hunk)).map(|function| function.start);
        let (braces, edits): (Vec<_>, Vec<_>) =
            changed_clauses(old, new).into_iter().partition(only_braces);
        // The brace that comes or goes with an `if` or a second statement is no site of its own.
        let edited: BTreeSet<_> = edits.iter().map(function).collect();
        for hunk in
            edits.iter().chain(braces.iter().filter(|hunk| !edited.contains(&function(hunk))))
        {
            self.site(old, file, hunk);
        }
    }

    /// Counts a hunk's own lines and the uses of what it declares; for code without a line, its neighbour.
    fn site(&mut self, old: &'a Outline<'a>, file: usize, hunk: &Hunk) {
        let new = self.targets[file].outline;
        let (removed, added) = (&old.clauses[hunk.old.clone()], &new.clauses[hunk.new.clone()]);
        let position = position(new, hunk);
        // The words of a long table are costly to compare, and none of them has a line to tell apart.
        let is_executable = |at| !self.targets[file].executable_in(at, at + 1).is_empty();
        let has_executable =
            added.iter().flat_map(|clause| new.words_of(clause)).any(is_executable);
        let changed = if has_executable { changed_words(old, new, hunk) } else { Vec::new() };
        let mut has_line = false;
        for (index, clause) in hunk.new.clone().zip(added).filter(|(_, clause)| !is_brace(clause)) {
            let mut words: Vec<usize> =
                new.words_of(clause).filter(|at| changed.binary_search(at).is_ok()).collect();
            if words.is_empty() {
                words.push(clause.range.start);
            }
            if self.mark(file, clause, &words) {
                has_line = true;
            } else if clause.kind != ClauseKind::Header {
                self.declaration(
                    new,
                    index,
                    file,
                    clause.declares.map_or(position, |declared| declared.name),
                );
            }
        }
        let redeclared: BTreeSet<_> =
            added.iter().filter_map(|clause| spelling(new, clause)).collect();
        let is_gone =
            |clause: &Clause| spelling(old, clause).is_none_or(|name| !redeclared.contains(name));
        for (index, clause) in hunk.old.clone().zip(removed).filter(|(_, clause)| is_gone(clause)) {
            // The uses of a local went with its block.
            let block = old.blocks_around(clause.range.start).next();
            if block.is_none_or(|block| block.range.start < removed[0].range.start) {
                self.declaration(old, index, file, position);
            }
        }
        let lost_initializer =
            |clause: &Clause| is_gone(clause) && clause.range.clone().any(|at| old.is(at, "="));
        let added_code = added
            .iter()
            .find(|clause| !is_declaration(clause))
            .map(|clause| new.word_key(clause.range.start));
        let lost_code =
            removed.iter().find(|clause| !is_declaration(clause) || lost_initializer(clause));
        let code = lost_code.map(|clause| old.word_key(clause.range.start)).or(added_code);
        if !has_line && let Some((_, guard)) = code {
            self.mark_neighbour(file, position, guard);
        }
    }

    /// Counts the uses of what a clause declares, or else those of the structure that it is a member of.
    fn declaration(
        &mut self,
        outline: &'a Outline<'a>,
        index: usize,
        file: usize,
        position: usize,
    ) {
        let clause = &outline.clauses[index];
        let Some(name) = self.index.declared(outline, clause, file, position) else { return };
        if !self.follow(vec![name])
            && clause.declares.is_some_and(|declared| declared.space == Space::Member)
        {
            let owners = outline.owners(index);
            self.follow(
                owners
                    .filter_map(|owner| self.index.declared(outline, owner, file, position))
                    .collect(),
            );
        }
    }

    /// Counts the lines that use the names. If there are none, goes on to what is declared in terms of them.
    fn follow(&mut self, mut names: Vec<Name<'a>>) -> bool {
        let mut visited = Vec::new();
        let mut found = false;
        while !found && !names.is_empty() {
            for name in std::mem::take(&mut names) {
                if let Some(&earlier) = self.followed.get(&name) {
                    found |= earlier;
                    continue;
                }
                let direct = self.mark_uses(&name, &mut names);
                found |= direct;
                self.followed.insert(name.clone(), direct);
                visited.extend((!direct).then_some(name));
            }
        }
        // The names on a path that was cut short may still lead somewhere when they are reached again.
        if found {
            visited.iter().for_each(|name| _ = self.followed.remove(name));
        }
        found
    }

    /// Counts the lines that use a name, and adds what its other uses declare to `dependents`.
    fn mark_uses(&mut self, name: &Name<'a>, dependents: &mut Vec<Name<'a>>) -> bool {
        let mut found = false;
        let mut settled = None;
        for used in self.index.uses(name) {
            let target = &self.targets[used.file];
            let (outline, clause) = (target.outline, &target.outline.clauses[used.clause]);
            // A use on a line that is not executable speaks for its whole clause, so one is enough.
            let is_off_line = target.executable_in(used.word, used.word + 1).is_empty();
            if is_off_line
                && settled.replace((used.file, used.clause)) == Some((used.file, used.clause))
            {
                continue;
            }
            if self.mark(used.file, clause, &[used.word]) {
                found = true;
            } else if let Some(declared) = clause.declares {
                dependents.extend(self.index.declared(outline, clause, used.file, declared.name));
            } else if !is_declaration(clause) {
                found |= self.mark_neighbour(used.file, used.word, outline.word_key(used.word).1);
            }
        }
        found
    }

    /// Counts the executable lines for some words of a clause, and tells whether there were any.
    fn mark(&mut self, file: usize, clause: &Clause, words: &[usize]) -> bool {
        let target = &self.targets[file];
        let runs: BTreeSet<(usize, usize)> =
            (words.iter().map(|&word| target.executable_for(word, clause)))
                .filter_map(|run| Some((*run.first()?, *run.last()?)))
                .collect();
        let marked = runs.iter().flat_map(|&(first, last)| target.executable_in(first, last + 1));
        self.lines.extend(marked.map(|&at| (file, target.outline.words[at].line)));
        !runs.is_empty()
    }

    /// Counts the line beside code that has none of its own, and tells whether that was beyond doubt.
    fn mark_neighbour(&mut self, file: usize, position: usize, guard: Option<u64>) -> bool {
        let target = &self.targets[file];
        let Some(word) = target.neighbour(position) else { return false };
        let is_compiled = target.compiled.contains(&guard);
        if is_compiled { &mut self.lines } else { &mut self.doubtful }
            .insert((file, target.outline.words[word].line));
        is_compiled
    }
}

/// Where a hunk starts in the faulty version.
fn position(new: &Outline, hunk: &Hunk) -> usize {
    new.clauses.get(hunk.new.start).map_or(new.words.len(), |clause| clause.range.start)
}

fn spelling<'a>(outline: &'a Outline, clause: &Clause) -> Option<&'a [u8]> {
    clause.declares.map(|declared| &*outline.words[declared.name].text)
}

fn is_brace(clause: &Clause) -> bool {
    matches!(clause.kind, ClauseKind::Open | ClauseKind::Close)
}

fn is_declaration(clause: &Clause) -> bool {
    clause.kind == ClauseKind::Declaration
}

#[cfg(test)]
mod tests;
