//! What each chart needs before it is installed, and which example shows that it works.

use anyhow::bail;
use harness::{NAMESPACE, REGION, stackit};
use serde_json::{Value, json};

use super::{TENANT, build::Build, cluster::Cluster, simulator::Simulator};

const READY: &str = "--for=condition=Ready";

pub struct Chart {
    pub name: &'static str,
    pub values: Value,
    pub example: String,
    /// What `plan` exits with before the example is applied.
    pub plan_code: i32,
    /// The arguments with which `kubectl wait` sees that the example is in effect.
    pub readiness: [&'static str; 2],
    /// More input for `plan`, with kinds that the controller only reads.
    pub planned_only: Vec<(String, i32)>,
}

pub fn prepare(name: &'static str, cluster: &Cluster, simulator: &Simulator) -> anyhow::Result<Chart> {
    let chart =
        |values, example, readiness| Chart { name, values, example, plan_code: 2, readiness, planned_only: Vec::new() };
    let examples = |files: &[&str]| Build::current().examples(files);
    Ok(match name {
        "ram-controller" => {
            let values = aws_values(cluster, simulator, name)?;
            let with_export = examples(&["ram/share.yaml", "ram/export.yaml"])?;
            Chart {
                planned_only: vec![(examples(&["ram/accounts.yaml", "ram/share.yaml"])?, 2), (with_export, 2)],
                ..chart(values, examples(&["ram/share.yaml"])?, ["resourceshare/office-ranges", READY])
            }
        }
        "aga-controller" => {
            let (values, example) = (aws_values(cluster, simulator, name)?, examples(&["aga/accelerator.yaml"])?);
            let (blue, _) =
                (add_load_balancer(cluster, simulator, "blue")?, add_load_balancer(cluster, simulator, "green")?);
            Chart {
                planned_only: vec![(format!("{example}---\n{blue}\n"), 2)],
                ..chart(values, example, ["globalaccelerator/shop", READY])
            }
        }
        "zonalshift-controller" => {
            let resource = json!({ "arn": "arn:aws:eks:us-east-1:111122223333:cluster/shop" });
            simulator.cloud.steer("aws/managed-resources", &resource)?;
            let values = aws_values(cluster, simulator, name)?;
            let example = examples(&["zonalshift/policy.yaml", "zonalshift/autoshift.yaml"])?;
            chart(values, example, ["zonalshiftpolicy.zonalshift.hawser.dev/shop", READY])
        }
        "alb-ingress-controller" => {
            let example = examples(&["alb/class.yaml", "alb/shop.yaml"])?;
            let readiness = ["ingress/shop", "--for=jsonpath={.status.loadBalancer.ingress}"];
            chart(stackit_values(cluster, simulator)?, example, readiness)
        }
        _ => bail!("{name} has no example for pods"),
    })
}

/// The account and region of a controller's examples.
pub fn aws_home(controller: &str) -> (&'static str, &'static str) {
    if controller == "zonalshift-controller" { ("111122223333", "us-east-1") } else { ("111111111111", REGION) }
}

fn store_secret(cluster: &Cluster, name: &str, entries: &Value) -> anyhow::Result<()> {
    let metadata = json!({ "namespace": NAMESPACE, "name": name });
    cluster.apply(&json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries }))
}

fn aws_values(cluster: &Cluster, simulator: &Simulator, controller: &str) -> anyhow::Result<Value> {
    let ((account, region), secret) = (aws_home(controller), format!("aws-{controller}"));
    let profile = format!("[default]\naws_access_key_id = {account}\naws_secret_access_key = simulated-secret\n");
    store_secret(cluster, &secret, &json!({ "credentials": profile }))?;
    Ok(json!({
        "clusterName": "pods",
        "aws": { "region": region, "credentials": { "secretName": secret } },
        "extraEnv": [
            { "name": "AWS_ENDPOINT_URL", "value": simulator.url },
            { "name": "AWS_EC2_METADATA_DISABLED", "value": "true" },
        ],
    }))
}

fn stackit_values(cluster: &Cluster, simulator: &Simulator) -> anyhow::Result<Value> {
    let Simulator { cloud, url, .. } = simulator;
    let key = cloud.inspect("stackit/key")?.to_string().replace(&cloud.url, url);
    store_secret(cluster, "stackit-key", &json!({ "sa_key.json": key }))?;
    Ok(json!({ "stackit": {
        "projectId": stackit::PROJECT,
        "region": stackit::REGION,
        "networkId": stackit::NETWORK,
        "credentials": { "existingSecret": "stackit-key" },
        "apiEndpoints": { "applicationLoadBalancerApi": url, "applicationLoadBalancerCertificateApi": url },
    } }))
}

/// Does what the cluster's load balancer controller would, and returns the Service's manifest.
fn add_load_balancer(cluster: &Cluster, simulator: &Simulator, name: &str) -> anyhow::Result<Value> {
    let balancer = json!({ "region": REGION, "name": name, "type": "network" });
    let balancer = simulator.cloud.register("aws/load-balancers", &balancer)?;
    let service = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": { "namespace": TENANT, "name": name },
        "spec": { "type": "LoadBalancer", "ports": [{ "port": 443 }] },
    });
    cluster.apply(&service)?;
    let status = json!({ "status": { "loadBalancer": { "ingress": [{ "hostname": balancer.get("dnsName") }] } } });
    cluster.quietly(&["patch", "-n", TENANT, "service", name, "--subresource=status", "-p", &status.to_string()])?;
    Ok(service)
}
