//! A field from each chart's CRDs that the first charts lacked. An old CRD would drop it.

use anyhow::ensure;
use harness::{json::at, wait};
use serde_json::{Value, json};

use crate::{
    pods::{
        TENANT,
        cluster::{Cluster, TIMEOUT},
        simulator::Simulator,
    },
    transcript::show,
};

pub fn try_out(cluster: &Cluster, simulator: &Simulator) -> anyhow::Result<()> {
    set(cluster, "resourceshareaccepter/office-ranges", &json!({ "configMapName": "received" }))?;
    show(&mut cluster.kubectl(&["wait", "-n", TENANT, "configmap/received", "--for=create", TIMEOUT]), 0)?;

    set(cluster, "globalaccelerator/shop", &json!({ "enabled": false }))?;
    let is_disabled = |truth: &Value| at(truth, "/accelerators/0/enabled") == false;
    wait::until("the accelerator to be disabled", || Ok(Some(simulator.cloud.inspect("truth")?).filter(is_disabled)))?;

    set(cluster, "zonalshiftpolicy/shop", &json!({ "safety": { "minRoomPercent": 10 } }))
}

/// Returns once the controller has acted on the new spec.
fn set(cluster: &Cluster, object: &str, spec: &Value) -> anyhow::Result<()> {
    let patch = json!({ "spec": spec });
    show(&mut cluster.kubectl(&["patch", "-n", TENANT, object, "--type=merge", "-p", &patch.to_string()]), 0)?;
    let stored = cluster.get(&["-n", TENANT, object])?;
    let mut wanted = stored.clone();
    json_patch::merge(&mut wanted, &patch);
    ensure!(stored == wanted, "the API server dropped {spec} from {object}");
    // kubectl disregards a condition of an earlier generation.
    show(&mut cluster.kubectl(&["wait", "-n", TENANT, object, "--for=condition=Ready", TIMEOUT]), 0).map(drop)
}
