//! Telling the files that an earlier run left in a results folder from the user's.
//!
//! `provenance.json` and `report.html` are known by how they start, and list the checksums of the
//! files that were written with them. Those of the first release have no checksums, so there a
//! table is known by its header, and a figure by the page's link to it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use bstr::ByteSlice;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::PROVENANCE;
use crate::output::head;
use crate::report::page::{self, PAGE};
use crate::report::saved::Saved;
use crate::study::Settings;

/// Each table's name and header. A header that changes gets a further line.
const HEADERS: &str = include_str!("headers.txt");

/// What a folder's own records say about it.
pub(super) struct Earlier<'a> {
    dir: &'a Path,
    /// Null, unless it is ours.
    provenance: Value,
    /// The figures and tables of its page, with their checksums if the page has them.
    exhibits: BTreeMap<String, Option<String>>,
    /// The report of the saved results, which is only drawn if the page is gone.
    redrawn: OnceCell<BTreeMap<String, Vec<u8>>>,
}

impl<'a> Earlier<'a> {
    pub fn read(dir: &'a Path) -> Self {
        // Opening a pipe would wait for a writer.
        let own = |name, is_own: fn(&Path) -> bool| {
            let path = Some(dir.join(name)).filter(|path| path.is_file() && is_own(path));
            path.and_then(|path| fs::read(path).ok()).unwrap_or_default()
        };
        Self {
            dir,
            provenance: serde_json::from_slice(&own(PROVENANCE, is_provenance)).unwrap_or_default(),
            exhibits: page::listed_files(&own(PAGE, page::is_page).to_str_lossy()),
            redrawn: OnceCell::new(),
        }
    }

    /// Whether the run wrote a file of this name, whatever has become of it.
    pub fn lists(&self, name: &str) -> bool {
        self.exhibits.contains_key(name) || self.provenance["checksums"][name].is_string()
    }

    /// Whether the regular file of this name is as faultlab wrote it.
    pub fn wrote(&self, name: &str) -> bool {
        let path = &self.dir.join(name);
        let has_checksum = |listed: &str| checksum_of_file(path).is_ok_and(|it| it == listed);
        if let Some(listed) = self.provenance["checksums"][name].as_str() {
            return has_checksum(listed);
        }
        if let Some(listed) = self.exhibits.get(name) {
            return listed.as_deref().is_none_or(has_checksum);
        }
        match name {
            PROVENANCE => is_provenance(path),
            PAGE => page::is_page(path),
            _ if name.contains('/') => self.would_draw(name),
            _ => match name.strip_suffix("study.toml") {
                Some(prefix) => self.wrote_settings(path, prefix),
                None => has_header(path, name),
            },
        }
    }

    fn would_draw(&self, name: &str) -> bool {
        let draw = || Saved::read(self.dir).map(|saved| page::files(&saved).into_iter().collect());
        let drawn = self.redrawn.get_or_init(|| draw().unwrap_or_default()).get(name);
        drawn.is_some_and(|drawn| fs::read(self.dir.join(name)).is_ok_and(|it| it == *drawn))
    }

    /// Users copy and edit study files, so one must also lie beside its tables and agree with the record.
    fn wrote_settings(&self, path: &Path, prefix: &str) -> bool {
        let Ok(settings) = Settings::read(path) else { return false };
        let mut recorded = self.provenance["studies"].as_array().into_iter().flatten();
        let recorded = recorded.find(|it| it["settings"]["study"] == settings.study.name());
        let versions = format!("{prefix}versions.csv");
        fs::read(path).is_ok_and(|text| text == settings.to_toml().as_bytes())
            && recorded.is_none_or(|it| {
                serde_json::to_value(&settings).is_ok_and(|own| own == it["settings"])
            })
            && has_header(&self.dir.join(&versions), &versions)
    }
}

pub(in crate::report) fn is_provenance(path: &Path) -> bool {
    head(path).starts_with(b"{\n  \"faultlab\": \"")
}

fn has_header(path: &Path, name: &str) -> bool {
    let mut headers = HEADERS.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    path.is_file() && headers.any(|header| head(path).starts_with(format!("{header}\n").as_bytes()))
}

/// As `sha256sum` prints it.
pub(in crate::report) fn checksum(mut content: impl BufRead) -> io::Result<String> {
    let mut hasher = Sha256::new();
    loop {
        let part = content.fill_buf()?;
        let length = part.len();
        if length == 0 {
            return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect());
        }
        hasher.update(part);
        content.consume(length);
    }
}

pub(super) fn checksum_of_file(path: &Path) -> io::Result<String> {
    checksum(BufReader::with_capacity(1 << 16, File::open(path)?))
}
