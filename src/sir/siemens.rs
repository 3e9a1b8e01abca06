//! The Siemens layout: a golden source, a folder for each faulty version, and one plan.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::{File, RESTORE, matrix, numbered, plain_version, suites};
use crate::spectra::{Group, TestId};
use crate::subject::plan::{Dialect, Plan};
use crate::subject::sources::SourceFolder;
use crate::subject::volume::Volume;
use crate::subject::{
    Comparison, Entry, FaultMatrix, FileTree, GOLDEN, Limits, Reference, Subject, Test, Version,
};
use crate::{Error, Result};

const SOURCE: &str = "source.alt/source.orig";
/// Despite the name, these are the faulty versions.
const VERSIONS: &str = "versions.alt/versions.orig";
const PLAN: &str = "testplans.alt/universe";
const MATRIX: &str = "info/fault-matrix";
const INPUTS: &str = "inputs";
const WORKDIR: &str = "scripts";
const SUITE_KINDS: [&str; 4] = ["bigcov", "cov", "stmt", "rand-covsize"];
/// The programs are K&R C, and what they read out of bounds depends on the layout of their
/// globals, which were common symbols when SIR's verdicts were made.
const FLAGS: [&str; 2] = ["-std=gnu89", "-fcommon"];

/// The object whose top is `top`.
pub(super) fn read(volume: &Volume, top: &Path, name: String) -> Result<Subject> {
    if let Some(part) =
        [SOURCE, VERSIONS, PLAN].iter().find(|part| volume.resolve(&top.join(part)).is_none())
    {
        return Err(Error::in_file(top, format!("this SIR object lacks {part}"), RESTORE));
    }
    let faulty = top.join(VERSIONS);
    let versions: Vec<_> = numbered(volume, &faulty, "v")?
        .into_iter()
        .map(|name| version(volume, &faulty.join(&name), name))
        .collect::<Result<_>>()?;
    if versions.is_empty() {
        return Err(Error::in_file(faulty, "holds no version v1, v2, ...", RESTORE));
    }
    let shipped = Shipped::read(volume, top)?;
    let inputs = inputs(volume, top)?;
    Ok(Subject {
        programs: vec![name.clone()],
        name,
        release: None,
        pool: None,
        base: None,
        read_from: super::read_from(top),
        other_golden: None,
        origin: top.to_owned(),
        group: Group::Siemens,
        golden: version(volume, &top.join(SOURCE), GOLDEN.into())?,
        versions,
        tests: tests(volume, top, &inputs, &shipped)?,
        inputs,
        workdir: WORKDIR.into(),
        env: BTreeMap::new(),
        // SIR's scripts keep nothing else, and some of the programs return no value from main.
        compare: Comparison {
            stdout: true,
            stderr: false,
            merged: false,
            exit_code: false,
            files: Vec::new(),
        },
        limits: Limits::default(),
        reference: Some(Arc::new(shipped)),
    })
}

fn version(volume: &Volume, path: &Path, name: String) -> Result<Version> {
    let mut folder = SourceFolder::open(volume, path, &[])?;
    let units = folder.default_units();
    if units.is_empty() {
        return Err(Error::in_file(path, "holds no C file", RESTORE));
    }
    let flags = FLAGS.map(String::from).to_vec();
    Ok(plain_version(name, folder.select(&units, &flags)?, units, flags))
}

/// The object's inputs, beside the empty folders that its tests expect.
fn inputs(volume: &Volume, top: &Path) -> Result<FileTree> {
    let mut tree = FileTree::default();
    for folder in [INPUTS, WORKDIR, "outputs"] {
        tree.insert(Path::new(folder), Entry::Folder).expect("a plain name fits at the top");
    }
    let folder = top.join(INPUTS);
    if volume.is_folder(&folder) {
        volume.copy_into(&folder, &mut tree, Path::new(INPUTS))?;
    }
    Ok(tree)
}

fn tests(volume: &Volume, top: &Path, inputs: &FileTree, shipped: &Shipped) -> Result<Vec<Test>> {
    let path = &top.join(PLAN);
    let no_inputs = "the test reads from inputs/, which this copy of the object lacks";
    let has_inputs = inputs.files().next().is_some();
    let stdin_folder = has_inputs.then_some(Path::new(INPUTS)).ok_or((no_inputs, RESTORE));
    let plan = Plan {
        path,
        dialect: Dialect::Sir,
        programs: &[],
        inputs,
        workdir: Path::new(WORKDIR),
        stdin_folder,
    };
    let mut tests = plan.parse(&volume.read(path)?)?;
    let names_input = |test: &Test| test.args.iter().any(|arg| arg.starts_with(b"../inputs/"));
    if let Some(index) = tests.iter().position(names_input).filter(|_| !has_inputs) {
        return Err(Error::at_line(path, index + 1, no_inputs, RESTORE));
    }
    // A blank line is a test without arguments. Those at the end are an editor's, unless the
    // fault matrix counts them.
    let counted =
        shipped.matrix.as_ref().and_then(|file| matrix::counts(&file.path, &file.bytes).ok());
    while tests.len() > counted.map_or(1, |(_, tests)| tests)
        && tests.pop_if(|test| test.text.trim_ascii().is_empty()).is_some()
    {}
    Ok(tests)
}

/// The fault matrix and the suites, not yet parsed.
#[derive(Debug)]
struct Shipped {
    matrix: Option<File>,
    suites: BTreeMap<&'static str, File>,
}

impl Shipped {
    fn read(volume: &Volume, top: &Path) -> Result<Self> {
        let optional = |name: &str| File::optional(volume, top.join(name));
        let mut suites = BTreeMap::new();
        for kind in SUITE_KINDS {
            let file = optional(&format!("testplans.alt/testplans-{kind}.tar.gz"))?;
            suites.extend(file.map(|file| (kind, file)));
        }
        Ok(Self { matrix: optional(MATRIX)?, suites })
    }
}

impl Reference for Shipped {
    fn fault_matrix(&self, plan: &[Test]) -> Result<Option<FaultMatrix>> {
        self.matrix
            .as_ref()
            .map(|file| matrix::parse(&file.path, &file.bytes, plan.len()))
            .transpose()
    }

    fn suites(&self, kind: &str, plan: &[Test]) -> Result<Option<Vec<Vec<TestId>>>> {
        self.suites.get(kind).map(|file| suites::parse(&file.path, &file.bytes, plan)).transpose()
    }
}
