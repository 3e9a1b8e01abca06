//! Flags for a project that links only because optimization removes its references to some names.

use bstr::ByteSlice;

use super::calls::Call;
use super::command::Built;

/// What is added to the command's calls, and so to ours.
#[derive(Clone, Copy, Default)]
pub(super) struct Remedy {
    /// For the compiler, on C.
    pub compiling: &'static [&'static str],
    /// For the linker.
    pub linking: &'static [&'static str],
}

/// C99's `inline` defines no function to call. GNU C89's defines one in each unit.
const DEFINE_INLINES: Remedy =
    Remedy { compiling: &["-fgnu89-inline"], linking: &["--allow-multiple-definition"] };
/// GNU C89's `extern inline` defines none either, so its calls must go.
const EXPAND_INLINES: Remedy = Remedy {
    compiling: &[
        "-Dinline=__inline __attribute__((__always_inline__))",
        "-D__inline__=__inline __attribute__((__always_inline__))",
    ],
    linking: &[],
};
/// A function that nothing calls may name what nothing defines.
const DROP_UNUSED: Remedy =
    Remedy { compiling: &["-ffunction-sections", "-fdata-sections"], linking: &["--gc-sections"] };

/// Those that are worth a try after the command has failed with this `output`, the mildest first.
pub(super) fn candidates(built: &Built<'_>, output: &[u8]) -> Vec<Remedy> {
    let mut remedies = Vec::new();
    if output.contains_str("undefined reference to") {
        let has_inline = built.version.sources.files().any(|(_, text)| text.contains_str("inline"));
        if has_inline && optimization(built).is_some() {
            remedies.extend([DEFINE_INLINES, EXPAND_INLINES]);
        }
        let collects =
            |call: Call<'_>| call.values("-Xlinker").any(|it| it.ends_with("-gc-sections"));
        remedies.extend(Call::all(built).any(collects).then_some(DROP_UNUSED));
    }
    remedies
}

/// A flag with which the command has asked for optimization.
pub(super) fn optimization(built: &Built<'_>) -> Option<String> {
    Call::all(built).filter_map(|call| call.optimization()).max()
}
