//! Finds the load balancer of an earlier class with the same name: one that was retained, or this very class
//! before a replace took its id. An `IngressClass` has no status that could remember it.

use hawser_core::ClusterIdentity;

use crate::{
    names::{self, CLASS_LABEL, CLASS_NAME_LABEL, CLUSTER_UID_LABEL},
    spec::LoadBalancerSpec,
    stackit::wire::{LoadBalancer, State},
};

pub struct Successor<'a> {
    pub class: &'a str,
    pub cluster: &'a ClusterIdentity,
    pub spec: &'a LoadBalancerSpec,
}

impl Successor<'_> {
    /// The id of the class that `live` was made for, if this class may take it up.
    pub fn id_of<'a>(&self, live: &'a LoadBalancer) -> Option<&'a String> {
        let id = live.labels.get(CLASS_LABEL).filter(|id| live.name == names::load_balancer(id, self.class))?;
        let is_ours = match (live.labels.get(CLUSTER_UID_LABEL), live.labels.get(CLASS_NAME_LABEL)) {
            (Some(cluster), Some(class)) => self.cluster.may_write(cluster) && *class == names::class_label(self.class),
            // One that has not been written since before those labels is known by its targets.
            _ => names::fits_load_balancer(self.class) && self.serves_our_nodes(live),
        };
        (is_ours && live.state() != State::Terminating).then_some(id)
    }

    fn serves_our_nodes(&self, live: &LoadBalancer) -> bool {
        let mut targets =
            live.target_pools.iter().flat_map(|pool| &pool.targets).filter_map(|target| target.ip.parse().ok());
        live.networks.iter().any(|network| network.network_id.eq_ignore_ascii_case(&self.spec.project.network))
            && targets.any(|ip| self.spec.targets.contains_key(&ip))
    }
}
