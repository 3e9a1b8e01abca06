//! `faultlab export`.

use std::path::PathBuf;

use faultlab::exchange::{Detail, Target, check_apart};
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
        let detail = if self.counts { Detail::Counts } else { Detail::Bits };
        let check =
            |name: &str, level, inputs: &[PathBuf]| self.to.check(&self.out, name, level, inputs);
        let matrix = context.checked_matrix(&self.subject, &self.choice, detail, check)?;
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
