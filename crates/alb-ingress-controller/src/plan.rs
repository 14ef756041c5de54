//! The desired and the live load balancer in; the steps between them out.

mod certificates;
mod changes;
mod immutable;
mod node_ports;
mod render;
mod step;
mod tls;

use std::time::Duration;

pub use certificates::Choice;
use hawser_core::{Notice, Outcome, Problem, Ready, identity, tags, text};
use k8s_openapi::jiff::{SignedDuration, Timestamp};
pub use render::fill_in_port;
pub use step::{Step, Write};

use self::tls::Tls;
use crate::{
    api::{Ingress, IngressClass, Service},
    desired::{Defaults, Desired},
    model::{Observed, Record},
    names::{self, CLASS_LABEL, CLUSTER_LABEL, DEFAULTS_LABEL},
    stackit::wire::{LoadBalancer, State},
    status::{self, Publication},
};

pub const CLASS_WARNING: &str = "IngressClassWarning";
pub const NOT_OWNED: &str = "NotOwned";
pub const DELETING: &str = "WaitingForDeletion";
/// Ingresses get their address only once the load balancer is seen to be ready.
const LONGEST_POLL: Duration = Duration::from_secs(10);

pub type Plan = hawser_core::Plan<Step, Record>;

pub struct Situation<'a> {
    pub id: &'a str,
    pub class: &'a str,
    pub object: &'a IngressClass,
    pub cluster: Option<&'a str>,
    pub record: &'a Record,
    pub observed: &'a Observed,
    /// Of every class, since one that has left this class may still have its address.
    pub ingresses: &'a [&'a Ingress],
    /// Empty where the controller is to write no Service.
    pub services: &'a [&'a Service],
    pub now: Timestamp,
    pub visibility_window: SignedDuration,
}

pub fn not_ready(name: &str) -> Problem {
    Problem::waiting("AlbNotReady", format!("STACKIT is working on load balancer {name}")).poll_within(LONGEST_POLL)
}

pub fn intend(step: &Step, record: &mut Record, now: Timestamp) {
    if let Step::Create(_) = step {
        record.create_requested_at = Some(now);
    }
}

impl Situation<'_> {
    pub fn plan(&self, desired: &Desired) -> Plan {
        let live = match self.own() {
            Ok(live) => live,
            Err(problem) => return Plan::new(self.record.clone(), Err(problem)),
        };
        let foundation = render::foundation(names::load_balancer(self.id, self.class), desired);
        let base = live.unwrap_or(&foundation);
        let mut plan = self.begin(live, Err(not_ready(&base.name)));
        plan.record.home = Some(desired.site.home());
        plan.record.has_standard_defaults = self.record.defaults(live) == Defaults::Standard;

        let tls = Tls::new(self, desired, base);
        let (address, conflicts) = immutable::settle(base, desired);
        let (mut body, pending) = render::render(base, desired, &tls.ids());
        render::set_address(&mut body, &address);
        self.label(&mut body, desired, live.is_none());
        let changes = changes::between(live, &body, &pending, |id| tls.title(id));

        let is_serving = base.state() == State::Ready && !changes.touch_routes;
        let publication = Publication { address: base.address().filter(|_| is_serving), own: self.addresses(live) };
        plan.notices
            .extend(desired.warnings.iter().chain(&conflicts).map(|warning| Notice::warning(CLASS_WARNING, warning)));
        plan.dependents = publication.dependents(self.ingresses, &desired.members, &tls.warnings, &mut plan.notices);
        plan.readings = status::readings(self.class, &body, tls.choices());

        plan.steps = self.open_ports(desired);
        plan.expects_news = !desired.refused.is_empty();

        if base.state() == State::Terminating {
            let message = format!("load balancer {} is being deleted from outside; a new one will follow", base.name);
            plan.outcome = Err(Problem::waiting("AlbNotReady", message).poll_within(LONGEST_POLL));
        } else if changes.lines.is_empty() {
            plan.record.labels = desired.site.labels.keys().cloned().collect();
            plan.outcome = self.tidy(base, &tls, &mut plan);
            if base.state() == State::Ready {
                plan.steps.extend(self.close_ports(Some(desired)));
            }
        } else {
            plan.steps.extend(tls.uploads());
            let awaited = plan
                .steps
                .iter()
                .filter_map(|step| if let Step::Upload { name, .. } = step { Some(name.clone()) } else { None });
            let doubtful = tls.doubtful();
            let write =
                Write { body: Box::new(body), awaited: awaited.collect(), doubtful, pending, changes: changes.lines };
            plan.steps.push(if live.is_some() { Step::Update(write) } else { Step::Create(write) });
            plan.notices.extend(self.loss(live, desired));
        }
        plan
    }

    /// What is left once the load balancer has all that it should. None of it may hold up a route.
    fn tidy(&self, live: &LoadBalancer, tls: &Tls<'_>, plan: &mut Plan) -> Outcome {
        let name = &live.name;
        match live.state() {
            State::Pending | State::Terminating => return Err(not_ready(name)),
            State::Failed => {
                let errors = live.errors.iter().map(|error| format!("[{}] {}", error.r#type, error.description));
                return Err(Problem::retry(
                    "AlbInError",
                    format!("load balancer {name} has failed: {}", text::some_of(errors, "; ")),
                ));
            }
            State::Ready => {}
        }
        self.observed.certificates.clone()?;
        // Deletions first, since they may free the quota that an upload failed for.
        let mut steps = tls.deletions(&mut plan.notices);
        steps.extend(tls.retries());
        let refused = tls.refused();
        if !steps.is_empty() {
            plan.steps.extend(steps);
            Err(Problem::waiting(
                "CertificatesPending",
                format!("load balancer {name} serves, and has certificates to upload or delete"),
            ))
        } else if !refused.is_empty() {
            let message = format!(
                "load balancer {name} serves, but STACKIT refuses what is in Secret {}",
                text::some_of(refused, ", ")
            );
            Err(Problem::blocked("CertificateRefused", message))
        } else {
            let address = live.address().ok_or_else(|| not_ready(name))?;
            Ok(Ready::new("AlbReady", format!("load balancer {name} serves at {address}")))
        }
    }

    pub fn plan_deletion(&self) -> Plan {
        let live = match self.own() {
            Ok(live) => live,
            Err(problem) if problem.reason == NOT_OWNED && !self.record.has_load_balancer() => {
                return Plan::new(
                    self.record.clone(),
                    Ok(Ready::new("Deleted", "the class never had a load balancer")),
                );
            }
            Err(problem) => return Plan::new(self.record.clone(), Err(problem)),
        };
        let name = self.record.name.clone().unwrap_or_else(|| names::load_balancer(self.id, self.class));
        let waiting =
            Problem::waiting(DELETING, format!("load balancer {name} and its certificates are being deleted"));
        let mut plan = self.begin(live, Err(waiting.poll_within(LONGEST_POLL)));
        let publication = Publication { address: None, own: self.addresses(live) };
        plan.dependents = publication.dependents(self.ingresses, &[], &[], &mut plan.notices);

        let may_yet_appear = |requested| self.now.duration_since(requested) < self.visibility_window;
        match (live, &self.observed.certificates) {
            (Some(live), _) if live.state() == State::Terminating => {}
            (Some(live), _) => plan.steps.push(Step::Delete { name: live.name.clone() }),
            (None, _) if self.record.create_requested_at.is_some_and(may_yet_appear) => {}
            (None, Err(problem)) => plan.outcome = Err(problem.clone()),
            (None, Ok(_)) => {
                plan.steps = self.delete_certificates(&name, |_| true, &mut plan.notices);
                plan.steps.extend(self.close_ports(None));
                if plan.steps.is_empty() {
                    plan.outcome = Ok(Ready::new("Deleted", format!("load balancer {name} is gone")));
                }
            }
        }
        plan
    }

    /// The routing defaults that the class began with.
    pub fn defaults(&self) -> Defaults {
        self.record.defaults(self.own().ok().flatten())
    }

    /// The class's load balancer, if it has one.
    fn own(&self) -> Result<Option<&LoadBalancer>, Problem> {
        let live = match self.observed.candidates.as_slice() {
            [] => return Ok(None),
            [live] => live,
            several => {
                let names = text::join(several.iter().map(|candidate| &candidate.name), " and ");
                let message =
                    format!("load balancers {names} have this class's label {CLASS_LABEL}; remove it from all but one");
                return Err(Problem::terminal("Ambiguous", message));
            }
        };
        let has_own_name = live.name == names::load_balancer(self.id, self.class);
        let is_labelled = live.labels.get(CLASS_LABEL).is_some_and(|id| id == self.id);
        // An id counts only together with the class's name.
        let is_named_for_another = !has_own_name && live.name.starts_with(&names::stem(self.id));
        if (is_labelled && !is_named_for_another) || (has_own_name && !live.labels.contains_key(CLASS_LABEL)) {
            return Ok(Some(live));
        }
        let fix = format!("give this class the name and the annotation {} that it was made for", identity::ID);
        Err(Problem::terminal(NOT_OWNED, format!("load balancer {} was made for another class; {fix}", live.name)))
    }

    fn begin(&self, live: Option<&LoadBalancer>, outcome: Outcome) -> Plan {
        let mut plan = Plan::new(self.record.clone(), outcome);
        if let Some(live) = live {
            plan.is_paused = tags::is_paused(&live.labels);
            plan.record.name = Some(live.name.clone());
            plan.record.create_requested_at = None;
            // The old one is remembered until the Ingresses can be given the new one.
            if live.state() == State::Ready || plan.record.address.is_none() {
                plan.record.address = live.address().map(str::to_owned);
            }
        }
        plan
    }

    fn addresses<'s>(&'s self, live: Option<&'s LoadBalancer>) -> Vec<&'s str> {
        live.and_then(LoadBalancer::address).into_iter().chain(self.record.address.as_deref()).collect()
    }

    fn label(&self, body: &mut LoadBalancer, desired: &Desired, is_new: bool) {
        if self.defaults() == Defaults::Standard {
            body.labels.insert(DEFAULTS_LABEL.to_owned(), "standard".to_owned());
        }
        body.labels.retain(|key, _| !self.record.labels.contains(key) && !names::is_stackits_label(key));
        body.labels.extend(desired.site.labels.clone());
        body.labels.insert(CLASS_LABEL.to_owned(), self.id.to_owned());
        body.labels.extend(self.cluster.filter(|_| is_new).map(|name| (CLUSTER_LABEL.to_owned(), name.to_owned())));
    }

    fn loss(&self, live: Option<&LoadBalancer>, desired: &Desired) -> Option<Notice> {
        let address = self.record.address.as_ref().filter(|_| live.is_none())?;
        let is_kept = desired.balancer.address == crate::desired::Address::Static(address.clone());
        let message =
            format!("the load balancer was deleted from outside, and {address} with it; point DNS at the new address");
        (!is_kept).then(|| Notice::warning("AddressLost", message))
    }
}

#[cfg(test)]
mod tests;
