//! Studies with formulas, orderings and levels that the papers lack.

use crate::lab::{Lab, assert_has, rows};

const SMALL: &str = "suites = 3\nrepetitions = 2\n";

/// The rows of a result file that hold `name`, without it.
fn rows_of(lab: &Lab, file: &str, name: &str) -> Vec<Vec<String>> {
    let mut rows = rows(&lab.read(file));
    rows.retain(|row| row.iter().any(|cell| cell == name));
    rows.iter_mut().for_each(|row| row.retain(|cell| cell != name));
    assert!(!rows.is_empty(), "{file} has no {name}");
    rows
}

#[test]
fn extras_are_reported_and_change_no_verdict_and_no_mean_of_the_papers() {
    let lab = Lab::new();
    let order = lab.ok("prioritize WORDSCORE --technique addtl-br --format csv").stdout;
    lab.write("plans/my order.csv", order);
    let pooled = [
        ("prioritization", "", &["auc", "failures", "tenths"][..], "version_tenths"),
        ("adequacy", "adequacy_", &["tenths"], "version_expense"),
    ];
    for (study, prefix, means, by_version) in pooled {
        let papers = "'random', 'total-br', 'addtl-st', 'art-fn-maxmin'";
        let common = format!("study = '{study}'\n{SMALL}");
        lab.write("plain.toml", format!("{common}techniques = [{papers}]\nformulas = ['ochiai']"));
        let extras = format!(
            "{common}techniques = ['raptor', {papers}]\nformulas = ['wong3', 'ochiai']
             expressions.spelt = 'ef/sqrt(F*(ef+ep))'
             orderings.tool.wordscore = 'my order.csv'"
        );
        lab.write("plans/extras.toml", extras);
        lab.ok("study plain.toml WORDSCORE --out plain");
        lab.ok("study plans/extras.toml WORDSCORE --out extras");
        let means = means.iter().map(|name| format!("{prefix}{name}.csv"));
        for file in means.chain(["claims.csv", "sensitivity.csv"].map(String::from)) {
            let [plain, extras] = ["plain", "extras"].map(|it| lab.read(&format!("{it}/{file}")));
            assert_eq!(plain, extras, "{file}");
        }
        for (path, bytes) in crate::lab::snapshot(lab.path("plain/tables")) {
            let name = path.to_str().unwrap();
            if !["compared-", "run.", "settings."].iter().any(|own| name.starts_with(own)) {
                assert_eq!(lab.read(&format!("extras/tables/{name}")).as_bytes(), bytes, "{name}");
            }
        }
        for file in [by_version, "comparison"].map(|name| format!("extras/{prefix}{name}.csv")) {
            assert_eq!(rows_of(&lab, &file, "spelt"), rows_of(&lab, &file, "ochiai"));
        }
        let file = format!("extras/{prefix}{by_version}.csv");
        assert_ne!(rows_of(&lab, &file, "wong3"), rows_of(&lab, &file, "ochiai"));
        assert_has(
            &lab.read("extras/report.html"),
            &[">tool<", ">raptor-st<", ">wong3<", ">spelt<"],
        );
        lab.ok(&format!("study extras/{prefix}study.toml WORDSCORE --out again --no-sensitivity"));
        let file = |folder| lab.read(&format!("{folder}/{prefix}comparison.csv"));
        assert_eq!(file("again"), file("extras"));
    }
}

#[test]
fn a_supplied_ordering_has_the_apfd_of_its_first_failures() {
    let program = "#include <stdio.h>\nint main(int argc, char **argv) {\n#ifdef V1\n\
                   if (argv[1][0] == 'x') puts(\"!\");\n#endif\nreturn 0;\n}\n";
    let lab = Lab::with_subject(program, "a\nx\nb\nc\nd\ne\nf\ng\n", "", 1);
    // Suites have two to four tests, and the failing one comes first in each that holds it.
    lab.write("first.txt", "2\n1\n3\n4\n5\n6\n7\n8\n");
    lab.write("last.txt", "1\n3\n4\n5\n6\n7\n8\n2\n");
    let study = "suites = 20\nformulas = ['op2']\ntechniques = ['raptor-fn']
                 orderings = { first.s = 'first.txt', last.s = 'last.txt' }";
    lab.write("study.toml", study);
    lab.ok("study study.toml s --out out");
    let apfd = |name| rows_of(&lab, "out/apfd.csv", name)[0][2].parse::<f64>().unwrap();
    assert!((0.75..=0.875).contains(&apfd("first")));
    assert!((apfd("first") + apfd("last") - 1.0).abs() < 1e-8);
    assert!(!lab.read("out/claims.csv").contains("replicated,"));

    lab.write("last.txt", "1\n3\n");
    let error = || lab.error("study study.toml s --out out");
    assert_has(&error(), &["last.txt: the ordering lacks test 2 of s, and 5 more"]);
    lab.edit("study.toml", "last.s", "last.other");
    assert_has(&error(), &["the ordering last has no file for s"]);
}

#[test]
fn a_study_ranks_at_each_level_as_localize_does() {
    let lab = Lab::new();
    for level in ["branch", "function"] {
        lab.write("study.toml", format!("{SMALL}level = '{level}'\nformulas = ['dstar', 'sbi']"));
        lab.ok("study study.toml WORDSCORE --out out");
        for row in rows_of(&lab, "out/version_exam.csv", "dstar") {
            let (version, rank, elements) = (&row[2], &row[4], &row[5]);
            let localize = format!("localize WORDSCORE --version {version} --level {level}");
            let said = lab.ok(&format!("{localize} --formula dstar")).stdout;
            assert_has(&said, &[&format!("has rank {rank} of {elements} ")]);
        }
        assert_has(&lab.read("out/claims.csv"), &[&format!("this run's level is {level}")]);
    }
}

#[test]
fn a_report_removes_its_own_stale_files_and_no_others() {
    let lab = Lab::new();
    lab.write("first.toml", SMALL);
    lab.write("second.toml", format!("study = 'adequacy'\n{SMALL}"));
    lab.ok("study first.toml WORDSCORE --out out --no-sensitivity");
    let mine = ["out/figures/mine.svg", "out/tables/prioritization-notes.csv"];
    mine.iter().for_each(|name| lab.write(name, "mine"));
    let stale = ["tables/prioritization-subjects.tex", "figures/prioritization-siemens-boxes.svg"];
    let exists = |name: &&str| lab.path("out").join(name).exists();
    assert!(stale.iter().all(exists));
    lab.ok("study second.toml WORDSCORE --out out --no-sensitivity");
    assert!(!stale.iter().any(exists) && exists(&"tables/settings.csv"));
    assert_eq!(mine.map(|name| lab.read(name)), ["mine"; 2]);
}
