//! Clusters that serve one test at a time, for controllers that see all of a cluster.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use harness::Cluster;
use serde_json::{Value, json};

use super::text;

/// An idle API server still takes its share of a core.
const KEPT_FOR: Duration = Duration::from_secs(5);

pub struct Pool(Mutex<Vec<Arc<Cluster>>>);

impl Pool {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn take(&self, start: impl FnOnce() -> Arc<Cluster>) -> Arc<Cluster> {
        // Several API servers that start at once on a busy machine can all miss their deadline.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let spare = self.0.lock().unwrap().pop();
        spare.unwrap_or_else(start)
    }

    /// Empties the collections first, finalizers notwithstanding.
    pub fn give_back(&'static self, cluster: Arc<Cluster>, collections: impl IntoIterator<Item = String>) {
        for collection in collections {
            for held in items(&cluster, &collection).iter().filter(|object| object["metadata"]["finalizers"].is_array())
            {
                let path = format!("{collection}/{}", text(&held["metadata"]["name"]));
                cluster.api.patch(&path, &json!({ "metadata": { "finalizers": null } })).unwrap();
            }
            cluster.api.delete(&collection).unwrap();
        }
        let given = Arc::downgrade(&cluster);
        self.0.lock().unwrap().push(cluster);
        thread::spawn(move || {
            thread::sleep(KEPT_FOR);
            let idle: Vec<_> =
                self.0.lock().unwrap().extract_if(.., |spare| Arc::as_ptr(spare) == given.as_ptr()).collect();
            drop(idle);
        });
    }
}

pub fn items(cluster: &Cluster, collection: &str) -> Vec<Value> {
    cluster.api.get(collection).unwrap().unwrap_or_default()["items"].as_array().cloned().unwrap_or_default()
}
