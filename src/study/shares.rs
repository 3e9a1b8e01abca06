//! Versions' results that shards work out and leave in the store, for the run that merges them.

use std::collections::HashMap;
use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Settings, StudySubject};
use crate::error::Result;
use crate::spectra::Dataset;
use crate::store::{Key, KeyBuilder, Record, Store};

/// Where a study looks for versions' results before it works them out.
#[derive(Clone, Debug)]
pub struct Shares {
    /// Holds them.
    pub store: Store,
    /// Whether those that it works out are saved there, as a shard's are.
    pub saves: bool,
}

/// Some versions' results, each under a digest of all that decides it.
#[derive(Serialize, Deserialize)]
struct Share<T>(Vec<(Key, T)>);

impl<T: Serialize + DeserializeOwned> Record for Share<T> {
    const KIND: &str = "study";
}

/// A result for each of `cases`. `work` gives them for those that no shard has, and one's result
/// must not depend on which others it is given.
pub(super) fn recall_or<C: Copy + Hash, T: Clone + Serialize + DeserializeOwned>(
    subject: &StudySubject,
    settings: &Settings,
    cases: &[C],
    work: impl FnOnce(&[C]) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let Some(Shares { store, saves }) = &subject.shares else { return work(cases) };
    let Dataset { name, release, group, pool, golden, decisions, .. } = &subject.dataset;
    // Shards draw no combinations, and that changes no single version's results.
    let settings = Settings { combinations: 0, ..settings.clone() }.to_toml();
    let mut key = KeyBuilder::new("study");
    (env!("SOURCE_DIGEST"), settings, name, release).hash(&mut key);
    let place = key.finish();
    let stored = store.load_as::<Share<T>>(place)?.batches;
    if stored.is_empty() && !saves {
        return work(cases);
    }

    (group, pool, golden, decisions).hash(&mut key);
    (&subject.suites, &subject.suites_by_criterion, &subject.orderings).hash(&mut key);
    let key_of = |case: &C| {
        let mut key = key.clone();
        case.hash(&mut key);
        key.finish()
    };
    let keys = Vec::from_iter(cases.iter().map(key_of));
    let mut known = HashMap::<_, _>::from_iter(stored.into_iter().flat_map(|share| share.0));
    let (missing_keys, missing): (Vec<Key>, Vec<C>) = keys
        .iter()
        .zip(cases)
        .filter(|(key, _)| !known.contains_key(key))
        .map(|(a, b)| (*a, *b))
        .unzip();
    let made = Share(missing_keys.into_iter().zip(work(&missing)?).collect());
    if *saves && !missing.is_empty() {
        store.save(place, name, &made)?;
    }
    known.extend(made.0);
    Ok(keys.iter().map(|key| known[key].clone()).collect())
}
