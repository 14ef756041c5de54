//! The calls on listeners.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Reply, Request,
    errors::{check_quota, error, invalid},
    groups::Group,
    names::Kind,
    ports::PortRange,
    request::shuffled,
    state::State,
};
use crate::{ids, wire::Error};

#[derive(Clone)]
pub struct Listener {
    pub arn: String,
    serial: u64,
    pub protocol: Protocol,
    pub ranges: Vec<PortRange>,
    pub affinity: Affinity,
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    Tcp,
    Udp,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Affinity {
    #[default]
    None,
    SourceIp,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fields {
    protocol: Option<Protocol>,
    port_ranges: Option<Vec<PortRange>>,
    client_affinity: Option<Affinity>,
}

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let Fields { protocol: Some(protocol), port_ranges: Some(ranges), client_affinity } = request.parse()? else {
        return Err(invalid("Protocol and PortRanges are required."));
    };
    let serial = state.next_serial();
    state.change(request.name(Kind::Accelerator)?, request, |accelerator, _| {
        check_quota(accelerator.listeners.len() + 1, request.settings.aga.max_listeners, "listeners per accelerator")?;
        let listener = Listener {
            arn: format!("{}/listener/{}", accelerator.arn, ids::hex(8)),
            serial,
            protocol,
            ranges: counted(ranges, request)?,
            affinity: client_affinity.unwrap_or_default(),
            groups: Vec::new(),
        };
        let output = json!({ "Listener": describe(&listener, request) });
        accelerator.listeners.push(listener);
        Ok(output)
    })
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::Listener)?;
    Ok(json!({ "Listener": describe(state.accelerator(name, request)?.listener(name)?, request) }))
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let accelerator = state.accelerator(request.name(Kind::Accelerator)?, request)?;
    let listeners = accelerator.listeners.iter().map(|listener| (listener.serial, listener));
    request.page("Listeners", listeners, |listener| describe(listener, request))
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let fields: Fields = request.parse()?;
    let name = request.name(Kind::Listener)?;
    state.change(name, request, |accelerator, _| {
        let listener = accelerator.listener_mut(name)?;
        if let Some(ranges) = fields.port_ranges {
            listener.ranges = counted(ranges, request)?;
        }
        listener.protocol = fields.protocol.unwrap_or(listener.protocol);
        let kept = request.settings.aga.keeps_omitted_listener_fields.then_some(listener.affinity);
        listener.affinity = fields.client_affinity.or(kept).unwrap_or_default();
        Ok(json!({ "Listener": describe(listener, request) }))
    })
}

pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::Listener)?;
    state.change(name, request, |accelerator, _| {
        if !accelerator.listener(name)?.groups.is_empty() {
            return Err(error("AssociatedEndpointGroupFound", "The listener's endpoint groups must be deleted first."));
        }
        accelerator.listeners.retain(|listener| listener.arn != name.arn);
        Ok(json!({}))
    })
}

fn counted(ranges: Vec<PortRange>, request: &Request<'_>) -> Result<Vec<PortRange>, Error> {
    check_quota(ranges.len(), request.settings.aga.max_port_ranges, "port ranges per listener")?;
    if ranges.is_empty() { Err(invalid("PortRanges takes at least one range.")) } else { Ok(ranges) }
}

fn describe(listener: &Listener, request: &Request<'_>) -> Value {
    json!({
        "ListenerArn": listener.arn,
        "Protocol": listener.protocol,
        "PortRanges": shuffled(request.settings, &listener.ranges),
        "ClientAffinity": listener.affinity,
    })
}
