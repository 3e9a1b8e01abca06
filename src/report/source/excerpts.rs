//! The most suspicious lines among their neighbours, for a terminal.

use std::collections::{BTreeSet, HashMap};

use super::{SourceView, printable};
use crate::localize::Ranking;
use crate::report::table::harmless;
use crate::spectra::Location;

impl SourceView<'_> {
    /// The `top` lines of `ranking` with `context` lines on each side, the best first. Passages
    /// that touch are joined. Each ends with a newline.
    pub fn excerpts(&self, ranking: &Ranking, top: usize, context: u32) -> Vec<String> {
        // Backwards, so that a line with several branches keeps the place of its best.
        let places = ranking.lines.iter().enumerate().rev();
        let places: HashMap<&Location, usize> =
            places.map(|(place, line)| (self.location(line.column), place)).collect();
        let best = ranking.lines.iter().take(top).map(|line| self.location(line.column));
        let shown: BTreeSet<Location> = (best.filter(|best| self.text(best).is_some()))
            .flat_map(|Location { file, line }| {
                let last = line.saturating_add(context).min(self.lines(file).len() as u32);
                (line.saturating_sub(context).max(1)..=last)
                    .map(|line| Location { file: file.clone(), line })
            })
            .collect();
        let shown = Vec::from_iter(shown);
        let mut passages: Vec<_> =
            shown.chunk_by(|a, b| a.file == b.file && a.line + 1 == b.line).collect();
        passages.sort_by_key(|passage| passage.iter().filter_map(|line| places.get(line)).min());

        let row = |location: &Location| {
            let (mut pointer, mut standing, mut remark) = (' ', String::new(), "");
            if let Some(&place) = places.get(location) {
                let line = &ranking.lines[place];
                standing = format!("{:>6} {:.3}", line.rank, line.score);
                pointer = if place < top { '>' } else { ' ' };
                if self.runs.faulty_lines.iter().any(|&it| self.location(it) == location) {
                    remark = "  <- known fault";
                }
            }
            let text = printable(self.text(location).unwrap_or_default());
            let row = format!("{pointer}{standing:12} {:>5} │ {text}{remark}", location.line);
            row.trim_end().to_owned() + "\n"
        };
        let excerpt = |passage: &[Location]| {
            let heading = format!("   rank score  line │ {}\n", harmless(&passage[0].file));
            heading + &passage.iter().map(row).collect::<String>()
        };
        passages.into_iter().map(excerpt).collect()
    }
}
