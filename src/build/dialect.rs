//! Learning from GCC's diagnostics what old C needs in order to build.

use std::collections::BTreeSet;

/// Tried in turn. Each accepts older code than the one before.
const STANDARDS: [&[&str]; 3] =
    [&[], &["-std=gnu17", "-fpermissive", "-fcommon"], &["-std=gnu89", "-fcommon"]];

/// Put before a name of the subject's that the C library's headers also declare.
pub(super) const RENAMED: &str = "faultlab_own_";

/// Library functions whose result is lost when it is taken for an `int`, and which GCC does not
/// know by itself. Old code calls them undeclared, since pointers then fitted in an `int`.
const WIDE_RESULTS: [(&str, &str); 4] = [
    (
        "char *",
        "getenv strtok strerror fgets gets getcwd getlogin ctime asctime ttyname mktemp tmpnam realpath",
    ),
    ("void *", "fopen fdopen freopen popen tmpfile bsearch localtime gmtime sbrk"),
    ("double ", "atof strtod drand48 difftime"),
    ("long ", "atol strtol"),
];

/// The adjustments that a program needs. Faulty versions start from the golden version's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    standard: usize,
    renamed: BTreeSet<String>,
    declarations: BTreeSet<String>,
    /// What `main` returns may be whatever a register holds, and must not decide a verdict.
    pub(super) main_lacks_value: bool,
}

impl Dialect {
    /// They go before the subject's own flags, which therefore win.
    pub(super) fn flags(&self) -> &'static [&'static str] {
        STANDARDS[self.standard]
    }

    pub(super) fn renamed(&self) -> impl Iterator<Item = &str> {
        self.renamed.iter().map(String::as_str)
    }

    /// Whether a unit gives the same object under both.
    pub(super) fn compiles_like(&self, other: &Self) -> bool {
        *self == Self { main_lacks_value: self.main_lacks_value, ..other.clone() }
    }

    /// C text to include before each unit.
    pub(super) fn prelude(&self) -> String {
        self.declarations.iter().map(String::as_str).collect()
    }

    /// Adopts the cures for particular names that `diagnostics` call for. False if there are none.
    pub(super) fn learn(&mut self, diagnostics: &str) -> bool {
        let known = self.renamed.len() + self.declarations.len();
        let (mut clash, mut function) = (None, None);
        for line in diagnostics.lines() {
            // For an old-style definition, only the heading names the function.
            if line.starts_with('/') && line.ends_with(": error: prototype declaration") {
                self.renamed.extend(function.map(str::to_owned));
            }
            let Some(name) = line.split('\'').nth(1) else { continue };
            if line.contains(": In function '") {
                function = Some(name);
            } else if line.contains("implicit declaration of function") {
                let wide = WIDE_RESULTS
                    .iter()
                    .find(|(_, names)| names.split(' ').any(|known| known == name));
                self.declarations.extend(wide.map(|(result, _)| format!("{result}{name}();\n")));
            } else if line.contains(": error: ") {
                clash = Some(name);
            } else if line.starts_with('/')
                && line.contains(": note: previous de")
                && clash == Some(name)
            {
                // The subject's own files have relative paths, so this is a system header.
                self.renamed.insert(name.to_owned());
            }
        }
        // Before C23, `f()` leaves the parameters open.
        if !self.declarations.is_empty() {
            self.standard = self.standard.max(1);
        }
        self.renamed.len() + self.declarations.len() > known
    }

    /// Sees whether `main` is `void`, or reaches its end under a standard that returns no 0 there.
    pub(super) fn learn_of_main(&mut self, diagnostics: &str) {
        let mut is_in_main = false;
        for line in diagnostics.lines() {
            if line.contains(": In function '") {
                is_in_main = line.ends_with("'main':");
            }
            self.main_lacks_value |= line.contains("warning: return type of 'main' is not")
                || (is_in_main
                    && line.contains("warning: control reaches end of non-void function"));
        }
    }

    /// Moves on to an older standard. False if there is none.
    pub(super) fn relax(&mut self) -> bool {
        let older = self.standard + 1 < STANDARDS.len();
        self.standard += usize::from(older);
        older
    }
}
