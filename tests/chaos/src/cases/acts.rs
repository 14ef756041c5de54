//! Ordinary acts that must seize, orphan and destroy nothing: each by itself, and then in a random walk.

use anyhow::{Context, ensure};
use harness::{
    json::{at, text},
    manifests::path,
};
use serde_json::{Value, json};

use super::{Case, Class};
use crate::{
    journal::Side,
    link::Snare,
    scenario::{self, LIFE, Phase, ScenarioSpec},
    test_cluster::TestCluster,
    test_run::TestRun,
};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// The kinds whose resource has tags or labels, by which a successor finds it.
const TAGGED: [&str; 5] = ["ResourceShare", "Permission", "GlobalAccelerator", "IngressClass", "Gateway"];
const UNTAGGED: [&str; 3] = ["ResourceShareAccepter", "ZonalShift", "ZonalAutoshift"];
const WALKS: u64 = 4;
const ACTS_IN_A_WALK: usize = 8;

type Act = fn(&mut TestRun<'_>) -> anyhow::Result<()>;

const ACTS: [(&str, Act); 7] = [
    ("replace", replace),
    ("replace-while-stopped", replace_while_stopped),
    ("restore", |test| restore(test, false)),
    ("restore-in-reverse", |test| restore(test, true)),
    ("restore-then-replace", |test| restore(test, true).and_then(|()| replace_while_stopped(test))),
    ("copy", copy),
    ("retain", retain),
];

pub fn cases(spec: &'static ScenarioSpec) -> Vec<Case> {
    let kind = spec.owner_kind();
    if spec.phases != LIFE || !(TAGGED.contains(&kind) || UNTAGGED.contains(&kind)) {
        return Vec::new();
    }
    let acts: Vec<_> = ACTS.into_iter().filter(|(name, _)| *name != "retain" || TAGGED.contains(&kind)).collect();
    let alone = |(name, act): (&str, Act)| {
        Case::new(spec, Class::Act, name, move |test| {
            test.begin(Phase::Update)?;
            act(test)?;
            test.rest()?;
            test.finish()
        })
    };
    let mut cases: Vec<Case> = acts.iter().copied().map(alone).collect();
    cases.push(Case::new(spec, Class::Act, "delete-at-once", delete_at_once));
    cases.extend(spec.kind.map(|_| Case::new(spec, Class::Act, "delete-crd", delete_crd)));
    for seed in 1..=WALKS {
        let acts = acts.clone();
        cases.push(Case::new(spec, Class::Walk, &format!("seed-{seed}"), move |test| walk(test, &acts, seed)));
    }
    cases
}

/// The object that has the cloud resource.
fn owner(test: &TestRun<'_>) -> anyhow::Result<Value> {
    let kind = test.scenario_spec.owner_kind();
    test.objects()?.into_iter().find(|object| text(object, "/kind") == kind).context("the object is gone")
}

fn collection(object: &Value) -> String {
    path(object).rsplit_once('/').unwrap_or_default().0.to_owned()
}

/// With neither UID nor status.
pub fn as_in_backup(mut live: Value) -> Value {
    let kept = ["name", "namespace", "labels", "annotations", "finalizers"];
    let metadata = kept.into_iter().map(|field| (field, at(&live, &format!("/metadata/{field}")).clone())).collect();
    scenario::set(&mut live, "/metadata", metadata);
    scenario::set(&mut live, "/status", json!(null));
    live
}

fn ensure_no_cloud_write(test: &TestRun<'_>, mark: usize) -> anyhow::Result<()> {
    let written = test.journal.since(mark).iter().find(|call| call.is_write() && call.side == Side::Cloud).cloned();
    ensure!(written.is_none(), "it caused {}", written.map(|call| call.target).unwrap_or_default());
    Ok(())
}

fn until_recorded(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    test.until("the record", |test| Ok(at(&owner(test)?, "/metadata/annotations/hawser.dev~1record").is_string()))?;
    test.rest().map(drop)
}

fn put_manifests(test: &TestRun<'_>) -> anyhow::Result<()> {
    test.manifests().iter().try_for_each(|manifest| test.clients.api.replace(&path(manifest), manifest).map(drop))
}

fn replace(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let mark = test.journal.mark();
    put_manifests(test)?;
    until_recorded(test)?;
    ensure_no_cloud_write(test, mark)
}

fn replace_while_stopped(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    test.replica.kill();
    put_manifests(test)?;
    test.replica.start()?;
    until_recorded(test)
}

/// The objects come back one by one, under a running controller.
fn restore(test: &mut TestRun<'_>, in_reverse: bool) -> anyhow::Result<()> {
    test.replica.kill();
    let (mut objects, mark) = (test.objects()?, test.journal.mark());
    objects.iter().try_for_each(|live| test.test_cluster.erase(live))?;
    objects.sort_by_key(|object| text(object, "/kind").to_owned());
    if in_reverse {
        objects.sort_by_key(|object| text(object, "/kind") != test.scenario_spec.owner_kind());
    }
    test.replica.start()?;
    for live in objects {
        let (api, managers) = (&test.clients.api, at(&live, "/metadata/managedFields").clone());
        api.create(&collection(&live), &as_in_backup(live.clone()))?;
        // As Velero does, so that the next apply removes the fields that it should.
        api.patch(&path(&live), &json!({ "metadata": { "managedFields": managers } }))?;
        test.resync()?;
    }
    test.rest()?;
    ensure_no_cloud_write(test, mark)
}

/// A drill: the backup is restored in a second cluster with the same credentials, and deleted there.
fn copy(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let (other, mark, live) = (TestCluster::open()?, test.journal.mark(), owner(test)?);
    let mut replica = test.replica_in(&other)?;
    other.cluster.api.create(&collection(&live), &as_in_backup(live.clone()))?;
    replica.start()?;
    test.until("the copy to say so", |_| Ok(json!(other.events()?).to_string().contains("belongs to the cluster")))?;
    other.cluster.api.delete(&path(&live))?;
    test.until("the copy to go", |_| Ok(other.cluster.api.get(&path(&live))?.is_none()))?;
    ensure_no_cloud_write(test, mark)
}

fn retain(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let (api, path) = (test.clients.api.clone(), path(&owner(test)?));
    api.patch(&path, &json!({ "metadata": { "annotations": { "hawser.dev/deletion-policy": "retain" } } }))?;
    api.delete(&path)?;
    test.until("the object to go", |_| Ok(api.get(&path)?.is_none()))?;
    apply_again(test)
}

fn apply_again(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    ensure!(test.is_served()?, "what was to be kept is no longer served");
    test.manifests().iter().try_for_each(|manifest| test.clients.apply(manifest).map(drop))?;
    until_recorded(test)
}

fn delete_crd(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    test.begin(Phase::Update)?;
    let (api, live) = (test.clients.api.clone(), owner(test)?);
    let (group, plural) = (text(&live, "/apiVersion").split('/').next().unwrap_or_default(), collection(&live));
    let name = format!("{CRDS}/{}.{group}", plural.rsplit('/').next().unwrap_or_default());
    let crd = api.delete(&name)?;
    let gone = test.until("the CRD to go", |_| Ok(api.get(&name)?.is_none()));
    test.replica.kill();
    // Later cases need it, whatever has become of this one.
    test.test_cluster.erase(&live)?;
    harness::wait::until("the CRD to go", || Ok(api.get(&name)?.is_none().then_some(())))?;
    let metadata = json!({ "name": at(&crd, "/metadata/name") });
    test.test_cluster.cluster.install_crds(&json!({ "metadata": metadata, "spec": at(&crd, "/spec") }).to_string())?;
    gone?;
    if !TAGGED.contains(&text(&live, "/kind")) {
        ensure!(test.is_served()?, "deleting the CRD took something away");
        return Ok(());
    }
    test.replica.start()?;
    apply_again(test)?;
    test.finish()
}

/// The deletion overlooks the finalizer, and lands once the first write has reached the cloud.
fn delete_at_once(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    test.begin(Phase::Create)?;
    test.arm(None, Snare::Freeze);
    test.enter(Phase::Create)?;
    ensure!(test.until_sprung()?, "the creation made no write");
    test.test_cluster.cluster.delete_despite_finalizers(&owner(test)?)?;
    test.replica.link.heal();
    test.finish()
}

fn walk(test: &mut TestRun<'_>, acts: &[(&str, Act)], seed: u64) -> anyhow::Result<()> {
    let (mut random, mut taken) = (fastrand::Rng::with_seed(seed), Vec::new());
    test.begin(Phase::Update)?;
    // The way back from an edit need not end exactly where a creation does, but the end of the walk must be clean.
    let clean = test.clean.take();
    for _ in 0..ACTS_IN_A_WALK {
        let result = if let Some((name, act)) =
            random.choice(acts).filter(|_| test.phase != Phase::Delete && random.u8(..3) > 0)
        {
            taken.push((*name).to_owned());
            act(test)
        } else {
            let next = LIFE.iter().copied().filter(|phase| *phase != test.phase).collect::<Vec<_>>();
            let (phase, is_killed) = (random.choice(next).unwrap_or(Phase::Create), random.bool());
            taken.push(format!("{phase}{}", if is_killed { " and kill" } else { "" }));
            enter(test, phase, is_killed)
        };
        result.with_context(|| format!("after {}", taken.join(", ")))?;
    }
    test.clean = clean;
    test.finish().with_context(|| format!("after {}", taken.join(", ")))
}

fn enter(test: &mut TestRun<'_>, phase: Phase, is_killed: bool) -> anyhow::Result<()> {
    if is_killed {
        test.arm(None, Snare::Freeze);
    }
    test.enter(phase)?;
    if is_killed {
        test.until_sprung()?;
        test.replica.kill();
        test.replica.start()?;
    }
    test.rest().map(drop)
}
