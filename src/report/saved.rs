//! Reading a results folder back: its CSV tables and `provenance.json`.

mod frame;
mod schema;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

pub use self::frame::{Frame, Row};
use self::schema::Schema;
use super::files::File;
use super::table::Format;
use crate::error::{Error, IoContext, Result};
use crate::spectra::Level;
use crate::study::Study;
use crate::text::without_bom;

const RESTORE: &str = "restore the file, or run `faultlab replicate` or `faultlab study` again";

/// The results of one run, checked as they are read.
#[derive(Debug, Default)]
pub struct Saved {
    tables: BTreeMap<&'static str, Frame>,
    provenance: Value,
}

impl Saved {
    /// Reads the tables of the studies that the folder's `provenance.json` lists, so that none left
    /// by an earlier run is mixed in. `timings.csv` and `sensitivity.csv` may be absent.
    pub fn read(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        let (provenance, studies) = read_provenance(&dir.join("provenance.json"))?;
        let wanted = Vec::from_iter(schema::ALL.iter().filter(|schema| match schema.study {
            Some(study) => studies.contains(&study),
            None => schema.path(dir).exists(),
        }));
        let read = |schema: &&Schema| {
            let path = schema.path(dir);
            let frame = Frame::parse(&contents(&path, RESTORE)?, schema, &path)?;
            match (frame.rows_in_file as u64, provenance["rows"][schema.name].as_u64()) {
                (found, Some(written)) if found != written => {
                    let problem = format!("the file has {found} rows, but {written} were written");
                    Err(Error::in_file(path, problem, RESTORE))
                }
                _ => Ok((schema.name, frame)),
            }
        };
        // Collected first, so that the error is the same whichever thread is faster.
        let tables: Vec<_> = wanted.par_iter().map(read).collect();
        Ok(Self { tables: tables.into_iter().collect::<Result<_>>()?, provenance })
    }

    /// The tables among `names` as they would be read back, had `files` been saved with `prefix`.
    pub(super) fn unwritten<R: Sync>(
        results: &R,
        prefix: &str,
        files: &[File<R>],
        names: &[&str],
    ) -> Result<Self> {
        let tables = files.par_iter().filter_map(|(file, table)| {
            let file = [prefix, file].concat();
            let schema = schema::named(file.strip_suffix(".csv")?)?;
            names.contains(&schema.name).then(|| {
                let mut bytes = Vec::new();
                table(results).write(Format::Csv, &mut bytes).cannot("write", &file)?;
                Ok((schema.name, Frame::parse(&bytes, schema, file.as_ref())?))
            })
        });
        Ok(Self { tables: tables.collect::<Result<_>>()?, provenance: Value::Null })
    }

    /// The table of a file named without `.csv`, such as `auc` or `adequacy_flsp`, if the run has it.
    /// The tables of single versions, and `adequacy_sizes`, hold only the papers' formulas and orderings.
    pub fn table(&self, name: &str) -> Option<&Frame> {
        self.tables.get(name)
    }

    /// All of `provenance.json`.
    pub fn provenance(&self) -> &Value {
        &self.provenance
    }

    /// What a study ranked, if not the statements that the papers rank.
    pub(super) fn other_level(&self, study: Study) -> Option<&str> {
        let mut settings = self.provenance["studies"].as_array()?.iter().map(|it| &it["settings"]);
        let level = settings.find(|it| it["study"] == study.name())?["level"].as_str();
        level.filter(|&level| level != Level::Statement.name())
    }

    /// Results made of these tables' names and CSV texts, which need only the columns in use.
    #[cfg(test)]
    pub(super) fn made_of(tables: &[(&'static str, String)]) -> Self {
        let tables = tables.iter().map(|(name, text)| {
            let Schema { study, numbers, .. } = *schema::named(name).unwrap();
            let header = text.lines().next().unwrap();
            let given = header.split(',').filter(|&it| numbers.split(' ').any(|own| own == it));
            let numbers = Vec::from_iter(given).join(" ").leak();
            let schema = Schema { name, study, texts: "", numbers };
            (*name, Frame::parse(text.as_bytes(), &schema, name.as_ref()).unwrap())
        });
        Self { tables: tables.collect(), provenance: Value::Null }
    }
}

/// How many rows each table of `studies` has in `dir`, so that one that is cut short shows.
pub(super) fn count_rows(dir: &Path, studies: &[Study]) -> Result<BTreeMap<&'static str, usize>> {
    let own = schema::ALL.par_iter().filter(|it| it.study.is_some_and(|it| studies.contains(&it)));
    own.map(|schema| {
        let path = schema.path(dir);
        let file = fs::File::open(&path).cannot("read", &path)?;
        Ok((schema.name, csv::Reader::from_reader(file).into_byte_records().count()))
    })
    .collect()
}

/// A file's bytes, less the byte order mark that some editors add.
fn contents(path: &Path, cure: &str) -> Result<Vec<u8>> {
    if !path.is_file() {
        return Err(Error::in_file(path, "there is no such file", cure));
    }
    let mut bytes = fs::read(path).cannot("read", path)?;
    bytes.drain(..bytes.len() - without_bom(&bytes).len());
    Ok(bytes)
}

/// The document, and the studies that it lists.
fn read_provenance(path: &Path) -> Result<(Value, Vec<Study>)> {
    #[derive(Deserialize)]
    struct Outline {
        studies: Vec<Record>,
    }
    #[derive(Deserialize)]
    struct Record {
        settings: Named,
    }
    #[derive(Deserialize)]
    struct Named {
        study: Study,
    }
    let cure = "name the folder that `faultlab replicate` or `faultlab study` wrote with --out";
    let bytes = contents(path, cure)?;
    let explain = |error: serde_json::Error| {
        Error::at_line(path, error.line(), format!("the record is damaged: {error}"), RESTORE)
    };
    let outline: Outline = serde_json::from_slice(&bytes).map_err(explain)?;
    let studies = outline.studies.iter().map(|record| record.settings.study).collect();
    Ok((serde_json::from_slice(&bytes).map_err(explain)?, studies))
}
