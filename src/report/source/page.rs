//! The source view as one HTML page. Its script only draws the numbers that are worked out here.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use askama::Template;
use bstr::ByteSlice;
use serde::Serialize;

use super::{SourceView, printable};
use crate::error::Result;
use crate::localize::{Formula, Ranking, Scorer, Ties};
use crate::output::{Output, head};
use crate::probe::Scoring;
use crate::report::table::harmless;
use crate::spectra::{Quality, TestId, Verdict};

const PAGE: Output = Output { name: "page of suspicious lines", is_own: &is_page };

fn is_page(path: &Path) -> bool {
    let head = head(path);
    head.starts_with(b"<!DOCTYPE html>\n")
        && head.contains_str(": suspicious lines</title>\n<style>\n")
}

#[derive(Template)]
#[template(path = "source/page.html")]
struct Page<'a> {
    subject: &'a str,
    version: &'a str,
    formulas: &'a [Scoring<'a>],
    chosen: usize,
    ties: Ties,
    ranking: &'a Ranking,
    /// [`Data`] as JSON that is safe inside a script element.
    data: String,
}

#[derive(Serialize)]
struct Data {
    formulas: Vec<FormulaData>,
    files: Vec<File>,
    /// The executable lines: each one's file, number and column, and which part of it is meant.
    lines: Vec<(usize, u32, usize, String)>,
    /// Places in `lines`.
    faulty: Vec<usize>,
    /// Those that count: each one's number, whether it failed, and its line of the plan.
    tests: Vec<(usize, bool, String)>,
    columns: Vec<Column>,
}

#[derive(Serialize)]
struct FormulaData {
    name: String,
    /// Unless it is `mutation`.
    expression: Option<String>,
    /// For each column, if it is.
    reasons: Vec<Option<String>>,
    fault_rank: Option<f64>,
    /// For each column.
    ranks: Vec<f64>,
    /// As text, since JSON has no infinities.
    scores: Vec<String>,
}

#[derive(Serialize)]
struct File {
    name: String,
    text: Vec<String>,
}

/// What all lines share that the same tests ran, and that no mutant tells apart.
#[derive(Serialize)]
struct Column {
    failed: u32,
    passed: u32,
    /// Bit `n % 4` of hexadecimal digit `n / 4` tells whether the n-th of [`Data::tests`] did.
    tests: String,
}

impl SourceView<'_> {
    /// Fails if a page at `path` would replace anything but an earlier one, or one of the files and
    /// folders in `inputs`.
    pub fn check_html(path: &Path, inputs: &[PathBuf]) -> Result<()> {
        PAGE.check(path, inputs)
    }

    /// Writes a page that needs no other file. It has every formula, and opens with `scoring`.
    pub fn save_html(&self, path: &Path, scoring: Scoring<'_>, ties: Ties) -> Result<()> {
        let built_in = Formula::ALL.map(Scorer::from);
        let mut formulas = Vec::from_iter(built_in.iter().map(Scoring::Formula));
        let chosen = formulas.iter().position(|&it| it == scoring).unwrap_or(formulas.len());
        formulas.extend((chosen == formulas.len()).then_some(scoring));
        let rankings: Vec<Ranking> =
            formulas.iter().map(|it| it.rank(self.runs, self.tests, ties)).collect();
        let data = self.data(&formulas, &rankings);
        let data = serde_json::to_string(&data).expect("plain data makes JSON");
        let page = Page {
            subject: self.subject,
            version: &self.runs.name,
            formulas: &formulas,
            chosen,
            ties,
            ranking: &rankings[chosen],
            // Only a `<` can end the element, and JSON has it only in strings.
            data: data.replace('<', "\\u003c"),
        };
        let html = page.render().expect("a string takes any text");
        PAGE.write(path, |file| file.write_all(html.as_bytes()))
    }

    fn data(&self, formulas: &[Scoring<'_>], rankings: &[Ranking]) -> Data {
        let spectra = &self.runs.statements;
        let counted = |test: &&TestId| spectra.quality[test.index()] != Quality::Missing;
        let tests: Vec<usize> = self.tests.iter().filter(counted).map(|it| it.index()).collect();
        let by_line = spectra.matrix.select_rows(tests.iter().copied()).transposed();
        let has_reason = |&line: &usize| formulas.iter().any(|it| it.reason(line).is_some());
        let mut alike = Vec::new();
        for group in by_line.equal_rows() {
            let (apart, rest): (Vec<_>, Vec<_>) = group.into_iter().partition(has_reason);
            alike.extend(
                apart.into_iter().map(|line| vec![line]).chain((!rest.is_empty()).then_some(rest)),
            );
        }
        let in_line_order = |ranking: &Ranking| {
            let mut lines = ranking.lines.clone();
            lines.sort_by_key(|line| line.column);
            lines
        };

        let names = self.file_names();
        let mut lines = vec![(0, 0, 0, String::new()); by_line.rows()];
        for (column, group) in alike.iter().enumerate() {
            for &line in group {
                let location = self.location(line);
                let file = names.partition_point(|name| *name < location.file.as_str());
                let part = harmless(&spectra.elements[line].part.to_string());
                lines[line] = (file, location.line, column, part);
            }
        }
        let formulas = formulas.iter().zip(rankings).map(|(formula, ranking)| {
            let ranked = in_line_order(ranking);
            let firsts = alike.iter().map(|group| ranked[group[0]]);
            let (ranks, scores) =
                firsts.map(|line| (line.rank.value(), format!("{:.6}", line.score))).unzip();
            let fault_rank = ranking.fault_rank.map(|rank| rank.value());
            let reason =
                |group: &Vec<usize>| Some(harmless(&formula.reason(group[0])?.to_string()));
            let (expression, reasons) = match formula {
                Scoring::Formula(formula) => (Some(harmless(formula.expression())), Vec::new()),
                Scoring::Mutation(_) => (None, alike.iter().map(reason).collect()),
            };
            FormulaData {
                name: harmless(formula.name()),
                expression,
                reasons,
                fault_rank,
                ranks,
                scores,
            }
        });
        let counts = in_line_order(&rankings[0]);
        let columns = alike.iter().map(|group| Column {
            failed: counts[group[0]].failed,
            passed: counts[group[0]].passed,
            tests: hexadecimal(by_line.row(group[0])),
        });
        let files = names.iter().map(|name| File {
            name: harmless(name),
            text: self.lines(name).iter().map(|line| printable(line)).collect(),
        });
        let tests = tests.iter().map(|&test| {
            let text = harmless(&self.labels.get(test).copied().unwrap_or_default().to_str_lossy());
            (TestId::new(test).number(), self.runs.verdicts[test] == Verdict::Fail, text)
        });
        Data {
            formulas: formulas.collect(),
            files: files.collect(),
            lines,
            faulty: self.runs.faulty_lines.clone(),
            tests: tests.collect(),
            columns: columns.collect(),
        }
    }

    /// In order, the files with executable lines, and the headers, whose macros may be at fault.
    fn file_names(&self) -> Vec<&str> {
        let executable = self.runs.statements.elements.iter().map(|it| it.location.file.as_str());
        let headers = self.files.keys().copied().filter(|name| name.ends_with(".h"));
        Vec::from_iter(executable.chain(headers).collect::<BTreeSet<_>>())
    }
}

/// The lowest digit first, and no zeros at the end.
fn hexadecimal(bits: &[u64]) -> String {
    let digits = bits.iter().flat_map(|word| (0..16).map(move |at| word >> (4 * at) & 15));
    let text: String = digits.map(|it| char::from(b"0123456789abcdef"[it as usize])).collect();
    text.trim_end_matches('0').to_owned()
}
