//! A private copy of a project in which commands can be tried, one after another.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use super::command::{Built, end_of};
use super::linked::Products;
use crate::build::Builder;
use crate::error::{IoContext, Result};
use crate::subject::{Project, Subject};

/// A command may write without end.
const MOST_OUTPUT: u64 = 64 << 20;

pub(crate) struct Site<'a> {
    builder: &'a Builder<'a>,
    built: Built<'a>,
}

impl<'a> Site<'a> {
    /// The copy as the project's own command leaves it.
    pub fn new(
        builder: &'a Builder<'a>,
        subject: &'a Subject,
        project: &'a Project,
    ) -> Result<Self> {
        Ok(Self { builder, built: builder.run_command(subject, &subject.golden, project)? })
    }

    /// The top of the copy, as commands see it.
    pub fn seen_top(&self) -> &Path {
        &self.built.seen_top
    }

    /// The output of `command` or, if it fails, the end of that.
    pub fn run(&self, command: &str) -> Result<Result<String, String>> {
        let (status, mut log) = self.builder.run_in(&self.built, command)?;
        let mut output = Vec::new();
        let read = if status.is_some_and(|status| status.success()) {
            let all = log.rewind().and_then(|()| log.take(MOST_OUTPUT).read_to_end(&mut output));
            all.map(|_| Ok(String::from_utf8_lossy(&output).into_owned()))
        } else {
            end_of(&mut log).map(Err)
        };
        read.cannot("read the output of a command in", &self.built.top)
    }

    /// Those that have been linked so far, by their paths from the top.
    pub fn executables(&self) -> Result<Vec<PathBuf>> {
        Ok(Products::find(&self.built)?.executables().map(|it| it.path.clone()).collect())
    }
}
