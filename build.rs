//! Lists the files of the bundled subjects, for `catalog` to embed, and digests the source.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The GNU subjects are not among them, since their sources are not ours to ship.
const BUNDLED: [&str; 4] = ["calendar", "ledger", "reflow", "router"];

/// What the store holds is used only by a build of the same source.
fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut paths = fs::read_dir(path)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| digest(path, hasher))
}

fn main() -> io::Result<()> {
    let mut source = DefaultHasher::new();
    digest(Path::new("src"), &mut source)?;
    digest(Path::new("Cargo.toml"), &mut source)?;
    println!("cargo::rerun-if-changed=Cargo.toml");
    println!("cargo::rerun-if-changed=src\ncargo::rustc-env=SOURCE_DIGEST={}", source.finish());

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
