//! The settings whose drift can be ignored. A class has them in annotations, so those stand in for field paths.

use hawser_core::IgnoredFields;

use super::render::IDLE_LISTENER;
use crate::stackit::wire::LoadBalancer;

const PLAN: &str = "alb.stackit.cloud/plan-id";
const SOURCE_RANGES: &str = "alb.stackit.cloud/allowed-source-ranges";
const FIREWALL: &str = "alb.stackit.cloud/web-application-firewall-name";

pub const IGNORABLE: &[&str] = &[PLAN, SOURCE_RANGES, FIREWALL];

/// Every update sends the whole load balancer, so `body` must repeat what is to stand.
pub fn keep(ignored: &IgnoredFields, live: &LoadBalancer, body: &mut LoadBalancer) {
    ignored.keep(PLAN, &mut body.plan_id, || live.plan_id.clone());
    let ranges = || live.options.access_control.allowed_source_ranges.clone();
    ignored.keep(SOURCE_RANGES, &mut body.options.access_control.allowed_source_ranges, ranges);
    let in_use = || live.listeners.iter().filter(|listener| listener.name != IDLE_LISTENER);
    for listener in body.listeners.iter_mut().filter(|listener| listener.name != IDLE_LISTENER) {
        // A new listener must not be a way around the firewall of the others.
        let peer = in_use().find(|live| live.port == listener.port);
        if let Some(peer) = peer.or_else(|| in_use().find(|live| !live.waf_config_name.is_empty())) {
            ignored.keep(FIREWALL, &mut listener.waf_config_name, || peer.waf_config_name.clone());
        }
    }
}
