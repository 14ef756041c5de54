mod convergence;
mod world;

use hawser_core::{Dependency, Step as _};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use world::{World, arn_of};

use super::*;
use crate::{
    desired::tests::{owner, read, yaml},
    sources::RefStatus,
};

/// From lines like `TCP 80,90-91 SOURCE_IP | blue=0 green 80>8080 50% | eu-west-1 i-1`: a listener, then its groups.
fn spec(listeners: &str) -> Value {
    let range = |word: &str| {
        let (from, to) = word.split_once('-').unwrap_or((word, word));
        yaml(&format!("{{fromPort: {from}, toPort: {to}}}"))
    };
    let listener = |line: &str| {
        let mut parts = line.split('|');
        let head: Vec<&str> = parts.next().unwrap().split_whitespace().collect();
        let mut listener = json!({ "endpointGroups": parts.map(group).collect::<Value>() });
        if let [protocol, ranges, affinity @ ..] = head.as_slice() {
            listener["protocol"] = json!(protocol);
            listener["portRanges"] = ranges.split(',').map(range).collect();
            listener["clientAffinity"] = json!(affinity.first().unwrap_or(&"NONE"));
        }
        listener
    };
    json!({ "name": "shop", "listeners": listeners.split_terminator(';').map(listener).collect::<Value>() })
}

fn group(words: &str) -> Value {
    let (mut group, mut overrides, mut endpoints) = (json!({}), Vec::new(), Vec::new());
    for word in words.split_whitespace() {
        let (name, weight) = word.split_once('=').unwrap_or((word, "128"));
        if let Some((from, to)) = word.split_once('>') {
            overrides.push(yaml(&format!("{{listenerPort: {from}, endpointPort: {to}}}")));
        } else if let Some(dial) = word.strip_suffix('%') {
            group["trafficDialPercentage"] = yaml(dial);
        } else if word.starts_with("eu-") {
            group["region"] = json!(word);
        } else if word.starts_with("i-") {
            endpoints.push(yaml(&format!("{{type: EndpointID, endpointID: {name}, weight: {weight}}}")));
        } else {
            endpoints.push(yaml(&format!("{{type: Service, name: {name}, weight: {weight}}}")));
        }
    }
    (group["portOverrides"], group["endpoints"]) = (json!(overrides), json!(endpoints));
    group
}

fn with(mut spec: Value, field: &str, value: &str) -> Value {
    spec[field] = yaml(value);
    spec
}

fn deployed(spec: &Value) -> World {
    let mut world = World::new();
    world.converge(&read(spec, &[]).unwrap());
    world
}

fn transcript(plan: &Plan) -> String {
    let deferred = plan.deferred.iter().map(|step| format!("later, {}", step.summary()));
    let outcome = plan.outcome.as_ref().err().filter(|problem| problem.reason != "Deploying").map(ToString::to_string);
    let lines = plan.steps.iter().map(Step::summary).chain(deferred).chain(outcome);
    lines.map(|line| format!("  {}\n", line.replace(&arn_of(""), "lb/"))).collect::<Vec<_>>().concat()
}

#[test]
fn edits_go_by_way_of_states_that_aws_accepts() {
    let edits = [
        ("", "TCP 80 | blue 0% 80>8080; UDP 53 SOURCE_IP | green=0"),
        ("TCP 80 | blue=0 green=100", "TCP 80 | blue=100 green=0"),
        ("TCP 80 | blue", "TCP 80 | blue green"),
        ("TCP 80 | blue green", "TCP 80 | blue"),
        ("TCP 80 | blue", "TCP 80 | green 10%"),
        ("TCP 80 | blue", "TCP 80 | dual=1 alias=2"),
        ("TCP 80 | blue", "TCP 80 | eu-west-1 i-1"),
        ("TCP 80 | blue | eu-west-1 i-1", "TCP 80 | blue"),
        ("TCP 80,443; TCP 8080-8082", "TCP 80; TCP 443,8080-8082"),
        ("TCP 1-8,21; TCP 9,11-18", "TCP 1-9; TCP 11-18,21"),
        ("TCP 1-200 SOURCE_IP; TCP 201-400", "TCP 400-600 SOURCE_IP; TCP 1,1001-1200"),
        ("TCP 80 | blue; TCP 443 | green", "TCP 80,443 | blue"),
        ("TCP 80 | blue 80>8080", "TCP 80,8080 | blue"),
        ("TCP 80 | 80>9; TCP 81 | 81>10", "TCP 80 | 80>10; TCP 81 | 81>9"),
        ("TCP 80 | blue", "| blue"),
    ];
    let story = edits.map(|(from, to)| {
        let (mut world, desired) = (deployed(&spec(from)), read(&spec(to), &[]).unwrap());
        let first = transcript(&world.plan(&desired));
        world.converge(&desired);
        format!("{from}  =>  {to}\n{first}")
    });
    insta::assert_snapshot!(story.join("\n"));
}

#[test]
fn an_endpoint_goes_only_on_proof() {
    let elsewhere = RefStatus::Hostname("unlisted.elb".into());
    let cases = [
        ("TCP 80 | blue green", RefStatus::Missing),
        ("TCP 80 | blue green", RefStatus::NotGranted),
        ("TCP 80 | blue green", RefStatus::NotLoadBalancer),
        ("TCP 80 | blue=0 green", RefStatus::NoHostname),
        ("TCP 80 | blue green", RefStatus::Unreadable),
        ("TCP 80 | blue green", elsewhere),
        ("TCP 80 | blue green", RefStatus::Hostname("starting.elb".into())),
        ("TCP 80 | new", RefStatus::Missing),
        ("TCP 80 | green new", RefStatus::Missing),
        ("TCP 80 | green=1 new", RefStatus::NoHostname),
        ("| blue", RefStatus::NotGranted),
        ("TCP 81-90 | green; TCP 80,1000-2000 | new", RefStatus::NoHostname),
    ];
    let story = cases.map(|(to, ref_status)| {
        let from = if to.contains(';') { "TCP 80-90 | green" } else { "TCP 80 | blue green" };
        let unusual = [("blue", ref_status.clone()), ("new", ref_status.clone())];
        let (mut world, desired) = (deployed(&spec(from)), read(&spec(to), &unusual).unwrap());
        let first = world.plan(&desired);
        let steps = if first.steps.is_empty() { String::new() } else { transcript(&first) };
        format!("{to}, with blue or new {ref_status:?}\n{steps}{}", transcript(&world.converge(&desired)))
    });
    insta::assert_snapshot!(story.join("\n"));
}

#[test]
fn an_object_that_is_restored_before_its_service_keeps_the_endpoint() {
    let mut world = deployed(&spec("TCP 80 | blue"));
    let (before, desired) = (world.layout(), read(&spec("TCP 80 | blue"), &[("blue", RefStatus::Missing)]).unwrap());
    assert_eq!(world.plan(&desired).steps.len(), 1, "the object that saw the Service takes it as deleted");
    world.uid = "restored";
    world.apply(world.plan(&desired));
    world.converge(&desired);
    assert_eq!(world.layout(), before);
}

#[test]
fn a_deleted_load_balancer_is_removed_before_a_list_would_name_it() {
    let mut world = deployed(&spec("TCP 80 | blue green"));
    world.load_balancers.retain(|listed| listed.arn != arn_of("blue"));
    let plan = world.plan(&read(&spec("TCP 80 | blue green=1"), &[]).unwrap());
    assert_eq!(plan.steps.iter().map(Step::operation).collect::<Vec<_>>(), ["RemoveEndpoints", "UpdateEndpointGroup"]);
    assert!(plan.resync_soon);
}

#[test]
fn the_accelerators_own_settings_change_in_place() {
    let dual = |listeners| with(spec(listeners), "ipAddressType", "DUAL_STACK");
    let logs = |fields: &str| with(spec(""), "flowLogs", &format!("{{enabled: {fields}}}"));
    let edits = [
        (with(spec(""), "tags", "{team: a, old: x}"), with(with(spec(""), "tags", "{team: b}"), "name", "store")),
        (spec(""), with(spec(""), "ipAddresses", "[198.51.100.10]")),
        (spec("TCP 80 | blue"), dual("TCP 80 | dual")),
        (spec("TCP 80 | blue"), dual("TCP 80 | blue dual")),
        (dual("TCP 80 | dual"), spec("TCP 80 | blue")),
        (logs("true, s3Bucket: a, s3Prefix: p"), logs("true, s3Bucket: b")),
        (logs("true, s3Bucket: a"), logs("false")),
        (logs("true, s3Bucket: a"), spec("")),
    ];
    let story = edits.map(|(from, to)| transcript(&deployed(&from).plan(&read(&to, &[]).unwrap())));
    insta::assert_snapshot!(story.join("--\n"));
}

#[test]
fn a_failing_group_holds_back_itself_and_a_failing_listener_all() {
    let desired = read(&spec("TCP 80 | green 1% | eu-west-1 i-1; TCP 81 | blue"), &[]).unwrap();
    let steps = deployed(&spec("TCP 80 | blue")).plan(&desired).steps;
    let [dial, endpoints, other_region, listener, other_listener] = steps.as_slice() else { panic!("{steps:?}") };
    let needs = |later: &Step, earlier| later.depends_on(earlier) == Dependency::Success;
    assert!(needs(endpoints, dial) && needs(other_listener, listener));
    assert!([other_region, listener, other_listener].iter().all(|later| !needs(later, endpoints)));
}

#[test]
fn absence_counts_only_after_the_window_and_a_loss_changes_the_token() {
    let (mut world, desired) = (World::new(), read(&spec(""), &[]).unwrap());
    let token = |world: &World| match world.plan(&desired).steps.first() {
        Some(Step::Create(new)) => Some(new.token.clone()),
        _ => None,
    };
    assert_eq!(token(&world).unwrap(), owner().identity.id);
    world.record.create_sent_at = Some(Timestamp::UNIX_EPOCH - SignedDuration::from_secs(29));
    assert_eq!(token(&world), None);
    assert!(world.plan_deletion(false).outcome.is_err(), "the finalizer must stay");

    world.record.create_sent_at = Some(Timestamp::UNIX_EPOCH - SignedDuration::from_secs(30));
    assert!(world.plan_deletion(false).outcome.is_ok());
    world.record.arn = Some("dead".into());
    assert_eq!(token(&world).unwrap(), digest(&("uid", "dead")));
}

#[test]
fn deletion_disables_once_and_retaining_only_tags() {
    let mut world = deployed(&spec("TCP 80 | blue"));
    let mut story = vec![transcript(&world.plan_deletion(true)), transcript(&world.plan_deletion(false))];
    world.apply(world.plan_deletion(false));
    for is_deployed in [false, true] {
        world.live.as_mut().unwrap().accelerator.is_deployed = is_deployed;
        story.push(transcript(&world.plan_deletion(false)));
    }
    insta::assert_snapshot!(story.join("--\n"));
}
