//! A managed kind, its cloud and its API server, all in memory.

use std::{fmt, sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    Cache, Context, Effects, ErrorClass, Goal, Key, Managed, Options, Plan, Presence, Problem, Ready, Step,
    cloud::CloudError,
    conditions::{CommonStatus, Condition, Truth},
    kube::fake::FakeApi,
    reconcile::{Engine, Job, ManagedRunner, fixtures},
    resource::ownership::Ownership,
};

pub const NAME: &str = "data";

#[derive(Clone, Debug, kube::CustomResource, Serialize, Deserialize)]
#[kube(group = "example.test", version = "v1", kind = "Volume", status = "CommonStatus", schema = "disabled")]
pub struct VolumeSpec {
    size: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    created_at: Option<Timestamp>,
}

#[derive(Default)]
pub struct Cloud {
    pub size: Option<u32>,
    pub is_down: bool,
    /// How the next writes fail.
    pub failure: Option<Failure>,
    pub reads: usize,
    /// Each write that was sent, with the object as the API server had it at that moment.
    pub writes: Vec<(String, Value)>,
    /// When the last write ended.
    pub ended_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{self:?}")]
pub enum Failure {
    Lost,
    Throttled,
    Invalid,
}

impl CloudError for Failure {
    fn operation(&self) -> &'static str {
        "Write"
    }

    fn class(&self) -> ErrorClass {
        if *self == Self::Lost { ErrorClass::Unreachable } else { ErrorClass::Throttled }
    }

    fn may_have_happened(&self) -> bool {
        *self == Self::Lost
    }

    fn fix(&self) -> Option<String> {
        None
    }
}

#[derive(Debug)]
pub enum Write {
    Create(u32),
    Resize(u32),
    Delete,
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl Step<Record> for Write {
    fn operation(&self) -> &'static str {
        "Write"
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        if let Self::Create(_) = self {
            record.created_at = Some(now);
        }
    }
}

pub struct Volumes(Arc<Mutex<Cloud>>, FakeApi);

impl Managed for Volumes {
    type Object = Volume;
    type Record = Record;
    type Desired = u32;
    type Observed = Option<u32>;
    type Step = Write;

    const FINALIZER: &str = "example.test/volume";

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<u32, Problem> {
        Some(cx.object.spec.size)
            .filter(|size| *size > 0)
            .ok_or_else(|| Problem::invalid("spec.size", "make it positive"))
    }

    async fn observe(&self, _: &Context<'_, Self>, _: Goal<'_, u32>) -> Result<Option<u32>, Problem> {
        let mut cloud = self.0.lock();
        cloud.reads += 1;
        if cloud.is_down { Err(Failure::Lost.into()) } else { Ok(cloud.size) }
    }

    fn plan(cx: &Context<'_, Self>, goal: Goal<'_, u32>, size: &Option<u32>) -> Plan<Write, Record> {
        let record = Record { created_at: cx.record.created_at.filter(|_| size.is_none()) };
        let step = match (goal, *size) {
            (Goal::Present(wanted), None) => Some(Write::Create(*wanted)),
            (Goal::Present(wanted), Some(size)) => (size != *wanted).then_some(Write::Resize(*wanted)),
            (Goal::Deleted, size) => {
                let ownership = match size {
                    Some(size) => Ownership::Ours(size),
                    None if cx.clock.is_pending(record.created_at) => {
                        Ownership::Unknown(Problem::waiting("Pending", "wait"))
                    }
                    None => Ownership::Absent,
                };
                return Plan::deletion(record, ownership, |_, plan| plan.steps.push(Write::Delete));
            }
        };
        let outcome =
            if step.is_some() { Err(Problem::waiting("Working", "wait")) } else { Ok(Ready::new("Synced", "done")) };
        let mut plan = Plan::new(record, outcome).with_steps(step);
        plan.report.conditions.push(Condition::new("Accepted", Truth::True, "Accepted", "the spec is valid"));
        plan
    }

    async fn apply(&self, _: &Context<'_, Self>, write: &Write, effects: &mut Effects<Record>) -> Result<(), Problem> {
        let mut cloud = self.0.lock();
        cloud.writes.push((write.to_string(), self.1.0.lock().objects[NAME].clone()));
        cloud.ended_at = Timestamp::now();
        if let Some(failure) = cloud.failure {
            effects.undo_if_refused(&failure);
            return Err(if failure == Failure::Invalid { failure.into_terminal("change it") } else { failure.into() });
        }
        cloud.size = if let Write::Create(size) | Write::Resize(size) = write { Some(*size) } else { None };
        Ok(())
    }
}

pub struct World {
    pub api: FakeApi,
    pub cloud: Arc<Mutex<Cloud>>,
    cache: Cache<Volume>,
}

impl World {
    pub fn start(flags: &[&str], options: Options<Volumes>) -> Self {
        let (api, cloud) = (FakeApi::default(), Arc::<Mutex<Cloud>>::default());
        let engine = Engine::new(api.connect(), fixtures::flags(flags));
        let cache = Cache::new(api.connect(), Presence::Required, Vec::new());
        let volumes = Volumes(Arc::clone(&cloud), api.clone());
        let job: Arc<dyn Job> = Arc::new(ManagedRunner::new(&engine, volumes, options, cache.clone(), None));
        tokio::spawn(job.run(CancellationToken::new()));
        Self { api, cloud, cache }
    }

    /// A converged object of size 1, with no write or Event on record.
    pub async fn settled() -> Self {
        let world = Self::start(&[], Options::default());
        world.edit(json!({ "spec": { "size": 1 } }), 10).await;
        assert_eq!(world.reason(), "Synced");
        world.cloud.lock().writes.clear();
        let mut store = world.api.0.lock();
        (store.patches, store.events) = Default::default();
        drop(store);
        world
    }

    /// Edits the object, delivers the watch event, and lets so many seconds of the paused clock go by.
    pub async fn edit(&self, patch: Value, seconds: u64) {
        let object = self.api.0.lock().merge(NAME, &patch);
        self.cache.replace(serde_json::from_value(object).unwrap());
        self.wait(seconds).await;
    }

    pub async fn annotate(&self, key: &str, value: &str) {
        self.edit(json!({ "metadata": { "annotations": { key: value } } }), 10).await;
    }

    pub async fn delete(&self) {
        self.edit(json!({ "metadata": { "deletionTimestamp": "2026-01-01T00:00:00Z" } }), 10).await;
    }

    pub async fn wait(&self, seconds: u64) {
        tokio::time::sleep(Duration::from_secs(seconds) + Duration::from_millis(1)).await;
    }

    pub fn object(&self) -> Value {
        self.api.0.lock().objects.get(NAME).cloned().unwrap_or_default()
    }

    pub fn reason(&self) -> Value {
        self.object()["status"]["conditions"][0]["reason"].take()
    }

    pub fn created_at(&self) -> Option<Timestamp> {
        crate::record::record_of::<Record, _>(&*self.cache.get(&Key::new(None, NAME))?)?.created_at
    }

    pub fn writes(&self) -> Vec<String> {
        self.cloud.lock().writes.iter().map(|(write, _)| write.clone()).collect()
    }

    pub fn events(&self) -> Vec<String> {
        self.api.0.lock().events.clone()
    }
}
