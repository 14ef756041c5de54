//! The status contract, which every custom resource keeps.

use std::collections::BTreeSet;

use harness::Cluster;
use serde_json::Value;

use super::condition;

/// Our CRDs do, and are known by the default that they give the status. An upstream controller's may drop them.
fn keeps_generations(cluster: &Cluster, object: &Value) -> bool {
    let path = harness::manifests::path(object);
    let (group, plural) = (path.split('/').nth(2).unwrap(), path.rsplit('/').nth(1).unwrap());
    let crd = cluster.api.get(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{plural}.{group}"));
    super::schema_of(&crd.unwrap().unwrap())["properties"]["status"]["default"].is_object()
}

pub fn check_status(cluster: &Cluster, object: &Value) {
    let rule = |holds: bool, rule: &str| assert!(holds, "the status breaks the rule that {rule}: {object:#}");
    let conditions = object["status"]["conditions"].as_array().cloned().unwrap_or_default();
    let types: BTreeSet<_> = conditions.iter().map(|condition| condition["type"].as_str()).collect();
    rule(types.len() == conditions.len(), "each type appears once");

    let is_kept = keeps_generations(cluster, object);
    let is_current =
        |part: &Value| part.get("observedGeneration").map_or(!is_kept, |g| *g == object["metadata"]["generation"]);
    rule(is_current(&object["status"]), "it describes the present generation");
    // Only ACK writes this one, and we leave it as it is.
    for condition in conditions.iter().filter(|condition| condition["type"] != "ACK.LateInitialized") {
        let has = |field| condition[field].as_str().is_some_and(|text| (1..=1024).contains(&text.len()));
        rule(is_current(condition), "each condition describes the present generation");
        rule(has("reason") && has("message") && has("lastTransitionTime"), "each has a reason, a message and a time");
    }

    let status = |type_| condition(object, type_)["status"].as_str();
    let kstatus = (status("Ready"), status("Reconciling"), status("Stalled"));
    let is_coherent = matches!(
        kstatus,
        (Some("True"), None, None)
            | (Some("False" | "Unknown"), Some("True"), None)
            | (Some("False"), None, Some("True"))
    );
    rule(is_coherent, "exactly one of Ready, Reconciling and Stalled is true, and the last two are never false");

    if object["apiVersion"].as_str().is_some_and(|version| version.contains("services.k8s.aws")) {
        let is_ready = status("Ready") == Some("True");
        rule(status("ACK.ResourceSynced").is_some_and(|is| (is == "True") == is_ready), "Synced goes with Ready");
        rule(status("ACK.Terminal") == status("Stalled"), "Terminal goes with Stalled");
        for class in ["ACK.Terminal", "ACK.Recoverable"] {
            let is_reason = condition(object, "Ready")["reason"] == class;
            rule(status(class) == is_reason.then_some("True"), "Ready's reason names the class of the error");
        }
    }
}
