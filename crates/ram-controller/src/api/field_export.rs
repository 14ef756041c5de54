//! All ACK controllers share this kind, so its CRD is not among those that `crds` prints.

use hawser_core::conditions::CommonStatus;
use kube::CustomResource;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, CustomResource, Serialize, Deserialize)]
#[kube(group = "services.k8s.aws", version = "v1alpha1", kind = "FieldExport", namespaced)]
#[kube(status = "CommonStatus", schema = "disabled")]
#[serde(default)]
pub struct FieldExportSpec {
    pub from: Source,
    pub to: Target,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Source {
    pub path: String,
    pub resource: SourceObject,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceObject {
    pub group: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Target {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub key: Option<String>,
}
