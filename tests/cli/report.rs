//! The report, and the files beside it.

use std::fs;

use crate::lab::{Lab, assert_has, rows, snapshot};

/// `V1` fails on one test of ten, `V2` on two and `V3` on none.
const SOURCE: &str = r#"int main(int argc, char **argv) {
    int n = argv[1][0] - '0';
#ifdef V1
    if (n == 1) return 1;
#endif
#ifdef V2
    if (n > 7) return 1;
#endif
#ifdef V3
    if (n > 9) return 1;
#endif
    if (n > 2 && n < 6)
        return 2;
    return 0;
}
"#;
const PLAN: &str = "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn number(cell: &str) -> f64 {
    cell.parse().unwrap()
}

#[test]
fn saved_results_alone_give_the_same_report_with_every_exhibit() {
    let lab = Lab::new();
    lab.ok("replicate WORDSCORE --out out --store store");
    let first = snapshot(lab.path("out"));
    for folder in ["store", "out/figures", "out/tables"] {
        fs::remove_dir_all(lab.path(folder)).unwrap();
    }
    fs::remove_file(lab.path("out/report.html")).unwrap();
    lab.ok("report out -j 1");
    assert!(snapshot(lab.path("out")) == first);

    let page = lab.read("out/report.html");
    let exhibits = [
        (2012, "Fig.", 4..=7),
        (2012, "Table", 2..=7),
        (2013, "Fig.", 1..=4),
        (2013, "Table", 3..=17),
    ];
    for (year, kind, numbers) in exhibits {
        numbers.for_each(|number| assert_has(&page, &[&format!("<b>{year}, {kind} {number}</b>")]));
    }
    assert_has(&page, &["P1. ", "A5. ", "<td class=\"text\" data-column=\"Reason\">undetected"]);
    assert!(!page.contains("carry over") && !page.contains("NaN"));
    for link in page.split("<a href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        match link.strip_prefix('#') {
            Some(id) => assert_eq!(page.matches(&format!(" id=\"{id}\"")).count(), 1, "{id}"),
            None => assert!(lab.path("out").join(link).is_file(), "{link}"),
        }
    }

    // The report pools the versions' rows itself, and must arrive at the study's own means.
    let saved = rows(&lab.read("out/tenths.csv"));
    let means: Vec<f64> =
        saved.iter().filter(|it| it[1] == "all").map(|it| number(&it[9])).collect();
    let shown = rows(&lab.read("out/tables/prioritization-siemens-against-whole.csv"));
    assert_eq!(shown.len(), 9);
    for (row, mean) in shown.iter().zip(&means) {
        assert!((number(&row[2]) - (mean - means[9])).abs() < 1e-6, "{row:?}");
    }
}

#[test]
fn names_stay_text_in_every_form() {
    let name = r#"=<script>"a_b'%&"#;
    let lab = Lab::with_subject(SOURCE, PLAN, "", 3);
    fs::rename(lab.path("s"), lab.path(name)).unwrap();
    lab.ok(&format!("replicate {name} --out out"));
    let page = lab.read("out/report.html");
    assert_has(&page, &["tests whether the claims carry over", "After 2012, Fig. 4"]);
    assert_has(&page, &[">=&#60;script&#62;&#34;a_b&#39;%&#38;<"]);
    assert!(!page.contains("<script"));
    for table in ["checksums", "versions-left-out", "adequacy-flsp-mean-ochiai"] {
        assert_has(&lab.read(&format!("out/tables/{table}.csv")), &[r#""'=<script>""a_b'%&""#]);
        assert_has(
            &lab.read(&format!("out/tables/{table}.tex")),
            &[r"=\textless{}script\textgreater{}\texttt{\char34}a\_b\textquotesingle{}\%\& & "],
        );
    }
}

#[test]
fn one_study_is_reported_alone_and_a_wrong_folder_is_named() {
    let lab = Lab::with_subject(SOURCE, PLAN, "", 1);
    lab.ok("study adequacy s --out out");
    let page = lab.read("out/report.html");
    assert!(page.contains("2013, Table 5") && !page.contains("id=\"prioritization"));
    assert_has(&lab.error("report s"), &["s/provenance.json", "cure"]);
    assert!(!lab.path("s/tables").exists());
    lab.shell("sed -i '$d' out/adequacy_version_flsp.csv");
    assert_has(&lab.error("report out"), &["adequacy_version_flsp.csv: ", "were written"]);
}
