//! `report.html`, and its figures and tables as files, from a results folder alone.

mod adequacy;
mod comparisons;
mod exhibit;
mod findings;
mod latex;
mod names;
mod one_by_one;
mod plot;
mod prioritization;
mod provenance;
mod rows;

use std::collections::BTreeMap;
use std::path::Path;

use askama::Template;
use bstr::ByteSlice;
use exhibit::{Body, Exhibit, Section};
use rayon::prelude::*;

use super::folder::checksum;
use super::saved::Saved;
use crate::output::head;

pub(super) const PAGE: &str = "report.html";
pub(super) const FOLDERS: [&str; 2] = ["figures", "tables"];

/// Starts the page's list of the files that were written with it.
const CHECKSUMS: &str = "<!-- checksums\n";

// What the ids of exhibits are made of.
const GROUPS: &str = "siemens unix bundled own";
const IDS: &str = "checksums decisions-left-out paper-mismatches prioritization-subjects run runs-left-out \
    sensitivity-changes sensitivity-settings settings subjects-left-out tests-left-out verdicts versions-left-out";
const ID_STARTS: &str = "adequacy-anova adequacy-flsp adequacy-generation adequacy-lines adequacy-paired \
    adequacy-regression adequacy-saving adequacy-sizes adequacy-subjects adequacy-suites";

#[derive(Template)]
#[template(path = "page/report.html")]
struct Page<'a> {
    sections: &'a [Section],
    checksums: String,
}

/// The page, and then its figures and tables, each with its path in the results folder.
pub(super) fn files(saved: &Saved) -> Vec<(String, Vec<u8>)> {
    let parts: [fn(&Saved) -> Vec<Section>; 6] = [
        findings::claims,
        prioritization::sections,
        adequacy::sections,
        one_by_one::sections,
        findings::caveats,
        provenance::sections,
    ];
    let mut sections: Vec<Section> = parts.par_iter().flat_map_iter(|part| part(saved)).collect();
    sections.retain(|section| !section.exhibits.is_empty());
    let exhibits = sections.iter().flat_map(|section| &section.exhibits);
    let mut files = Vec::from_iter(exhibits.flat_map(files_of));
    debug_assert_eq!(files.iter().map(|it| &it.0).find(|name| !may_write(name)), None);
    let line = |(name, bytes): &(String, Vec<u8>)| {
        format!("{}  {name}\n", checksum(&bytes[..]).expect("memory can be read"))
    };
    let checksums = format!("{CHECKSUMS}{}-->", String::from_iter(files.iter().map(line)));
    files.insert(0, (PAGE.into(), Page { sections: &sections, checksums }.to_string().into()));
    files
}

fn files_of(exhibit: &Exhibit) -> Vec<(String, Vec<u8>)> {
    let Body::Table(grid) = &exhibit.body else {
        return exhibit
            .panels()
            .into_iter()
            .map(|(path, panel)| (path, panel.svg().into()))
            .collect();
    };
    let path = |extension| format!("tables/{}.{extension}", exhibit.id);
    vec![(path("csv"), grid.csv()), (path("tex"), latex::tabular(exhibit, grid).into())]
}

/// Whether some report has a file of this name. That is known before there are any results.
pub(super) fn may_write(name: &str) -> bool {
    let table = || {
        name.strip_prefix("tables/")
            .and_then(|it| it.strip_suffix(".csv").or(it.strip_suffix(".tex")))
    };
    let Some(id) =
        name.strip_prefix("figures/").and_then(|it| it.strip_suffix(".svg")).or_else(table)
    else {
        return name == PAGE;
    };
    let words = Vec::from_iter(id.split('-'));
    match words[..] {
        ["claim", claim, ..] => matches!(claim.as_bytes(), [b'a' | b'p', b'0'..=b'9']),
        ["prioritization" | "adequacy" | "compared", group, _, ..]
            if GROUPS.split(' ').any(|it| it == group) =>
        {
            true
        }
        _ => IDS.split(' ').any(|it| it == id) || ID_STARTS.split(' ').any(|it| id.starts_with(it)),
    }
}

/// Whether faultlab wrote this file as a report's page.
pub(super) fn is_page(path: &Path) -> bool {
    head(path).contains_str("\n<title>faultlab replication report</title>\n<style>\n")
}

/// The figures and tables that were written with a page, and their checksums. A page of the first
/// release has none, and only links to the files.
pub(super) fn listed_files(page: &str) -> BTreeMap<String, Option<String>> {
    if let Some((_, list)) = page.rsplit_once(CHECKSUMS) {
        let entries = list.lines().map_while(|line| line.split_once("  "));
        return entries.map(|(checksum, name)| (name.into(), Some(checksum.into()))).collect();
    }
    let links = page.split("<a href=\"").filter_map(|rest| rest.split('"').next());
    links.filter(|&link| link != PAGE && may_write(link)).map(|link| (link.into(), None)).collect()
}
