//! The tags and the name that tie an accelerator to an object. They are upstream's, so that either
//! controller can take over from the other.

use hawser_core::{
    aws::Region,
    record::Identity,
    tags::{Owner, TagMatch, Tags},
};
use sha2::{Digest, Sha256};

use crate::{api::AddressType, marks::Guest};

const CLUSTER: &str = "elbv2.k8s.aws/cluster";
const REGION: &str = "elbv2.k8s.aws/cluster-region";
pub const STACK: &str = "aga.k8s.aws/stack";
const RESOURCE: &str = "aga.k8s.aws/resource";
pub const TRACKING_KEYS: [&str; 4] = [CLUSTER, REGION, STACK, RESOURCE];

#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: String,
    pub region: Region,
}

/// One object, as the owner of an accelerator.
#[derive(Clone, Copy)]
pub struct ObjectOwner<'a> {
    pub cluster: &'a Cluster,
    pub identity: &'a Identity,
}

impl ObjectOwner<'_> {
    pub fn tags(self) -> Owner {
        Owner::marked_with([
            (CLUSTER, self.cluster.name.clone()),
            (REGION, self.cluster.region.to_string()),
            (STACK, format!("{}/{}", self.identity.namespace, self.identity.name)),
            (RESOURCE, "GlobalAccelerator".to_owned()),
        ])
    }

    pub fn as_guest(self) -> Guest {
        Guest { cluster: self.cluster.name.clone(), namespace: self.identity.namespace.clone() }
    }

    pub fn owns(self, live: &Tags) -> bool {
        self.tags().judge(live) == TagMatch::Ours
    }

    /// Whether the tags are those of an object with this namespace and name, in whichever cluster.
    pub fn is_named_by(self, live: &Tags) -> bool {
        live.get(STACK) == self.tags().tags().get(STACK)
    }

    pub fn default_name(self, address_type: AddressType) -> String {
        let (Cluster { name: cluster, region }, Identity { namespace, name, .. }) = (self.cluster, self.identity);
        let hash = hex::encode(Sha256::digest(format!("{cluster}{region}{namespace}{name}{address_type}")));
        let [namespace, name] = [namespace, name].map(|part| part.replace(|c| !is_name_character(c), ""));
        format!("k8s_{namespace:.16}_{name:.16}_{hash:.25}")
    }
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_of(namespace: &str, name: &str, address_type: AddressType) -> String {
        let cluster = Cluster { name: "prod".into(), region: Region::parse("us-east-1").unwrap() };
        let identity = Identity { id: String::new(), namespace: namespace.into(), name: name.into() };
        ObjectOwner { cluster: &cluster, identity: &identity }.default_name(address_type)
    }

    #[test]
    fn the_default_name_is_upstreams() {
        assert_eq!(name_of("web", "shop", AddressType::Ipv4), "k8s_web_shop_542d6275cfec69ae9f3b87b6a");
        assert_eq!(name_of("web", "shop", AddressType::DualStack), "k8s_web_shop_78d0c51a204597444c0879f01");
    }

    #[test]
    fn a_long_name_is_stripped_before_it_is_cut() {
        let name = name_of("a-very-long-namespace", "shop.eu.example.test.internal", AddressType::Ipv4);
        assert!(name.starts_with("k8s_a-very-long-name_shopeuexampletes_") && name.len() == 63, "{name}");
    }
}
