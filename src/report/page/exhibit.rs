//! A table or figure of the report as data, from which each of its forms is rendered.

use super::plot::Plot;
use crate::report::{Cell, Format, Table};
use crate::stats::Interval;

/// A part of the report under one heading.
pub struct Section {
    pub id: String,
    pub title: String,
    pub introduction: String,
    pub exhibits: Vec<Exhibit>,
}

impl Section {
    /// Leaves out the exhibits that have nothing to show.
    pub fn new(
        id: impl Into<String>,
        title: impl Into<String>,
        introduction: impl Into<String>,
        mut exhibits: Vec<Exhibit>,
    ) -> Self {
        exhibits.retain(|exhibit| match &exhibit.body {
            Body::Table(grid) => !grid.rows.is_empty(),
            Body::Figure(panels) => !panels.is_empty(),
        });
        Self { id: id.into(), title: title.into(), introduction: introduction.into(), exhibits }
    }
}

pub struct Exhibit {
    /// Its anchor and the stem of its files, so never a user's text.
    pub id: String,
    /// Its counterpart in a paper, such as `2012, Fig. 4`.
    pub number: Option<String>,
    pub caption: String,
    pub body: Body,
}

pub enum Body {
    Table(Grid),
    Figure(Vec<Plot>),
}

impl Exhibit {
    pub fn table(id: impl Into<String>, caption: impl Into<String>, grid: Grid) -> Self {
        Self { id: id.into(), number: None, caption: caption.into(), body: Body::Table(grid) }
    }

    /// Leaves out the panels that have nothing to show.
    pub fn figure(
        id: impl Into<String>,
        caption: impl Into<String>,
        panels: impl IntoIterator<Item = Plot>,
    ) -> Self {
        let body = Body::Figure(panels.into_iter().filter(|panel| !panel.is_empty()).collect());
        Self { id: id.into(), number: None, caption: caption.into(), body }
    }

    pub fn numbered(self, number: impl Into<String>) -> Self {
        Self { number: Some(number.into()), ..self }
    }

    /// A figure's panels, each with the path of its file in the results folder.
    pub fn panels(&self) -> Vec<(String, &Plot)> {
        let Body::Figure(panels) = &self.body else { return Vec::new() };
        let path = |place: usize| match panels.len() {
            1 => format!("figures/{}.svg", self.id),
            _ => format!("figures/{}-{}.svg", self.id, place + 1),
        };
        panels.iter().enumerate().map(|(place, panel)| (path(place), panel)).collect()
    }
}

/// A column's name, under a heading that it may share with its neighbours.
pub struct Column {
    pub heading: String,
    pub name: String,
}

impl Column {
    pub fn under(heading: impl Into<String>, name: impl Into<String>) -> Self {
        Self { heading: heading.into(), name: name.into() }
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::under("", name)
    }
}

pub struct Grid {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Value>>,
}

impl Grid {
    pub fn new(
        columns: impl IntoIterator<Item = impl Into<Column>>,
        rows: impl IntoIterator<Item = Vec<Value>>,
    ) -> Self {
        Self {
            columns: columns.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    /// Each heading and the number of columns under it; nothing if no column has one.
    pub fn headings(&self) -> Vec<(&str, usize)> {
        if self.columns.iter().all(|column| column.heading.is_empty()) {
            return Vec::new();
        }
        let runs = self.columns.chunk_by(|a, b| a.heading == b.heading);
        runs.map(|run| (run[0].heading.as_str(), run.len())).collect()
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().all(|row| !row[column].is_text())
    }

    /// Whether it is read row by row, so that a narrow screen can stack each row's cells.
    pub fn is_prose(&self) -> bool {
        self.headings().is_empty() && self.rows.iter().flatten().any(Value::is_long)
    }

    /// The numbers unrounded, under one line of names.
    pub fn csv(&self) -> Vec<u8> {
        let name = |column: &Column| match column.heading.as_str() {
            "" => column.name.clone(),
            heading => format!("{heading}: {}", column.name),
        };
        let names: Vec<String> = self.columns.iter().map(name).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(Value::cell));
        let (table, mut csv) =
            (Table::of_any_width(names.iter().map(String::as_str).collect(), rows), Vec::new());
        table.write(Format::Csv, &mut csv).expect("memory takes all");
        csv
    }
}

/// A cell, and how people see it.
#[derive(Clone)]
pub enum Value {
    Text(String),
    Verdict(String),
    /// A number, if there is one, and its decimals.
    Number(Option<f64>, usize),
    /// A p-value, if there is one.
    P(Option<f64>),
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn count(count: usize) -> Self {
        Self::Number(Some(count as f64), 0)
    }

    /// The estimate and the two ends, for the columns of [`interval_columns`].
    pub fn interval(interval: Option<&Interval>, decimals: usize) -> [Self; 3] {
        let parts = interval.map_or([None; 3], |it| [it.estimate, it.low, it.high].map(Some));
        parts.map(|part| Self::Number(part, decimals))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Verdict(_))
    }

    /// Whether it is a text that needs several lines.
    pub fn is_long(&self) -> bool {
        matches!(self, Self::Text(text) if text.len() > 32)
    }

    /// Its classes in the style sheet.
    pub fn class(&self) -> String {
        match self {
            Self::Verdict(verdict) => format!("verdict {}", verdict.replace(' ', "-")),
            Self::Text(_) => if self.is_long() { "long" } else { "text" }.to_owned(),
            Self::Number(..) | Self::P(_) => "number".to_owned(),
        }
    }

    fn cell(&self) -> Cell<'_> {
        match *self {
            Self::Text(ref text) | Self::Verdict(ref text) => text.into(),
            Self::Number(Some(number), 0) if number.fract() == 0.0 => (number as i64).into(),
            Self::Number(number, _) | Self::P(number) => number.into(),
        }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Text(ref text) | Self::Verdict(ref text) => out.write_str(text),
            Self::Number(Some(number), decimals) => write!(out, "{number:.decimals$}"),
            Self::P(Some(p)) if p < 0.0001 => out.write_str("< 0.0001"),
            Self::P(Some(p)) => write!(out, "{p:.4}"),
            Self::Number(None, _) | Self::P(None) => out.write_str("–"),
        }
    }
}

pub fn interval_columns(heading: &str) -> [Column; 3] {
    ["estimate", "95% low", "95% high"].map(|name| Column::under(heading, name))
}
