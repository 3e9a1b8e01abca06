//! Small changes to a C program, and one program that can act as any of them.
//!
//! `sites` finds the full expressions in preprocessed text, `operators` the changes to each,
//! `origin` where those lie in the source, and `schema` writes the program that holds them all.

mod operators;
mod origin;
mod schema;
mod sites;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ops::Range;

use bstr::BString;
use rayon::prelude::*;
pub(crate) use schema::{CONTROL_SYMBOL, Schema, Word};

use crate::csource::{self, Edit};
use crate::named::named_enum;
use crate::spectra::Location;

named_enum! {
    /// A kind of change.
    pub enum Operator as "mutation operator" {
        /// One comparison for another.
        Relational = "relational",
        /// One arithmetic or bitwise operator for another, also in `+=` and `++`.
        Arithmetic = "arithmetic",
        /// `&&` for `||` or the reverse, or one of their operands left out.
        Logical = "logical",
        /// A constant raised or lowered by one, or made 0.
        Constant = "constant",
        /// A condition, or an operand of `&&` or `||`, negated.
        Negation = "negation",
        /// An expression statement or a jump left out.
        Deletion = "deletion",
        /// A condition made always true or always false.
        Forced = "forced",
        /// A variable, or a value that is assigned, passed or returned, raised or lowered by one, or
        /// made 0 or 1; a number multiplied or divided by 2 or 10.
        Value = "value",
    }
}

impl Operator {
    /// The classic six, whose mutants look like slips of a programmer's.
    pub const CLASSIC: [Self; 6] = [
        Self::Relational,
        Self::Arithmetic,
        Self::Logical,
        Self::Constant,
        Self::Negation,
        Self::Deletion,
    ];
}

/// A full expression or a simple statement of a function. Sites do not nest.
#[derive(Debug)]
struct Site {
    first: Location,
    last_line: u32,
    role: Role,
    /// On one line, and without a statement's semicolon.
    text: BString,
}

/// What becomes of a site's value, which decides how a mutant can take its place.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Role {
    /// It steers an `if` or a loop.
    Condition,
    /// It steers a `switch`.
    Selector,
    /// It is dropped, in the heading of a `for`.
    Effect,
    /// The site is a whole statement.
    Statement,
    /// It is the first value of this variable.
    Initializer(BString),
}

/// One change to one site.
#[derive(Clone, Debug)]
pub(crate) struct Mutant {
    pub operator: Operator,
    /// The line on which the change starts.
    pub location: Location,
    site: usize,
    /// In the site's text.
    bytes: Range<usize>,
    /// As in [`Edit::template`].
    template: String,
    /// The same change to the source, unless it lies inside a macro or spans lines.
    pub edit: Option<Edit>,
}

/// A program's preprocessed units, and all their mutants in the order of the text.
pub(crate) struct Mutable {
    texts: Vec<Vec<u8>>,
    /// For each unit, the bytes of each site in it. A header's sites are shared, so that a mutant
    /// acts in every unit, as an edit would.
    places: Vec<Vec<(Range<usize>, usize)>>,
    sites: Vec<Site>,
    pub mutants: Vec<Mutant>,
}

impl Mutable {
    /// Reads the output of `gcc -E` for each unit of `source`.
    pub fn new(texts: Vec<Vec<u8>>, source: &csource::Program<'_>) -> Self {
        let found: Vec<_> = texts.par_iter().map(|text| sites::find(text, source)).collect();
        let (mut sites, mut mutants, mut places) = (Vec::new(), Vec::new(), Vec::new());
        let mut known = HashMap::new();
        for unit in found {
            let mut on_line = HashMap::new();
            let place = |sites::Found { site, bytes, mutants: own }| {
                let nth = *on_line.entry(site.first.clone()).and_modify(|n| *n += 1).or_insert(0);
                let identity = (site.first.clone(), nth, site.text.clone());
                let index = *known.entry(identity).or_insert_with(|| {
                    mutants.extend(own.into_iter().map(|it| Mutant { site: sites.len(), ..it }));
                    sites.push(site);
                    sites.len() - 1
                });
                (bytes, index)
            };
            places.push(unit.into_iter().map(place).collect());
        }
        Self { texts, places, sites, mutants }
    }

    /// A mutant in words, as it would be made to `source` if it can be.
    pub fn describe(&self, mutant: usize, source: &csource::Program<'_>) -> String {
        let Mutant { site, bytes, template, edit, .. } = &self.mutants[mutant];
        let written =
            edit.as_ref().and_then(|edit| edit.old_text(source.file(&edit.location.file)?));
        csource::describe(written.unwrap_or(&self.sites[*site].text[bytes.clone()]), template)
    }

    /// Which of the sorted `executable` lines stands for a mutant. gcov counts only some lines of
    /// a long expression, so it is the nearest of those, and an earlier one first.
    pub fn column(&self, mutant: &Mutant, executable: &[Location]) -> Option<usize> {
        let Site { first, last_line, .. } = &self.sites[mutant.site];
        let after = executable.partition_point(|line| *line <= mutant.location);
        let is_within = |&column: &usize| {
            executable.get(column).is_some_and(|Location { file, line }| {
                *file == first.file && (first.line..=*last_line).contains(line)
            })
        };
        [after.wrapping_sub(1), after].into_iter().find(is_within)
    }
}
