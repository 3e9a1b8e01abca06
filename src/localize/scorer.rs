//! A built-in formula or a user's own, behind one type.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{Expression, ExpressionError, Formula};
use crate::UnknownName;

/// What gives lines their scores. It parses from a formula's name or from an expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Scorer {
    /// One that comes with faultlab.
    BuiltIn(Formula),
    /// A user's own.
    Own {
        /// What results call it.
        name: Arc<str>,
        /// What it works out.
        expression: Arc<Expression>,
    },
}

/// Why some text is no [`Scorer`].
#[derive(Debug, thiserror::Error)]
pub enum ScorerError {
    /// It is one word.
    #[error("{0}, mutation, or an expression such as 'ef/(ef+nf+2*ep)'")]
    Name(UnknownName),
    /// It is more.
    #[error(transparent)]
    Expression(ExpressionError),
}

/// What a user may name as a formula.
#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    /// A score from the spectra alone.
    Spectra(Scorer),
    /// Scores from the runs of mutants, which `probe::Analysis` makes.
    Mutation,
}

impl Method {
    /// The name of [`Method::Mutation`].
    pub const MUTATION: &str = "mutation";
}

impl FromStr for Method {
    type Err = ScorerError;

    fn from_str(text: &str) -> Result<Self, ScorerError> {
        if text.trim().eq_ignore_ascii_case(Self::MUTATION) {
            return Ok(Self::Mutation);
        }
        text.parse().map(Self::Spectra)
    }
}

impl Scorer {
    /// A user's own, under a name.
    pub fn own(name: &str, expression: Expression) -> Self {
        Self::Own { name: name.into(), expression: Arc::new(expression) }
    }

    /// The name in results.
    pub fn name(&self) -> &str {
        match self {
            Self::BuiltIn(formula) => formula.name(),
            Self::Own { name, .. } => name,
        }
    }

    /// The score as people write it.
    pub fn expression(&self) -> &str {
        match self {
            Self::BuiltIn(formula) => formula.expression(),
            Self::Own { expression, .. } => expression.text(),
        }
    }
}

impl From<Formula> for Scorer {
    fn from(formula: Formula) -> Self {
        Self::BuiltIn(formula)
    }
}

impl From<&Scorer> for Scorer {
    fn from(scorer: &Scorer) -> Self {
        scorer.clone()
    }
}

impl FromStr for Scorer {
    type Err = ScorerError;

    /// An expression is its own name.
    fn from_str(text: &str) -> Result<Self, ScorerError> {
        let is_word = text.trim().chars().all(char::is_alphanumeric);
        match (text.parse::<Formula>(), text.parse::<Expression>()) {
            (Ok(formula), _) => Ok(formula.into()),
            (_, Ok(expression)) => Ok(Self::own(text.trim(), expression)),
            (Err(unknown), _) if is_word => Err(ScorerError::Name(unknown)),
            (_, Err(error)) => Err(ScorerError::Expression(error)),
        }
    }
}

impl fmt::Display for Scorer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
