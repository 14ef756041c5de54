//! Plugs the load balancers into the core. One reconcile serves a class or a Gateway, and all that is attached to it.

mod balancer;
mod class;
mod gateway;
mod gateway_class;
mod gateway_watches;
mod heir;
mod orphans;
mod steps;
mod watches;

use std::sync::Arc;

pub use balancer::Balancers;
pub use class::IngressClassReconciler;
pub use gateway::GatewayReconciler;
pub use gateway_watches::GatewayWatches;
use hawser_core::App;
pub use watches::Watches;

/// Without `gateways`, only classes are served.
pub fn wire(app: &mut App, balancers: Balancers, gateways: Option<&GatewayWatches>) {
    let (resyncs, balancers) = (app.resyncs(balancers.cloud.clone()), Arc::new(balancers));
    class::wire(app, &balancers, &resyncs, gateways.cloned());
    if let Some(gateways) = gateways {
        gateway_class::wire(app, gateways, balancers.watches.has_responder);
        gateway::wire(app, &balancers, &resyncs, gateways);
        orphans::wire(app, gateways);
    }
}
