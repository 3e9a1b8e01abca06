//! Collecting all that the studies need: each subject's runs, combined faults and MC/DC data.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use faultlab::collect::{Agreement, Collection};
use faultlab::exchange::{Foreign, Matrix};
use faultlab::report::Provenance;
use faultlab::spectra::Decisions;
use faultlab::study::{Settings, ShippedSuites, Study, StudySubject};
use faultlab::subject::Subject;
use faultlab::suites::Criterion;
use faultlab::{Error, Result};

use super::{combining, foreign};
use crate::cli::context::{Context, whole};

/// What a study was given.
#[derive(Default)]
pub struct Opened {
    /// Each path, and its subject or releases if it could be read.
    pub programs: Vec<(PathBuf, Result<Vec<Subject>>)>,
    pub foreign: Vec<Foreign>,
}

/// Gathers the studies' inputs, and records where they come from.
pub struct Inputs<'a> {
    pub context: &'a Context,
    /// At most one of each kind.
    pub studies: &'a [Settings],
    pub provenance: &'a mut Provenance,
    /// Whether a subject that cannot be read or built is left out, rather than ending the command.
    pub goes_on: bool,
}

impl<'a> Inputs<'a> {
    /// The subjects that could be read.
    pub fn admit(&mut self, opened: Vec<(PathBuf, Result<Vec<Subject>>)>) -> Result<Vec<Subject>> {
        let mut subjects = Vec::new();
        for (path, releases) in opened {
            subjects.extend(self.tolerate(releases, &path, None)?.unwrap_or_default());
        }
        check_names(&subjects)?;
        Ok(subjects)
    }

    /// The spectra that can be studied beside `subjects`.
    pub fn admit_foreign(&mut self, all: &[Foreign], subjects: &[Subject]) -> Result<Vec<Matrix>> {
        let mut origins: HashMap<String, &Path> =
            subjects.iter().map(|it| (it.name.clone(), it.origin.as_path())).collect();
        let mut matrices = Vec::new();
        for spectra in all {
            let Some(settings) = self.settings(Study::Prioritization) else {
                return Err(foreign::lacks_decisions(spectra));
            };
            let (path, read) =
                (spectra.path(), foreign::read(self.context, spectra, settings.level));
            let Some(matrix) = self.tolerate(read, path, None)? else { continue };
            if let Some(other) = origins.insert(matrix.name.clone(), path) {
                return Err(name_clash(&matrix.name, path, other));
            }
            if self.settings(Study::Adequacy).is_some() {
                self.leave_out(
                    path,
                    None,
                    Some(Study::Adequacy),
                    &foreign::lacks_decisions(spectra),
                );
            }
            self.provenance.add_foreign(&matrix);
            matrices.push(matrix);
        }
        Ok(matrices)
    }

    /// A subject that the adequacy study cannot use has no decisions.
    pub fn collect(&mut self, subjects: &[Subject]) -> Result<Vec<StudySubject>> {
        if subjects.is_empty() {
            // Spectra made elsewhere need no compiler.
            return Ok(Vec::new());
        }
        let admitted = self.provenance.clone();
        let mut usable = loop {
            match self.collect_once(subjects)? {
                Some(usable) => break usable,
                None => *self.provenance = admitted.clone(),
            }
        };
        if let Some(settings) = self.settings(Study::Adequacy) {
            let (subjects, mut inputs) =
                (Vec::from_iter(usable.iter().map(|it| it.0)), usable.iter_mut());
            let context = self.context;
            context.decisions_of_each(&subjects, |subject, decisions| {
                let (_, input) = inputs.next().expect("each subject has its input");
                match decisions.and_then(|it| self.prepare_adequacy(subject, it, input, settings)) {
                    // The other study can do without.
                    Err(error) if error.is_subjects() && self.studies.len() > 1 => {
                        let release = subject.release.as_deref();
                        self.leave_out(&subject.origin, release, Some(Study::Adequacy), &error);
                        Ok(())
                    }
                    outcome => outcome,
                }
            })?;
        }
        Ok(usable.into_iter().map(|(_, input)| input).collect())
    }

    fn settings(&self, study: Study) -> Option<&'a Settings> {
        self.studies.iter().find(|settings| settings.study == study)
    }

    /// `None` if a combination's runs showed a further test to be flaky. That changes the pool, and
    /// so all that was derived from it; the runs themselves stay in the store.
    fn collect_once<'s>(
        &mut self,
        subjects: &'s [Subject],
    ) -> Result<Option<Vec<(&'s Subject, StudySubject)>>> {
        let context = self.context;
        let mut usable = Vec::new();
        let wanted: Vec<_> = subjects.iter().map(whole).collect();
        context.collect_each(&wanted, |subject, collection| {
            let input = collection.and_then(|collection| self.prepare(subject, collection));
            let input = self.tolerate(input, &subject.origin, subject.release.as_deref())?;
            usable.extend(input.map(|input| (subject, input)));
            Ok(())
        })?;

        let Some(settings) = self.settings(Study::Prioritization) else { return Ok(Some(usable)) };
        let is_stale = combining::draw(context, &mut usable, settings)?;
        Ok((!is_stale).then_some(usable))
    }

    fn prepare(&mut self, subject: &Subject, collection: Collection) -> Result<StudySubject> {
        let agreement =
            subject.fault_matrix()?.map(|shipped| Agreement::new(&collection, &shipped));
        let suites = self.settings(Study::Prioritization).map(|_| subject.suites("bigcov"));
        // Studies that run together have their defaults, so they agree on these.
        let dataset = collection.dataset_at(subject, self.studies[0].level)?;
        let mut input = StudySubject::new(dataset, suites.transpose()?.flatten());
        input.read_orderings(&self.studies[0])?;
        self.provenance.add(subject, &collection, agreement.as_ref());
        Ok(input)
    }

    fn prepare_adequacy(
        &mut self,
        subject: &Subject,
        decisions: Decisions,
        input: &mut StudySubject,
        settings: &Settings,
    ) -> Result<()> {
        for criterion in Criterion::ALL {
            if settings.shipped_suites == ShippedSuites::Used
                && let Some(kind) = criterion.shipped_kind()
                && let Some(suites) = subject.suites(kind)?
            {
                input.suites_by_criterion.insert(criterion, suites);
            }
        }
        self.provenance.add_decisions(subject, &decisions);
        input.dataset.decisions = Some(decisions);
        Ok(())
    }

    fn tolerate<T>(
        &mut self,
        outcome: Result<T>,
        subject: &Path,
        release: Option<&str>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.is_subjects() && self.goes_on => {
                self.leave_out(subject, release, None, &error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn leave_out(
        &mut self,
        subject: &Path,
        release: Option<&str>,
        study: Option<Study>,
        error: &Error,
    ) {
        let part = release.map_or(String::new(), |name| format!("release {name} of "));
        let scope = study.map_or(String::new(), |study| format!(" of the {study} study"));
        let console = &self.context.console;
        console.warn(format_args!("{part}{} is left out{scope}: {error}", subject.display()));
        self.provenance.leave_out(subject, release, study, error);
    }
}

fn name_clash(name: &str, origin: &Path, other: &Path) -> Error {
    let problem = format!("is named {name}, and so is {}", other.display());
    Error::in_file(origin, problem, "give only one of them, or rename one")
}

/// Results and random streams go by a subject's name and release, so only the releases of one
/// object may share a name.
fn check_names(subjects: &[Subject]) -> Result<()> {
    let mut seen: HashMap<&str, Vec<&Subject>> = HashMap::new();
    for (index, subject) in subjects.iter().enumerate() {
        let earlier = seen.entry(&subject.name).or_default();
        let is_further_release = |other: &&Subject| {
            let releases = other.release.as_ref().zip(subject.release.as_ref());
            releases.is_some_and(|(a, b)| a != b) && subjects[index - 1].name == subject.name
        };
        if let Some(other) = earlier.iter().find(|other| !is_further_release(other)) {
            return Err(name_clash(&subject.name, &subject.origin, &other.origin));
        }
        earlier.push(subject);
    }
    Ok(())
}
