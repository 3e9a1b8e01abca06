//! Reads what `gcov --json-format` writes into listings.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::error::Category;

use super::listing::{BranchKey, Listing, MAX_FUNCTION_NAME, MAX_SOURCE_NAME, source_name};
use super::text::{Doubt, Text};
use crate::{Error, Result};

const REMAKE: &str = "make the file again with `gcov -b --json-format`";

/// One translation unit. `gcov -t` writes several in a row.
#[derive(Deserialize)]
struct Unit {
    files: Vec<Source>,
}

#[derive(Deserialize)]
struct Source {
    file: String,
    lines: Vec<Line>,
    #[serde(default)]
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Line {
    line_number: u32,
    count: i64,
    function_name: Option<String>,
    #[serde(default)]
    branches: Vec<Branch>,
}

#[derive(Deserialize)]
struct Branch {
    count: i64,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    start_line: u32,
    execution_count: i64,
}

/// Reads `bytes`, which came from `path`.
pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Text> {
    let mut text = Text::default();
    for unit in serde_json::Deserializer::from_slice(bytes).into_iter::<Unit>() {
        let unit = unit.map_err(|error| {
            let problem = match error.classify() {
                Category::Eof => "the JSON is cut short".into(),
                _ => format!("this is not gcov's JSON: {error}"),
            };
            Error::at_line(path, error.line().max(1), problem, REMAKE)
        })?;
        for source in unit.files {
            let longest = source.functions.iter().map(|it| it.name.len()).max().unwrap_or(0);
            if source.file.len() > MAX_SOURCE_NAME || longest > MAX_FUNCTION_NAME {
                return Err(Error::at_line(path, 1, "a name is longer than any can be", REMAKE));
            }
            if source.is_negative() && text.doubts.is_empty() {
                text.doubts.push((Doubt::Negative, 1));
            }
            let name = source_name(source.file.as_bytes());
            text.listings.entry(name).or_default().append(&mut source.listing());
        }
    }
    Ok(text)
}

impl Source {
    fn is_negative(&self) -> bool {
        self.lines.iter().any(|line| line.count < 0 || line.branches.iter().any(|it| it.count < 0))
    }

    fn listing(mut self) -> Listing<i64> {
        self.functions.sort_by_key(|function| function.start_line);
        // As in the text, functions that share a first line each have a section.
        let groups = self.functions.chunk_by(|a, b| a.start_line == b.start_line);
        let sections: BTreeMap<&str, Arc<str>> = (groups.filter(|group| group.len() > 1).flatten())
            .map(|function| (function.name.as_str(), function.name.as_str().into()))
            .collect();
        let mut listing = Listing::default();
        for Line { line_number: line, count, function_name, branches } in self.lines {
            listing.lines.push((line, count));
            let section = function_name.and_then(|name| sections.get(name.as_str()));
            for (index, branch) in (0..).zip(branches) {
                let key = BranchKey { line, section: section.cloned(), index };
                listing.branches.push((key, branch.count));
            }
        }
        let functions = self.functions.into_iter();
        listing
            .functions
            .extend(functions.map(|it| ((it.start_line, it.name), it.execution_count)));
        listing
    }
}
