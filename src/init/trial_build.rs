//! Trying build commands in a private copy of a project, to see what they make.

use std::fs;

use serde::Deserialize;

use super::project::Project;
use super::recipe::BUILD_FOLDER;
use crate::build::Site;
use crate::collect::{Collector, with_workshop};
use crate::error::IoContext;
use crate::scratch::Scratch;
use crate::subject::manifest::{DEFAULT_PLAN, FILE_NAME};
use crate::{Result, catalog};

/// A test of CTest's. Paths into the project start with [`ListedTest::TOP`].
pub(super) struct ListedTest {
    pub command: Vec<String>,
    /// Where it runs.
    pub folder: String,
}

impl ListedTest {
    /// Stands for the top of the project. No argument can hold it.
    pub const TOP: &str = "\0";
}

/// Gives `work` a copy of the project in which nothing has been built.
pub(super) fn with_site<T>(
    project: &Project<'_>,
    collector: &Collector<'_>,
    work: impl FnOnce(&Site<'_>) -> Result<T>,
) -> Result<T> {
    // Through a manifest, the copy is made just as it will be for the finished subject.
    let scratch = Scratch::new()?;
    let source = fs::canonicalize(project.folder).cannot("read", project.folder)?;
    std::os::unix::fs::symlink(source, scratch.path().join("source"))
        .cannot("write to", scratch.path())?;
    for (name, text) in
        [(FILE_NAME, "[build]\nsource = 'source'\ncommand = ':'"), (DEFAULT_PLAN, "-")]
    {
        fs::write(scratch.path().join(name), text).cannot("write to", scratch.path())?;
    }
    let subject = catalog::open(scratch.path(), &Default::default())?.remove(0);
    let copied = subject.golden.project.as_ref().expect("the manifest has a command");
    with_workshop(collector, &subject, collector.engine.into(), |builder, _| {
        work(&Site::new(builder, &subject, copied)?)
    })
}

/// None, unless CMake 3.14 or later has built the project in our folder or in `build`.
pub(super) fn listed_tests(site: &Site<'_>) -> Result<Vec<ListedTest>> {
    #[derive(Deserialize)]
    struct Listing {
        tests: Vec<Test>,
    }
    #[derive(Deserialize)]
    struct Test {
        /// Absent if its program was not built.
        command: Option<Vec<String>>,
        #[serde(default)]
        properties: Vec<Property>,
    }
    #[derive(Deserialize)]
    struct Property {
        name: String,
        value: serde_json::Value,
    }

    let ask = format!("exec 2>/dev/null; cd {BUILD_FOLDER} || cd build; ctest --show-only=json-v1");
    let listing = site.run(&ask)?.unwrap_or_default();
    let tests = serde_json::from_str(&listing).map_or(Vec::new(), |it: Listing| it.tests);
    let top = site.seen_top().to_string_lossy();
    let movable = |word: &str| match word.strip_suffix(&*top) {
        Some(before) => before.to_owned() + ListedTest::TOP,
        None => word.replace(&format!("{top}/"), ListedTest::TOP),
    };
    let listed = tests.into_iter().filter_map(|test| {
        let folder = test.properties.iter().find(|it| it.name == "WORKING_DIRECTORY")?;
        let command = test.command?.iter().map(|word| movable(word)).collect();
        Some(ListedTest { command, folder: movable(folder.value.as_str()?) })
    });
    Ok(listed.collect())
}
