//! From a STImpL plan to tests: plain runs of the program where possible, and scripts elsewhere.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::folder::{Folder, INPUTS, OUTPUTS, ROOT_VARIABLE, SCRIPTS};
use super::quoting::for_sh;
use super::script;
use super::stimpl::{self, Complaint, Dialect, Line, Spec, Stage};
use crate::sir::{File, RESTORE};
use crate::subject::plan::{self, MAX_ARGUMENT, MAX_PLAN_MIB};
use crate::subject::sources::simplified;
use crate::subject::words::{self, Token, Word};
use crate::subject::{Stdin, Test, glob};
use crate::text::excerpt;
use crate::{Error, Result};

/// How many missing inputs a message names.
const SHOWN: usize = 3;
const MAX_VARIABLES: usize = 1000;

/// The tests of the object at `top`, and the variables that hold from the plan's start.
pub(super) fn read(
    file: &File,
    folder: &Folder,
    top: &Path,
) -> Result<(Vec<Test>, BTreeMap<String, String>)> {
    let (path, dialect) = (&file.path, Dialect::of(file));
    let mut plan = Plan::new(folder);
    for numbered in plan::lines(path, &file.bytes)? {
        let (text, line) = numbered?;
        let added = match stimpl::line(text, dialect, plan.tests.len() + 1) {
            Ok(Line::Empty) => Ok(()),
            Ok(Line::Variable { name, value }) => plan.set(name, &value),
            Ok(Line::Test(spec)) => {
                plan::check_room(path, line, plan.tests.len())?;
                plan.add(text, *spec)
            }
            Err(complaint) => Err(complaint),
        };
        added.map_err(|(problem, cure)| Error::at_line(path, line, problem, cure))?;
    }
    if plan.tests.is_empty() {
        return Err(Error::in_file(
            path,
            "the plan holds no test",
            "write one a line, as `-P[arguments]`",
        ));
    }
    // Some tests name a missing file on purpose, but not all of them.
    if !plan.found_input && !plan.missing_inputs.is_empty() {
        let names: Vec<_> =
            plan.missing_inputs.iter().take(SHOWN).map(|name| excerpt(name)).collect();
        return Err(Error::in_file(
            top.join(INPUTS),
            format!(
                "this copy of the object lacks its inputs: all {} files that {} names are missing, such as {}",
                plan.missing_inputs.len(),
                path.strip_prefix(top).unwrap_or(path).display(),
                names.join(", ")
            ),
            "give the whole object as SIR ships it, with its inputs folder",
        ));
    }
    Ok((plan.tests, plan.env))
}

/// A plan, as far as it has been read.
struct Plan<'a> {
    folder: &'a Folder,
    tests: Vec<Test>,
    env: BTreeMap<String, String>,
    /// The variables that only a shell can give the next test, in the order of their lines.
    exports: Vec<Export>,
    /// The size of all arguments and scripts.
    bytes: usize,
    found_input: bool,
    missing_inputs: BTreeSet<BString>,
}

struct Export {
    name: String,
    /// Shell text.
    value: BString,
    is_constant: bool,
}

impl<'a> Plan<'a> {
    fn new(folder: &'a Folder) -> Self {
        Self {
            folder,
            tests: Vec::new(),
            env: BTreeMap::new(),
            exports: Vec::new(),
            bytes: 0,
            found_input: false,
            missing_inputs: BTreeSet::new(),
        }
    }

    fn set(&mut self, name: String, value: &[u8]) -> Result<(), Complaint> {
        // It could only lead to the folder of the plan's author.
        if name == ROOT_VARIABLE {
            return Ok(());
        }
        let value = shell_text(value)?;
        let constant = match plain_words(&value).as_deref() {
            Some([]) => Some(String::new()),
            Some([word]) => word.text.to_str().ok().map(String::from),
            Some(_) => return Err((format!("{name} is given several words"), "quote its value")),
            None => None,
        };
        match constant {
            Some(text) if self.tests.is_empty() && self.exports.is_empty() => {
                self.env.insert(name, text);
            }
            constant => {
                // A value that nothing can have read is replaced, so that scripts stay short.
                let mut unread =
                    self.exports.iter().enumerate().rev().take_while(|(_, it)| it.is_constant);
                if let Some((old, _)) = unread.find(|(_, it)| it.name == name && constant.is_some())
                {
                    self.exports.remove(old);
                }
                self.exports.push(Export { name, value, is_constant: constant.is_some() });
            }
        }
        if self.exports.len() + self.env.len() > MAX_VARIABLES {
            return Err((
                format!("the plan passes the limit of {MAX_VARIABLES} variables"),
                "set fewer",
            ));
        }
        Ok(())
    }

    fn add(&mut self, text: &[u8], mut spec: Spec) -> Result<(), Complaint> {
        let scripts = spec.scripts.iter_mut().map(|script| &mut script.parameters);
        for raw in scripts.chain(&mut spec.driver).chain([&mut spec.parameters]) {
            *raw = shell_text(raw)?;
        }
        for script in &spec.scripts {
            if self.file(SCRIPTS, &script.name).is_none() {
                let problem = format!("the script `{}` is not in {SCRIPTS}", excerpt(&script.name));
                return Err((problem, RESTORE));
            }
        }
        let output = spec.output.clone().unwrap_or(format!("t{}", self.tests.len() + 1).into());
        let kept = iter::once(&output).chain(spec.moves.iter().map(|(_, name)| name));
        let kept: Vec<_> = kept.map(|name| output_path(name)).collect::<Result<_, _>>()?;
        let args = plain_words(&spec.parameters).and_then(|words| self.expand(&words));
        self.note_inputs(&spec, args.as_deref().unwrap_or_default());

        let test = match (args, self.stdin(&spec), self.moved_files(&spec, &kept)) {
            (Some(args), Some(stdin), Some(files)) if !self.needs_shell(&spec) => {
                Test { text: text.into(), program: 0, args, stdin, script: None, files }
            }
            _ => {
                let export =
                    |it: &Export| [b"export ", it.name.as_bytes(), b"=", &it.value].concat();
                let exports = bstr::join("\n", self.exports.iter().map(export));
                Test {
                    text: text.into(),
                    program: 0,
                    args: Vec::new(),
                    stdin: Stdin::Text(BString::default()),
                    script: Some(script::write(&spec, &output, &exports, self.folder)),
                    files: Vec::from_iter(BTreeSet::from_iter(kept)),
                }
            }
        };
        self.check_size(&test)?;
        self.tests.push(test);
        Ok(())
    }

    fn needs_shell(&self, spec: &Spec) -> bool {
        spec.background
            || spec.driver.is_some()
            || !spec.scripts.is_empty()
            || !self.exports.is_empty()
    }

    fn expand(&self, words: &[Word]) -> Option<Vec<BString>> {
        let (tree, workdir) = (&self.folder.tree, self.folder.workdir());
        let (mut args, mut bytes) = (Vec::new(), 0);
        for word in words {
            let expanded = glob::expand(word, tree, &workdir)?;
            bytes += expanded.iter().map(|arg| arg.len() + 1).sum::<usize>();
            args.extend(expanded);
            // The plan is refused for its size, so the rest is not needed.
            if bytes > MAX_PLAN_MIB << 20 {
                break;
            }
        }
        Some(args)
    }

    /// The test's standard input, unless it is a folder or missing.
    fn stdin(&self, spec: &Spec) -> Option<Stdin> {
        match &spec.input {
            Some(name) => self.file(INPUTS, name).map(Stdin::File),
            None => Some(Stdin::Text(BString::default())),
        }
    }

    /// The files that `-F` moves, if comparing them where they are comes to the same. It does not
    /// when one move replaces or takes what is `kept` already.
    fn moved_files(&self, spec: &Spec, kept: &[PathBuf]) -> Option<Vec<PathBuf>> {
        let files: Vec<PathBuf> = spec.moves.iter().map(|(file, _)| path_of(file).into()).collect();
        let places =
            files.iter().chain(kept).map(|path| simplified(&self.folder.workdir().join(path)));
        let distinct: BTreeSet<_> = places.collect::<Option<_>>()?;
        (distinct.len() == files.len() + kept.len()).then_some(files)
    }

    /// The regular file that `name` leads to from a part of the object.
    fn file(&self, part: &str, name: &[u8]) -> Option<PathBuf> {
        let tree = &self.folder.tree;
        let path = self.folder.part(path_of(&[part.as_bytes(), b"/", name].concat()));
        tree.resolve(&path).filter(|path| tree.file(path).is_some())
    }

    fn note_inputs(&mut self, spec: &Spec, args: &[BString]) {
        // A set-up script may make them.
        if self.found_input || spec.scripts.iter().any(|script| script.stage <= Stage::InlineSetUp)
        {
            return;
        }
        let folder = format!("/{INPUTS}/");
        let in_args = args.iter().filter_map(|arg| arg.split_once_str(&folder));
        let on_stdin = spec.input.iter().map(|name| (&b".."[..], &name[..]));
        for (above, name) in in_args.chain(on_stdin).filter(|(_, name)| !name.is_empty()) {
            if above.starts_with(b"/") {
                self.missing_inputs.insert([above, folder.as_bytes(), name].concat().into());
            } else if self
                .folder
                .tree
                .resolve(&self.folder.part(INPUTS).join(path_of(name)))
                .is_some()
            {
                self.found_input = true;
            } else {
                self.missing_inputs.insert(name.into());
            }
        }
    }

    fn check_size(&mut self, test: &Test) -> Result<(), Complaint> {
        for text in test.args.iter().chain(&test.script) {
            if text.len() > MAX_ARGUMENT {
                let problem = format!(
                    "an argument or the test's script passes Linux's limit of {MAX_ARGUMENT} bytes"
                );
                return Err((problem, "put the data in a file, and name it with -I"));
            }
            self.bytes += text.len() + 1;
        }
        if self.bytes > MAX_PLAN_MIB << 20 {
            let problem = format!("the expanded plan passes the limit of {MAX_PLAN_MIB} MiB");
            return Err((problem, "keep a sample of its tests"));
        }
        Ok(())
    }
}

fn shell_text(raw: &[u8]) -> Result<BString, Complaint> {
    for_sh(raw).ok_or_else(|| {
        let problem = format!("`{}` leaves a quote open or ends in a backslash", excerpt(raw));
        (problem, r"close the quote inside the item, and write a `]` as `\]`")
    })
}

/// The words of `text`, if it holds nothing else.
fn plain_words(text: &[u8]) -> Option<Vec<Word>> {
    let tokens = words::split(text, words::Dialect::Sir).ok()?.into_iter();
    tokens.map(|token| if let Token::Argument(word) = token { Some(word) } else { None }).collect()
}

/// The path of an output from the working directory.
fn output_path(name: &[u8]) -> Result<PathBuf, Complaint> {
    let inner = simplified(path_of(name)).filter(|path| path.file_name().is_some());
    inner.map(|path| Path::new("..").join(OUTPUTS).join(path)).ok_or_else(|| {
        (
            format!("the output `{}` lies outside {OUTPUTS}/", excerpt(name)),
            "give a plain file name",
        )
    })
}

fn path_of(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}
