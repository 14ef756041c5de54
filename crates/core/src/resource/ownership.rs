//! Whose a cloud resource is, and which of several objects gets it.

use kube::{Resource, ResourceExt};

use crate::{kube::Key, problem::Problem};

/// What an observation proves. Each kind has its own evidence; [`Plan::deletion`](crate::Plan::deletion) acts on it.
pub enum Ownership<T> {
    Ours(T),
    /// The object has no resource.
    Absent,
    /// What was found is somebody else's, and must be left alone.
    NotOurs(Problem),
    /// Nothing is proven, so nothing may be created or deleted.
    Unknown(Problem),
}

/// Of several objects that ask for the same thing, the one that already holds it keeps it, and otherwise the
/// oldest gets it. Returns the winner among `rivals`, unless that is `object`.
pub fn lost_to<'a, K: Resource + 'a>(
    object: &K,
    rivals: impl IntoIterator<Item = &'a K>,
    is_holder: impl Fn(&K) -> bool,
) -> Option<Key> {
    // An object that has not been created yet will be the newest.
    let rank = |one: &K| (!is_holder(one), one.creation_timestamp().is_none(), one.creation_timestamp(), Key::of(one));
    let others = rivals.into_iter().filter(|rival| Key::of(*rival) != Key::of(object));
    others.map(&rank).min().filter(|best| *best < rank(object)).map(|(.., key)| key)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Namespace;
    use serde_json::json;

    use super::*;

    #[test]
    fn the_holder_wins_and_then_the_oldest_and_then_the_first_name() {
        let objects =
            [("new", None), ("young", Some(2)), ("old-b", Some(1)), ("old-a", Some(1))].map(|(name, second)| {
                let created = second.map(|second| format!("2026-01-01T00:00:0{second}Z"));
                serde_json::from_value::<Namespace>(
                    json!({ "metadata": { "name": name, "creationTimestamp": created } }),
                )
                .unwrap()
            });
        for (holder, winner) in [("nobody", "old-a"), ("young", "young")] {
            for object in &objects {
                let lost_to = lost_to(object, &objects, |one| one.name_any() == holder);
                assert_eq!(lost_to, (object.name_any() != winner).then(|| Key::new(None, winner)));
            }
        }
    }
}
