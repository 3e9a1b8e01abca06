//! The values of the choices that the papers leave open.

use crate::named::named_enum;

named_enum! {
    /// What a rank is divided by to give an expense.
    pub enum Denominator as "denominator" {
        /// The version's executable lines, as gcov counts them.
        ExecutableLines = "executable-lines",
        /// Its lines that are neither blank nor comment.
        SourceLines = "source-lines",
    }
}

named_enum! {
    /// What becomes of a prefix in which no test fails.
    pub enum PrefixWithoutFailure as "treatment of a prefix without a failure" {
        /// Its expense is 1.
        ExpenseOne = "expense-one",
        /// It does not count in means.
        LeftOut = "left-out",
    }
}

named_enum! {
    /// What becomes of a faulty version's runs that a signal or a limit ended.
    pub enum CrashingRuns as "treatment of crashing runs" {
        /// They count like any other.
        Kept = "kept",
        /// They keep their place in an ordering, but neither pass nor fail.
        Dropped = "dropped",
    }
}

named_enum! {
    /// What becomes of a test that a shipped suite lists more than once.
    pub enum RepeatedTests as "treatment of repeated tests" {
        /// It counts once.
        Once = "once",
        /// Each mention is a test of its own.
        Kept = "kept",
    }
}

named_enum! {
    /// What becomes of the suites that a subject ships for a criterion.
    pub enum ShippedSuites as "treatment of shipped suites" {
        /// They stand for the criterion.
        Used = "used",
        /// Generated ones take their place.
        Ignored = "ignored",
    }
}

named_enum! {
    /// The suites of which FLSP is a share.
    pub enum FlspSuites as "set of suites" {
        /// All: one that misses the fault is not effective.
        All = "all",
        /// Those that detect the fault.
        Detecting = "detecting",
    }
}
