//! The keys for a project's own build command, its programs and its coverage.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use toml::Spanned;

use super::schema::{Build, Coverage, Document};
use super::{DEFAULT_PLAN, Manifest};
use crate::Result;
use crate::subject::tree::confined;
use crate::subject::{Project, Scope, project};
use crate::text::excerpt;

impl Manifest<'_> {
    /// The project in the folder `source`, if the manifest gives a command.
    pub(super) fn project(&self, document: &Document, source: &Path) -> Result<Option<Project>> {
        let Build { command, files, programs, network, .. } = &document.build;
        let Some(command) = command else {
            let Some(program) = programs.first() else { return Ok(None) };
            let problem = "`programs` names what a build command leaves, and there is none";
            return Err(self.error(program, problem, "give `command`, or remove `programs`"));
        };
        if files.is_some() {
            let problem = "the command decides which files are compiled, and so does `files`";
            let cure = "remove `files`; patterns under [coverage] choose the files that count";
            return Err(self.error(command, problem, cure));
        }
        if command.get_ref().trim().is_empty() || command.get_ref().contains('\0') {
            return Err(self.error(command, "this is no command", "give one, such as \"make\""));
        }
        let original = project::read_tree(self.volume, source, &self.own_files(document, source))?;
        Ok(Some(Project {
            command: command.get_ref().clone(),
            programs: self.programs(programs)?,
            has_network: *network,
            generations: project::generations(self.volume, source, &original),
            original,
            digest: OnceLock::new(),
        }))
    }

    /// The subject's files that lie in `source`. An edit to one of them must rebuild nothing.
    fn own_files(&self, document: &Document, source: &Path) -> Vec<PathBuf> {
        let faults = document.version.iter().map(Spanned::get_ref);
        let named = faults.flat_map(|fault| [&fault.folder, &fault.patch]).flatten();
        let plan = document.tests.plan.as_ref().map_or(DEFAULT_PLAN.as_ref(), |it| &**it.get_ref());
        (named.map(|value| value.get_ref().as_path()).chain([plan]))
            .map(|path| self.folder.join(path))
            .chain([self.path.to_owned()])
            .filter_map(|path| self.path_within(source, &path))
            .collect()
    }

    fn programs(&self, values: &[Spanned<PathBuf>]) -> Result<Vec<PathBuf>> {
        let mut programs = Vec::<PathBuf>::new();
        for value in values {
            let shown = value.get_ref().display();
            let path = confined(value.get_ref()).filter(|path| path.file_name().is_some());
            let path = path.ok_or_else(|| {
                let problem = format!("`{shown}` is no file in the source folder");
                self.error(value, problem, "give its path from `source`, without `..`")
            })?;
            if programs.iter().any(|other| other.file_name() == path.file_name()) {
                let problem = format!("`{shown}` has the file name of another program");
                return Err(self.error(
                    value,
                    problem,
                    "keep one, as tests call them by that name",
                ));
            }
            programs.push(path);
        }
        Ok(programs)
    }

    pub(super) fn scope(&self, coverage: &Coverage) -> Result<Scope> {
        let pattern = |value: &Spanned<String>| {
            let text = value.get_ref();
            let is_inside = confined(Path::new(text)).is_some() && !text.is_empty();
            if is_inside && !text.contains(['[', '{', '\\']) && !text.starts_with('!') {
                return Ok(text.clone());
            }
            Err(self.error(
                value,
                format!("`{}` is no pattern for paths in the source", excerpt(text.as_bytes())),
                "start in `source`, part folders with /, and use no wildcards but *, ? and **",
            ))
        };
        Ok(Scope {
            include: coverage.include.iter().map(pattern).collect::<Result<_>>()?,
            exclude: coverage.exclude.iter().map(pattern).collect::<Result<_>>()?,
        })
    }
}
