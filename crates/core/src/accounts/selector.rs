//! All ACK controllers share this kind, so its CRD is not among those that `crds` prints.

use std::collections::BTreeMap;

use kube::CustomResource;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, CustomResource, Serialize, Deserialize)]
#[kube(group = "services.k8s.aws", version = "v1alpha1", kind = "IAMRoleSelector", schema = "disabled")]
#[serde(rename_all = "camelCase", default)]
pub struct IAMRoleSelectorSpec {
    pub arn: String,
    pub namespace_selector: NamespaceSelector,
    pub resource_type_selector: Vec<TypeSelector>,
    pub resource_label_selector: LabelSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct NamespaceSelector {
    pub names: Vec<String>,
    pub label_selector: LabelSelector,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LabelSelector {
    pub match_labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TypeSelector {
    pub group: String,
    pub version: String,
    pub kind: String,
}
