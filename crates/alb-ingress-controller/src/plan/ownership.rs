//! Whose a load balancer is, and the labels that say so.

use hawser_core::{Problem, Ready, record, resource::ownership::Ownership, text};

use super::{Plan, PlanInput, Step, not_ready, render};
use crate::{
    names::{self, CLASS_LABEL, CLASS_NAME_LABEL, CLUSTER_LABEL, CLUSTER_UID_LABEL, DEFAULTS_LABEL, RELEASED_LABEL},
    spec::{Defaults, LoadBalancerSpec},
    stackit::wire::{LoadBalancer, State},
};

/// One short of STACKIT's limit, so that it can still be paused.
const MAX_LABELS: usize = 63;

/// The cluster that manages it, if its labels name one.
pub fn cluster_of(live: &LoadBalancer) -> Option<String> {
    live.labels.get(CLUSTER_UID_LABEL).filter(|_| !live.labels.contains_key(RELEASED_LABEL)).cloned()
}

/// What to send so that only its labels change.
pub(super) fn released(live: &LoadBalancer) -> LoadBalancer {
    let mut body = live.clone();
    render::set_address(&mut body, &render::address_of(live));
    body.labels.retain(|key, _| !names::is_stackits_label(key));
    body.labels.insert(RELEASED_LABEL.to_owned(), "true".to_owned());
    body
}

impl PlanInput<'_> {
    pub(super) fn ownership(&self) -> Ownership<&LoadBalancer> {
        let noun = self.owner.noun();
        let live = match self.observed.candidates.as_slice() {
            [] => return Ownership::Absent,
            [live] => live,
            several => {
                let names = text::join(several.iter().map(|candidate| &candidate.name), " and ");
                let message = format!(
                    "load balancers {names} have this {noun}'s label {CLASS_LABEL}; remove it from all but one"
                );
                return Ownership::Unknown(Problem::terminal("Ambiguous", message));
            }
        };
        let has_own_name = live.name == names::load_balancer(self.id, self.owner.as_str());
        let is_labelled = live.labels.get(CLASS_LABEL).is_some_and(|id| id == self.id);
        // An id counts only together with the class's name.
        let is_named_for_another = !has_own_name && live.name.starts_with(&names::stem(self.id));
        if (is_labelled && !is_named_for_another) || (has_own_name && !live.labels.contains_key(CLASS_LABEL)) {
            return Ownership::Ours(live);
        }
        let fix = format!("give this {noun} the name and the annotation {} that it was made for", record::ID);
        let problem =
            Problem::terminal("NotOwned", format!("load balancer {} was made for another {noun}; {fix}", live.name));
        // A class that has had a load balancer may only have lost the proof, so its finalizer stays.
        if self.record.has_load_balancer() { Ownership::Unknown(problem) } else { Ownership::NotOurs(problem) }
    }

    pub(super) fn label(&self, body: &mut LoadBalancer, spec: &LoadBalancerSpec, is_new: bool) {
        if self.defaults() == Defaults::Standard {
            body.labels.insert(DEFAULTS_LABEL.to_owned(), "standard".to_owned());
        }
        body.labels.retain(|key, _| !self.record.labels.contains(key) && !names::is_stackits_label(key));
        body.labels.extend(spec.project.labels.clone());
        body.labels.insert(CLASS_LABEL.to_owned(), self.id.to_owned());
        body.labels.extend(self.cluster.filter(|_| is_new).map(|name| (CLUSTER_LABEL.to_owned(), name.to_owned())));
        if body.labels.remove(RELEASED_LABEL).is_some() || self.here.must_mark(body.labels.get(CLUSTER_UID_LABEL)) {
            self.mark(body);
        }
    }

    /// Adds the labels that name this cluster and the class, if there is room. They go with any write, but only a claim causes one.
    pub(super) fn mark(&self, body: &mut LoadBalancer) {
        let class = (CLASS_NAME_LABEL.to_owned(), names::class_label(self.owner.as_str()));
        let marks = self.here.mark().map(|uid| (CLUSTER_UID_LABEL.to_owned(), uid)).into_iter().chain([class]);
        for (key, value) in marks {
            if body.labels.len() < MAX_LABELS || body.labels.contains_key(&key) {
                body.labels.insert(key, value);
            }
        }
    }

    /// Labels the load balancer as released, and changes nothing else.
    pub fn plan_retention(&self) -> Plan {
        let Ownership::Ours(live) = self.ownership() else {
            return Plan::deletion(self.record.clone(), self.ownership(), |_, _| {});
        };
        let mut plan = self.begin(
            Some(live),
            Ok(Ready::new("Retained", format!("load balancer {} is kept, and released", live.name))),
        );
        match live.state() {
            _ if live.labels.contains_key(RELEASED_LABEL) => {}
            State::Terminating => {}
            State::Pending => plan.outcome = Err(not_ready(&live.name)),
            State::Ready | State::Failed => {
                let mut body = released(live);
                self.mark(&mut body);
                plan.steps.push(Step::relabel(body, format!("add label {RELEASED_LABEL}: true")));
            }
        }
        plan
    }
}
