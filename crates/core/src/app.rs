//! What a controller's binary is made of.

use std::sync::Arc;

use futures::future::BoxFuture;
use k8s_openapi::{
    api::{core::v1::Namespace, events::v1::Event},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::Client;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    sync::{Notify, RwLock},
    time::Instant,
};

use crate::{
    Access, Cache, Finding, Key, Object, Presence, Printout, Reconciler, Settings, Stored, Sweeps, Waker,
    command::{self, Removal},
    kubernetes::Clients,
    lifecycle::{Job, Runner},
    watch::Selection,
};

/// One of Hawser's binaries. Pass it to [`main`](crate::main).
pub trait Controller {
    const NAME: &str;
    const VERSION: &str;
    const ABOUT: &str;
    const PEER: Option<Peer> = None;

    /// Its flags beyond the common ones.
    type Flags: clap::Args;

    /// Gives the common flags a peer's names and defaults.
    fn adapt(command: clap::Command) -> clap::Command {
        command
    }

    fn crds() -> Vec<CustomResourceDefinition>;

    /// Refuses flags that contradict each other, before anything is contacted.
    fn validate(flags: &Self::Flags, settings: &Settings) -> anyhow::Result<()>;

    /// Says what is watched and what reconciles it. `run` and `plan` share the result.
    fn wire(flags: Self::Flags, app: &mut App) -> impl Future<Output = anyhow::Result<()>>;

    /// Says what `release` takes off: [finalizers](App::release), and reconcilers to run until they rest.
    fn wire_release(flags: Self::Flags, app: &mut App) -> impl Future<Output = anyhow::Result<()>>;
}

/// A controller that would fight this one, as it shows in a Deployment.
#[derive(Clone, Copy)]
pub struct Peer {
    pub name: &'static str,
    /// Part of its image's name.
    pub image: &'static str,
    /// One of these is in its arguments, if it takes one to make it a rival.
    pub settings: &'static [&'static str],
    /// The namespace and name of each Lease that it may hold. It may run where no Deployment shows it.
    pub leases: &'static [(&'static str, &'static str)],
    pub fix: &'static str,
}

type Probe = Box<dyn Fn() -> BoxFuture<'static, Vec<(String, Finding)>> + Send + Sync>;

type Report = Box<dyn Fn() -> BoxFuture<'static, anyhow::Result<Printout>> + Send + Sync>;

/// What all parts of a running controller share.
pub(crate) struct Process {
    pub name: &'static str,
    /// Tells this replica from the others, and from an earlier process in the same pod.
    pub instance: String,
    pub client: Client,
    pub lease_client: Client,
    pub settings: Settings,
    /// When the right to write runs out, if it rests on a Lease.
    pub term_end: Mutex<Option<Instant>>,
    /// Shared by the passes under way, and held alone while a leader that stepped down stands by.
    pub turn: RwLock<()>,
    pub step_down: StepDown,
}

/// Lets a leader that can't do its job make way for a replica that may.
#[derive(Clone, Default)]
pub struct StepDown(pub(crate) Arc<Notify>);

impl StepDown {
    /// Finishes the passes under way, releases the Lease and stands by. Without a Lease it does nothing.
    pub fn request(&self) {
        self.0.notify_waiters();
    }
}

impl Process {
    pub fn new(name: &'static str, clients: Clients, settings: Settings) -> Arc<Self> {
        let host: String = std::env::var("HOSTNAME").unwrap_or_else(|_| name.to_owned()).chars().take(63).collect();
        let instance = format!("{host}_{:08x}", fastrand::u32(..));
        let (term_end, turn, step_down) = Default::default();
        let Clients { main: client, lease: lease_client } = clients;
        Arc::new(Self { name, instance, client, lease_client, settings, term_end, turn, step_down })
    }

    pub fn may_write(&self) -> bool {
        self.term_end.lock().is_none_or(|end| Instant::now() < end)
    }

    /// A process whose calls to Kubernetes never return.
    #[cfg(test)]
    pub fn offline(flags: &[&str]) -> Arc<Self> {
        type Reply = Result<http::Response<kube::client::Body>, tower::BoxError>;
        let client = Client::new(tower::service_fn(|_| std::future::pending::<Reply>()), "default");
        Self::new("test", Clients { lease: client.clone(), main: client }, crate::settings::from_flags(flags))
    }
}

/// The watches and reconcilers of one controller.
pub struct App {
    pub(crate) process: Arc<Process>,
    pub(crate) sources: Vec<Arc<dyn Source>>,
    pub(crate) jobs: Vec<Arc<dyn Job>>,
    pub(crate) needs: Vec<Access>,
    pub(crate) probes: Vec<Probe>,
    pub(crate) removals: Vec<Removal>,
    pub(crate) report: Option<Report>,
    /// For their annotations, which hold defaults. Watched only once a namespaced kind is reconciled.
    namespaces: Option<Cache<Namespace>>,
}

impl App {
    pub(crate) fn new(process: Arc<Process>) -> Self {
        let (sources, jobs, needs, probes, removals, report, namespaces) = Default::default();
        Self { process, sources, jobs, needs, probes, removals, report, namespaces }
    }

    pub fn settings(&self) -> &Settings {
        &self.process.settings
    }

    pub fn step_down(&self) -> StepDown {
        self.process.step_down.clone()
    }

    /// Stays empty, but can [`fetch`](Cache::fetch) and [`patch`](Cache::patch) objects one by one.
    pub fn unwatched<K: Object>(&self) -> Cache<K> {
        Cache::new(Arc::clone(&self.process), Presence::Required, Vec::new())
    }

    /// Holds one object that Kubernetes does not, as the subject for what many objects decide together.
    pub fn stand_in<K: Object>(&self, object: K) -> Cache<K> {
        let cache = self.unwatched();
        cache.replace(Stored::Decoded(object));
        cache
    }

    /// Watches a kind to reconcile, within `--watch-namespace` and `--watch-selectors`.
    pub fn watch<K: Object>(&mut self, presence: Presence) -> Cache<K> {
        let selected = Selection {
            labels: self.settings().selector().map(str::to_owned),
            is_foreign: presence == Presence::Shared,
            ..Selection::default()
        };
        let selections =
            watched_namespaces(self.settings()).map(|namespace| Selection { namespace, ..selected.clone() });
        self.add_source(presence, if K::is_namespaced() { selections.collect() } else { vec![selected.clone()] })
    }

    /// Watches a kind that is only read, in the whole cluster. `fields` is a field selector.
    pub fn watch_related<K: Object>(&mut self, presence: Presence, fields: Option<&'static str>) -> Cache<K> {
        self.add_source(presence, vec![Selection { fields, is_foreign: true, ..Selection::default() }])
    }

    /// The same, by a label selector.
    pub fn watch_labelled<K: Object>(&mut self, labels: &str) -> Cache<K> {
        let selection = Selection { labels: Some(labels.to_owned()), is_foreign: true, ..Selection::default() };
        self.add_source(Presence::Required, vec![selection])
    }

    /// Watches single objects, which a role can grant by name.
    pub fn watch_named<K: Object>(&mut self, keys: impl IntoIterator<Item = Key>) -> Cache<K> {
        let select = |Key { namespace, name }| Selection {
            namespace: namespace.as_deref().map(str::to_owned),
            name: Some(name.to_string()),
            ..Selection::default()
        };
        self.add_source(Presence::Required, keys.into_iter().map(select).collect())
    }

    /// The watched namespaces. A change to one wakes the objects in it.
    pub fn namespaces(&mut self) -> Cache<Namespace> {
        let namespaces = self.namespaces.take().unwrap_or_else(|| {
            let selections = watched_namespaces(self.settings()).map(|name| Selection { name, ..Selection::default() });
            let namespaces = self.add_source(Presence::Required, selections.collect());
            let reads =
                watched_namespaces(self.settings()).map(|name| Access::to::<Namespace>(&["get"]).within(None, name));
            self.needs.extend(reads);
            namespaces
        });
        self.namespaces.insert(namespaces).clone()
    }

    fn add_source<K: Object>(&mut self, presence: Presence, selections: Vec<Selection>) -> Cache<K> {
        for Selection { namespace, name, .. } in &selections {
            self.needs.push(Access::to::<K>(&["list", "watch"]).within(namespace.clone(), name.clone()));
        }
        let cache = Cache::new(Arc::clone(&self.process), presence, selections);
        self.sources.push(Arc::new(cache.clone()));
        cache
    }

    /// Has `doctor` check an access that neither a watch nor a reconciler implies, in each watched namespace.
    pub fn needs(&mut self, access: &Access) {
        self.needs.extend(watched_namespaces(self.settings()).map(|namespace| access.clone().within(namespace, None)));
    }

    /// False only if the cluster says that this is denied in a watched namespace.
    pub async fn may(&self, access: &Access) -> bool {
        let namespace = watched_namespaces(self.settings()).next().flatten();
        let denied = access.clone().within(namespace, None).denied(&self.process).await;
        !denied.is_ok_and(|verbs| !verbs.is_empty())
    }

    /// Has `doctor` ask the cloud, once the watched kinds are listed. Each finding comes with its subject.
    pub fn probe<F>(&mut self, probe: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Vec<(String, Finding)>> + Send + 'static,
    {
        self.probes.push(Box::new(move || Box::pin(probe())));
    }

    /// Has `plan` print this, once the watched kinds are listed, in place of any reconciler's steps.
    pub fn plan_instead<F>(&mut self, report: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = anyhow::Result<Printout>> + Send + 'static,
    {
        self.report = Some(Box::new(move || Box::pin(report())));
    }

    /// Has `release` take this finalizer off the watched objects of a kind that are `ours`.
    pub fn release<K: Object>(&mut self, finalizer: &'static str, ours: fn(&Stored<K>) -> bool) {
        let objects = self.watch::<K>(Presence::Shared);
        self.removals.push(command::removal(objects, finalizer, ours));
    }

    /// Runs `reconciler` over the `objects` that it handles.
    pub fn reconcile<R: Reconciler>(
        &mut self,
        reconciler: R,
        objects: &Cache<R::Object>,
        sweeps: &Arc<Sweeps<R::Lister>>,
    ) -> Waker {
        if R::IS_STORED {
            let status = R::HAS_STATUS.then(Access::to_status::<R::Object>);
            let accesses = [Access::to::<R::Object>(&["get", "patch"]), Access::to::<Event>(&["create"])];
            accesses.iter().chain(&status).for_each(|access| self.needs(access));
        }
        let namespaces = (R::IS_STORED && R::Object::is_namespaced()).then(|| self.namespaces());
        let process = Arc::clone(&self.process);
        let runner = Runner::new(process, reconciler, objects.clone(), namespaces, Arc::clone(sweeps));
        let waker = runner.waker();
        self.jobs.push(runner);
        waker
    }
}

/// Each watched namespace, or one `None` for all of them.
fn watched_namespaces(settings: &Settings) -> impl Iterator<Item = Option<String>> + use<> {
    let all = settings.watch_namespace.is_empty().then_some(None);
    settings.watch_namespace.clone().into_iter().map(Some).chain(all)
}

/// A [`Cache`] of any kind, as the commands see it.
pub(crate) trait Source: Send + Sync {
    fn kind(&self) -> String;
    fn api_version(&self) -> String;
    fn is_listed(&self) -> bool;
    fn listed(&self) -> BoxFuture<'_, ()>;
    fn follow(&self) -> BoxFuture<'_, ()>;
    fn relist(&self) -> BoxFuture<'_, ()>;
    fn load(&self) -> BoxFuture<'_, anyhow::Result<()>>;
    fn overlay(&self, manifest: Value) -> BoxFuture<'_, anyhow::Result<Option<Key>>>;
    fn count(&self) -> usize;
}

impl<K: Object> Source for Cache<K> {
    fn kind(&self) -> String {
        K::kind(&()).into_owned()
    }

    fn api_version(&self) -> String {
        K::api_version(&()).into_owned()
    }

    fn is_listed(&self) -> bool {
        Cache::is_listed(self)
    }

    fn listed(&self) -> BoxFuture<'_, ()> {
        Box::pin(Cache::listed(self))
    }

    fn follow(&self) -> BoxFuture<'_, ()> {
        Box::pin(Cache::follow(self))
    }

    fn relist(&self) -> BoxFuture<'_, ()> {
        Box::pin(Cache::relist(self))
    }

    fn load(&self) -> BoxFuture<'_, anyhow::Result<()>> {
        Box::pin(Cache::load(self))
    }

    fn overlay(&self, manifest: Value) -> BoxFuture<'_, anyhow::Result<Option<Key>>> {
        Box::pin(Cache::overlay(self, manifest))
    }

    fn count(&self) -> usize {
        self.select(|_, _| Some(())).len()
    }
}
