//! AWS's rules on ports, checked before AWS sees them.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::Findings;

use super::Listener;
use crate::{
    api::{PortOverride, PortRange},
    ports::MAX_RANGES,
};

pub(super) fn check_ranges(listener: &str, ranges: &[PortRange], findings: &mut Findings) {
    if ranges.len() > MAX_RANGES {
        return findings
            .add(format!("{listener}.portRanges"), format!("a listener takes {MAX_RANGES}; add a listener"));
    }
    for (index, range) in ranges.iter().enumerate() {
        let path = format!("{listener}.portRanges[{index}]");
        if !(1..=range.to_port).contains(&range.from_port) {
            findings.add(path, "fromPort must be at least 1 and at most toPort");
        } else if let Some(earlier) = ranges.iter().take(index).find(|earlier| earlier.overlap(*range).is_some()) {
            findings.add(path, format!("{range} overlaps {earlier}; give each port once"));
        }
    }
}

pub(super) fn check_listeners(listeners: &[Listener], findings: &mut Findings) {
    for (index, Listener { path, ports, .. }) in listeners.iter().enumerate() {
        if let Some(earlier) = listeners.iter().take(index).find(|earlier| earlier.ports.clashes_with(ports)) {
            let fault = format!("{} is also in {}; give it to one", ports.shared_with(&earlier.ports), earlier.path);
            findings.add(format!("{path}.portRanges"), fault);
        }
    }
    check_overrides(listeners, findings);
}

fn check_overrides(listeners: &[Listener], findings: &mut Findings) {
    // Each endpoint port, with the listener and the port that were first to be sent there.
    let mut senders = BTreeMap::new();
    for (listener, group) in listeners.iter().flat_map(|listener| listener.groups.iter().map(move |g| (listener, g))) {
        let mut overridden = BTreeSet::new();
        for (index, &PortOverride { listener_port, endpoint_port }) in group.overrides.iter().enumerate() {
            let path = |field| format!("{}.portOverrides[{index}].{field}", group.path);
            if !listener.ports.contains(listener_port) {
                let fault = format!("{listener_port} is not among {}; add it there, or correct it", listener.ports);
                findings.add(path("listenerPort"), fault);
            } else if !overridden.insert(listener_port) {
                findings.add(path("listenerPort"), format!("{listener_port} is overridden twice; remove one"));
            }

            let sender = (&listener.ports, listener_port);
            let (ports, port) = *senders.entry(endpoint_port).or_insert(sender);
            let fault = if endpoint_port == 0 {
                "0 is not a port".to_owned()
            } else if let Some(holder) = listeners.iter().find(|listener| listener.ports.contains(endpoint_port)) {
                format!("{endpoint_port} is a port of {}, which AWS does not allow", holder.path)
            } else if (ports, port) != sender {
                format!("{endpoint_port} already gets the traffic of {} port {port}", ports.protocol)
            } else {
                continue;
            };
            findings.add(path("endpointPort"), format!("{fault}; choose another"));
        }
    }
}
