//! The files that a unit reads or names: GCC's rule for `make`, and `#line` directives.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag};
use nom::character::complete::{char, digit1, multispace1, one_of, space0, space1};
use nom::combinator::{not, opt, recognize};
use nom::multi::{many0, many1};
use nom::sequence::{delimited, preceded, terminated};

use super::{Toolchain, run_tool};
use crate::error::Result;

/// The flags that give a rule the target which [`prerequisites`] expects.
pub(super) const TARGET: [&str; 2] = ["-MT", "unit"];

/// The files that the compiler reads, given `words` in `folder`, or else its complaint.
pub(super) fn read_by(
    toolchain: &Toolchain,
    words: impl IntoIterator<Item = OsString>,
    folder: &Path,
) -> Result<Result<Vec<PathBuf>, Vec<u8>>> {
    let words = words.into_iter().chain(["-M"].into_iter().chain(TARGET).map(OsString::from));
    let output = run_tool(toolchain.gcc(), words, Some(folder))?;
    Ok(if output.status.success() { Ok(prerequisites(&output.stdout)) } else { Err(output.stderr) })
}

/// The files of a rule, as the compiler spelt them but for a leading `./`.
pub(super) fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let gap = many1(alt((multispace1::<_, ()>, tag("\\\n"))));
    let piece = alt((
        is_not(" \t\n\\$"),
        preceded(char('\\'), recognize(one_of(" \t#"))),
        preceded(char('$'), tag("$")),
        terminated(tag("\\"), not(char('\n'))),
    ));
    let name = many1(piece).map(|pieces| OsString::from_vec(pieces.concat()).into());
    let mut names = preceded(is_not(":").and(char(':')), many0(preceded(gap, name)));
    names.parse(rule).map(|(_, names)| names).unwrap_or_default()
}

/// The file that a line such as `#line 7 "parse.y"` names.
pub(super) fn line_directive(line: &[u8]) -> Option<&str> {
    let start = (space0::<_, ()>, char('#'), space0, opt((tag("line"), space1)), digit1, space1);
    let name = delimited(char('"'), is_not("\""), char('"'));
    str::from_utf8(preceded(start, name).parse(line).ok()?.1).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::folder_with;

    #[test]
    fn odd_names_come_back_from_gcc_as_they_are() {
        let names = ["a b.h", "c#d.h", "e$f.h", "g:h.h", "é.h", &"long".repeat(30)];
        let source: String = names.iter().map(|name| format!("#include \"{name}\"\n")).collect();
        let mut files = names.map(|name| (name, "")).to_vec();
        files.push(("u.c", &source));
        let (folder, gcc) = (folder_with(&files), Toolchain::find(Path::new("gcc")).unwrap());
        let mut read = read_by(&gcc, ["u.c".into()], folder.path()).unwrap().unwrap();
        read.retain(|path| path.is_relative());
        assert_eq!(read, Vec::from_iter(["u.c"].iter().chain(&names).map(PathBuf::from)));
    }
}
