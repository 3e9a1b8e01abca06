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

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use askama::Template;
use exhibit::{Body, Exhibit, Section};
use rayon::prelude::*;

use super::files::remove_if_present;
use super::saved::Saved;
use crate::error::{IoContext, Result};
use crate::scratch::write_atomically;

#[derive(Template)]
#[template(path = "page/report.html")]
struct Page<'a> {
    sections: &'a [Section],
}

/// Writes `report.html`, `figures/` and `tables/` into `dir`, from the results that are saved there.
/// It removes the figures and tables of the previous report that this one lacks.
pub fn write_report(dir: &Path) -> Result<()> {
    let saved = Saved::read(dir)?;
    let parts: [fn(&Saved) -> Vec<Section>; 6] = [
        findings::claims,
        prioritization::sections,
        adequacy::sections,
        one_by_one::sections,
        findings::caveats,
        provenance::sections,
    ];
    let mut sections: Vec<Section> = parts.par_iter().flat_map_iter(|part| part(&saved)).collect();
    sections.retain(|section| !section.exhibits.is_empty());
    for folder in ["figures", "tables"].map(|name| dir.join(name)) {
        fs::create_dir_all(&folder).cannot("create", &folder)?;
    }
    sections.iter().flat_map(|section| &section.exhibits).try_for_each(|it| save(it, dir))?;
    let (path, page) = (dir.join("report.html"), Page { sections: &sections }.to_string());
    let previous = fs::read_to_string(&path).unwrap_or_default();
    for stale in linked_files(&previous).difference(&linked_files(&page)) {
        remove_if_present(&dir.join(stale))?;
    }
    write_text(&path, &page)
}

/// The figures and tables that were written with a page, which links to each.
fn linked_files(page: &str) -> BTreeSet<&str> {
    let is_own = |link: &&str| {
        let name = link.strip_prefix("figures/").or(link.strip_prefix("tables/"));
        let parts = name.and_then(|name| name.split_once('.'));
        parts.is_some_and(|(id, kind)| {
            id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
                && ["svg", "csv", "tex"].contains(&kind)
        })
    };
    page.split("<a href=\"").filter_map(|rest| rest.split('"').next()).filter(is_own).collect()
}

fn save(exhibit: &Exhibit, dir: &Path) -> Result<()> {
    if let Body::Table(grid) = &exhibit.body {
        let stem = dir.join("tables").join(&exhibit.id);
        grid.save_csv(&stem.with_extension("csv"))?;
        write_text(&stem.with_extension("tex"), &latex::tabular(exhibit, grid))?;
    }
    exhibit.panels().iter().try_for_each(|(path, panel)| write_text(&dir.join(path), &panel.svg()))
}

fn write_text(path: &Path, text: &str) -> Result<()> {
    write_atomically(path, |file| file.write_all(text.as_bytes()))
}
