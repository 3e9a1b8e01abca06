//! Compares two outlines, first by clauses and then by the words of the clauses that differ.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::outline::{ClauseKind, Outline};

/// Items of the golden version and those that replace them. One side may be empty.
#[derive(Clone)]
pub(super) struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The runs of clauses that differ.
pub(super) fn changed_clauses(old: &Outline, new: &Outline) -> Vec<Hunk> {
    let keys =
        |outline: &Outline| outline.clauses.iter().map(|clause| clause.key).collect::<Vec<_>>();
    let line = |outline: &Outline, at: usize| {
        Some(outline.words[outline.clauses.get(at)?.range.start].line)
    };
    let (old_keys, new_keys) = (keys(old), keys(new));
    let mut hunks = hunks(&old_keys, &new_keys, |hunk| {
        let (outline, run) = if hunk.new.is_empty() { (old, &hunk.old) } else { (new, &hunk.new) };
        // Guards and comments leave the code around them on its lines, which shows where the edit was.
        let before = (hunk.old.start.wrapping_sub(1), hunk.new.start.wrapping_sub(1));
        let moved = [before, (hunk.old.end, hunk.new.end)]
            .map(|(left, right)| line(old, left) != line(new, right));
        (ragged_edges(outline, run), moved.into_iter().filter(|&moved| moved).count())
    });
    // When two runs trade places, the diff keeps either one and moves the other. Both have changed.
    hunks.dedup_by(|later, earlier| {
        let moved = |from: &Hunk, to: &Hunk| {
            let (removed, added) = (&old_keys[from.old.clone()], &new_keys[to.new.clone()]);
            let passed = later.old.start - earlier.old.end;
            from.new.is_empty()
                && to.old.is_empty()
                && passed <= added.len()
                && sorted(removed) == sorted(added)
        };
        let is_swap = moved(earlier, later) || moved(later, earlier);
        if is_swap {
            (earlier.old.end, earlier.new.end) = (later.old.end, later.new.end);
        }
        is_swap
    });
    hunks
}

fn sorted(keys: &[u64]) -> Vec<u64> {
    let mut keys = keys.to_vec();
    keys.sort_unstable();
    keys
}

/// How far a run of clauses is from being whole statements.
fn ragged_edges(outline: &Outline, run: &Range<usize>) -> usize {
    let (first, last) = (&outline.clauses[run.start], &outline.clauses[run.end - 1]);
    let is_governed = outline.clauses[..run.start]
        .last()
        .is_some_and(|clause| clause.kind == ClauseKind::Control);
    let starts_inside = matches!(first.kind, ClauseKind::Open | ClauseKind::Close);
    let ends_inside =
        matches!(last.kind, ClauseKind::Open | ClauseKind::Control | ClauseKind::Label);
    usize::from(is_governed) + usize::from(starts_inside) + usize::from(ends_inside)
}

/// The sorted positions of the new words of a hunk that were added or changed, or from beside which some went.
pub(super) fn changed_words(old: &Outline, new: &Outline, clauses: &Hunk) -> Vec<usize> {
    let words = |outline: &Outline, run: &Range<usize>| -> Vec<usize> {
        outline.clauses[run.clone()].iter().flat_map(|clause| outline.words_of(clause)).collect()
    };
    let (old_words, new_words) = (words(old, &clauses.old), words(new, &clauses.new));
    let old_line = |index: usize| old.words[old_words[index]].line;
    let new_line = |index: usize| new.words[new_words[index]].line;
    let lines_spanned = |hunk: &Hunk| match hunk.new.is_empty() {
        true => old_line(hunk.old.start).abs_diff(old_line(hunk.old.end - 1)),
        false => new_line(hunk.new.start).abs_diff(new_line(hunk.new.end - 1)),
    };
    let old_keys: Vec<_> = old_words.iter().map(|&at| old.word_key(at)).collect();
    let new_keys: Vec<_> = new_words.iter().map(|&at| new.word_key(at)).collect();
    let mut changed: Vec<usize> = Vec::new();
    for hunk in hunks(&old_keys, &new_keys, lines_spanned) {
        if hunk.new.is_empty() {
            // The loss goes to the line before the gap if the words stood on it, or if it has changed anyway.
            let is_before = hunk.new.start.checked_sub(1).is_some_and(|before| {
                hunk.old.start.checked_sub(1).map(old_line) == Some(old_line(hunk.old.start))
                    || (changed.last().is_some_and(|&at| new.words[at].line == new_line(before))
                        && (hunk.old.end == old_words.len()
                            || old_line(hunk.old.end - 1) != old_line(hunk.old.end)))
            });
            changed.extend(
                new_words.get(hunk.new.start - usize::from(is_before)).or(new_words.last()),
            );
        }
        changed.extend(&new_words[hunk.new]);
    }
    changed.sort_unstable();
    changed
}

/// Diffs two sequences. An insertion or removal that could lie in several places goes to the last cheapest.
fn hunks<T: Hash + Ord, C: Ord>(old: &[T], new: &[T], cost: impl Fn(&Hunk) -> C) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, removed, added) = operation.as_tag_tuple();
        let hunk = Hunk { old: old_at..old_at + removed.len(), new: new_at..new_at + added.len() };
        (old_at, new_at) = (hunk.old.end, hunk.new.end);
        match hunks.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if last.old.end == hunk.old.start => {
                (last.old.end, last.new.end) = (old_at, new_at)
            }
            _ => hunks.push(hunk),
        }
    }
    for index in 0..hunks.len() {
        let hunk = hunks[index].clone();
        let (items, run) = match (hunk.old.is_empty(), hunk.new.is_empty()) {
            (true, false) => (new, &hunk.new),
            (false, true) => (old, &hunk.old),
            _ => continue,
        };
        let room_before =
            hunk.old.start - hunks[..index].last().map_or(0, |previous| previous.old.end);
        let room_after =
            hunks.get(index + 1).map_or(old.len(), |next| next.old.start) - hunk.old.end;
        let back = (1..=room_before)
            .take_while(|step| items[run.start - step] == items[run.end - step])
            .count();
        let ahead = (0..room_after)
            .take_while(|step| items[run.start + step] == items[run.end + step])
            .count();
        let places = (0..=back + ahead).rev().map(|step| {
            let slide = |range: &Range<usize>| range.start + step - back..range.end + step - back;
            Hunk { old: slide(&hunk.old), new: slide(&hunk.new) }
        });
        hunks[index] = places.min_by_key(&cost).unwrap_or(hunk);
    }
    hunks
}
