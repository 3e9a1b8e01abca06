//! Where our link puts each function's counters in the mapping that a run shares with us.

use std::collections::{HashMap, HashSet};
use std::fs;

use object::read::elf::ElfFile64;
use object::{Endianness, Object as _, ObjectSection, ObjectSymbol};

use super::Program;
use crate::error::{IoContext, Result};

/// How the names of the sections that the linker script puts into the mapping start.
const SECTIONS: &str = ".bss.__gcov0.";
pub(super) const SECTIONS_PATTERN: &str = ".bss.__gcov0.*";
/// How the name of a function's entry in libgcov's table starts.
const ENTRIES: &str = "__gcov_.";
/// The size of `struct shared` in `runtime/start.c`, which starts the mapping.
pub(crate) const HEADER_BYTES: usize = 512;

/// One of an object's sections for the mapping: a function's counters, or an array of ours.
pub(super) struct Array {
    name: String,
    bytes: usize,
    alignment: usize,
    /// libgcov has no entry for a function that was only inlined, so gcov shows it as never run.
    is_reported: bool,
}

/// In the order of the sections. An object that cannot be read, such as one for `-flto`, has none.
pub(super) fn arrays_in(code: &[u8]) -> Vec<Array> {
    let Ok(file) = ElfFile64::<Endianness>::parse(code) else { return Vec::new() };
    let reported = HashSet::<_>::from_iter(
        file.symbols().filter_map(|it| it.name().ok()?.strip_prefix(ENTRIES)),
    );
    let arrays = file.sections().filter_map(|section| {
        let name = section.name().ok()?.strip_prefix(SECTIONS)?;
        let (bytes, alignment) = (section.size() as usize, section.align().max(1) as usize);
        Some(Array {
            name: name.to_owned(),
            bytes,
            alignment,
            is_reported: reported.contains(name),
        })
    });
    arrays.collect()
}

/// Places in the mapping, in bytes from its start.
pub(crate) struct Places {
    /// For each covered unit, its functions' counters by the functions' names.
    pub functions: Vec<HashMap<String, usize>>,
    /// The arrays of our own that instrumented code has.
    pub arrays: HashMap<String, usize>,
    pub end: usize,
}

impl Program {
    /// None if an executable does not have them where the linker script asks.
    pub fn counter_places(&self) -> Result<Option<Places>> {
        let mut places =
            Places { functions: Vec::new(), arrays: HashMap::new(), end: HEADER_BYTES };
        for object in &self.objects {
            let mut functions = HashMap::new();
            for array in &object.arrays {
                let start = places.end.next_multiple_of(array.alignment);
                let kind = if array.is_reported { &mut functions } else { &mut places.arrays };
                kind.insert(array.name.clone(), start);
                places.end = start + array.bytes;
            }
            places.functions.extend(object.is_covered.then_some(functions));
        }
        for index in 0..self.blueprint.targets.len() {
            let path = self.executable(index);
            if mapped_bytes(&fs::read(&path).cannot("read", &path)?) != Some(places.end) {
                return Ok(None);
            }
        }
        let has_all = self.objects.iter().all(|it| !it.has_functions || !it.arrays.is_empty());
        Ok(has_all.then_some(places))
    }
}

/// How far the counters reach in an executable, by the linker script's symbols.
fn mapped_bytes(code: &[u8]) -> Option<usize> {
    let file = ElfFile64::<Endianness>::parse(code).ok()?;
    let address = |name| Some(file.symbol_by_name(name)?.address() as usize);
    address("__faultlab_counters_end")?.checked_sub(address("__faultlab_shared")?)
}
