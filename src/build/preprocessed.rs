//! Building a program again from its preprocessed text, after that has been rewritten.

use std::fs;
use std::sync::Arc;

use rayon::prelude::*;

use super::compile::{Job, Object, beside_sources, counting, flags};
use super::{Builder, Program, Toolchain};
use crate::csource::unit::with_marked_files;
use crate::error::{IoContext, Result};
use crate::store::{Key, KeyBuilder};
use crate::subject::Version;

fn text_key(text: &[u8]) -> Key {
    KeyBuilder::new("text").add(text).finish()
}

impl Program {
    /// Each covered unit as the compiler saw it, with line markers.
    ///
    /// A marker gives its file's [one name](Self::file_name). It may name a file that the version's
    /// [scope](Version::scope) leaves out, or one that a project's command generates and its
    /// sources lack. Several units may include one file.
    pub fn preprocessed(&self, toolchain: &Toolchain) -> Result<Vec<Vec<u8>>> {
        let preprocess = |object: &Arc<Object>| {
            let text = object.run(toolchain.gcc(), object.job.words().chain(["-E".into()]))?;
            let text = with_marked_files(&text, |spelt| object.file_name(self, spelt));
            object.text_key.get_or_init(|| text_key(&text));
            Ok(text)
        };
        Vec::from_iter(self.covered()).into_par_iter().map(preprocess).collect()
    }
}

impl Builder<'_> {
    /// Builds `texts` in the place of those that [`Program::preprocessed`] gave for `original`, or
    /// gives the tools' complaint. Only the texts that differ are compiled, with the flags of
    /// `version`.
    ///
    /// An executable may lack any unit. So what one text defines for the others must lie in a
    /// section `.bss.__gcov0.*`, which every executable has, at one place in the shared mapping.
    pub fn rebuild(
        &self,
        version: &Version,
        original: &Program,
        texts: &[Vec<u8>],
    ) -> Result<Result<Program, Vec<u8>>> {
        let (blueprint, dialect) = (original.blueprint.clone(), original.dialect.clone());
        let mut program = Program::new(self.new_folder()?, blueprint, dialect)?;
        program.depend_on(original.dependencies());
        let mut texts = texts.iter();
        let text_of = |object: &Object| object.is_covered.then(|| texts.next()).flatten();
        let texts: Vec<_> = original.objects.iter().map(Arc::as_ref).map(text_of).collect();
        let compile = |(object, text): (&Arc<Object>, Option<&Vec<u8>>)| {
            let Some(text) = text.filter(|text| object.text_key.get() != Some(&text_key(text)))
            else {
                return Ok(Ok(object.clone()));
            };
            let path = program.folder().join(object.name("i"));
            fs::write(&path, text).cannot("write", path)?;
            let unit = &program.blueprint.units[object.index];
            let mut job = Job {
                moved_to: object.job.moved_to.as_ref().map(|_| program.sources()),
                source: beside_sources(unit.folder(), &object.name("i")),
                is_preprocessed: true,
                flags: flags(self.toolchain, version, &program, unit),
                counts_itself: true,
                ..object.job.clone()
            };
            if !version.scope.is_everything() {
                job.coverage = counting(text, |name| version.scope.covers(name));
            }
            // Warnings about our own code must not become errors.
            job.flags.extend(["-w".into(), "-xcpp-output".into()]);
            self.compile_unit(&program, object.index, job)
        };
        let units = original.objects.par_iter().zip(texts).with_max_len(1);
        let units = units.map(compile).collect::<Result<_>>()?;
        let complaint = match program.adopt(units) {
            (true, _) => self.link(version, &program)?,
            (false, diagnostics) => Some(diagnostics),
        };
        Ok(complaint.map_or(Ok(program), Err))
    }
}
