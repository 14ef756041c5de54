//! Which listeners take a route, and for which hostnames.

use std::collections::BTreeMap;

use hawser_core::Key;

use super::{Fault, Related, listeners::Listener};
use crate::{
    api::{Gateway, HTTPRoute, Parent, ParentRef},
    routing::host_matches,
};

/// What a route's hostname and a listener's have in common.
#[derive(Clone, Copy)]
pub(super) struct Hostname<'a> {
    pub common: &'a str,
    /// The route's own, by which it ranks.
    pub asked: &'a str,
}

/// By the index of the listener.
pub(super) type Hostnames<'a> = BTreeMap<usize, Vec<Hostname<'a>>>;

/// Also returns a verdict on each of the route's references that leads to this Gateway.
pub(super) fn attach<'a>(
    route: &'a HTTPRoute,
    gateway: &Gateway,
    related: &Related<'_>,
    listeners: &[Listener<'a>],
) -> (Vec<(ParentRef, Option<Fault>)>, Hostnames<'a>) {
    let (mut verdicts, mut all) = (Vec::new(), Hostnames::new());
    for (index, reference) in route.spec.parent_refs.iter().enumerate() {
        let parent = reference.parent(&route.metadata).filter(|parent| related.leads_to(&Key::of(gateway), parent));
        let Some(parent) = parent else { continue };
        let taken = take(route, (&parent, reference), related, listeners).map(|hostnames| all.extend(hostnames));
        let fault = |(reason, fault)| Fault::new(reason, format!("spec.parentRefs[{index}]: {fault}"));
        verdicts.push((reference.clone(), taken.err().map(fault)));
    }
    (verdicts, all)
}

fn take<'a>(
    route: &'a HTTPRoute,
    (parent, reference): (&Parent, &ParentRef),
    related: &Related<'_>,
    listeners: &[Listener<'a>],
) -> Result<Hostnames<'a>, (&'static str, String)> {
    let mut chosen: Vec<_> = listeners.iter().enumerate().filter(|(_, listener)| listener.parent == *parent).collect();
    if chosen.is_empty() {
        return Err(("NoMatchingParent", format!("{parent} is not attached to its Gateway; see its status")));
    }
    chosen.retain(|(_, Listener { spec, .. })| {
        reference.section_name.as_ref().is_none_or(|name| *name == spec.name)
            && reference.port.is_none_or(|port| port == spec.port)
    });
    if chosen.is_empty() {
        return Err((
            "NoMatchingParent",
            format!("{parent} has no listener with this sectionName and port; name another"),
        ));
    }
    chosen.retain(|(_, listener)| {
        let allowed = &listener.spec.allowed_routes.namespaces;
        listener.verdict.takes_http_routes && related.admits(allowed, Some(listener.namespace()), &route.metadata)
    });
    if chosen.is_empty() {
        let fault = format!("{parent} takes no HTTPRoute from this namespace there; have its allowedRoutes changed");
        return Err(("NotAllowedByListeners", fault));
    }
    let hostnames =
        chosen.into_iter().map(|(index, listener)| (index, intersect(&route.spec.hostnames, listener.host())));
    Some(hostnames.filter(|(_, common)| !common.is_empty()).collect::<Hostnames<'_>>())
        .filter(|all| !all.is_empty())
        .ok_or_else(|| {
            (
                "NoMatchingListenerHostname",
                format!("no listener of {parent} matches spec.hostnames; change one of them"),
            )
        })
}

fn intersect<'a>(hostnames: &'a [String], listener: &'a str) -> Vec<Hostname<'a>> {
    if hostnames.is_empty() {
        return vec![Hostname { common: listener, asked: listener }];
    }
    let common = hostnames.iter().map(String::as_str).filter_map(|asked| {
        let common =
            if host_matches(listener, asked) { asked } else { host_matches(asked, listener).then_some(listener)? };
        Some(Hostname { common, asked })
    });
    common.collect()
}
