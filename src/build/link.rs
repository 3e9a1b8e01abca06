//! The fast engine's link: a version's objects with the runtime, once for each executable.

use std::ffi::OsString;
use std::path::PathBuf;

use rayon::prelude::*;

use super::blueprint::Target;
use super::compile::Object;
use super::counters::SECTIONS_PATTERN;
use super::dialect::RENAMED;
use super::runtime::RUNTIME;
use super::{Builder, Program};
use crate::error::Result;
use crate::subject::Version;

/// The addresses of a crash must be those of the file, so the executable gets a fixed place. The
/// first is where Linux puts a PIE, so that a pointer which is cut to 32 bits fails as it would
/// there. What gcc would not link as a PIE does not fit there, and gets the second.
const PLACES: [&str; 2] = ["-Wl,-Ttext-segment=0x555555400000", "-no-pie"];

/// Lazy binding would be repeated for each test, and RELRO may take in the counters.
const LINK_FLAGS: &str = "--coverage -fno-use-linker-plugin -fuse-ld=bfd -static-libgcc \
    -Wl,-z,now,-z,norelro,--build-id=none,--eh-frame-hdr -T ../../counters.ld";

/// The calls that go through the runtime.
const WRAPS: &str = "-Wl,--wrap=__libc_start_main,--wrap=signal,--wrap=__sysv_signal,--wrap=sigaction \
    -Wl,--wrap=sigaltstack,--wrap=__gcov_exit,--wrap=__gcov_dump,--wrap=__gcov_flush,--wrap=__gcov_reset";

/// The subject's flags that ask for a kind of executable in which the runtime cannot work.
const DROPPED: [&str; 3] = ["-static", "-static-pie", "-s"];

/// The first of several definitions of a name stands, as it does among shared libraries.
pub(super) const FIRST_WINS: &str = "-Wl,--allow-multiple-definition";

impl Builder<'_> {
    /// The tools' complaint, if an executable does not link.
    pub(super) fn link(&self, version: &Version, program: &Program) -> Result<Option<Vec<u8>>> {
        let links = program.blueprint.targets.par_iter().enumerate().with_max_len(1);
        let complaints: Vec<_> = links
            .map(|(index, target)| self.link_target(version, program, index, target))
            .collect::<Result<_>>()?;
        Ok(complaints.into_iter().flatten().next())
    }

    fn link_target(
        &self,
        version: &Version,
        program: &Program,
        index: usize,
        target: &Target,
    ) -> Result<Option<Vec<u8>>> {
        let ours = LINK_FLAGS.split_whitespace().chain(WRAPS.split_whitespace());
        let mut words = Vec::from_iter(ours.map(OsString::from));
        words.push(format!("-Wl,--defsym=__faultlab_program={index}").into());
        if program.dialect.main_lacks_value {
            words.push("-Wl,--defsym=__faultlab_main_lacks_value=1".into());
        }
        for object in &program.objects {
            if target.units.contains(&object.index) {
                words.push(self.with_own_names(program, object)?.into());
            } else if !object.arrays.is_empty() {
                words.push(self.counters_alone(object)?.into());
            }
        }
        words.extend([
            format!("../../{RUNTIME}").into(),
            "-o".into(),
            program.executable(index).into(),
        ]);
        let own =
            target.joining.iter().chain(&version.flags).chain(&target.libs).chain(&version.libs);
        let is_low = own.clone().any(|flag| flag == "-static") || !cfg!(target_arch = "x86_64");
        words.extend(own.filter(|flag| !DROPPED.contains(&flag.as_str())).map(Into::into));
        let mut complaint = None;
        for place in &PLACES[usize::from(is_low)..] {
            let words = words.iter().cloned().chain(["-lm".into(), place.into()]);
            let output = self.run_gcc(words, &program.sources(), &program.dependencies)?;
            if output.status.success() {
                return Ok(None);
            }
            complaint = Some(output.stderr);
        }
        Ok(complaint)
    }

    /// The object's file, with the names that the dialect has changed as the subject spells them.
    /// A mere declaration must still lead to the C library.
    pub(super) fn with_own_names(&self, program: &Program, object: &Object) -> Result<PathBuf> {
        let renamed = program.dialect.renamed();
        let options =
            Vec::from_iter(renamed.map(|it| format!("--redefine-sym={RENAMED}{it}={it}").into()));
        if options.is_empty() {
            return Ok(object.file("o"));
        }
        object.derive("renamed.o", |path| {
            let files = [object.file("o").into(), path.into()];
            object.run(&self.objcopy, options.into_iter().chain(files)).map(drop)
        })
    }

    /// Stands in for `object` where it is not linked, so that all other counters keep their places.
    fn counters_alone(&self, object: &Object) -> Result<PathBuf> {
        object.derive("counters.o", |path| {
            let words = ["--strip-unneeded", "-j", ".note.GNU-stack", "-j", SECTIONS_PATTERN];
            let files = [object.file("o").into(), path.into()];
            object.run(&self.objcopy, words.map(OsString::from).into_iter().chain(files)).map(drop)
        })
    }
}
