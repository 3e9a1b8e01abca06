//! A plan: one test a line.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::{BString, ByteSlice};

pub(crate) use super::words::Dialect;
use super::words::{self, Token, Word};
use super::{FileTree, Stdin, Test};
use crate::text::{self, excerpt};
use crate::{Error, Result};

const MAX_TESTS: usize = 1_000_000;
pub(crate) const MAX_PLAN_MIB: usize = 128;
const MAX_LINE_MIB: usize = 1;
/// Linux starts no program with a longer argument.
pub(crate) const MAX_ARGUMENT: usize = (128 << 10) - 1;
const USE_FILES: &str = "put long inputs in files, and write `< file`";

/// The lines of a plan, with their numbers.
pub(crate) fn lines<'a>(
    path: &'a Path,
    bytes: &'a [u8],
) -> Result<impl Iterator<Item = Result<(&'a [u8], usize)>>> {
    if bytes.len() > MAX_PLAN_MIB << 20 {
        let problem = format!("the plan passes the limit of {MAX_PLAN_MIB} MiB");
        return Err(Error::in_file(path, problem, USE_FILES));
    }
    Ok(text::lines(path, bytes)?.zip(1..).map(move |(line, number)| {
        if line.len() > MAX_LINE_MIB << 20 {
            let problem = format!("the line passes the limit of {MAX_LINE_MIB} MiB");
            return Err(Error::at_line(path, number, problem, USE_FILES));
        }
        Ok((line, number))
    }))
}

/// Fails if the test on this line, which has `earlier` ones before it, is one too many.
pub(crate) fn check_room(path: &Path, line: usize, earlier: usize) -> Result<()> {
    if earlier < MAX_TESTS {
        return Ok(());
    }
    let problem = format!("the plan passes the limit of {MAX_TESTS} tests");
    Err(Error::at_line(path, line, problem, "keep a sample of them"))
}

/// What follows the `$ ` of a line that is a shell command.
pub(super) fn shell_command(line: &[u8]) -> Option<&[u8]> {
    let command = line.trim_ascii_start().strip_prefix(b"$")?;
    command.first().is_none_or(u8::is_ascii_whitespace).then(|| command.trim_ascii_start())
}

/// A plan's file, and the folders that its lines refer to.
pub(crate) struct Plan<'a> {
    /// For messages.
    pub(crate) path: &'a Path,
    pub(crate) dialect: Dialect,
    /// The names by which its shell commands call the programs.
    pub(crate) programs: &'a [String],
    /// The folder in which each test starts.
    pub(crate) inputs: &'a FileTree,
    /// The tests' working directory in it.
    pub(crate) workdir: &'a Path,
    /// The folder in it that `< file` is relative to, or else the problem with `<` and its cure.
    pub(crate) stdin_folder: Result<&'a Path, (&'a str, &'a str)>,
}

impl Plan<'_> {
    /// The tests in `bytes`. Every line of a SIR plan is one, since its number is its identity.
    /// A user's plan may hold blank lines and comments.
    pub(crate) fn parse(&self, bytes: &[u8]) -> Result<Vec<Test>> {
        let mut tests = Vec::new();
        for numbered in lines(self.path, bytes)? {
            let (line, number) = numbered?;
            if let Some(command) = shell_command(line).filter(|_| self.dialect == Dialect::Own) {
                check_room(self.path, number, tests.len())?;
                tests.push(self.command(line, number, command)?);
                continue;
            }
            let tokens = words::split(line, self.dialect).map_err(|refusal| {
                let (problem, cure) = refusal.explain();
                Error::at_line(self.path, number, problem, cure)
            })?;
            if tokens.is_empty() && self.dialect == Dialect::Own {
                continue;
            }
            check_room(self.path, number, tests.len())?;
            tests.push(self.test(line, number, tokens)?);
        }
        if tests.is_empty() {
            return Err(Error::in_file(
                self.path,
                "the plan holds no test",
                "write one test a line: the program's arguments, and `< file` for its input",
            ));
        }
        Ok(tests)
    }

    /// A command that only runs a program needs no shell, and is far faster without one.
    fn command(&self, line: &[u8], number: usize, command: &[u8]) -> Result<Test> {
        let refuse = |problem: &str, cure| Err(Error::at_line(self.path, number, problem, cure));
        if let Ok(mut tokens) = words::split(command, self.dialect) {
            let is_plain = !tokens.iter().any(|token| {
                matches!(token, Token::Argument(it) if it.is_pattern && self.could_match(&it.text))
            });
            let program = match tokens.first() {
                None => return refuse("no command follows `$`", "write one, or remove the line"),
                Some(Token::Argument(word)) => {
                    self.programs.iter().position(|it| word.text == **it)
                }
                Some(_) => None,
            };
            if let Some(program) = program.filter(|_| is_plain) {
                return Ok(Test { program, ..self.test(line, number, tokens.split_off(1))? });
            }
        }
        if command.contains_str("\0") || command.len() > MAX_ARGUMENT {
            let problem = format!("a command can hold no NUL and at most {MAX_ARGUMENT} bytes");
            return refuse(&problem, USE_FILES);
        }
        // The test would fail in the same way on every version, and so pass.
        if words::needs_bash(command) {
            return refuse(
                "this command runs under /bin/sh, which knows neither `<<<` nor `$'..'`",
                r"write `printf 'text\n' | program`",
            );
        }
        Ok(Test { script: Some(command.into()), ..self.test(line, number, Vec::new())? })
    }

    fn test(&self, line: &[u8], number: usize, tokens: Vec<Token>) -> Result<Test> {
        let (mut args, mut stdin) = (Vec::new(), None);
        for token in tokens {
            let input = match token {
                Token::Argument(word) => {
                    args.push(self.argument(word, number)?);
                    continue;
                }
                Token::InputFile(name) => self.input_file(&name, number)?,
                Token::HereString(mut text) => {
                    text.push(b'\n');
                    Stdin::Text(text)
                }
            };
            if stdin.replace(input).is_some() {
                let problem = "standard input is given twice";
                return Err(Error::at_line(self.path, number, problem, "keep one `<` or `<<<`"));
            }
        }
        Ok(Test {
            text: line.into(),
            program: 0,
            args,
            stdin: stdin.unwrap_or(Stdin::Text(BString::default())),
            script: None,
            files: Vec::new(),
        })
    }

    fn argument(&self, word: Word, number: usize) -> Result<BString> {
        let (problem, cure) = if word.text.contains(&0) {
            ("an argument cannot hold a NUL byte".into(), "give such data on standard input")
        } else if word.text.len() > MAX_ARGUMENT {
            let problem = format!("an argument passes Linux's limit of {MAX_ARGUMENT} bytes");
            (problem, "give such data on standard input")
        } else if word.is_pattern && self.could_match(&word.text) {
            let problem = format!("a shell could expand `{}` to file names", excerpt(&word.text));
            (problem, "name the files, or quote the word if it is meant as it stands")
        } else {
            return Ok(word.text);
        };
        Err(Error::at_line(self.path, number, problem, cure))
    }

    /// A shell keeps a pattern that matches nothing, as must any that looks only in an empty folder.
    fn could_match(&self, pattern: &[u8]) -> bool {
        matches!(pattern.first(), Some(b'.' | b'/'))
            || self.inputs.below(self.workdir).next().is_some()
    }

    fn input_file(&self, name: &[u8], number: usize) -> Result<Stdin> {
        if name == b"/dev/null" {
            return Ok(Stdin::File("/dev/null".into()));
        }
        let folder = self
            .stdin_folder
            .map_err(|(problem, cure)| Error::at_line(self.path, number, problem, cure))?;
        let wanted = folder.join(OsStr::from_bytes(name));
        let (problem, cure) = match self.inputs.resolve(&wanted) {
            Some(path) if self.inputs.file(&path).is_some() => return Ok(Stdin::File(path)),
            Some(_) => ("is a folder", "name a file in it".into()),
            None => ("is not in the inputs folder", self.cure_for_missing(&wanted)),
        };
        let problem = format!("the input file `{}` {problem}", excerpt(name));
        Err(Error::at_line(self.path, number, problem, cure))
    }

    fn cure_for_missing(&self, wanted: &Path) -> String {
        let mut paths = self.inputs.entries().map(|(path, _)| path);
        match paths.find(|path| path.as_os_str().eq_ignore_ascii_case(wanted)) {
            Some(twin) => format!(
                "`{}` differs only in letter case. Correct the name or, if there were two such \
                 files and a case-insensitive disk merged them, give the tarball itself or \
                 unpack it on a case-sensitive disk",
                twin.display()
            ),
            None => "put the file there, or correct its path, which starts in that folder".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::subject::Entry;
    use crate::subject::scratch::{assert_refused, folder_with, shell};

    fn parse_in(inputs: &FileTree, dialect: Dialect, text: &str) -> Result<Vec<Test>> {
        let top = Path::new("");
        Plan {
            path: Path::new("plan"),
            dialect,
            programs: &["p".into(), "q".into()],
            inputs,
            workdir: top,
            stdin_folder: Ok(top),
        }
        .parse(text.as_bytes())
    }

    fn parse(text: &str) -> Result<Vec<Test>> {
        let mut inputs = FileTree::default();
        inputs.insert(Path::new("data/a b"), Entry::plain_file(*b"x")).unwrap();
        inputs.insert(Path::new("link"), Entry::Link("data".into())).unwrap();
        parse_in(&inputs, Dialect::Own, text)
    }

    #[test]
    fn accepted_lines_split_as_the_shell_splits_them() {
        let pieces =
            ["a", "1", " ", " ", "\t", "'", "'", "\"", "\"", "\\", "$", "*", "?", "[", "]"];
        let pieces = [&pieces[..], &["#", "~", "=", "!", "é", "|", "`", "}", "-"]].concat();
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut script = String::from("p() { for a; do printf '<%s>' \"$a\"; done; echo; }\n");
        let mut expected = Vec::new();
        while expected.len() < 2000 {
            let line: String =
                (0..rng.random_range(1..12)).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
            // Shells differ on these.
            if ["$'", "$\"", "$["].iter().any(|start| line.contains(start)) {
                continue;
            }
            if let Ok(tests) = parse_in(&FileTree::default(), Dialect::Sir, &line) {
                script += &format!("p {line}\n");
                let args: String = tests[0].args.iter().map(|arg| format!("<{arg}>")).collect();
                expected.push((line, args));
            }
        }
        let folder = folder_with(&[("script", &script)]);
        let output = shell(folder.path(), "mkdir empty; cd empty; sh ../script");
        assert_eq!(output.lines().count(), expected.len());
        for (printed, (line, args)) in output.lines().zip(&expected) {
            assert_eq!(printed.as_bstr(), args, "{line}");
        }
    }

    #[test]
    fn c_escapes_belong_to_users_plans_only() {
        let tests = parse(r"$'a\tb\x41\101\u00e9\'\\\cA' <<< $'1\n\0\xff'").unwrap();
        assert_eq!(tests[0].args, ["a\tbAAé'\\\x01"]);
        assert_eq!(tests[0].stdin, Stdin::Text(b"1\n\0\xff\n".into()));
        let tests = parse_in(&FileTree::default(), Dialect::Sir, r"x$'\t'").unwrap();
        assert_eq!(tests[0].args, [r"x$\t"]);
    }

    #[test]
    fn input_is_found_wherever_it_stands() {
        for line in ["x y < 'data/a b'", r"x<./data/a\ b y", "0< link/a' 'b x y # why"] {
            let test = parse(line).unwrap().remove(0);
            assert_eq!(test.args, ["x", "y"]);
            assert_eq!(test.stdin, Stdin::File("data/a b".into()));
        }
    }

    #[test]
    fn a_command_gets_a_shell_only_if_it_needs_one() {
        let test = parse("$ q 'a b' <<< c # why").unwrap().remove(0);
        assert_eq!((test.program, test.script, test.stdin), (1, None, Stdin::Text("c\n".into())));
        assert_eq!(test.args, ["a b"]);
        for command in ["p | q", "p *", "A=1 p", "cat x", "p $HOME", r#"p '<<<' "$'" a$ | q '$'"#] {
            let script = parse(&format!("$ {command}\r\n")).unwrap().remove(0).script.unwrap();
            assert!(script.ends_with(command.as_bytes()), "{script}");
        }
        assert_refused(parse("$ "), "plan:1: no command");
        assert_refused(parse("$ p < absent"), "plan:1: the input file");
        assert_refused(parse("$ p <<< a | q"), "plan:1: this command runs under /bin/sh");
    }

    #[test]
    fn only_sir_counts_blank_lines() {
        let text = "\u{feff}a\r\n\r\n # note\r\n< /dev/null\r\n";
        let tests = parse(text).unwrap();
        assert_eq!(tests, parse("a\n< /dev/null").unwrap());
        assert!(tests[1].args.is_empty());
        assert_eq!(parse_in(&FileTree::default(), Dialect::Sir, text).unwrap().len(), 4);
    }

    #[test]
    fn what_needs_a_shell_is_refused_at_its_line() {
        for (line, problem) in [
            ("a | b", "an unquoted `|`"),
            ("a;b", "an unquoted `;`"),
            ("a 2> out", "an unquoted `>`"),
            ("\"$HOME\"", "a shell would expand"),
            ("`date`", "a shell would expand"),
            ("~/x", "a shell would expand"),
            ("*.txt", "a shell could expand `*.txt`"),
            ("[a-z]", "a shell could expand"),
            ("it's", "the quote ' is not closed"),
            ("a \\", "the line ends in a backslash"),
            ("a <", "no word follows `<`"),
            ("<<EOF", "a here-document"),
            ("3< x", "a number directly before `<`"),
            (r"$'\q'", "$'..' holds an unknown escape"),
            (r"$'\0'", "an argument cannot hold a NUL"),
            ("<<< a <<< b", "standard input is given twice"),
            ("< data", "the input file `data` is a folder"),
            ("< ../plan", "the input file `../plan` is not in the inputs folder"),
            (&"x".repeat(200_000), "an argument passes"),
            (&"x ".repeat(600_000), "the line passes"),
        ] {
            assert_refused(parse(&format!("ok\n\n{line}\n")), &format!("plan:3: {problem}"));
        }
        assert_refused(parse("< 'data/A b'"), "case-insensitive disk");
        assert_refused(parse("# nothing\n"), "holds no test");
        assert_refused(parse("a\0\n\0"), "UTF-16");
    }
}
