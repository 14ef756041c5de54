//! Odd values in each field and annotation, beside an object that must go on converging.

mod values;

use std::fs;

use anyhow::{Context, ensure};
use harness::{
    Refusal,
    json::{at, items, text},
    paths,
};
use serde_json::{Value, json};

use super::{Case, Class};
use crate::{
    scenario::{self, Sample, ScenarioSpec},
    snapshot::is_current,
    test_run::TestRun,
};

/// Any other value makes the export another controller's, which gets no verdict from ours.
const ADDRESSEE: &str = "/spec/from/resource/group";

pub fn cases(scenario_spec: &'static ScenarioSpec) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut add = |name: String, kind: &'static str, pointer: String, values: Vec<Value>| {
        cases.push(Case::new(scenario_spec, Class::Boundary, &name, move |test| play(test, kind, &pointer, &values)));
    };
    if let Some(kind) = scenario_spec.kind {
        let fields = values::of_schema("/spec", at(&schema(scenario_spec, kind)?, "/properties/spec"));
        for (pointer, values) in fields.into_iter().filter(|(pointer, _)| pointer != ADDRESSEE) {
            add(pointer.trim_start_matches('/').replace("/0", "[]").replace('/', "."), kind, pointer, values);
        }
    }
    for (kind, key) in (scenario_spec.annotations)() {
        let pointer = format!("/metadata/annotations/{}", key.replace('/', "~1"));
        add(format!("{kind}:{key}"), kind, pointer, values::of_annotation());
    }
    Ok(cases)
}

fn schema(scenario_spec: &ScenarioSpec, kind: &str) -> anyhow::Result<Value> {
    let mut crds = Vec::<Value>::new();
    for file in [paths::crds(scenario_spec.controller.binary), paths::repository("deploy/shared-crds/ack.yaml")] {
        crds.extend(serde_saphyr::from_multiple::<Value>(&fs::read_to_string(file)?)?);
    }
    let crd =
        crds.iter().find(|crd| text(crd, "/spec/names/kind") == kind).with_context(|| format!("no CRD for {kind}"))?;
    Ok(at(crd, "/spec/versions/0/schema/openAPIV3Schema").clone())
}

fn play(test: &mut TestRun<'_>, kind: &str, pointer: &str, values: &[Value]) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    test.begin(phase)?;
    let mut taken = Vec::new();
    for (index, value) in values.iter().enumerate() {
        let sample = with_value(test.scenario.samples(&format!("odd-{index}"))?, kind, pointer, value)?;
        match sample.iter().try_for_each(|object| test.clients.apply(object).map(drop)) {
            Ok(()) => taken.push((value, sample)),
            Err(error) => ensure!(error.is::<Refusal>(), error),
        }
    }
    for (value, sample) in &taken {
        let what = format!("a verdict on {}", values::shown(value));
        test.until(&what, |test| test.replica.activity().and_then(|_| has_verdict(test, sample)))?;
    }
    test.enter(phase)?;
    test.until("the neighbour to converge", |test| test.is_served())?;

    for (_, sample) in &taken {
        take_back(test, sample, pointer)?;
    }
    for (value, sample) in &taken {
        let path = sample.last().map(harness::manifests::path).unwrap_or_default();
        test.until(&format!("the object with {} to go", values::shown(value)), |test| {
            Ok(test.clients.api.get(&path)?.is_none())
        })?;
    }
    test.rest()?;
    test.finish()
}

/// In the sample of that kind that has most of the way to the field.
fn with_value(samples: Vec<Sample>, kind: &str, pointer: &str, value: &Value) -> anyhow::Result<Sample> {
    let reach = |sample: &Sample| {
        let ways = pointer.match_indices('/').filter_map(|(end, _)| pointer.get(..end)).chain([pointer]);
        ways.filter(|way| sample.first().is_some_and(|object| object.pointer(way).is_some())).count()
    };
    let of_kind =
        samples.into_iter().filter(|sample| sample.first().is_some_and(|object| text(object, "/kind") == kind));
    let mut sample =
        of_kind.rev().max_by_key(reach).with_context(|| format!("the scenario has no sample of {kind}"))?;
    sample.iter_mut().take(1).for_each(|object| scenario::set(object, pointer, value.clone()));
    Ok(sample)
}

/// A condition for the present spec. An Ingress has none, so an address or a warning stands in.
fn has_verdict(test: &TestRun<'_>, sample: &Sample) -> anyhow::Result<bool> {
    let live =
        test.clients.api.get(&sample.last().map(harness::manifests::path).unwrap_or_default())?.unwrap_or_default();
    if text(&live, "/kind") != "Ingress" {
        return Ok(is_current(&live) && !items(&live, "/status/conditions").is_empty());
    }
    let warns_of_it = |event: &Value| {
        text(event, "/type") == "Warning" && text(event, "/involvedObject/name") == text(&live, "/metadata/name")
    };
    Ok(!items(&live, "/status/loadBalancer/ingress").is_empty() || test.test_cluster.events()?.iter().any(warns_of_it))
}

/// Deletes it as it is, except that an odd annotation or policy is removed first: it may forbid the deletion.
fn take_back(test: &TestRun<'_>, sample: &Sample, pointer: &str) -> anyhow::Result<()> {
    if let Some(object) =
        sample.first().filter(|_| pointer.starts_with("/metadata") || pointer == "/spec/deletionPolicy")
    {
        let mut patch = json!({});
        scenario::set(&mut patch, pointer, Value::Null);
        test.clients.api.patch(&harness::manifests::path(object), &patch)?;
    }
    // Nothing here would finish a namespace's deletion.
    let mut objects = sample.iter().rev().filter(|object| text(object, "/kind") != "Namespace");
    objects.try_for_each(|object| test.clients.api.delete_heeding_finalizers(&harness::manifests::path(object)))
}
