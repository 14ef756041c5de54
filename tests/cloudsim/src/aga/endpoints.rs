//! The members of an endpoint group: admitting, adding, removing and describing them.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply, Request, attachments,
    errors::{check_quota, invalid},
    groups::Group,
    names::{Kind, Name},
    request::shuffled,
    state::{Accelerator, State, Wait},
    targets::Target,
};
use crate::{
    input::{Text, Within},
    inventory::Health,
    wire::Error,
};

const DEFAULT_WEIGHT: u16 = 128;
const MAX_PER_CALL: usize = 10;

#[derive(Clone)]
pub struct Endpoint {
    pub id: String,
    pub weight: u16,
    pub preserves_client_ip: bool,
    pub attachment: Option<String>,
    first_check: Wait,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Configuration {
    endpoint_id: Text<255>,
    weight: Option<Within<0, 255>>,
    #[serde(rename = "ClientIPPreservationEnabled")]
    preserves_client_ip: Option<bool>,
    attachment_arn: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Addition {
    endpoint_configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Removal {
    endpoint_identifiers: Vec<Configuration>,
}

pub fn add(state: &mut State, request: &Request<'_>) -> Reply {
    let Addition { endpoint_configurations: mut wanted } = request.parse()?;
    check_length("EndpointConfigurations", &wanted)?;
    let name = request.name(Kind::EndpointGroup)?;
    state.change(name, request, |accelerator, state| {
        let admission = Admission::to(accelerator, name, state, request)?;
        let repeated = wanted.iter().find_map(|one| member(admission.group, one));
        if let Some(repeated) = repeated.filter(|_| request.settings.aga.readding_endpoint_is_error) {
            return Err(invalid(format!("The endpoint {} is already in the endpoint group.", repeated.id)));
        }
        wanted.retain(|one| member(admission.group, one).is_none());
        let added = admission.admit_all(&wanted)?;
        let output = json!({ "EndpointGroupArn": name.arn, "EndpointDescriptions": describe(&added, request) });
        let endpoints = &mut accelerator.group_mut(name)?.endpoints;
        endpoints.extend(added);
        check_count(endpoints.len(), request)?;
        Ok(output)
    })
}

pub fn remove(state: &mut State, request: &Request<'_>) -> Reply {
    let Removal { endpoint_identifiers: unwanted } = request.parse()?;
    if !(1..=MAX_PER_CALL).contains(&unwanted.len()) {
        return Err(invalid(format!("EndpointIdentifiers takes from 1 to {MAX_PER_CALL} endpoints.")));
    }
    let name = request.name(Kind::EndpointGroup)?;
    let switches = &request.settings.aga;
    state.change(name, request, |accelerator, _| {
        let group = accelerator.group_mut(name)?;
        for one in &unwanted {
            let id = &one.endpoint_id.0;
            if switches.removing_absent_endpoint_is_error && member(group, one).is_none() {
                return Err(invalid(format!("The endpoint {id} is not in the endpoint group.")));
            }
            if switches.deleted_endpoint_fails_removal {
                Target::find(id, request)?;
            }
            group.endpoints.retain(|endpoint| endpoint.id != *id);
        }
        Ok(json!({}))
    })
}

/// Decides whether endpoints may be in one group.
pub struct Admission<'a> {
    accelerator: &'a Accelerator,
    group: &'a Group,
    state: &'a State,
    request: &'a Request<'a>,
}

impl<'a> Admission<'a> {
    pub fn to(
        accelerator: &'a Accelerator,
        group: Name<'_>,
        state: &'a State,
        request: &'a Request<'a>,
    ) -> Result<Self, Error> {
        Ok(Self { accelerator, group: accelerator.group(group)?, state, request })
    }

    pub fn admit_all(&self, wanted: &[Configuration]) -> Result<Vec<Endpoint>, Error> {
        check_count(wanted.len(), self.request)?;
        let mut ids = BTreeSet::new();
        if let Some(repeated) = wanted.iter().map(|one| &one.endpoint_id.0).find(|id| !ids.insert(*id)) {
            return Err(invalid(format!("The endpoint {repeated} is given twice.")));
        }
        wanted.iter().map(|one| self.admit(one)).collect()
    }

    /// Nothing but its health carries over from a listed endpoint: an omitted field takes its default.
    fn admit(&self, wanted: &Configuration) -> Result<Endpoint, Error> {
        let Self { accelerator, group, state, request } = *self;
        let listed = member(group, wanted);
        let preserves_client_ip = match (Target::find(&wanted.endpoint_id.0, request), listed) {
            (Ok(target), _) => {
                let preserves = wanted.preserves_client_ip.unwrap_or_else(|| target.preserves_by_default(request));
                target.check_usable_in(&group.region)?;
                attachments::authorise(&target, wanted.attachment_arn.as_deref(), accelerator, state, request)?;
                target.check_preservation(preserves)?;
                target.check_stack(accelerator.stack.address_type(request), preserves)?;
                preserves
            }
            (Err(_), Some(listed)) if !request.settings.aga.deleted_endpoint_fails_update => {
                wanted.preserves_client_ip.unwrap_or(listed.preserves_client_ip)
            }
            (Err(missing), _) => return Err(missing),
        };
        Ok(Endpoint {
            id: wanted.endpoint_id.0.clone(),
            weight: wanted.weight.map_or(DEFAULT_WEIGHT, |weight| weight.0),
            preserves_client_ip,
            attachment: wanted.attachment_arn.clone(),
            first_check: listed.map_or_else(|| Wait::begin(request), |listed| listed.first_check),
        })
    }
}

fn member<'a>(group: &'a Group, wanted: &Configuration) -> Option<&'a Endpoint> {
    group.endpoints.iter().find(|endpoint| endpoint.id == wanted.endpoint_id.0)
}

/// The model's limit on a list, which no quota raises.
pub fn check_length<T>(field: &str, items: &[T]) -> Result<(), Error> {
    if items.len() > MAX_PER_CALL {
        Err(invalid(format!("{field} takes at most {MAX_PER_CALL} items.")))
    } else {
        Ok(())
    }
}

fn check_count(count: usize, request: &Request<'_>) -> Result<(), Error> {
    check_quota(count, request.settings.aga.max_endpoints, "endpoints per endpoint group")
}

pub fn describe(endpoints: &[Endpoint], request: &Request<'_>) -> Vec<Value> {
    let described = endpoints.iter().map(|endpoint| {
        json!({
            "EndpointId": endpoint.id,
            "Weight": endpoint.weight,
            "ClientIPPreservationEnabled": endpoint.preserves_client_ip,
            "HealthState": health(endpoint, request),
        })
    });
    shuffled(request.settings, described)
}

fn health(endpoint: &Endpoint, request: &Request<'_>) -> Health {
    if !endpoint.first_check.is_over(request) {
        return Health::Initial;
    }
    let is_serving = Target::find(&endpoint.id, request).is_ok_and(|target| target.is_active);
    let natural = if is_serving { Health::Healthy } else { Health::Unhealthy };
    request.inventory.health.get(&endpoint.id).copied().unwrap_or(natural)
}
