//! Today's binaries, started on what earlier releases left in the cluster and the cloud.
//!
//! An object's name says how it was left: `drifted…` holds drift, and `unanswered…` was cut off in mid-create.

mod recording;
mod scenarios;
mod site;

use harness::{
    karpenter::{NODES, POOLS},
    manifests::path,
};
use serde_json::{Value, json};

use self::{recording::Recording, site::Site};
use crate::support::{assert_mentions, check_rest, condition, items, output, text, until};

const RECORD: &str = "hawser.dev/record";

/// The folders with a recording of each controller.
const FORMATS: [&str; 1] = ["v1"];

fn stored(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let mut annotations = metadata["annotations"].clone();
    if let Some(record) = annotations.get_mut(RECORD) {
        *record = serde_json::from_str(&text(record)).unwrap();
        // An upgrade adds these, and changes nothing that was there.
        record.as_object_mut().unwrap().retain(|key, value| match key.as_str() {
            "version" => *value != 2,
            key => !["cluster", "restoredAs", "tagKeys", "hostClaims", "certificateClaims", "served"].contains(&key),
        });
    }
    json!([metadata["labels"], annotations, metadata["finalizers"], object["spec"]])
}

/// Returns once the controller has shown that it takes all as it is, and has then deleted every object.
fn upgrade(controller: &'static str, meanwhile: impl Fn(&Site, &Recording)) -> Vec<Value> {
    let truths = FORMATS.map(|format| {
        let (recording, site) = (Recording::read(format, controller), Site::new(controller));
        recording.play(&site);
        let running = site.run();
        check_rest(&running, || site.cluster.all_controller_writes().unwrap());
        assert_eq!(site.writes(), [""; 0]);

        let plan: Value = serde_json::from_str(&output(site.command().args(["plan", "-o=json"])).stdout).unwrap();
        assert!(plan["objects"].as_array().unwrap().len() >= recording.managed().count());
        for object in plan["objects"].as_array().unwrap() {
            let is_held = object["held"] == true && object["reason"] == "Drifted";
            let is_drifted = text(&object["name"]).starts_with("drifted");
            assert!(if is_drifted { is_held } else { object["ready"] == true }, "{object:#}");
        }
        for before in
            recording.objects.iter().filter(|object| !text(&object["metadata"]["name"]).starts_with("unanswered"))
        {
            assert_eq!(stored(&site.get(&path(before))), stored(before));
        }

        meanwhile(&site, &recording);
        for object in recording.managed() {
            site.cluster.api.delete(&path(object)).unwrap();
        }
        until("every object to go", || recording.managed().all(|object| site.get(&path(object)).is_null()));
        site.cloud.inspect("truth").unwrap()
    });
    truths.into()
}

#[test]
fn shares_permissions_accepters_and_exports_open_whole() {
    for truth in upgrade("ram-controller", |_, _| {}) {
        let names: Vec<_> = truth["shares"].as_array().unwrap().iter().map(|share| text(&share["name"])).collect();
        assert_eq!((names, &truth["permissions"]), (vec!["offered".to_owned(); 3], &json!([])));
    }
}

#[test]
fn accelerators_open_whole() {
    for truth in upgrade("aga-controller", |_, _| {}) {
        assert_eq!(truth["accelerators"], json!([]));
    }
}

#[test]
fn load_balancers_open_whole() {
    for truth in upgrade("alb-ingress-controller", |_, _| {}) {
        assert_eq!([&truth["loadBalancers"], &truth["certificates"]], [&json!([]); 2]);
    }
}

#[test]
fn shifts_open_whole_and_their_marks_are_undone_exactly() {
    let truths = upgrade("zonalshift-controller", |site, recording| {
        let now = || {
            [NODES, POOLS].iter().flat_map(|all| items(&site.cluster, all)).map(|one| stored(&one)).collect::<Vec<_>>()
        };
        let unmarked: Vec<Value> = recording.unmarked.iter().map(stored).collect();
        assert_ne!(unmarked, now());
        site.cloud.withdraw("aws/autoshifts", &json!({ "arn": scenarios::CLUSTER })).unwrap();
        until("the nodes and pools to be as they were", || unmarked == now());
    });
    for truth in truths {
        for resource in truth["managedResources"].as_array().unwrap() {
            assert_eq!(
                resource,
                &json!({ "arn": resource["arn"], "autoshift": false, "practice": null, "shifts": [] })
            );
        }
    }
}

fn from_later_release(annotation: &mut Value) {
    let mut content: Value = serde_json::from_str(&text(annotation)).unwrap();
    content["version"] = json!(1000);
    *annotation = json!(content.to_string());
}

#[test]
fn a_record_from_a_later_release_stalls_its_object_and_is_left_as_it_is() {
    for (controller, _) in scenarios::ALL {
        let (mut recording, site) = (Recording::read(FORMATS[0], controller), Site::new(controller));
        let records = recording.objects.iter_mut().filter_map(|one| one["metadata"]["annotations"].get_mut(RECORD));
        records.for_each(from_later_release);
        recording.play(&site);
        let _running = site.run();

        let doomed = path(recording.managed().last().unwrap());
        site.cluster.api.delete(&doomed).unwrap();
        for before in recording.managed() {
            let events =
                format!("/api/v1/events?fieldSelector=involvedObject.uid={}", text(&before["metadata"]["uid"]));
            let mut told = String::new();
            until(&format!("an Event on {}", path(before)), || {
                told = json!(items(&site.cluster, &events)).to_string();
                told.contains("format version 1000")
            });
            assert_mentions(&told, &[RECORD, "upgrade the controller"]);
            let after = site.get(&path(before));
            assert!(after["kind"] == "IngressClass" || condition(&after, "Stalled")["status"] == "True", "{after:#}");
        }
        for before in &recording.objects {
            assert_eq!(stored(&site.get(&path(before))), stored(before));
        }
        assert_eq!(site.writes(), [""; 0]);
    }
}

#[test]
fn marks_from_a_later_release_are_named_and_left_as_they_are() {
    let controller = "zonalshift-controller";
    let (mut recording, site) = (Recording::read(FORMATS[0], controller), Site::new(controller));
    for object in &mut recording.objects {
        let annotations = object["metadata"]["annotations"].as_object_mut().into_iter().flatten();
        annotations.filter(|(key, _)| key.starts_with("zonalshift.")).for_each(|(_, mark)| from_later_release(mark));
    }
    recording.play(&site);
    site.cloud.withdraw("aws/autoshifts", &json!({ "arn": scenarios::CLUSTER })).unwrap();
    let running = site.run();

    let policy = path(recording.managed().find(|object| object["kind"] == "ZonalShiftPolicy").unwrap());
    until("the shift to end", || condition(&site.get(&policy), "Shifted")["status"] == "False");
    check_rest(&running, Vec::new);
    let enforced = condition(&site.get(&policy), "Enforced").to_string();
    assert_mentions(&enforced, &["LaterVersion", "NodePool general", "node a3"]);
    for before in recording.objects.iter().filter(|object| text(&object["kind"]).starts_with("Node")) {
        assert_eq!(stored(&site.get(&path(before))), stored(before));
    }
}
