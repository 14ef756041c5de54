//! A repository of manifests, the cluster that they are applied to, and a CI that may only read.

use std::{fs, path::PathBuf, process::Command};

use harness::{Controller, paths};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::items;
use crate::{
    shipping::{
        helm::{ZONALSHIFT, succeeds},
        stack::{ACCOUNT, Stack},
    },
    support::{Output, output, text, until},
};

pub struct Repository {
    pub stack: Stack,
    binary: &'static str,
    /// It has the folders `base` and `new`.
    folder: TempDir,
    merged: Vec<Value>,
    pub running: Option<Controller>,
}

impl Repository {
    pub fn start(binary: &'static str) -> Self {
        let stack = Stack::start();
        stack.cluster.install(binary).unwrap();
        stack.cloud.steer("settings", &json!({ "settleMs": 50 })).unwrap();
        let repository =
            Self { stack, binary, folder: tempfile::tempdir().unwrap(), merged: Vec::new(), running: None };
        let role = paths::repository(&format!("deploy/ci/rbac/{binary}.yaml"));
        repository.kubectl(&["apply", "-f", role.to_str().unwrap()]);
        repository.propose(&[]);
        until("the role to be in force", || repository.ci(&["plan"]).code == 0);
        repository
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str]) -> String {
        succeeds(self.try_kubectl(arguments))
    }

    pub fn try_kubectl(&self, arguments: &[&str]) -> Output {
        output(self.stack.cluster.kubectl(arguments).current_dir(&self.folder))
    }

    /// As the chart's service account.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.stack.command(self.binary, &json!({}));
        command.current_dir(&self.folder).envs([("HAWSER_LEADER_ELECT", "false"), ("HAWSER_DEBOUNCE", "50ms")]);
        command.envs((self.binary == ZONALSHIFT).then_some(("AWS_REGION", "us-east-1"))).args(arguments);
        command
    }

    pub fn as_admin(&self, arguments: &[&str]) -> Output {
        output(self.command(arguments).env("KUBECONFIG", self.stack.cluster.kubeconfig()))
    }

    pub fn ci(&self, arguments: &[&str]) -> Output {
        self.in_ci(&mut self.command(arguments))
    }

    /// With the shipped read-only role and IAM policy, of which it must lack nothing.
    pub fn in_ci(&self, command: &mut Command) -> Output {
        let attach = |document: Value| {
            let policy = json!({ "account": ACCOUNT, "agent": "aws-sdk-rust", "documents": [document] });
            self.stack.cloud.steer("aws/policies", &policy).unwrap();
        };
        let file = paths::repository(&format!("deploy/iam/{}", self.binary.replace("controller", "read-only.json")));
        if let Ok(policy) = fs::read(file) {
            attach(serde_json::from_slice(&policy).unwrap());
        }
        let ended = output(command.env("KUBECONFIG", self.stack.cluster.kubeconfig_in_group("hawser-plan").unwrap()));
        assert_eq!(self.stack.cloud.inspect("aws/policies").unwrap()["denied"], json!([]), "{ended:?}");
        attach(json!({ "Statement": [{ "Effect": "Allow", "Action": "*", "Resource": "*" }] }));
        ended
    }

    /// Writes the files of a pull request.
    pub fn propose(&self, manifests: &[Value]) {
        for (folder, manifests) in [("base", self.merged.as_slice()), ("new", manifests)] {
            drop(fs::remove_dir_all(self.path(folder)));
            fs::create_dir(self.path(folder)).unwrap();
            for (index, manifest) in manifests.iter().enumerate() {
                let yaml = serde_saphyr::to_string(&without_nulls(manifest)).unwrap();
                fs::write(self.path(&format!("{folder}/{index:03}.yaml")), yaml).unwrap();
            }
        }
    }

    pub fn plan(&self, manifests: &[Value], flags: &[&str]) -> Output {
        self.propose(manifests);
        self.ci(&[&["plan", "-f", "new", "--base", "base"], flags].concat())
    }

    /// Applies the manifests, prunes the others, and returns the steps that the controller then logs.
    pub fn merge(&mut self, manifests: &[Value]) -> Vec<String> {
        // Or it would act on the first file before the last is applied.
        self.running = None;
        self.propose(manifests);
        if !manifests.is_empty() {
            self.kubectl(&["apply", "-f", "new"]);
        }
        let id = |one: &Value| json!([one["kind"], one["metadata"]["namespace"], one["metadata"]["name"]]);
        for (index, _) in
            self.merged.iter().enumerate().filter(|(_, old)| manifests.iter().all(|new| id(new) != id(old)))
        {
            self.kubectl(&["delete", "--wait=false", "-f", &format!("base/{index:03}.yaml")]);
        }
        self.merged = manifests.to_vec();
        self.settle()
    }

    /// Runs the controller until nothing is left to do, and returns the steps that it has logged.
    pub fn settle(&mut self) -> Vec<String> {
        self.running = None;
        let controller = Controller::start(&mut self.command(&[])).unwrap();
        self.running = Some(controller);
        let controller = self.running.as_ref().unwrap();
        let is_idle = || controller.activity().unwrap().is_idle;
        until("every object to be ready", || {
            is_idle() && {
                let plan: Value = serde_json::from_str(&output(&mut self.command(&["plan", "-ojson"])).stdout).unwrap();
                let counted = crate::support::metric(controller, &["hawser_objects", "ready"]);
                let objects = items(&plan["objects"]);
                objects.iter().all(|object| object["ready"] == true)
                    && usize::try_from(counted) == Ok(objects.len())
                    && is_idle()
            }
        });
        let applied = controller.log_lines().into_iter().filter(|line| line["reason"] == "Applied");
        applied.map(|line| text(&line["message"])).collect()
    }

    /// What exists in the cloud.
    pub fn truth(&self) -> Value {
        self.stack.cloud.inspect("truth").unwrap()
    }

    pub fn ram(&self, account: &str, operation: &str, input: &Value) -> Value {
        self.stack.cloud.ram(account, operation, input).unwrap().unwrap()
    }

    pub fn aga(&self, operation: &str, input: &Value) -> Value {
        self.stack.cloud.accelerator(ACCOUNT, operation, input).unwrap()
    }
}

fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key.clone(), without_nulls(field)))
            .collect(),
        other => other.clone(),
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.running.as_ref().map(Controller::log).unwrap_or_default());
            println!("{}", output(&mut self.command(&["plan"])).stdout);
        }
    }
}
