//! Finding the folder of a baseline, which may have to come out of git.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::error::{Error, IoContext, Result};
use crate::scratch::Scratch;

pub(super) struct Baseline {
    /// Stands for the manifest's folder.
    folder: PathBuf,
    /// A revision's name, and the scratch folder that holds its files.
    checkout: Option<(String, Scratch)>,
}

const TREE: &str = "tree";
/// git sets these for its hooks, and they would make any folder pass for the repository's top.
const HOOK_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX"];

impl Baseline {
    pub fn find(manifest: &Path, name: &OsStr) -> Result<Self> {
        let manifest = std::path::absolute(manifest).cannot("read", manifest)?;
        let git = Git { folder: manifest.parent().unwrap_or(&manifest), index: None };
        let revision = [name, "^{commit}".as_ref()].join(OsStr::new(""));
        let verify = ["rev-parse", "--verify", "--end-of-options"].map(OsStr::new);
        let shown = name.display();
        match (git.run(verify.into_iter().chain([&*revision])), Path::new(name).is_dir()) {
            (Err(_), true) => Ok(Self { folder: name.into(), checkout: None }),
            (Ok(commit), false) => Self::check_out(git, &commit, shown.to_string()),
            (Ok(_), true) => Err(Error::unmet(
                format!("the baseline `{shown}` is both a folder and a git revision"),
                format!("write `./{shown}` for the folder, or `{shown}^0` for the revision"),
            )),
            (Err(said), false) => Err(Error::unmet(
                format!(
                    "the baseline `{shown}` is neither a folder nor a git revision here: {said}"
                ),
                "correct the name; in a shallow clone, fetch the revision first",
            )),
        }
    }

    /// Through an index of its own, so the repository stays as it is. `git archive` would leave
    /// out and rewrite the files that `.gitattributes` marks for export.
    fn check_out(git: Git<'_>, commit: &OsStr, name: String) -> Result<Self> {
        let scratch = Scratch::new()?;
        let (tree, index) = (scratch.path().join(TREE), scratch.path().join("index"));
        let check_out = || {
            let inner = git.run(["rev-parse", "--show-prefix"])?;
            let top = git.run(["rev-parse", "--show-toplevel"])?;
            let git = Git { folder: top.as_ref(), index: Some(&index) };
            git.run(["read-tree".as_ref(), commit])?;
            let prefix =
                ["--prefix=".as_ref(), tree.as_os_str(), "/".as_ref()].join(OsStr::new(""));
            git.run(["checkout-index".as_ref(), "--all".as_ref(), &*prefix])?;
            Ok(tree.join(inner))
        };
        let folder = check_out().map_err(|said: String| {
            Error::unmet(
                format!("git cannot check out `{name}`: {said}"),
                "give a folder as the baseline",
            )
        })?;
        Ok(Self { folder, checkout: Some((name, scratch)) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Names a revision's files as git does, since the scratch folder will be gone.
    pub fn explain(&self, error: Error) -> Error {
        let Some((name, scratch)) = &self.checkout else { return error };
        let (said, tree) = (error.to_string(), format!("{}/", scratch.path().join(TREE).display()));
        if !said.contains(&tree) {
            return error;
        }
        let problem = said.lines().next().unwrap_or_default().replace(&tree, &format!("{name}:"));
        Error::unmet(
            format!("the baseline cannot be read: {problem}"),
            "name a revision that holds the sources; if some are ignored or in a submodule, give a folder",
        )
    }
}

#[derive(Clone, Copy)]
struct Git<'a> {
    folder: &'a Path,
    index: Option<&'a Path>,
}

impl Git<'_> {
    /// The line that it prints, or its complaint.
    fn run(self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Result<OsString, String> {
        let mut command = duct::cmd("git", arguments).dir(self.folder);
        if let Some(index) = self.index {
            command = command.env("GIT_INDEX_FILE", index);
        }
        for variable in HOOK_VARIABLES {
            command = command.env_remove(variable);
        }
        let command = command.stdin_null().stdout_capture().stderr_capture().unchecked();
        let mut output = command.run().map_err(|cause| format!("cannot run git: {cause}"))?;
        if !output.status.success() {
            return Err(output.stderr.trim().to_str_lossy().into_owned());
        }
        output.stdout.pop_if(|last| *last == b'\n');
        Ok(OsString::from_vec(output.stdout))
    }
}
