//! A test's golden and faulty runs, line beside line.

use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, capture_diff_slices_deadline};

use super::files::row;
use super::table::{Cell, Table, harmless};
use crate::run::Transcript;
use crate::subject::Test;

/// What follows so many lines of an output is compared as one more.
const MOST_LINES: usize = 200_000;
/// After this, lines are paired less well, but no difference is lost.
const PATIENCE: Duration = Duration::from_secs(1);
/// A shortened output has at most so many rows, of so many characters a side.
const ROWS: usize = 40;
const WIDTH: usize = 44;
/// The equal lines that it keeps on each side of a difference.
const CONTEXT: usize = 3;

/// The endings and the compared outputs of two runs of one test.
pub struct SideBySide<'a> {
    test: &'a Test,
    /// The ending and each output, by name.
    sections: Vec<(&'a str, Vec<Pair<'a>>)>,
}

/// The golden side, then the faulty one.
type Pair<'a> = [Side<'a>; 2];

#[derive(Clone, Debug, PartialEq)]
enum Side<'a> {
    /// The other side has a line here, and this one has none.
    Gap,
    /// Our words, and not the program's.
    Remark(String),
    /// Its number, and its bytes with any newline.
    Line(usize, &'a [u8]),
}

impl<'a> SideBySide<'a> {
    /// Pairs the lines of each output as `diff` does.
    pub fn new(test: &'a Test, golden: &'a Transcript, faulty: &'a Transcript) -> Self {
        let endings = [golden, faulty].map(|run| Side::Remark(run.observation.ending.to_string()));
        let outputs = golden.outputs.iter().zip(&faulty.outputs).map(|(golden, faulty)| {
            (golden.name.as_str(), pair_lines([golden.bytes.as_deref(), faulty.bytes.as_deref()]))
        });
        Self { test, sections: [("ending", vec![endings])].into_iter().chain(outputs).collect() }
    }

    /// The test's line of the plan, fit for a terminal.
    pub fn test(&self) -> String {
        harmless(&self.test.text.to_str_lossy())
    }

    /// The first line that differs in each output, or in the ending: its name, and both sides.
    pub(super) fn first_differences(&self) -> impl Iterator<Item = (String, [String; 2])> {
        self.sections.iter().filter_map(|(name, pairs)| {
            let pair = pairs.iter().find(|pair| mark(pair).is_some())?;
            let line = pair.iter().find_map(Side::number).map(|number| format!(" line {number}"));
            let sides = pair.each_ref().map(|side| match side {
                Side::Gap => "(nothing)".into(),
                side => side.shown(true),
            });
            Some((harmless(name) + &line.unwrap_or_default(), narrow(sides)))
        })
    }

    /// Every line, whole and with its newline.
    pub fn for_programs(&self) -> Table<'_> {
        let rows = self.sections.iter().flat_map(|(name, pairs)| {
            pairs.iter().map(move |pair @ [golden, faulty]| {
                row![
                    *name,
                    golden.number(),
                    golden.text(),
                    mark(pair),
                    faulty.number(),
                    faulty.text()
                ]
            })
        });
        Table::new(["output", "golden_line", "golden", "mark", "faulty_line", "faulty"], rows)
    }

    /// Unless it is to be `full`, long outputs and lines are cut to where they differ.
    pub fn for_people<'s>(&'s self, version: &'s str, full: bool) -> Table<'s> {
        let rows = self.sections.iter().flat_map(move |(name, pairs)| {
            let shown = if full { (0..pairs.len()).collect() } else { worth_showing(pairs) };
            let (mut rows, mut next) = (Vec::new(), 0);
            for place in shown.into_iter().chain([pairs.len()]) {
                rows.extend((place > next).then(|| left_out(&pairs[next..place])));
                rows.extend(pairs.get(place).map(|pair @ [golden, faulty]| {
                    let texts = pair.each_ref().map(|side| side.shown(mark(pair).is_some()));
                    let [left, right] = if full { texts } else { narrow(texts) };
                    row!["", golden.number(), left, mark(pair), faulty.number(), right]
                }));
                next = place + 1;
            }
            rows[0][0] = (*name).into();
            rows
        });
        Table::new(["", "", "golden", "", "", version], rows)
    }
}

impl Side<'_> {
    fn number(&self) -> Option<usize> {
        if let Self::Line(number, _) = self { Some(*number) } else { None }
    }

    /// Bytes that are not UTF-8 are spelt out, or two different ones would look the same.
    fn text(&self) -> Option<String> {
        match self {
            Self::Gap => None,
            Self::Remark(words) => Some(words.clone()),
            Self::Line(_, bytes) => {
                let spell = |chunk: std::str::Utf8Chunk<'_>| {
                    format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())
                };
                Some(<[u8]>::utf8_chunks(bytes).map(spell).collect())
            }
        }
    }

    /// Where a line `differs`, the blanks at its end and a missing newline can be seen.
    fn shown(&self, differs: bool) -> String {
        let text = self.text().unwrap_or_default();
        let line = text.strip_suffix('\n').unwrap_or(&text);
        if !differs || self.number().is_none() {
            return harmless(line);
        }
        let words = line.trim_end_matches(' ');
        let end = if line.len() == text.len() { " (no newline)" } else { "" };
        harmless(words) + &"·".repeat(line.len() - words.len()) + end
    }
}

/// As `sdiff` marks lines.
fn mark(pair: &Pair<'_>) -> Option<&'static str> {
    match pair {
        [Side::Line(_, golden), Side::Line(_, faulty)] if golden == faulty => None,
        [golden, faulty] if golden == faulty => None,
        [_, Side::Gap] => Some("<"),
        [Side::Gap, _] => Some(">"),
        _ => Some("|"),
    }
}

/// Gives one pair at least.
fn pair_lines(outputs: [Option<&[u8]>; 2]) -> Vec<Pair<'_>> {
    let lines = outputs.map(|bytes| split(bytes.unwrap_or_default()));
    let deadline = Some(Instant::now() + PATIENCE);
    let mut pairs = Vec::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &lines[0], &lines[1], deadline) {
        let mut ranges = [step.old_range(), step.new_range()];
        while ranges.iter().any(|range| !range.is_empty()) {
            pairs.push([0, 1].map(|side| {
                ranges[side].next().map_or(Side::Gap, |at| Side::Line(at + 1, lines[side][at]))
            }));
        }
    }
    if pairs.is_empty() {
        pairs.push([Side::Gap, Side::Gap]);
    }
    for (side, output) in pairs[0].iter_mut().zip(outputs) {
        match output {
            None => *side = Side::Remark("(no such file)".into()),
            Some([]) => *side = Side::Remark("(empty)".into()),
            Some(_) => {}
        }
    }
    pairs
}

fn split(bytes: &[u8]) -> Vec<&[u8]> {
    let mut rest = bytes.lines_with_terminator();
    let mut lines: Vec<_> = rest.by_ref().take(MOST_LINES).collect();
    lines.extend(Some(rest.as_bytes()).filter(|rest| !rest.is_empty()));
    lines
}

/// The places of all of a short output; in a long one, of the start and the first differences.
fn worth_showing(pairs: &[Pair<'_>]) -> Vec<usize> {
    let is_wanted = |&place: &usize| {
        let near = &pairs[place.saturating_sub(CONTEXT)..pairs.len().min(place + CONTEXT + 1)];
        pairs.len() <= ROWS || place < CONTEXT || near.iter().any(|pair| mark(pair).is_some())
    };
    (0..pairs.len()).filter(is_wanted).take(ROWS).collect()
}

fn left_out(pairs: &[Pair<'_>]) -> [Cell<'static>; 6] {
    let words = match pairs.iter().filter_map(mark).count() {
        0 => format!("… {} more, the same", pairs.len()),
        differing => format!("… {} more, of which {differing} differ", pairs.len()),
    };
    row!["", "", words, "", "", "…"]
}

/// Cuts both texts to the same columns, which hold their first difference.
fn narrow(texts: [String; 2]) -> [String; 2] {
    let alike = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let fit = texts.iter().all(|text| text.chars().nth(WIDTH).is_none());
    let is_late = !fit && texts[0] != texts[1] && alike > WIDTH * 3 / 4;
    let start = if is_late { alike - WIDTH / 4 } else { 0 };
    texts.map(|text| {
        let mut rest = text.chars().skip(start);
        let kept: String = rest.by_ref().take(WIDTH).collect();
        [if is_late { "…" } else { "" }, &kept, rest.next().map_or("", |_| "…")].concat()
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn pairs_hold_both_outputs_whole_and_are_marked_only_if_those_differ() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..2000 {
            let outputs: [Vec<u8>; 2] = [(); 2].map(|()| {
                let length = random.random_range(0..9);
                (0..length).map(|_| b"a\n\n\xff"[random.random_range(0..4)]).collect()
            });
            let pairs = pair_lines([Some(&outputs[0]), Some(&outputs[1])]);
            for (side, output) in outputs.iter().enumerate() {
                let lines = pairs.iter().flat_map(|pair| match pair[side] {
                    Side::Line(_, bytes) => bytes,
                    _ => &[],
                });
                assert!(lines.eq(output));
            }
            assert_eq!(pairs.iter().any(|pair| mark(pair).is_some()), outputs[0] != outputs[1]);
        }
    }

    #[test]
    fn a_difference_past_the_last_line_that_is_paired_is_still_shown() {
        let golden = "x\n".repeat(MOST_LINES + 9);
        let faulty = golden.clone() + "y";
        let pairs = pair_lines([Some(golden.as_bytes()), Some(faulty.as_bytes())]);
        assert!(worth_showing(&pairs).iter().any(|&place| mark(&pairs[place]).is_some()));
    }

    #[test]
    fn differences_that_cannot_be_seen_are_spelt_out() {
        let shown = |bytes| Side::Line(1, bytes).shown(true);
        assert_eq!(shown(b"a  \n"), "a··");
        assert_eq!(shown(b"a\xfe\r\n"), r"a\xfe\r");
        assert_eq!(shown(b"a"), "a (no newline)");
        assert_eq!(mark(&pair_lines([None, Some(b"")])[0]), Some("|"));
    }
}
