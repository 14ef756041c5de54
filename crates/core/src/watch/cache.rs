//! The local copy of one kind's objects.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use kube::{Api, Resource, api::GetParams, core::Request};
use kube_runtime::watcher;
use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};

use super::{Key, Object, Stored};
use crate::{
    Problem,
    app::Process,
    kubernetes::{self, CallError},
};

/// Whether the controller can work without the kind's CRD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    /// A missing CRD counts as no objects, and is looked for again.
    Optional,
    /// The same, for a CRD that other controllers use too and that `crds` does not print.
    Shared,
}

/// The part of a kind that one watch covers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub labels: Option<String>,
    pub fields: Option<&'static str>,
    /// Its CRD is not among those that the controller prints.
    pub is_foreign: bool,
}

impl Selection {
    pub fn config(&self) -> watcher::Config {
        watcher::Config {
            label_selector: self.labels.clone(),
            field_selector: self
                .name
                .as_ref()
                .map(|name| format!("metadata.name={name}"))
                .or(self.fields.map(str::to_owned)),
            // Also how long a silent, dead connection can go unnoticed.
            timeout: Some(60),
            // A page is held whole while it is decoded, and kube's 500 Nodes are many megabytes.
            page_size: Some(100),
            ..watcher::Config::default()
        }
    }

    pub fn covers(&self, key: &Key) -> bool {
        self.namespace.as_deref().is_none_or(|namespace| key.namespace.as_deref() == Some(namespace))
            && self.name.as_deref().is_none_or(|name| *key.name == *name)
    }
}

type Listener<K> = Box<dyn Fn(&Stored<K>, Option<&Stored<K>>) + Send + Sync>;

/// Watched objects. Unlike a reflector's store, it takes in the replies to our own writes, so a
/// pass never starts from an object older than the one that the last pass left.
pub struct Cache<K>(pub(super) Arc<Shared<K>>);

pub(super) struct Shared<K> {
    pub process: Arc<Process>,
    pub presence: Presence,
    pub selections: Vec<Selection>,
    /// How many selections have yet to finish their first list, or the one that was asked for since.
    pub unlisted: watch::Sender<usize>,
    pub relist: Notify,
    objects: RwLock<BTreeMap<Key, Arc<Stored<K>>>>,
    listeners: Mutex<Vec<Listener<K>>>,
}

impl<K> Clone for Cache<K> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K: Object> Cache<K> {
    pub(crate) fn new(process: Arc<Process>, presence: Presence, selections: Vec<Selection>) -> Self {
        let unlisted = watch::Sender::new(selections.len());
        let (relist, objects, listeners) = Default::default();
        Self(Arc::new(Shared { process, presence, selections, unlisted, relist, objects, listeners }))
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Stored<K>>> {
        self.0.objects.read().get(key).cloned()
    }

    /// What `pick` makes of the objects, in the order of their keys.
    pub fn select<T>(&self, mut pick: impl FnMut(&Key, &Stored<K>) -> Option<T>) -> Vec<T> {
        self.0.objects.read().iter().filter_map(|(key, object)| pick(key, object)).collect()
    }

    /// The objects that `admit` takes, in the order of their keys.
    pub fn all(&self, admit: impl Fn(&K) -> bool) -> Vec<Arc<Stored<K>>> {
        self.0.objects.read().values().filter(|object| object.decoded().is_some_and(&admit)).cloned().collect()
    }

    /// The keys in `namespace` whose names start with `prefix`.
    pub fn keys_in(&self, namespace: &str, prefix: &str) -> Vec<Key> {
        let objects = self.0.objects.read();
        let onwards = objects.range(Key::new(Some(namespace), prefix)..).map(|(key, _)| key);
        let matches = |key: &&Key| key.namespace.as_deref() == Some(namespace) && key.name.starts_with(prefix);
        onwards.take_while(matches).cloned().collect()
    }

    /// Calls `listener` with each object that the watch adds, changes or removes, and what it replaced.
    pub(crate) fn on_change(&self, listener: impl Fn(&Stored<K>, Option<&Stored<K>>) + Send + Sync + 'static) {
        self.0.listeners.lock().push(Box::new(listener));
    }

    pub(crate) fn api(&self, namespace: Option<&str>) -> Api<Stored<K>> {
        let client = self.0.process.client.clone();
        match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &()),
            None => Api::all_with(client, &()),
        }
    }

    /// Reads the object from the API server, and brings the cache up to date with the answer.
    pub(crate) async fn read_live(&self, key: &Key) -> Result<Option<Arc<Stored<K>>>, CallError> {
        let api = self.api(key.namespace.as_deref());
        let live = kubernetes::within(self.0.process.settings.call_timeout, api.get_opt(&key.name)).await?;
        // A namesake is another object, which the watch may not select.
        if live.as_ref().is_none_or(|live| self.get(key).is_some_and(|cached| cached.meta().uid != live.meta().uid)) {
            self.remove(key);
        }
        Ok(live.map(|object| self.absorb(object)))
    }

    /// Reads the whole of an object, where the watch brings only its metadata, and keeps nothing.
    pub async fn fetch<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, Problem> {
        let Process { client, settings, .. } = &*self.0.process;
        let url = self.api(key.namespace.as_deref()).resource_url().to_owned();
        let call = async {
            let request = Request::new(url).get(&key.name, &GetParams::default()).map_err(kube::Error::BuildRequest)?;
            client.request(request).await
        };
        match kubernetes::within(settings.call_timeout, call).await {
            Err(error) if error.is(kubernetes::NOT_FOUND) => Ok(None),
            read => read.map(Some).map_err(|error| error.into_problem("get an object that it refers to")),
        }
    }

    /// Reads the whole of an object, and keeps what `K` makes of that until the object changes.
    pub async fn complete(&self, key: &Key) -> Result<(), Problem> {
        match self.fetch(key).await? {
            Some(whole) => drop(self.absorb(whole)),
            None => self.remove(key),
        }
        Ok(())
    }

    /// Takes in a reply. Only the watch adds objects, since only it knows what is selected.
    pub(crate) fn absorb(&self, object: Stored<K>) -> Arc<Stored<K>> {
        let object = Arc::new(object);
        let mut objects = self.0.objects.write();
        if let Some(cached) = objects.get_mut(&Key::of(&*object)).filter(|cached| !is_newer(cached, &object)) {
            *cached = Arc::clone(&object);
        }
        object
    }

    /// Takes in a watch event, unless a reply has overtaken it.
    pub(super) fn update(&self, object: Stored<K>) {
        let cached = self.get(&Key::of(&object));
        if cached.is_none_or(|cached| !is_newer(&cached, &object)) {
            self.replace(object);
        }
    }

    /// Takes in a listed object whatever its version: after an etcd restore, versions go back.
    pub(crate) fn replace(&self, object: Stored<K>) {
        let object = Arc::new(object);
        let before = self.0.objects.write().insert(Key::of(&*object), Arc::clone(&object));
        self.announce(&object, before.as_deref());
    }

    pub(super) fn remove(&self, key: &Key) {
        let removed = self.0.objects.write().remove(key);
        if let Some(object) = removed {
            self.announce(&object, None);
        }
    }

    /// Removes what a full list of `selection` did not hold: those deletions sent no event.
    pub(super) fn keep_only(&self, selection: &Selection, listed: &HashSet<Key>) {
        for key in self.select(|key, _| (selection.covers(key) && !listed.contains(key)).then(|| key.clone())) {
            self.remove(&key);
        }
    }

    fn announce(&self, object: &Stored<K>, before: Option<&Stored<K>>) {
        for listener in self.0.listeners.lock().iter() {
            listener(object, before);
        }
    }
}

fn is_newer<K: Object>(one: &Stored<K>, other: &Stored<K>) -> bool {
    let version = |object: &Stored<K>| object.meta().resource_version.as_deref()?.parse::<u128>().ok();
    match (version(one), version(other)) {
        (Some(one), Some(other)) => one > other,
        _ => false,
    }
}
