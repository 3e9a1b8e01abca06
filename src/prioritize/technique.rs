//! The ways to order a suite, and their names.

use crate::named::{by_name, named_enum};
use crate::spectra::Level::{self, Branch, Function, Statement};

/// A way to order a suite. Every tie is broken uniformly at random.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Technique {
    /// Any order.
    Random,
    /// The tests that cover most come first.
    Total(Level),
    /// Next comes the test that covers most of what is not yet covered.
    Additional(Level),
    /// Adaptive random: next comes the random candidate farthest from the ordered tests.
    Art(Level, SetDistance),
    /// Next comes the test that tells apart most pairs of elements that are covered alike so far.
    Raptor(Level),
}

/// How a test's distances to the ordered tests are made into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SetDistance {
    /// The least.
    Min,
    /// The mean.
    Mean,
    /// The greatest.
    Max,
}

named_enum! {
    /// A family of the papers' techniques.
    pub enum Strategy as "strategy" {
        /// [`Technique::Random`].
        Random = "random",
        /// [`Technique::Total`].
        Total = "total",
        /// [`Technique::Additional`].
        Additional = "additional",
        /// [`Technique::Art`].
        Art = "art",
    }
}

impl Technique {
    /// Every technique.
    pub const ALL: [Self; 19] = [
        Self::Random,
        Self::Total(Statement),
        Self::Total(Branch),
        Self::Total(Function),
        Self::Additional(Statement),
        Self::Additional(Branch),
        Self::Additional(Function),
        Self::Art(Statement, SetDistance::Min),
        Self::Art(Statement, SetDistance::Mean),
        Self::Art(Statement, SetDistance::Max),
        Self::Art(Branch, SetDistance::Min),
        Self::Art(Branch, SetDistance::Mean),
        Self::Art(Branch, SetDistance::Max),
        Self::Art(Function, SetDistance::Min),
        Self::Art(Function, SetDistance::Mean),
        Self::Art(Function, SetDistance::Max),
        Self::Raptor(Statement),
        Self::Raptor(Branch),
        Self::Raptor(Function),
    ];

    /// The sixteen that the papers use.
    pub const PAPERS: [Self; 16] = *Self::ALL.first_chunk().expect("they come first");

    /// The name that users type.
    pub fn name(self) -> &'static str {
        const ART: [[&str; 3]; 3] = [
            ["art-st-maxmin", "art-st-maxavg", "art-st-maxmax"],
            ["art-br-maxmin", "art-br-maxavg", "art-br-maxmax"],
            ["art-fn-maxmin", "art-fn-maxavg", "art-fn-maxmax"],
        ];
        match self {
            Self::Random => "random",
            Self::Total(level) => ["total-st", "total-br", "total-fn"][level as usize],
            Self::Additional(level) => ["addtl-st", "addtl-br", "addtl-fn"][level as usize],
            Self::Art(level, distance) => ART[level as usize][distance as usize],
            Self::Raptor(level) => ["raptor-st", "raptor-br", "raptor-fn"][level as usize],
        }
    }

    /// Whether it is one of [`Self::PAPERS`].
    pub fn is_in_papers(self) -> bool {
        self.strategy().is_some()
    }

    /// Its family, if the papers have it.
    pub fn strategy(self) -> Option<Strategy> {
        match self {
            Self::Random => Some(Strategy::Random),
            Self::Total(_) => Some(Strategy::Total),
            Self::Additional(_) => Some(Strategy::Additional),
            Self::Art(..) => Some(Strategy::Art),
            Self::Raptor(_) => None,
        }
    }

    /// The coverage that it reads, if any.
    pub fn level(self) -> Option<Level> {
        match self {
            Self::Random => None,
            Self::Total(level)
            | Self::Additional(level)
            | Self::Art(level, _)
            | Self::Raptor(level) => Some(level),
        }
    }
}

by_name!(Technique, "technique", "raptor" => Technique::Raptor(Statement));
