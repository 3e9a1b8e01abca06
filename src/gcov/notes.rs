//! The `.gcno` file: the flow graph and source lines of each function of one translation unit.

use std::path::{Path, PathBuf};

use nom::Parser;
use nom::combinator::{all_consuming, cond, verify};
use nom::multi::many0;
use nom::number::complete::le_u32;
use nom::sequence::{preceded, terminated};

use super::flow::{Arc, Graph};
use super::listing::{MAX_FUNCTION_NAME, MAX_SOURCE_NAME, source_name};
use super::record::{FUNCTION, File, Header, Identity, Parsed, Version, identity};
use crate::{Error, Result};

const BLOCKS: u32 = 0x0141_0000;
const ARCS: u32 = 0x0143_0000;
pub(super) const LINES: u32 = 0x0145_0000;

const ON_TREE: u32 = 1;
const FAKE: u32 = 2;

pub(super) const CURE: &str = "compile the source again with --coverage";

/// A parsed `.gcno` file.
#[derive(Clone, Debug)]
pub struct Notes {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) functions: Vec<Function>,
}

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub identity: Identity,
    pub name: String,
    /// Made by the compiler; gcov does not show it.
    pub artificial: bool,
    pub file: String,
    pub first_line: u32,
    pub last_line: u32,
    pub graph: Graph,
    /// In the order of the blocks, and within a block in that of its statements.
    pub spans: Vec<Span>,
}

/// Lines of one file that a block runs in a row.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub block: usize,
    pub file: String,
    pub lines: Vec<u32>,
}

impl Notes {
    /// Parses `bytes`, which came from `path`.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let file = File { path, bytes, kind: "gcno", cure: CURE };
        let (input, header) = file.header()?;
        let version = header.version;
        let folder = cond(version.major() >= 9, |input| version.string(input));
        let (mut input, _) = (folder, le_u32).parse(input).map_err(|_| file.damaged(input))?;
        let mut functions = Vec::new();
        while !input.is_empty() {
            let (rest, ()) =
                record(version, input, &mut functions).map_err(|_| file.damaged(input))?;
            input = rest;
        }
        for function in &mut functions {
            if !function.is_whole() {
                let problem = format!("the graph of `{}` is cut short or damaged", function.name);
                return Err(Error::in_file(path, problem, CURE));
            }
            function.spans.sort_by_key(|span| span.block);
        }
        Ok(Self { path: path.to_owned(), header, functions })
    }

    /// Whether the unit has no code to count. A run leaves no `.gcda` file for such a unit.
    pub fn is_empty(&self) -> bool {
        self.functions.iter().all(|function| function.graph.counters() == 0)
    }
}

impl Function {
    fn is_whole(&self) -> bool {
        // Lines come last, and a written function has at least the one with its name.
        self.graph.is_whole()
            && (self.artificial || !self.spans.is_empty())
            && self.spans.iter().all(|span| span.block < self.graph.blocks)
    }
}

/// Parses a record into a new function, or into the last one.
fn record<'a>(version: Version, input: &'a [u8], functions: &mut Vec<Function>) -> Parsed<'a, ()> {
    let (rest, (tag, body)) = (le_u32, |input| version.sized(input)).parse(input)?;
    match (tag, functions.last_mut()) {
        (FUNCTION, _) => functions.push(function(version, body)?.1),
        (BLOCKS, Some(function)) => {
            function.graph.blocks = all_consuming(le_u32).parse(body)?.1 as usize;
        }
        (ARCS, Some(function)) => function.graph.arcs.extend(arcs(body)?.1),
        (LINES, Some(function)) => function.spans.extend(spans(version, body)?.1),
        (BLOCKS | ARCS | LINES, None) => return Err(nom::Err::Error(())),
        _ => {}
    }
    Ok((rest, ()))
}

fn function(version: Version, input: &[u8]) -> Parsed<'_, Function> {
    let (input, identity) = identity(input)?;
    let fits = |name: &[u8]| name.len() <= MAX_FUNCTION_NAME;
    let (input, name) = verify(|input| version.string(input), fits).parse(input)?;
    let (input, artificial) = le_u32(input)?;
    let (input, file) = file_name(version, input)?;
    let (input, (first_line, _column, last_line)) = (le_u32, le_u32, le_u32).parse(input)?;
    let function = Function {
        identity,
        name: String::from_utf8_lossy(name).into(),
        artificial: artificial != 0,
        file,
        first_line,
        last_line,
        graph: Graph::default(),
        spans: Vec::new(),
    };
    Ok((input, function))
}

fn file_name(version: Version, input: &[u8]) -> Parsed<'_, String> {
    let fits = |name: &[u8]| (1..=MAX_SOURCE_NAME).contains(&name.len());
    verify(|input| version.string(input), fits).map(source_name).parse(input)
}

fn arcs(input: &[u8]) -> Parsed<'_, Vec<Arc>> {
    let (input, from) = le_u32(input)?;
    let arc = (le_u32, le_u32).map(|(to, flags)| Arc {
        from: from as usize,
        to: to as usize,
        counted: flags & ON_TREE == 0,
        fake: flags & FAKE != 0,
    });
    all_consuming(many0(arc)).parse(input)
}

fn spans(version: Version, input: &[u8]) -> Parsed<'_, Vec<Span>> {
    let zero = || verify(le_u32, |&word| word == 0);
    let (input, block) = le_u32(input)?;
    let file = preceded(zero(), |input| file_name(version, input));
    let lines = many0(verify(le_u32, |&line| line != 0));
    let span = (file, lines).map(|(file, lines)| Span { block: block as usize, file, lines });
    all_consuming(terminated(many0(span), (zero(), zero()))).parse(input)
}
