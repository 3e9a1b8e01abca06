//! GZoltar: a folder with `matrix.txt`, `spectra.csv` and `tests.csv`; in its old form, with
//! just `matrix` and `spectra`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use nom::character::complete::{one_of, space0, space1};
use nom::combinator::all_consuming;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use super::names::{Named, unescape};
use super::rows::Rows;
use super::verdicts::{self, Names};
use super::{Detail, Matrix, Outcomes, entries, find};
use crate::error::{Error, Result};
use crate::lines::{Line, Lines};
use crate::spectra::{Verdict, has_bit, set_bit};
use crate::text::excerpt;

pub(super) const MATRIX: &str = "matrix.txt";
pub(super) const ELEMENTS: &str = "spectra.csv";
pub(super) const TESTS: &str = "tests.csv";

const OLD_MATRIX: &str = "matrix";
const OLD_ELEMENTS: &str = "spectra";

const SAME_RUN: &str = "take all the files, whole, from one run of GZoltar";

/// The matrix, the elements and the tests, where a folder has them.
pub(super) fn files(entries: &[PathBuf]) -> [Option<&Path>; 3] {
    [&[MATRIX, OLD_MATRIX][..], &[ELEMENTS, OLD_ELEMENTS], &[TESTS]]
        .map(|names| find(entries, names))
}

/// Two of the three files are enough, so that the lack of the third is reported.
pub(super) fn is_folder(entries: &[PathBuf]) -> bool {
    files(entries).iter().flatten().count() >= 2
}

pub(super) fn read(folder: &Path) -> Result<Matrix> {
    let entries = entries(folder)?;
    let [matrix, elements, tests] = files(&entries);
    let missing = |name| Error::in_file(folder.join(name), "there is no such file", SAME_RUN);
    let (matrix, elements) =
        (matrix.ok_or_else(|| missing(MATRIX))?, elements.ok_or_else(|| missing(ELEMENTS))?);
    let names = read_elements(elements)?;
    let tests = match tests {
        Some(table) => Some(verdicts::read(table, Names::Unquoted)?),
        None if find(&entries, &[MATRIX]).is_none() => None,
        None => return Err(missing(TESTS)),
    };
    let listed = tests.as_deref().unwrap_or_default();
    let (mut lines, mut verdicts) = (Lines::open(matrix)?, Vec::new());
    let mut rows = Rows::new(folder, Detail::Bits);
    rows.check_size(listed.len(), names.len())?;
    while let Some(line) = lines.next()? {
        if line.text.is_empty() {
            continue;
        }
        let test = listed.get(rows.len());
        if test.is_none() && tests.is_some() {
            let problem = format!("there are more rows than the {} tests of {TESTS}", listed.len());
            return Err(line.error(problem, SAME_RUN));
        }
        let sign = read_row(line, names.len(), elements, rows.push(names.len())?)?;
        if let Some(test) = test.filter(|test| test.verdict != sign) {
            let (verdict, place) = (test.verdict.name(), test.line);
            let problem = format!("the row's sign disagrees with `{verdict}` in {TESTS}:{place}");
            return Err(line.error(problem, SAME_RUN));
        }
        verdicts.push(sign);
    }
    if rows.len() < listed.len() {
        let problem = format!(
            "the matrix ends after {} of the {} tests of {TESTS}",
            rows.len(),
            listed.len()
        );
        return Err(lines.error(problem, SAME_RUN));
    }
    if verdicts.is_empty() {
        return Err(lines.error("the file is empty", SAME_RUN));
    }
    let tests = listed.iter().map(|it| unescape(&it.test)).collect();
    Ok(Matrix { tests, outcomes: Outcomes::only(verdicts), ..rows.finish(names) })
}

fn read_elements(path: &Path) -> Result<Vec<Named>> {
    let (mut lines, mut names, mut has_header) = (Lines::open(path)?, Vec::new(), false);
    while let Some(line) = lines.next()? {
        let name = line.text.trim_ascii_start().to_str_lossy();
        // A spreadsheet pads rows with separators, and puts quotes around a name that has commas.
        let name = name.trim_end_matches([',', ';']);
        let name = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(name);
        if !has_header && name.eq_ignore_ascii_case("name") {
            has_header = true;
            names.clear();
        } else if name.starts_with("name,") || name.starts_with("name;") {
            return Err(line.error("the table has more columns than `name`", "remove the others"));
        } else if !name.is_empty() {
            names.push(Named::parse_old_gzoltar(name).unwrap_or_else(|| Named::parse(name)));
        }
    }
    if names.is_empty() {
        return Err(lines.error("no element is listed", SAME_RUN));
    }
    Ok(names)
}

/// Sets the row's bits, and gives its sign. The file `elements` lists the `columns`.
fn read_row(line: Line<'_>, columns: usize, elements: &Path, row: &mut [u64]) -> Result<Verdict> {
    type Parsed<'a> = IResult<&'a [u8], char, ()>;
    let (mut rest, mut found) = (line.text, 0);
    while found + 4 <= columns
        && let Some((chunk, after)) = rest.split_first_chunk()
        && let Some(bits) = four_cells(*chunk)
    {
        row[found / 64] |= bits << (found % 64);
        (rest, found) = (after, found + 4);
    }
    while let Parsed::Ok((after, cell)) = delimited(space0, one_of("01"), space1).parse(rest) {
        if cell == '1' && found < columns {
            set_bit(row, found);
        }
        (rest, found) = (after, found + 1);
    }
    let sign: Parsed<'_> = all_consuming(preceded(space0, one_of("+-"))).parse(rest);
    let problem = match sign {
        Ok((_, '+')) if found == columns => return Ok(Verdict::Pass),
        Ok(_) if found == columns => return Ok(Verdict::Fail),
        Ok(_) => {
            let list = elements.file_name().unwrap_or_default().display();
            format!("the row has {found} cells, and {list} lists {columns} elements")
        }
        Err(_) if matches!(rest, b"0" | b"1") => "the row is cut short: it has no + or -".into(),
        Err(_) => {
            format!("cell {} is not 0 or 1, nor a last + or -: `{}`", found + 1, excerpt(rest))
        }
    };
    Err(line.error(problem, SAME_RUN))
}

/// The bits of text such as `0 1 1 0 `, which is nearly all of a matrix.
fn four_cells(text: [u8; 8]) -> Option<u64> {
    const DIGITS: u64 = 0x0001_0001_0001_0001;
    let bits = u64::from_le_bytes(text) ^ u64::from_le_bytes(*b"0 0 0 0 ");
    // The product gathers bits 0, 16, 32 and 48 at bit 48.
    (bits & !DIGITS == 0).then(|| bits.wrapping_mul(0x0001_0002_0004_0008) >> 48 & 15)
}

pub(super) fn write_matrix(
    matrix: &Matrix,
    verdicts: &[Verdict],
    out: &mut dyn Write,
) -> io::Result<()> {
    let bits = &matrix.spectra.matrix;
    let mut cells = vec![*b"0 "; bits.columns()];
    for (row, verdict) in verdicts.iter().enumerate() {
        let row = bits.row(row);
        for (column, cell) in cells.iter_mut().enumerate() {
            cell[0] = b'0' + u8::from(has_bit(row, column));
        }
        out.write_all(cells.as_flattened())?;
        out.write_all(if *verdict == Verdict::Pass { b"+\n" } else { b"-\n" })?;
    }
    Ok(())
}

pub(super) fn write_elements(matrix: &Matrix, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "name")?;
    for column in 0..matrix.spectra.elements.len() {
        write!(out, "{}", matrix.gzoltar_name(column))?;
        matrix.faults_at(column).try_for_each(|fault| write!(out, ":{fault}"))?;
        writeln!(out)?;
    }
    Ok(())
}

pub(super) fn write_tests(
    matrix: &Matrix,
    verdicts: &[Verdict],
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "name,outcome,runtime,stacktrace")?;
    for (row, verdict) in verdicts.iter().enumerate() {
        let name = matrix.test_name(row, ",\"");
        // A spreadsheet would run such a name as a formula.
        let name = match name.split_at_checked(1) {
            Some((first @ ("=" | "+" | "-" | "@"), rest)) => {
                format!("%{:02X}{rest}", first.as_bytes()[0]).into()
            }
            _ => name,
        };
        writeln!(out, "{name},{},0,", verdict.name().to_uppercase())?;
    }
    Ok(())
}
