//! What a controller's binary watches and reconciles.

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, join_all};
use k8s_openapi::api::{core::v1::Namespace, events::v1};
use kube::api::ApiResource;
use serde_json::Value;

use super::{Settings, StepDown};
use crate::{
    check::Check,
    export::{ExportRequest, Exportable},
    kube::{Access, Cache, Connection, Key, Object, Presence, Reviewer, Selection, Source},
    problem::Problem,
    reconcile::{
        Aggregate, AggregateRunner, Engine, Job, Lister, Managed, ManagedRunner, Options, Resyncs, StatusStyle, Trigger,
    },
    resource::child::MANAGED_BY,
};

type Probe = Box<dyn Fn() -> BoxFuture<'static, Vec<Check>> + Send + Sync>;

type Exporter = Box<dyn Fn(ExportRequest) -> BoxFuture<'static, Result<Vec<Exportable>, Problem>> + Send + Sync>;
type Printer = Box<dyn Fn() -> BoxFuture<'static, anyhow::Result<Printout>> + Send + Sync>;

/// A report in both of the forms that `plan` can print.
pub struct Printout {
    pub text: String,
    pub json: Value,
    /// How many things in it `--fail-on warning` is to fail for.
    pub warnings: usize,
}

/// The watches and reconcilers of one controller.
pub struct App {
    pub(crate) settings: Settings,
    pub(crate) connection: Arc<Connection>,
    pub(crate) engine: Arc<Engine>,
    pub(crate) step_down: StepDown,
    pub(crate) sources: Vec<Arc<dyn Source>>,
    pub(crate) jobs: Vec<Arc<dyn Job>>,
    pub(crate) needs: Vec<Access>,
    pub(crate) probes: Vec<Probe>,
    pub(crate) printer: Option<Printer>,
    pub(crate) plans_everything: bool,
    pub(crate) exporters: Vec<(ApiResource, Exporter)>,
    reviewers: Vec<(String, Box<dyn Reviewer>)>,
    /// For their annotations, which hold defaults. Watched only once a namespaced kind is reconciled.
    namespaces: Option<Cache<Namespace>>,
}

impl App {
    pub(crate) async fn connect(name: &'static str, settings: Settings) -> anyhow::Result<Self> {
        let Settings { kubeconfig, call_timeout, relist_interval, .. } = &settings;
        let connection =
            Arc::new(Connection::open(name, kubeconfig.as_deref(), *call_timeout, *relist_interval).await?);
        let engine = Engine::new(Arc::clone(&connection), settings.reconcile.clone());
        let (step_down, sources, jobs, needs, probes, printer, namespaces) = Default::default();
        let (plans_everything, exporters, reviewers) = Default::default();
        Ok(Self {
            settings,
            connection,
            engine,
            step_down,
            sources,
            jobs,
            needs,
            probes,
            printer,
            plans_everything,
            exporters,
            reviewers,
            namespaces,
        })
    }

    /// As `plan` does.
    pub async fn connect_for_plan(name: &'static str, settings: &Settings) -> anyhow::Result<Self> {
        let mut settings = settings.clone();
        settings.is_plan = true;
        Self::connect(name, settings).await
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn step_down(&self) -> StepDown {
        self.step_down.clone()
    }

    /// Stays empty, but can [`fetch`](Cache::fetch) and [`patch`](Cache::patch) objects one by one.
    pub fn unwatched<K: Object>(&self) -> Cache<K> {
        Cache::new(Arc::clone(&self.connection), Presence::Required, Vec::new())
    }

    /// Watches a kind to reconcile, within `--watch-namespace` and `--watch-selectors`.
    pub fn watch<K: Object>(&mut self, presence: Presence) -> Cache<K> {
        let selected = Selection {
            labels: self.settings().selector().map(str::to_owned),
            is_foreign: presence == Presence::Shared,
            is_managed: true,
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

    /// Watches a kind that is named only at run time, in the watched namespaces, and reads it as a `K`.
    pub fn watch_kind<K: Object>(&mut self, kind: ApiResource) -> Cache<K> {
        self.watch_beside(kind, None)
    }

    /// Watches the objects that are made through [`Cache::child`].
    pub fn watch_children<K: Object>(&mut self) -> Cache<K> {
        self.needs(&Access::to::<K>(&["get", "create", "patch", "delete"]));
        self.watch_beside(ApiResource::erase::<K>(&()), Some(&format!("{MANAGED_BY}={}", self.connection.name)))
    }

    /// Only some objects have a use for such a kind, so no reconciler waits for it.
    fn watch_beside<K: Object>(&mut self, kind: ApiResource, labels: Option<&str>) -> Cache<K> {
        let select = |namespace| Selection {
            namespace,
            labels: labels.map(str::to_owned),
            is_foreign: true,
            ..Selection::default()
        };
        self.add_kind(kind, Presence::Optional, watched_namespaces(self.settings()).map(select).collect())
            .checked_by_reader()
    }

    /// Watches single objects, which a role can grant by name.
    pub fn watch_named<K: Object>(&mut self, keys: impl IntoIterator<Item = Key>) -> Cache<K> {
        let select = |Key { namespace, name }| Selection {
            namespace: namespace.as_deref().map(str::to_owned),
            name: Some(name.to_string()),
            ..Selection::default()
        };
        let selections: Vec<Selection> = keys.into_iter().map(select).collect();
        if selections.is_empty() { self.unwatched() } else { self.add_source(Presence::Required, selections) }
    }

    /// The watched namespaces. A change to one enqueues the objects in it.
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
        self.add_kind(ApiResource::erase::<K>(&()), presence, selections)
    }

    fn add_kind<K: Object>(&mut self, kind: ApiResource, presence: Presence, selections: Vec<Selection>) -> Cache<K> {
        for Selection { namespace, name, .. } in &selections {
            self.needs.push(Access::to_kind(&kind, &["list", "watch"]).within(namespace.clone(), name.clone()));
        }
        let cache = Cache::of_kind(Arc::clone(&self.connection), kind, presence, selections);
        self.sources.push(Arc::new(cache.clone()));
        cache
    }

    /// Has `doctor` check an access that neither a watch nor a reconciler implies, in each watched namespace.
    pub fn needs(&mut self, access: &Access) {
        self.needs.extend(watched_namespaces(self.settings()).map(|namespace| access.clone().within(namespace, None)));
    }

    /// The same for one object.
    pub fn needs_on(&mut self, key: &Key, access: Access) {
        self.needs.push(access.within(key.namespace.as_deref().map(str::to_owned), Some(key.name.to_string())));
    }

    /// False only if the cluster says that this is denied in a watched namespace.
    pub async fn may(&self, access: &Access) -> bool {
        let namespace = watched_namespaces(self.settings()).next().flatten();
        let denied = access.clone().within(namespace, None).denied(&self.connection).await;
        !denied.is_ok_and(|verbs| !verbs.is_empty())
    }

    /// Has `doctor` ask the cloud, once the watched kinds are listed.
    pub fn probe<F>(&mut self, probe: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = Vec<Check>> + Send + 'static,
    {
        self.probes.push(Box::new(move || Box::pin(probe())));
    }

    /// Has `plan` print this, once the watched kinds are listed, in place of any reconciler's steps.
    pub fn plan_instead<F>(&mut self, report: impl Fn() -> F + Send + Sync + 'static)
    where
        F: Future<Output = anyhow::Result<Printout>> + Send + 'static,
    {
        self.printer = Some(Box::new(move || Box::pin(report())));
    }

    /// Has `plan -f` show every object, for a flag that supposes something beyond the files.
    pub fn plan_everything(&mut self) {
        self.plans_everything = true;
    }

    /// Has `plan -f` ask `reviewer` about the manifests of `K`.
    pub fn review<K: Object>(&mut self, reviewer: impl Reviewer + 'static) {
        self.reviewers.push((K::kind(&()).into_owned(), Box::new(reviewer)));
    }

    pub(crate) fn reviewer(&self, kind: &str) -> Option<&dyn Reviewer> {
        self.reviewers.iter().find(|(its, _)| its == kind).map(|(_, reviewer)| &**reviewer)
    }

    /// Has `export` print objects of `K` for what `list` finds, once the watched kinds are listed.
    pub fn export<K: Object, F>(&mut self, list: impl Fn(ExportRequest) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Vec<Exportable>, Problem>> + Send + 'static,
    {
        self.exporters.push((ApiResource::erase::<K>(&()), Box::new(move |request| Box::pin(list(request)))));
    }

    /// For a user's objects that name none. In a pod, the context's namespace is the controller's, which is not meant.
    pub(crate) fn default_namespace(&self) -> &str {
        if self.connection.is_in_pod { "default" } else { self.connection.client.default_namespace() }
    }

    /// The resyncs of one lister. Several reconcilers may share them.
    pub fn resyncs<L: Lister>(&self, lister: L) -> Arc<Resyncs<L>> {
        Resyncs::new(lister, Arc::clone(&self.engine))
    }

    /// Runs `reconciler` over `objects`. Use the result to have other changes enqueue them too.
    pub fn manage<M: Managed>(&mut self, reconciler: M, objects: &Cache<M::Object>, options: Options<M>) -> Trigger {
        let status = (options.status != StatusStyle::NoStatus).then(Access::to_status::<M::Object>);
        let accesses = [Access::to::<M::Object>(&["get", "patch"]), Access::to::<v1::Event>(&["create"])];
        accesses.iter().chain(&status).for_each(|access| self.needs(access));
        if options.owns_cloud_resource {
            self.needs.push(Access::to_cluster_uid());
            self.needs.extend(Access::to_definition::<M::Object>());
        }
        let namespaces = M::Object::is_namespaced().then(|| self.namespaces());
        self.add_job(Arc::new(ManagedRunner::new(&self.engine, reconciler, options, objects.clone(), namespaces)))
    }

    /// Runs `reconciler` over its keys, at most once in each `debounce`. Only the result enqueues them again.
    pub fn aggregate(&mut self, reconciler: impl Aggregate, debounce: Duration) -> Trigger {
        self.add_job(Arc::new(AggregateRunner::new(&self.engine, reconciler, debounce)))
    }

    /// Lists each watched kind once. One that no reconciler has to wait for may fail.
    pub(crate) async fn load(&self) -> anyhow::Result<()> {
        join_all(self.sources.iter().map(|source| source.load())).await;
        Ok(self.sources.iter().try_for_each(|source| source.check())?)
    }

    fn add_job(&mut self, job: Arc<dyn Job>) -> Trigger {
        let trigger = Trigger(Arc::downgrade(&job));
        self.jobs.push(job);
        trigger
    }
}

/// Each watched namespace, or one `None` for all of them.
fn watched_namespaces(settings: &Settings) -> impl Iterator<Item = Option<String>> + use<> {
    let all = settings.watch_namespace.is_empty().then_some(None);
    settings.watch_namespace.clone().into_iter().map(Some).chain(all)
}
