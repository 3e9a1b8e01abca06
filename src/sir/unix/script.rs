//! The shell script of a test that needs one, with the steps of SIR's generated scripts.

use bstr::{BString, ByteVec};

use super::folder::{Folder, INPUTS, OUTPUTS, PROGRAMS, ROOT_VARIABLE, SCRIPTS};
use super::stimpl::{Spec, Stage};
use crate::subject::words::quoted;

/// Holds the object's folder, since an inline script may change the directory and the arguments.
const OBJECT: &str = "faultlab_object";

/// The text for `sh -c`. The shell text in `spec` and `exports` must be sh's.
pub(super) fn write(spec: &Spec, output: &[u8], exports: &[u8], folder: &Folder) -> BString {
    let path = |part: &str, name: &[u8]| {
        [format!("\"${OBJECT}\"/{part}/").as_bytes(), &quoted(name)].concat()
    };
    let mut text = BString::from("exec >/dev/null 2>&1\n");
    let mut add = |parts: &[&[u8]]| {
        parts.iter().for_each(|part| text.push_str(part));
        text.push(b'\n');
    };
    let start = format!("export {ROOT_VARIABLE}=\"$1\"; {OBJECT}=\"$1\"/");
    add(&[start.as_bytes(), &quoted(folder.name.as_bytes()), b"; shift"]);
    add(&[exports]);

    let scripts = |stage: Stage| {
        spec.scripts.iter().filter(move |script| script.stage == stage).map(move |script| {
            let (file, parameters) = (path(SCRIPTS, &script.name), &script.parameters[..]);
            match stage {
                Stage::SetUp | Stage::Finish => [&file[..], b" ", parameters].concat(),
                Stage::InlineSetUp | Stage::InlineFinish => [parameters, b"\n. ", &file].concat(),
            }
        })
    };
    scripts(Stage::SetUp).chain(scripts(Stage::InlineSetUp)).for_each(|call| add(&[&call]));

    let program = match &spec.driver {
        Some(driver) => driver.to_vec(),
        // The directory may have changed, and an absolute `argv[0]` could differ between runs.
        None if scripts(Stage::InlineSetUp).next().is_some() => {
            let search = format!("PATH=\"${OBJECT}/{PROGRAMS}:$PATH\" ");
            [search.as_bytes(), &quoted(folder.executable().as_bytes())].concat()
        }
        None => quoted(folder.program().as_bytes()).into(),
    };
    let input = spec.input.as_ref().map(|name| [b" < ", &path(INPUTS, name)[..]].concat());
    // Outside a subshell, dash would write its own "Segmentation fault" into the output.
    add(&[
        b"( ",
        &program,
        b" ",
        &spec.parameters,
        &input.unwrap_or_default(),
        b" > ",
        &path(OUTPUTS, output),
        b" 2>&1",
    ]);
    add(&[if spec.background { b") &" } else { b")" }]);

    for (file, name) in &spec.moves {
        add(&[b"mv -f -- ", &quoted(file), b" ", &path(OUTPUTS, name)]);
    }
    scripts(Stage::InlineFinish).chain(scripts(Stage::Finish)).for_each(|call| add(&[&call]));
    if spec.background {
        add(&[b"wait"]);
    }
    text
}
