//! The suspects as SARIF 2.1.0.

use std::fs::File;
use std::io::{BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::TriageReport;
use crate::error::{IoContext, Result};
use crate::localize::RankedLine;
use crate::output::Output;
use crate::report::table::harmless;

const RULE: &str = "suspicious-line";
const NOT_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

const SARIF: Output = Output { name: "SARIF report", is_own: &is_sarif };

/// A log into which other tools' runs were merged is no longer ours.
fn is_sarif(path: &Path) -> bool {
    let log = File::open(path).ok().and_then(|it| serde_json::from_reader(BufReader::new(it)).ok());
    let log: Value = log.unwrap_or_default();
    log["runs"][0]["tool"]["driver"]["name"] == "faultlab" && log["runs"][1].is_null()
}

impl TriageReport<'_> {
    /// Fails if a SARIF report at `path` would replace anything but an earlier one, or one of the
    /// files and folders in `inputs`.
    pub fn check_sarif(path: &Path, inputs: &[PathBuf]) -> Result<()> {
        SARIF.check(path, inputs)
    }

    /// Writes a result for each of the [`lines`](Self::lines). Files below the folder `root` get
    /// their paths from it.
    pub fn save_sarif(&self, path: &Path, top: usize, root: &Path) -> Result<()> {
        let [source, root] =
            [&self.change.source, root].map(|it| it.canonicalize().cannot("read", it));
        let (source, root) = (source?, root?);
        let results = self.suspects(top).map(|line| {
            let location = self.location(line);
            let file = source.join(&location.file);
            let (scheme, file) =
                file.strip_prefix(&root).map_or(("file://", &*file), |it| ("", it));
            let uri =
                format!("{scheme}{}", percent_encode(file.as_os_str().as_bytes(), NOT_IN_PATHS));
            self.result(
                line,
                json!({
                    "artifactLocation": { "uri": uri },
                    "region": { "startLine": location.line.max(1) },
                }),
            )
        });
        let rule = json!({
            "id": RULE,
            "shortDescription": { "text": "Tests that differ from the baseline point at this line" },
        });
        let driver =
            json!({ "name": "faultlab", "version": env!("CARGO_PKG_VERSION"), "rules": [rule] });
        let log = json!({
            "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
            "version": "2.1.0",
            "runs": [{ "tool": { "driver": driver }, "results": Vec::from_iter(results) }],
        });
        SARIF.write(path, |file| file.write_all(format!("{log:#}\n").as_bytes()))
    }

    fn result(&self, line: &RankedLine, place: Value) -> Value {
        let RankedLine { rank, score, failed, passed, .. } = *line;
        let (all, changed) = (&self.ranking, self.is_changed(line));
        let mut text = format!(
            "Rank {rank} by {}: {failed} of {} failing and {passed} of {} passing tests run this {}line",
            self.scoring.name(),
            all.failed,
            all.passed,
            if changed { "changed " } else { "" },
        );
        text.extend(self.scoring.reason(line.column).map(|reason| format!("; {reason}")));
        // In a message, braces mark a placeholder and `[text](target)` is a link.
        let text = harmless(&text).replace('{', "{{").replace('}', "}}").replace("](", "] (");
        json!({
            "ruleId": RULE,
            "level": if changed { "warning" } else { "note" },
            "message": { "text": text + "." },
            "locations": [{ "physicalLocation": place }],
            "properties": { "rank": rank.value(), "score": score, "changed": changed },
        })
    }
}
