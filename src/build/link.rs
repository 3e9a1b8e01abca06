//! Linking a version's objects with the runtime, once for each executable.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::blueprint::Target;
use super::compile::{COUNTER_SECTIONS, Object};
use super::dialect::RENAMED;
use super::runtime::{COMMON, RUNTIME};
use super::{Builder, Program, run_tool};
use crate::error::Result;
use crate::subject::Version;

/// Lazy binding would write to memory that a test has borrowed, and RELRO may take in the counters.
pub(super) const LINK_FLAGS: &str = "--coverage -no-pie -fno-use-linker-plugin -fuse-ld=bfd -Wl,-z,now,-z,norelro,--build-id=none \
    -static-libgcc -Wl,--eh-frame-hdr";

/// The calls that go through the runtime.
pub(super) const WRAPS: &str = "-Wl,--wrap=__register_frame_info,--wrap=__deregister_frame_info \
    -Wl,--wrap=main,--wrap=__gcov_exit,--wrap=__gcov_dump,--wrap=__gcov_flush,--wrap=__gcov_reset \
    -Wl,--wrap=_exit,--wrap=_Exit,--wrap=signal,--wrap=__sysv_signal,--wrap=sigaction";

/// The first of several definitions of a name stands, as it does among shared libraries.
pub(super) const FIRST_WINS: &str = "-Wl,--allow-multiple-definition";

/// What a subject may define for the C library to use.
const EXPORTED: &str = "main malloc calloc realloc free argp_program_version \
    argp_program_version_hook argp_program_bug_address argp_err_exit_status";

impl Builder<'_> {
    /// The tools' complaint, if an executable does not link.
    pub(super) fn link(&self, version: &Version, program: &Program) -> Result<Option<Vec<u8>>> {
        let targets = &program.blueprint.targets;
        let mut links: Vec<_> =
            targets.iter().enumerate().map(|(index, it)| (it, program.executable(index))).collect();
        // No code of the subject's ever runs in it, so it matters not which `main` it gets.
        let ledger = program.complete_target().is_none().then(|| Target {
            units: (0..program.objects.len()).collect(),
            joining: BTreeSet::from_iter(targets.iter().flat_map(|target| target.joining.clone()))
                .into_iter()
                .chain([FIRST_WINS.into()])
                .collect(),
            libs: targets.iter().flat_map(|target| target.libs.clone()).collect(),
        });
        links.extend(ledger.iter().map(|target| (target, program.ledger())));
        let links = links.into_par_iter().enumerate().with_max_len(1);
        let complaints: Vec<_> = links
            .map(|(index, (target, path))| self.link_target(version, program, index, target, &path))
            .collect::<Result<_>>()?;
        Ok(complaints.into_iter().flatten().next())
    }

    fn link_target(
        &self,
        version: &Version,
        program: &Program,
        index: usize,
        target: &Target,
        executable: &Path,
    ) -> Result<Option<Vec<u8>>> {
        let step = |tool: &Path, arguments: Vec<OsString>| -> Result<Option<Vec<u8>>> {
            let output = run_tool(tool, arguments, Some(&program.sources()))?;
            Ok((!output.status.success()).then_some(output.stderr))
        };
        let words = |text: &str| text.split_whitespace().map(OsString::from).collect::<Vec<_>>();

        let mut objects = Vec::new();
        for object in &program.objects {
            if target.units.contains(&object.index) {
                objects.push(format!("../{}", object.name("o")).into());
            } else if object.has_counters {
                objects.push(self.counters_alone(object)?.into());
            }
        }
        let mut whole = "../0.o".to_owned();
        if program.objects.len() > 1 || !target.joining.is_empty() {
            whole = format!("../whole{index}.o");
            let mut arguments =
                words(&format!("-r -nostdlib -no-pie -Wl,--unique={COUNTER_SECTIONS}* -o {whole}"));
            arguments.extend(target.joining.iter().map(Into::into).chain(objects));
            if let Some(complaint) = step(self.toolchain.gcc(), arguments)? {
                return Ok(Some(complaint));
            }
        }
        let mut complaint = None;
        let libs = || target.libs.iter().chain(&version.libs);
        // Another library may mean to replace a part of the C library.
        let may_share = libs().all(|lib| lib == "-lm") && self.folder.path().join(COMMON).exists();
        // Each way is slower than the one before. The first fails for a subject with a `malloc` of
        // its own, and the second on a system without static libraries.
        let ways = [(true, true), (true, false), (false, false)];
        for (is_static, shares) in ways.into_iter().skip(usize::from(!may_share)) {
            let mut symbols = words(&format!("{whole} ../subject{index}.o"));
            let renamed = program.dialect.renamed();
            symbols.extend(renamed.map(|it| format!("--redefine-sym={RENAMED}{it}={it}").into()));
            let mut link = [words(LINK_FLAGS), words(WRAPS)].concat();
            link.push(format!("-Wl,--defsym=__faultlab_program={index}").into());
            if program.dialect.main_lacks_value {
                link.push("-Wl,--defsym=__faultlab_main_lacks_value=1".into());
            }
            if is_static {
                // Or the C library would call a subject's own `strlen`, and cover its lines.
                let exported = EXPORTED.split_whitespace();
                symbols.extend(exported.map(|name| format!("--keep-global-symbol={name}").into()));
                link.push("-static".into());
            }
            link.extend(words(&format!(
                "-T ../../counters.ld ../subject{index}.o ../../{RUNTIME}"
            )));
            link.extend(shares.then(|| format!("../../{COMMON}").into()));
            link.extend(["-o".into(), executable.into()]);
            let own = version.flags.iter().chain(libs());
            link.extend(own.map(Into::into).chain(["-lm".into()]));
            complaint = match step(&self.objcopy, symbols)? {
                None => step(self.toolchain.gcc(), link)?,
                complaint => complaint,
            };
            if complaint.is_none() {
                break;
            }
        }
        Ok(complaint)
    }

    /// Stands in for `object` where it is not linked, so that all other counters keep their places.
    fn counters_alone(&self, object: &Object) -> Result<PathBuf> {
        object.derive("counters.o", |path| {
            let counters = format!("{COUNTER_SECTIONS}*");
            let words = ["--strip-unneeded", "-j", ".note.GNU-stack", "-j", &counters];
            let files = [object.file("o").into(), path.into()];
            object.run(&self.objcopy, words.map(OsString::from).into_iter().chain(files)).map(drop)
        })
    }
}
