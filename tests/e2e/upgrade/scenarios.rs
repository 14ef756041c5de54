//! Records the binaries of a release. `docs/testing.md` says how. A recording is never changed afterwards.

mod aga;
mod alb;
mod ram;
mod zonalshift;

use std::{env, path::Path, process::Command};

use harness::{
    Controller,
    manifests::{collection, path},
};
use serde_json::{Value, json};
pub use zonalshift::CLUSTER;

use super::{Recording, Site};
use crate::support::{check_rest, condition, text, until};

type Scenario = fn(&mut Recorder<'_>);

/// The controllers that have had a release.
pub const ALL: [(&str, Scenario); 4] = [
    ("ram-controller", ram::tell),
    ("aga-controller", aga::tell),
    ("zonalshift-controller", zonalshift::tell),
    ("alb-ingress-controller", alb::tell),
];

#[test]
#[ignore = "it writes the recordings, and needs an earlier release's binaries"]
fn record() {
    let [format, binaries] = ["HAWSER_RECORD_AS", "HAWSER_RECORD_FROM"].map(|name| env::var(name).expect(name));
    for (controller, scenario) in ALL {
        let site = Site::new(controller);
        site.cloud.steer("history", &json!({})).unwrap();
        site.cloud.steer("settings", &json!({ "settleMs": 0 })).unwrap();
        let mut recorder =
            Recorder { site, binaries: &binaries, running: None, paths: Vec::new(), unmarked: Vec::new() };
        scenario(&mut recorder);
        recorder.finish().write(&format, controller);
    }
}

pub struct Recorder<'a> {
    site: Site,
    binaries: &'a str,
    running: Option<Controller>,
    paths: Vec<String>,
    unmarked: Vec<Value>,
}

fn manifest(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let namespace = (!kind.starts_with("Zonal")).then_some("default");
    let mut manifest =
        json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name, "namespace": namespace } });
    manifest["spec"] = spec;
    manifest
}

impl Recorder<'_> {
    /// Returns the object's path.
    fn create(&mut self, manifest: &Value) -> String {
        let field = |pointer| harness::json::text(manifest, pointer);
        let all = collection(field("/apiVersion"), field("/kind"), field("/metadata/namespace"));
        self.site.cluster.api.create(&all, manifest).unwrap();
        self.paths.push(path(manifest));
        path(manifest)
    }

    fn set_status(&self, path: &str, status: &Value) {
        self.site.cluster.api.patch(&format!("{path}/status"), &json!({ "status": status })).unwrap();
    }

    /// Starts the controller unless it runs, and returns once it rests.
    fn settle(&mut self) {
        let running = self.running.get_or_insert_with(|| {
            let todays = self.site.command();
            let mut command = Command::new(Path::new(self.binaries).join(self.site.controller));
            command.env_clear().envs(todays.get_envs().filter_map(|(name, value)| Some((name, value?))));
            Controller::start(&mut command).unwrap()
        });
        check_rest(running, Vec::new);
    }

    fn until_drifted(&self, path: &str) {
        until("the drift to be held", || {
            text(&condition(&self.site.get(path), "Ready")["message"]).contains("from outside")
        });
    }

    /// Creates each object, and kills the controller once the cloud has carried out that operation for it.
    fn cut_off(&mut self, creations: &[(&str, Value)]) {
        let count = |site: &Site, operation| site.writes().iter().filter(|made| *made == operation).count();
        for (operation, manifest) in creations {
            let before = count(&self.site, operation);
            let fault = json!({ "operation": operation, "when": "after", "delayMs": 600_000, "count": 1 });
            self.site.cloud.steer("faults", &fault).unwrap();
            self.create(manifest);
            until(operation, || count(&self.site, operation) > before);
        }
        self.running = None;
    }

    fn finish(self) -> Recording {
        let mut cloud = self.site.cloud.inspect("history").unwrap().as_array().unwrap().clone();
        cloud.retain(|entry| entry["path"] != "/_sim/faults");
        let mut objects: Vec<Value> = self.paths.iter().map(|path| self.site.get(path)).collect();
        for object in &mut objects {
            object["metadata"].as_object_mut().unwrap().remove("resourceVersion");
        }
        Recording { cloud, objects, unmarked: self.unmarked }
    }
}
