//! The record of what a study ran on, and with what.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use serde::Serialize;

use super::census::Census;
use super::folder::{PROVENANCE, checksums, is_provenance};
use super::{published, saved};
use crate::build::Toolchain;
use crate::collect::{Agreement, Collection};
use crate::error::Result;
use crate::exchange::Matrix;
use crate::output::Output;
use crate::run::Engine;
use crate::spectra::{Decisions, Group, Quality, SkippedDecision, TestId};
use crate::study::{Settings, Study, adequacy, prioritization};
use crate::subject::Subject;

/// Saved as `provenance.json`. It holds nothing that varies between runs.
#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    faultlab: &'static str,
    /// The one that repeats the run.
    command: String,
    compiler: String,
    target: String,
    /// The one that was asked for.
    engine: &'static str,
    studies: Vec<StudyRecord>,
    subjects: Vec<SubjectRecord>,
    subjects_left_out: Vec<LeftOut>,
}

/// What `provenance.json` holds.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    provenance: &'a Provenance,
    /// Of each study's CSV files, by their names.
    rows: BTreeMap<&'static str, usize>,
    /// By these a later run tells the files that it may replace.
    checksums: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
struct StudyRecord {
    settings: Settings,
    version_counts: Vec<VersionCount>,
}

/// For one object, in one group of the results.
#[derive(Clone, Debug, Serialize)]
struct VersionCount {
    group: &'static str,
    subject: String,
    kept: usize,
    left_out: usize,
    in_the_paper: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize)]
struct SubjectRecord {
    name: String,
    release: Option<String>,
    group: &'static str,
    is_from_sir: bool,
    checksum: String,
    pool: Option<String>,
    /// That which made its runs, which may be slower than the engine's fastest.
    tier: Option<&'static str>,
    tests: usize,
    flaky_tests: Vec<usize>,
    unconfined_tests: Vec<usize>,
    other_golden: Option<OtherGolden>,
    sir_cells: Option<usize>,
    sir_cells_differing: Option<usize>,
    /// `None` where no study has collected them.
    decisions: Option<DecisionRecord>,
    versions: Vec<VersionRecord>,
}

#[derive(Clone, Debug, Serialize)]
struct DecisionRecord {
    measured: usize,
    skipped: Vec<SkippedDecision>,
    missing_coverage: usize,
}

#[derive(Clone, Debug, Serialize)]
struct OtherGolden {
    name: String,
    tests_differing: usize,
}

#[derive(Clone, Debug, Serialize)]
struct VersionRecord {
    name: String,
    /// Those started by `exec`, and not by a server.
    executed_runs: usize,
    killed_runs: usize,
    recovered_coverage: usize,
    missing_coverage: usize,
}

#[derive(Clone, Debug, Serialize)]
struct LeftOut {
    subject: String,
    release: Option<String>,
    /// The one study that it is left out of, or `None` for all.
    study: Option<Study>,
    reason: String,
}

impl Provenance {
    /// A record with no subjects and no studies yet. Spectra made elsewhere need no toolchain.
    pub fn new(toolchain: Option<&Toolchain>, engine: Engine, command: String) -> Self {
        Self {
            faultlab: env!("CARGO_PKG_VERSION"),
            command,
            compiler: toolchain.map_or("none".into(), |it| format!("gcc {}", it.version())),
            target: toolchain.map_or("none", Toolchain::target).to_owned(),
            engine: toolchain.map_or("none", |_| engine.name()),
            studies: Vec::new(),
            subjects: Vec::new(),
            subjects_left_out: Vec::new(),
        }
    }

    /// Records a subject that the study uses.
    pub fn add(
        &mut self,
        subject: &Subject,
        collection: &Collection,
        agreement: Option<&Agreement>,
    ) {
        let versions =
            [&collection.golden].into_iter().chain(&collection.versions).map(|version| {
                VersionRecord {
                    name: version.name.clone(),
                    executed_runs: version.executed,
                    killed_runs: version.killed().len(),
                    recovered_coverage: version.of_quality(Quality::Recovered).len(),
                    missing_coverage: version.of_quality(Quality::Missing).len(),
                }
            });
        self.subjects.push(SubjectRecord {
            name: subject.name.clone(),
            release: subject.release.clone(),
            group: subject.group.name(),
            is_from_sir: published::is_from_sir(subject.group),
            checksum: collection.checksum.to_string(),
            pool: subject.pool.clone(),
            tier: Some(collection.tier.name()),
            tests: subject.tests.len(),
            flaky_tests: collection.flaky.iter().copied().map(TestId::number).collect(),
            unconfined_tests: collection.unconfined.iter().copied().map(TestId::number).collect(),
            other_golden: collection.other_golden.as_ref().map(|other| OtherGolden {
                name: other.name.clone(),
                tests_differing: collection.failing(other).len(),
            }),
            sir_cells: agreement.map(|agreement| agreement.cells),
            sir_cells_differing: agreement.map(Agreement::differing),
            decisions: None,
            versions: versions.collect(),
        });
    }

    /// Records spectra made elsewhere, of whose runs nothing is known.
    pub fn add_foreign(&mut self, matrix: &Matrix) {
        self.subjects.push(SubjectRecord {
            name: matrix.name.clone(),
            group: Group::Own.name(),
            checksum: matrix.checksum().to_string(),
            tests: matrix.spectra.matrix.rows(),
            ..SubjectRecord::default()
        });
    }

    /// Records the MC/DC data of a subject that has been added.
    pub fn add_decisions(&mut self, subject: &Subject, decisions: &Decisions) {
        let is_own =
            |it: &&mut SubjectRecord| it.name == subject.name && it.release == subject.release;
        for record in self.subjects.iter_mut().filter(is_own) {
            let missing = decisions.quality.iter().filter(|&&quality| quality == Quality::Missing);
            record.decisions = Some(DecisionRecord {
                measured: decisions.measured.len(),
                skipped: decisions.skipped.clone(),
                missing_coverage: missing.count(),
            });
        }
    }

    /// Records a subject, or a release of one, that one study or all could not use.
    pub fn leave_out(
        &mut self,
        subject: &Path,
        release: Option<&str>,
        study: Option<Study>,
        reason: &crate::Error,
    ) {
        self.subjects_left_out.push(LeftOut {
            subject: subject.display().to_string(),
            release: release.map(String::from),
            study,
            reason: reason.to_string(),
        });
    }

    /// Records the prioritization study's settings, and how many versions of each object it kept.
    pub fn add_prioritization(&mut self, results: &prioritization::Results) {
        let objects = results.groups().into_iter().flat_map(|group| {
            group.objects().into_iter().map(move |object| Census::of_object(group.group, &object))
        });
        self.add_study(&results.settings, objects);
    }

    /// The same of the adequacy study.
    pub fn add_adequacy(&mut self, results: &adequacy::Results) {
        self.add_study(
            &results.settings,
            results.samples().into_iter().filter_map(Census::of_sample),
        );
    }

    fn add_study<'a>(&mut self, settings: &Settings, objects: impl Iterator<Item = Census<'a>>) {
        let counts = objects.map(|census| VersionCount {
            group: census.cohort.name(),
            subject: census.object.to_owned(),
            kept: census.kept,
            left_out: census.left_out.len(),
            in_the_paper: census.in_the_paper(),
        });
        self.studies
            .push(StudyRecord { settings: settings.clone(), version_counts: counts.collect() });
    }

    /// Writes `provenance.json` into `folder`, which must hold the studies' files.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let studies = Vec::from_iter(self.studies.iter().map(|it| it.settings.study));
        let rows = saved::count_rows(folder, &studies)?;
        let document = Document { provenance: self, rows, checksums: checksums(folder, &studies)? };
        Output { name: "record of a run", is_own: &is_provenance }
            .write(&folder.join(PROVENANCE), |file| {
                writeln!(file, "{}", serde_json::to_string_pretty(&document)?)
            })
    }
}
