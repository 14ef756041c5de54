//! Helm, on one controller's chart and its least values.

use std::{fs, process::Command};

use harness::{Cluster, paths, sealed};
use serde_json::Value;

use crate::support::{Output, output};

pub const RAM: &str = "ram-controller";
pub const AGA: &str = "aga-controller";
pub const ZONALSHIFT: &str = "zonalshift-controller";
pub const ALB: &str = "alb-ingress-controller";

/// `arguments` go before the chart.
pub fn helm(cluster: Option<&Cluster>, arguments: &[&str], controller: &str, values: &Value) -> Output {
    let (home, chart) = (tempfile::tempdir().unwrap(), paths::repository(&format!("deploy/charts/{controller}")));
    let file = home.path().join("values.json");
    fs::write(&file, values.to_string()).unwrap();
    let mut command = cluster.map_or_else(|| sealed(paths::tool("helm").unwrap(), home.path()), bare);
    output(command.args(arguments).arg(&chart).arg("-f").arg(chart.join("ci/minimal-values.yaml")).arg("-f").arg(file))
}

pub fn bare(cluster: &Cluster) -> Command {
    let mut command = sealed(paths::tool("helm").unwrap(), cluster.folder());
    command.env("KUBECONFIG", cluster.kubeconfig());
    command
}

#[track_caller]
pub fn succeeds(output: Output) -> String {
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
    output.stdout
}

pub struct Rendered(pub Vec<Value>);

#[track_caller]
pub fn render(controller: &str, values: &Value) -> Rendered {
    let yaml = succeeds(helm(None, &["template", "prod", "--namespace=infra"], controller, values));
    Rendered(serde_saphyr::from_multiple(&yaml).unwrap())
}

impl Rendered {
    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.0.iter().filter(|object| object["kind"] == kind).collect()
    }

    pub fn pod(&self) -> &Value {
        &self.all("Deployment")[0]["spec"]["template"]
    }

    pub fn container(&self) -> &Value {
        &self.pod()["spec"]["containers"][0]
    }

    /// Null if it is not set.
    pub fn variable(&self, name: &str) -> &Value {
        let mut named = self.container()["env"].as_array().unwrap().iter().filter(|variable| variable["name"] == name);
        let value = named.next().map_or(&Value::Null, |variable| &variable["value"]);
        assert!(named.next().is_none(), "{name} is set twice");
        value
    }
}
