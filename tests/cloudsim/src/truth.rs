//! `/_sim/truth`: what exists at this moment, whatever a lagging read would say.
//!
//! What is being deleted is left out, and so are states that only time changes.

use serde_json::{Value, json};

use crate::world::World;

pub fn all(world: &World) -> Value {
    json!({
        "shares": world.ram.shares(),
        "permissions": world.ram.permissions(),
        "accelerators": world.aga.accelerators(),
        "managedResources": world.zonal_shift.resources(world.now()),
        "loadBalancers": world.stackit.load_balancers(),
        "certificates": world.stackit.certificates(),
    })
}
