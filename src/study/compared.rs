//! What a study compares: the papers' formulas and orderings, and any beside them.
//!
//! Results index formulas as `formulas` and then `expressions`, and orderings as `techniques` and
//! then `orderings`. Only the papers' enter a mean over formulas or over orderings.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::Settings;
use crate::localize::{Formula, Method, Scorer};
use crate::prioritize::Technique;

const LONGEST_NAME: usize = 40;

/// Each multiplies a study's time and memory.
const MOST_OWN: usize = 32;

impl Settings {
    /// The formulas and then the expressions.
    pub fn scorers(&self) -> impl Iterator<Item = Scorer> {
        let own = self.expressions.iter().map(|(name, it)| Scorer::own(name, it.clone()));
        self.formulas.iter().copied().map(Scorer::from).chain(own)
    }

    /// How many formulas and expressions there are.
    pub fn formula_count(&self) -> usize {
        self.formulas.len() + self.expressions.len()
    }

    /// The name of the formula or expression with this index.
    pub fn formula_name(&self, formula: usize) -> &str {
        name_at(formula, &self.formulas, Formula::name, &self.expressions)
    }

    /// The indices of the papers' formulas.
    pub fn pooled_formulas(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.formulas.len()).filter(|&index| self.formulas[index].is_in_papers())
    }

    /// How many techniques and supplied orderings there are.
    pub fn ordering_count(&self) -> usize {
        self.techniques.len() + self.orderings.len()
    }

    /// The name of the technique or supplied ordering with this index.
    pub fn ordering_name(&self, ordering: usize) -> &str {
        name_at(ordering, &self.techniques, Technique::name, &self.orderings)
    }

    /// The same with only the papers' formulas and orderings, of which there may be none.
    pub fn without_extras(&self) -> Self {
        let mut settings = self.clone();
        settings.formulas.retain(|formula| formula.is_in_papers());
        settings.techniques.retain(|technique| technique.is_in_papers());
        Self {
            mutation: false,
            expressions: BTreeMap::new(),
            orderings: BTreeMap::new(),
            ..settings
        }
    }
}

fn name_at<'a, T: Copy, V>(
    index: usize,
    built_in: &[T],
    name: fn(T) -> &'static str,
    own: &'a BTreeMap<String, V>,
) -> &'a str {
    match built_in.get(index) {
        Some(&value) => name(value),
        None => own.keys().nth(index - built_in.len()).expect("the index is one of the study's"),
    }
}

/// Refuses a user's name that results could not tell from a built-in `T`'s, or from their `all`.
pub(super) fn check_name<T: FromStr>(name: &str) -> Result<(), String> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    if !name.starts_with(char::is_alphanumeric)
        || !name.chars().all(is_plain)
        || name.chars().count() > LONGEST_NAME
    {
        Err(format!(
            "a name starts with a letter or digit, and has up to {LONGEST_NAME} of those and `-_.`"
        ))
    } else if name.parse::<T>().is_ok()
        || ["all", Method::MUTATION].iter().any(|it| name.eq_ignore_ascii_case(it))
    {
        Err(format!("the name `{name}` is taken; choose another"))
    } else {
        Ok(())
    }
}

/// A table whose keys are names for a user's own kinds of `T`.
pub(super) fn named<'de, T: FromStr + Ord, D: Deserializer<'de>, V: Deserialize<'de>>(
    from: D,
) -> Result<BTreeMap<String, V>, D::Error> {
    /// Checked as it is read, so that an error has the key's line.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Name<T>(String, PhantomData<fn(T)>);

    impl<'de, T: FromStr> Deserialize<'de> for Name<T> {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
            let name = String::deserialize(from)?;
            check_name::<T>(&name).map_err(D::Error::custom)?;
            Ok(Self(name, PhantomData))
        }
    }

    let table = BTreeMap::<Name<T>, V>::deserialize(from)?;
    if table.len() > MOST_OWN {
        return Err(D::Error::custom(format!("the table has more than {MOST_OWN} entries")));
    }
    Ok(table.into_iter().map(|(name, value)| (name.0, value)).collect())
}
