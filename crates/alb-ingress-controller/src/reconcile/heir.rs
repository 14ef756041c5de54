//! The Gateway that a class leaves its load balancer to, as each of the two sees the other.

use hawser_core::{Cache, Key, Problem, decoded, record, resource::finalizer};
use serde::Serialize;

use super::GatewayWatches;
use crate::{
    api::{
        CONTROLLER, GATEWAY_CONTROLLER, Gateway, IngressClass,
        annotations::{HAND_OVER, Layer, Place},
        controller_of,
    },
    desired::{lifted_restriction, namespaced_key},
    model::Record,
    names,
    owner::Owner,
    plan::Heir,
    status::gateway::is_valid,
};

/// A class that names a Gateway as its heir.
#[derive(Serialize)]
pub struct Donor {
    pub class: Key,
    pub load_balancer: String,
    pub is_deleting: bool,
}

fn layer(class: &IngressClass) -> Layer<'_> {
    Layer { place: Place::Class, meta: &class.metadata }
}

fn named(class: &IngressClass) -> Option<Result<Key, String>> {
    layer(class).find(HAND_OVER).filter(|found| !found.value.is_empty()).map(namespaced_key)
}

fn donors(gateway: &Key, classes: &Cache<IngressClass>) -> Vec<Donor> {
    let names_it = |class: &IngressClass| {
        controller_of(class) == Some(CONTROLLER) && named(class).is_some_and(|key| key.as_ref() == Ok(gateway))
    };
    let donor = |class: &IngressClass| {
        let load_balancer = record::record_of::<Record, _>(class)?.name.filter(|name| names::is_name(name))?;
        Some(Donor { class: Key::of(class), load_balancer, is_deleting: class.metadata.deletion_timestamp.is_some() })
    };
    decoded(&classes.all(names_it)).filter_map(donor).collect()
}

pub fn donor(gateway: &Key, classes: &Cache<IngressClass>) -> Option<Donor> {
    donors(gateway, classes).into_iter().next()
}

pub fn of(
    class: &IngressClass,
    classes: &Cache<IngressClass>,
    gateways: Option<&GatewayWatches>,
) -> Option<Result<Heir, Problem>> {
    let blocked = |fault: String| {
        Problem::retry("NotHandedOver", format!("{fault}. Until then the load balancer stays as it is"))
    };
    let find = |key: Key| {
        let stored = gateways.and_then(|watches| watches.gateways.get(&key));
        let gateway =
            stored.as_deref().and_then(|one| one.decoded()).filter(|one| finalizer::is_on(*one, GATEWAY_CONTROLLER));
        let (gateway, id) = gateway.and_then(|one| Some((one, record::id_of(one)?))).ok_or_else(|| {
            format!("metadata.annotations[{HAND_OVER}]: this controller serves no Gateway {key}; create it")
        })?;
        let rival = donors(&key, classes).into_iter().find(|other| other.class != Key::of(class));
        let rival = rival.map(|other| format!("is also named by IngressClass {}; remove one annotation", other.class));
        let obstacle =
            rival.or_else(|| obstacle(class, gateway)).map(|fault| blocked(format!("Gateway {key} {fault}")));
        let owner = Owner::of(&key);
        Ok(Heir { id: owner.cloud_id(&id), owner, obstacle })
    };
    Some(named(class)?.and_then(find).map_err(blocked))
}

fn obstacle(class: &IngressClass, gateway: &Gateway) -> Option<String> {
    let metadata = gateway.merged_metadata();
    let theirs = Layer { place: Place::Gateway, meta: &metadata };
    let has_own = record::record_of::<Record, _>(gateway).is_none_or(|record| record.has_load_balancer());
    if has_own || metadata.deletion_timestamp.is_some() {
        Some("has a load balancer, or is being deleted; create it anew".to_owned())
    } else if !is_valid(gateway) {
        Some("or one of its listeners is not valid; see its status".to_owned())
    } else {
        Some(format!(
            "lacks this class's value of the annotation {}; copy it",
            lifted_restriction(layer(class), theirs)?
        ))
    }
}
