//! The status of a Gateway and of its `ListenerSet`s.

use std::collections::HashMap;

use hawser_core::{
    Cause, Dependent, Event, GATEWAY_GROUP, Key, Next, Outcome, Problem, Upstream,
    conditions::{Condition, Truth},
    text,
};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    conditions::{self, ACCEPTED, PROGRAMMED, RESOLVED_REFS},
    route::{self, Finding},
};
use crate::{
    api::{Gateway, ListenerSet},
    decide::Decision,
    desired::{
        Desired,
        gateway::{Fault, ListenerVerdict, Related, SetVerdict, Verdicts},
    },
    owner::Owner,
    plan::Plan,
    responder,
    spec::Address,
    stackit::wire::{LoadBalancer, State},
};

/// The reason of a Gateway whose status is no longer ours to write.
pub const OTHER_CLASS: &str = "OtherClass";
const CREATING: &str = "AlbCreating";
const PENDING: &str = "Pending";
/// A route may have hundreds of faults, and each is an Event.
const MAX_WARNINGS: usize = 5;

/// `Programmed` follows from how a reconcile ends, so that it also tells of a call that failed.
pub struct Specification;

impl Upstream for Specification {
    fn conditions(&self, outcome: &Outcome) -> Vec<Condition> {
        let (truth, reason, message) = match outcome {
            Ok(ready) => (Truth::True, PROGRAMMED, &ready.message),
            Err(problem) => {
                let (truth, reason) = match (problem.reason, problem.next) {
                    (OTHER_CLASS, _) => return Vec::new(),
                    ("CertificateRefused" | "CertificatesPending", _) => (Truth::True, PROGRAMMED),
                    (Fault::ADDRESS_NOT_USABLE, _) => (Truth::False, Fault::ADDRESS_NOT_USABLE),
                    ("QuotaExceeded", _) => (Truth::False, "NoResources"),
                    (CREATING | "AlbInError", _) | (_, Next::Blocked) => (Truth::False, PENDING),
                    _ if problem.cause == Cause::Deleting => (Truth::False, PENDING),
                    // It serves during an update. The condition's generation says whether that has ended.
                    (_, Next::Waiting) => return Vec::new(),
                    (_, Next::Retry) => (Truth::Unknown, PENDING),
                    (_, Next::Terminal) => (Truth::False, "Invalid"),
                };
                (truth, reason, &problem.message)
            }
        };
        vec![Condition::new(PROGRAMMED, truth, reason, message)]
    }
}

/// Whether its status says that its present spec is accepted, with all of its listeners and their Secrets.
pub fn is_valid(gateway: &Gateway) -> bool {
    let has = |holder: &Value, type_: &str| {
        let is_current = |one: &Condition| one.observed_generation == gateway.metadata.generation;
        conditions::stored(holder).iter().any(|one| one.type_ == type_ && one.is_true() && is_current(one))
    };
    let mut listeners = conditions::entries(&gateway.status, "listeners").iter();
    has(&gateway.status, ACCEPTED) && listeners.all(|listener| has(listener, ACCEPTED) && has(listener, RESOLVED_REFS))
}

pub struct Reporter<'a> {
    pub gateway: &'a Gateway,
    pub related: &'a Related<'a>,
    pub live: Option<&'a LoadBalancer>,
    pub now: Timestamp,
}

impl Reporter<'_> {
    pub fn publish(&self, Decision { desired, mut plan, publication }: Decision, verdicts: &Verdicts) -> Plan {
        let (owner, generation) = (Owner::of(&Key::of(self.gateway)), self.gateway.metadata.generation);
        let stored = self.gateway.status.pointer("/addresses/0/value").and_then(Value::as_str);
        let kept = stored.filter(|stored| plan.record.address.as_deref() == Some(stored)).map(str::to_owned);
        let (address, planned) = publication.map(|one| (one.address, one.warnings)).unwrap_or_default();
        let address = address.or(kept);
        if let Err(problem @ Problem { reason: "AlbNotReady", .. }) = &mut plan.outcome
            && (address.is_none() || self.live.is_none())
        {
            problem.reason = CREATING;
        }

        let mut warnings = desired.warnings.clone();
        warnings.extend(responder::overflow(&owner, &desired.spec.table));
        warnings.extend(verdicts.listeners.iter().flat_map(ListenerVerdict::faults).map(|fault| fault.message.clone()));
        warnings.extend(planned.iter().map(|warning| format!("in {}, {warning}", warning.source)));
        let is_settled = plan.steps.is_empty() && self.live.is_some_and(|live| live.state() == State::Ready);
        for (set, verdict) in self.sets(verdicts) {
            let faults = verdict.listeners.iter().flat_map(ListenerVerdict::faults).take(MAX_WARNINGS);
            warnings.extend(faults.map(|fault| format!("ListenerSet {}: {}", verdict.key, fault.message)));
            plan.report.dependents.push(self.report_set(set, verdict, verdicts.refusal.as_ref(), is_settled));
        }
        self.report_routes(&mut plan, &desired, verdicts, &mut warnings);
        plan.report.events.extend(warnings.iter().map(|warning| Event::warning(owner.warning_reason(), warning)));

        let attached = verdicts.sets.iter().filter(|set| set.listeners.iter().any(ListenerVerdict::is_valid));
        let mut status = json!({
            "listeners": self.listeners(&verdicts.listeners, &self.gateway.status, generation, is_settled),
            "attachedListenerSets": attached.count(),
        });
        if let Some((status, address)) = status.as_object_mut().zip(address) {
            status.insert("addresses".to_owned(), json!([{ "type": "IPAddress", "value": address }]));
        }
        plan.report.status = Some(status);
        let refusal = verdicts.refusal.as_ref().filter(|fault| fault.reason != Fault::ADDRESS_NOT_USABLE);
        plan.report.conditions.push(accepted(refusal, &verdicts.listeners, |listener| listener.refusal.as_ref()));
        plan.report
            .conditions
            .extend(self.unusable_address(&desired).map(|fault| conditions::unless(PROGRAMMED, Some(&fault), "")));
        plan
    }

    /// For a Gateway that is going. Its routes and sets stop pointing at it.
    pub fn withdraw(&self, mut plan: Plan) -> Plan {
        let (key, gone) =
            (Key::of(self.gateway), Fault::new("ParentNotAccepted", "its Gateway is deleted; name another"));
        let routes = self
            .related
            .routes
            .iter()
            .map(|one| route::replace(one, |parent| self.related.leads_to(&key, parent), Vec::new()));
        let sets = self.related.sets.iter().map(|set| {
            self.set_status(
                set,
                [ACCEPTED, PROGRAMMED].map(|type_| conditions::unless(type_, Some(&gone), "")),
                Vec::new(),
            )
        });
        plan.report.dependents.extend(routes.chain(sets));
        plan
    }

    /// Without those that have changed since the verdict. Another reconcile is on its way for them.
    fn sets<'v>(&self, verdicts: &'v Verdicts) -> impl Iterator<Item = (&ListenerSet, &'v SetVerdict)> {
        self.related.sets.iter().filter_map(|set| {
            let is_it =
                |verdict: &&SetVerdict| (&verdict.key, verdict.generation) == (&Key::of(*set), set.metadata.generation);
            Some((*set, verdicts.sets.iter().find(is_it)?))
        })
    }

    fn report_routes(&self, plan: &mut Plan, desired: &Desired, verdicts: &Verdicts, warnings: &mut Vec<String>) {
        let members: HashMap<_, _> = desired.members.iter().map(|member| (&member.key, member)).collect();
        let read: HashMap<_, _> = verdicts.routes.iter().map(|one| ((&one.uid, one.generation), one)).collect();
        let (key, mut refused) = (Key::of(self.gateway), 0);
        for route in &self.related.routes {
            let Some(verdict) = read.get(&(&route.metadata.uid, route.metadata.generation)) else { continue };
            let finding = Finding { route, verdict, member: members.get(&verdict.key).copied() };
            refused += usize::from(finding.is_refused());
            let told = finding.warnings();
            warnings
                .extend(told.iter().take(MAX_WARNINGS).map(|warning| format!("HTTPRoute {}: {warning}", verdict.key)));
            // No condition holds these.
            let remarks =
                verdict.remarks.iter().take(MAX_WARNINGS).map(|remark| Event::warning("RouteWarning", remark));
            let dependent =
                route::replace(route, |parent| self.related.leads_to(&key, parent), finding.entries(self.now));
            if dependent.status.is_some() || !told.is_empty() {
                plan.report.dependents.push(dependent.with_events(remarks));
            }
        }
        let all = verdicts.routes.iter().filter(|verdict| !verdict.parents.is_empty()).count();
        let counts = [
            ("hawser_alb_http_routes", "HTTPRoutes that name a Gateway", all),
            ("hawser_alb_refused_http_routes", "HTTPRoutes that are not accepted", refused),
        ];
        plan.report.gauges.extend(super::gauges(&Owner::of(&key), &desired.members, counts));
    }

    fn report_set(
        &self,
        set: &ListenerSet,
        verdict: &SetVerdict,
        refusal: Option<&Fault>,
        is_settled: bool,
    ) -> Dependent {
        let (gateway, listeners) = (Key::of(self.gateway), &verdict.listeners);
        let faults =
            || text::some_of(listeners.iter().flat_map(ListenerVerdict::faults).map(|fault| &fault.message), "; ");
        let fault = match refusal {
            _ if !verdict.is_allowed => Some(Fault::new(
                "NotAllowed",
                format!(
                    "spec.parentRef: Gateway {gateway} takes no ListenerSet from this namespace; have its allowedListeners changed"
                ),
            )),
            Some(_) => {
                Some(Fault::new("ParentNotAccepted", format!("Gateway {gateway} is not updated; see its status")))
            }
            None if !listeners.iter().any(ListenerVerdict::is_valid) => {
                Some(Fault::new(Fault::LISTENERS_NOT_VALID, faults()))
            }
            None => None,
        };
        let is_served = listeners.iter().any(|listener| listener.is_valid() && self.is_open(listener.port));
        let pending = pending(&set.status, is_served, is_settled);
        let wanted = [
            accepted(fault.as_ref(), listeners, |listener| {
                listener.refusal.as_ref().or(listener.bad_certificate.as_ref())
            }),
            conditions::unless(PROGRAMMED, fault.as_ref().or(pending.as_ref()), "the load balancer has its listeners"),
        ];
        self.set_status(set, wanted, self.listeners(listeners, &set.status, verdict.generation, is_settled))
    }

    fn set_status(&self, set: &ListenerSet, wanted: [Condition; 2], listeners: Vec<Value>) -> Dependent {
        let merged = conditions::merged(&set.status, wanted.into(), set.metadata.generation, self.now);
        let (status, mut dependent) =
            (json!({ "conditions": merged, "listeners": Value::from(listeners) }), Dependent::new(set));
        dependent.status = (status != set.status).then_some(status);
        dependent
    }

    fn listeners(
        &self,
        verdicts: &[ListenerVerdict],
        stored: &Value,
        generation: Option<i64>,
        is_settled: bool,
    ) -> Vec<Value> {
        let entry = |verdict: &ListenerVerdict| {
            let ListenerVerdict { name, refusal, bad_certificate, bad_kind, .. } = verdict;
            let is_it = |old: &&Value| old.get("name").is_some_and(|its| its == name);
            let before = conditions::entries(stored, "listeners").iter().find(is_it).unwrap_or(&Value::Null);
            let conflict = refusal.as_ref().filter(|fault| fault.reason.ends_with("Conflict"));
            let invalid =
                refusal.as_ref().or(bad_certificate.as_ref()).map(|fault| Fault::new("Invalid", &fault.message));
            let unserved = invalid.or_else(|| pending(before, self.is_open(verdict.port), is_settled));
            let wanted = vec![
                conditions::unless(ACCEPTED, refusal.as_ref(), "it is valid"),
                conditions::unless(PROGRAMMED, conflict.or(unserved.as_ref()), "the load balancer has it"),
                conditions::unless(
                    RESOLVED_REFS,
                    bad_certificate.as_ref().or(bad_kind.as_ref()),
                    "all that it names is found",
                ),
                match conflict {
                    Some(fault) => Condition::new("Conflicted", Truth::True, fault.reason, &fault.message),
                    None => {
                        Condition::new("Conflicted", Truth::False, "NoConflicts", "no other listener has its requests")
                    }
                },
            ];
            json!({
                "name": name,
                "supportedKinds": Vec::from_iter(verdict.takes_http_routes.then(|| json!({ "group": GATEWAY_GROUP, "kind": "HTTPRoute" }))),
                "attachedRoutes": verdict.attached_routes,
                "conditions": conditions::merged(before, wanted, generation, self.now),
            })
        };
        verdicts.iter().map(entry).collect()
    }

    fn is_open(&self, port: u16) -> bool {
        self.live.and_then(|live| live.listener(port)).is_some_and(|listener| !listener.hosts().is_empty())
    }

    fn unusable_address(&self, desired: &Desired) -> Option<Fault> {
        let (Address::Static(wanted), Some(live)) = (&desired.spec.balancer.address, self.live) else { return None };
        let fault = match live.errors.iter().find(|error| error.r#type.starts_with("TYPE_FIP_")) {
            Some(error) => format!("STACKIT cannot use {wanted}: {}", error.description),
            None if live.external_address != *wanted => format!("the load balancer has another address than {wanted}"),
            None => return None,
        };
        Some(Fault::new(
            Fault::ADDRESS_NOT_USABLE,
            format!("spec.addresses: {fault}. That cannot be changed, so make a new Gateway"),
        ))
    }
}

/// What was programmed stays so while an update is under way.
fn pending(holder: &Value, is_open: bool, is_settled: bool) -> Option<Fault> {
    let was_programmed = || conditions::stored(holder).iter().any(|old| old.type_ == PROGRAMMED && old.is_true());
    (!(is_open && (is_settled || was_programmed())))
        .then(|| Fault::new(PENDING, "the load balancer does not have it yet"))
}

/// It is true if some listeners are valid, and its reason says whether all are.
fn accepted(
    refusal: Option<&Fault>,
    listeners: &[ListenerVerdict],
    fault: fn(&ListenerVerdict) -> Option<&Fault>,
) -> Condition {
    let faults = text::some_of(listeners.iter().filter_map(fault).map(|fault| &fault.message), "; ");
    if refusal.is_some() || faults.is_empty() {
        return conditions::unless(ACCEPTED, refusal, "it is valid");
    }
    let message = text::message(&format!("the other listeners are accepted, but not these: {faults}"));
    Condition::new(ACCEPTED, Truth::True, Fault::LISTENERS_NOT_VALID, &message)
}
