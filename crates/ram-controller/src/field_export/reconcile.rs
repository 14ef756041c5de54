//! Plugs exports into the core.

use std::collections::HashMap;

use hawser_core::{
    Access, App, Cache, Context, Effects, Goal, Index, Key, Kind, Managed, Next, Options, Plan, Presence, Problem,
    Ready, Stored, Trigger, decoded, digest, resource::ownership, text,
};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Resource;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    desired::{self, Desired, Slot},
    jq::{self, Verdict},
    plan::{self, Observed, Write},
    target::Targets,
};
use crate::{
    ack,
    api::{FieldExport, Permission, Reporting, ResourceShare, ResourceShareAccepter},
};

#[derive(Clone)]
pub struct Sources {
    pub shares: Cache<ResourceShare>,
    pub accepters: Cache<ResourceShareAccepter>,
    pub permissions: Cache<Permission>,
}

/// Whoever uninstalls may not know whether exports were on. A role that was never granted them made none.
pub async fn kind_to_release(app: &App) -> Option<Kind> {
    app.may(&Access::to::<FieldExport>(&["list"])).await.then(|| Kind::foreign::<ExportReconciler>(is_ours))
}

pub fn wire(app: &mut App, sources: &Sources, may_cross_namespaces: bool) {
    app.needs(&Access::to::<ConfigMap>(&["get", "patch"]));
    app.needs(&Access::to::<Secret>(&["get", "patch"]));
    let exports = app.watch::<FieldExport>(Presence::Shared);
    let reconciler = ExportReconciler {
        sources: sources.clone(),
        exports: exports.clone(),
        by_slot: exports.index(move |export| Slot::of(export, may_cross_namespaces).ok().map(|slot| slot.to_string())),
        targets: Targets::new(app),
        verdicts: Mutex::default(),
        may_cross_namespaces,
    };
    // To detect drift, every change to the source would have to be recorded.
    let options =
        Options { filter: Box::new(is_ours), detects_drift: false, owns_cloud_resource: false, ..ack::options() };
    let trigger = app.manage(reconciler, &exports, options);
    watch(&trigger, &sources.shares, &exports);
    watch(&trigger, &sources.accepters, &exports);
    watch(&trigger, &sources.permissions, &exports);
    // One that goes may free a key for another.
    trigger.watch_all(&exports, |one, other| one.metadata.generation == other.metadata.generation);
}

fn is_ours(export: &Stored<FieldExport>) -> bool {
    let group = export.decoded().map(|export| text::trim(&export.spec.from.resource.group));
    group.is_some_and(|group| group.eq_ignore_ascii_case(&ResourceShare::group(&())))
}

fn watch<K: Reporting>(trigger: &Trigger, sources: &Cache<K>, exports: &Cache<FieldExport>) {
    let by_source = exports.index(|export| source_key::<K>(export).map(|key| key.to_string()));
    trigger.watch(sources, move |changed| by_source.keys(&Key::of(changed).to_string()));
}

/// None unless the export's source is a `K`. It is always in the export's own namespace.
fn source_key<K: Reporting>(export: &FieldExport) -> Option<Key> {
    let source = &export.spec.from.resource;
    let is_of_kind = text::trim(&source.kind).eq_ignore_ascii_case(&K::kind(&()));
    is_of_kind.then(|| Key::new(export.metadata.namespace.as_deref(), text::trim(&source.name)))
}

fn source_in<K: Reporting>(sources: &Cache<K>, export: &FieldExport) -> Option<Result<Value, Problem>> {
    let key = source_key::<K>(export)?;
    let unready = |next, fault| {
        Err(Problem::new(next, "SourceNotReady", format!("spec.from.resource: {} {key} {fault}", K::kind(&()))))
    };
    Some(match sources.get(&key).as_deref().map(Stored::decoded) {
        None if let Err(problem) = sources.check_listed() => Err(problem),
        None => unready(Next::Blocked, "does not exist; create it where the controller watches, or correct the name"),
        Some(Some(source)) if source.holds(ack::SYNCED).is_some() => Ok(json!(source)),
        // Every edit of the source passes through here, and that is worth no warning.
        Some(Some(source)) if source.holds(ack::TERMINAL).is_none() => {
            unready(Next::Waiting, "is not ready yet; see its status")
        }
        Some(_) => unready(Next::Blocked, "is stalled; see its status"),
    })
}

struct ExportReconciler {
    sources: Sources,
    exports: Cache<FieldExport>,
    by_slot: Index<FieldExport>,
    targets: Targets,
    /// Each export's last verdict, with the digest of its inputs. The lock also keeps jq to one child at a time.
    verdicts: Mutex<HashMap<Key, (String, Verdict)>>,
    may_cross_namespaces: bool,
}

impl ExportReconciler {
    /// Two that wrote one key would undo each other's work for ever, so the older has it.
    fn check_slot_is_free(&self, export: &FieldExport, slot: &Slot) -> Result<(), Problem> {
        let rivals = self.by_slot.get(&slot.to_string());
        let rivals = decoded(&rivals).filter(|other| other.metadata.deletion_timestamp.is_none());
        let taken = |winner| {
            Problem::terminal("KeyTaken", format!("spec.to: FieldExport {winner} writes {slot}; choose another key"))
        };
        ownership::lost_to(export, rivals, |_| false).map(taken).map_or(Ok(()), Err)
    }

    async fn evaluate(&self, key: Key, Desired { path, source, .. }: &Desired) -> Result<Verdict, Problem> {
        let (inputs, mut verdicts) = (digest(&(path, source)), self.verdicts.lock().await);
        if let Some((_, verdict)) = verdicts.get(&key).filter(|(known, _)| *known == inputs) {
            return Ok(verdict.clone());
        }
        let (path, source) = (path.clone(), source.clone());
        let ended = tokio::task::spawn_blocking(move || jq::evaluate(&path, &source)).await;
        let verdict = ended.unwrap_or_else(|error| Err(error.into()));
        let verdict = verdict.map_err(|error| Problem::retry("EvaluationFailed", format!("cannot run jq: {error}")))?;
        verdicts.retain(|key, _| self.exports.get(key).is_some());
        verdicts.insert(key, (inputs, verdict.clone()));
        Ok(verdict)
    }
}

impl Managed for ExportReconciler {
    type Object = FieldExport;
    /// An export leaves its value behind, as in ACK, so it has nothing to remember and nothing to read for a deletion.
    type Record = ();
    type Desired = Desired;
    type Observed = Option<Observed>;
    type Step = Write;

    const FINALIZER: &str = "finalizers.services.k8s.aws/FieldExport";

    async fn desired(&self, cx: &Context<'_, Self>) -> Result<Desired, Problem> {
        let (export, Sources { shares, accepters, permissions }) = (cx.object, &self.sources);
        let (path, slot) = (desired::path(&export.spec)?, Slot::of(export, self.may_cross_namespaces)?);
        self.check_slot_is_free(export, &slot)?;
        let source = source_in(shares, export)
            .or_else(|| source_in(accepters, export))
            .or_else(|| source_in(permissions, export));
        let source = source.unwrap_or_else(|| {
            let kind = text::quote(&export.spec.from.resource.kind);
            let fault =
                format!("{kind} is not a kind of RAM's; use ResourceShare, ResourceShareAccepter or Permission");
            Err(Problem::invalid("spec.from.resource.kind", fault))
        })?;
        Ok(Desired { path, source, slot })
    }

    async fn observe(&self, cx: &Context<'_, Self>, goal: Goal<'_, Desired>) -> Result<Option<Observed>, Problem> {
        let Goal::Present(desired) = goal else { return Ok(None) };
        let value = self.evaluate(Key::of(cx.object), desired).await?;
        Ok(Some(Observed { value, target: self.targets.read(&desired.slot).await? }))
    }

    fn plan(_: &Context<'_, Self>, goal: Goal<'_, Desired>, observed: &Option<Observed>) -> Plan<Write> {
        match goal.desired().zip(observed.as_ref()) {
            Some((desired, observed)) => plan::plan(desired, observed),
            None => Plan::new((), Ok(Ready::new("Released", "the value stays where it is"))),
        }
    }

    async fn apply(&self, _: &Context<'_, Self>, write: &Write, _: &mut Effects<()>) -> Result<(), Problem> {
        self.targets.write(write).await
    }
}
