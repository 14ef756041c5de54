//! What things are called at STACKIT. Valid names are upstream's, so that each can take over from the other.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

pub type Labels = BTreeMap<String, String>;

/// On a load balancer and its certificates: the id of their class.
pub const CLASS_LABEL: &str = "alb-ingress-controller-ingress-class-uid";
pub const CLUSTER_LABEL: &str = "hawser-cluster";
/// The UID of the cluster that manages a load balancer.
pub const CLUSTER_UID_LABEL: &str = "hawser-cluster-uid";
/// The name of its class, as [`class_label`] writes it.
pub const CLASS_NAME_LABEL: &str = "hawser-class";
/// On a load balancer that was retained.
pub const RELEASED_LABEL: &str = "hawser-released";
/// On a load balancer that was made with the standard routing defaults.
pub const DEFAULTS_LABEL: &str = "hawser-routing-defaults";

pub const NAME_FORM: &str = "use up to 63 lower-case letters, digits and inner '-'";
pub const LABEL_FORM: &str = "use up to 63 letters, digits and inner '-', '_' or '.'";
const MAX_CHARS: usize = 63;
const CLASS_CHARS: usize = 14;

pub fn is_name(name: &str) -> bool {
    is_target_name(name) && !name.contains(|c: char| c.is_ascii_uppercase())
}

fn is_target_name(name: &str) -> bool {
    !name.is_empty() && is_label_value(name) && !name.contains(['_', '.'])
}

/// STACKIT may add these, and refuses a request that has one.
pub fn is_stackits_label(key: &str) -> bool {
    key.starts_with("stackit-")
}

pub fn is_label_value(value: &str) -> bool {
    value.len() <= MAX_CHARS
        && value.trim_matches(['-', '_', '.']) == value
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// What the names of a class's load balancer and certificates start with.
pub fn stem(id: &str) -> String {
    format!("k8s-ingress-{id}-")
}

pub fn load_balancer(id: &str, class: &str) -> String {
    (stem(id) + &dashed(class, CLASS_CHARS)).trim_end_matches('-').to_owned()
}

/// A class's name may be too long for a label.
pub fn class_label(class: &str) -> String {
    if is_label_value(class) { class.to_owned() } else { target(class) }
}

/// Whether a load balancer's name holds the whole of this class's name.
pub fn fits_load_balancer(class: &str) -> bool {
    class.len() < CLASS_CHARS && is_name(class)
}

pub fn certificate(id: &str, chain_digest: &str) -> String {
    stem(id) + short(chain_digest)
}

pub fn short(digest: &str) -> &str {
    digest.get(..12).unwrap_or(digest)
}

pub fn target(node: &str) -> String {
    if is_target_name(node) {
        return node.to_owned();
    }
    let hash: String = hex::encode(Sha256::digest(node)).chars().take(7).collect();
    format!("{}-{hash}", dashed(node, 54))
}

fn dashed(name: &str, length: usize) -> String {
    name.chars().take(length).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "11111111-1111-4111-8111-111111111111";

    #[test]
    fn any_class_gives_a_valid_name() {
        for (class, end) in
            [("edge", "edge"), ("edge.example.test", "edge-example-t"), ("thirteen-long-x", "thirteen-long")]
        {
            let name = load_balancer(ID, class);
            assert_eq!(name, format!("k8s-ingress-{ID}-{end}"));
            assert!(is_name(&name));
        }
        assert!(is_name(&certificate(ID, &"a".repeat(64))));
    }

    #[test]
    fn any_node_gives_a_valid_name() {
        assert_eq!(target("node-A"), "node-A");
        // printf node.a | sha256sum
        assert_eq!(target("node.a"), "node-a-981e6a0");
        assert!(is_target_name(&target(&"n".repeat(253))));
    }
}
