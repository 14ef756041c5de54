//! The listeners of a spec that leaves its protocol or ports to its one endpoint.

use hawser_core::{FieldErrors, Problem, aws::Arn};
use serde::Serialize;

use super::{Group, Listener, SpecContext, Target, rules};
use crate::{
    api::{Affinity, ListenerSpec, PortRange, Protocol},
    ports::{MAX_RANGES, Ports},
    sources::{RefStatus, ServedPorts},
};

const PATH: &str = "spec.listeners[0]";
const FIX: &str = "give protocol and portRanges";

#[derive(Clone, Debug, Serialize)]
pub struct Discovery {
    protocol: Option<Protocol>,
    ranges: Vec<PortRange>,
    affinity: Affinity,
    pub group: Group,
    /// What the Service, Ingress or Gateway serves.
    reported: ServedPorts,
}

impl Discovery {
    pub(super) fn new(spec: &ListenerSpec, group: Group, context: &SpecContext<'_>, errors: &mut FieldErrors) -> Self {
        let reported = match group.endpoints.first().map(|endpoint| &endpoint.target) {
            Some(Target::Object(reference, RefStatus::Hostname(_))) => (context.look_up)(reference).ports,
            Some(Target::Id(id)) if !Arn::parse(id).is_ok_and(|arn| arn.service == "elasticloadbalancing") => {
                errors.add(PATH, format!("only a load balancer's ports can be discovered; {FIX}"));
                ServedPorts::new()
            }
            Some(Target::Selector(_)) => {
                errors.add(PATH, format!("a selector's ports cannot be discovered; {FIX}"));
                ServedPorts::new()
            }
            _ => ServedPorts::new(),
        };
        let (protocol, ranges, affinity) = (spec.protocol, spec.port_ranges.clone(), spec.client_affinity);
        Self { protocol, ranges, affinity, group, reported }
    }

    /// One for each protocol that is served. `by_elb` is what ELB says of an endpoint that reports no ports.
    pub fn listeners(&self, by_elb: &[(String, u16)]) -> Result<Vec<Listener>, Problem> {
        let mut served = self.reported.clone();
        for (protocol, port) in by_elb {
            served.extend(carriers(protocol, *port)?.iter().map(|carrier| (*carrier, *port)));
        }
        let ports_of = |protocol: Protocol| {
            let numbers = served.iter().filter(|(carrier, _)| *carrier == protocol).map(|(_, port)| *port);
            let found = Ports::merged(protocol, numbers);
            let is_wanted = !found.ranges().is_empty() && self.protocol.is_none_or(|given| given == protocol);
            is_wanted.then(|| if self.ranges.is_empty() { found } else { Ports::new(protocol, self.ranges.clone()) })
        };
        let listeners = self.on(&[Protocol::Tcp, Protocol::Udp].into_iter().filter_map(ports_of).collect::<Vec<_>>());

        let mut errors = FieldErrors::default();
        if listeners.is_empty() {
            let protocol = self.protocol.map(|protocol| format!("{protocol} ")).unwrap_or_default();
            errors.add(PATH, format!("its endpoint reports no {protocol}ports; {FIX}"));
        }
        if listeners.iter().any(|listener| listener.ports.ranges().len() > MAX_RANGES) {
            errors.add(PATH, format!("its endpoint's ports make more than {MAX_RANGES} ranges; {FIX}"));
        }
        rules::check_listeners(&listeners, &mut errors);
        errors.into_result().map(|()| listeners)
    }

    /// For while the endpoint can't tell: the ports stay as they are.
    pub fn keeping(&self, live: &[Ports]) -> Result<Vec<Listener>, Problem> {
        let (listeners, mut errors) = (self.on(live), FieldErrors::default());
        rules::check_listeners(&listeners, &mut errors);
        errors.into_result().map(|()| listeners)
    }

    /// An override goes to the listeners that have its port. If none has, it stays, for the rules to name.
    fn on(&self, all: &[Ports]) -> Vec<Listener> {
        let is_served = |port| all.iter().any(|ports| ports.contains(port));
        let listener = |ports: &Ports| {
            let mut group = self.group.clone();
            group.overrides.retain(|entry| ports.contains(entry.listener_port) || !is_served(entry.listener_port));
            Listener { path: PATH.to_owned(), ports: ports.clone(), affinity: self.affinity, groups: vec![group] }
        };
        all.iter().map(listener).collect()
    }
}

fn carriers(protocol: &str, port: u16) -> Result<&'static [Protocol], Problem> {
    match protocol {
        "HTTP" | "HTTPS" | "TCP" | "TLS" => Ok(&[Protocol::Tcp]),
        "UDP" | "QUIC" => Ok(&[Protocol::Udp]),
        "TCP_UDP" | "TCP_QUIC" => Ok(&[Protocol::Tcp, Protocol::Udp]),
        _ => Err(Problem::invalid(PATH, format!("its endpoint serves {protocol} on port {port}; {FIX}"))),
    }
}
