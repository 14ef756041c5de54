//! Finds the load balancer of an earlier owner with the same name: one that was retained, or this very object
//! before a replace took its id. An `IngressClass` has no status that could remember it.

use hawser_core::ClusterIdentity;

use crate::{
    names::{self, CLASS_LABEL, CLASS_NAME_LABEL, CLUSTER_UID_LABEL},
    owner::Owner,
    spec::LoadBalancerSpec,
    stackit::wire::{LoadBalancer, State},
};

pub struct Successor<'a> {
    pub owner: &'a Owner,
    pub cluster: &'a ClusterIdentity,
    pub spec: &'a LoadBalancerSpec,
}

impl Successor<'_> {
    /// The id of the object that `live` was made for, if this one may take it up.
    pub fn id_of<'a>(&self, live: &'a LoadBalancer) -> Option<&'a String> {
        let (id, name) =
            (live.labels.get(CLASS_LABEL).filter(|id| self.owner.cloud_id(id) == **id)?, self.owner.as_str());
        // One that was handed over still has the name of its class.
        if live.name != names::load_balancer(id, name) && !self.owner.is_gateway() {
            return None;
        }
        let is_ours = match (live.labels.get(CLUSTER_UID_LABEL), live.labels.get(CLASS_NAME_LABEL)) {
            (Some(cluster), Some(class)) => self.cluster.may_write(cluster) && *class == names::class_label(name),
            // One that has not been written since before those labels is known by its targets.
            _ => names::fits_load_balancer(name) && self.serves_our_nodes(live),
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
