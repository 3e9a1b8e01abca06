//! Results on standard output; progress and warnings on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::{Mutex, PoisonError};

use faultlab::Result;
pub use faultlab::collect::ranges;
use faultlab::error::IoContext;
use faultlab::report::{Cell, Format, Table};
use faultlab::spectra::TestId;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

/// Writes a line to standard error. Names and quotations in it cannot steer the terminal.
pub fn say(message: impl Display) {
    let text =
        message.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}");
    let _ = writeln!(io::stderr(), "{text}");
}

pub struct Console {
    pub format: Format,
    quiet: bool,
    verbose: bool,
    bars: MultiProgress,
    warned: Mutex<HashSet<String>>,
}

impl Console {
    pub fn new(format: Format, quiet: bool, verbose: bool) -> Self {
        let target =
            if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self {
            format,
            quiet,
            verbose,
            bars: MultiProgress::with_draw_target(target),
            warned: Mutex::default(),
        }
    }

    pub fn print(&self, table: Table<'_>) -> Result<()> {
        ignore_closed_pipe(table.write(self.format, io::stdout().lock()))
    }

    /// A result that is no table.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        ignore_closed_pipe(io::stdout().write_all(bytes))
    }

    /// Rows that are each about a test. If the tests have `names`, a last column shows them.
    pub fn print_tests<'a, const N: usize>(
        &self,
        columns: [&'a str; N],
        rows: impl Iterator<Item = (TestId, [Cell<'a>; N])> + 'a,
        names: &'a [String],
    ) -> Result<()> {
        let columns = columns.into_iter().chain((!names.is_empty()).then_some("name")).collect();
        let rows = rows
            .map(|(test, cells)| cells.into_iter().chain(names.get(test.index()).map(Cell::from)));
        self.print(Table::of_any_width(columns, rows))
    }

    /// Words that go with a table. They stay out of output that a program reads.
    pub fn caption(&self, text: impl Display) -> Result<()> {
        match self.format {
            Format::Table => ignore_closed_pipe(writeln!(io::stdout(), "{text}")),
            Format::Csv | Format::Json => {
                self.note(text);
                Ok(())
            }
        }
    }

    /// Shown even with `-q`, and once however often a subject is collected.
    pub fn warn(&self, message: impl Display) {
        if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(message.to_string()) {
            self.bars.suspend(|| say(format_args!("warning: {message}")));
        }
    }

    pub fn note(&self, message: impl Display) {
        if !self.quiet {
            self.bars.suspend(|| say(message));
        }
    }

    pub fn detail(&self, message: impl Display) {
        if self.verbose {
            self.note(message);
        }
    }

    /// A bar that is drawn only on a terminal, and goes when it is dropped. With a `length` of 0,
    /// it only counts.
    pub fn bar(&self, label: &'static str, length: usize) -> ProgressBar {
        let style = ProgressStyle::with_template(match length {
            0 => "{prefix} {msg} {spinner} {human_pos}",
            _ => "{prefix} {msg} {wide_bar} {percent}%, {eta} left",
        });
        let bar = ProgressBar::new(length as u64).with_style(style.expect("the template is valid"));
        self.bars.add(bar.with_prefix(label).with_finish(ProgressFinish::AndClear))
    }
}

fn ignore_closed_pipe(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", "standard output"),
    }
}
