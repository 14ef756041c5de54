//! The operations on load balancers.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;
use uuid::Uuid;

use super::{
    Reply,
    certificates::Certificate,
    errors::{already_exists, invalid, not_found, with_status},
    immutable, limits,
    model::{LoadBalancer, TargetPool},
    request::Request,
    state::{Balancer, Project, Status},
    view,
};
use crate::{ids, wire::Error};

/// `region` is read-only too, but tolerated.
const READ_ONLY: [&str; 5] = ["status", "errors", "privateAddress", "loadBalancerSecurityGroup", "targetSecurityGroup"];

pub fn create(project: &mut Project, request: &Request<'_>) -> Reply {
    let settings = &request.settings.stackit;
    if settings.disabled_projects.contains(&request.caller.account) {
        return Err(not_found("the service is not enabled for this project"));
    }
    if request.rest.header("x-request-id").is_some_and(|id| Uuid::parse_str(id).is_err()) {
        return Err(invalid("X-Request-ID: not a UUID"));
    }
    let mut wanted: LoadBalancer = request.body(&READ_ONLY)?;
    if !wanted.version.is_empty() {
        return Err(invalid("version: must be empty for a new load balancer"));
    }
    admit(&mut wanted, &project.certificates, request)?;
    if project.balancers.contains_key(&wanted.name) {
        return Err(already_exists(format!("load balancer {:?} already exists", wanted.name)));
    }
    if project.balancers.len() >= settings.max_load_balancers {
        return Err(with_status(429, "maximum number of load balancing servers reached"));
    }
    let balancer = project.balancers.entry(wanted.name.clone()).or_default();
    balancer.security_groups = [ids::uuid(), ids::uuid()];
    store(balancer, LoadBalancer { version: new_version(), ..wanted }, request);
    Ok(view::load_balancer(balancer, request))
}

pub fn get(project: &mut Project, request: &Request<'_>) -> Reply {
    let balancer = project.balancers.get(request.name()).ok_or_else(|| missing(404, request))?;
    Ok(view::load_balancer(balancer, request))
}

pub fn list(project: &mut Project, request: &Request<'_>) -> Reply {
    let (page, next) = request.page(&project.balancers)?;
    let page: Vec<_> = page.into_iter().map(|balancer| view::load_balancer(balancer, request)).collect();
    Ok(json!({ "loadBalancers": page, "nextPageId": next }))
}

pub fn update(project: &mut Project, request: &Request<'_>) -> Reply {
    let mut wanted: LoadBalancer = request.body(&READ_ONLY)?;
    let balancer = updatable(&mut project.balancers, request)?;
    if wanted.version.is_empty() {
        return Err(invalid("version: must be set for an update"));
    }
    if wanted.version != balancer.wanted.version {
        return Err(with_status(409, "version: the load balancer has changed since it was read"));
    }
    immutable::enforce(balancer, &mut wanted, &request.settings.stackit).map_err(invalid)?;
    admit(&mut wanted, &project.certificates, request)?;
    store(balancer, LoadBalancer { version: new_version(), ..wanted }, request);
    Ok(view::load_balancer(balancer, request))
}

pub fn update_pool(project: &mut Project, request: &Request<'_>) -> Reply {
    let pool: TargetPool = request.body(&[])?;
    let balancer = updatable(&mut project.balancers, request)?;
    let mut wanted = (*balancer.wanted).clone();
    if !request.settings.stackit.future_fields {
        wanted.future_settings().for_each(|setting| *setting = None);
    }
    let found = wanted.target_pools.iter_mut().enumerate().find(|(_, pool)| pool.name == request.pool_name());
    let (index, slot) = found.ok_or_else(|| not_found(format!("target pool {:?} not found", request.pool_name())))?;
    if pool.name != slot.name {
        return Err(invalid("name: a target pool cannot be renamed"));
    }
    *slot = pool;
    admit(&mut wanted, &project.certificates, request)?;
    if request.settings.stackit.pool_update_bumps_version {
        wanted.version = new_version();
    }
    store(balancer, wanted, request);
    Ok(view::load_balancer(balancer, request).pointer(&format!("/targetPools/{index}")).cloned().unwrap_or_default())
}

#[expect(clippy::unnecessary_wraps, reason = "handlers share one signature")]
pub fn delete(project: &mut Project, request: &Request<'_>) -> Reply {
    if let Some(balancer) = project.balancers.get_mut(request.name()).filter(|balancer| !balancer.is_terminating) {
        balancer.is_terminating = true;
        balancer.written_at = request.now;
    }
    Ok(json!({}))
}

#[expect(clippy::unnecessary_wraps, reason = "handlers share one signature")]
pub fn quota(project: &mut Project, request: &Request<'_>) -> Reply {
    Ok(json!({
        "projectId": request.caller.account,
        "region": request.caller.region,
        "maxLoadBalancers": request.settings.stackit.max_load_balancers,
        "usedLoadBalancers": project.balancers.len(),
    }))
}

fn missing(status: u16, request: &Request<'_>) -> Error {
    with_status(status, format!("load balancer {:?} not found", request.name()))
}

fn updatable<'a>(all: &'a mut BTreeMap<String, Balancer>, request: &Request<'_>) -> Result<&'a mut Balancer, Error> {
    let settings = &request.settings.stackit;
    let balancer = all.get_mut(request.name()).ok_or_else(|| missing(settings.missing_update_status, request))?;
    match balancer.status() {
        Status::Terminating => Err(with_status(409, "the load balancer is being deleted")),
        Status::Pending if !settings.updates_while_pending => Err(with_status(409, "another change is in progress")),
        Status::Error if !settings.updates_while_failed => Err(with_status(409, "the load balancer has failed")),
        _ => Ok(balancer),
    }
}

/// Fills in the defaults and checks the limits.
fn admit(
    wanted: &mut LoadBalancer,
    certificates: &BTreeMap<String, Certificate>,
    request: &Request<'_>,
) -> Result<(), Error> {
    let settings = &request.settings.stackit;
    if !settings.future_fields && wanted.future_settings().any(|setting| setting.is_some()) {
        return Err(invalid("unknown field `futureSetting`"));
    }
    if wanted.plan_id.is_empty() {
        wanted.plan_id = settings.plan_ids.first().cloned().unwrap_or_default();
    }
    limits::load_balancer(wanted, settings).map_err(invalid)?;
    for id in wanted.listeners.iter().flat_map(super::model::Listener::certificate_ids) {
        match certificates.get(id) {
            None if !settings.allows_dangling_references => {
                return Err(invalid(format!("certificate {id:?} not found")));
            }
            Some(certificate) if !certificate.leaf.is_for_servers.unwrap_or(!settings.requires_key_usage) => {
                return Err(invalid(format!("certificate {id:?} is not valid for Server Auth")));
            }
            _ => {}
        }
    }
    Ok(())
}

fn store(balancer: &mut Balancer, wanted: LoadBalancer, request: &Request<'_>) {
    balancer.wanted = Arc::new(wanted);
    balancer.written_at = request.now;
}

fn new_version() -> String {
    ids::hex(16)
}
