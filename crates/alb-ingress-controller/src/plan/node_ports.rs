//! The life of a class's node ports: open, route to them, take the route away, and only then close.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::Key;

use super::{Situation, Step};
use crate::{
    api::{Service, ServiceType},
    desired::Desired,
    node_ports::{self, Backend},
    routing::NodePort,
};

impl Situation<'_> {
    /// Those that a route waits for, and the refused ones whose time has come.
    pub(super) fn open_ports(&self, desired: &Desired) -> Vec<Step> {
        let due = desired.refused.iter().filter(|(_, retry_at)| **retry_at <= self.now).map(|(backend, _)| backend);
        let mut wanted: BTreeMap<&Key, BTreeSet<i32>> = BTreeMap::new();
        for Backend { service, port } in pending(desired).chain(due) {
            wanted.entry(service).or_default().insert(*port);
        }
        let writes = wanted.into_iter().filter_map(|(key, ports)| {
            let original = self.service(key).filter(|original| original.r#type != ServiceType::NodePort)?;
            Some(node_ports::open(self.object, original, self.service(&node_ports::key(self.class, key)), &ports))
        });
        writes.map(Step::Service).collect()
    }

    /// Only for a load balancer that is ready and up to date, or gone. A port that is closed sooner could be
    /// given to another Service, which would then get the route's requests.
    pub(super) fn close_ports(&self, desired: Option<&Desired>) -> Vec<Step> {
        let ports = desired.into_iter().flat_map(|desired| desired.table.node_ports());
        let in_use =
            ports.filter_map(|port| if let NodePort::Open(port) = port { Some(*port) } else { None }).collect();
        let awaited =
            desired.into_iter().flat_map(pending).map(|backend| node_ports::key(self.class, &backend.service));
        let awaited: BTreeSet<Key> = awaited.collect();
        let own = self.services.iter().filter(|service| node_ports::is_for(self.class, service));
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

fn pending(desired: &Desired) -> impl Iterator<Item = &Backend> {
    desired
        .table
        .node_ports()
        .filter_map(|port| if let NodePort::Pending(backend) = port { Some(backend) } else { None })
}
