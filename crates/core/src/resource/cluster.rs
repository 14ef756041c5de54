//! Which cluster a cloud resource belongs to.
//!
//! A cluster is known by the UID of its `kube-system` namespace. An object's record names the cluster, and so does a
//! mark on the resource: a tag or a label. If either names another one, nothing is written until a claim.

use std::collections::BTreeSet;

use super::controls::{Annotations, CLAIM};
use crate::{
    problem::{Cause, Problem},
    text,
};

/// This cluster, and what it may take over for one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterIdentity {
    /// Empty if it may not be read. Nothing is then recorded or marked.
    pub uid: String,
    /// The object's resource is being moved here, so it gets our mark even if it has none.
    pub is_claiming: bool,
    is_claimed_from_any: bool,
    claims_from: BTreeSet<String>,
}

impl ClusterIdentity {
    /// With no claim.
    pub fn new(uid: &str) -> Self {
        Self { uid: uid.to_owned(), ..Self::default() }
    }

    /// The annotation must name this cluster, so that it does nothing in a copy. And `--claim-from` leaves out an
    /// object that has been here before, or two clusters that both have the flag would never stop claiming it.
    pub fn with_claims(self, object: &Annotations, recorded: Option<&str>, flag: &BTreeSet<String>) -> Self {
        if object.get(CLAIM).is_some_and(|uid| text::trim(uid).eq_ignore_ascii_case(&self.uid)) {
            Self { is_claiming: true, is_claimed_from_any: true, ..self }
        } else if recorded == Some(&self.uid) {
            self
        } else {
            Self { is_claiming: recorded.is_some_and(|uid| flag.contains(uid)), claims_from: flag.clone(), ..self }
        }
    }

    /// What a record or a resource of this cluster is marked with.
    pub fn mark(&self) -> Option<String> {
        (!self.uid.is_empty()).then(|| self.uid.clone())
    }

    /// Whether what is recorded or marked for this cluster may be changed from here.
    pub fn may_write(&self, cluster: &str) -> bool {
        cluster == self.uid || self.is_claimed_from_any || self.claims_from.contains(cluster)
    }

    /// Whether a resource with this mark is to get ours. One without any gets it only through a claim, so
    /// that neither an upgrade nor a takeover writes.
    pub fn must_mark(&self, mark: Option<&String>) -> bool {
        mark.map_or(self.is_claiming, |mark| *mark != self.uid)
    }

    pub(crate) fn refusal(&self, owner: &str) -> Problem {
        let (uid, owner) = (&self.uid, text::quote(owner));
        let fix = if uid.is_empty() {
            "if that is this cluster, grant get on the namespace kube-system, and restart".to_owned()
        } else {
            format!(
                "to move it here, annotate {CLAIM}={uid}, or to move all restored objects, run with --claim-from={owner}"
            )
        };
        let message = format!(
            "its cloud resource belongs to the cluster {owner}, so nothing is changed or deleted from here; {fix}"
        );
        Problem::terminal("OtherCluster", message).because(Cause::OtherCluster)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_claim_that_is_meant_for_this_cluster_counts() {
        for (annotation, recorded, flag, is_claiming, may_write_old) in [
            ("", Some("old"), "", false, false),
            (" NEW ", Some("old"), "", true, true),
            ("new", Some("new"), "", true, true),
            ("true", Some("old"), "", false, false),
            ("old", Some("old"), "", false, false),
            ("", Some("old"), "old", true, true),
            ("", Some("third"), "old", false, true),
            ("", None, "old", false, true),
            ("", Some("new"), "old", false, false),
        ] {
            let object = [(CLAIM.to_owned(), annotation.to_owned())].into();
            let cluster = ClusterIdentity::new("new").with_claims(&object, recorded, &[flag.to_owned()].into());
            assert_eq!((cluster.is_claiming, cluster.may_write("old")), (is_claiming, may_write_old), "{cluster:?}");
            assert!(cluster.may_write("new"));
        }
    }
}
