//! Telling from a run's messages and exit codes that its command could not start.
//!
//! Such a test does the same on every version, so it would pass on all and say nothing.

use bstr::ByteSlice;

use crate::sandbox::Log;
use crate::spectra::Ending;

/// The `$0` of a test's shell. It tells that shell's messages from those of any other.
pub(super) const SHELL_NAME: &str = "faultlab-test";

/// How shells, and tools such as `env` and `timeout`, end the message that a command cannot start.
const REASONS: [&str; 5] = [
    "not found",
    "No such file or directory",
    "Permission denied",
    "Exec format error",
    "Is a directory",
];

/// The complaint about a shell command that has written these `errors` and ended in this way.
pub(super) fn of_command(errors: &[u8], ending: Ending, log: &Log) -> Option<String> {
    // One of the subject's programs may well be a shell itself.
    let has_failed_to_start =
        matches!(ending, Ending::Exit(126 | 127)) && !log.program_ends_like_shell;
    let line = errors.lines().find(|line| {
        let has_reason = REASONS.iter().any(|reason| line.ends_with_str(reason));
        // dash says the first of a redirection. In a test of a missing file it is no mistake.
        let is_redirection = line.contains_str(": cannot ") || line.ends_with_str(REASONS[1]);
        match line.strip_prefix(SHELL_NAME.as_bytes()) {
            Some(rest) if rest.to_lowercase().contains_str("syntax error") => true,
            Some(_) => has_reason && (has_failed_to_start || !is_redirection),
            None => {
                (has_reason && (has_failed_to_start || log.has_failed_to_execute))
                    || line.contains_str(": error while loading shared libraries: ")
            }
        }
    });
    let Some(line) = line.map(ByteSlice::to_str_lossy) else {
        // The message may have been redirected.
        return (has_failed_to_start && !log.is_untraced).then(|| {
            format!("it ends with {ending}, as a shell does when a command cannot start")
        });
    };
    Some(line.strip_prefix(SHELL_NAME).map_or(line.to_string(), |rest| format!("sh{rest}")))
}

/// The complaint about a program that has ended before its first line.
pub(super) fn of_program(errors: &[u8], ending: Ending) -> String {
    let said = errors.lines().next().map(|line| format!(": {}", line.as_bstr()));
    format!("the program ends ({ending}) before it has started{}", said.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_cannot_start_is_a_complaint() {
        for (errors, code, is_complaint) in [
            ("faultlab-test: 1: nonesuch: not found", 0, true),
            ("faultlab-test: line 1: nonesuch: command not found", 0, true),
            ("faultlab-test: 1: ./data: Permission denied", 126, true),
            ("faultlab-test: 1: Syntax error: \"(\" unexpected", 2, true),
            ("env: 'nonesuch': No such file or directory", 127, true),
            ("./t.sh: 3: nonesuch: not found", 127, true),
            ("./t.sh: 3: optional: not found", 0, false),
            ("sh: 1: nonesuch: not found", 1, false),
            ("p: nonesuch: not found", 127, false),
            ("", 127, true),
            ("faultlab-test: 1: cannot create /x: Permission denied", 2, false),
            ("cat: x: No such file or directory", 1, false),
        ] {
            let log = Log { program_ends_like_shell: errors.starts_with("p:"), ..Log::default() };
            let complaint = of_command(errors.as_bytes(), Ending::Exit(code), &log);
            assert_eq!(complaint.is_some(), is_complaint, "{errors}");
        }
    }
}
