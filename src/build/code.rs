//! Finding out what each address of a built program does.
//!
//! Only a version that crashes needs this, so builds do not pay for it: the units are compiled
//! again with GCC's annotations, which change no instruction.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use bstr::ByteSlice;
use nom::Parser;
use nom::character::complete::{anychar, char, hex_digit1, one_of};
use nom::combinator::{map_opt, not, opt, rest};
use nom::sequence::{preceded, terminated};

use super::compile::Object;
use super::program::output_of;
use super::{Program, Toolchain, original_name};
use crate::error::{IoContext, Result};
use crate::gcov::{Assembly, Routine};

/// `-dA` writes the blocks and their successors as comments, and `-g1` the lines.
const ANNOTATE_FLAGS: &str = "-S -dA -g1 -masm=att -fno-verbose-asm -w";

/// Each name's addresses and sizes, in the order of the addresses.
type Symbols = BTreeMap<String, Vec<(u64, u64)>>;

/// Stands for the address of a function that another of its name has replaced.
const NOWHERE: u64 = 1 << 62;

impl Program {
    /// Each covered unit's functions, at their addresses in the executable of `program`. `None` for
    /// code that is optimized, is not for x86-64, or has lost its symbols.
    pub fn routines(
        &self,
        toolchain: &Toolchain,
        program: usize,
    ) -> Result<Option<Vec<Vec<Routine>>>> {
        if self.covered().any(|it| it.is_optimized()) || !toolchain.target().starts_with("x86_64") {
            return Ok(None);
        }
        let nm = toolchain.binutil("nm")?;
        let list = |file: PathBuf| output_of(&nm, ["-nS".into(), file.into()], self.folder());

        let mut linked = symbols(&list(self.executable(program))?, "tTW");
        let (mut units, mut defined) = (Vec::new(), BTreeSet::new());
        for object in &self.objects {
            if !self.blueprint.targets[program].units.contains(&object.index) {
                units.extend(object.is_covered.then(Vec::new));
                continue;
            }
            let annotated =
                object.is_covered.then(|| object.annotated(toolchain, self)).transpose()?;
            let listing = list(annotated.as_ref().map_or(object.file("o"), |it| it.1.clone()))?;
            let (own, mut replaced) = (symbols(&listing, "tTW"), symbols(&listing, "TW"));
            replaced.retain(|name, _| !defined.insert(name.clone()));
            // Units are linked in order and before the libraries, which tells equal names apart.
            let mut address = |name: &str, size| {
                if replaced.contains_key(name) {
                    return Some(NOWHERE);
                }
                let namesakes = linked.get_mut(original_name(name))?;
                let place = namesakes.iter().position(|&(_, bytes)| bytes == size)?;
                Some(namesakes.remove(place).0)
            };
            let Some((assembly, _)) = annotated else {
                own.iter().for_each(|(name, places)| _ = address(name, places[0].1));
                continue;
            };
            let Some(routines) = assembly.place(|name| own.get(name)?.first().copied(), address)
            else {
                return Ok(None);
            };
            units.push(routines);
        }
        Ok(Some(units))
    }
}

impl Object {
    fn is_optimized(&self) -> bool {
        let mut flags = self.job.flags.iter().map(|flag| flag.as_encoded_bytes());
        flags.rfind(|flag| flag.starts_with(b"-O")) != Some(b"-O0")
    }

    /// Its assembly, and an object that has a label at each instruction of that.
    fn annotated(&self, toolchain: &Toolchain, program: &Program) -> Result<(Assembly, PathBuf)> {
        let text = self.derive("annotated.s", |path| {
            let flags = ANNOTATE_FLAGS.split(' ').map(OsString::from);
            let words = self.job.words().chain(flags).chain(["-o".into(), path.into()]);
            self.run(toolchain.gcc(), words).map(drop)
        })?;
        let assembly = Assembly::parse(&fs::read(&text).cannot("read", &text)?, |spelt| {
            self.file_name(program, spelt)
        });
        let object = self.derive("labelled.o", |path| {
            let text = path.with_extension("s");
            fs::write(&text, assembly.labelled()).cannot("write", &text)?;
            self.run(toolchain.gcc(), ["-c".into(), text.into(), "-o".into(), path.into()])
                .map(drop)
        })?;
        Ok((assembly, object))
    }
}

/// Reads the symbols whose letters are among `kinds` from the output of `nm -nS`.
fn symbols(listing: &[u8], kinds: &str) -> Symbols {
    let mut symbols = Symbols::new();
    for (address, size, name) in listing.lines().filter_map(|row| symbol(row, kinds)) {
        symbols.entry(name.to_str_lossy().into()).or_default().push((address, size.unwrap_or(0)));
    }
    symbols
}

fn symbol<'a>(row: &'a [u8], kinds: &str) -> Option<(u64, Option<u64>, &'a [u8])> {
    let hex = |digits: &[u8]| u64::from_str_radix(digits.to_str().ok()?, 16).ok();
    let number = || terminated(map_opt(hex_digit1::<_, ()>, hex), char(' '));
    let name = preceded((one_of(kinds), char(' ')), rest);
    // A symbol's letter may be a hexadecimal digit, but a size has more than one.
    let size = preceded(not((anychar, char(' '))), number());
    Some((number(), opt(size), name).parse(row).ok()?.1)
}
