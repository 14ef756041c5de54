//! Gateway API's `ReferenceGrant`, by which a namespace lets others refer to its objects.

use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::Key;

pub const GATEWAY_GROUP: &str = "gateway.networking.k8s.io";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReferenceGrant {
    metadata: ObjectMeta,
    spec: Spec,
}

impl_resource!(ReferenceGrant: NamespaceResourceScope, GATEWAY_GROUP, "v1beta1", "referencegrants");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Spec {
    from: Vec<Party>,
    to: Vec<Party>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Party {
    group: String,
    kind: String,
    namespace: Option<String>,
    name: Option<String>,
}

impl ReferenceGrant {
    /// Whether the objects of kind `from` in `namespace` may refer to `target`, of kind `to`. Each kind comes after its group.
    pub fn allows(&self, from: (&str, &str), namespace: &str, to: (&str, &str), target: &Key) -> bool {
        let is = |party: &Party, kind: (&str, &str)| (party.group.as_str(), party.kind.as_str()) == kind;
        let is_referrer = |party: &Party| is(party, from) && party.namespace.as_deref() == Some(namespace);
        let is_target = |party: &Party| is(party, to) && party.name.as_deref().is_none_or(|name| *name == *target.name);
        self.metadata.namespace.as_deref() == target.namespace.as_deref()
            && self.spec.from.iter().any(is_referrer)
            && self.spec.to.iter().any(is_target)
    }

    pub fn grants_like(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}
