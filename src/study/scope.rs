//! The sets of techniques by which results are reported.

use crate::prioritize::{Strategy, Technique};
use crate::spectra::Level;

/// A set of the papers' techniques whose results are pooled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All that the study has.
    All,
    /// Those of one strategy.
    Strategy(Strategy),
    /// Those that read one level of coverage.
    Level(Level),
    /// One alone.
    Technique(Technique),
}

impl Scope {
    /// Its kind and its name in results.
    pub fn labels(self) -> [&'static str; 2] {
        match self {
            Self::All => ["all", "all"],
            Self::Strategy(strategy) => ["strategy", strategy.name()],
            Self::Level(level) => ["level", level.name()],
            Self::Technique(technique) => ["technique", technique.name()],
        }
    }

    /// Those that hold one of `techniques`, the widest first.
    pub fn each(techniques: &[Technique]) -> impl Iterator<Item = Self> {
        ([Self::All].into_iter())
            .chain(Strategy::ALL.map(Self::Strategy))
            .chain(Level::ALL.map(Self::Level))
            .chain(techniques.iter().copied().map(Self::Technique))
            .filter(|scope| scope.members(techniques).next().is_some())
    }

    /// The indices of its own among `techniques`.
    pub fn members(self, techniques: &[Technique]) -> impl Iterator<Item = usize> {
        (0..techniques.len()).filter(move |&index| self.holds(techniques[index]))
    }

    fn holds(self, technique: Technique) -> bool {
        technique.is_in_papers()
            && match self {
                Self::All => true,
                Self::Strategy(strategy) => technique.strategy() == Some(strategy),
                Self::Level(level) => technique.level() == Some(level),
                Self::Technique(own) => technique == own,
            }
    }
}
