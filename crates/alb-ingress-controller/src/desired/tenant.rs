//! What one Ingress or `HTTPRoute` asks for, and what is wrong with it.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Key, text};
use k8s_openapi::jiff::Timestamp;
use kube::Resource;

use super::{Member, tls::Offer};
use crate::{
    node_ports::Backend,
    routing::{Incumbents, Pool, Redirect, Route},
};

/// An Ingress may have thousands of paths, and each warning is two Events.
const MAX_WARNINGS: usize = 10;

#[derive(Clone, Debug)]
pub(super) struct Tenant {
    pub key: Key,
    pub uid: Option<String>,
    pub created: Option<Timestamp>,
    pub priority: i64,
    /// Each with the field that asks for it.
    pub routes: Vec<(String, Route)>,
    /// A canary's routes, until it is known which of the routes that they go beside are admitted.
    pub canary_routes: Vec<(String, Route)>,
    pub offer: Offer,
    /// By field, the backends whose node port Kubernetes has refused, and when to ask again.
    pub refused: BTreeMap<String, (Backend, Timestamp)>,
    pub warnings: Vec<String>,
    pub advice: Vec<String>,
    pub is_closed: bool,
    /// Whether or not there is a responder.
    pub asks_for_redirect: bool,
    pub has_address: bool,
    /// Set if it has moved to another class. It is then told nothing else.
    pub leaving_notice: Option<String>,
}

impl Tenant {
    /// It asks for nothing yet.
    pub fn new(object: &impl Resource) -> Self {
        let (uid, priority, routes, canary_routes, offer, refused, warnings, advice) = Default::default();
        let (is_closed, asks_for_redirect, has_address, leaving_notice) = Default::default();
        let (key, created) = (Key::of(object), object.meta().creation_timestamp.as_ref().map(|time| time.0));
        Self {
            key,
            uid,
            created,
            priority,
            routes,
            canary_routes,
            offer,
            refused,
            warnings,
            advice,
            is_closed,
            asks_for_redirect,
            has_address,
            leaving_notice,
        }
    }

    /// For a tenant that has only its admitted routes left.
    pub fn into_member(mut self, incumbents: &Incumbents, revision: String) -> Member {
        // A path is claimed once for each port, and its faults with it.
        let mut seen = BTreeSet::new();
        self.warnings.retain(|warning| seen.insert(warning.clone()));
        if self.warnings.len() > MAX_WARNINGS {
            let more = self.warnings.drain(MAX_WARNINGS..).count();
            self.warnings.push(format!("spec: and {}", text::count(more, "more warning")));
        }
        let routes = || self.routes.iter().map(|(_, route)| route);
        let is_unavailable = |route: &&Route| route.rule.pool == Pool::DEAD && route.rule.redirect.is_none();
        let is_changed = |route: &&Route| !incumbents.rule_for(route).is_some_and(|live| live.acts_like(&route.rule));
        let served = routes().filter(|route| !is_unavailable(route) && !route.is_closed);
        let is_leaving = self.leaving_notice.is_some();
        Member {
            is_admitted: routes().any(|route| !route.is_closed) && !self.is_closed,
            protocols: served.map(|route| route.protocol).collect(),
            redirects_to_https: routes().any(|route| matches!(route.rule.redirect, Some(Redirect::Https { .. }))),
            hosts: routes().map(|route| route.host.clone()).collect(),
            changed_hosts: routes().filter(is_changed).map(|route| route.host.clone()).collect(),
            unavailable: routes().filter(is_unavailable).filter(|route| !route.is_shield()).count(),
            key: self.key,
            uid: self.uid,
            warnings: self.leaving_notice.map_or(self.warnings, |notice| vec![notice]),
            advice: if is_leaving { Vec::new() } else { self.advice },
            has_address: self.has_address,
            is_leaving,
            revision,
        }
    }
}
