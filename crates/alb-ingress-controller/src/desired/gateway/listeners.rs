//! Which of a Gateway's listeners stand, and their certificates.

use std::collections::BTreeSet;

use hawser_core::{GATEWAY_GROUP, text};
use k8s_openapi::jiff::Timestamp;
use kube::api::ObjectMeta;

use super::{
    Fault, ListenerVerdict, Related,
    related::{REF_NOT_PERMITTED, SECRET},
};
use crate::{
    api::{self, Gateway, Parent},
    desired::{Cluster, tls::Offer},
    routing::{ANY_HOST, Limit, Protocol},
    spec::TlsRequirement,
};

const HTTP_ROUTE: (&str, &str) = (GATEWAY_GROUP, "HTTPRoute");

pub(super) struct Listener<'a> {
    pub parent: Parent,
    pub spec: &'a api::Listener,
    /// None if it is not supported.
    pub protocol: Option<Protocol>,
    pub verdict: ListenerVerdict,
    field: String,
    offer: Offer,
}

/// The Gateway's own come first, and then those of the oldest set.
pub(super) fn read<'a>(
    gateway: &'a Gateway,
    related: &'a Related<'_>,
    cluster: &Cluster<'_>,
    now: Timestamp,
    warnings: &mut Vec<String>,
) -> Vec<Listener<'a>> {
    let (mut all, mut ports) = (Vec::<Listener<'_>>::new(), BTreeSet::new());
    for (parent, metadata, specs) in related.listener_lists(gateway) {
        let mut own: Vec<_> =
            specs.iter().enumerate().map(|(index, spec)| Listener::new(&parent, index, spec)).collect();
        let conflicts: Vec<_> = own.iter().map(|listener| listener.conflict(&all, &own)).collect();
        for (listener, conflict) in own.iter_mut().zip(conflicts) {
            listener.verdict.refusal = conflict.or_else(|| listener.unsupported(&ports));
            ports.extend(listener.verdict.refusal.is_none().then_some(listener.spec.port));
            listener.read_kinds();
            if listener.protocol == Some(Protocol::Https) {
                let flaws = listener.read_certificates(metadata, related, cluster, now);
                let title = if let Parent::ListenerSet(_) = parent { format!("{parent}: ") } else { String::new() };
                warnings.extend(flaws.iter().map(|flaw| format!("{title}{flaw}")));
            }
        }
        all.extend(own);
    }
    all
}

impl<'a> Listener<'a> {
    fn new(parent: &Parent, index: usize, spec: &'a api::Listener) -> Self {
        let protocol = [Protocol::Http, Protocol::Https].into_iter().find(|known| known.to_string() == spec.protocol);
        let verdict = ListenerVerdict { name: spec.name.clone(), port: spec.port, ..ListenerVerdict::default() };
        let (field, offer) = (format!("spec.listeners[{index}]"), Offer::default());
        Self { parent: parent.clone(), spec, protocol, verdict, field, offer }
    }

    pub fn host(&self) -> &'a str {
        self.spec.hostname.as_deref().unwrap_or(ANY_HOST)
    }

    pub fn namespace(&self) -> &str {
        self.parent.key().namespace.as_deref().unwrap_or_default()
    }

    /// A broken Secret leaves the previous certificate in place, but a grant that is taken back must end its use.
    pub fn is_served(&self) -> bool {
        let is_forbidden = self.verdict.bad_certificate.as_ref().is_some_and(|fault| fault.reason == REF_NOT_PERMITTED);
        self.verdict.refusal.is_none() && !is_forbidden
    }

    pub fn requirement(&self) -> Option<TlsRequirement> {
        (self.is_served() && self.protocol == Some(Protocol::Https)).then(|| TlsRequirement {
            source: self.parent.key().clone(),
            field: format!("{}.tls", self.field),
            port: self.spec.port,
            hosts: [self.host().to_owned()].into(),
            certs: self.offer.certs.clone(),
            is_whole: self.verdict.bad_certificate.is_none(),
        })
    }

    fn fault(&self, reason: &'static str, field: &str, fault: &str) -> Fault {
        Fault::new(reason, format!("{}.{field}: {fault}", self.field))
    }

    /// An earlier object's listener wins. Of two in one object, neither does.
    fn conflict(&self, earlier: &[Self], siblings: &[Self]) -> Option<Fault> {
        let holds = |other: &&Self| other.verdict.refusal.is_none() || matches!(other.parent, Parent::Gateway(_));
        let siblings = siblings.iter().filter(|other| other.field != self.field && self.protocol.is_some());
        let rivals = earlier.iter().filter(holds).chain(siblings);
        rivals.filter(|other| other.protocol.is_some() && other.spec.port == self.spec.port).find_map(|other| {
            let title = format!("listener {} of {}", other.spec.name, other.parent);
            if other.protocol != self.protocol {
                let fault = format!("{title} has this port for {}; use another", other.spec.protocol);
                return Some(self.fault("ProtocolConflict", "port", &fault));
            }
            let fault = format!("{title} has the same on this port; use another");
            (other.host() == self.host()).then(|| self.fault("HostnameConflict", "hostname", &fault))
        })
    }

    fn unsupported(&self, open_ports: &BTreeSet<u16>) -> Option<Fault> {
        if self.protocol.is_none() {
            let fault = format!("{} is not supported; use HTTP or HTTPS", text::quote(&self.spec.protocol));
            return Some(self.fault("UnsupportedProtocol", "protocol", &fault));
        }
        let has_room = open_ports.contains(&self.spec.port) || open_ports.len() < Limit::LISTENERS.most;
        let fault = format!("STACKIT allows {} ports per load balancer; share one", Limit::LISTENERS.most);
        (!has_room).then(|| self.fault("PortUnavailable", "port", &fault))
    }

    fn read_kinds(&mut self) {
        let kinds = &self.spec.allowed_routes.kinds;
        let supported =
            kinds.iter().filter(|kind| self.protocol.is_some() && kind.kind(HTTP_ROUTE) == HTTP_ROUTE).count();
        self.verdict.takes_http_routes = self.protocol.is_some() && (kinds.is_empty() || supported > 0);
        let fault = "only HTTPRoute is supported, over HTTP or HTTPS; remove the others";
        self.verdict.bad_kind =
            (supported < kinds.len()).then(|| self.fault("InvalidRouteKinds", "allowedRoutes.kinds", fault));
    }

    /// Returns the warnings that do not make the listener invalid.
    fn read_certificates(
        &mut self,
        metadata: &ObjectMeta,
        related: &Related<'_>,
        cluster: &Cluster<'_>,
        now: Timestamp,
    ) -> Vec<String> {
        let (tls, mut faults) = (&self.spec.tls, Vec::new());
        for (index, reference) in tls.certificate_refs.iter().enumerate() {
            let field = format!("{}.tls.certificateRefs[{index}]", self.field);
            match related.resolve((self.parent.kind(), metadata), reference, SECRET) {
                Ok(secret) => self.offer.add(index, field, secret, cluster, now),
                Err(Fault { reason, message }) => faults.push(Fault::new(reason, format!("{field}: {message}"))),
            }
        }
        self.offer.certs.iter_mut().for_each(|cert| cert.is_default = matches!(self.parent, Parent::Gateway(_)));
        let mut flaws = std::mem::take(&mut self.offer.warnings);
        if self.offer.is_short {
            faults.push(Fault::new(SECRET.1, text::join(flaws.drain(..), "; ")));
        } else if tls.certificate_refs.is_empty() {
            faults.push(self.fault(SECRET.1, "tls.certificateRefs", "is empty; name a Secret"));
        }
        self.verdict.bad_certificate = faults.into_iter().min_by_key(|fault| fault.reason != REF_NOT_PERMITTED);
        flaws.extend(
            (!tls.options.is_empty()).then(|| format!("{}.tls.options: they have no effect; remove them", self.field)),
        );
        flaws
    }
}
