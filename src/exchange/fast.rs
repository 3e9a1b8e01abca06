//! FAST: a file for each level, with a line of covered ids for each test.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::ids::{Ids, is_id};
use super::names::Named;
use super::rows::{Rows, check_ended};
use super::verdicts::{self, Names};
use super::{Detail, Matrix, Outcomes, entries, find, lacks};
use crate::error::{Error, Result};
use crate::lines::Lines;
use crate::output;
use crate::spectra::{Level, Verdict, ones};
use crate::text::excerpt;

/// How the name of a level's file ends in a subject's folder.
pub(super) fn ending(level: Level) -> &'static str {
    match level {
        Level::Statement => "-line.txt",
        Level::Branch => "-branch.txt",
        Level::Function => "-function.txt",
    }
}

pub(super) fn is_start(head: &[u8]) -> bool {
    let line = head.split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
    let mut words: Vec<_> = line.fields().collect();
    // The head may end inside an id.
    if words.len() > 1 && line.len() == head.len() {
        words.pop();
    }
    !words.is_empty() && words.into_iter().all(is_id)
}

/// Whether a file is laid out as [`write()`] does it: ids that have lines, in order, between single blanks.
pub(super) fn is_export(path: &Path) -> bool {
    let is_own = |row: &[u8]| {
        let ids = || row.split_str(" ");
        let elements = ids().map(|id| Named::parse(&id.to_str_lossy()).element);
        row.is_empty()
            || (ids().all(|id| is_id(id) && id.contains(&b':'))
                && elements.filter(|it| it.location.line > 0).is_sorted())
    };
    let Ok(file) = File::open(path) else { return false };
    let mut rows = BufReader::new(file).split(b'\n');
    !output::head(path).trim_ascii().is_empty() && rows.all(|row| row.is_ok_and(|row| is_own(&row)))
}

/// The files of a subject's folder, finest level first.
pub(super) fn levels(entries: &[PathBuf]) -> Vec<(Level, &Path)> {
    let files = |level| {
        let is_own = move |path: &&PathBuf| {
            path.as_os_str().as_encoded_bytes().ends_with(ending(level).as_bytes())
                && path.is_file()
        };
        entries.iter().filter(is_own).map(move |path| (level, path.as_path()))
    };
    Level::ALL.into_iter().flat_map(files).collect()
}

pub(super) fn read_folder(folder: &Path, level: Option<Level>) -> Result<Matrix> {
    let entries = entries(folder)?;
    let files = levels(&entries);
    let level = level.or(files.first().map(|file| file.0)).unwrap_or(Level::Statement);
    let path = match Vec::from_iter(files.iter().filter(|file| file.0 == level))[..] {
        [&(_, path)] => path,
        [] => return Err(lacks(folder, level, &Vec::from_iter(files.iter().map(|file| file.0)))),
        _ => {
            let problem = format!("holds several files named *{}", ending(level));
            return Err(Error::in_file(folder, problem, "name one of them"));
        }
    };
    let mut matrix = Matrix { level, ..read_file(path)? };
    // The coarsest is the quickest to read.
    if let Some((_, other)) = files.iter().rfind(|file| file.0 != level) {
        check_length(path, matrix.spectra.matrix.rows(), other)?;
    }
    if let Some(table) = find(&entries, &verdicts::FILE_NAMES) {
        matrix.outcomes = read_fault_matrix(table, matrix.spectra.matrix.rows())?;
    }
    Ok(matrix)
}

/// A file does not say how many `rows` it should have, but that of an `other` level does.
fn check_length(path: &Path, rows: usize, other: &Path) -> Result<()> {
    let mut lines = Lines::open(other)?;
    while let Some(line) = lines.next()? {
        if line.number > rows && !line.text.is_empty() {
            return Err(Error::at_line(
                path,
                rows,
                format!(
                    "the file is cut short: it ends here, and {} has more tests",
                    other.display()
                ),
                "copy it again, or keep the spectra of other tests in another folder",
            ));
        }
    }
    Ok(())
}

pub(super) fn read_file(path: &Path) -> Result<Matrix> {
    let (mut lines, mut rows) = (Lines::open(path)?, Rows::new(path, Detail::Bits));
    let (mut ids, mut row, mut first_blank) = (Ids::new(), Vec::new(), None);
    while let Some(line) = lines.next()? {
        check_ended(line)?;
        row.fill(0);
        ids.mark(line.text, &mut row).map_err(|word| {
            let problem = format!("`{}` is not an element's id", excerpt(word));
            line.error(problem, "separate ids by blanks; an id ends in a digit")
        })?;
        rows.push(ids.names.len())?[..row.len()].copy_from_slice(&row);
        first_blank = first_blank.or(line.text.is_empty().then_some(line.number));
    }
    if ids.names.is_empty() {
        return Err(lines.error("the file is empty", "copy or export it again"));
    }
    let warning =
        |line| format!("{}:{line}: a blank row is a test that covers nothing", path.display());
    let names = ids.names.iter().map(|id| Named::parse(&id.to_str_lossy())).collect();
    Ok(Matrix { warnings: first_blank.map(warning).into_iter().collect(), ..rows.finish(names) })
}

/// A table of `test,verdict` or `version,test,verdict`, whose tests are numbered by their rows.
fn read_fault_matrix(path: &Path, tests: usize) -> Result<Vec<Outcomes>> {
    const CURE: &str = "list each test once for each version, by its row's number from 1";
    let rows = verdicts::read(path, Names::Quoted)?;
    let mut versions = BTreeMap::<_, (usize, BTreeMap<usize, Verdict>)>::new();
    for row in &rows {
        let number = row.test.strip_prefix('t').unwrap_or(&row.test).parse().ok();
        let (last, verdicts) = versions.entry(&row.version).or_default();
        let problem = match number.filter(|number| (1..=tests).contains(number)) {
            None => format!("is none of the {tests} tests"),
            Some(number) if verdicts.insert(number, row.verdict).is_some() => "comes twice".into(),
            Some(_) => {
                *last = row.line;
                continue;
            }
        };
        let problem = format!("`{}` {problem}", excerpt(row.test.as_bytes()));
        return Err(Error::at_line(path, row.line, problem, CURE));
    }
    let mut versions = Vec::from_iter(versions);
    versions.sort_by_key(|(_, (last, _))| *last);
    let mut all = Vec::new();
    for (version, (last, verdicts)) in versions {
        if let Some(test) = (1..=tests).find(|test| !verdicts.contains_key(test)) {
            return Err(Error::at_line(path, last, format!("test {test} has no verdict"), CURE));
        }
        let verdicts = verdicts.into_values().collect();
        match version.clone() {
            Some(version) => all.push(Outcomes { version, verdicts }),
            None => return Ok(Outcomes::only(verdicts)),
        }
    }
    Ok(all)
}

pub(super) fn write(matrix: &Matrix, out: &mut dyn Write) -> io::Result<()> {
    let id = |name: String| if is_id(name.as_bytes()) { name } else { name + ":0" };
    let ids: Vec<String> = matrix.plain_names(" \t,;").into_iter().map(id).collect();
    let bits = &matrix.spectra.matrix;
    for row in 0..bits.rows() {
        for (place, column) in ones(bits.row(row)).enumerate() {
            if place > 0 {
                out.write_all(b" ")?;
            }
            out.write_all(ids[column].as_bytes())?;
        }
        writeln!(out)?;
    }
    Ok(())
}
