//! The objects that a Gateway draws on, and who may refer to what.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{GATEWAY_GROUP, Key, ReferenceGrant};
use kube::{
    ResourceExt,
    api::ObjectMeta,
    core::{Selector, SelectorExt},
};

use super::Fault;
use crate::{
    api::{
        AllowedNamespaces, Gateway, GatewayClass, HTTPRoute, ListenerSet, Parent, Reference,
        annotations::{Layer, Place, TLS_CA_SECRET},
    },
    desired::{Cluster, backend},
};

pub struct Related<'a> {
    pub class: Option<&'a GatewayClass>,
    /// Those that name the Gateway, whether or not it allows them.
    pub sets: Vec<&'a ListenerSet>,
    /// Those that have it or one of the sets among their [parents](HTTPRoute::parents).
    pub routes: Vec<&'a HTTPRoute>,
    pub grants: Vec<&'a ReferenceGrant>,
    /// The labels of the namespaces of those sets and routes.
    pub namespaces: BTreeMap<String, &'a BTreeMap<String, String>>,
}

impl Related<'_> {
    pub fn is_allowed(&self, gateway: &Gateway, set: &ListenerSet) -> bool {
        let allowed = &gateway.spec.allowed_listeners.namespaces;
        allowed.from.is_some() && self.admits(allowed, gateway.metadata.namespace.as_deref(), &set.metadata)
    }

    pub fn leads_to(&self, gateway: &Key, parent: &Parent) -> bool {
        match parent {
            Parent::Gateway(key) => key == gateway,
            Parent::ListenerSet(key) => self.sets.iter().any(|set| Key::of(*set) == *key),
        }
    }

    /// `home` is the namespace that `Same` means.
    pub(super) fn admits(&self, allowed: &AllowedNamespaces, home: Option<&str>, object: &ObjectMeta) -> bool {
        match allowed.from.as_deref().unwrap_or("Same") {
            "All" => true,
            "Same" => object.namespace.as_deref() == home,
            "Selector" => {
                let labels = object.namespace.as_ref().and_then(|name| self.namespaces.get(name));
                let selector = allowed.selector.clone().and_then(|selector| Selector::try_from(selector).ok());
                selector.zip(labels).is_some_and(|(selector, labels)| selector.matches(labels))
            }
            _ => false,
        }
    }

    /// The Secret or Service that `reference` names. Without a grant, not even its existence is given away.
    pub(super) fn resolve(
        &self,
        (from, referrer): (&str, &ObjectMeta),
        reference: &Reference,
        (kind, wrong_kind): (&str, &'static str),
    ) -> Result<Key, Fault> {
        let (to, key, home) = (("", kind), reference.key(referrer), referrer.namespace.as_deref().unwrap_or_default());
        let is_granted = |grant: &&ReferenceGrant| grant.allows((GATEWAY_GROUP, from), home, to, &key);
        if reference.kind(to) != to {
            Err(Fault::new(wrong_kind, format!("only a {kind} is supported; name one")))
        } else if key.namespace.as_deref() == Some(home) || self.grants.iter().any(is_granted) {
            Ok(key)
        } else {
            let fix = format!("create a ReferenceGrant there from {from}s in {home}");
            Err(Fault::new(REF_NOT_PERMITTED, format!("{kind} {key} is in another namespace; {fix}")))
        }
    }

    /// The Gateway and the sets that it allows, in the order in which their listeners count.
    pub(super) fn listener_lists<'g>(
        &'g self,
        gateway: &'g Gateway,
    ) -> impl Iterator<Item = (Parent, &'g ObjectMeta, &'g [crate::api::Listener])> {
        let mut sets: Vec<_> = self.sets.iter().filter(|set| self.is_allowed(gateway, set)).collect();
        sets.sort_by_cached_key(|set| (set.creation_timestamp(), Key::of(**set).to_string()));
        let sets =
            sets.into_iter().map(|set| (Parent::ListenerSet(Key::of(*set)), &set.metadata, &*set.spec.listeners));
        [(Parent::Gateway(Key::of(gateway)), &gateway.metadata, &*gateway.spec.listeners)].into_iter().chain(sets)
    }

    /// The Secrets that the listeners may use, and those with the CA of a backend.
    pub fn secrets_for(&self, gateway: &Gateway, cluster: &Cluster<'_>) -> BTreeSet<Key> {
        let mut keys = BTreeSet::new();
        for (parent, metadata, listeners) in self.listener_lists(gateway) {
            let references = listeners.iter().flat_map(|listener| &listener.tls.certificate_refs);
            keys.extend(references.filter_map(|one| self.resolve((parent.kind(), metadata), one, SECRET).ok()));
        }
        for route in &self.routes {
            let backends = route.spec.rules.iter().flat_map(|rule| &rule.backend_refs);
            let services = backends.filter_map(|one| cluster.services.get(&one.object.key(&route.metadata)));
            let found =
                services.filter_map(|one| Layer { place: Place::Service, meta: &one.metadata }.find(TLS_CA_SECRET));
            keys.extend(found.filter_map(|found| backend::namespaced_key(found).ok()));
        }
        keys
    }
}

pub(super) const REF_NOT_PERMITTED: &str = "RefNotPermitted";

/// Each kind with the reason for a reference to another.
pub(super) const SECRET: (&str, &str) = ("Secret", "InvalidCertificateRef");
pub(super) const SERVICE: (&str, &str) = ("Service", "InvalidKind");
