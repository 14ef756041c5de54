//! The cluster at one moment, and which of its objects a class draws on.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Key, text};
use kube::ResourceExt;

use super::{backend, ingress};
use crate::{
    api::{
        Content, Ingress, IngressClass, Node, Secret, Service,
        annotations::{self, Layer, Place},
    },
    model::Record,
    node_ports::Denial,
    responder::Directory,
};

const DEFAULT_CLASS: &str = "ingressclass.kubernetes.io/is-default-class";

/// The flags that say who may publish what.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag of its own")]
pub struct Policy {
    pub legacy_class_annotation: bool,
    pub default_class: bool,
    pub exclusive_hosts: bool,
    pub node_port_services: bool,
    /// False under a role that was made for STACKIT's controller.
    pub sees_endpoint_slices: bool,
}

pub struct Cluster<'a> {
    pub policy: Policy,
    /// Other controllers' too, since one of those may be the default.
    pub classes: Vec<&'a IngressClass>,
    pub ingresses: Vec<&'a Ingress>,
    pub nodes: Vec<&'a Node>,
    pub services: BTreeMap<Key, &'a Service>,
    /// At least those of [`secrets_for`](Self::secrets_for) that exist.
    pub secrets: BTreeMap<Key, &'a Secret>,
    /// The responder's ConfigMap, if one is installed.
    pub directory: Option<&'a Directory>,
    /// By the key of the NodePort Service or the ConfigMap that Kubernetes would not take.
    pub refusals: BTreeMap<Key, Denial>,
}

impl<'a> Cluster<'a> {
    pub fn members(&self, class: &IngressClass) -> impl Iterator<Item = &'a Ingress> {
        let name = class.name_any();
        let is_default = self.policy.default_class && self.default_class() == Some(&name);
        self.ingresses.iter().copied().filter(move |ingress| {
            match (&ingress.spec.ingress_class_name, &ingress.legacy_class) {
                (Some(named), _) => *named == name,
                (None, Some(named)) => self.policy.legacy_class_annotation && *named == name,
                (None, None) => is_default,
            }
        })
    }

    /// The Ingresses that the class served, and that now name another class which exists.
    pub fn leavers(&self, class: &IngressClass, record: &Record) -> impl Iterator<Item = &'a Ingress> {
        let others = self.classes.iter().map(|other| other.name_any()).filter(|other| *other != class.name_any());
        let others: BTreeSet<String> = others.collect();
        self.ingresses.iter().copied().filter(move |ingress| {
            let named = ingress.spec.ingress_class_name.as_ref().or(ingress.legacy_class.as_ref());
            let has_address = ingress.has_address(record.address.as_deref()) && !ingress.has_foreign_status;
            let is_recorded = ingress.metadata.uid.as_ref().is_some_and(|uid| record.has_served(uid));
            named.is_some_and(|named| others.contains(named)) && (has_address || is_recorded)
        })
    }

    /// Of several, the one that the API server would fill in.
    pub fn default_class(&self) -> Option<&'a String> {
        let defaults = self.classes.iter().copied().filter(|class| {
            class.annotations().get(DEFAULT_CLASS).is_some_and(|value| annotations::switch(value) == Ok(true))
        });
        defaults.rev().max_by_key(|class| &class.metadata.creation_timestamp)?.metadata.name.as_ref()
    }

    /// The Secrets that the class, its Ingresses and their Services refer to.
    pub fn secrets_for(&self, class: &IngressClass, record: &Record) -> BTreeSet<Key> {
        let mut layers = vec![Layer { place: Place::Class, meta: &class.metadata }];
        let mut keys = BTreeSet::new();
        for member in self.members(class).chain(self.leavers(class, record)) {
            let beside = |name: &str| Key::new(member.metadata.namespace.as_deref(), name);
            keys.extend(member.spec.tls.iter().flatten().filter_map(|tls| tls.secret_name.as_deref().map(beside)));
            let names = ingress::backends(member).filter_map(|backend| backend.service.as_ref());
            let services = names.filter_map(|service| self.services.get(&beside(&service.name)));
            layers.extend(services.map(|service| Layer { place: Place::Service, meta: &service.metadata }));
            layers.push(Layer { place: Place::Ingress, meta: &member.metadata });
        }
        let references = layers.into_iter().flat_map(|layer| {
            [annotations::TLS_CA_SECRET, annotations::DEFAULT_CERTIFICATE]
                .into_iter()
                .filter_map(move |key| layer.find(key))
        });
        keys.extend(references.filter_map(|found| backend::namespaced_key(found).ok()));
        keys
    }

    pub(super) fn secret(&self, key: &Key) -> Result<&'a Content, String> {
        let name = text::quote(&key.name);
        let content = self.secrets.get(key).and_then(|secret| secret.content.as_deref());
        content.ok_or_else(|| format!("there is no Secret {name} of type kubernetes.io/tls; create it"))
    }
}
