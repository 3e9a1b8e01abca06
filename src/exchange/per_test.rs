//! A folder with a verdict table, and a subfolder of gcov's reports for each test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

use super::names::Named;
use super::rows::Rows;
use super::verdicts::{self, Names, Row};
use super::{Detail, Matrix, Outcomes, entries, find};
use crate::error::{Error, IoContext, Result};
use crate::gcov::{Report, Sources};
use crate::spectra::{Element, Level, Location, Part};
use crate::subject::volume::is_hidden;
use crate::text::excerpt;

/// Different programs compile different functions of such a file.
const HEADERS: [&str; 6] = [".h", ".hh", ".hpp", ".hxx", ".inc", ".tcc"];
/// The same doubt tends to hold for every test.
const MOST_WARNINGS: usize = 5;

/// Reports right inside the first subfolder are enough, so that the lack of a table is reported.
pub(super) fn is_folder(all: &[PathBuf]) -> bool {
    let mut subfolders = all.iter().filter(|path| path.is_dir());
    if find(all, &verdicts::FILE_NAMES).is_some() {
        return subfolders.any(|folder| reports(folder).is_ok_and(|files| !files.is_empty()));
    }
    let files = subfolders.next().and_then(|folder| entries(folder).ok()).unwrap_or_default();
    files.iter().any(|file| is_named_as_report(file))
}

fn is_named_as_report(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    [".gcov", ".gcov.gz", ".gcov.json", ".gcov.json.gz"].iter().any(|end| name.ends_with_str(end))
}

pub(super) fn read(folder: &Path, level: Level, detail: Detail) -> Result<Matrix> {
    let entries = entries(folder)?;
    let table = find(&entries, &verdicts::FILE_NAMES).ok_or_else(|| {
        let cure = "write a row `test,verdict`, then each subfolder's name and `pass` or `fail`";
        Error::in_file(folder.join(verdicts::FILE_NAMES[0]), "there is no such file", cure)
    })?;
    let tests = verdicts::read(table, Names::Quoted)?;
    let (mut columns, mut sources) = (Columns::default(), Sources::default());
    let (mut rows, mut cells, mut warnings) = (Rows::new(folder, detail), Vec::new(), Vec::new());
    for own in folders(table, &tests, &entries)? {
        let mut report = Report::default();
        let files = reports(own)?;
        if files.is_empty() {
            let cure = "put the test's .gcov or .gcov.json.gz files there, or leave the test out";
            return Err(Error::in_file(own, "holds no report of gcov's", cure));
        }
        files.iter().try_for_each(|file| report.add_file(file, Some(&mut sources)))?;
        if detail == Detail::Counts {
            report.check_counts(level)?;
        }
        columns.take(own, &report, level, &mut cells)?;
        rows.push_counts(columns.names.len(), &cells)?;
        warnings.extend(report.warnings().iter().take(MOST_WARNINGS - warnings.len()).cloned());
    }
    if columns.names.is_empty() {
        let problem = format!("its reports list no {level}");
        return Err(Error::in_file(folder, problem, "make them with `gcov -b -c`"));
    }
    let partial = columns.files.iter().filter(|(_, file)| file.tests < tests.len());
    warnings.extend(partial.take(MOST_WARNINGS).map(|(name, file)| {
        let (folder, lacking) = (folder.display(), tests.len() - file.tests);
        format!("{folder}: {lacking} tests have no report of {name}, and count as not running it")
    }));
    let (tests, verdicts) = tests.into_iter().map(|row| (row.test, row.verdict)).unzip();
    Ok(Matrix {
        tests,
        outcomes: Outcomes::only(verdicts),
        sources: sources.into_texts(),
        warnings,
        ..rows.finish(columns.names)
    })
}

/// Each test's subfolder. No other subfolder may hold reports.
fn folders<'a>(table: &Path, tests: &[Row], entries: &'a [PathBuf]) -> Result<Vec<&'a Path>> {
    // macOS stores an accent apart from its letter, and keyboards type the two as one.
    let plain = |name: &str| String::from_iter(name.trim().trim_end_matches('/').nfc());
    let name = |path: &'a PathBuf| Some((plain(path.file_name()?.to_str()?), path.as_path()));
    let subfolders = || entries.iter().filter(|path| path.is_dir());
    let by_name: BTreeMap<_, _> = subfolders().filter_map(name).collect();
    let (mut folders, mut listed) = (Vec::new(), BTreeSet::new());
    for row in tests {
        let error = |problem, cure| {
            let problem = format!("the test `{}` {problem}", excerpt(row.test.as_bytes()));
            Error::at_line(table, row.line, problem, cure)
        };
        let own = *by_name.get(&plain(&row.test)).ok_or_else(|| {
            if row.test.contains(char::REPLACEMENT_CHARACTER) {
                return error("is not written in UTF-8", "save the table as UTF-8");
            }
            error("has no subfolder", "give each test exactly its subfolder's name")
        })?;
        if !listed.insert(own) {
            return Err(error("comes twice", "keep one row for each test"));
        }
        folders.push(own);
    }
    for other in subfolders().filter(|path| !listed.contains(path.as_path())) {
        if !reports(other)?.is_empty() {
            return Err(Error::at_line(
                table,
                tests.last().map_or(1, |row| row.line),
                format!("the table ends with no verdict for {}", other.display()),
                "add its row, or move the subfolder away",
            ));
        }
    }
    Ok(folders)
}

/// The files at any depth that are named as gcov's reports, or start as one does.
fn reports(folder: &Path) -> Result<Vec<PathBuf>> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !is_hidden(entry.file_name())) {
        let entry = entry.cannot("read", folder)?;
        let path = entry.path();
        if entry.file_type().is_file() && (is_named_as_report(path) || Report::is_file(path)) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// The elements that any test has listed so far.
#[derive(Default)]
struct Columns {
    names: Vec<Named>,
    files: BTreeMap<String, File>,
}

struct File {
    /// Sorted: each element's line and part, and its column.
    elements: Vec<((u32, Part), usize)>,
    /// The folder of the first test that listed the file.
    first: PathBuf,
    /// How many have.
    tests: usize,
}

impl Columns {
    /// Puts the columns and counts of the test in `folder` into `cells`.
    fn take(
        &mut self,
        folder: &Path,
        report: &Report,
        level: Level,
        cells: &mut Vec<(usize, u64)>,
    ) -> Result<()> {
        cells.clear();
        for (name, listed) in report.counts(level)? {
            let new = || File { elements: Vec::new(), first: folder.to_owned(), tests: 0 };
            let file = self.files.entry(name.to_owned()).or_insert_with(new);
            let (known, own) =
                (file.elements.iter().map(|it| &it.0), listed.iter().map(|it| &it.0));
            let is_same = known.clone().eq(own.clone());
            if !is_same && file.tests > 0 && !HEADERS.iter().any(|end| name.ends_with(end)) {
                let (known, own): (BTreeSet<_>, BTreeSet<_>) = (known.collect(), own.collect());
                let line = known.symmetric_difference(&own).next().map_or(0, |key| key.0);
                let first = file.first.display();
                return Err(Error::in_file(
                    folder,
                    format!(
                        "its reports and those in {first} differ in the {level}s of {name}:{line}"
                    ),
                    "make all reports from one build, with the same options of gcov",
                ));
            }
            file.tests += 1;
            let before = file.elements.len();
            for (place, (key, count)) in listed.into_iter().enumerate() {
                let search = || file.elements[..before].binary_search_by(|it| it.0.cmp(&key)).ok();
                let column = match if is_same { Some(place) } else { search() } {
                    Some(place) => file.elements[place].1,
                    None => {
                        let (column, (line, part)) = (self.names.len(), key.clone());
                        let scope = report.function_at(name, line).map(|name| format!("{name}()"));
                        self.names.push(Named {
                            element: Element {
                                location: Location { file: name.into(), line },
                                part,
                            },
                            scope: scope.unwrap_or_default(),
                            faults: Vec::new(),
                        });
                        file.elements.push((key, column));
                        column
                    }
                };
                cells.push((column, count.max(0).unsigned_abs()));
            }
            if !is_same {
                file.elements.sort();
            }
        }
        Ok(())
    }
}
