//! A class that is deleted can leave its load balancer to a Gateway, which keeps the address.
//!
//! The class gives the load balancer the Gateway's id and marks it as released. The Gateway finds it by that id, and
//! its first update takes the mark off. Only then does the class delete its own certificates and node ports.

use hawser_core::{Cause, Problem, Ready, resource::ownership::Ownership};

use super::{LONGEST_POLL, Plan, PlanInput, Step, not_ready, ownership::released};
use crate::{
    names::{self, CLASS_LABEL, CLASS_NAME_LABEL, RELEASED_LABEL},
    owner::Owner,
    stackit::wire::{LoadBalancer, State},
};

pub struct Heir {
    pub owner: Owner,
    pub id: String,
    /// Why it must not be given the load balancer yet.
    pub obstacle: Option<Problem>,
}

impl Heir {
    /// `live` as this heir is to find it.
    pub fn label(owner: &Owner, id: &str, live: &mut LoadBalancer) {
        live.labels.insert(CLASS_LABEL.to_owned(), id.to_owned());
        live.labels.insert(CLASS_NAME_LABEL.to_owned(), names::class_label(owner.as_str()));
    }
}

impl PlanInput<'_> {
    /// None if there is nothing to hand over, and the class is deleted like any other.
    pub fn plan_handover(&self, heir: Result<&Heir, &Problem>) -> Option<Plan> {
        let waiting = |heir: &Heir| {
            let message = format!("Gateway {} is taking the load balancer over", heir.owner);
            Err(Problem::waiting("HandingOver", message).poll_within(LONGEST_POLL).because(Cause::Deleting))
        };
        if let Ownership::Ours(live) = self.ownership() {
            return Some(match heir.and_then(|heir| heir.obstacle.as_ref().map_or(Ok(heir), Err)) {
                Err(problem) => self.begin(Some(live), Err(problem.clone())),
                Ok(_) if matches!(live.state(), State::Pending | State::Terminating) => {
                    self.begin(Some(live), Err(not_ready(&live.name)))
                }
                Ok(heir) => {
                    let mut body = released(live);
                    Heir::label(&heir.owner, &heir.id, &mut body);
                    let step = Step::relabel(body, format!("hand it over to Gateway {}", heir.owner));
                    self.begin(Some(live), waiting(heir)).with_steps([step])
                }
            });
        }
        let (heir, live) = heir.ok().zip(self.observed.candidates.first())?;
        live.labels.get(CLASS_LABEL).filter(|id| **id == heir.id)?;
        let mut plan = Plan::new(self.record.clone(), waiting(heir));
        if let Err(problem) = &self.observed.certificates {
            plan.outcome = Err(problem.clone());
        } else if !live.labels.contains_key(RELEASED_LABEL) && live.state() == State::Ready {
            plan.steps = self.leftovers(&live.name, &mut plan.report.events);
            if plan.steps.is_empty() {
                plan.outcome =
                    Ok(Ready::new("HandedOver", format!("Gateway {} has load balancer {}", heir.owner, live.name)));
            }
        }
        Some(plan)
    }
}
