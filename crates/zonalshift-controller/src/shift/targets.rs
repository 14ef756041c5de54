//! Finds the load balancers that `spec.targets` stands for.

use std::collections::BTreeMap;

use hawser_core::{
    Access, App, Cache, Filter, Key, Object, Problem,
    aws::{Region, balancers},
    check_name, impl_resource, text,
};
use k8s_openapi::api::core::v1::ServiceStatus;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Target, TargetKind},
    arn::{BALANCER_OPT_IN, ResourceArn},
    cloud::Cloud,
    selector::selector,
};

/// Each is in the record, and is read from ARC at every poll.
const MAX_BALANCERS: usize = 50;

macro_rules! balanced {
($kind:ident, $group:literal, $plural:literal) => {
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct $kind {
metadata: ObjectMeta,
status: ServiceStatus,
}

impl_resource!($kind: NamespaceResourceScope, $group, "v1", $plural);
};
}

balanced!(Service, "", "services");
balanced!(Ingress, "networking.k8s.io", "ingresses");

/// An entry of the spec, validated.
#[derive(Clone, Debug, Serialize)]
pub enum Wanted {
    /// Why not. It holds up no other entry.
    Invalid(String),
    Arn(String),
    Objects {
        kind: TargetKind,
        namespace: Option<String>,
        name: Option<String>,
        labels: String,
    },
}

pub fn parse(targets: &[Target], region: &Region) -> Vec<Wanted> {
    let clean = |name: &Option<String>| {
        text::given(name.as_ref()).map(str::to_lowercase).map(|name| check_name(&name).map(|()| name)).transpose()
    };
    let one = |target: &Target| match (&target.arn, target.kind) {
        (Some(arn), _) => match ResourceArn::parse(arn)? {
            arn if arn.region == *region => Ok(Wanted::Arn(arn.to_string())),
            arn => Err(format!("{arn} is not in {region}, whose zone is shifted; give it a ZonalShift of its own")),
        },
        (None, Some(kind)) => match (clean(&target.namespace)?, clean(&target.name)?, &target.selector) {
            (namespace @ Some(_), name @ Some(_), None) | (namespace, name @ None, Some(_)) => {
                Ok(Wanted::Objects { kind, namespace, name, labels: selector(target.selector.as_ref())?.to_string() })
            }
            _ => Err("give a namespace and a name, or a selector".to_owned()),
        },
        (None, None) => Err("give an arn or a kind".to_owned()),
    };
    targets.iter().map(|target| one(target).unwrap_or_else(Wanted::Invalid)).collect()
}

#[derive(Default)]
pub struct Resolved {
    /// By ARN, what people know each load balancer as.
    pub found: BTreeMap<String, String>,
    /// What gave none, and why.
    pub faults: Vec<(String, String)>,
    /// It is not known what some entry stands for, so no load balancer is taken to have left the spec.
    pub is_partial: bool,
}

impl Resolved {
    fn doubt(&mut self, path: String, fault: String) {
        self.faults.push((path, fault));
        self.is_partial = true;
    }
}

pub struct Finder {
    services: Cache<Service>,
    ingresses: Cache<Ingress>,
}

impl Finder {
    pub fn new(app: &mut App) -> Self {
        app.needs(&Access::to::<Service>(&["list"]));
        app.needs(&Access::to::<Ingress>(&["list"]));
        Self { services: app.unwatched(), ingresses: app.unwatched() }
    }

    pub async fn resolve(&self, cloud: &Cloud, wanted: &[Wanted], region: &Region) -> Resolved {
        let (mut resolved, mut hostnames) = (Resolved::default(), Vec::new());
        for (index, one) in wanted.iter().enumerate() {
            let path = format!("spec.targets[{index}]");
            let (kind, namespace, name, labels) = match one {
                Wanted::Invalid(fault) => {
                    resolved.doubt(path, fault.clone());
                    continue;
                }
                Wanted::Arn(arn) => {
                    resolved.found.insert(arn.clone(), arn.clone());
                    continue;
                }
                Wanted::Objects { kind, namespace, name, labels } => (kind, namespace.as_deref(), name, labels),
            };
            let fields = &name.as_ref().map(|name| format!("metadata.name={name}")).unwrap_or_default();
            let listed = match kind {
                TargetKind::Service => {
                    list(&self.services, Filter { namespace, labels, fields }, |service| &service.status).await
                }
                TargetKind::Ingress => {
                    list(&self.ingresses, Filter { namespace, labels, fields }, |ingress| &ingress.status).await
                }
            };
            match listed {
                Ok(listed) if listed.is_empty() => {
                    resolved.faults.push((path, format!("no such {kind:?} has a load balancer; correct the entry")));
                }
                Ok(listed) => hostnames.extend(listed),
                Err(problem) => resolved.doubt(path, problem.message),
            }
        }
        if !hostnames.is_empty() {
            // ARC lists only those on which zonal shift is enabled.
            let managed = cloud.managed_resources(region).await.map_err(|error| Problem::from(error).message);
            resolved.is_partial |= managed.is_err();
            for (object, hostname) in hostnames {
                let is_its = |(arn, _): &&(String, String)| {
                    balancers::of_arn(arn).is_some_and(|name| Some(name) == balancers::of_hostname(&hostname))
                };
                let unknown = || {
                    format!(
                        "ARC does not know the load balancer {} in {region}; {BALANCER_OPT_IN}",
                        text::quote(&hostname)
                    )
                };
                match managed
                    .as_ref()
                    .map_err(String::clone)
                    .and_then(|managed| managed.iter().find(is_its).ok_or_else(unknown))
                {
                    Ok((arn, _)) => drop(resolved.found.entry(arn.clone()).or_insert(object)),
                    Err(fault) => resolved.faults.push((object, fault)),
                }
            }
        }
        while resolved.found.len() > MAX_BALANCERS {
            let fault = format!("one object shifts at most {MAX_BALANCERS} load balancers; give this one to another");
            resolved.faults.extend(resolved.found.pop_last().map(|(_, name)| (name, fault)));
        }
        resolved
    }
}

/// Each host name in the objects' statuses, after the object's kind and key.
async fn list<K: Object>(
    cache: &Cache<K>,
    filter: Filter<'_>,
    status: fn(&K) -> &ServiceStatus,
) -> Result<Vec<(String, String)>, Problem> {
    let mut listed = Vec::new();
    let note = |object: &K| {
        let entries = status(object).load_balancer.iter().flat_map(|balancer| balancer.ingress.iter().flatten());
        listed.extend(
            entries
                .filter_map(|entry| Some((format!("{} {}", K::kind(&()), Key::of(object)), entry.hostname.clone()?))),
        );
    };
    cache.scan(filter, note).await.map(|()| listed)
}
