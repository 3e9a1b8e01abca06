//! GCC's annotated x86-64 assembly: each function's blocks, lines, calls and counter updates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_while_m_n};
use nom::character::complete::{char, space0, space1, u32, usize};
use nom::combinator::{all_consuming, map_opt, opt, recognize};
use nom::multi::many0;
use nom::sequence::{delimited, preceded, terminated};

use super::listing::source_name;
use super::record::Parsed;

/// With a number, labels an instruction. No C name has a dot.
const LABEL: &str = "faultlab.";

/// A file and a line in it.
pub(super) type Line = (Arc<str>, u32);

/// One function's machine code.
#[derive(Debug, Default)]
pub(crate) struct Routine {
    pub(super) name: String,
    pub(super) end: u64,
    /// In the order of their addresses.
    pub(super) instructions: Vec<Instruction>,
    pub(super) blocks: Vec<Block>,
}

/// A block of machine code. These are not the blocks of the `.gcno` file.
#[derive(Debug)]
pub(super) struct Block {
    pub number: usize,
    /// The index of its first instruction.
    pub start: usize,
    pub successors: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Instruction {
    label: usize,
    pub address: u64,
    pub line: Option<Line>,
    /// Its block has named no line yet, so `line` may only be left over from the text above.
    pub inherits_line: bool,
    pub effect: Effect,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// Writes this one of the function's counters.
    Count(usize),
    /// Calls a function by name, or through a pointer.
    Call(Option<String>),
    Other,
}

/// One unit's assembly.
#[derive(Default)]
pub(crate) struct Assembly {
    labelled: Vec<u8>,
    routines: Vec<Routine>,
}

enum Row<'a> {
    File(u32, Vec<u8>),
    Location(u32, u32),
    Function(&'a [u8]),
    Block(usize),
    Successors(Vec<usize>),
    End,
}

impl Assembly {
    /// Reads the output of `gcc -S -dA -g1`. `name` gives a file's name in the `.gcno` files.
    pub fn parse(text: &[u8], name: impl Fn(&Path) -> PathBuf) -> Self {
        let mut assembly = Self::default();
        let mut files = BTreeMap::<u32, Arc<str>>::new();
        let mut routine = None::<Routine>;
        let (mut line, mut inherits_line, mut is_inline) = (None, true, false);
        for (label, text) in text.lines().enumerate() {
            // An `asm` statement counts as one instruction.
            let is_instruction = !is_inline && matches!(text, [b'\t', b'a'..=b'z', ..] | b"#APP");
            is_inline = text == b"#APP" || (is_inline && text != b"#NO_APP");
            match (row(text).ok().map(|(_, row)| row).filter(|_| !is_inline), &mut routine) {
                (Some(Row::File(number, spelt)), _) => {
                    let name = name(&spelt.to_path_lossy());
                    files.insert(number, source_name(name.as_os_str().as_encoded_bytes()).into());
                }
                (Some(Row::Location(file, number)), _) => {
                    line = files.get(&file).map(|file| (file.clone(), number));
                    inherits_line = false;
                }
                (Some(Row::Function(name)), _) => {
                    routine =
                        Some(Routine { name: name.to_str_lossy().into(), ..Routine::default() });
                }
                (Some(Row::Block(number)), Some(routine)) => {
                    let start = routine.instructions.len();
                    routine.blocks.push(Block { number, start, successors: Vec::new() });
                    inherits_line = true;
                }
                (Some(Row::Successors(successors)), Some(routine)) => {
                    if let Some(block) = routine.blocks.last_mut() {
                        block.successors = successors;
                    }
                }
                (Some(Row::End), _) => assembly.routines.extend(routine.take()),
                (None, Some(routine)) if is_instruction => {
                    assembly.labelled.extend(format!("{LABEL}{label}:\n").as_bytes());
                    let (line, effect) = (line.clone(), effect(text));
                    let instruction =
                        Instruction { label, address: 0, line, inherits_line, effect };
                    routine.instructions.push(instruction);
                }
                _ => {}
            }
            assembly.labelled.extend(text.iter().chain(b"\n"));
        }
        assembly
    }

    /// The text with a symbol at each instruction.
    pub fn labelled(&self) -> &[u8] {
        &self.labelled
    }

    /// Gives the instructions their addresses. `assembled` tells the offset and size of a symbol of
    /// the labelled text, and `linked` the address of the function with a name and a size.
    pub fn place(
        mut self,
        assembled: impl Fn(&str) -> Option<(u64, u64)>,
        mut linked: impl FnMut(&str, u64) -> Option<u64>,
    ) -> Option<Vec<Routine>> {
        for routine in &mut self.routines {
            let (start, size) = assembled(&routine.name)?;
            let address = linked(&routine.name, size)?;
            routine.end = address + size;
            for instruction in &mut routine.instructions {
                let (offset, _) = assembled(&format!("{LABEL}{}", instruction.label))?;
                instruction.address = address + offset.checked_sub(start)?;
            }
        }
        Some(self.routines)
    }
}

fn row(input: &[u8]) -> Parsed<'_, Row<'_>> {
    let file = (tag("\t.file "), u32, space1, quoted).map(|(_, id, _, name)| Row::File(id, name));
    let location = (tag("\t.loc "), u32, space1, u32).map(|(_, id, _, at)| Row::Location(id, at));
    let function = delimited(tag("\t.type\t"), is_not(","), tag(", @function")).map(Row::Function);
    let block = preceded(tag("# BLOCK "), usize).map(Row::Block);
    let successors = preceded(tag("# SUCC:"), successors).map(Row::Successors);
    alt((file, location, function, block, successors, tag("\t.size\t").map(|_| Row::End)))
        .parse(input)
}

fn quoted(input: &[u8]) -> Parsed<'_, Vec<u8>> {
    let digits = take_while_m_n(3, 3, |byte: u8| byte.is_ascii_digit());
    let octal = map_opt(digits, |digits: &[u8]| u8::from_str_radix(digits.to_str().ok()?, 8).ok());
    let escape = preceded(char('\\'), alt((octal, take(1_usize).map(|byte: &[u8]| byte[0]))));
    let part = alt((escape.map(|byte| vec![byte]), is_not("\\\"").map(<[u8]>::to_vec)));
    delimited(char('"'), many0(part), char('"')).map(|parts| parts.concat()).parse(input)
}

/// Such as ` 4 [50.0% (adjusted)] (FALLTHRU) a.c:7:3 9`. The `.gcno` file has no abnormal arcs.
fn successors(input: &[u8]) -> Parsed<'_, Vec<usize>> {
    let group = |open, close| recognize((tag(open), is_not(close), tag(close)));
    let word = alt((group("[", "]"), group("(", ")"), is_not(" ")));
    let (input, words): (_, Vec<&[u8]>) = many0(preceded(space0, word)).parse(input)?;
    let mut successors = Vec::new();
    for word in words {
        let number: Parsed<_> = all_consuming(usize).parse(word);
        if let Ok((_, number)) = number {
            successors.push(number);
        } else if word.starts_with(b"(") && word.contains_str("ABNORMAL") {
            successors.pop();
        }
    }
    Ok((input, successors))
}

fn effect(instruction: &[u8]) -> Effect {
    let callee = alt((char('*').map(|_| None), is_not("@").map(Some)));
    let call: Parsed<_> = preceded(tag("\tcall\t"), callee).parse(instruction);
    if let Ok((_, name)) = call {
        return Effect::Call(name.map(|name: &[u8]| name.to_str_lossy().into()));
    }
    let destination = instruction.fields().last().unwrap_or_default();
    counter(destination).map_or(Effect::Other, |(_, counter)| Effect::Count(counter))
}

/// `__gcov0.f+8(%rip)`, or `8+__gcov0.f(%rip)` in position-independent code.
fn counter(input: &[u8]) -> Parsed<'_, usize> {
    let (before, after) = (terminated(usize, char('+')), preceded(char('+'), usize));
    (opt(before), tag("__gcov0."), is_not("+("), opt(after))
        .map(|(before, _, _, after)| before.or(after).unwrap_or(0) / 8)
        .parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn successors_are_told_from_their_remarks() {
        let row =
            b" 4 [22.2% (adjusted)]  count:7 (estimated locally, freq 1.0) (FALLTHRU) a.c:7:3 \
            9 [never]  (ABNORMAL,DFS_BACK) 12 EXIT [always] ";
        assert_eq!(successors(row).unwrap().1, [4, 12]);
    }

    #[test]
    fn only_the_write_of_a_counter_counts() {
        for (text, expected) in [
            ("\tmovq\t__gcov0.f+8(%rip), %rax", Effect::Other),
            ("\tmovq\t%rax, __gcov0.f(%rip)", Effect::Count(0)),
            ("\tmovq\t%rax, 16+__gcov0.f.1(%rip)", Effect::Count(2)),
            ("\tlock addq\t$1, __gcov0.f+24(%rip)", Effect::Count(3)),
            ("\tcall\tputs@PLT", Effect::Call(Some("puts".into()))),
            ("\tcall\t*%rdx", Effect::Call(None)),
        ] {
            assert_eq!(effect(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn file_names_lose_their_escapes() {
        assert_eq!(quoted(br#""caf\303\251 \"1\".c""#).unwrap().1, "café \"1\".c".as_bytes());
    }
}
