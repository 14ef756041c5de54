//! The Gateway that a class leaves its load balancer to, as each of the two sees the other.

use hawser_core::{Cache, Key, Problem, decoded, record, resource::finalizer};
use serde::Serialize;

use super::GatewayWatches;
use crate::{
    api::{
        CONTROLLER, GATEWAY_CONTROLLER, Gateway, IngressClass,
        annotations::{HAND_OVER, Layer, Place, RESTRICTIONS},
        controller_of,
    },
    desired::namespaced_key,
    model::Record,
    names,
    owner::Owner,
    plan::Heir,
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

pub fn donor(gateway: &Key, classes: &Cache<IngressClass>) -> Option<Donor> {
    let names_it = |class: &IngressClass| {
        controller_of(class) == Some(CONTROLLER) && named(class).is_some_and(|key| key.as_ref() == Ok(gateway))
    };
    decoded(&classes.all(names_it)).find_map(|class| {
        let load_balancer = record::record_of::<Record, _>(class)?.name.filter(|name| names::is_name(name))?;
        Some(Donor { class: Key::of(class), load_balancer, is_deleting: class.metadata.deletion_timestamp.is_some() })
    })
}

pub fn of(class: &IngressClass, gateways: Option<&GatewayWatches>) -> Option<Result<Heir, Problem>> {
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
        let owner = Owner::of(&key);
        Ok(Heir {
            id: owner.cloud_id(&id),
            obstacle: obstacle(class, gateway).map(|fault| blocked(format!("Gateway {key} {fault}"))),
            owner,
        })
    };
    Some(named(class)?.and_then(find).map_err(blocked))
}

fn obstacle(class: &IngressClass, gateway: &Gateway) -> Option<String> {
    let metadata = gateway.merged_metadata();
    let theirs = Layer { place: Place::Gateway, meta: &metadata };
    if let Some(lost) =
        RESTRICTIONS.into_iter().find(|key| layer(class).find(*key).is_some() && theirs.find(*key).is_none())
    {
        return Some(format!("lacks the annotation {lost}; copy it from this class"));
    }
    let has_own = record::record_of::<Record, _>(gateway).is_none_or(|record| record.has_load_balancer());
    (has_own || metadata.deletion_timestamp.is_some())
        .then(|| "has a load balancer, or is being deleted; create it anew".to_owned())
}
