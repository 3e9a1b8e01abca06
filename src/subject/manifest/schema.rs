//! The keys of `subject.toml`, each with its place in the file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use crate::subject::Golden;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    pub(super) name: Option<Spanned<String>>,
    #[serde(rename = "description")]
    _for_readers: Option<String>,
    pub(super) base: Option<Spanned<Base>>,
    #[serde(default)]
    pub(super) build: Build,
    #[serde(default)]
    pub(super) coverage: Coverage,
    #[serde(default)]
    pub(super) tests: Tests,
    #[serde(default)]
    pub(super) compare: Compare,
    #[serde(default)]
    pub(super) version: Vec<Spanned<Fault>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "the table [base]")]
pub(super) struct Base {
    pub(super) subject: PathBuf,
    pub(super) release: Option<String>,
    pub(super) pool: Option<String>,
    #[serde(default)]
    pub(super) golden: Golden,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "the table [build]")]
pub(super) struct Build {
    pub(super) source: Option<Spanned<PathBuf>>,
    pub(super) fetch: Option<String>,
    pub(super) files: Option<Vec<Spanned<PathBuf>>>,
    pub(super) command: Option<Spanned<String>>,
    pub(super) programs: Vec<Spanned<PathBuf>>,
    pub(super) flags: Vec<String>,
    pub(super) libs: Vec<String>,
    pub(super) network: bool,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "the table [coverage]")]
pub(super) struct Coverage {
    pub(super) include: Vec<Spanned<String>>,
    pub(super) exclude: Vec<Spanned<String>>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "the table [tests]")]
pub(super) struct Tests {
    pub(super) plan: Option<Spanned<PathBuf>>,
    pub(super) inputs: Option<Spanned<PathBuf>>,
    pub(super) timeout: Option<Spanned<f64>>,
    pub(super) output_limit_mb: Option<Spanned<u32>>,
    pub(super) memory_limit_mb: Option<Spanned<u32>>,
    pub(super) network: bool,
    pub(super) env: BTreeMap<String, Spanned<String>>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields, expecting = "the table [compare]")]
pub(super) struct Compare {
    pub(super) stdout: Option<bool>,
    pub(super) stderr: Option<bool>,
    pub(super) exit_code: Option<bool>,
    pub(super) files: Vec<Spanned<PathBuf>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table [[version]]")]
pub(super) struct Fault {
    #[serde(rename = "description")]
    _for_readers: Option<String>,
    pub(super) folder: Option<Spanned<PathBuf>>,
    pub(super) patch: Option<Spanned<PathBuf>>,
    pub(super) diff: Option<Spanned<String>>,
    pub(super) edit: Option<Spanned<Position>>,
    pub(super) define: Vec<Spanned<String>>,
    pub(super) faulty_lines: Option<Spanned<Vec<Spanned<String>>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `at`, `length` and `to`")]
pub(super) struct Position {
    pub(super) at: String,
    pub(super) length: u32,
    pub(super) to: String,
}
