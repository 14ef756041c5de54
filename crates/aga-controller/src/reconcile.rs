//! Plugs the two kinds into the core. They share one resync.

mod accelerator;
mod binding;

use std::sync::Arc;

pub use accelerator::AcceleratorReconciler;
pub use binding::BindingReconciler;
use hawser_core::{App, Cache, Presence};
use itertools::Itertools;

use crate::{
    api::{EndpointGroupBinding, GlobalAccelerator},
    cloud::{Accelerators, ExtraReads},
    context::Shared,
    desired::parse_accelerator,
};

pub fn wire(app: &mut App, shared: &Arc<Shared>) {
    let accelerators = app.watch::<GlobalAccelerator>(Presence::Required);
    // The AWS Load Balancer Controller's chart, which may own the CRDs, has no such kind.
    let bindings = app.watch::<EndpointGroupBinding>(Presence::Optional).checked_by_reader();

    let (context, owners, guests) = (Arc::clone(shared), accelerators.clone(), bindings.clone());
    let holdings = move || holdings(&context, &owners, &guests).into_iter().into_group_map();
    let resyncs = app.resyncs(Accelerators::new(Arc::clone(&shared.clouds), Box::new(holdings)));
    accelerator::wire(app, shared, &accelerators, &resyncs);
    binding::wire(app, shared, &bindings, &resyncs);

    let shared = Arc::clone(shared);
    app.probe(move || {
        let (shared, held) = (Arc::clone(&shared), self::holdings(&shared, &accelerators, &bindings).pop());
        async move { shared.clouds.check(&shared.roles, held.map(|(arn, _)| arn)).await }
    });
}

/// Each object's accelerator, and what else is to be read for it.
fn holdings(
    shared: &Shared,
    accelerators: &Cache<GlobalAccelerator>,
    bindings: &Cache<EndpointGroupBinding>,
) -> Vec<(String, ExtraReads)> {
    let home = &shared.cluster.region;
    let bound = bindings.select(|_, object| {
        let object = object.decoded()?;
        Some((parse_accelerator(&object.spec.accelerator_arn).ok()?, ExtraReads::for_groups(object, home)))
    });
    let owned = accelerators.select(|_, object| {
        let object = object.decoded()?;
        Some((accelerator::known_arn(object)?, ExtraReads::for_accelerator(object, &shared.sources, home)))
    });
    [bound, owned].concat()
}
