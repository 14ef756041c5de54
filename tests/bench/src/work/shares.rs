//! Shares from nothing, against a loop that sends only what the rules call for.

use std::time::{Duration, Instant};

use anyhow::Context;
use bench::{Controller::Ram, Options};
use harness::{
    Api, REGION,
    json::{items, text},
};
use serde_json::{Value, json};

use super::{Cost, rest};
use crate::{
    figure::{Figure, Unit, show},
    load::{self, Watch, has_condition, progress, version},
    objects::{self, ACCOUNT, SHARES},
    running::Running,
    test_run::TestRun,
};

/// ACK sets this too.
const SYNCED: &str = "ACK.ResourceSynced";

pub fn measure(options: &Options, count: usize, figures: &mut Vec<Figure>) -> anyhow::Result<Cost> {
    progress(format_args!("{count} shares: the baseline"));
    let baseline = baseline(&TestRun::new(options, &[Ram])?, count)?;

    progress(format_args!("{count} shares: from nothing"));
    let test = TestRun::new(options, &[Ram])?;
    let (mut process, time) = converge(&test, count)?;
    let (cpu, peak, mut calls) = (process.cpu()?, process.peak()?, test.calls());
    let (cloud_calls, writes) = (calls.until_silent()?.len(), test.kubernetes_writes()?);
    let figure = Figure::against_baseline(format!("{count} shares from nothing: time"), time, baseline, 1.5);
    figures.push(figure.noting(format_args!("{} of CPU, {cloud_calls} calls, {writes} Kubernetes writes", show(cpu))));
    process.stop()?;

    let mut later = Vec::new();
    let peak = rest::measure(&test, calls, count, &mut later).map(|at_rest| at_rest.max(peak));
    let name = format!("{count} shares: peak, with resyncs and relists");
    figures.extend(peak.iter().map(|peak| Figure::at_most(&name, *peak, 60.0, Unit::Mebibytes)));
    figures.append(&mut later);
    Ok(Cost { time: Some(time), cpu, peak: peak? })
}

/// Stores the objects, starts the controller, and returns how long it took until all were synced.
pub fn converge(test: &TestRun<'_>, count: usize) -> anyhow::Result<(Running, Duration)> {
    let synced = store(test, count)?;
    let mut process = test.run(Ram, &[])?;
    let time = synced.until(count, || process.check())? - process.started;
    Ok((process, time))
}

fn store(TestRun { cluster, .. }: &TestRun<'_>, count: usize) -> anyhow::Result<Watch> {
    load::create(&cluster.api, SHARES, count, objects::share)?;
    Watch::new(&cluster.api, SHARES, |share| has_condition(share, SYNCED))
}

/// For each share: five cloud calls, and three writes to Kubernetes.
fn baseline(test: &TestRun<'_>, count: usize) -> anyhow::Result<Duration> {
    let (synced, api) = (store(test, count)?, test.api_as(Ram)?);
    let began = Instant::now();
    let list = api.get(SHARES)?.context("the shares are gone")?;
    let created = load::each(items(&list, "/items").iter(), |object| {
        let (claimed, arn) = create(test, &api, object)?;
        Ok((claim(&api, SHARES, &claimed, &arn)?, arn))
    })?;
    load::each(created.iter(), |(object, arn)| report(test, &api, object, arn))?;
    Ok(synced.until(count, || Ok(()))? - began)
}

/// Looks for an earlier create, stores the finalizer, and creates. Returns the object and the ARN.
pub fn create(test: &TestRun<'_>, api: &Api, object: &Value) -> anyhow::Result<(Value, String)> {
    let (name, id) = (text(object, "/metadata/name"), text(object, "/metadata/uid"));
    let by_id = json!([{ "tagKey": "hawser.dev/id", "tagValues": [id] }]);
    test.ram("GetResourceShares", &json!({ "resourceOwner": "SELF", "tagFilters": by_id }))?;
    let claimed = claim(api, SHARES, object, "")?;
    let input = json!({
        "name": name,
        "principals": items(object, "/spec/principals"),
        "resourceArns": items(object, "/spec/resourceARNs"),
        "tags": [{ "key": "hawser.dev/id", "value": id }],
        "clientToken": id,
    });
    Ok((claimed, text(&test.ram("CreateResourceShare", &input)?, "/resourceShare/resourceShareArn").to_owned()))
}

/// Stores a finalizer, the id and `record`.
pub fn claim(api: &Api, collection: &str, object: &Value, record: &str) -> anyhow::Result<Value> {
    let annotations = json!({ "hawser.dev/id": text(object, "/metadata/uid"), "hawser.dev/record": record });
    let metadata =
        json!({ "resourceVersion": version(object), "finalizers": ["hawser.dev/floor"], "annotations": annotations });
    api.patch(&format!("{collection}/{}", text(object, "/metadata/name")), &json!({ "metadata": metadata }))
}

/// Reads the share until it has settled, and writes the status that the CRD describes.
fn report(test: &TestRun<'_>, api: &Api, object: &Value, arn: &str) -> anyhow::Result<()> {
    harness::wait::until("a share to settle", || {
        let listed = test.ram("GetResourceShares", &json!({ "resourceOwner": "SELF", "resourceShareArns": [arn] }))?;
        Ok((text(&listed, "/resourceShares/0/status") == "ACTIVE").then_some(()))
    })?;
    let mut associations = Vec::new();
    for type_ in ["PRINCIPAL", "RESOURCE"] {
        let input = json!({ "associationType": type_, "resourceShareArns": [arn] });
        let listed = test.ram("GetResourceShareAssociations", &input)?;
        let describe =
            |one| json!({ "type": type_, "entity": text(one, "/associatedEntity"), "status": text(one, "/status") });
        associations.extend(items(&listed, "/resourceShareAssociations").iter().map(describe));
    }
    let time = text(object, "/metadata/creationTimestamp");
    let condition = |type_| json!({ "type": type_, "status": "True", "reason": "Synced", "lastTransitionTime": time });
    let status = json!({
        "ackResourceMetadata": { "arn": arn, "ownerAccountID": ACCOUNT, "region": REGION },
        "conditions": (["Ready", SYNCED].map(condition)),
        "observedGeneration": 1,
        "status": "ACTIVE",
        "owningAccountID": ACCOUNT,
        "creationTime": time,
        "lastUpdatedTime": time,
        "associations": associations,
    });
    let patch = json!({ "metadata": { "resourceVersion": version(object) }, "status": status });
    api.patch(&format!("{SHARES}/{}/status", text(object, "/metadata/name")), &patch).map(drop)
}
