//! Brings each accepted write to the data plane once it has had its time to settle.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use super::{
    model::LoadBalancer,
    proxy::Draft,
    state::{Addresses, Balancer, Project, Stackit, Status},
};
use crate::world::{Millis, Shared, World};

const TICK: Duration = Duration::from_millis(5);
/// Longer than a first health check usually may take.
const MAX_CATCH_UP: Duration = Duration::from_secs(5);

pub async fn run(world: Shared) {
    let written = world.lock().stackit.written.clone();
    loop {
        start_due(&world);
        if world.lock().stackit.projects.values().flat_map(|project| project.balancers.values()).any(is_changing) {
            tokio::time::sleep(TICK).await;
        } else {
            written.notified().await;
        }
    }
}

/// Waits for the rollouts that are due, so that a read after a jump of the clock sees their outcome.
pub async fn catch_up(world: &Shared) {
    let moment = settled_until(&world.lock());
    let is_behind = || {
        let world = world.lock();
        let mut balancers = world.stackit.projects.values().flat_map(|project| project.balancers.values());
        balancers.any(|balancer| is_changing(balancer) && balancer.written_at <= moment)
    };
    let started = tokio::time::Instant::now();
    while is_behind() && started.elapsed() < MAX_CATCH_UP {
        tokio::time::sleep(TICK).await;
    }
}

fn is_changing(balancer: &Balancer) -> bool {
    matches!(balancer.status(), Status::Pending | Status::Terminating)
}

/// Writes up to this moment are due.
fn settled_until(world: &World) -> Millis {
    world.now().saturating_sub(world.settings.settle_ms.into())
}

fn start_due(shared: &Shared) {
    let mut world = shared.lock();
    let moment = settled_until(&world);
    let is_due =
        |balancer: &Balancer| is_changing(balancer) && !balancer.is_rolling_out && balancer.written_at <= moment;
    let Stackit { projects, live_settings, .. } = &mut world.stackit;
    for (scope, Project { balancers, certificates, .. }) in projects {
        balancers.retain(|_, balancer| !(balancer.is_terminating && is_due(balancer)));
        for balancer in balancers.values_mut().filter(|balancer| is_due(balancer)) {
            balancer.is_rolling_out = true;
            let config = balancer.wanted.clone();
            let draft = balancer.data_plane.draft(&config, certificates, &live_settings.subscribe());
            tokio::spawn(roll_out(shared.clone(), scope.clone(), config, draft));
        }
    }
}

async fn roll_out(world: Shared, scope: (String, String), config: Arc<LoadBalancer>, draft: Result<Draft, String>) {
    if let Ok(draft) = &draft {
        draft.check_new_targets().await;
    }
    let mut world = world.lock();
    let Stackit { projects, addresses, .. } = &mut world.stackit;
    if let Some(balancer) = projects.get_mut(&scope).and_then(|project| project.balancers.get_mut(&config.name)) {
        balancer.failure = go_live(balancer, &config, draft, addresses).err();
        balancer.settled = Some(config);
        balancer.is_rolling_out = false;
    }
}

fn go_live(
    balancer: &mut Balancer,
    config: &LoadBalancer,
    draft: Result<Draft, String>,
    addresses: &mut Addresses,
) -> Result<(), (&'static str, String)> {
    let address = &config.external_address;
    if address.parse().is_ok_and(|address: Ipv4Addr| matches!(address.octets(), [192, 0, 2, _])) {
        return Err(("TYPE_FIP_NOT_FOUND", format!("Floating IP {address:?} could not be found.")));
    }
    if config.options.ephemeral_address && balancer.ephemeral_address.is_none() {
        let address = addresses.public().ok_or(("TYPE_IP_EXHAUSTED", "No public IP is left.".to_owned()))?;
        balancer.ephemeral_address = Some(address);
    }
    draft.and_then(|draft| balancer.data_plane.serve(draft)).map_err(|problem| ("TYPE_INTERNAL", problem))?;
    balancer.private_address.get_or_insert_with(|| addresses.private());
    Ok(())
}
