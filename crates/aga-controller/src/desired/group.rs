//! Endpoint groups and their endpoints.

use derive_more::Display;
use hawser_core::{
    FieldErrors,
    aws::{Arn, Region},
    tags::{MAX_TAGS, Tags},
    text,
};
use serde::Serialize;

use super::SpecContext;
use crate::{
    api::{EndpointSpec, EndpointType, GroupSpec, HealthCheck, HealthProtocol, PortOverride},
    model::Resolution,
    sources::{RefStatus, Reference},
};

/// What AWS takes in a health check's path.
const PATH_SIGNS: &str = r"-@:%_\+.~#?&/=";
/// They are sent as one list, which AWS limits.
const MAX_OVERRIDES: usize = 10;

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// Its place in the spec.
    pub path: String,
    pub region: Region,
    pub dial: u8,
    pub overrides: Vec<PortOverride>,
    pub health_check: HealthCheck,
    pub endpoints: Vec<Endpoint>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Endpoint {
    /// Its place in the spec.
    pub path: String,
    pub target: Target,
    pub weight: u8,
    pub preserves_client_ip: bool,
    pub attachment: Option<String>,
    /// Why the load balancer that the id names may not be added.
    #[serde(skip)]
    pub withheld: Option<String>,
    /// Which of a selector's matches this is, once the planner has put one endpoint in the selector's place for each.
    #[serde(skip)]
    pub selected: Option<Resolution>,
}

impl Endpoint {
    /// What people know it as.
    pub fn label(&self) -> String {
        let selected = self.selected.as_ref().and_then(|selected| selected.id.as_ref());
        selected.map_or_else(|| self.target.to_string(), |id| format!("{id}, of {}", self.target))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
pub enum Target {
    Id(String),
    #[display("{_0}")]
    Object(Reference, RefStatus),
    #[display("LoadBalancerSelector {}", text::join(_0.iter().map(|(key, value)| format!("{key}={value}")), ","))]
    Selector(Tags),
}

pub fn region_of(typed: Option<&String>, home: &Region) -> Result<Region, String> {
    text::given(typed).map_or_else(|| Ok(home.clone()), Region::parse)
}

pub(super) fn groups(
    listener: &str,
    specs: &[GroupSpec],
    context: &SpecContext<'_>,
    errors: &mut FieldErrors,
) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        let path = format!("{listener}.endpointGroups[{index}]");
        let region = region_of(spec.region.as_ref(), &context.owner.cluster.region);
        let Some(region) = errors.check(format!("{path}.region"), region) else { continue };
        if let Some(first) = groups.iter().find(|group| group.region == region) {
            errors.add(format!("{path}.region"), format!("{} is in {region} too; merge the two groups", first.path));
        }
        groups.push(group(path, region, spec, context, errors));
    }
    groups
}

pub(super) fn group(
    path: String,
    region: Region,
    spec: &GroupSpec,
    context: &SpecContext<'_>,
    errors: &mut FieldErrors,
) -> Group {
    if spec.traffic_dial_percentage > 100 {
        errors.add(format!("{path}.trafficDialPercentage"), "use 0 to 100");
    }
    if spec.port_overrides.len() > MAX_OVERRIDES {
        errors.add(
            format!("{path}.portOverrides"),
            format!("AWS takes {MAX_OVERRIDES}; move some ports to another listener"),
        );
    }
    Group {
        endpoints: endpoints(&path, &region, &spec.endpoints, context, errors),
        health_check: health_check(&path, spec.health_check.clone().unwrap_or_default(), errors),
        dial: spec.traffic_dial_percentage,
        overrides: spec.port_overrides.clone(),
        region,
        path,
    }
}

fn endpoints(
    group: &str,
    region: &Region,
    specs: &[EndpointSpec],
    context: &SpecContext<'_>,
    errors: &mut FieldErrors,
) -> Vec<Endpoint> {
    let mut endpoints: Vec<Endpoint> = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        let path = format!("{group}.endpoints[{index}]");
        let attachment = spec.attachment_arn.as_deref().map(parse_attachment);
        let attachment = attachment.and_then(|arn| errors.check(format!("{path}.attachmentARN"), arn));
        let target = match (spec.type_, &spec.endpoint_id, &spec.name) {
            (EndpointType::Selector, None, None) => {
                errors.check(format!("{path}.matchTags"), by_tags(&spec.match_tags))
            }
            (EndpointType::Selector, ..) => {
                errors.check(&path, Err("give matchTags, and no name or endpointID".to_owned()))
            }
            _ if !spec.match_tags.is_empty() => {
                errors.check(&path, Err("matchTags goes with the type LoadBalancerSelector".to_owned()))
            }
            (EndpointType::Id, Some(id), None) => errors.check(format!("{path}.endpointID"), by_id(id, region)),
            (EndpointType::Id, ..) => errors.check(&path, Err("give an endpointID and no name".to_owned())),
            _ => errors.check(&path, by_reference(spec, region, context)),
        };
        let Some(target) = target else { continue };
        if let Some(first) = endpoints.iter().find(|endpoint| endpoint.target == target) {
            errors.add(&path, format!("{target} is also {}; remove one", first.path));
        }
        let (weight, preserves_client_ip) = (spec.weight, spec.preserves_client_ip);
        let withheld = if let Target::Id(id) = &target { (context.withheld)(id) } else { None };
        endpoints.push(Endpoint { path, target, weight, preserves_client_ip, attachment, withheld, selected: None });
    }
    endpoints
}

fn by_id(given: &str, region: &Region) -> Result<Target, String> {
    let id = text::trim(given);
    if !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        return Ok(Target::Id(id.to_ascii_lowercase()));
    }
    if !id.contains(':') {
        let fix = "give a load balancer's ARN, an Elastic IP's allocation id or an instance id";
        return Err(format!("{} is not an endpoint's id; {fix}", text::quote(given)));
    }
    let arn = Arn::parse(id)?;
    match &arn.region {
        Some(actual) if actual != region => {
            Err(format!("it is in {actual}, but its group is in {region}; move it to a group in {actual}"))
        }
        _ => Ok(Target::Id(arn.to_string())),
    }
}

fn by_tags(given: &Tags) -> Result<Target, String> {
    if !(1..=MAX_TAGS).contains(&given.len()) {
        return Err(format!("give 1 to {MAX_TAGS} tags"));
    }
    let tags: Tags =
        given.iter().map(|(key, value)| (text::trim(key).to_owned(), text::trim(value).to_owned())).collect();
    let is_unfit = |(key, value): &(&String, &String)| {
        !(1..=128).contains(&key.chars().count())
            || value.chars().count() > 256
            || [key, value].iter().any(|part| part.contains(char::is_control))
    };
    match tags.iter().find(is_unfit) {
        Some((key, _)) => Err(format!("no load balancer can have the tag {} like this; correct it", text::quote(key))),
        None => Ok(Target::Selector(tags)),
    }
}

fn by_reference(spec: &EndpointSpec, region: &Region, context: &SpecContext<'_>) -> Result<Target, String> {
    let reference = Reference::of(spec, &context.owner.identity.namespace).filter(|_| spec.endpoint_id.is_none());
    let reference = reference.ok_or_else(|| format!("give the {}'s name and no endpointID", spec.type_))?;
    let is_name = |part: &str| part.len() <= 253 && part.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c));
    if let Some(part) = reference.key.namespace.iter().chain([&reference.key.name]).find(|part| !is_name(part)) {
        let fix = "give one object's name in name, and its namespace in namespace";
        return Err(format!("{} is not a Kubernetes name; {fix}", text::quote(part)));
    }
    let home = &context.owner.cluster.region;
    if region != home {
        let fix = "name a load balancer there by its endpointID or its tags, or delegate the region";
        return Err(format!("{reference} is in the cluster's region {home}, but its group is in {region}; {fix}"));
    }
    let ref_status = (context.look_up)(&reference).ref_status;
    Ok(Target::Object(reference, ref_status))
}

fn parse_attachment(given: &str) -> Result<String, String> {
    let arn = Arn::parse(given)?;
    if arn.name_of("globalaccelerator", "attachment").is_some() {
        return Ok(arn.to_string());
    }
    let form = "arn:aws:globalaccelerator::<account>:attachment/<id>";
    Err(format!("{} is not an attachment's ARN; the form is {form}", text::quote(given)))
}

fn health_check(group: &str, mut check: HealthCheck, errors: &mut FieldErrors) -> HealthCheck {
    let mut require = |holds: bool, field: &str, fix: &str| {
        if !holds {
            errors.add(format!("{group}.healthCheck.{field}"), fix);
        }
    };
    require(check.port.is_none_or(|port| (1..=65535).contains(&port)), "port", "use 1 to 65535");
    require(matches!(check.interval_seconds, None | Some(10 | 30)), "intervalSeconds", "use 10 or 30");
    require(matches!(check.threshold_count, None | Some(1..=10)), "thresholdCount", "use 1 to 10");
    if let Some(path) = &mut check.path {
        *path = text::trim(path).to_owned();
        let is_path = path.starts_with('/')
            && path.len() <= 255
            && path.chars().all(|c| c.is_ascii_alphanumeric() || PATH_SIGNS.contains(c));
        require(
            is_path,
            "path",
            &format!(
                "start it with a slash, keep to 255 characters, and percent-encode all but letters, digits and {PATH_SIGNS}"
            ),
        );
        // Under TCP, AWS takes a path and never returns it, which would look like drift for good.
        let is_http = matches!(check.protocol, Some(HealthProtocol::Http | HealthProtocol::Https));
        require(is_http, "protocol", "a path needs HTTP or HTTPS");
    }
    check
}
