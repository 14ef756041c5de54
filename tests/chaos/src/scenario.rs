//! The life of one kind's object, as every case tells it.

use std::{collections::BTreeSet, sync::Arc};

use harness::{Api, Cloud, manifests::path};
use serde_json::{Value, json};

use crate::{journal::Side, oracle::Resource};

pub const NAMESPACE: &str = "shop";
/// The name of the object that a scenario is about.
pub const MAIN: &str = "main";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Create,
    Update,
    Engage,
    Release,
    /// It ends where the scenario began.
    Delete,
}

impl std::fmt::Display for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub const LIFE: &[Phase] = &[Phase::Create, Phase::Update, Phase::Delete];

/// How things stand after a phase.
#[derive(Default)]
pub struct ExpectedState {
    pub objects: Vec<Value>,
    /// All that the resources must then [serve](Resource::serves).
    pub wants: BTreeSet<String>,
}

impl ExpectedState {
    pub fn new<S: ToString>(objects: impl IntoIterator<Item = Value>, wants: impl IntoIterator<Item = S>) -> Self {
        Self { objects: objects.into_iter().collect(), wants: wants.into_iter().map(|fact| fact.to_string()).collect() }
    }
}

/// A valid object to try odd values on, then what it takes for them to reach the controller.
pub type Sample = Vec<Value>;

pub trait Scenario: Send + Sync {
    fn expected(&self, phase: Phase) -> ExpectedState;

    /// Makes the changes of a phase that are not in a manifest. It may be called twice.
    fn trigger(&self, _act: Phase) -> anyhow::Result<()> {
        Ok(())
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>>;

    /// Where the resources are.
    fn side(&self) -> Side {
        Side::Cloud
    }

    /// Named `name`, and contending with no other object. Together they should have every field.
    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>>;

    /// What the controller needs to reach the cloud at `url`, beyond the AWS SDK's variables.
    fn environment(&self, _url: &str) -> anyhow::Result<Vec<(&'static str, String)>> {
        Ok(Vec::new())
    }

    /// Any that not every scenario has.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    /// Has the last word on a case.
    fn close(&self) -> anyhow::Result<()> {
        Ok(())
    }
}

#[derive(Clone)]
pub struct Clients {
    pub api: Api,
    pub cloud: Arc<Cloud>,
}

impl Clients {
    pub fn truth(&self) -> anyhow::Result<Value> {
        self.cloud.inspect("truth")
    }

    pub fn apply(&self, manifest: &Value) -> anyhow::Result<Value> {
        self.api.apply(&path(manifest), manifest, true)
    }
}

/// What is known of a scenario before it is set up.
pub struct ScenarioSpec {
    /// The controller's short name, then the scenario's.
    pub name: &'static str,
    pub controller: &'static ControllerUnderTest,
    pub account: &'static str,
    pub phases: &'static [Phase],
    /// The kind whose schema gives boundary values.
    pub kind: Option<&'static str>,
    /// Each with the kind that it stands on.
    pub annotations: fn() -> Vec<(&'static str, String)>,
    pub set_up: fn(Clients) -> anyhow::Result<Arc<dyn Scenario>>,
}

impl ScenarioSpec {
    /// The kind that has the cloud resource.
    pub fn owner_kind(&self) -> &'static str {
        self.kind.unwrap_or(if self.name == "alb/gateway" { "Gateway" } else { "IngressClass" })
    }

    pub fn before(&self, phase: Phase) -> Phase {
        self.phases.iter().copied().take_while(|earlier| *earlier != phase).last().unwrap_or(Phase::Delete)
    }

    /// The phase after the creation.
    pub fn second(&self) -> Phase {
        self.phases.get(1).copied().unwrap_or(Phase::Delete)
    }
}

/// How to run one controller.
pub struct ControllerUnderTest {
    pub binary: &'static str,
    /// The simulator's name for its main service.
    pub service: &'static str,
    /// How the names of its files in `deploy/iam` begin, if it is for AWS.
    pub policies: Option<&'static str>,
    /// The chart's, as JSON.
    pub values: &'static str,
    pub environment: &'static [(&'static str, &'static str)],
    /// The API version and kind of all that its scenarios leave in a cluster.
    pub kinds: &'static [(&'static str, &'static str)],
}

/// The annotations that every controller reads on its own objects.
pub fn controls(kind: &'static str) -> Vec<(&'static str, String)> {
    let names = ["paused", "drift", "deletion-policy", "reconcile-at", "claim", "id", "record"];
    names.map(|name| (kind, format!("hawser.dev/{name}"))).into()
}

pub fn manifest(api_version: &str, kind: &str, name: &str, spec: &Value) -> Value {
    let metadata = json!({ "name": name, "namespace": is_namespaced(kind).then_some(NAMESPACE) });
    json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec })
}

fn is_namespaced(kind: &str) -> bool {
    !kind.starts_with("Zonal")
}

/// Sets what `pointer` names, and makes the objects and one-item lists on the way to it.
pub fn set(document: &mut Value, pointer: &str, value: Value) {
    let Some(rest) = pointer.strip_prefix('/') else { return *document = value };
    let (step, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let index = step.parse::<usize>().ok();
    match (document, index) {
        (Value::Array(items), Some(index)) => {
            items.resize(items.len().max(index + 1), Value::Null);
            items.iter_mut().skip(index).take(1).for_each(|item| set(item, rest, value.clone()));
        }
        (Value::Object(fields), None) => set(fields.entry(step.replace("~1", "/")).or_insert(Value::Null), rest, value),
        (other, _) => {
            *other = if index.is_some() { json!([]) } else { json!({}) };
            set(other, pointer, value);
        }
    }
}
