//! One Gateway's entries in an `HTTPRoute`'s `status.parents`.

use hawser_core::{
    Dependent,
    conditions::{Condition, Truth},
    text,
};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::conditions::{self, ACCEPTED, RESOLVED_REFS};
use crate::{
    api::{GATEWAY_CONTROLLER, HTTPRoute, Parent, ParentRef},
    desired::{
        Member,
        gateway::{Fault, RouteVerdict},
    },
};

/// What is known of a route that names the Gateway.
pub struct Finding<'a> {
    pub route: &'a HTTPRoute,
    pub verdict: &'a RouteVerdict,
    /// None if no listener takes it.
    pub member: Option<&'a Member>,
}

impl Finding<'_> {
    fn left_out(&self) -> impl Iterator<Item = &String> {
        self.verdict.dropped.iter().chain(self.member.into_iter().flat_map(|member| &member.warnings))
    }

    /// Why nothing of it is served, though a listener takes it.
    fn refusal(&self) -> Option<Fault> {
        let reason = match self.member {
            _ if self.verdict.dropped.len() == self.route.spec.rules.len() => "UnsupportedValue",
            Some(member) if !member.is_served() && !member.warnings.is_empty() => "NotAdmitted",
            _ => return None,
        };
        Some(Fault::new(reason, text::some_of(self.left_out(), "; ")))
    }

    pub fn is_refused(&self) -> bool {
        !self.verdict.parents.is_empty() && (self.member.is_none() || self.refusal().is_some())
    }

    /// Each fault once, for the Gateway's Events and for `plan`.
    pub fn warnings(&self) -> Vec<&String> {
        let RouteVerdict { parents, unresolved, remarks, is_solver, .. } = self.verdict;
        let detached = parents.iter().filter_map(|(_, fault)| Some(&fault.as_ref()?.message));
        // cert-manager ends a challenge by deleting its Service, and leaves the route to the garbage collector.
        let unresolved = unresolved.iter().filter(|fault| !(*is_solver && fault.reason == Fault::BACKEND_NOT_FOUND));
        let others = self.left_out().chain(unresolved.map(|fault| &fault.message)).chain(remarks);
        detached.chain(others.filter(|_| self.member.is_some())).collect()
    }

    pub fn entries(&self, now: Timestamp) -> Vec<Value> {
        let (stored, refusal, unresolved) =
            (Value::from(self.route.status.clone()), self.refusal(), &self.verdict.unresolved);
        let messages = || text::some_of(unresolved.iter().map(|fault| &fault.message), "; ");
        let unresolved = unresolved.first().map(|first| Fault::new(first.reason, messages()));
        let entry = |(reference, detached): &(ParentRef, Option<Fault>)| {
            let fault = detached.as_ref().or(refusal.as_ref());
            let mut wanted = vec![
                conditions::unless(ACCEPTED, fault, "a listener takes it"),
                conditions::unless(RESOLVED_REFS, unresolved.as_ref(), "all its backends are found"),
            ];
            if fault.is_none() && self.left_out().next().is_some() {
                let message = text::message(&format!("Dropped Rule: {}", text::some_of(self.left_out(), "; ")));
                wanted.push(Condition::new("PartiallyInvalid", Truth::True, "UnsupportedValue", &message));
            }
            let mut entry = identity(reference);
            let is_it = |old: &&Value| ["controllerName", "parentRef"].iter().all(|key| old.get(key) == entry.get(key));
            let before = conditions::entries(&stored, "parents").iter().find(is_it).unwrap_or(&Value::Null);
            let merged = conditions::merged(before, wanted, self.verdict.generation, now);
            entry.as_object_mut().map(|entry| entry.insert("conditions".to_owned(), json!(merged)));
            entry
        };
        self.verdict.parents.iter().map(entry).collect()
    }
}

fn identity(reference: &ParentRef) -> Value {
    json!({ "controllerName": GATEWAY_CONTROLLER, "parentRef": reference })
}

/// Puts `wanted` in place of our entries for the parents that are `concerned`.
pub fn replace(route: &HTTPRoute, concerned: impl Fn(&Parent) -> bool, wanted: Vec<Value>) -> Dependent {
    let references = route.spec.parent_refs.iter().chain(&route.reported);
    let own = references.filter(|reference| reference.parent(&route.metadata).is_some_and(|parent| concerned(&parent)));
    Dependent::with_entries(route, "parents", own.map(identity).collect(), wanted)
}
