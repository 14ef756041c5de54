//! The rules on port ranges and overrides, which hold across an accelerator after every write.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{errors::error, listeners::Listener};
use crate::{input::Port, settings::Settings, wire::Error};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PortRange {
    pub from_port: Port,
    to_port: Port,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PortOverride {
    listener_port: Port,
    endpoint_port: Port,
}

pub fn check(listeners: &[Listener], settings: &Settings) -> Result<(), Error> {
    check_ranges(listeners).map_err(|problem| error("InvalidPortRange", problem))?;
    check_overrides(listeners).map_err(|problem| Error::bad_request(&settings.aga.port_override_error, problem))
}

fn check_ranges(listeners: &[Listener]) -> Result<(), String> {
    let mut seen = Vec::new();
    for listener in listeners {
        for range in &listener.ranges {
            let (from, to) = (range.from_port.0, range.to_port.0);
            if from > to {
                return Err(format!("The port range {from}-{to} ends before it begins."));
            }
            if seen.iter().any(|&(protocol, first, last)| protocol == listener.protocol && from <= last && first <= to)
            {
                return Err(format!("The port range {from}-{to} overlaps another of the accelerator's."));
            }
            seen.push((listener.protocol, from, to));
        }
    }
    Ok(())
}

fn check_overrides(listeners: &[Listener]) -> Result<(), String> {
    let mut sources = BTreeMap::new();
    for (listener, group) in listeners.iter().flat_map(|it| it.groups.iter().map(move |group| (it, group))) {
        let mut overridden = BTreeSet::new();
        for entry in &group.overrides {
            let (source, target) = (entry.listener_port.0, entry.endpoint_port.0);
            if !listens_on(listener, source) {
                return Err(format!("The overridden port {source} is not in the listener's port ranges."));
            }
            if !overridden.insert(source) {
                return Err(format!("The listener port {source} is overridden twice."));
            }
            if listeners.iter().any(|other| listens_on(other, target)) {
                return Err(format!("The endpoint port {target} of an override is in a listener's port ranges."));
            }
            if *sources.entry(target).or_insert(source) != source {
                return Err(format!("The endpoint port {target} is the target of two different listener ports."));
            }
        }
    }
    Ok(())
}

fn listens_on(listener: &Listener, port: u16) -> bool {
    listener.ranges.iter().any(|range| (range.from_port.0..=range.to_port.0).contains(&port))
}
