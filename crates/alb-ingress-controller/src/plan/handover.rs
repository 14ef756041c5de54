//! A class that is deleted can leave its load balancer to a Gateway, which keeps the address.
//!
//! The class gives the load balancer the Gateway's id and marks it as released. The Gateway finds it by that id, and
//! its first update takes the mark off. The class deletes its own certificates and node ports once none is in use.

use hawser_core::{Cause, Problem, Ready, resource::ownership::Ownership};

use super::{LONGEST_POLL, Plan, PlanInput, Step, not_ready, ownership::released};
use crate::{
    names::{self, CLASS_LABEL, CLASS_NAME_LABEL, RELEASED_LABEL},
    node_ports,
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
        let waiting = || {
            let problem = Problem::waiting("HandingOver", "the Gateway is taking the load balancer over");
            Err(problem.poll_within(LONGEST_POLL).because(Cause::Deleting))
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
                    self.begin(Some(live), waiting()).with_steps([step])
                }
            });
        }
        let live = self.observed.candidates.first().filter(|live| self.record.name.as_ref() == Some(&live.name))?;
        let mut plan = Plan::new(self.record.clone(), waiting());
        let certificates = match &self.observed.certificates {
            Ok(certificates) => certificates,
            Err(problem) => return Some(Plan { outcome: Err(problem.clone()), ..plan }),
        };
        let own = self.services.iter().filter(|service| node_ports::is_for(self.owner, service));
        let mut ports = own.flat_map(|service| &service.ports).filter_map(|port| port.on_node);
        let is_in_use = (heir.is_ok() && live.labels.contains_key(RELEASED_LABEL))
            || ports.any(|port| live.target_pools.iter().any(|pool| pool.target_port == port))
            || live.certificate_ids().any(|id| certificates.iter().any(|own| own.id == *id));
        if !is_in_use && live.state() == State::Ready {
            plan.steps = self.leftovers(&live.name, &mut plan.report.events);
            if plan.steps.is_empty() {
                plan.outcome = Ok(Ready::new("HandedOver", format!("the Gateway has load balancer {}", live.name)));
            }
        }
        Some(plan)
    }
}
