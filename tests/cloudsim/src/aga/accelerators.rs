//! The calls on accelerators themselves.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply, Request,
    addresses::Addresses,
    conversion::{self, AddressType, Stack},
    errors::{check_quota, error, invalid},
    flow_logs::FlowLogs,
    names::{self, Kind},
    state::{Accelerator, State, Wait},
    tags::TagHistory,
};
use crate::{ids, wire::Error, world::epoch_seconds};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Fields {
    name: Option<String>,
    ip_address_type: Option<AddressType>,
    #[serde(default)]
    ip_addresses: Vec<String>,
    enabled: Option<bool>,
}

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let fields: Fields = request.parse()?;
    let account = &request.caller.account;
    let serial = state.next_serial();
    let accelerator = Accelerator {
        arn: names::new_arn(account, "accelerator"),
        account: account.clone(),
        serial,
        name: checked_name(fields.name.unwrap_or_default())?,
        dns_label: format!("a{}", ids::hex(16)),
        is_enabled: fields.enabled.unwrap_or(true),
        addresses: Addresses::assign(serial, &fields.ip_addresses, state, request)?,
        stack: Stack::new(fields.ip_address_type.unwrap_or(AddressType::Ipv4)),
        flow_logs: FlowLogs::default(),
        tags: TagHistory::from_request(request)?,
        listeners: Vec::new(),
        created: request.now,
        modified: request.now,
        deployment: Wait::begin(request),
    };
    check_quota(owned(state, request).count() + 1, request.settings.aga.max_accelerators, "accelerators per account")?;
    let output = json!({ "Accelerator": describe(&accelerator, request) });
    state.accelerators.insert(accelerator.arn.clone(), accelerator);
    Ok(output)
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let accelerator = state.accelerator(request.name(Kind::Accelerator)?, request)?;
    Ok(json!({ "Accelerator": describe(accelerator, request) }))
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let accelerators = owned(state, request).map(|accelerator| (accelerator.serial, accelerator));
    request.page("Accelerators", accelerators, |accelerator| describe(accelerator, request))
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let fields: Fields = request.parse()?;
    state.change(request.name(Kind::Accelerator)?, request, |accelerator, state| {
        if let Some(name) = fields.name {
            accelerator.name = checked_name(name)?;
        }
        if !fields.ip_addresses.is_empty() {
            accelerator.addresses.replace(&fields.ip_addresses, state, request)?;
        }
        if let Some(address_type) = fields.ip_address_type {
            conversion::convert(accelerator, address_type, request)?;
        }
        accelerator.is_enabled = fields.enabled.unwrap_or(accelerator.is_enabled);
        if fields.enabled == Some(false) {
            accelerator.deployment = Wait::begin(request);
        }
        Ok(json!({ "Accelerator": describe(accelerator, request) }))
    })
}

pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::Accelerator)?;
    let accelerator = state.accelerator(name, request)?;
    let is_running = accelerator.is_enabled || !accelerator.deployment.is_over(request);
    let running = is_running.then(|| error("AcceleratorNotDisabled", "The accelerator must be disabled first."));
    let in_use = (!accelerator.listeners.is_empty())
        .then(|| error("AssociatedListenerFound", "The accelerator's listeners must be deleted first."));
    let refusal =
        if request.settings.aga.deletion_checks_listeners_first { in_use.or(running) } else { running.or(in_use) };
    refusal.map_or(Ok(()), Err)?;
    state.delete(name.arn, request.now);
    Ok(json!({}))
}

fn owned<'a>(state: &'a State, request: &Request<'_>) -> impl Iterator<Item = &'a Accelerator> {
    state.accelerators.values().filter(|accelerator| accelerator.account == request.caller.account)
}

fn checked_name(name: String) -> Result<String, Error> {
    let is_valid = (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && name.trim_matches(['.', '-']) == name;
    let rule = "Name takes 1 to 64 letters, digits, underscores, periods and hyphens, the last two not at either end.";
    if is_valid { Ok(name) } else { Err(invalid(rule)) }
}

fn describe(accelerator: &Accelerator, request: &Request<'_>) -> Value {
    let address_type = accelerator.stack.address_type(request);
    let label = &accelerator.dns_label;
    json!({
        "AcceleratorArn": accelerator.arn,
        "Name": accelerator.name,
        "Enabled": accelerator.is_enabled,
        "IpAddressType": address_type,
        "IpSets": accelerator.addresses.describe(address_type),
        "DnsName": format!("{label}.awsglobalaccelerator.com"),
        "DualStackDnsName":
            (address_type == AddressType::DualStack).then(|| format!("{label}.dualstack.awsglobalaccelerator.com")),
        "Status": if accelerator.deployment.is_over(request) { "DEPLOYED" } else { "IN_PROGRESS" },
        "CreatedTime": epoch_seconds(accelerator.created),
        "LastModifiedTime": epoch_seconds(accelerator.modified),
        "Events": accelerator.stack.events(request),
    })
}
