//! `--formula mutation`.

use crate::lab::{Lab, assert_has};

/// Every test runs every line, so coverage cannot tell them apart.
const FEES: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int weight = atoi(argv[1]);
  int fee = weight * 3;
  int is_heavy = weight >= 20;
  fee += is_heavy * 50;
  fee -= weight % 4;
  printf("%d\n", fee);
  return 0;
}
"#;

fn lab() -> Lab {
    let plan: String = (1..=30).chain([20]).map(|weight| format!("{weight}\n")).collect();
    let lab = Lab::with_subject(FEES, &plan, "[[version]]\nfolder = 'v1'", 0);
    lab.write("s/v1/p.c", FEES.replace(">= 20", "> 20"));
    lab
}

const LOCALIZE: &str = "localize s --version v1 --formula mutation";

#[test]
fn it_finds_a_fault_that_coverage_ties_with_every_line_and_says_why() {
    let lab = lab();
    assert!(lab.csv("localize s --version v1").iter().all(|row| row[0] == "8"));
    let first = lab.csv(LOCALIZE).remove(0);
    assert_eq!([&first[0], &first[2], &first[6]], ["1", "6", "yes"]);
    assert_has(&first[8], &["here makes 2 of 2 failing tests pass and breaks 0 of 29"]);

    // The reason is true of a plain build with that change.
    let quoted = Vec::from_iter(first[8].split('`'));
    let line = "weight > 20";
    let repaired = FEES.replace("weight >= 20", &line.replacen(quoted[1], quoted[3], 1));
    lab.write("repaired.c", repaired);
    let outputs =
        |source| lab.shell(&format!("gcc {source}; for n in $(seq 30); do ./a.out $n; done"));
    assert_eq!(outputs("repaired.c"), outputs("s/p.c"));
    assert_has(&lab.ok(&format!("{LOCALIZE} --html v1.html")).stdout, &["p.c:6: changing"]);
    assert_has(&lab.read("v1.html"), &["failing tests pass"]);
}

#[test]
fn only_the_faulty_source_and_the_expected_outputs_decide() {
    let lab = lab();
    let ranking = |flags: &str| lab.csv(&format!("{LOCALIZE} --hide-fault {flags}"));
    let expected = ranking("--store a -j 1");
    let other_golden = "#include <stdio.h>\n#include <stdlib.h>\nint main(int c, char **v) {\n\
        int w = atoi(v[1]);\nreturn !printf(\"%d\\n\", 3 * w - w % 4 + (w < 20 ? 0 : 50));\n}\n";
    lab.write("s/p.c", other_golden);
    lab.edit("s/subject.toml", "'v1'", "'v1'\nfaulty_lines = ['p.c:9']");
    assert_eq!(ranking("--store b -j 3"), expected);
}

#[test]
fn mutants_that_hang_or_crash_are_results() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\nint main(int c, char **v) {\n\
        int n = atoi(v[1]), sum = 0;\nwhile (n != 0)\nsum += 60 / n--;\n#ifdef V1\nsum += sum == 90;\n#endif\n\
        printf(\"%d\\n\", sum);\n}\n";
    let lab = Lab::with_subject(source, "0\n1\n2\n3\n4\n", "", 1);
    let outcome = lab.ok(&format!("{LOCALIZE} --format csv"));
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    assert_eq!(crate::lab::rows(&outcome.stdout)[0][2], "8");
}

#[test]
fn findings_are_stored_unless_the_clock_cut_them_short() {
    let lab = lab();
    for _ in 0..2 {
        assert_has(&lab.ok(&format!("{LOCALIZE} --budget 0.001")).stderr, &["ran out"]);
    }
    assert_has(&lab.ok(LOCALIZE).stderr, &["made "]);
    assert!(!lab.ok(LOCALIZE).stderr.contains("made "));
}

#[test]
fn a_study_reports_it_apart_from_the_papers_formulas() {
    let lab = lab();
    let study = |formulas: &str, out: &str| {
        lab.write("s.toml", format!("formulas = [{formulas}]\nsuites = 2\nrepetitions = 1\n"));
        lab.ok(&format!("study s.toml s --no-sensitivity --out {out}"));
    };
    study("'ochiai', 'mutation'", "with");
    study("'ochiai'", "without");
    assert_has(&lab.read("with/version_exam.csv"), &["mutation,v1,1,8,", "ochiai,v1,8,8,"]);
    for file in ["claims.csv", "comparison.csv"] {
        assert_eq!(lab.read(&format!("with/{file}")), lab.read(&format!("without/{file}")));
    }
    assert_has(&lab.error(&format!("{LOCALIZE} --level branch")), &["only statements"]);
}
