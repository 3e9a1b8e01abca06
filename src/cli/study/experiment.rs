//! Running one study or both, from collecting to the files and the summary.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use faultlab::report::claims::{self, Claim};
use faultlab::report::saved::Saved;
use faultlab::report::{self, Format, Provenance, ResultsFolder, Table, sensitivity};
use faultlab::study::{Settings, Shares, Study, StudySubject, adequacy, prioritization};
use faultlab::subject::Subject;
use faultlab::{Error, Result};

use super::command::repeating;
use super::inputs::{Inputs, Opened};
use super::{foreign, mutation};
use crate::cli::cluster;
use crate::cli::context::Context;

/// The `run` of a study.
type Run<R> = fn(&[StudySubject], &Settings, &(dyn Fn(u64, u64) + Sync), &AtomicBool) -> Result<R>;

/// The studies' inputs, the programs behind them, where they come from, and where the results go
/// unless this is a shard.
type Collected = (Vec<StudySubject>, Vec<Subject>, Provenance, Option<ResultsFolder>);

pub struct Experiment<'a> {
    pub context: &'a Context,
    /// Its name, and its arguments other than flags.
    pub command: (&'static str, Vec<PathBuf>),
    /// At most one of each kind, in the order of [`Study::ALL`].
    pub studies: Vec<Settings>,
    pub out: &'a Path,
    /// Whether a subject that cannot be read or built is left out, rather than ending the command.
    pub goes_on: bool,
    pub no_sensitivity: bool,
}

impl Experiment<'_> {
    pub fn run(mut self, subjects: Opened) -> Result<()> {
        let Self { context, out, .. } = self;
        for settings in &mut self.studies {
            settings.seed = context.options.seed.unwrap_or(settings.seed);
            if context.options.shard.is_some() {
                // They are drawn from all of an object's faults.
                settings.combinations = 0;
            }
        }
        let (mut stages, mut since) = (Vec::new(), Instant::now());
        let mut finish = |stage| {
            let time = std::mem::replace(&mut since, Instant::now()).elapsed();
            stages.push((stage, time));
            time
        };
        let Some((mut inputs, programs, mut provenance, folder)) = self.collect(subjects)? else {
            return Ok(());
        };
        finish("collect");

        let (mut prioritized, mut adequate, mut generations) = (None, None, Vec::new());
        let mut variants = Vec::new();
        for settings in &self.studies {
            match settings.study {
                Study::Prioritization => {
                    let mut results = self.study(prioritization::run, &inputs, settings)?;
                    let (values, time) = (results.expense_values(), finish(settings.study.name()));
                    context
                        .console
                        .note(format_args!("computed {values} expense values in {time:.1?}"));
                    if settings.mutation {
                        mutation::add(context, &programs, &mut results)?;
                        finish("mutation");
                    }
                    prioritized = Some(results);
                }
                Study::Adequacy => {
                    inputs.retain(|input| input.dataset.decisions.is_some());
                    let (results, times) = self.study(adequacy::run, &inputs, settings)?;
                    let time = finish(settings.study.name());
                    context.console.note(format_args!("compared the criteria in {time:.1?}"));
                    (adequate, generations) = (Some(results), times);
                }
            }
            if !self.no_sensitivity {
                variants.extend(self.study(sensitivity::analyze, &inputs, settings)?);
                let time = finish(match settings.study {
                    Study::Prioritization => "prioritization-sensitivity",
                    Study::Adequacy => "adequacy-sensitivity",
                });
                context.console.note(format_args!("tried the other settings in {time:.1?}"));
            }
        }

        if let Some(shard) = context.options.shard {
            context.console.note(format_args!(
                "shard {shard} is stored; once all are, the command without --shard writes the results"
            ));
        }
        let Some(folder) = folder else { return Ok(()) };

        let (mut summary, mut claims) = (Vec::new(), Vec::new());
        let gone = folder.replace(|dir| {
            if let Some(results) = &prioritized {
                report::write_prioritization(results, dir)?;
                provenance.add_prioritization(results);
                summary.extend(report::prioritization_summary(results));
            }
            if let Some(results) = &adequate {
                report::write_adequacy(results, dir)?;
                provenance.add_adequacy(results);
                summary.extend(report::adequacy_summary(results));
            }
            if !self.no_sensitivity {
                sensitivity::write_sensitivity(&variants, dir)?;
            }
            provenance.save(dir)?;
            stages.push(("write", since.elapsed()));
            report::write_timings(&stages, &generations, dir)?;
            claims = claims::assess(&Saved::read(dir)?);
            claims::write_claims(&claims, dir)
        })?;
        for study in gone {
            context.console.warn(format_args!(
                "a folder holds one run, so the earlier {study} results in {} are removed",
                out.display()
            ));
        }
        summary.push(("The papers' claims".into(), self.verdicts(claims)));

        // Several tables make no one CSV or JSON document, and the files hold them all.
        if context.console.format == Format::Table {
            for (title, table) in summary {
                context.console.caption(format_args!("\n{title}"))?;
                context.console.print(table)?;
            }
        }
        context.console.note(format_args!("the results are in {}", out.display()));
        Ok(())
    }

    /// Those of the studies that were run.
    fn verdicts(&self, claims: Vec<Claim>) -> Table<'static> {
        let was_run = |claim: &Claim| self.studies.iter().any(|it| it.study == claim.study());
        let rows = claims.into_iter().filter(was_run).map(|claim| {
            [claim.id, claim.group, claim.verdict.to_string(), claim.statement].map(Into::into)
        });
        Table::new(["claim", "group", "verdict", "statement"], Vec::from_iter(rows))
    }

    /// Also narrows the studies to what spectra made elsewhere allow. `None` if this command has
    /// nothing to do itself.
    fn collect(&mut self, opened: Opened) -> Result<Option<Collected>> {
        let Self { context, ref studies, out, goes_on, no_sensitivity, .. } = *self;
        let toolchain = (!opened.programs.is_empty()).then(|| context.toolchain()).transpose()?;
        let (name, arguments) = &self.command;
        let command = repeating(name, arguments, &context.options, studies[0].seed, no_sensitivity);
        let mut provenance = Provenance::new(toolchain, context.options.engine, command);
        let mut inputs = Inputs { context, studies, provenance: &mut provenance, goes_on };
        let mut subjects = inputs.admit(opened.programs)?;
        let is_shard = context.options.shard.is_some();
        let foreign = if is_shard { &[][..] } else { &opened.foreign };
        let matrices = inputs.admit_foreign(foreign, &subjects)?;
        let mut read = Vec::from_iter(arguments.iter().filter(|it| it.is_file()).cloned());
        read.extend(
            studies
                .iter()
                .flat_map(|it| it.orderings.values())
                .flat_map(|it| it.values().map(PathBuf::from)),
        );
        read.extend(subjects.iter().flat_map(|it| it.read_from.clone()));
        read.extend(foreign.iter().flat_map(|it| it.read_from()));
        let folder = (!is_shard).then(|| ResultsFolder::check(out, studies, read)).transpose()?;
        if !cluster::share(context, &mut subjects)? {
            return Ok(None);
        }
        let mut usable = inputs.collect(&subjects)?;
        let shares = Shares { store: context.store(&subjects)?.clone(), saves: is_shard };
        usable.iter_mut().for_each(|input| input.shares = Some(shares.clone()));
        if usable.is_empty() && !is_shard {
            if matrices.is_empty() {
                return Err(Error::unmet("no subject could be used", "see the warnings above"));
            }
            self.studies.retain(|settings| settings.study != Study::Adequacy);
        }
        for matrix in matrices {
            // Only the prioritization study admits them, and it comes first.
            foreign::narrow(context, &mut self.studies[0]);
            usable.push(foreign::subject(matrix, &self.studies[0])?);
        }
        Ok(Some((usable, subjects, provenance, folder)).filter(|all| !all.0.is_empty()))
    }

    /// Runs one under a progress bar.
    fn study<R>(&self, run: Run<R>, inputs: &[StudySubject], settings: &Settings) -> Result<R> {
        let bar = self.context.console.bar("studying", 0);
        bar.set_message(settings.study.name());
        let progress = |done, total| {
            bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            })
        };
        self.context.stoppable(|| run(inputs, settings, &progress, &self.context.stop))
    }
}
