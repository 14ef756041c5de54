//! Closes a region that is marked as drained, and is still open.

use hawser_core::Problem;

use super::{Plan, deploying};
use crate::{
    marks,
    model::{Live, LiveListener, Record},
    step::{GroupStep, Step},
};

/// That goes first and alone, so that no fault in the rest of the plan, and no drift policy, holds it back.
pub fn first(
    planned: Result<Plan, Problem>,
    record: &Record,
    live: &Live,
    is_own: impl Fn(&LiveListener, &str) -> bool,
) -> Result<Plan, Problem> {
    let open = live.groups().filter(|(listener, region, group)| {
        group.dial > 0.0 && is_own(listener, region) && marks::is_drained(&live.tags, region)
    });
    let closings = open.map(|(listener, region, group)| {
        let closing = GroupStep::dial(&listener.ports, region, group, 0.0);
        GroupStep { path: Some("spec".to_owned()), is_drained: Some(true), ..closing }.into()
    });
    let steps: Vec<Step> = closings.collect();
    if steps.is_empty() {
        return planned;
    }
    let rest = planned.unwrap_or_else(|_| Plan::new(record.clone(), Err(deploying())));
    let deferred = rest.steps.into_iter().chain(rest.deferred).collect();
    Ok(Plan { steps, deferred, outcome: Err(deploying()), ..rest })
}
