//! What an accelerator can send traffic to, and what else has tags. Tests stock it through `/_sim/`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    elb::registry::LoadBalancer,
    ids, regions,
    tags::Tags,
    wire::{DEFAULT_ACCOUNT, is_account},
    world::World,
};

#[derive(Default)]
pub struct Inventory {
    /// By ARN.
    pub load_balancers: BTreeMap<String, LoadBalancer>,
    /// By id.
    pub hosts: BTreeMap<String, Host>,
    /// ARNs and ids that do not exist unless they are registered again.
    deleted: BTreeSet<String>,
    /// By ARN, the tags of resources that no simulated service has.
    pub tagged: BTreeMap<String, Tags>,
    /// By endpoint id.
    pub health: BTreeMap<String, Health>,
}

/// An Elastic IP or an EC2 instance.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Host {
    pub id: String,
    #[serde(default = "default_account")]
    pub account: String,
    pub region: String,
    #[serde(default)]
    pub dual_stack: bool,
}

fn default_account() -> String {
    DEFAULT_ACCOUNT.to_owned()
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Health {
    Initial,
    Healthy,
    Unhealthy,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForcedHealth {
    id: String,
    /// None lifts it.
    state: Option<Health>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    #[serde(alias = "arn")]
    id: String,
}

impl Inventory {
    pub fn is_deleted(&self, id: &str) -> bool {
        self.deleted.contains(id) && !self.load_balancers.contains_key(id) && !self.hosts.contains_key(id)
    }
}

pub fn is_ec2_id(text: &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).is_some_and(|digits| ids::is_hex(digits, 8) || ids::is_hex(digits, 17))
}

pub fn check_place(account: &str, region: &str) -> Result<(), String> {
    if !is_account(account) {
        return Err(format!("account: {account:?} is not 12 digits"));
    }
    if !regions::exists(region) {
        return Err(format!("region: {region:?} is not a region, such as us-east-1"));
    }
    Ok(())
}

pub fn register_host(world: &mut World, host: Host) -> Result<(), String> {
    check_place(&host.account, &host.region)?;
    if !is_ec2_id(&host.id, "eipalloc-") && !is_ec2_id(&host.id, "i-") {
        return Err("id: use eipalloc- or i-, then 8 or 17 hex digits".to_owned());
    }
    world.inventory.hosts.insert(host.id.clone(), host);
    Ok(())
}

pub fn delete(world: &mut World, Deletion { id }: Deletion) -> Result<(), String> {
    if id.is_empty() {
        return Err("give the arn or id to delete".to_owned());
    }
    world.inventory.load_balancers.remove(&id);
    world.inventory.hosts.remove(&id);
    if !world.settings.aga.deleted_endpoint_stays_listed {
        let now = world.now();
        world.aga.state.write(&world.settings, now).drop_endpoints(|endpoint| endpoint.id == id);
    }
    world.inventory.deleted.insert(id);
    Ok(())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tagged {
    arn: String,
    tags: Tags,
}

pub fn tag(world: &mut World, Tagged { arn, tags }: Tagged) -> Result<(), String> {
    crate::arn::Arn::parse(&arn).ok_or("arn: it is not an ARN")?;
    world.inventory.tagged.insert(arn, tags);
    Ok(())
}

pub fn force_health(world: &mut World, ForcedHealth { id, state }: ForcedHealth) -> Result<(), String> {
    if id.is_empty() {
        return Err("id: name an endpoint".to_owned());
    }
    match state {
        Some(state) => world.inventory.health.insert(id, state),
        None => world.inventory.health.remove(&id),
    };
    Ok(())
}
