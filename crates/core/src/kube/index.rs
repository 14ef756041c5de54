//! Reverse lookups, as with client-go's `Indexer`: which objects name this ARN, or that Service.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{Cache, Key, Object, Stored};

type Values<K> = Box<dyn Fn(&K) -> Vec<String> + Send + Sync>;

/// The objects of a cache, by the values that each is indexed under.
#[derive(Clone)]
pub struct Index<K> {
    cache: Cache<K>,
    entries: Arc<Entries<K>>,
}

struct Entries<K> {
    values: Values<K>,
    hasher: RandomState,
    /// Only a hash of each value is kept, since ARNs are long and objects are many.
    keys: Mutex<BTreeSet<(u64, Key)>>,
}

impl<K: Object> Cache<K> {
    /// Indexes each object under its `values`, from now on.
    pub fn index<V: IntoIterator<Item = String>>(&self, values: impl Fn(&K) -> V + Send + Sync + 'static) -> Index<K> {
        let values = Box::new(move |object: &K| values(object).into_iter().collect());
        let entries = Arc::new(Entries { values, hasher: RandomState::new(), keys: Mutex::default() });
        for object in self.all(|_| true) {
            entries.update(&Key::of(&*object), None, Some(&object));
        }
        let updated = Arc::clone(&entries);
        self.on_set(move |key, before, after| updated.update(key, before, after));
        Index { cache: self.clone(), entries }
    }
}

impl<K: Object> Index<K> {
    /// The objects that are indexed under `value`, in the order of their keys.
    pub fn get(&self, value: &str) -> Vec<Arc<Stored<K>>> {
        let (hash, keys) = (self.entries.hasher.hash_one(value), self.entries.keys.lock());
        let candidates = keys.range((hash, Key::new(None, ""))..).take_while(|(other, _)| *other == hash);
        let has_value = |object: &Arc<Stored<K>>| self.entries.values_of(Some(object)).any(|own| own == value);
        candidates.filter_map(|(_, key)| self.cache.get(key)).filter(has_value).collect()
    }

    pub fn keys(&self, value: &str) -> Vec<Key> {
        self.get(value).iter().map(|object| Key::of(&**object)).collect()
    }
}

impl<K: Object> Entries<K> {
    fn update(&self, key: &Key, before: Option<&Stored<K>>, after: Option<&Stored<K>>) {
        let (mut keys, entry) = (self.keys.lock(), |value: String| (self.hasher.hash_one(value), key.clone()));
        for value in self.values_of(before) {
            keys.remove(&entry(value));
        }
        keys.extend(self.values_of(after).map(entry));
    }

    fn values_of(&self, object: Option<&Stored<K>>) -> impl Iterator<Item = String> {
        object.and_then(Stored::decoded).into_iter().flat_map(&self.values)
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Service;
    use kube::ResourceExt;
    use serde_json::json;

    use super::*;
    use crate::kube::{Presence, fake::FakeApi};

    #[tokio::test]
    async fn an_index_follows_the_watch_and_our_own_writes() {
        let service = |name: &str, values: &[&str]| {
            serde_json::from_value(json!({ "metadata": { "name": name, "finalizers": values } })).unwrap()
        };
        let cache = Cache::<Service>::new(FakeApi::default().connect(), Presence::Required, Vec::new());
        cache.replace(service("b", &["x"]));
        let index = cache.index(|service| service.finalizers().to_vec());
        let names = || ["x", "y"].map(|value| crate::text::join(index.keys(value), ""));

        cache.replace(service("a", &["x", "y"]));
        assert_eq!(names(), ["ab", "a"]);
        cache.write_through(service("b", &["y"]));
        assert_eq!(names(), ["a", "ab"]);
        cache.remove(&Key::new(None, "a"));
        assert_eq!((names(), index.entries.keys.lock().len()), (["", "b"].map(String::from), 1));
    }
}
