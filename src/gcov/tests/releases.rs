//! The files that each release of GCC made from `sample.c`.

use super::*;

pub const RELEASES: std::ops::RangeInclusive<u32> = 8..=16;

pub fn release(major: u32, extension: &str) -> Vec<u8> {
    fixture(&format!("releases/{major}.{extension}"))
}

fn refusal(gcno: Vec<u8>, gcda: Vec<u8>) -> String {
    modelled(&[gcno], &[gcda]).unwrap_err().to_string()
}

#[test]
fn the_model_agrees_with_each_release_of_gcov() {
    for major in RELEASES {
        let gcovs = report(release(major, "gcov")).unwrap().coverage().unwrap();
        let (ours, flow) = modelled(&[release(major, "gcno")], &[release(major, "gcda")]).unwrap();
        assert_same(&ours, &gcovs, &format!("GCC {major}"));
        assert_eq!(flow, Flow::Consistent);
        for level in Level::ALL {
            assert!(ours[level].iter().any(|entry| entry.1));
            assert!(ours[level].iter().any(|entry| !entry.1));
        }
    }
}

#[test]
fn options_change_nothing_in_the_functions_listed() {
    let plain = report(release(16, "gcov")).unwrap().coverage().unwrap();
    let decorated = report(fixture("releases/every-option.gcov")).unwrap();
    assert_eq!(decorated.warnings(), [""; 0]);
    let listed = |line| matches!(line, 12 | 24..=26 | 79..);
    let expected = PerLevel::from_fn(|level| {
        plain[level].iter().filter(|(element, _)| listed(element.location.line)).cloned().collect()
    });
    assert_same(&decorated.coverage().unwrap(), &expected, "every option");
}

#[test]
fn a_mismatch_of_versions_names_both() {
    let message = refusal(release(12, "gcno"), release(9, "gcda"));
    assert!(message.contains("A95* (GCC 9)") && message.contains("(GCC 12)"), "{message}");
}

#[test]
fn foreign_files_are_refused() {
    let (gcno, gcda) = (release(12, "gcno"), release(12, "gcda"));
    let changed = |offset: usize, byte| {
        let mut bytes = gcda.clone();
        bytes[offset] = byte;
        refusal(gcno.clone(), bytes)
    };
    assert!(changed(7, b'C').contains("(GCC 22), is not supported"));
    assert!(changed(8, 0).contains("another compilation"));
    // The first function's record starts at byte 32.
    assert!(changed(40, !gcda[40]).contains("their functions differ"));
    assert!(changed(44, !gcda[44]).contains("function `main` differs"));
    assert!(changed(48, !gcda[48]).contains("function `main` differs"));
    assert!(refusal(gcda.clone(), gcda.clone()).contains("not a .gcno file"));
    assert!(refusal(gcno.clone(), Vec::new()).contains("a.gcda: the file is empty"));
    assert!(modelled(&[gcno], &[]).unwrap_err().to_string().contains("0 .gcda files for 1"));
}

#[test]
fn counters_that_no_run_could_leave_are_inconsistent() {
    let notes = Notes::parse(Path::new("a.gcno"), &release(12, "gcno")).unwrap();
    let model = Model::new(&[notes]).unwrap();
    let (mut solver, mut rows) = (model.solver(), PerLevel::default());
    let lone = |index, value| {
        let mut counters = vec![0; model.counters()];
        counters[index] = value;
        counters
    };
    for index in 0..model.counters() {
        assert_eq!(solver.cover(&lone(index, -1), &mut rows), Flow::Inconsistent);
    }
    // Some of these enter a loop's body but never the loop.
    let mut flows = (0..model.counters()).map(|index| solver.cover(&lone(index, 1), &mut rows));
    assert!(flows.any(|flow| flow == Flow::Inconsistent));
    assert_eq!(solver.cover(&vec![i64::MAX; model.counters()], &mut rows), Flow::Inconsistent);

    assert_eq!(solver.cover(&lone(0, 0), &mut rows), Flow::Consistent);
    assert!(Level::ALL.into_iter().all(|level| ones(&rows[level]).count() == 0));
}

#[test]
fn renaming_the_sources_changes_nothing_else() {
    for major in RELEASES {
        let rename = |bytes: &[u8], name: fn(&Path) -> std::path::PathBuf| {
            crate::gcov::rename_sources(Path::new("a.gcno"), bytes, |_, spelt| name(spelt)).unwrap()
        };
        let moved = rename(&release(major, "gcno"), |spelt| Path::new("other").join(spelt));
        let (coverage, _) =
            modelled(std::slice::from_ref(&moved), &[release(major, "gcda")]).unwrap();
        let mut elements = Level::ALL.into_iter().flat_map(|level| &coverage[level]);
        assert!(elements.all(|(element, _)| element.location.file.starts_with("other/")));
        let back = rename(&moved, |spelt| spelt.strip_prefix("other").unwrap().into());
        assert_eq!(back, release(major, "gcno"), "GCC {major}");
    }
}
