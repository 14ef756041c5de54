//! AWS's rules on ports, checked before AWS sees them.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::FieldErrors;

use super::Listener;
use crate::{
    api::{PortOverride, PortRange},
    ports::MAX_RANGES,
};

pub(super) fn check_ranges(listener: &str, ranges: &[PortRange], errors: &mut FieldErrors) {
    if ranges.len() > MAX_RANGES {
        return errors.add(format!("{listener}.portRanges"), format!("a listener takes {MAX_RANGES}; add a listener"));
    }
    for (index, range) in ranges.iter().enumerate() {
        let path = format!("{listener}.portRanges[{index}]");
        if !(1..=range.to_port).contains(&range.from_port) {
            errors.add(path, "fromPort must be at least 1 and at most toPort");
        } else if let Some(earlier) = ranges.iter().take(index).find(|earlier| earlier.overlap(*range).is_some()) {
            errors.add(path, format!("{range} overlaps {earlier}; give each port once"));
        }
    }
}

pub(super) fn check_listeners(listeners: &[Listener], errors: &mut FieldErrors) {
    for (index, Listener { path, ports, .. }) in listeners.iter().enumerate() {
        if let Some(earlier) = listeners.iter().take(index).find(|earlier| earlier.ports.clashes_with(ports)) {
            let fault = format!("{} is also in {}; give it to one", ports.shared_with(&earlier.ports), earlier.path);
            errors.add(format!("{path}.portRanges"), fault);
        }
    }
    check_overrides(listeners, errors);
}

fn check_overrides(listeners: &[Listener], errors: &mut FieldErrors) {
    // Each endpoint port, with the listener and the port that were first to be sent there.
    let mut senders = BTreeMap::new();
    for (listener, group) in listeners.iter().flat_map(|listener| listener.groups.iter().map(move |g| (listener, g))) {
        let mut overridden = BTreeSet::new();
        for (index, &PortOverride { listener_port, endpoint_port }) in group.overrides.iter().enumerate() {
            let path = |field| format!("{}.portOverrides[{index}].{field}", group.path);
            if !listener.ports.contains(listener_port) {
                let fault = format!("{listener_port} is not among {}; add it there, or correct it", listener.ports);
                errors.add(path("listenerPort"), fault);
            } else if !overridden.insert(listener_port) {
                errors.add(path("listenerPort"), format!("{listener_port} is overridden twice; remove one"));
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
            errors.add(path("endpointPort"), format!("{fault}; choose another"));
        }
    }
}
