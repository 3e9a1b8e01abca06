//! `export`, `summary`, and spectra made elsewhere as subjects.

use crate::lab::{Lab, assert_has, snapshot};

/// In version 1 the loop runs once too often when it is asked for three turns.
const SOURCE: &str = "#include <stdio.h>
#include <stdlib.h>
static int twice(int n) { return 2 * n; }
int main(int argc, char **argv) {
    int n = atoi(argv[1]), sum = 0;
    if (n == 3)
        n += 0;
    for (int i = 0; i < n; i++) sum += i % 2 ? twice(i) : 1;
    printf(\"%d\\n\", sum);
    return 0;
}
";

/// The subject `s`, and its faulty version's runs under the real gcov in `text` and `json`.
fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("s/subject.toml", "[[version]]\npatch = 'v1.patch'\n");
    lab.write("s/p.c", SOURCE);
    lab.write("s/tests.txt", "0\n1\n2\n3\n4\n5\n6\n7\n");
    lab.write(
        "s/v1.patch",
        "--- a/p.c\n+++ b/p.c\n@@ -7 +7 @@\n-        n += 0;\n+        n += 1;\n",
    );
    lab.write("p.c", SOURCE.replace("+= 0", "+= 1"));
    lab.shell(
        "gcc --coverage -c p.c; gcc --coverage p.o; echo test,verdict > verdicts.csv
         for n in 0 1 2 3 4 5 6 7; do
           rm -f p.gcda; ./a.out $n; gcov -b -c p.c; gcov -b --json-format p.c
           mkdir -p text/n$n json/n$n; mv p.c.gcov text/n$n; mv *.gcov.json.gz json/n$n
           [ $n = 3 ] && echo n$n,FAIL >> verdicts.csv || echo n$n,Passed >> verdicts.csv
         done
         cp verdicts.csv text; mv verdicts.csv json",
    );
    lab
}

fn ranking(lab: &Lab, arguments: &str) -> Vec<Vec<String>> {
    lab.csv(&format!("localize {arguments}")).iter().map(|row| row[..6].to_vec()).collect()
}

#[test]
fn exports_and_real_gcov_rank_and_count_as_the_subject_does() {
    let lab = lab();
    for level in ["statement", "branch", "function"] {
        let expected = ranking(&lab, &format!("s --version v1 --level {level}"));
        lab.ok(&format!("export s --version v1 --level {level} --to tcm --counts --out ours"));
        lab.ok("export ours --to gzoltar --out g");
        let cells = |file| lab.read(file).split_once("#matrix").unwrap().1.to_owned();
        for made in ["text", "json"] {
            lab.ok(&format!("export {made} --level {level} --to tcm --counts --out theirs"));
            assert_eq!(cells("ours"), cells("theirs"), "{made} {level}");
        }
        for subject in ["ours", "g", "text", "json"] {
            assert_eq!(ranking(&lab, &format!("{subject} --level {level} --cc none")), expected);
        }
    }
    // The loop's line in the last test, and `twice` within it.
    assert!(lab.read("ours").ends_with("0 3 1 1\n"));
    assert_eq!(lab.csv("gcov json/n7/p.gcov.json.gz"), lab.csv("gcov text/n7/p.c.gcov"));
}

#[test]
fn every_analysis_takes_spectra_made_elsewhere() {
    let lab = lab();
    let csv = |command: &str| lab.csv(&format!("{command} --cc none"));
    assert_eq!(csv("verdicts text")[3], ["v1", "4", "fail", "n3"]);
    assert_eq!(csv("spectra json --level function")[0], ["1", "p.c", "4", "main", "exact", "n0"]);
    assert_eq!(csv("prioritize text --technique total-st")[0], ["1", "4", "n3"]);
    assert_has(&lab.ok("prioritize text --technique total-st").stdout, &["APFD 0.9375"]);
    assert_eq!(
        csv("suites text --criterion statement --count 1").last().unwrap()[1..],
        ["4", "n3"]
    );
    assert_has(&lab.ok("localize text --html page.html").stdout, &["7 │         n += 1;"]);
    assert_has(&lab.read("page.html"), &["n += 1;", "\"n3\""]);
    assert_has(&lab.error("localize json --html page.html"), &["no source text"]);
    assert_has(&lab.error("collect text"), &["needs a program to run"]);

    assert_has(&lab.error("study prioritization text --out r"), &["no marked fault"]);
    lab.ok("export s --version v1 --to tcm --out many/one.tcm");
    assert_has(&lab.error("study adequacy many --out r"), &["MC/DC"]);
    assert_has(&lab.ok("replicate many --out r --cc none").stderr, &["addtl-br"]);
    assert_has(&lab.read("r/provenance.json"), &["\"name\": \"one\"", "\"kept\": 1"]);
    lab.write("order.txt", "8\n7\n6\n5\n4\n3\n2\n1\n");
    lab.write("own.toml", "orderings.backwards.one = 'order.txt'\n");
    assert_has(&lab.ok("study own.toml many --out r").stdout, &["backwards"]);
}

#[test]
fn a_summary_counts_and_warns() {
    let lab = Lab::new();
    lab.write(
        "m",
        "#tests\na FAILED\nb PASSED\nc PASSED\n\n#uuts\nx | 0\ny\nz\n\n#matrix\n\n1 1\n1 1\n",
    );
    assert_eq!(lab.csv("summary m")[0][3..10], ["3", "1", "3", "1", "1", "1", "1"]);
    assert_has(&lab.ok("summary m").stderr, &["failing tests cover nothing", "marked fault at x"]);
    assert_eq!(lab.csv("localize m")[0][1..3], ["x", ""]);
}

#[test]
fn a_refused_export_leaves_everything_as_it_was() {
    let lab = Lab::new();
    lab.write("s/f-line.txt", "1 2\n2 3\n");
    lab.write("notes", "mine");
    let before = snapshot(lab.path(""));
    for (arguments, problem) in [
        ("--to tcm --out new/x", "has no verdicts"),
        ("--to fast --out notes", "not an earlier fast export"),
        ("--to fast --out s/x", "inside it"),
        ("--to gzoltar --counts --out x", "use --to tcm"),
        ("--to tcm --counts --out x", "not how often"),
    ] {
        assert_has(&lab.error(&format!("export s {arguments}")), &[problem]);
    }
    assert_eq!(snapshot(lab.path("")), before);
}

/// Each element's file, line and score, to three decimals.
fn scores(lab: &Lab, subject: &str) -> Vec<String> {
    let told =
        |row: Vec<String>| format!("{}:{} {:.3}", row[1], row[2], row[3].parse::<f64>().unwrap());
    lab.csv(&format!("localize {subject}")).into_iter().map(told).collect()
}

#[test]
fn gzoltars_quotes_are_plain_text() {
    let lab = Lab::new();
    lab.write("g/matrix.txt", "1 0 -\n0 1 +\n1 1 +\n");
    lab.write("g/spectra.csv", "name\na.b$C#m(int,int):3\na.b$C$D#n():9\n");
    let trace = "org.junit.ComparisonFailure: expected:<a,\"b> but was:<a,b>";
    for first in [
        format!("a.T#t1,FAIL,10,{trace} at a.T.t1(T.java:3)"),
        format!("a.T#t1,FAIL,10,{trace}\n\tat a.T.t1(T.java:3)"),
        "\"a.T#t1\",\"FAIL\",10,\"saved by a\nspreadsheet\"".into(),
    ] {
        let rest = "a.T#t2[1,\"x],PASS,5,\na.T#t3[1,error,2],PASS,5,\n";
        lab.write("g/tests.csv", format!("name,outcome,runtime,stacktrace\n{first}\n{rest}"));
        let tests = Vec::from_iter(lab.csv("verdicts g").iter().map(|row| row[2..].join(" ")));
        assert_eq!(tests, ["fail a.T#t1", "pass a.T#t2[1,\"x]", "pass a.T#t3[1,error,2]"]);
        assert_eq!(scores(&lab, "g"), ["a.b/C:3 0.707", "a.b/C$D:9 0.000"]);
    }
}

#[test]
fn gzoltars_old_form_is_read() {
    let lab = Lab::new();
    lab.write("g/matrix", "1 1 0 0 +\n1 0 1 0 -\n1 0 1 1 +\n");
    lab.write("g/spectra", "shop.Cart#10\nshop.Cart#12\nshop.Cart#14\nshop.Cart$Item#30\n");
    let expected = [
        "shop.Cart:14 0.707",
        "shop.Cart:10 0.577",
        "shop.Cart:12 0.000",
        "shop.Cart$Item:30 0.000",
    ];
    assert_eq!(scores(&lab, "g"), expected);
    for format in ["tcm", "gzoltar"] {
        lab.ok(&format!("export g --to {format} --out {format}"));
        assert_eq!(scores(&lab, format), expected);
    }
    lab.edit("g/spectra", "shop.Cart#12\n", "");
    assert_has(&lab.error("localize g"), &["g/matrix:1: the row has 4 cells, and spectra lists 3"]);
}
