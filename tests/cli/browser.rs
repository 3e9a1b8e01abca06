//! The pages that faultlab writes, in a real browser.

mod chromium;

use chromium::Chromium;
use serde_json::json;

use crate::lab::{Lab, assert_has};

fn choose_formula(browser: &mut Chromium, formula: &str) {
    browser.eval(&format!(
        "document.querySelector('#formula').value = '{formula}';
         document.querySelector('#formula').dispatchEvent(new Event('change'))"
    ));
}

#[test]
fn the_source_view_agrees_with_the_csv_under_every_formula() {
    let lab = Lab::new();
    let localize = "localize WORDSCORE --version v6 --ties mean";
    lab.ok(&format!("{localize} --formula jaccard --html view.html"));
    let Some(mut browser) = Chromium::open(&lab.path("view.html")) else { return };
    assert_eq!(browser.eval("document.querySelector('#formula').value"), "jaccard");
    let (failures, covered) =
        (lab.failures("WORDSCORE"), lab.csv("spectra WORDSCORE --version v6"));

    for formula in ["tarantula", "sbi", "jaccard", "ochiai"] {
        choose_formula(&mut browser, formula);
        let expected = lab.csv(&format!("{localize} --formula {formula}"));
        assert_eq!(browser.eval("document.querySelector('#ranked').rows.length"), expected.len());
        for (place, row) in expected.iter().enumerate().step_by(3) {
            browser.eval(&format!("document.querySelector('#ranked').rows[{place}].click()"));
            let heading = format!("{}:{}, rank {} of", row[1], row[2], row[0]);
            let counts = [format!("ef = {} of", row[4]), format!("ep = {} of", row[5])];
            assert_has(&browser.text("#detail"), &[&heading, &counts[0], &counts[1]]);
            assert_eq!(
                browser.eval("document.querySelector('.row.chosen').dataset.number"),
                row[2]
            );

            // The formula as shown, worked out afresh, gives the score.
            let working = browser.text("#working");
            let steps: Vec<_> = working.split("\n= ").collect();
            let sum = steps[1].replace('√', "Math.sqrt").replace('×', "*") + " || 0";
            for value in [browser.eval(&sum).as_f64().unwrap(), steps[2].parse().unwrap()] {
                assert!((value - row[3].parse::<f64>().unwrap()).abs() < 6e-4, "{working}");
            }

            let ran = covered.iter().filter(|cell| cell[2] == row[2]).map(|cell| &cell[0]);
            let (failed, passed): (Vec<_>, Vec<_>) =
                ran.partition(|test| failures.contains(&format!("v6:{test}")));
            let listed = browser.eval(
                "document.querySelectorAll('#detail div button').forEach(all => all.click());
                 [...document.querySelectorAll('#detail ul')]
                     .map(list => [...list.querySelectorAll('b')].map(test => test.textContent))",
            );
            assert_eq!(listed, json!([failed, passed]));
        }
    }

    let sign = "getComputedStyle(document.querySelector('.row.faulty'), '::after').content";
    assert_has(&browser.eval(sign).to_string(), &["fault"]);
    assert_has(&browser.text("header"), &["◆ rank"]);
    browser.eval("document.querySelector('#reveal').click()");
    assert_eq!(browser.eval(sign), "none");
    assert!(!browser.text("header").contains("◆ rank"));
    browser.assert_fits_a_phone();
    let followed_link_is_in_sight = "document.querySelector('#ranked').rows[0].click();
        const row = document.querySelector('.row.chosen').getBoundingClientRect();
        const pane = document.querySelector('#source').getBoundingClientRect();
        row.top > pane.top && row.bottom < pane.bottom";
    assert_eq!(browser.eval(followed_link_is_in_sight), true);
    browser.assert_quiet();
}

#[test]
fn markup_in_sources_names_and_tests_stays_text() {
    let markup = r#"</script><script>console.log("run")</script><!--<script> &amp; %_"#;
    let (file, subject) = ("=<script>'a'&amp;.h", "<i>'s\"");
    let source = format!(
        "#include \"{file}\"\nint main(int argc, char **argv) {{\n#ifdef V1\n\
         argc = 0; /* {markup} */\n#endif\nreturn argc;\n#line 4000000 \"gone.y\"\n}}\n"
    );
    let lab = Lab::with_subject(&source, &format!("'{markup}'\n"), "", 1);
    lab.write(&format!("s/{file}"), "\n");
    std::fs::rename(lab.path("s"), lab.path(subject)).unwrap();
    lab.ok(&format!("localize {subject} --version v1 --html view.html"));
    let Some(mut browser) = Chromium::open(&lab.path("view.html")) else { return };
    assert_has(&browser.text("h1"), &[subject]);
    assert_has(&browser.text("#source"), &[file, markup]);
    assert_has(&browser.text("#ranked"), &[markup]);
    assert_has(&browser.text("#detail li"), &[markup]);
    assert_eq!(browser.eval("document.scripts.length"), 2);
    browser.assert_fits_a_phone();
    browser.assert_quiet();
}

#[test]
fn the_report_loads_quietly_and_no_text_of_a_figure_overlaps_or_is_cut() {
    let lab = Lab::new();
    lab.ok("replicate WORDSCORE --out out");
    let Some(mut browser) = Chromium::open(&lab.path("out/report.html")) else { return };
    assert_has(&browser.text("main section"), &["Claims", "P1.", "A5."]);
    assert!(browser.eval("document.querySelectorAll('svg').length").as_u64() > Some(20));
    let clashes = browser.eval(
        "[...document.querySelectorAll('svg')].flatMap(svg => {
             const frame = svg.getBoundingClientRect();
             const texts = [...svg.querySelectorAll('text')].filter(it => it.textContent.trim());
             const boxes = texts.map(text => text.getBoundingClientRect());
             const meet = (a, b) =>
                 a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
             return texts.filter((_, i) => boxes[i].left < frame.left || boxes[i].right > frame.right
                 || boxes.slice(0, i).some(other => meet(boxes[i], other))).map(it => it.textContent);
         })",
    );
    assert_eq!(clashes, json!([]));
    browser.assert_fits_a_phone();
    browser.assert_quiet();
}

#[test]
fn the_source_view_shows_branches_under_an_expression_with_infinite_scores() {
    let lab = Lab::new();
    lab.ok("localize WORDSCORE --version v6 --level branch --formula ef/nf-np --html view.html");
    let Some(mut browser) = Chromium::open(&lab.path("view.html")) else { return };
    assert_eq!(browser.eval("document.querySelector('#formula').value"), "ef/nf-np");
    assert_has(&browser.text("#detail"), &["(branch ", "/0-", "= ∞"]);
    assert_eq!(browser.eval("document.querySelector('.row.chosen').dataset.shade"), "7");
}
