//! The result files and the columns that each must have.

use std::path::{Path, PathBuf};

use crate::study::Study;

/// Columns may come in any order, and among others.
pub(super) struct Schema {
    /// The file's name without `.csv`.
    pub name: &'static str,
    /// The study that always writes it. A file of no study may be absent.
    pub study: Option<Study>,
    /// The names of the columns of text, between blanks.
    pub texts: &'static str,
    /// Likewise those of numbers.
    pub numbers: &'static str,
}

/// The columns that hold only words of our own, which are in lower case.
pub(super) const WORDS: &str =
    "group status by criterion weaker stronger source verdict default_verdict";

const PRIORITIZATION: Option<Study> = Some(Study::Prioritization);
const ADEQUACY: Option<Study> = Some(Study::Adequacy);

const fn file(
    study: Option<Study>,
    name: &'static str,
    texts: &'static str,
    numbers: &'static str,
) -> Schema {
    Schema { name, study, texts, numbers }
}

impl Schema {
    pub fn path(&self, dir: &Path) -> PathBuf {
        dir.join(format!("{}.csv", self.name))
    }

    /// Whether the claims and the papers' exhibits average its rows, so that those of other
    /// formulas and orderings must be left out as it is read.
    pub fn is_pooled(&self) -> bool {
        self.name.contains("version_") || self.name == "adequacy_sizes"
    }
}

pub(super) fn named(name: &str) -> Option<&'static Schema> {
    ALL.iter().find(|schema| schema.name == name)
}

pub(super) const ALL: &[Schema] = &[
    file(
        PRIORITIZATION,
        "versions",
        "group subject version status",
        "pool failing crashes_dropped coverage_missing lines suites suites_missed",
    ),
    file(PRIORITIZATION, "combinations_left_out", "group subject version reason", ""),
    file(PRIORITIZATION, "tests_left_out", "group subject release reason", "test"),
    file(
        PRIORITIZATION,
        "suites",
        "group subject release source",
        "suite tests outside_pool repeats",
    ),
    file(
        PRIORITIZATION,
        "whole_pool",
        "group subject version formula fault",
        "rank lines expense step",
    ),
    file(
        PRIORITIZATION,
        "exam",
        "group subject formula",
        "faults exam exam_median top_1 top_3 top_5 top_10 top_25",
    ),
    file(PRIORITIZATION, "comparison", "group technique formula", "apfd auc expense_30"),
    file(PRIORITIZATION, "apfd", "group subject release technique", "apfd"),
    file(PRIORITIZATION, "auc", "group by name", "failures auc"),
    file(PRIORITIZATION, "failures", "group by name", "failure versions values expense variance"),
    file(
        PRIORITIZATION,
        "tenths",
        "group by name",
        "percent values expense values_with_failure expense_with_failure versions \
         version_mean min q1 median q3 max",
    ),
    file(
        PRIORITIZATION,
        "version_failures",
        "group subject version technique formula",
        "failure values expense variance",
    ),
    file(
        PRIORITIZATION,
        "version_tenths",
        "group subject version technique formula",
        "percent values expense values_with_failure expense_with_failure",
    ),
    file(
        ADEQUACY,
        "adequacy_versions",
        "group subject version status",
        "pool failing crashes_dropped coverage_missing lines",
    ),
    file(ADEQUACY, "adequacy_tests_left_out", "group subject release reason", "test"),
    file(
        ADEQUACY,
        "adequacy_decisions",
        "group subject release",
        "measured skipped compound compound_share",
    ),
    file(
        ADEQUACY,
        "adequacy_suites",
        "group subject release criterion source",
        "suites size_mean size_sd size_min size_max outside_pool repeats requirements \
         pool_reaches adequacy_mean adequacy_sd",
    ),
    file(
        ADEQUACY,
        "adequacy_flsp",
        "group subject formula criterion",
        "alpha versions mean_per_1000 sd_per_1000",
    ),
    file(
        ADEQUACY,
        "adequacy_regression",
        "group formula criterion",
        "versions slope intercept lines_examined versions_in_window window_share",
    ),
    file(ADEQUACY, "adequacy_sizes", "group subject formula criterion", "size values expense"),
    file(
        ADEQUACY,
        "adequacy_saving",
        "group subject formula weaker stronger",
        "pairs equal stronger_wins stronger_share",
    ),
    file(
        ADEQUACY,
        "adequacy_tenths",
        "group criterion by name",
        "alpha percent versions flsp min q1 median q3 max",
    ),
    file(
        ADEQUACY,
        "adequacy_version_flsp",
        "group subject version formula criterion",
        "alpha suites detecting effective flsp",
    ),
    file(
        ADEQUACY,
        "adequacy_version_expense",
        "group subject version formula criterion",
        "lines detecting in_window lines_examined expense saving_rate",
    ),
    file(
        ADEQUACY,
        "adequacy_version_saving",
        "group subject version formula weaker stronger",
        "pairs equal stronger_wins stronger_share",
    ),
    file(
        ADEQUACY,
        "adequacy_version_tenths",
        "group subject version formula criterion",
        "alpha percent orderings detecting with_failure effective flsp",
    ),
    file(ADEQUACY, "adequacy_comparison", "group criterion technique formula", "alpha flsp_30"),
    file(None, "timings", "stage subject release criterion", "seconds suites suite_mean suite_sd"),
    file(None, "sensitivity", "setting value claim group verdict default_verdict", "repetitions"),
];
