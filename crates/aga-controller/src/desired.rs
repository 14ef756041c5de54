//! Checks a spec, and joins it with what the cluster says about its endpoints.

mod discovery;
mod group;
mod rules;

use std::{collections::BTreeSet, net::Ipv4Addr};

pub use discovery::Discovery;
pub use group::{Endpoint, Group, Target};
use hawser_core::{
    FieldErrors, Problem,
    aws::Arn,
    tags::{MAX_TAGS, TagPolicy, Tags, WantedTags},
    text,
};
use kube::ResourceExt;
use serde::Serialize;

use crate::{
    api::{ADOPT, AddressType, Affinity, FlowLogs, GlobalAccelerator, GlobalAcceleratorSpec, MAX_ITEMS},
    ownership::{self, ObjectOwner},
    ports::Ports,
    sources::{Reference, ResolvedRef},
};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Debug, Serialize)]
pub struct Desired {
    pub name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_disabled: bool,
    pub address_type: AddressType,
    pub addresses: Vec<String>,
    pub tags: WantedTags,
    pub listeners: Listeners,
    pub flow_logs: Option<FlowLogs>,
    pub adopt: Option<String>,
    /// The keys in `spec.tags` whose values lose to `--default-tags`.
    #[serde(skip)]
    pub overridden_tags: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Listeners {
    Declared(Vec<Listener>),
    Discovered(Box<Discovery>),
}

#[derive(Clone, Debug, Serialize)]
pub struct Listener {
    /// Its place in the spec.
    pub path: String,
    pub ports: Ports,
    pub affinity: Affinity,
    pub groups: Vec<Group>,
}

/// What the operator says about tags.
#[derive(Clone)]
pub struct Tagging {
    pub policy: TagPolicy,
    /// Whether an object's own tags beat the default ones.
    pub object_wins: bool,
}

/// All that a spec is read against.
pub struct SpecContext<'a> {
    pub owner: ObjectOwner<'a>,
    pub tagging: &'a Tagging,
    pub look_up: &'a dyn Fn(&Reference) -> ResolvedRef,
    /// Why the load balancer with this id may not be added, if it may not.
    pub withheld: &'a dyn Fn(&str) -> Option<String>,
}

impl Desired {
    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        let groups: Vec<&Group> = match &self.listeners {
            Listeners::Declared(listeners) => listeners.iter().flat_map(|listener| &listener.groups).collect(),
            Listeners::Discovered(discovery) => vec![&discovery.group],
        };
        groups.into_iter().flat_map(|group| &group.endpoints)
    }
}

pub fn desired(object: &GlobalAccelerator, context: &SpecContext<'_>) -> Result<Desired, Problem> {
    let spec = &object.spec;
    check_lengths(spec)?;
    let mut errors = FieldErrors::default();
    let name = spec.name.as_deref().and_then(|name| errors.check("spec.name", parse_name(name)));
    let adopt = object.annotations().get(ADOPT).map(|arn| parse_adopted(arn));
    let (addresses, tags) = (addresses(&spec.ip_addresses, &mut errors), tags(&spec.tags, context, &mut errors));
    let desired = Desired {
        name: name.unwrap_or_else(|| context.owner.default_name(spec.ip_address_type)),
        is_disabled: spec.enabled == Some(false),
        address_type: spec.ip_address_type,
        addresses,
        overridden_tags: spec
            .tags
            .iter()
            .filter(|(key, value)| tags.tags.get(*key) != Some(value))
            .map(|(key, _)| key.clone())
            .collect(),
        tags,
        listeners: listeners(spec, context, &mut errors),
        flow_logs: spec.flow_logs.as_ref().and_then(|logs| errors.check("spec.flowLogs.s3Bucket", flow_logs(logs))),
        adopt: adopt.and_then(|arn| errors.check(format!("annotation {ADOPT}"), arn)),
    };
    errors.into_result().map(|()| desired)
}

/// First, so that the checks of each against each stay quick.
fn check_lengths(spec: &GlobalAcceleratorSpec) -> Result<(), Problem> {
    let check = |path: String, length: usize| match length {
        0..=MAX_ITEMS => Ok(()),
        _ => Err(Problem::invalid(path, format!("it has {length} entries; keep to {MAX_ITEMS}"))),
    };
    check("spec.listeners".to_owned(), spec.listeners.len())?;
    for (index, listener) in spec.listeners.iter().enumerate() {
        let path = format!("spec.listeners[{index}].endpointGroups");
        check(path.clone(), listener.endpoint_groups.len())?;
        for (index, group) in listener.endpoint_groups.iter().enumerate() {
            check(format!("{path}[{index}].endpoints"), group.endpoints.len())?;
            check(format!("{path}[{index}].portOverrides"), group.port_overrides.len())?;
        }
    }
    Ok(())
}

fn listeners(spec: &GlobalAcceleratorSpec, context: &SpecContext<'_>, errors: &mut FieldErrors) -> Listeners {
    let mut declared = Vec::new();
    for (index, listener) in spec.listeners.iter().enumerate() {
        let path = format!("spec.listeners[{index}]");
        rules::check_ranges(&path, &listener.port_ranges, errors);
        let mut groups = group::groups(&path, &listener.endpoint_groups, context, errors);
        if let Some(protocol) = listener.protocol.filter(|_| !listener.port_ranges.is_empty()) {
            let ports = Ports::new(protocol, listener.port_ranges.iter().copied());
            declared.push(Listener { path, ports, affinity: listener.client_affinity, groups });
        } else if spec.discovery().is_none() {
            let fault = "give protocol and portRanges: they are discovered only where there is exactly one listener, \
                         one group and one endpoint";
            errors.add(path, fault);
        } else if let Some(group) = groups.pop() {
            return Listeners::Discovered(Box::new(Discovery::new(listener, group, context, errors)));
        }
    }
    rules::check_listeners(&declared, errors);
    Listeners::Declared(declared)
}

fn parse_name(name: &str) -> Result<String, String> {
    if (1..=MAX_NAME_CHARS).contains(&name.len())
        && name.chars().all(|c| c == '.' || ownership::is_name_character(c))
        && name.trim_matches('.') == name
    {
        return Ok(name.to_owned());
    }
    Err(format!(
        "{} is not valid; use 1 to {MAX_NAME_CHARS} letters, digits, '-', '_' and inner '.'",
        text::quote(name)
    ))
}

fn parse_adopted(value: &str) -> Result<String, String> {
    let arn = Arn::parse(value)?;
    let id = arn.name_of("globalaccelerator", "accelerator").filter(|id| !id.contains('/'));
    if arn.region.is_none() && arn.account.is_some() && id.is_some() {
        return Ok(arn.to_string().to_ascii_lowercase());
    }
    let form = "arn:aws:globalaccelerator::<account>:accelerator/<id>";
    Err(format!("{} is not an accelerator's ARN; the form is {form}", text::quote(value)))
}

fn addresses(given: &[String], errors: &mut FieldErrors) -> Vec<String> {
    let mut addresses = BTreeSet::new();
    for (index, address) in given.iter().enumerate() {
        let path = format!("spec.ipAddresses[{index}]");
        match text::trim(address).parse::<Ipv4Addr>() {
            _ if index >= 2 => errors.add(path, "an accelerator has two addresses; remove this one"),
            Ok(address) if addresses.insert(address.to_string()) => {}
            Ok(address) => errors.add(path, format!("{address} is given twice; remove one")),
            Err(_) => {
                let fix = "write one to an entry, like 198.51.100.10, without a /32";
                errors.add(path, format!("{} is not an IPv4 address; {fix}", text::quote(address)));
            }
        }
    }
    addresses.into_iter().collect()
}

fn tags(given: &Tags, context: &SpecContext<'_>, errors: &mut FieldErrors) -> WantedTags {
    let Tagging { policy, object_wins } = context.tagging;
    for (key, value) in given {
        errors.check("spec.tags", policy.admit(key, value));
    }

    let mut own = given.clone();
    own.retain(|key, _| *object_wins || !policy.default_tags.contains_key(key));
    let wanted = policy.resolve(&context.owner.tags(), own);
    if wanted.tags.len() > MAX_TAGS {
        let count = wanted.tags.len();
        let fault =
            format!("with the default and tracking tags there are {count}; AWS takes {MAX_TAGS}, so remove some");
        errors.add("spec.tags", fault);
    }
    wanted
}

fn flow_logs(given: &FlowLogs) -> Result<FlowLogs, String> {
    let [s3_bucket, s3_prefix] =
        [&given.s3_bucket, &given.s3_prefix].map(|field| field.as_deref().map(|value| text::trim(value).to_owned()));
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c == '.' || ownership::is_name_character(c));
    match &s3_bucket {
        None if given.enabled => Err("name the bucket that the logs go to".to_owned()),
        Some(bucket) if !is_name(bucket) => {
            Err(format!("{} is not a bucket's name; give the name alone, not a URL or an ARN", text::quote(bucket)))
        }
        _ => Ok(FlowLogs { enabled: given.enabled, s3_bucket, s3_prefix }),
    }
}

#[cfg(test)]
pub mod tests;
