//! Digests that name stored things by all that decides them.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The first half of a SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub(crate) [u8; 16]);

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Digests a sequence of fields. Each carries its length, so no two sequences run together.
#[derive(Clone)]
pub(crate) struct KeyBuilder(Sha256);

impl KeyBuilder {
    /// Starts a key that differs from those of every other `purpose`.
    pub fn new(purpose: &str) -> Self {
        let mut builder = Self(Sha256::new());
        builder.add(purpose);
        builder
    }

    pub fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        self.0.update((field.as_ref().len() as u64).to_le_bytes());
        self.0.update(field);
        self
    }

    /// Adds a list and marks its end.
    pub fn add_all(&mut self, fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> &mut Self {
        for field in fields {
            self.add(field);
        }
        self.0.update(u64::MAX.to_le_bytes());
        self
    }

    pub fn finish(&self) -> Key {
        let digest = self.0.clone().finalize();
        Key(std::array::from_fn(|index| digest[index]))
    }
}

/// Lets a key cover any data of one build of faultlab, though not of the next.
impl std::hash::Hasher for KeyBuilder {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        u128::from_le_bytes(Self::finish(self).0) as u64
    }
}
