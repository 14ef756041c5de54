//! The tags that say whose a resource is.

use super::{CLUSTER, CLUSTER_UID, ID, NAME, NAMESPACE, RELEASED, Tags, is_released};
use crate::resource::{cluster::ClusterIdentity, record::Identity};

/// The tags that mark a resource as one object's.
#[derive(Clone, Debug)]
pub struct Owner(Vec<(&'static str, String)>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TagMatch {
    Ours,
    /// Nothing contradicts us, but the tags prove nothing either.
    Unmarked,
    /// This tag says that it is somebody else's.
    Foreign {
        key: &'static str,
        value: String,
    },
}

impl Owner {
    /// For a resource that is tagged as an upstream controller tags it.
    pub fn marked_with(marks: impl Into<Vec<(&'static str, String)>>) -> Self {
        Self(marks.into())
    }

    pub fn new(identity: &Identity, cluster: Option<&str>) -> Self {
        let Identity { id, namespace, name } = identity.clone();
        Self(vec![(NAMESPACE, namespace), (NAME, name), (ID, id), (CLUSTER, cluster.unwrap_or_default().to_owned())])
    }

    pub fn tags(&self) -> Tags {
        let given = self.0.iter().filter(|(_, value)| !value.is_empty());
        given.map(|(key, value)| ((*key).to_owned(), value.clone())).collect()
    }

    pub fn judge(&self, live: &Tags) -> TagMatch {
        let mut verdict = TagMatch::Ours;
        for (key, ours) in &self.0 {
            match live.get(*key) {
                Some(value) if value != ours => return TagMatch::Foreign { key, value: value.clone() },
                // The cluster tag may be missing: `--cluster-name` can be given after the resource was made.
                None if !ours.is_empty() && *key != CLUSTER => verdict = TagMatch::Unmarked,
                _ => {}
            }
        }
        verdict
    }

    /// Whether `live` names an object in this one's namespace, and no other cluster.
    pub fn is_neighbour_of(&self, live: &Tags) -> bool {
        self.agrees(live, NAMESPACE) && (self.agrees(live, CLUSTER) || !live.contains_key(CLUSTER))
    }

    /// Whether `live` names an object with this one's namespace and name, in whichever cluster.
    pub fn is_namesake_of(&self, live: &Tags) -> bool {
        self.agrees(live, NAMESPACE) && self.agrees(live, NAME)
    }

    /// Whether `live` is of an earlier object with this one's namespace and name, here or in a cluster that is claimed from.
    pub fn succeeds(&self, live: &Tags, cluster: &ClusterIdentity) -> bool {
        let is_here =
            |mark: &String| if *mark == cluster.uid { self.is_neighbour_of(live) } else { cluster.may_write(mark) };
        self.is_namesake_of(live) && live.get(CLUSTER_UID).is_some_and(is_here)
    }

    /// What retaining sets, so that a successor finds the resource. None if it is set already.
    pub fn release(&self, live: &Tags, cluster: &ClusterIdentity) -> Option<Tags> {
        let mut tags = self.tags();
        tags.retain(|key, _| key != ID && !live.contains_key(key));
        tags.insert(RELEASED.to_owned(), "true".to_owned());
        tags.extend(cluster.mark().map(|uid| (CLUSTER_UID.to_owned(), uid)));
        (!is_released(live)).then_some(tags)
    }

    /// Whether `live` names this very object, in whichever cluster.
    pub fn is_named_by(&self, live: &Tags) -> bool {
        [ID, NAMESPACE, NAME].iter().all(|key| self.agrees(live, key))
    }

    fn agrees(&self, live: &Tags, key: &str) -> bool {
        self.0.iter().any(|(own, value)| *own == key && live.get(key).map_or("", String::as_str) == value)
    }
}
