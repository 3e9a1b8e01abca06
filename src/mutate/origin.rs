//! Finding where preprocessed tokens lie in the source.
//!
//! A source line is its preprocessed line with a gap for each macro. A token between two gaps has
//! a place only if the leftmost and the rightmost way to fit the line agree on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use crate::csource::unit::{Code, Span};
use crate::csource::{self, Numbering, TokenKind};
use crate::spectra::Location;

/// Longer lines are generated, and fitting them would be slow.
const MOST_TOKENS: usize = 2000;

pub(super) struct Origins<'a> {
    code: &'a Code<'a>,
    /// For each token, the column of a change that starts with it, and of one that ends with it.
    edges: Vec<[Option<usize>; 2]>,
    /// By its first token, where each line that has edges was written, as an editor counts.
    lines: BTreeMap<usize, Location>,
}

/// A file's lines by where they are reported, each with its own number and its tokens.
type Lines<'a> = HashMap<Location, Vec<(u32, Vec<Written<'a>>)>>;

/// A token of the source.
struct Written<'a> {
    text: &'a [u8],
    is_identifier: bool,
    columns: Range<usize>,
}

impl<'a> Origins<'a> {
    pub fn new(code: &'a Code<'a>, source: &csource::Program<'_>) -> Self {
        let mut edges = vec![[None; 2]; code.all().end];
        let (mut files, mut lines) = (HashMap::new(), BTreeMap::new());
        let reported = BTreeSet::from_iter(code.files());
        let own: Vec<_> = code.all().filter(|&at| !code.in_system_header(at)).collect();
        for line in own.chunk_by(|&a, &b| a + 1 == b && code.is_on_line_of(a, b)) {
            let (location, holder) = (code.location(line[0]), code.holder(line[0]));
            // What the build has generated is changed where its `#line` directives point.
            let file = if source.file(holder).is_some() { holder } else { &location.file };
            let known = files.entry(file.to_owned()).or_insert_with(|| {
                source.file(file).map(|text| written(file, text, &reported)).unwrap_or_default()
            });
            let expanded: Vec<_> = line.iter().map(|&at| code.word(at)).collect();
            let candidates = known.get(&location).filter(|_| line.len() <= MOST_TOKENS);
            let mut fitting = candidates.into_iter().flatten().filter_map(|(number, written)| {
                let mut edges = vec![[None; 2]; line.len()];
                fit(written, &expanded, &mut edges);
                edges.iter().flatten().any(Option::is_some).then_some((*number, edges))
            });
            // Directives may give several lines one number.
            if let (Some((number, fitted)), None) = (fitting.next(), fitting.next()) {
                edges[line[0]..][..line.len()].copy_from_slice(&fitted);
                lines.insert(line[0], Location { file: file.to_owned(), line: number });
            }
        }
        Self { code, edges, lines }
    }

    /// The source line, and the bytes of it, that gave exactly these tokens.
    pub fn place(&self, tokens: &Span) -> Option<(Location, Range<usize>)> {
        let last = tokens.end - 1;
        let columns = self.edges[tokens.start][0]?..self.edges[last][1]?;
        let (_, line) = self.lines.range(..=tokens.start).next_back()?;
        self.code.is_on_line_of(tokens.start, last).then(|| (line.clone(), columns))
    }
}

/// The lines of the file at `path` that have tokens.
fn written<'a>(path: &str, text: &'a [u8], reported: &BTreeSet<&str>) -> Lines<'a> {
    let starts = csource::line_starts(text);
    let mut lines = HashMap::<_, Vec<_>>::new();
    for token in csource::tokens(text).filter(|token| token.is_code() && !token.in_directive) {
        let start = starts[token.line as usize - 1];
        lines.entry(token.line).or_default().push(Written {
            text: &text[token.range.clone()],
            is_identifier: token.kind == TokenKind::Identifier,
            columns: token.range.start - start..token.range.end - start,
        });
    }
    let (numbering, mut placed) = (Numbering::of(path, text, reported), Lines::new());
    for (number, tokens) in lines {
        placed.entry(numbering.place(number)).or_default().push((number, tokens));
    }
    placed
}

/// The runs of tokens between the macros, which are the names that preprocessing has removed.
fn stretches(written: &[Written<'_>], expanded: &[&[u8]]) -> Vec<Range<usize>> {
    let (mut stretches, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(token) = written.get(at) {
        at += 1;
        if token.is_identifier && !expanded.contains(&token.text) {
            stretches.push(start..at - 1);
            let mut open = 0;
            while let Some(next) = written.get(at).filter(|next| open > 0 || next.text == b"(") {
                open += i32::from(next.text == b"(") - i32::from(next.text == b")");
                at += 1;
            }
            start = at;
        }
    }
    stretches.push(start..written.len());
    stretches
}

fn fit(written: &[Written<'_>], expanded: &[&[u8]], edges: &mut [[Option<usize>; 2]]) {
    let stretches = stretches(written, expanded);
    let fits = |index: usize, at: usize| {
        let stretch = &written[stretches[index].clone()];
        let end = at + stretch.len();
        (index > 0 || at == 0)
            && (index + 1 < stretches.len() || end == expanded.len())
            && expanded
                .get(at..end)
                .is_some_and(|it| it.iter().eq(stretch.iter().map(|it| &it.text)))
    };
    let (mut leftmost, mut free) = (Vec::new(), 0);
    for (index, stretch) in stretches.iter().enumerate() {
        let Some(at) = (free..=expanded.len()).find(|&at| fits(index, at)) else { return };
        leftmost.push(at);
        free = at + stretch.len();
    }
    let mut taken = expanded.len();
    for (index, stretch) in stretches.iter().enumerate().rev() {
        let at = (0..=taken - stretch.len()).rfind(|&at| fits(index, at));
        taken = at.expect("the leftmost way fits");
        if taken != leftmost[index] {
            continue;
        }
        // A change may take in a macro beside the stretch, as a whole.
        if let (Some(before), Some(last)) = (taken.checked_sub(1), stretch.start.checked_sub(1)) {
            edges[before][1] = Some(written[last].columns.end);
        }
        if let (Some([start @ None, _]), Some(next)) =
            (edges.get_mut(taken + stretch.len()), written.get(stretch.end))
        {
            *start = Some(next.columns.start);
        }
        for (edge, token) in edges[taken..].iter_mut().zip(&written[stretch.clone()]) {
            *edge = [Some(token.columns.start), Some(token.columns.end)];
        }
    }
}
