//! Short, stable fingerprints.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// 32 hex digits that identify the JSON form of `value`.
///
/// Digests are stored on objects and used as idempotency tokens, so the method must not change.
pub fn digest(value: &impl Serialize) -> String {
    // Serialising fails only for a map whose keys are not strings, which no caller has.
    let json = serde_json::to_vec(value).unwrap_or_default();
    let mut digits = hex::encode(Sha256::digest(json));
    digits.truncate(32);
    digits
}

#[cfg(test)]
mod tests {
    #[test]
    fn is_the_start_of_the_sha256_of_the_json() {
        // printf '["a",1]' | sha256sum
        assert_eq!(super::digest(&("a", 1)), "135f17a475a61afdeeaf3759ad2e45ad");
    }
}
