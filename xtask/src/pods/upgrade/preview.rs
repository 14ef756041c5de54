//! The new binary's `plan`, run from outside the cluster while the old release still serves.

use anyhow::{Context, ensure};
use harness::{
    NAMESPACE,
    json::{items, text},
    paths,
    stackit::Project,
};
use serde_json::Value;

use crate::pods::{charts, cluster::Cluster, simulator::Simulator};

/// Prints the plan's steps, and returns the operations of those in the cloud.
pub fn cloud_writes(cluster: &Cluster, simulator: &Simulator, controller: &str) -> anyhow::Result<Vec<String>> {
    let mut command = cluster.command(&paths::binary(controller)?, &["plan", "-o=json"]);
    // The release's settings, without the paths and addresses that only a pod has.
    let deployment = cluster.get(&["-n", NAMESPACE, "deployment", controller])?;
    for variable in items(&deployment, "/spec/template/spec/containers/0/env") {
        let (name, value) = (text(variable, "/name"), text(variable, "/value"));
        if !name.starts_with("AWS_") && !value.is_empty() && !value.starts_with('/') {
            command.env(name, value);
        }
    }
    let project = Project::new(&simulator.cloud)?;
    if controller == super::ALB {
        command.envs(project.environment());
    } else {
        let (account, region) = charts::aws_home(controller);
        command.envs(simulator.cloud.environment(account)).env("AWS_REGION", region);
    }

    let output = command.output()?;
    let plan: Value =
        serde_json::from_slice(&output.stdout).context(String::from_utf8_lossy(&output.stderr).into_owned())?;
    ensure!(matches!(output.status.code(), Some(0 | 2)), "the plan failed: {plan:#}");
    let objects = items(&plan, "/objects");
    ensure!(!objects.is_empty(), "the plan saw no object");
    println!("$ {controller} plan -o=json");
    let mut operations = Vec::new();
    for object in objects {
        let steps: Vec<_> = items(object, "/steps").iter().map(|step| text(step, "/operation").to_owned()).collect();
        println!("{}/{}: {steps:?}", text(object, "/kind"), text(object, "/name"));
        // A node port Service is made in the cluster.
        operations.extend(steps.into_iter().filter(|operation| operation != "CreateService"));
    }
    Ok(operations)
}
