//! Manifests from the smallest to the fullest, and mistaken ones.

use super::*;
use crate::spectra::Location;
use crate::subject::Stdin;
use crate::subject::scratch::{assert_refused, file_names, folder_with};

const MAIN: &str = "#include \"lib/a.h\"\n # include <deep.inc>\nint x = 1;\n";

fn open(manifest: &str) -> Result<Subject> {
    let folder = folder_with(&[
        ("demo/subject.toml", manifest),
        ("demo/tests.txt", "a\n"),
        ("demo/reads.txt", "< data.h\n"),
        ("demo/main.c", MAIN),
        ("demo/lib/a.h", "#include \"../table.def\"\n#include \"a.h\"\n"),
        ("demo/lib/b.c", "int y;\n"),
        ("demo/table.def", "1, 2\n"),
        ("demo/include/deep.inc", ""),
        ("demo/notes.md", ""),
        ("demo/.store/old.h", ""),
        ("demo/in/data.h", ""),
        ("demo/faults/v2/lib/a.h", "changed\n"),
        ("demo/faults/v1.patch", "--- a/table.def\n+++ b/table.def\n@@ -1 +1 @@\n-1, 2\n+1, 3\n"),
        ("demo/far/far.c", "#include \"../table.def\"\n"),
    ]);
    read(&Volume::Disk, &folder.path().join("demo/subject.toml"), Group::Own, &|_, _| {
        unreachable!("none of these has a base")
    })
}

#[test]
fn an_empty_manifest_takes_the_defaults() {
    let subject = open("\u{feff}\r\n").unwrap();
    assert_eq!(subject.name, "demo");
    assert_eq!(subject.golden.units, [Path::new("main.c")]);
    assert_eq!(subject.tests[0].args, ["a"]);
    assert_eq!(subject.limits, Limits::default());
    let compare = Comparison {
        stdout: true,
        stderr: false,
        merged: false,
        exit_code: true,
        files: Vec::new(),
    };
    assert_eq!(subject.compare, compare);
}

#[test]
fn every_key_takes_effect() {
    let subject = open(
        r#"name = "other"
        description = "text"
        build = { files = ["./main.c", "lib/b.c"], flags = ["-I", "include"], libs = ["-lm"] }
        compare = { stdout = false, stderr = true, exit_code = false, files = ["./out"] }
        [tests]
        plan = "reads.txt"
        inputs = "in"
        timeout = 2
        output_limit_mb = 1
        memory_limit_mb = 64
        env = { A = "b" }
        [[version]]
        patch = "faults/v1.patch"
        [[version]]
        folder = "faults/v2"
        [[version]]
        define = ["F=1"]
        faulty_lines = ["main.c:3"]
        [[version]]
        diff = "--- main.c\n+++ main.c\n@@ -3 +3 @@\n-int x = 1;\n+int x;\n""#,
    )
    .unwrap();
    let text = |version, file| subject.version(version).unwrap().sources.file(Path::new(file));
    assert_eq!(
        file_names(&subject.golden.sources),
        ["include/deep.inc", "lib/a.h", "lib/b.c", "main.c", "table.def"]
    );
    assert_eq!(text("v1", "table.def").unwrap(), b"1, 3\n");
    assert_eq!(text("v2", "lib/a.h").unwrap(), b"changed\n");
    assert_eq!(text("v2", "table.def"), None);
    assert!(text("v4", "main.c").unwrap().ends_with(b"int x;\n"));
    let switched = &subject.versions[2];
    assert_eq!(switched.sources, subject.golden.sources);
    assert_eq!((&switched.defines[0][..], &switched.libs[0][..]), ("F=1", "-lm"));
    assert_eq!(switched.faulty_lines, Some(vec![Location { file: "main.c".into(), line: 3 }]));
    assert_eq!(subject.tests[0].stdin, Stdin::File("data.h".into()));
    assert_eq!((&subject.name[..], &subject.env["A"][..]), ("other", "b"));
    let timeout = Duration::from_secs(2);
    assert_eq!(
        subject.limits,
        Limits { timeout, output_bytes: 1 << 20, memory_bytes: 64 << 20, has_network: false }
    );
    let files = vec!["out".into()];
    assert_eq!(
        subject.compare,
        Comparison { stdout: false, stderr: true, merged: false, exit_code: false, files }
    );
    assert_refused(subject.version("v5"), "golden, v1, v2, v3, v4");
}

#[test]
fn a_mistake_is_reported_at_its_line() {
    let same = "--- main.c\n+++ main.c\n@@ -3 +3 @@\n-int x = 1;\n+int x = 1;\n";
    for (manifest, problem) in [
        ("[build]\nflag = []", "toml:2: unknown field `flag`"),
        ("name = '../x'", "toml:1: `../x` cannot name"),
        ("[build]\nsource = 'src'", "toml:2: there is no folder"),
        ("[build]\nsource = 'in'", "golden has no C file"),
        ("[build]\nsource = 'far'", "far.c:1: `../table.def` lies outside"),
        ("[build]\nfiles = ['*.c']", "toml:2: the source folder of golden has no file `*.c`"),
        ("[tests]\ninputs = '.'", "toml:2: the inputs folder holds the whole subject"),
        ("[tests]\nplan = 'reads.txt'", "reads.txt:1: `<` reads from the inputs folder"),
        ("[tests]\ntimeout = nan", "toml:2: the timeout is out of range"),
        ("[tests]\nmemory_limit_mb = 0", "toml:2: no run fits"),
        ("[tests]\nenv = { 'A=B' = '' }", "toml:2: the variable"),
        ("[compare]\nfiles = ['../x']", "toml:2: `../x` is no file"),
        ("\n[[version]]", "toml:2: v1 does not say"),
        ("[[version]]\ndefine = ['-DX']", "toml:2: `-DX` does not define"),
        ("[[version]]\ndefine = ['X']\nfaulty_lines = ['main.c:4']", "toml:3: `main.c:4` is not"),
        (&format!("[[version]]\ndiff = '''\n{same}'''"), "toml:1: v1 changes nothing"),
        (&format!("[[version]]\ndiff = '''\n{}'''", same.replace('x', "y")), "toml:5: the hunk"),
    ] {
        assert_refused(open(manifest), problem);
    }
}
