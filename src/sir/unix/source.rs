//! A release's source folder: which of its C files make the program, and with what flags.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::definitions::Names;
use super::makefile::Makefile;
use super::seeds::{self, Fault};
use crate::sir::{RESTORE, plain_version};
use crate::subject::Version;
use crate::subject::sources::SourceFolder;
use crate::subject::volume::Volume;
use crate::{Error, Result};

const STANDARD: &str = "-std=gnu89";
/// Without it, old code declares `alloca` in ways that GCC no longer links.
const ALLOCA: &str = "HAVE_ALLOCA_H";

/// The program in the folder at `path`, as yet unnamed, with none of `faults` on.
pub(super) fn read(volume: &Volume, path: &Path, faults: &[Fault]) -> Result<Version> {
    let mut folder = SourceFolder::open(volume, path, &[])?;
    // SIR's users switch a fault on by editing this file or the makefile, and may have left one on.
    folder.change(Path::new(seeds::FILE_NAME), Some([].into()));
    let makefile = Makefile::read(volume, path)?;
    let mut flags = vec![STANDARD.to_owned()];
    flags.extend(makefile.switches());
    flags.retain(|flag| !faults.iter().any(|fault| defines(flag, &fault.name)));

    let units = units(&mut folder, &makefile)?
        .ok_or_else(|| Error::in_file(path, "holds no C file that defines main", RESTORE))?;
    let sources = folder.select(&units, &flags)?;
    if sources.files().any(|(_, text)| text.contains_str(ALLOCA))
        && !flags.iter().any(|flag| defines(flag, ALLOCA))
    {
        flags.push(format!("-D{ALLOCA}"));
    }
    Ok(plain_version(String::new(), sources, units, flags))
}

fn defines(flag: &str, name: &str) -> bool {
    flag.strip_prefix("-D").and_then(|definition| definition.split('=').next()) == Some(name)
}

/// The file that defines `main` and, as a linker takes members from an archive, each other file
/// that defines a name which the program lacks. That leaves out included files and strays.
fn units(folder: &mut SourceFolder, makefile: &Makefile) -> Result<Option<Vec<PathBuf>>> {
    let candidates = folder.default_units();
    if candidates.len() == 1 {
        return Ok(Some(candidates));
    }
    let all = folder.select(&candidates, &[])?;
    let files: Vec<_> = all.files().map(|(path, text)| (path, Names::of(text))).collect();
    let included = |names: &Names| -> Vec<PathBuf> {
        names
            .included
            .iter()
            .filter_map(|name| Some(name.to_path().ok()?.file_name()?.into()))
            .collect()
    };
    let parts: BTreeSet<_> = files.iter().flat_map(|(_, names)| included(names)).collect();
    let mut spare: Vec<_> = (files.iter())
        .filter(|(path, _)| candidates.iter().any(|it| it == path) && !parts.contains(*path))
        .collect();
    spare.sort_by_cached_key(|(path, _)| {
        (!makefile.names(path), Reverse(all.file(path).map(<[u8]>::len)))
    });
    let has_main = |names: &Names| names.defined.contains(&b"main"[..]);
    let Some(main) = spare.iter().position(|(_, names)| has_main(names)) else { return Ok(None) };
    let mut next = Some(spare.remove(main));
    // Any other `main` is another program's, unless the makefile builds its file: then it is a
    // self-test under some `#ifdef`.
    spare.retain(|(path, names)| !has_main(names) || makefile.names(path));

    let (mut units, mut program) = (Vec::new(), Names::default());
    while let Some((unit, _)) = next {
        let text = folder.select(&[unit.to_path_buf()], &[])?;
        for (path, names) in files.iter().filter(|(path, _)| text.get(path).is_some()) {
            program.mentioned.extend(&names.mentioned);
            if path.extension().is_some_and(|extension| extension != "h") {
                program.defined.extend(&names.defined);
            }
        }
        units.push(unit.to_path_buf());
        let is_lacking = |name| program.mentioned.contains(name) && !program.defined.contains(name);
        let needed = spare.iter().position(|(_, names)| names.defined.iter().any(is_lacking));
        next = needed.map(|index| spare.remove(index));
    }
    units.sort();
    Ok(Some(units))
}
