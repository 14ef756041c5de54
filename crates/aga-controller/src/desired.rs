//! Checks a spec, and joins it with what the cluster says about its endpoints.

mod binding;
mod delegations;
mod discovery;
mod group;
mod rules;

use std::{
    collections::{BTreeMap, BTreeSet},
    net::Ipv4Addr,
};

pub use binding::{DesiredBinding, desired_binding};
pub use discovery::Discovery;
pub use group::{Endpoint, Group, Target, region_of};
use hawser_core::{
    FieldErrors, Problem,
    aws::Arn,
    check_name, controls,
    tags::{MAX_TAGS, TagPolicy, Tags, WantedTags},
    text,
};
use kube::ResourceExt;
use serde::Serialize;

use crate::{
    api::{
        ADOPT, ALLOW_LOSS, AddressType, Affinity, FlowLogs, GlobalAccelerator, GlobalAcceleratorSpec, GroupSpec,
        MAX_ITEMS,
    },
    marks::{self, Guest},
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
    /// By region.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub delegations: BTreeMap<String, Guest>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub hostnames: BTreeSet<String>,
    /// A digest of what else in the cluster a plan rests on.
    #[serde(skip)]
    pub surroundings: String,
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
    pub fn groups(&self) -> Vec<&Group> {
        match &self.listeners {
            Listeners::Declared(listeners) => listeners.iter().flat_map(|listener| &listener.groups).collect(),
            Listeners::Discovered(discovery) => vec![&discovery.group],
        }
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.groups().into_iter().flat_map(|group| &group.endpoints)
    }
}

pub fn desired(object: &GlobalAccelerator, context: &SpecContext<'_>) -> Result<Desired, Problem> {
    let spec = &object.spec;
    check_lengths(spec)?;
    controls::is_true(object.annotations(), ALLOW_LOSS)?;
    let mut errors = FieldErrors::default();
    let name = spec.name.as_deref().and_then(|name| errors.check("spec.name", parse_name(name)));
    let adopt = object.annotations().get(ADOPT).map(|arn| parse_accelerator(arn));
    let (addresses, tags) = (addresses(&spec.ip_addresses, &mut errors), tags(&spec.tags, context, &mut errors));
    let mut desired = Desired {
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
        delegations: BTreeMap::new(),
        hostnames: hostnames(spec, &mut errors),
        surroundings: String::new(),
    };
    desired.delegations = delegations::read(&spec.delegations, &desired, &mut errors);
    errors.into_result().map(|()| desired)
}

/// First, so that the checks of each against each stay quick.
fn check_lengths(spec: &GlobalAcceleratorSpec) -> Result<(), Problem> {
    check_length("spec.listeners", spec.listeners.len())?;
    check_length("spec.delegations", spec.delegations.len())?;
    check_length("spec.dns.hostnames", spec.dns.as_ref().map_or(0, |dns| dns.hostnames.len()))?;
    for (index, listener) in spec.listeners.iter().enumerate() {
        let path = format!("spec.listeners[{index}].endpointGroups");
        check_length(&path, listener.endpoint_groups.len())?;
        for (index, group) in listener.endpoint_groups.iter().enumerate() {
            check_group_lengths(&format!("{path}[{index}]"), group)?;
        }
    }
    Ok(())
}

fn check_group_lengths(path: &str, group: &GroupSpec) -> Result<(), Problem> {
    check_length(&format!("{path}.endpoints"), group.endpoints.len())?;
    check_length(&format!("{path}.portOverrides"), group.port_overrides.len())
}

fn check_length(path: &str, length: usize) -> Result<(), Problem> {
    match length {
        0..=MAX_ITEMS => Ok(()),
        _ => Err(Problem::invalid(path, format!("it has {length} entries; keep to {MAX_ITEMS}"))),
    }
}

fn hostnames(spec: &GlobalAcceleratorSpec, errors: &mut FieldErrors) -> BTreeSet<String> {
    let parse = |given: &str| {
        let name = text::trim(given).trim_end_matches('.').to_ascii_lowercase();
        let labels = name.strip_prefix("*.").unwrap_or(&name);
        let is_valid = name.len() <= 253
            && name.contains('.')
            && labels.split('.').all(|label| label.len() <= 63 && check_name(label).is_ok());
        if is_valid {
            Ok(name)
        } else {
            Err(format!("{} is not a DNS name; give one to an entry, like shop.example.com", text::quote(given)))
        }
    };
    let given = spec.dns.iter().flat_map(|dns| &dns.hostnames).enumerate();
    given.filter_map(|(index, name)| errors.check(format!("spec.dns.hostnames[{index}]"), parse(name))).collect()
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

pub fn parse_accelerator(value: &str) -> Result<String, String> {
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
        if marks::is_mark(key) {
            errors.add(
                "spec.tags",
                format!("the key {} is reserved; use spec.delegations, or the command drain", text::quote(key)),
            );
        }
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
