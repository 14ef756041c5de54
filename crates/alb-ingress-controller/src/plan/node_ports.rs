//! The life of a class's node ports: open, route to them, take the route away, and only then close.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::Key;

use super::{PlanInput, Step};
use crate::{
    api::{Service, ServiceType},
    node_ports::{self, Backend},
    routing::NodePort,
    spec::LoadBalancerSpec,
};

impl PlanInput<'_> {
    /// Those that a route waits for, and the refused ones whose time has come.
    pub(super) fn open_ports(&self, spec: &LoadBalancerSpec) -> Vec<Step> {
        let due = spec.refused.iter().filter(|(_, retry_at)| **retry_at <= self.clock.now).map(|(backend, _)| backend);
        let mut wanted: BTreeMap<&Key, BTreeSet<i32>> = BTreeMap::new();
        for Backend { service, port } in pending(spec).chain(due) {
            wanted.entry(service).or_default().insert(*port);
        }
        let writes = wanted.into_iter().filter_map(|(key, ports)| {
            let original = self.service(key).filter(|original| original.r#type != ServiceType::NodePort)?;
            let own = self.service(&node_ports::key(self.owner, key));
            Some(node_ports::open(self.owner, self.class.clone(), original, own, &ports))
        });
        writes.map(Step::Service).collect()
    }

    /// Only for a load balancer that is ready and up to date, or gone. A port that is closed sooner could be
    /// given to another Service, which would then get the route's requests.
    pub(super) fn close_ports(&self, spec: Option<&LoadBalancerSpec>) -> Vec<Step> {
        let ports = spec.into_iter().flat_map(|spec| spec.table.node_ports());
        let in_use =
            ports.filter_map(|port| if let NodePort::Open(port) = port { Some(*port) } else { None }).collect();
        let awaited = spec.into_iter().flat_map(pending).map(|backend| node_ports::key(self.owner, &backend.service));
        let awaited: BTreeSet<Key> = awaited.collect();
        let own = self.services.iter().filter(|service| node_ports::is_for(self.owner, service));
        let settled = own.filter(|own| !awaited.contains(&Key::of(**own)));
        settled.filter_map(|own| node_ports::close(own, &in_use)).map(Step::Service).collect()
    }

    fn service(&self, key: &Key) -> Option<&Service> {
        let is_it = |service: &&Service| {
            service.metadata.name.as_deref() == Some(&key.name)
                && service.metadata.namespace.as_deref() == key.namespace.as_deref()
        };
        self.services.iter().copied().find(is_it)
    }
}

fn pending(spec: &LoadBalancerSpec) -> impl Iterator<Item = &Backend> {
    spec.table.node_ports().filter_map(|port| if let NodePort::Pending(backend) = port { Some(backend) } else { None })
}
