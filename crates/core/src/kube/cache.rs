//! The local copy of one kind's objects.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, atomic::AtomicBool},
};

use kube::{
    Api, Resource,
    api::{ApiResource, GetParams, ListParams, ObjectMeta},
    core::Request,
};
use kube_runtime::watcher;
use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    Connection, Key, Object, Stored,
    client::{CallError, NOT_FOUND},
    entry::Entry,
    listing::ListState,
    stored::LAST_APPLIED,
};
use crate::problem::Problem;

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
    /// Its objects are reconciled one by one, and seldom read all at once. So they are kept packed.
    pub is_managed: bool,
}

impl Selection {
    pub fn config(&self) -> watcher::Config {
        let by_name = self.name.as_ref().map(|name| format!("metadata.name={name}"));
        watcher::Config {
            label_selector: self.labels.clone(),
            field_selector: by_name.or(self.fields.map(str::to_owned)),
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

type Hook<K> = Box<dyn Fn(&Key, Option<&Stored<K>>, Option<&Stored<K>>) + Send + Sync>;
type DeletionListener<K> = Box<dyn Fn(&Stored<K>) + Send + Sync>;

/// Watched objects. Unlike a reflector's store, it takes in the replies to our own writes, so a
/// reconcile never starts from an object older than the one that the last reconcile left.
pub struct Cache<K>(pub(super) Arc<Shared<K>>);

pub(super) struct Shared<K> {
    pub connection: Arc<Connection>,
    pub presence: Presence,
    pub selections: Vec<Selection>,
    /// For each selection.
    pub lists: watch::Sender<Vec<ListState>>,
    pub is_checked_by_reader: AtomicBool,
    /// As it was asked for.
    pub resource: ApiResource,
    /// The same, in the version that is served.
    pub served: Mutex<ApiResource>,
    objects: RwLock<BTreeMap<Key, Entry<K>>>,
    listeners: Mutex<Vec<Listener<K>>>,
    hooks: Mutex<Vec<Hook<K>>>,
    deletion_listeners: Mutex<Vec<DeletionListener<K>>>,
}

impl<K> Clone for Cache<K> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K: Object> Cache<K> {
    pub(crate) fn new(connection: Arc<Connection>, presence: Presence, selections: Vec<Selection>) -> Self {
        Self::of_kind(connection, ApiResource::erase::<K>(&()), presence, selections)
    }

    /// For a kind that is known only at run time, and that is read as a `K`.
    pub(crate) fn of_kind(
        connection: Arc<Connection>,
        resource: ApiResource,
        presence: Presence,
        selections: Vec<Selection>,
    ) -> Self {
        let lists = watch::Sender::new(vec![ListState::default(); selections.len()]);
        let (is_checked_by_reader, objects, listeners, hooks, deletion_listeners) = Default::default();
        Self(Arc::new(Shared {
            connection,
            presence,
            selections,
            lists,
            is_checked_by_reader,
            served: resource.clone().into(),
            resource,
            objects,
            listeners,
            hooks,
            deletion_listeners,
        }))
    }

    /// None if there is no such object. One that does not fit its type is there, but is not [`decoded`](Stored::decoded).
    pub fn get(&self, key: &Key) -> Option<Arc<Stored<K>>> {
        self.0.objects.read().get(key)?.object()
    }

    /// What `pick` makes of the objects, in the order of their keys.
    pub fn select<T>(&self, mut pick: impl FnMut(&Key, &Stored<K>) -> Option<T>) -> Vec<T> {
        self.0.objects.read().iter().filter_map(|(key, entry)| pick(key, &*entry.object()?)).collect()
    }

    /// The objects that `admit` takes, in the order of their keys.
    pub fn all(&self, admit: impl Fn(&K) -> bool) -> Vec<Arc<Stored<K>>> {
        self.0
            .objects
            .read()
            .values()
            .filter_map(Entry::object)
            .filter(|object| object.decoded().is_some_and(&admit))
            .collect()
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

    /// Calls `hook` with the object before and after every change, including those that a reply brings.
    pub(crate) fn on_set(&self, hook: impl Fn(&Key, Option<&Stored<K>>, Option<&Stored<K>>) + Send + Sync + 'static) {
        self.0.hooks.lock().push(Box::new(hook));
    }

    /// Calls `listener` with the last state of each object that the watch reports as deleted. It may only have left the selector.
    pub(crate) fn on_delete(&self, listener: impl Fn(&Stored<K>) + Send + Sync + 'static) {
        self.0.deletion_listeners.lock().push(Box::new(listener));
    }

    pub(crate) fn controller_name(&self) -> &'static str {
        self.0.connection.name
    }

    pub(super) fn is_managed(&self) -> bool {
        self.0.selections.iter().any(|selection| selection.is_managed)
    }

    pub(super) fn served(&self) -> ApiResource {
        self.0.served.lock().clone()
    }

    pub(crate) fn api(&self, namespace: Option<&str>) -> Api<Stored<K>> {
        let (client, served) = (self.0.connection.client.clone(), Some(self.served()));
        match namespace {
            Some(namespace) => Api::namespaced_with(client, namespace, &served),
            None => Api::all_with(client, &served),
        }
    }

    /// Reads the object from the API server, and brings the cache up to date with the answer.
    pub(crate) async fn read_live(&self, key: &Key) -> Result<Option<Arc<Stored<K>>>, CallError> {
        let api = self.api(key.namespace.as_deref());
        let (before, live) = (self.get(key), self.0.connection.call(api.get_opt(&key.name)).await?);
        if before.zip(live.as_ref()).is_some_and(|(before, live)| is_newer(&before, live)) {
            tracing::warn!(kind = self.0.resource.kind, object = %key, "resource versions went back, as after an etcd restore; listing again");
            self.0.connection.relist.notify_waiters();
            live.clone().into_iter().for_each(|live| self.replace(live));
        }
        // A namesake is another object, which the watch may not select.
        if live.as_ref().is_none_or(|live| self.get(key).is_some_and(|cached| cached.meta().uid != live.meta().uid)) {
            self.remove(key);
        }
        Ok(live.map(|object| self.write_through(object)))
    }

    /// Reads the whole of an object, where the watch brings only its metadata, and keeps nothing.
    pub async fn fetch<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, Problem> {
        let connection = &self.0.connection;
        let url = self.api(key.namespace.as_deref()).resource_url().to_owned();
        let call = async {
            let request = Request::new(url).get(&key.name, &GetParams::default()).map_err(kube::Error::BuildRequest)?;
            connection.client.request(request).await
        };
        match connection.call(call).await {
            Err(error) if error.is(NOT_FOUND) => {
                let expected = connection.expected.lock();
                Ok(expected
                    .get(&(self.0.resource.kind.clone(), key.clone()))
                    .and_then(|manifest| T::deserialize(manifest).ok()))
            }
            read => read.map(Some).map_err(|error| error.into_problem("get an object that it refers to")),
        }
    }

    /// The live object, with the parts that a cache drops.
    pub(crate) async fn read_whole(&self, key: &Key) -> Result<Option<Value>, CallError> {
        let api = self.0.connection.dynamic(&self.served(), key.namespace.as_deref());
        // By a list, since a watched kind can be listed and may not be open to `get`.
        let named = ListParams::default().fields(&format!("metadata.name={}", key.name));
        match self.0.connection.call(api.list(&named)).await {
            Err(error) if error.is(NOT_FOUND) => Ok(None),
            listed => Ok(listed?.items.pop().map(|live| json!(live))),
        }
    }

    /// The manifest as `kubectl apply` last sent it, with the fields that the API server has pruned.
    pub async fn last_applied(&self, key: &Key) -> Result<Option<Value>, Problem> {
        let live = self.read_whole(key).await.map_err(|error| error.into_problem("list the object"))?;
        Ok(live.and_then(|live| {
            serde_json::from_str(live.pointer("/metadata/annotations")?.get(LAST_APPLIED)?.as_str()?).ok()
        }))
    }

    /// The metadata of what the watches select, straight from the API server. It is for kinds with few objects.
    pub async fn list_live(&self) -> Result<Vec<ObjectMeta>, Problem> {
        let mut live = Vec::new();
        for selection in &self.0.selections {
            let watcher::Config { label_selector, field_selector, .. } = selection.config();
            let params = ListParams { label_selector, field_selector, ..ListParams::default() };
            let listed = self.0.connection.call(self.api(selection.namespace.as_deref()).list(&params)).await;
            let listed = listed.map_err(|error| error.into_problem("list the objects that a write depends on"))?;
            live.extend(listed.iter().map(|object| object.meta().clone()));
        }
        Ok(live)
    }

    /// Reads the whole of an object, and keeps what `K` makes of that until the object changes.
    pub async fn refresh(&self, key: &Key) -> Result<Option<Arc<Stored<K>>>, Problem> {
        let whole = self.fetch(key).await?;
        if whole.is_none() {
            self.remove(key);
        }
        Ok(whole.map(|whole| self.write_through(whole)))
    }

    /// Takes in a reply. Only the watch adds objects, since only it knows what is selected.
    pub(crate) fn write_through(&self, object: Stored<K>) -> Arc<Stored<K>> {
        let object = Arc::new(object);
        let key = Key::of(&*object);
        if self.get(&key).is_some_and(|cached| !is_newer(&cached, &object)) {
            self.set(&key, Some(&object));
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

    /// Whether this very version is cached. What [`refresh`](Self::refresh) added to it is then still true.
    pub(super) fn holds(&self, object: &Stored<K>) -> bool {
        let [uid, version] = [&object.meta().uid, &object.meta().resource_version];
        self.get(&Key::of(object))
            .is_some_and(|cached| cached.meta().uid == *uid && cached.meta().resource_version == *version)
    }

    /// Takes in a listed object whatever its version: after an etcd restore, versions go back.
    pub(crate) fn replace(&self, object: Stored<K>) {
        let object = Arc::new(object);
        let before = self.set(&Key::of(&*object), Some(&object));
        self.notify(&object, before.as_deref());
    }

    /// Takes in a watch event.
    pub(crate) fn delete(&self, last: &Stored<K>) {
        self.0.deletion_listeners.lock().iter().for_each(|listener| listener(last));
        self.remove(&Key::of(last));
    }

    pub(crate) fn remove(&self, key: &Key) {
        if let Some(object) = self.set(key, None) {
            self.notify(&object, None);
        }
    }

    /// Every change goes through here, so that the indexes never lag. Returns what was there.
    fn set(&self, key: &Key, object: Option<&Arc<Stored<K>>>) -> Option<Arc<Stored<K>>> {
        let before = match object {
            Some(object) => self.0.objects.write().insert(key.clone(), Entry::new(object, self.is_managed())),
            None => self.0.objects.write().remove(key),
        };
        let before = before.and_then(|before| before.object());
        self.0.hooks.lock().iter().for_each(|hook| hook(key, before.as_deref(), object.map(AsRef::as_ref)));
        before
    }

    /// Removes what a full list of `selection` did not hold: those deletions sent no event.
    pub(super) fn keep_only(&self, selection: &Selection, listed: &HashSet<Key>) {
        let is_gone = |key: &&Key| selection.covers(key) && !listed.contains(key);
        let gone: Vec<Key> = self.0.objects.read().keys().filter(is_gone).cloned().collect();
        for key in gone {
            self.remove(&key);
        }
    }

    fn notify(&self, object: &Stored<K>, before: Option<&Stored<K>>) {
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
