//! Argo CD knows nothing of kstatus, and needs a health check for each kind.

use harness::json::text;
use serde_json::Value;

use super::{Files, NOTICE};

const CHECK: &str = include_str!("health.lua");

pub fn health_checks(crds: &[Value]) -> Files {
    let generation = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/observedGeneration";
    let entries = crds.iter().filter(|crd| crd.pointer(generation).is_some()).enumerate().map(|(index, crd)| {
        let key =
            format!("resource.customizations.health.{}_{}", text(crd, "/spec/group"), text(crd, "/spec/names/kind"));
        let indented: String = CHECK.lines().flat_map(|line| ["\n    ", line]).collect();
        if index == 0 { format!("  {key}: &kstatus |{indented}\n") } else { format!("  {key}: *kstatus\n") }
    });
    let usage = "kubectl patch configmap argocd-cm -n argocd --patch-file health.yaml";
    [("health.yaml".into(), format!("# {NOTICE}\n# {usage}\ndata:\n{}", entries.collect::<String>()))].into()
}
