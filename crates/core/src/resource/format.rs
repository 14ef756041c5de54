//! The version of the JSON that controllers keep in annotations.
//!
//! What an earlier version wrote must open in every later one. What a later version wrote is left alone.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

/// Raise it with any change that the release before would misread, and record that release in `tests/e2e/upgrade`.
const VERSION: u64 = 2;

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("has format version {0}, and this release knows up to {VERSION}; upgrade the controller again")]
    Later(u64),
    #[error(transparent)]
    Damaged(#[from] serde_json::Error),
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    /// Version 1 did not write it.
    #[serde(default)]
    version: u64,
    #[serde(flatten)]
    content: T,
}

pub fn write(content: &impl Serialize) -> String {
    serde_json::to_string(&Versioned { version: VERSION, content }).unwrap_or_default()
}

pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, Unreadable> {
    match serde_json::from_str::<Versioned<()>>(text)?.version {
        ..=VERSION => Ok(serde_json::from_str::<Versioned<T>>(text)?.content),
        later => Err(Unreadable::Later(later)),
    }
}

/// Whether two texts differ at most in their version. A new version alone is no reason for a write.
pub(crate) fn is_alike(one: &str, other: &str) -> bool {
    let content = |text| read::<serde_json::Value>(text).ok();
    one == other || content(one).is_some_and(|one| Some(one) == content(other))
}
