//! The object that a load balancer belongs to: an `IngressClass` or a Gateway.

use hawser_core::{Key, digest};
use serde::{Deserialize, Serialize};

/// A class's name, or a Gateway's `NAMESPACE/NAME`. So neither can pass for the other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
pub struct Owner(String);

impl Owner {
    pub fn of(key: &Key) -> Self {
        Self(key.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_gateway(&self) -> bool {
        self.0.contains('/')
    }

    pub fn kind(&self) -> &'static str {
        if self.is_gateway() { "Gateway" } else { "IngressClass" }
    }

    /// What a sentence calls it.
    pub fn noun(&self) -> &'static str {
        if self.is_gateway() { "Gateway" } else { "class" }
    }

    /// What it serves.
    pub fn members(&self) -> &'static str {
        if self.is_gateway() { "routes" } else { "Ingresses" }
    }

    pub fn warning_reason(&self) -> &'static str {
        if self.is_gateway() { "GatewayWarning" } else { "IngressClassWarning" }
    }

    pub fn metric_label(&self) -> (&'static str, &str) {
        (if self.is_gateway() { "gateway" } else { "ingress_class" }, &self.0)
    }

    /// The id on its load balancer and certificates, given the object's own. A Gateway's author may be any tenant, and
    /// may write any id. So the second half is a digest of the Gateway's namespace and name.
    pub fn cloud_id(&self, id: &str) -> String {
        match (id.get(..19), digest(self).split_at_checked(4)) {
            (Some(own), Some((group, rest))) if self.is_gateway() => format!("{own}{group}-{rest:.12}"),
            _ => id.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gateway_cannot_write_the_id_of_another_owner() {
        let [class, own, other] = [(None, "edge"), (Some("a"), "edge"), (Some("b"), "edge")]
            .map(|(namespace, name)| Owner::of(&Key::new(namespace, name)));
        let uid = "11111111-1111-4111-8111-111111111111";
        let id = own.cloud_id(uid);
        assert_eq!(uuid::Uuid::parse_str(&id).unwrap().to_string(), id);
        assert_eq!([class.cloud_id(uid), own.cloud_id(&id)], [uid, &id]);
        assert!(id != uid && other.cloud_id(&id) != id);
    }
}
