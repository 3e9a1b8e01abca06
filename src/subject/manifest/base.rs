//! A subject that has faults of its own, and takes all else from another.

use std::path::Path;

use toml::Spanned;

use super::Manifest;
use super::schema::{Base, Document};
use crate::Result;
use crate::spectra::Group;
use crate::subject::sources::SourceFolder;
use crate::subject::{Choices, Subject, Version};

/// Opens a subject of any kind, by its path or its bundled name.
pub(crate) type Opener<'a> = &'a dyn Fn(&Path, &Choices) -> Result<Vec<Subject>>;

impl Manifest<'_> {
    pub(super) fn on_base(
        &self,
        document: &Document,
        table: &Spanned<Base>,
        open: Opener,
    ) -> Result<Subject> {
        let Document { build, coverage, tests, compare, .. } = document;
        if (build, coverage, tests, compare)
            != (&Default::default(), &Default::default(), &Default::default(), &Default::default())
        {
            let cure = "keep [[version]] tables here, and make other changes in the base";
            return Err(self.error(
                table,
                "a subject with a base takes its build and tests from it",
                cure,
            ));
        }
        let base = self.base(table, open)?;
        let golden = Version { name: crate::subject::GOLDEN.into(), ..base.golden.clone() };
        let folder = SourceFolder::holding(self.volume, self.path, &golden.sources);
        let changed = |name, folder: &mut SourceFolder| {
            Ok(Version { name, sources: folder.applied_to(&golden.sources)?, ..golden.clone() })
        };
        Ok(Subject {
            name: self.name(document)?,
            release: None,
            origin: self.folder.to_owned(),
            base: Some(base.origin.clone()).filter(|_| base.group != Group::Bundled),
            read_from: [&base.read_from[..], &self.read_from(document, &golden)].concat(),
            group: Group::Own,
            versions: self.faulty_versions(document, &folder, &golden, &changed)?,
            golden,
            other_golden: None,
            reference: None,
            ..base
        })
    }

    fn base(&self, table: &Spanned<Base>, open: Opener) -> Result<Subject> {
        let Base { subject, release, pool, golden } = table.get_ref();
        let choices = Choices { release: release.clone(), pool: pool.clone(), golden: *golden };
        let path = self.folder.join(subject);
        let is_bare_name = subject.components().count() == 1 && !path.exists();
        let mut subjects =
            open(if is_bare_name { subject } else { &path }, &choices).map_err(|error| {
                self.error(
                    table,
                    format!("its base cannot be opened: {error}"),
                    "or correct `subject`, which starts in the manifest's folder",
                )
            })?;
        if subjects.len() > 1 {
            return Err(self.error(
                table,
                "the base has several releases",
                "name one as `release`",
            ));
        }
        Ok(subjects.remove(0))
    }
}
