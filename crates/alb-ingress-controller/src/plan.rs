//! A spec and the live load balancer in; the steps between them out.

mod cert_owners;
mod certificates;
mod changes;
mod exposure;
mod gauges;
mod handover;
mod ignored;
mod immutable;
mod node_ports;
mod ownership;
mod pools;
mod render;
mod step;
mod tls;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use handover::Heir;
use hawser_core::{
    Amendment, Cause, Clock, ClusterIdentity, Event, IgnoredFields, Outcome, Problem, Ready,
    resource::ownership::Ownership, tags, text,
};
pub use ignored::IGNORABLE;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
pub use pools::fill_in_port;
pub use step::{Step, Write};

use self::tls::Tls;
use crate::{
    api::Service,
    model::{Certificate, Failure, Observed, Record},
    names,
    owner::Owner,
    responder::{self, Directory},
    routing::Incumbents,
    spec::{Address, Defaults, LoadBalancerSpec, Warning},
    stackit::wire::{LoadBalancer, State},
};

/// Routes get their address only once the load balancer is seen to be ready.
const LONGEST_POLL: Duration = Duration::from_secs(10);

pub type Plan = hawser_core::Plan<Step, Record>;

#[derive(Clone)]
pub struct PlanInput<'a> {
    /// The owner's [id in the cloud](Owner::cloud_id).
    pub id: &'a str,
    pub owner: &'a Owner,
    /// The `IngressClass` or the `GatewayClass`, to own NodePort Services.
    pub class: Option<OwnerReference>,
    /// The name in `--cluster-name`.
    pub cluster: Option<&'a str>,
    pub here: &'a ClusterIdentity,
    /// The owner was restored or made again a short while ago, so what it serves may still be on their way.
    pub is_restoring: bool,
    pub record: &'a Record,
    pub observed: &'a Observed,
    /// Empty where the controller is to write no Service.
    pub services: &'a [&'a Service],
    pub directory: Option<&'a Directory>,
    /// By name, the certificates to do without, since STACKIT may reject a load balancer that has them.
    pub set_aside: &'a BTreeMap<String, Failure>,
    pub ignored: &'a IgnoredFields,
    pub clock: Clock,
}

/// What the objects behind a spec are to be told.
#[derive(Default)]
pub struct Publication {
    /// Set while the load balancer is ready. Until then each object keeps what it has.
    pub address: Option<String>,
    /// The hosts whose routes are yet to be written.
    pub changing: BTreeSet<String>,
    /// The only addresses that may be taken off an object.
    pub own: Vec<String>,
    pub warnings: Vec<Warning>,
}

pub fn not_ready(name: &str) -> Problem {
    Problem::waiting("AlbNotReady", format!("STACKIT is working on load balancer {name}")).poll_within(LONGEST_POLL)
}

impl PlanInput<'_> {
    /// Nothing is published while it is unclear whose the load balancer is.
    pub fn plan(&self, spec: &LoadBalancerSpec) -> (Plan, Option<Publication>) {
        let live = match self.ownership() {
            Ownership::Ours(live) => Some(live),
            Ownership::Absent => None,
            Ownership::NotOurs(problem) | Ownership::Unknown(problem) => {
                return (Plan::new(self.record.clone(), Err(problem)), None);
            }
        };
        let doubt = exposure::doubt(self.owner, live, spec);
        if let (None, Some(problem)) = (live, &doubt) {
            return (Plan::new(self.record.clone(), Err(problem.clone())), None);
        }
        let foundation = render::foundation(names::load_balancer(self.id, self.owner.as_str()), spec);
        let base = live.unwrap_or(&foundation);
        let mut plan = self.begin(live, Err(not_ready(&base.name)));
        plan.record.home = Some(spec.project.home());
        plan.record.has_standard_defaults = self.record.defaults(live) == Defaults::Standard;

        let tls = Tls::new(self, spec, base);
        if let Some(problem) = tls.holds_back_takeover() {
            return (Plan { outcome: Err(problem), ..plan }.with_steps(tls.retries()), None);
        }
        let lookups = &changes::Lookups {
            title: &|id| tls.title(id),
            covers: &|id, host| tls.covers(id, host),
            redirects: self.redirects(spec),
        };
        let (address, conflicts) = immutable::settle(self.owner, base, spec);
        let render = |certificates| {
            let (mut body, pending) = render::render(base, spec, &certificates);
            render::set_address(&mut body, &address);
            live.inspect(|live| ignored::keep(self.ignored, live, &mut body));
            let is_dropped =
                |name: &String| self.record.sinks.contains(name) && !spec.balancer.sinks.contains_key(name.as_str());
            body.options.observability.retain(|name, _| !is_dropped(name));
            self.label(&mut body, spec, live.is_none());
            (body, pending)
        };
        let is_upkeep = tls.drops_expiring() && {
            let (body, pending) = render(tls.live_ids());
            changes::between(live, &body, &pending, lookups).lines.is_empty()
        };
        let (mut body, pending) = render(tls.ids());
        let withheld = doubt.filter(|_| exposure::restrain(&mut body, base, spec));
        let mut changes = changes::between(live, &body, &pending, lookups);
        if self.is_restoring && !changes.losses.is_empty() {
            return (Plan { outcome: Err(self.restoring(&changes.losses)), ..plan }, None);
        }
        if !changes.lines.is_empty() {
            self.mark(&mut body);
            changes = changes::between(live, &body, &pending, lookups);
        }
        let is_served = base.state() == State::Ready && withheld.is_none();
        let address = base.address().filter(|_| is_served).map(str::to_owned);
        plan.report.events.extend(conflicts.iter().map(|warning| Event::warning(self.owner.warning_reason(), warning)));
        plan.report.gauges = gauges::gauges(self.owner, &body, tls.choices());
        plan.steps = self.open_ports(spec);
        let is_settled = changes.lines.is_empty() && base.state() == State::Ready;
        plan.steps.extend(self.publish(Some(spec), is_settled));
        plan.record.certificate_claims = tls.claims().unwrap_or_else(|| self.record.certificate_claims.clone());
        plan.record.sinks.retain(|name| !changes.lines.is_empty() && !spec.balancer.sinks.contains_key(name.as_str()));
        plan.record.sinks.extend(spec.balancer.sinks.keys().map(|name| (*name).to_owned()));
        plan.resync_soon = !spec.refused.is_empty();
        let refused = tls.refused();
        plan.shortfall = (withheld.is_some() || !refused.is_empty()).then(|| text::join(refused, " "));

        if base.state() == State::Terminating {
            let message = format!("load balancer {} is being deleted from outside; a new one will follow", base.name);
            plan.outcome = Err(not_ready(&base.name).reworded(message));
        } else if changes.lines.is_empty() {
            plan.record.labels = spec.project.labels.keys().cloned().collect();
            plan.outcome = self.tidy(base, &tls, &mut plan).and_then(|ready| withheld.map_or(Ok(ready), Err));
            if base.state() == State::Ready {
                plan.steps.extend(self.close_ports(Some(spec)));
            }
        } else {
            plan.steps.extend(tls.uploads());
            let awaited = plan
                .steps
                .iter()
                .filter_map(|step| if let Step::Upload { name, .. } = step { Some(name.clone()) } else { None });

            let is_spare = |stored: &Certificate| body.certificate_ids().all(|id| *id != stored.id);
            plan.deferred = self.delete_certificates(&base.name, is_spare, &mut Vec::new());
            plan.deferred.extend(self.close_ports(Some(spec)));
            let write = Write {
                body: Box::new(body),
                awaited: awaited.collect(),
                suspects: tls.additions(),
                pending,
                changes: changes.lines,
                destructive: changes.destructive,
                is_upkeep,
            };
            plan.steps.push(if live.is_some() { Step::Update(write) } else { Step::Create(write) });
            plan.report.events.extend(self.loss(live, spec));
        }
        (
            plan,
            Some(Publication { address, changing: changes.hosts, own: self.addresses(live), warnings: tls.warnings }),
        )
    }

    fn restoring(&self, losses: &[String]) -> Problem {
        let (noun, members, losses) = (self.owner.noun(), self.owner.members(), text::some_of(losses, ", "));
        let fix = format!("restore the {members}, Services and Secrets, or wait for --restore-grace to end");
        let message =
            format!("the {noun} was restored, and nothing is changed while this would be lost: {losses}; {fix}");
        Problem::blocked("Restoring", message)
    }

    /// What is left once the load balancer has all that it should. None of it may hold up a route.
    fn tidy(&self, live: &LoadBalancer, tls: &Tls<'_>, plan: &mut Plan) -> Outcome {
        let name = &live.name;
        match live.state() {
            State::Pending | State::Terminating => return Err(not_ready(name)),
            State::Failed => {
                let errors = live.errors.iter().map(|error| format!("[{}] {}", error.r#type, error.description));
                let message = format!("load balancer {name} has failed: {}", text::some_of(errors, "; "));
                return Err(Problem::retry("AlbInError", message));
            }
            State::Ready => {}
        }
        self.observed.certificates.clone()?;
        plan.record.uploads.clear();
        // Deletions first, since they may free the quota that an upload failed for.
        let mut steps = tls.deletions(&mut plan.report.events);
        steps.extend(tls.retries());
        let refused = tls.refused();
        if !steps.is_empty() {
            plan.steps.extend(steps);
            let message = format!("load balancer {name} serves, and has certificates to upload or delete");
            Err(Problem::waiting("CertificatesPending", message))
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

    pub fn plan_deletion(&self) -> (Plan, Option<Publication>) {
        let live = match self.ownership() {
            // It was handed over, and still serves the routes of its class.
            Ownership::Ours(live) if self.owner.is_gateway() && live.labels.contains_key(names::RELEASED_LABEL) => {
                return (self.plan_retention(), None);
            }
            Ownership::Ours(live) => Some(live),
            // Its certificates and node ports may be left.
            Ownership::Absent => None,
            other => return (Plan::deletion(self.record.clone(), other, |_, _| {}), None),
        };
        let name = self.record.name.clone().unwrap_or_else(|| names::load_balancer(self.id, self.owner.as_str()));
        let message = format!("load balancer {name} and its certificates are being deleted");
        let waiting = Problem::waiting("WaitingForDeletion", message);
        let mut plan = self.begin(live, Err(waiting.poll_within(LONGEST_POLL).because(Cause::Deleting)));
        match (live, &self.observed.certificates) {
            (Some(live), _) if live.state() == State::Terminating => {}
            (Some(live), _) => {
                plan.steps.push(Step::Delete { name: live.name.clone() });
                plan.deferred = self.leftovers(&name, &mut Vec::new());
            }
            (None, _) if self.clock.is_pending(self.record.create_requested_at) => {}
            (None, Err(problem)) => plan.outcome = Err(problem.clone()),
            (None, Ok(_)) => {
                plan.steps = self.leftovers(&name, &mut plan.report.events);
                if plan.steps.is_empty() {
                    plan.outcome = Ok(Ready::new("Deleted", format!("load balancer {name} is gone")));
                }
            }
        }
        (plan, Some(Publication { own: self.addresses(live), ..Publication::default() }))
    }

    /// The deletions that follow the load balancer's.
    fn leftovers(&self, name: &str, events: &mut Vec<Event>) -> Vec<Step> {
        let certificates = self.delete_certificates(name, |_| true, events);
        certificates.into_iter().chain(self.close_ports(None)).chain(self.publish(None, true)).collect()
    }

    /// The routing defaults that the class began with.
    pub fn defaults(&self) -> Defaults {
        self.record.defaults(self.live())
    }

    pub fn incumbents(&self) -> Incumbents {
        let (claims, turns) = (self.record.host_claims.clone(), self.record.challenge_turns.clone());
        Incumbents { table: self.live().map(render::table_of).unwrap_or_default(), claims, turns }
    }

    pub fn live(&self) -> Option<&LoadBalancer> {
        if let Ownership::Ours(live) = self.ownership() { Some(live) } else { None }
    }

    /// Those that the responder has, and those that it is to have.
    fn redirects(&self, spec: &LoadBalancerSpec) -> [BTreeSet<changes::Route>; 2] {
        let held = self
            .directory
            .and_then(|directory| directory.entry_of(self.owner))
            .into_iter()
            .flat_map(|(_, entry)| &entry.rules);
        let wanted = spec.table.rules().filter(|(_, _, rule)| rule.redirect.is_some());
        [
            held.filter(|rule| rule.redirect.is_some())
                .map(|rule| (rule.port, rule.host.clone(), rule.path.to_string()))
                .collect(),
            wanted.map(|(port, host, rule)| (port, host.to_owned(), rule.path.to_string())).collect(),
        ]
    }

    fn publish(&self, spec: Option<&LoadBalancerSpec>, is_settled: bool) -> Option<Step> {
        let wanted = spec.and_then(|spec| Some((spec.responder_port?, &spec.table)));
        responder::publish(self.directory?, self.owner, wanted, is_settled).map(Step::Publish)
    }

    fn begin(&self, live: Option<&LoadBalancer>, outcome: Outcome) -> Plan {
        let mut plan = Plan::new(self.record.clone(), outcome);
        if let Some(live) = live {
            (plan.is_paused, plan.marked_for) = (tags::is_paused(&live.labels), ownership::cluster_of(live));
            plan.amendment =
                self.observed.predecessor.clone().map(|id| Amendment { id: Some(id), ..Amendment::default() });
            plan.record.name = Some(live.name.clone());
            plan.record.create_requested_at = None;
            // The old one is remembered until the routes can be given the new one.
            if live.state() == State::Ready || plan.record.address.is_none() {
                plan.record.address = live.address().map(str::to_owned);
            }
        }
        plan
    }

    fn addresses(&self, live: Option<&LoadBalancer>) -> Vec<String> {
        let address = live.and_then(LoadBalancer::address);
        address.into_iter().chain(self.record.address.as_deref()).map(str::to_owned).collect()
    }

    fn loss(&self, live: Option<&LoadBalancer>, spec: &LoadBalancerSpec) -> Option<Event> {
        let address = self.record.address.as_ref().filter(|_| live.is_none())?;
        let is_kept = spec.balancer.address == Address::Static(address.clone());
        let message =
            format!("the load balancer was deleted from outside, and {address} with it; point DNS at the new address");
        (!is_kept).then(|| Event::warning("AddressLost", message))
    }
}

#[cfg(test)]
mod tests;
