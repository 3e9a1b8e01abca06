//! Result files as they are written, as people save them again, and damaged.

use super::*;
use crate::report::Table;

fn parse(bytes: impl AsRef<[u8]>) -> Result<Frame> {
    Frame::parse(bytes.as_ref(), schema::named("auc").unwrap(), "auc.csv".as_ref())
}

#[test]
fn text_reads_back_as_it_was_before_the_guard() {
    let names = ["=1+1", "-v", "@", "\t", "'", "'a", "'=1", "''+", "a,\"b\"\n", "é É", " é "];
    let rows =
        names.map(|name| ["g".into(), "b".into(), name.into(), (-3i64).into(), None::<f64>.into()]);
    let mut bytes = Vec::new();
    Table::new(["group", "by", "name", "failures", "auc"], rows)
        .write(Format::Csv, &mut bytes)
        .unwrap();
    let frame = parse(bytes).unwrap();
    assert!(frame.rows().map(|row| row.text("name")).eq(names));
    assert!(
        frame.rows().all(|row| [row.number("failures"), row.number("auc")] == [Some(-3.0), None])
    );
}

#[test]
fn a_table_that_a_spreadsheet_has_saved_reads_like_ours() {
    for text in [
        "group;by;name;failures;auc\nunix;strategy;random;10;0.5\n",
        "sep=;\r\ngroup;by;name;failures;auc\r\nunix;strategy;random;10;0.5\r\n",
        "group\tby\tname\tfailures\tauc\nunix\tstrategy\trandom\t10.0\t0.500\n",
        "Group, By, Name, Failures, AUC\nUNIX, Strategy, Random, 10, 0.5\n",
    ] {
        let frame = parse(text).unwrap();
        let cells =
            |row: Row| ["group", "by", "name", "failures", "auc"].map(|it| row.text(it).to_owned());
        assert_eq!(
            Vec::from_iter(frame.rows().map(cells)),
            [["unix", "strategy", "random", "10", "0.5"]],
            "{text}"
        );
    }
}

#[test]
fn damage_is_named_with_its_line_and_a_cure() {
    let header = b"group,by,name,failures,auc\r\n\r\ng,all,all,1,0.5\r\n";
    let cases: [(&[u8], &str); 5] = [
        (b"g,all,all,1,x", "\"x\" in column `auc` is not a number"),
        (b"g,all,all,NaN,1", "column `failures` is not a number"),
        (b"g,all,all,1,1e999", "not a number"),
        (b"g,all,al", "has 3 cells, but the header has 5"),
        (b"g,all,caf\xe9,1,1", "column `name` is not UTF-8"),
    ];
    for (row, cause) in cases {
        let message = parse([header, row].concat()).unwrap_err().to_string();
        assert!(message.starts_with("auc.csv:4: ") && message.contains(cause), "{message}");
        assert!(message.contains("cure: restore"), "{message}");
    }
    for (text, column) in [("group,by,name,failures\n", "auc"), ("", "group")] {
        let message = parse(text).unwrap_err().to_string();
        assert!(message.contains(&format!(":1: the header has no column `{column}`")), "{message}");
    }
}

#[test]
fn a_folder_is_read_as_its_provenance_says() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let error = || Saved::read(&folder).unwrap_err().to_string();
    assert!(error().contains("provenance.json: there is no such file"));
    write("provenance.json", "{\n\"studies\": [\n{\"settings\": 3}]}");
    assert!(error().contains("provenance.json:3: the record is damaged"));
    write("provenance.json", r#"{"studies": [{"settings": {"study": "adequacy"}}]}"#);
    assert!(error().contains("adequacy_versions.csv: there is no such file"));

    write("provenance.json", "\u{feff}{\"studies\": [], \"engine\": \"fast\"}");
    write("auc.csv", "left by an earlier run");
    let header = "\u{feff}Seconds,stage ,subject,release,criterion,suites,suite_mean,suite_sd,note";
    write("timings.csv", &format!("{header}\r\n 1.5 ,write,,,,,,,mine\r\n,,,,,,,,\r\n \r\n"));
    let saved = Saved::read(&folder).unwrap();
    assert!(saved.table("auc").is_none() && saved.provenance()["engine"] == "fast");
    let rows = saved.table("timings").unwrap().rows();
    assert!(rows.map(|row| (row.text("stage"), row.number("seconds"))).eq([("write", Some(1.5))]));
}
