//! Plugs exports into the core.

use std::collections::HashMap;

use hawser_core::{
    Access, App, Cache, Effects, Key, Next, Notice, Outcome, Plan, Presence, Problem, Reconciler, Stored, Subject,
    Sweeps, Waker, conditions::Condition, digest, text,
};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{
    desired::{self, Desired, Slot},
    jq::{self, Verdict},
    plan::{self, Observed, Record, Write},
    target::{Metronome, Targets},
};
use crate::{
    ack,
    api::{CommonStatus, FieldExport, Permission, Reporting, ResourceShare, ResourceShareAccepter},
};

pub struct Sources {
    pub shares: Cache<ResourceShare>,
    pub accepters: Cache<ResourceShareAccepter>,
    pub permissions: Cache<Permission>,
}

/// Whoever uninstalls may not know whether exports were on. A role that was never granted them made none.
pub async fn wire_release(app: &mut App) {
    if app.may(&Access::to::<FieldExport>(&["list"])).await {
        app.release(Exporting::FINALIZER, Exporting::handles);
    }
}

pub fn wire(app: &mut App, Sources { shares, accepters, permissions }: &Sources, may_cross_namespaces: bool) {
    app.needs(&Access::to::<ConfigMap>(&["get", "patch"]));
    app.needs(&Access::to::<Secret>(&["get", "patch"]));
    let exports = app.watch::<FieldExport>(Presence::Shared);
    let reconciler = Exporting {
        sources: Sources { shares: shares.clone(), accepters: accepters.clone(), permissions: permissions.clone() },
        exports: exports.clone(),
        targets: Targets::new(app),
        verdicts: Mutex::default(),
        may_cross_namespaces,
    };
    let waker = app.reconcile(reconciler, &exports, &Sweeps::new(Metronome, app.settings()));
    follow(&waker, shares, &exports);
    follow(&waker, accepters, &exports);
    follow(&waker, permissions, &exports);
    // One that goes may free a key for another.
    waker.follow_with_all(&exports, |one, other| one.metadata.generation == other.metadata.generation);
}

fn follow<K: Reporting>(waker: &Waker, sources: &Cache<K>, exports: &Cache<FieldExport>) {
    let exports = exports.clone();
    waker.follow(sources, move |changed| {
        let changed = Some(Key::of(changed));
        exports.select(|key, stored| (source_key::<K>(stored.decoded()?) == changed).then(|| key.clone()))
    });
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
        None => unready(Next::Blocked, "does not exist; create it where the controller watches, or correct the name"),
        Some(Some(source)) if source.holds(ack::SYNCED).is_some() => Ok(json!(source)),
        // Every edit of the source passes through here, and that is worth no warning.
        Some(Some(source)) if source.holds(ack::TERMINAL).is_none() => {
            unready(Next::Waiting, "is not ready yet; see its status")
        }
        Some(_) => unready(Next::Blocked, "is stalled; see its status"),
    })
}

struct Exporting {
    sources: Sources,
    exports: Cache<FieldExport>,
    targets: Targets,
    /// Each export's last verdict, with the digest of its inputs. The lock also keeps jq to one child at a time.
    verdicts: Mutex<HashMap<Key, (String, Verdict)>>,
    may_cross_namespaces: bool,
}

impl Exporting {
    /// Two that wrote one key would undo each other's work for ever, so the older has it.
    fn check_slot_is_free(&self, export: &FieldExport, slot: &Slot) -> Result<(), Problem> {
        let rank = |one: &FieldExport| (one.metadata.creation_timestamp.clone(), Key::of(one));
        let is_elder = |other: &&FieldExport| {
            text::trim(&other.spec.to.name) == &*slot.object.name
                && other.metadata.deletion_timestamp.is_none()
                && rank(other) < rank(export)
                && Slot::of(other, self.may_cross_namespaces).as_ref() == Ok(slot)
        };
        let elders = self.exports.select(|key, stored| stored.decoded().filter(is_elder).map(|_| key.clone()));
        let taken = |elder| {
            Problem::terminal("KeyTaken", format!("spec.to: FieldExport {elder} writes {slot}; choose another key"))
        };
        elders.first().map(taken).map_or(Ok(()), Err)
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

impl Reconciler for Exporting {
    type Object = FieldExport;
    type Lister = Metronome;
    type Record = Record;
    type Desired = Desired;
    type Observed = Observed;
    type Step = Write;
    type Status = CommonStatus;

    const FINALIZER: &str = "finalizers.services.k8s.aws/FieldExport";
    const PEER_CONDITIONS: &[&str] = ack::CONDITIONS;
    /// Every change to the source would have to be recorded, to tell it from one to the target.
    const CAN_DRIFT: bool = false;

    fn handles(object: &Stored<FieldExport>) -> bool {
        let group = object.decoded().map(|export| text::trim(&export.spec.from.resource.group));
        group.is_some_and(|group| group.eq_ignore_ascii_case(&ResourceShare::group(&())))
    }

    fn scope(&self, _: &Subject<'_, Self>) -> Result<&'static str, Problem> {
        Ok("cluster")
    }

    fn desired(&self, subject: &Subject<'_, Self>) -> Result<Desired, Problem> {
        let (export, Sources { shares, accepters, permissions }) = (subject.object, &self.sources);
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

    async fn observe(
        &self,
        subject: &Subject<'_, Self>,
        _: &&'static str,
        desired: Option<&Desired>,
    ) -> Result<Observed, Problem> {
        let Some(desired) = desired else { return Ok(Observed { value: Ok(None), target: None }) };
        let value = self.evaluate(Key::of(subject.object), desired).await?;
        Ok(Observed { value, target: self.targets.read(&desired.slot).await? })
    }

    fn recall(&self, _: &Subject<'_, Self>, _: &Desired, (): &()) -> Option<Observed> {
        None
    }

    fn plan(&self, _: &Subject<'_, Self>, desired: &Desired, observed: &Observed) -> Plan<Write, Record> {
        plan::plan(desired, observed)
    }

    fn plan_deletion(&self, _: &Subject<'_, Self>, _: &Observed) -> Plan<Write, Record> {
        plan::plan_deletion()
    }

    fn intend(_: &Write, _: &mut Record, _: Timestamp) {}

    async fn apply(
        &self,
        _: &Subject<'_, Self>,
        _: &&'static str,
        write: &Write,
        _: &mut Effects<Record>,
    ) -> Result<(), Problem> {
        self.targets.write(write).await
    }

    fn status(&self, _: &Subject<'_, Self>, _: Option<&Desired>, _: &Observed) -> CommonStatus {
        CommonStatus::default()
    }

    fn peer_conditions(outcome: &Outcome, advisory: Option<&Notice>) -> Vec<Condition> {
        ack::conditions(outcome, advisory)
    }
}
