//! Which branches and functions count as finding a fault whose lines are known.

use std::ops::Range;

use crate::spectra::{Element, FaultyVersion, Level, Location, PerLevel, Spectra};

/// The same version with its branches or functions in the place of its lines, so that whatever
/// ranks lines ranks those. `spectra` is the version's own coverage.
pub fn at_level(
    version: FaultyVersion,
    spectra: &PerLevel<Spectra>,
    level: Level,
) -> FaultyVersion {
    if level == Level::Statement {
        return version;
    }
    let faulty_lines = faulty_elements(&version.faulty_lines, &version.killed, spectra, level);
    FaultyVersion { statements: spectra[level].clone(), faulty_lines, ..version }
}

/// The columns at `level` that stand for the statements with the columns `lines`.
pub(crate) fn faulty_elements(
    lines: &[usize],
    killed: &[bool],
    spectra: &PerLevel<Spectra>,
    level: Level,
) -> Vec<usize> {
    let of_line = |&line: &usize| match level {
        Level::Statement => vec![line],
        Level::Branch => branches(line, killed, spectra),
        Level::Function => {
            functions(&spectra[Level::Statement].elements[line].location, spectra).collect()
        }
    };
    let mut columns: Vec<usize> = lines.iter().flat_map(of_line).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

/// The columns of the sorted `elements` that lie on one line.
fn on_line(elements: &[Element], line: &Location) -> Range<usize> {
    elements.partition_point(|it| it.location < *line)
        ..elements.partition_point(|it| it.location <= *line)
}

/// The last function of the file to start at or before `line`; several if they share their start.
fn functions(line: &Location, spectra: &PerLevel<Spectra>) -> Range<usize> {
    let all = &spectra[Level::Function].elements;
    let last = all[..on_line(all, line).end].last().filter(|it| it.location.file == line.file);
    last.map_or(0..0, |function| on_line(all, &function.location))
}

/// The line's own branches; else the nearest before it in its function that lead to it; else the
/// nearest after it there.
fn branches(line: usize, killed: &[bool], spectra: &PerLevel<Spectra>) -> Vec<usize> {
    let (statements, arcs) = (&spectra[Level::Statement], &spectra[Level::Branch]);
    let location = &statements.elements[line].location;
    let own = on_line(&arcs.elements, location);
    if !own.is_empty() {
        return own.collect();
    }
    let place = |arc: usize| &arcs.elements[arc].location;
    let function = functions(location, spectra);
    let is_near = |&arc: &usize| {
        place(arc).file == location.file && functions(place(arc), spectra) == function
    };
    let leads_there = |&arc: &usize| {
        let takers = || (0..killed.len()).filter(|&test| arcs.matrix.get(test, arc));
        let arrives = |test| statements.matrix.get(test, line);
        // A run that was killed may have been on its way.
        takers().any(arrives) && takers().all(|test| arrives(test) || killed[test])
    };
    let beside = |arc| on_line(&arcs.elements, place(arc));
    match (0..own.start).rev().take_while(is_near).find(leads_there) {
        Some(arc) => beside(arc).filter(leads_there).collect(),
        None => (own.end..arcs.elements.len()).take(1).filter(is_near).flat_map(beside).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectra::synthetic::{matrix, spectra};

    /// ```text
    /// 1 f() {        4     b;        7 g() {
    /// 2   if (x) {   5   } else c;   8   e; }
    /// 3     if (y)   6   d; }
    /// ```
    fn faulty(line: usize, level: Level) -> Vec<usize> {
        let placed = |rows: &[&str], lines: &[u32]| {
            let mut spectra = spectra(matrix(rows));
            spectra.elements.iter_mut().zip(lines).for_each(|(it, &line)| it.location.line = line);
            spectra
        };
        let all = PerLevel::from_fn(|level| match level {
            Level::Statement => spectra(matrix(&["11110111", "11100111", "11001111"])),
            Level::Branch => placed(&["1010", "1001", "0100"], &[2, 2, 3, 3]),
            Level::Function => placed(&["11", "11", "11"], &[1, 7]),
        });
        faulty_elements(&[line - 1], &[false; 3], &all, level)
    }

    #[test]
    fn a_line_belongs_to_the_function_that_starts_last_before_it() {
        assert_eq!([1, 6, 7, 8].map(|line| faulty(line, Level::Function)), [[0], [0], [1], [1]]);
    }

    #[test]
    fn a_line_has_its_own_branches_or_those_that_lead_to_it() {
        let expected: [&[usize]; 8] = [&[0, 1], &[0, 1], &[2, 3], &[2], &[1], &[2, 3], &[], &[]];
        for (line, expected) in (1..).zip(expected) {
            assert_eq!(faulty(line, Level::Branch), expected, "line {line}");
        }
    }
}
