//! The operations on certificates, which cannot be updated.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use rustls::sign::CertifiedKey;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply,
    errors::{invalid, not_found, with_status},
    limits,
    model::Labels,
    request::Request,
    state::Project,
    x509::Leaf,
};
use crate::{
    tls,
    wire::Error,
    world::{Millis, SECOND},
};

const MAX_PEM: usize = 65_536;

#[derive(Clone)]
pub struct Certificate {
    pub name: String,
    pub labels: Labels,
    public_key: String,
    pub identity: Arc<CertifiedKey>,
    pub leaf: Leaf,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Upload {
    name: String,
    labels: Labels,
    public_key: String,
    private_key: String,
    #[serde(rename = "region")]
    _region: String,
    #[serde(rename = "projectId")]
    _project_id: String,
}

impl Certificate {
    fn new(Upload { name, labels, public_key, private_key, .. }: Upload) -> Result<Self, String> {
        limits::name("name", &name)?;
        limits::labels(&labels)?;
        limits::length("publicKey", &public_key, MAX_PEM)?;
        limits::length("privateKey", &private_key, MAX_PEM)?;
        let identity = tls::identity(&public_key, &private_key)?;
        let leaf = identity.cert.first().and_then(|der| Leaf::read(der)).ok_or("publicKey: cannot be read")?;
        Ok(Self { name, labels, public_key, identity, leaf })
    }
}

pub fn create(project: &mut Project, request: &Request<'_>) -> Reply {
    let settings = &request.settings.stackit;
    let certificate = Certificate::new(request.body(&[])?).map_err(invalid)?;
    if project.certificates.len() >= settings.max_certificates {
        return Err(with_status(429, "maximum number of certificates is reached"));
    }
    let hash = crate::ids::hex(32);
    let id = if settings.opaque_certificate_ids { hash.clone() } else { format!("{}-v1-{hash}", certificate.name) };
    let output = view(project, &id, &certificate, request);
    project.certificates.insert(id, certificate);
    Ok(output)
}

pub fn get(project: &mut Project, request: &Request<'_>) -> Reply {
    let certificate = project.certificates.get(request.name()).ok_or_else(|| missing(request))?;
    Ok(view(project, request.name(), certificate, request))
}

pub fn list(project: &mut Project, request: &Request<'_>) -> Reply {
    let lifetime = Millis::from(request.settings.stackit.page_lifetime_seconds) * SECOND;
    if request.now.saturating_sub(request.cursor()?.began) > lifetime {
        return Err(with_status(410, "pageId is expired"));
    }
    let (page, next) = request.page(project.certificates.iter().map(|entry| (entry.0, entry)))?;
    let items: Vec<_> = page.into_iter().map(|(id, certificate)| view(project, id, certificate, request)).collect();
    Ok(json!({ "items": items, "nextPageId": next }))
}

pub fn delete(project: &mut Project, request: &Request<'_>) -> Reply {
    let id = request.name();
    if project.certificates.contains_key(id) {
        if let Some(user) = users(project, id, request).keys().next() {
            return Err(invalid(format!("certificate {id:?} is in use by load balancer {user:?}")));
        }
        project.certificates.remove(id);
    } else if request.settings.stackit.deleting_missing_certificate_is_error {
        return Err(missing(request));
    }
    Ok(json!({}))
}

#[expect(clippy::unnecessary_wraps, reason = "handlers share one signature")]
pub fn quota(project: &mut Project, request: &Request<'_>) -> Reply {
    let quota = json!({ "limit": request.settings.stackit.max_certificates, "usage": project.certificates.len() });
    Ok(
        json!({ "projectId": request.caller.account, "region": request.caller.region, "quotas": { "certificates": quota } }),
    )
}

fn missing(request: &Request<'_>) -> Error {
    not_found(format!("certificate {:?} not found", request.name()))
}

/// The names of the listeners that hold a certificate, by load balancer.
fn users<'a>(project: &'a Project, id: &str, request: &Request<'_>) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut users = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, balancer) in &project.balancers {
        let serving = balancer.settled.iter().filter(|_| request.settings.stackit.pending_holds_old_certificates);
        let listeners = serving.chain([&balancer.wanted]).flat_map(|config| &config.listeners);
        for listener in listeners.filter(|listener| listener.certificate_ids().iter().any(|held| held == id)) {
            users.entry(name.as_str()).or_default().insert(listener.name.as_str());
        }
    }
    users
}

fn view(project: &Project, id: &str, certificate: &Certificate, request: &Request<'_>) -> Value {
    let users = users(project, id, request);
    let items = users.iter().map(|(name, listeners)| json!({ "loadBalancerName": name, "listenerNames": listeners }));
    json!({
        "id": id,
        "name": certificate.name,
        "labels": certificate.labels,
        "publicKey": certificate.public_key,
        "region": request.caller.region,
        "data": certificate.leaf.data(request.settings.stackit.upper_case_fingerprints),
        "usage": { "count": users.values().map(BTreeSet::len).sum::<usize>(), "items": items.collect::<Value>() },
    })
}
