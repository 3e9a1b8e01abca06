//! Linking objects that we have compiled as plain gcc would.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use rayon::prelude::*;

use super::{PlainBuild, PlainFiles, PlainUnit};
use crate::build::blueprint::Target;
use crate::build::runtime::KEEPER;
use crate::build::{Builder, Failure, Program};
use crate::error::{IoContext, Result};
use crate::subject::{Subject, Version};

fn executable(program: &Program, index: usize) -> PathBuf {
    program.folder().join(format!("plain{index}"))
}

impl<'a> Builder<'a> {
    /// The plain link of the objects of a `program`.
    pub fn link_plainly(
        &self,
        subject: &Subject,
        version: &Version,
        program: &Program,
    ) -> Result<PlainBuild<'a>> {
        match self.link_with_keeper(version, program)? {
            None => self.plain_build(program),
            Some(complaint) => Err(Failure::Linking(complaint).into_error(subject, version)),
        }
    }

    /// The same, once its units have been compiled again with the flags of `version`.
    pub fn recompile_plainly(
        &self,
        subject: &Subject,
        version: &Version,
        original: &Program,
    ) -> Result<PlainBuild<'a>> {
        let mut program =
            Program::new(self.new_folder()?, original.blueprint.clone(), original.dialect.clone())?;
        match self.compile(version, &mut program)? {
            (true, _) => self.link_plainly(subject, version, &program),
            (false, complaint) => Err(Failure::Compiling(complaint).into_error(subject, version)),
        }
    }

    /// The linker's complaint, if an executable does not link.
    pub(in crate::build) fn link_with_keeper(
        &self,
        version: &Version,
        program: &Program,
    ) -> Result<Option<Vec<u8>>> {
        let link = |(index, target): (usize, &Target)| {
            let mut words = Vec::<OsString>::from([
                "--coverage".into(),
                "-o".into(),
                executable(program, index).into(),
            ]);
            // The fast engine's objects are never for LTO.
            words.extend((!program.blueprint.is_plain).then(|| "-fno-use-linker-plugin".into()));
            words.extend(program.dialect.main_lacks_value.then(|| "-Wl,--wrap=main".into()));
            for object in
                program.objects.iter().filter(|object| target.units.contains(&object.index))
            {
                words.push(self.with_own_names(program, object)?.into());
            }
            words.push(format!("../../{KEEPER}").into());
            let own = target
                .joining
                .iter()
                .chain(&version.flags)
                .chain(&target.libs)
                .chain(&version.libs);
            words.extend(own.map(Into::into).chain(["-lm".into()]));
            let output = self.run_gcc(words, &program.sources(), &program.dependencies)?;
            Ok((!output.status.success()).then_some(output.stderr))
        };
        let links = program.blueprint.targets.par_iter().enumerate().with_max_len(1);
        Ok(links.map(link).collect::<Result<Vec<_>>>()?.into_iter().flatten().next())
    }

    /// What [`Self::link_with_keeper`] has made of `program`.
    pub(in crate::build) fn plain_build(&self, program: &Program) -> Result<PlainBuild<'a>> {
        let read = |path: PathBuf| fs::read(&path).cannot("read", path);
        let executables =
            (0..program.blueprint.targets.len()).map(|index| read(executable(program, index)));
        let units = program.objects.iter().filter_map(|object| {
            let counts = object.counts_path.clone()?.into();
            Some(read(object.file("gcno")).map(|notes| PlainUnit { notes, counts }))
        });
        let files = PlainFiles {
            executables: executables.collect::<Result<_>>()?,
            libraries: Vec::new(),
            units: units.collect::<Result<_>>()?,
        };
        self.unpack(files, program.dialect.clone(), program.dependencies())
    }
}
