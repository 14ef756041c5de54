//! An Ingress.

use hawser_core::text;
use k8s_openapi::api::networking::v1::{self, IngressLoadBalancerIngress, IngressSpec};
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

const LEGACY_CLASS: &str = "kubernetes.io/ingress.class";
/// This controller, and upstream's binary under both of its names.
const OWN_MANAGERS: [&str; 3] = [env!("CARGO_PKG_NAME"), "application-load-balancer-controller", "manager"];

#[derive(Clone, Debug, kube::Resource, Serialize, Deserialize)]
#[resource(inherit = v1::Ingress)]
#[serde(from = "v1::Ingress")]
pub struct Ingress {
    pub metadata: ObjectMeta,
    pub spec: IngressSpec,
    pub legacy_class: Option<String>,
    pub addresses: Vec<IngressLoadBalancerIngress>,
    /// Another controller wrote the addresses. One that stands behind the load balancer may publish ours.
    pub has_foreign_status: bool,
}

impl From<v1::Ingress> for Ingress {
    fn from(v1::Ingress { mut metadata, spec, status }: v1::Ingress) -> Self {
        let legacy_class = metadata.annotations.as_ref().and_then(|annotations| annotations.get(LEGACY_CLASS));
        let mut managers = metadata.managed_fields.iter().flatten();
        Self {
            spec: spec.unwrap_or_default(),
            legacy_class: legacy_class
                .map(|name| text::trim(name).to_ascii_lowercase())
                .filter(|name| !name.is_empty()),
            addresses: status.and_then(|status| status.load_balancer?.ingress).unwrap_or_default(),
            has_foreign_status: managers.any(|entry| {
                entry.subresource.as_deref() == Some("status")
                    && !OWN_MANAGERS.contains(&entry.manager.as_deref().unwrap_or_default())
            }),
            metadata: ObjectMeta { uid: metadata.uid.take(), ..super::slim(metadata) },
        }
    }
}

impl Ingress {
    pub fn has_address(&self, address: Option<&str>) -> bool {
        address.is_some() && self.addresses.iter().any(|entry| entry.ip.as_deref() == address)
    }

    pub fn has_tls(&self) -> bool {
        self.spec.tls.as_ref().is_some_and(|tls| !tls.is_empty())
    }

    pub fn routes_like(&self, other: &Self) -> bool {
        (&self.metadata.uid, &self.metadata.annotations, &self.spec, &self.legacy_class)
            == (&other.metadata.uid, &other.metadata.annotations, &other.spec, &other.legacy_class)
    }
}
