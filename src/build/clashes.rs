//! Finding the private names of a project's shared library that linking it in would replace.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::link::FIRST_WINS;
use super::program::output_of;
use super::{Program, Toolchain};
use crate::error::Result;

impl Program {
    /// Describes a library's hidden symbol that loses to another file's, as it never would at run time.
    pub(super) fn private_name_clash(&self, toolchain: &Toolchain) -> Result<Option<String>> {
        let targets = self.blueprint.targets.iter();
        let targets: Vec<_> =
            targets.filter(|it| it.joining.iter().any(|it| it == FIRST_WINS)).collect();
        if targets.is_empty() {
            return Ok(None);
        }
        let objdump = toolchain.binutil("objdump")?;
        let list = |file: PathBuf| output_of(&objdump, ["-t".into(), file.into()], self.folder());
        let tables: Vec<_> = self.object_files().map(list).collect::<Result<_>>()?;
        for target in targets {
            let mut definers = BTreeMap::new();
            for &unit in &target.units {
                let source = self.blueprint.units[unit].source();
                for (name, is_hidden) in tables[unit].lines().filter_map(global) {
                    let first = *definers.entry(name).or_insert(source);
                    if is_hidden && first != source {
                        let (name, first, source) =
                            (name.as_bstr(), first.display(), source.display());
                        return Ok(Some(format!(
                            "{first} defines `{name}`, and so does {source} for a shared library's own use"
                        )));
                    }
                }
            }
        }
        Ok(None)
    }
}

/// The global that a row of `objdump -t` defines, and whether it is hidden.
fn global(row: &[u8]) -> Option<(&[u8], bool)> {
    match Vec::from_iter(row.fields())[..] {
        [_, b"g", .., before, name] => Some((name, before == b".hidden")),
        _ => None,
    }
}
