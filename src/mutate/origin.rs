//! Finding where preprocessed tokens lie in the source.
//!
//! A source line is its preprocessed line with a gap for each macro. A token between two gaps has
//! a place only if the leftmost and the rightmost way to fit the line agree on it.

use std::collections::HashMap;
use std::ops::Range;

use crate::csource::unit::{Code, Span};
use crate::csource::{self, TokenKind};

/// Longer lines are generated, and fitting them would be slow.
const MOST_TOKENS: usize = 2000;

pub(super) struct Origins<'a> {
    code: &'a Code<'a>,
    /// For each token, the column of a change that starts with it, and of one that ends with it.
    edges: Vec<[Option<usize>; 2]>,
}

/// A token of the source.
struct Written<'a> {
    text: &'a [u8],
    is_identifier: bool,
    columns: Range<usize>,
}

impl<'a> Origins<'a> {
    pub fn new(code: &'a Code<'a>, source: &csource::Program<'_>) -> Self {
        let mut edges = vec![[None; 2]; code.all().end];
        let mut files = HashMap::new();
        let own: Vec<_> = code.all().filter(|&at| !code.in_system_header(at)).collect();
        for line in own.chunk_by(|&a, &b| a + 1 == b && code.is_on_line_of(a, b)) {
            let location = code.location(line[0]);
            let lines = files
                .entry(location.file)
                .or_insert_with_key(|file| source.file(file).map(written).unwrap_or_default());
            if let Some(written) = lines.get(&location.line)
                && line.len() <= MOST_TOKENS
            {
                let expanded: Vec<_> = line.iter().map(|&at| code.word(at)).collect();
                fit(written, &expanded, &mut edges[line[0]..][..line.len()]);
            }
        }
        Self { code, edges }
    }

    /// The bytes of their source line that gave exactly these tokens.
    pub fn columns(&self, tokens: &Span) -> Option<Range<usize>> {
        let last = tokens.end - 1;
        let columns = self.edges[tokens.start][0]?..self.edges[last][1]?;
        self.code.is_on_line_of(tokens.start, last).then_some(columns)
    }
}

/// The tokens of each line that has any.
fn written(text: &[u8]) -> HashMap<u32, Vec<Written<'_>>> {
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
    lines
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
