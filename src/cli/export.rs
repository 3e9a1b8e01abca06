//! `faultlab export`.

use std::path::{Path, PathBuf};
use std::{fs, path};

use faultlab::error::IoContext;
use faultlab::exchange::{Detail, Target};
use faultlab::{Error, Result};

use super::context::{Choice, Context};

#[derive(clap::Args)]
pub struct Export {
    subject: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// tcm, gzoltar or fast
    #[arg(long, value_name = "FORMAT")]
    to: Target,
    /// The file, or GZoltar's folder. Only an earlier export there is replaced
    #[arg(long, value_name = "PATH")]
    out: PathBuf,
    /// Write how often each element ran, which only TCM can hold. The tests are run again
    #[arg(long)]
    counts: bool,
}

impl Export {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.counts && self.to != Target::Tcm {
            return Err(Error::unmet(
                format!("the {} format says only whether an element ran, not how often", self.to),
                "use --to tcm, or leave out --counts",
            ));
        }
        check_apart(&self.out, &self.subject)?;
        self.to.check(&self.out)?;
        let detail = if self.counts { Detail::Counts } else { Detail::Bits };
        let matrix = context.matrix(&self.subject, &self.choice, detail)?;
        let written = context.stoppable(|| matrix.save(self.to, &self.out))?;
        let (console, bits) = (&context.console, &matrix.spectra.matrix);
        console.note(format_args!(
            "wrote {}: {} tests, {} elements of {} coverage",
            written.display(),
            bits.rows(),
            bits.columns(),
            matrix.level
        ));
        if self.to == Target::Fast {
            console.note("FAST's format keeps no verdicts, faults or elements that no test covers");
        } else if matrix.verdicts()?.failing().is_empty() {
            console.warn("no test fails, so no tool can rank these spectra");
        }
        Ok(())
    }
}

/// A subject is never written to.
fn check_apart(out: &Path, subject: &Path) -> Result<()> {
    let Ok(mut subject) = fs::canonicalize(subject) else { return Ok(()) };
    if subject.is_file() && subject.extension().is_some_and(|it| it == "toml") {
        subject.pop();
    }
    let whole = path::absolute(out).cannot("write", out)?;
    let nearest = whole.ancestors().find_map(|existing| fs::canonicalize(existing).ok());
    if nearest.is_some_and(|nearest| nearest.starts_with(subject)) {
        return Err(Error::in_file(out, "is the subject, or inside it", "choose another --out"));
    }
    Ok(())
}
