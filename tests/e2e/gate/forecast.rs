//! Over generated changes, removals included, what `plan` prints is what the controller then does.

use fastrand::Rng;
use harness::{manifests, pki::Authority, stackit};
use serde_json::{Value, json};

use super::{ALARM, POOL, accelerator, annotated, group, items, listener, manifest, repository::Repository, template};
use crate::{
    shipping::helm::{AGA, ALB, RAM, ZONALSHIFT},
    support::text,
};

const ROUNDS: usize = 7;

/// Each round has `lasting` too, but for the last, which removes everything.
fn check(mut repository: Repository, lasting: &[Value], generate: impl Fn(&mut Rng) -> Vec<Value>) {
    let (mut rng, mut steps) = (Rng::with_seed(1), 0);
    let uid = regex_lite::Regex::new("(hawser.dev/id=)[0-9a-f-]+").unwrap();
    repository.merge(lasting);
    for round in 0..=ROUNDS {
        let manifests = if round < ROUNDS { [lasting.to_vec(), generate(&mut rng)].concat() } else { Vec::new() };
        let planned = repository.plan(&manifests, &["-o", "json"]);
        let plan: Value = serde_json::from_str(&planned.stdout).unwrap();
        assert_eq!(plan["errors"], 0, "{plan:#}");
        let mut printed: Vec<String> =
            items(&plan["objects"]).iter().flat_map(|object| items(&object["steps"])).map(as_logged).collect();
        assert_eq!(planned.code, if printed.is_empty() { 0 } else { 2 });

        let mut done: Vec<String> =
            repository.merge(&manifests).iter().map(|step| uid.replace(step, "$1<uid>").into()).collect();
        printed.sort();
        done.sort();
        assert_eq!(printed, done, "round {round}: {plan:#}");
        assert_eq!(repository.plan(&manifests, &[]).code, 0, "round {round}: it is merged");
        steps += done.len();
    }
    assert!(steps > 2 * ROUNDS, "the generator makes too few changes");
}

fn as_logged(step: &Value) -> String {
    let (description, details) =
        (text(&step["description"]).replace("once the cloud has settled, ", ""), items(&step["details"]));
    let first = details.iter().take(5).map(text).collect::<Vec<_>>().join("; ");
    match details.len() {
        0 => description,
        1..=5 => format!("{description}: {first}"),
        count => format!("{description}: {first} and {} more", count - 5),
    }
}

fn some<T>(rng: &mut Rng, all: impl IntoIterator<Item = T>) -> Vec<T> {
    all.into_iter().filter(|_| rng.u8(..3) > 0).collect()
}

fn maybe_retained(rng: &mut Rng, manifest: Value) -> Value {
    if rng.u8(..4) == 0 { annotated(manifest, "hawser.dev/deletion-policy", "retain") } else { manifest }
}

#[test]
fn for_shares_and_their_permissions() {
    check(Repository::start(RAM), &[], |rng| {
        let mut manifests = Vec::new();
        let has_permission = rng.u8(..4) > 0;
        if has_permission {
            let actions = [vec!["ec2:DescribeTags"], some(rng, ["ec2:GetIpamPoolCidrs"])].concat();
            let spec = json!({ "name": "read", "resourceType": "ec2:IpamPool", "policyTemplate": template(&actions) });
            manifests.push(manifest("Permission", "default/read", spec));
            let spec =
                json!({ "name": "pools", "resourceARNs": [POOL], "permissionRefs": [{ "from": { "name": "read" } }] });
            manifests.push(manifest("ResourceShare", "default/pools", spec));
        }
        for name in some(rng, ["a", "b", "c"]) {
            let lists = some(rng, ["pl-1", "pl-2"])
                .into_iter()
                .map(|id| format!("arn:aws:ec2:eu-west-1:111111111111:prefix-list/{id}"));
            let spec = json!({
                "name": format!("{name}{}", rng.u8(..2)),
                "resourceARNs": lists.collect::<Value>(),
                "principals": some(rng, ["222222222222", "333333333333"]),
                "tags": some(rng, ["team", "env"].map(|key| json!({ "key": key, "value": name }))),
            });
            manifests.push(maybe_retained(rng, manifest("ResourceShare", &format!("default/{name}"), spec)));
        }
        manifests
    });
}

#[test]
fn for_accelerators() {
    check(Repository::start(AGA), &[], |rng| {
        let generate = |name| {
            let ports = some(rng, [80, 443]);
            let listeners = ports.into_iter().map(|port| {
                let regions = [["us-east-1"].as_slice(), &["us-west-1"], &["us-east-1", "us-west-1"]][rng.usize(..3)];
                let groups = regions.iter().map(|region| {
                    let weights = [vec![("blue", rng.u8(1..3))], some(rng, [("green", 5)])].concat();
                    let mut group = group(region, &weights);
                    group["trafficDialPercentage"] = json!(rng.choice([50, 100]));
                    group
                });
                listener(port, &groups.collect::<Vec<_>>())
            });
            let manifest = accelerator(&format!("default/{name}"), &listeners.collect::<Vec<_>>());
            (rng.u8(..4) > 0).then(|| maybe_retained(rng, manifest))
        };
        ["a", "b"].into_iter().filter_map(generate).collect()
    });
}

#[test]
fn for_autoshifts() {
    let repository = Repository::start(ZONALSHIFT);
    let arn = |name| format!("arn:aws:eks:us-east-1:111111111111:cluster/{name}");
    for name in ["a", "b"] {
        repository.stack.cloud.steer("aws/managed-resources", &json!({ "arn": arn(name) })).unwrap();
    }
    check(repository, &[], |rng| {
        let names = some(rng, ["a", "b"]);
        let generate = |name| {
            let run = json!({ "outcomeAlarms": [ALARM], "blockedDates": some(rng, ["2030-12-24", "2030-12-31"]) });
            manifest(
                "ZonalAutoshift",
                name,
                json!({ "resourceArn": arn(name), "enabled": rng.bool(), "practiceRun": run }),
            )
        };
        names.into_iter().map(generate).collect()
    });
}

#[test]
fn for_ingresses_with_their_services_and_certificates() {
    let issued = Authority::new("Test CA").unwrap().issue(&["a.test"]).unwrap();
    let repository = Repository::start(ALB);
    repository.stack.cluster.api.create("/api/v1/nodes", &manifests::node("worker", stackit::node_address())).unwrap();
    check(repository, &[manifests::class(manifests::CLASS, &[])], |rng| {
        let mut manifests = Vec::new();
        for name in some(rng, ["a", "b", "c"]) {
            let key = format!("default/{name}");
            manifests.push(manifests::cluster_ip(&key));
            let mut lines = vec![format!("{name}.test / {name}")];
            // All of them may ask for this one.
            lines.extend(some(rng, [format!("{name}.test /api {name}"), format!("shared.test / {name}")]));
            if name == "a" && rng.bool() {
                manifests.push(manifests::secret(&key, &issued));
                lines.push("tls a".to_owned());
            }
            manifests.push(manifests::ingress(&key, &lines.iter().map(String::as_str).collect::<Vec<_>>()));
        }
        manifests
    });
}
