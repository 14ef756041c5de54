//! What the objects behind a load balancer are told.

mod conditions;
pub mod gateway;
pub mod gateway_class;
pub mod ingress;
pub mod route;

use hawser_core::metrics::GaugeSample;

use crate::{desired::Member, owner::Owner};

/// `counts` has the name and the help of the gauge for all members, and of that for the refused ones.
fn gauges(owner: &Owner, members: &[Member], counts: [(&'static str, &'static str, usize); 2]) -> [GaugeSample; 3] {
    let unavailable = members.iter().filter(|member| !member.is_leaving).map(|member| member.unavailable).sum();
    let [all, refused] = counts;
    [all, refused, ("hawser_alb_unavailable_routes", "Routes that answer 503, or on a Gateway 500", unavailable)].map(
        |(name, help, count)| {
            GaugeSample::new(name, help, &[owner.metric_label()], count.try_into().unwrap_or(i64::MAX))
        },
    )
}
