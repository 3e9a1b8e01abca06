//! Lists the files of the bundled subjects, for `catalog` to embed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The GNU subjects are not among them, since their sources are not ours to ship.
const BUNDLED: [&str; 4] = ["calendar", "ledger", "reflow", "router"];

fn main() -> io::Result<()> {
    let mut rows = Vec::new();
    for subject in BUNDLED {
        println!("cargo::rerun-if-changed=subjects/{subject}");
        for entry in fs::read_dir(Path::new("subjects").join(subject))? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                let path = format!("{subject}/{}", entry.file_name().display());
                let file =
                    format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/subjects/\", {path:?})");
                rows.push(format!("({path:?}, include_bytes!({file})),"));
            }
        }
    }
    rows.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("bundle.rs"), format!("[{}]", rows.concat()))
}
