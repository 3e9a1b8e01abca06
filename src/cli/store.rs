//! `faultlab store`.

use std::collections::BTreeMap;
use std::time::Duration;

use faultlab::report::Table;
use faultlab::store::Entry;
use faultlab::{Error, Result};

use super::context::{Context, cache_store};

const DAY: u64 = 24 * 3600;

#[derive(clap::Args)]
pub struct Store {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Verify every file's checksum
    Check,
    /// Remove entries. That costs only the time to make them again
    Prune {
        #[command(flatten)]
        which: Which,
        /// Only show what would go
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
#[group(required = true)]
struct Which {
    /// Those that no command has used for this many days
    #[arg(long, value_name = "DAYS")]
    unused_for: Option<u32>,
    /// Those of the subject with this name
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// All of them
    #[arg(long, conflicts_with_all = ["unused_for", "subject"])]
    all: bool,
}

impl Store {
    pub fn run(self, context: &Context) -> Result<()> {
        let (console, store) = (&context.console, context.store([])?);
        let root = store.root().display();
        if !store.root().is_dir() {
            let other = cache_store().filter(|cache| cache.is_dir() && cache != store.root());
            let other =
                other.map(|it| format!("; commands run inside a subject use {}", it.display()));
            let cure = format!("name it with --store{}", other.unwrap_or_default());
            return Err(Error::unmet(format!("there is no store at {root}"), cure));
        }
        let (entries, verb) = match &self.action {
            None | Some(Action::Check) => (store.entries()?, "holds"),
            Some(Action::Prune { which, dry_run: true }) => {
                (store.to_prune(|it| which.has(it))?, "would lose")
            }
            Some(Action::Prune { which, .. }) => {
                let entries = store.to_prune(|it| which.has(it))?;
                entries.iter().try_for_each(Entry::remove)?;
                (entries, "has lost")
            }
        };
        console.print(table(&entries))?;
        let megabytes = entries.iter().map(|it| it.bytes).sum::<u64>() as f64 / 1e6;
        console
            .caption(format_args!("{root} {verb} {} entries, {megabytes:.1} MB", entries.len()))?;
        if let Some(Action::Check) = self.action {
            let damaged = entries.iter().flat_map(Entry::damaged_files);
            match damaged
                .inspect(|it| console.warn(format_args!("{} is damaged", it.display())))
                .count()
            {
                0 => console.caption("every checksum is right")?,
                count => {
                    let cure = "none is needed; a command that wants one makes it again";
                    return Err(Error::unmet(format!("{count} files are damaged"), cure));
                }
            }
        }
        Ok(())
    }
}

impl Which {
    fn has(&self, entry: &Entry) -> bool {
        let is_old = |days| entry.unused_for >= Duration::from_secs(u64::from(days) * DAY);
        self.unused_for.is_none_or(is_old)
            && self.subject.as_ref().is_none_or(|it| *it == entry.subject)
    }
}

fn table(entries: &[Entry]) -> Table<'_> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    entries.iter().for_each(|it| groups.entry((&it.subject, &it.kind)).or_default().push(it));
    let rows = groups.into_iter().map(|((subject, kind), entries)| {
        let bytes: u64 = entries.iter().map(|it| it.bytes).sum();
        let days = entries.iter().map(|it| it.unused_for.as_secs() / DAY).min();
        [subject.into(), kind.into(), entries.len().into(), bytes.into(), days.into()]
    });
    Table::new(["subject", "kind", "entries", "bytes", "days_unused"], rows)
}
