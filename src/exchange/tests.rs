//! Round trips, files as people save them, and damaged ones.

use std::collections::BTreeSet;

use super::names::Named;
use super::*;
use crate::random::Key;
use crate::spectra::Verdict::{Fail, Pass};
use crate::spectra::synthetic::random_matrix;
use crate::spectra::{Element, Location, Part, ones};
use crate::subject::scratch::{assert_refused, folder_with};

const TCM: &str = "#tests\na PASSED\nb c FAILED java.lang.Error\n\n#uuts\nm.c:9 | 0\nm.c:2\n\n\
                   #groups\n0 1\n\n#matrix\n1 4 0 0\n0 2 1 3\n";
const REPORT: &str = "-:0:Source:m.c\n1:1:int f;\n#####:2:g();\n-:3:}\n";

fn read(path: &Path) -> Result<Matrix> {
    Foreign::recognise(path)?.expect("spectra").read(None, Detail::Bits)
}

fn read_files(files: &[(&str, &str)], subject: &str) -> Result<Matrix> {
    read(&folder_with(files).path().join(subject))
}

fn covered(matrix: &Matrix) -> Vec<BTreeSet<&Element>> {
    let spectra = &matrix.spectra;
    let row = |test| ones(spectra.row(test)).map(|column| &spectra.elements[column]).collect();
    matrix.pool().into_iter().map(row).collect()
}

fn awkward_matrix(level: Level, seed: u64) -> Matrix {
    let files = ["a.c", "dir é/b, c.c", "/usr/x$y#z:1.h", "./p | q%20.c", "/top.c", "#tests"];
    let element = |column: usize| Element {
        location: Location { file: files[column % 6].into(), line: column as u32 / 6 + 1 },
        part: match level {
            Level::Statement => Part::Line,
            Level::Branch => Part::Branch(column as u32 % 3),
            Level::Function => Part::Function(format!("n::f {column}")),
        },
    };
    let stream = &mut Key::new(seed).stream();
    let (rows, columns) = (2 + stream.below(40), 1 + stream.below(300));
    let mut elements: Vec<_> = (0..columns).map(element).collect();
    elements.sort();
    let mut bits = random_matrix(rows, columns, stream);
    bits.row_mut(0)[0] |= 1;
    let count = |row| ones(bits.row(row)).map(|column| (row + column + 1) as u64).collect();
    Matrix {
        tests: (0..rows).map(|row| format!("=t \"{row}\", FAILED")).collect(),
        outcomes: Outcomes::only((0..rows).map(|_| [Pass, Fail][stream.below(2)]).collect()),
        marks: [0, 7].map(|fault| Mark { column: columns / 2, fault }).into(),
        counts: Some((0..rows).map(count).collect()),
        ..Matrix::new(level, elements, bits)
    }
}

#[test]
fn exports_read_back_as_they_were() {
    let folder = folder_with(&[]);
    for (seed, level) in (0..30).zip(Level::ALL.into_iter().cycle()) {
        let matrix = awkward_matrix(level, seed);
        for target in Target::ALL {
            let path = matrix.save(target, &folder.path().join(target.name())).unwrap();
            let back = read(&path).unwrap();
            assert_eq!((back.level, covered(&back)), (level, covered(&matrix)), "{target}");
            if target != Target::Fast {
                assert_eq!((&back.spectra, &back.tests), (&matrix.spectra, &matrix.tests));
                assert_eq!((&back.outcomes, &back.marks), (&matrix.outcomes, &matrix.marks));
            }
        }
        let tcm = Foreign::recognise(&folder.path().join("tcm")).unwrap().unwrap();
        assert_eq!(tcm.read(Some(level), Detail::Counts).unwrap().counts, matrix.counts);
    }
    assert_eq!(entries(folder.path()).unwrap().len(), fs::read_dir(&folder).unwrap().count());
}

#[test]
fn names_give_their_file_and_line() {
    for (name, file, scope, line, faults) in [
        ("a.c:12", "a.c", "", 12, 0),
        ("org.Foo:bar(int,int):7", "org.Foo", "bar(int,int)", 7, 0),
        ("org.x$Foo$1#bar(a,b):7:0:2", "org.x/Foo$1", "bar(a,b)", 7, 2),
        ("$Foo#m():3", "Foo", "m()", 3, 0),
        (r"C:\src\a.c:5", r"C:\src\a.c", "", 5, 0),
        ("org.x$Foo#bar()", "org.x$Foo#bar()", "", 0, 0),
        ("123456789012345", "123456789012345", "", 0, 0),
    ] {
        let named = Named::parse(name);
        assert_eq!(named.element.location, Location { file: file.into(), line }, "{name}");
        assert_eq!((named.scope.as_str(), named.faults.len()), (scope, faults), "{name}");
    }
}

#[test]
fn fast_ids_of_any_length_and_order_are_told_apart() {
    let stream = &mut Key::new(1).stream();
    let mut id = |_| {
        let digits = 1 + stream.below(15);
        format!("{:0digits$}", stream.below(3000))
    };
    let rows: Vec<Vec<String>> = (0..60).map(|row| (0..row * 17).map(&mut id).collect()).collect();
    let text: String = rows.iter().rev().map(|row| row.join(" ") + " \r\n").collect();
    let matrix = read_files(&[("f", &text)], "f").unwrap();
    for (found, row) in covered(&matrix).iter().zip(rows.iter().rev()) {
        assert!(found.iter().map(|it| &it.location.file).eq(BTreeSet::from_iter(row)));
    }
    assert_eq!(matrix.pool().len(), 60);
    assert_eq!(matrix.spectra.elements.len(), BTreeSet::from_iter(rows.iter().flatten()).len());
}

#[test]
fn tcm_is_sorted_and_a_count_of_zero_covers_nothing() {
    for text in [TCM.to_owned(), format!("\u{feff}\r\n{}\r\n\r\n", TCM.replace('\n', " \r\n"))] {
        let folder = folder_with(&[("x.csv", &text)]);
        let foreign = Foreign::recognise(&folder.path().join("x.csv")).unwrap().unwrap();
        let matrix = foreign.read(None, Detail::Counts).unwrap();
        assert_eq!(
            (matrix.faulty_columns(), matrix.counts),
            (vec![1], Some(vec![vec![4], vec![3, 2]]))
        );
        assert_eq!(matrix.tests, ["a", "b c"]);
        assert_refused(foreign.read(Some(Level::Branch), Detail::Bits), "holds statement coverage");
    }
}

#[test]
fn no_cut_of_a_tcm_file_goes_unsaid() {
    for length in "#tests".len()..TCM.len() {
        let error = read_files(&[("x", &TCM[..length])], "x").err();
        assert!(matches!(error, Some(Error::Input { line: Some(_), .. })), "{length}");
    }
    for (old, new, problem) in [
        ("1 4", "2 4", "x:13: there is no element 2"),
        ("1 3\n", "1 3\n0 1\n", "x:15: the matrix has more rows"),
        ("a PASSED", "a SKIPPED", "x:2: `a SKIPPED` is not"),
    ] {
        assert_refused(read_files(&[("x", &TCM.replace(old, new))], "x"), problem);
    }
}

#[test]
fn gzoltar_files_must_agree() {
    let read = |matrix| {
        let tests = "name,outcome,runtime,stacktrace\nT#a[1,2],PASS,5,\nT#b,FAIL,5,at \"x\", y\n";
        let elements = "name\nd$F#f(a,b):1\nd$F#f(a,b):2\nd$F#g():3\nd$F#g():4\nd$F#h():4\n";
        read_files(&[("tests.csv", tests), ("spectra.csv", elements), ("matrix.txt", matrix)], "")
    };
    let matrix = read("1 0 0 1 1 +\r\n\r\n0\t1  0 0 0 -").unwrap();
    assert_eq!([0, 1].map(|row| matrix.spectra.matrix.row(row)[0]), [0b11001, 0b00010]);
    assert_eq!(matrix.tests, ["T#a[1,2]", "T#b"]);
    assert_eq!(matrix.plain_names("")[3..], ["d/F:g():4", "d/F:h():4"]);
    for (matrix, problem) in [
        ("", "matrix.txt:1: the matrix ends after 0"),
        ("1 0 0 1 1 +\n0 1 0", "matrix.txt:2: the row is cut short"),
        ("1 0 0 1 +\n", "matrix.txt:1: the row has 4 cells"),
        ("1 0 0 1 1 1 1 1 +\n", "matrix.txt:1: the row has 8 cells"),
        ("1 0 2 1 1 +\n", "matrix.txt:1: cell 3"),
        ("1 0 0 1 1 -\n", "disagrees with `pass` in tests.csv:2"),
    ] {
        assert_refused(read(matrix), problem);
    }
}

fn per_test(table: &str, second: &str) -> Result<Matrix> {
    read_files(&[("verdicts.csv", table), ("t 1/m.c.gcov", REPORT), ("é/out", second)], "")
}

#[test]
fn verdict_tables_are_read_as_people_save_them() {
    for table in [
        "test,verdict\nt 1,pass\né,fail\n",
        "\u{feff}Test;Verdict\r\n\r\nt 1;PASS\r\n;\r\né;Failed",
        "Results, March\n\nsep=;\nverdict\tnote\t\"Test name\"\n Passed\t\"a\nb\"\tt 1 \nERROR\t\té\n",
    ] {
        let matrix = per_test(table, REPORT).unwrap();
        assert_eq!(matrix.tests, ["t 1", "é"]);
        assert_eq!(matrix.outcomes[0].verdicts, [Pass, Fail]);
        assert_eq!(matrix.sources["m.c"], b"int f;\ng();\n}\n");
    }
    assert_eq!(per_test("test,verdict\ne\u{301},ok\nt 1/,ok", REPORT).unwrap().pool().len(), 2);
}

#[test]
fn per_test_folders_must_be_whole_and_agree() {
    for (table, problem) in [
        ("", "verdicts.csv:1: the file is empty"),
        ("t 1,pass\n", "verdicts.csv:1: the table has no header"),
        ("test,verdict\n", "verdicts.csv:1: the table lists no test"),
        ("title\ntest,verdict\n\n\nt 1,pass\n\né,fa", "verdicts.csv:7: `fa` is not"),
        ("test,verdict\nt 1,pass\n", "verdicts.csv:2: the table ends with no verdict"),
        ("test,verdict\nt 1,pass\nt 1,fail\n", "verdicts.csv:3: the test `t 1` comes twice"),
        ("test,verdict\nt 2,pass\n", "verdicts.csv:2: the test `t 2` has no subfolder"),
    ] {
        assert_refused(per_test(table, REPORT), problem);
    }
    for (old, new, problem) in [
        ("-:3:}\n", "", "out:3: m.c is cut short after line 2"),
        ("}\n", "}\n-:4:\n", "out:5: m.c goes on here"),
        ("g()", "h()", "out:3: line 2 of m.c is not as in"),
        ("#####", "-", "differ in the statements of m.c:2"),
        (REPORT, "", "holds no report"),
        (REPORT, "{\"gcc_version\": \"12\",\n\"files\": [", "out:2: the JSON is cut short"),
    ] {
        let second = REPORT.replace(old, new);
        assert_refused(per_test("test,verdict\nt 1,pass\né,fail\n", &second), problem);
    }
}

#[test]
fn a_fast_folder_has_levels_and_may_have_a_fault_matrix() {
    let table = "version,test,verdict\nv2,1,pass\nv2,2,fail\nv10,2,pass\nv10,1,fail\n";
    let files =
        |table| [("s-line.txt", "1 2\n2\n"), ("s-function.txt", "7\n"), ("verdicts.csv", table)];
    let mut matrix = read_files(&files(table), "").unwrap();
    assert_refused(matrix.verdicts(), "one of v2, v10");
    matrix.choose("v10").unwrap();
    assert_eq!(matrix.verdicts().unwrap().verdicts, [Fail, Pass]);
    assert_refused(read_files(&files(&table[..42]), ""), "verdicts.csv:4: ");
    let folder = folder_with(&files(table));
    let foreign = Foreign::recognise(folder.path()).unwrap().unwrap();
    assert_refused(foreign.read(Some(Level::Branch), Detail::Bits), "holds statement and function");
    assert_refused(
        foreign.read(Some(Level::Function), Detail::Bits),
        "s-function.txt:1: the file is cut short",
    );
    let short = [("s-line.txt", "1 2\n"), ("verdicts.csv", table)];
    assert_refused(read_files(&short, ""), "verdicts.csv:3: `2` is none");
    assert_refused(read_files(&[("f", "1 2\n1 2")], "f"), "f:2: the file may be cut short");
    assert_refused(read_files(&[("f", "1 2\n1 x\n")], "f"), "f:2: `x` is not");
}

#[test]
fn an_export_replaces_nothing_else() {
    let files = [("notes", "dear"), ("numbers", "1 2\n"), ("d/tests.csv", "mine")];
    let (folder, matrix) = (folder_with(&files), awkward_matrix(Level::Statement, 0));
    for target in Target::ALL {
        for name in ["notes", "numbers"] {
            assert_refused(matrix.save(target, &folder.path().join(name)), "not an earlier");
        }
    }
    assert_refused(matrix.save(Target::Gzoltar, &folder.path().join("d")), "not an earlier");
    matrix.save(Target::Gzoltar, folder.path()).unwrap();
    for (name, text) in files {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
}
