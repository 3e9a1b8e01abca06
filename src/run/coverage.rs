//! From a trace's words to the counters of the flow graphs, and rows of coverage.

use std::fs;

use super::trace::Trace;
use crate::build::{self, Places, Program};
use crate::error::{Error, IoContext, Result};
use crate::gcov::{Model, Notes};
use crate::spectra::{Element, Level, Part, PerLevel, ones, set_bit};

/// What a run covered: bits over a reader's elements.
pub(crate) type Rows = PerLevel<Vec<u64>>;

/// A program's flow graphs, and their counters' places.
pub(super) struct Graphs {
    pub model: Model,
    /// For each of the model's counters, its index among the mapping's words.
    words: Vec<usize>,
}

impl Graphs {
    /// The inner error says why the compiler's files cannot be read.
    pub fn read(program: &Program, places: &Places) -> Result<Result<Self, String>> {
        let notes = program.notes_files().into_iter();
        let notes = notes.map(|path| Notes::parse(&path, &fs::read(&path).cannot("read", &path)?));
        let model =
            match unreadable(notes.collect::<Result<Vec<_>>>().and_then(|it| Model::new(&it)))? {
                Ok(model) => model,
                Err(problem) => return Ok(Err(problem)),
            };
        let mut words = Vec::with_capacity(model.counters());
        for (unit, function, counters) in model.counted_functions() {
            // GCC puts a star before a name that `asm` has given.
            let start = places.functions[unit].get(function.trim_start_matches('*'));
            // One that has no counters reads the header's first word, a zero.
            words.extend((0..counters).map(|counter| start.map_or(0, |start| start / 8 + counter)));
        }
        if words.iter().any(|&word| word >= places.end / 8) {
            return Ok(Err("its notes have more counters than its objects".into()));
        }
        Ok(Ok(Self { model, words }))
    }

    pub fn gather(&self, trace: &Trace, counters: &mut Vec<i64>) {
        counters.clear();
        counters.extend(self.words.iter().map(|&word| trace.word(word)));
    }
}

/// Parts the failure to understand a file of the compiler's from any other. The files are
/// temporary, so their names would tell the user nothing.
pub(super) fn unreadable<T>(read: Result<T>) -> Result<Result<T, String>> {
    match read {
        Err(Error::Input { problem, .. } | Error::Unmet { problem, .. }) => Ok(Err(problem)),
        read => read.map(Ok),
    }
}

/// Rows over `all` elements, as rows over those `wanted`. Both are sorted.
pub(crate) fn select(
    rows: &Rows,
    all: &PerLevel<Vec<Element>>,
    wanted: &PerLevel<Vec<Element>>,
) -> Rows {
    Rows::from_fn(|level| {
        let mut row = vec![0; wanted[level].len().div_ceil(64)];
        let columns =
            ones(&rows[level]).filter_map(|it| wanted[level].binary_search(&all[level][it]).ok());
        columns.for_each(|column| set_bit(&mut row, column));
        row
    })
}

/// The elements with their functions named as in the subject's source.
pub(super) fn as_written(mut elements: PerLevel<Vec<Element>>) -> PerLevel<Vec<Element>> {
    for element in &mut elements[Level::Function] {
        if let Part::Function(name) = &mut element.part {
            *name = build::original_name(name).to_owned();
        }
    }
    elements
}
