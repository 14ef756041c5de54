//! One Ingress as claims on the routing table.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{Key, text};
use k8s_openapi::api::networking::v1::{HTTPIngressPath, IngressBackend, IngressRule};

use super::{Cluster, Member, backend, class::Class, foreign::Foreign, options::Options, path};
use crate::{
    api::{
        Ingress, Service,
        annotations::{self, Layer, Place},
    },
    node_ports::Backend,
    routing::{ANY_HOST, Path, Pool, Protocol, Route, RoutePrecedence, Rule, Trust},
};

/// An Ingress may have thousands of paths, and each warning is two Events.
const MAX_WARNINGS: usize = 10;

/// An ACME server always asks over HTTP, and always on port 80.
const CHALLENGE_LISTENER: (u16, Protocol) = (80, Protocol::Http);

pub(super) struct Tenant<'a> {
    pub ingress: &'a Ingress,
    pub priority: i64,
    /// Each with the field that asks for it.
    pub routes: Vec<(String, Route)>,
    /// A canary's routes, until it is known which of the routes that they go beside are admitted.
    pub canary_routes: Vec<(String, Route)>,
    /// By field, the backends whose node port Kubernetes has refused.
    pub refused: BTreeMap<String, Backend>,
    pub warnings: Vec<String>,
    advice: Vec<String>,
    is_closed: bool,
}

impl<'a> Tenant<'a> {
    pub fn read(ingress: &'a Ingress, class: &Class<'a>, cluster: &Cluster<'a>) -> Self {
        let own = Layer { place: Place::Ingress, meta: &ingress.metadata };
        let foreign = Foreign::read(&ingress.metadata, ingress, &class.balancer);
        let consequence = if foreign.is_canary { "this canary gets no traffic" } else { "the Ingress answers 503" };
        let mut tenant = Self {
            ingress,
            priority: 0,
            routes: Vec::new(),
            canary_routes: Vec::new(),
            refused: BTreeMap::new(),
            warnings: foreign.refusals(consequence).chain(own.remarks()).collect(),
            advice: foreign.advice().collect(),
            is_closed: foreign.is_refused(),
        };
        let mut options = match Options::read(&[own, class.layer], class.options.defaults) {
            Ok(options) => options,
            Err(fault) => {
                tenant.warnings.push(format!("{fault}. Until then this Ingress is not served"));
                if !tenant.is_closed {
                    return tenant;
                }
                class.options.clone()
            }
        };
        if own.find(annotations::COOKIE_NAME).is_none() {
            options.cookie = foreign.cookie.clone().or(options.cookie);
        }
        tenant.priority = options.priority;
        if !foreign.is_canary || foreign.canary_header.is_some() {
            Reader { tenant: &mut tenant, own, class, options, foreign, cluster, services: BTreeMap::new() }.read();
        }
        tenant
    }

    pub fn into_member(mut self) -> Member {
        // A path is claimed once for each port, and its faults with it.
        let mut seen = BTreeSet::new();
        self.warnings.retain(|warning| seen.insert(warning.clone()));
        if self.warnings.len() > MAX_WARNINGS {
            let more = self.warnings.drain(MAX_WARNINGS..).count();
            self.warnings.push(format!("spec: and {}", text::count(more, "more warning")));
        }
        Member {
            key: Key::of(self.ingress),
            uid: self.ingress.metadata.uid.clone(),
            is_admitted: self.routes.iter().any(|(_, route)| !route.is_closed) && !self.is_closed,
            warnings: self.warnings,
            advice: self.advice,
            protocols: self
                .routes
                .iter()
                .filter(|(_, route)| route.rule.pool != Pool::DEAD)
                .map(|(_, route)| route.protocol)
                .collect(),
        }
    }
}

pub(super) fn paths(ingress: &Ingress) -> impl Iterator<Item = &HTTPIngressPath> {
    ingress.spec.rules.iter().flatten().flat_map(paths_of)
}

pub(super) fn backends(ingress: &Ingress) -> impl Iterator<Item = &IngressBackend> {
    paths(ingress).map(|path| &path.backend).chain(&ingress.spec.default_backend)
}

fn paths_of(rule: &IngressRule) -> &[HTTPIngressPath] {
    rule.http.as_ref().map_or(&[], |http| &http.paths)
}

fn host(rule: &IngressRule) -> &str {
    rule.host.as_deref().filter(|host| !host.is_empty()).unwrap_or(ANY_HOST)
}

struct Reader<'r, 'a> {
    tenant: &'r mut Tenant<'a>,
    own: Layer<'a>,
    class: &'r Class<'a>,
    options: Options,
    foreign: Foreign,
    cluster: &'r Cluster<'a>,
    /// By Service and by whether it is a guest. Thousands of paths may share one, with its annotations and its CA.
    services: BTreeMap<(Key, bool), Treatment>,
}

/// What the annotations say about one Service.
#[derive(Clone)]
enum Treatment {
    Served(Option<Trust>),
    Invalid(String),
    Closed,
}

/// Where a path's requests go.
struct Destination {
    pool: Pool,
    precedence: RoutePrecedence,
    is_closed: bool,
}

impl Destination {
    fn closed(precedence: RoutePrecedence) -> Self {
        Self { pool: Pool::DEAD, precedence, is_closed: true }
    }
}

impl Reader<'_, '_> {
    fn read(mut self) {
        let (spec, aliases) = (&self.tenant.ingress.spec, std::mem::take(&mut self.foreign.aliases));
        let rules = spec.rules.as_deref().unwrap_or_default();
        // An alias is another name for one host, the first.
        let first = rules.iter().map(host).find(|host| *host != ANY_HOST);
        let names = |host| {
            let aliases = aliases.iter().map(String::as_str).filter(|alias| Some(host) == first && *alias != host);
            [host].into_iter().chain(aliases).collect::<Vec<_>>()
        };
        for (rule_index, rule) in rules.iter().enumerate() {
            if rule.http.is_none() && spec.default_backend.is_none() {
                self.warn(&format!("spec.rules[{rule_index}]"), "has no paths; add some, or a spec.defaultBackend");
            }
            for (index, entry) in paths_of(rule).iter().enumerate() {
                self.read_path(&format!("spec.rules[{rule_index}].http.paths[{index}]"), &names(host(rule)), entry);
            }
        }
        if let Some(backend) = &spec.default_backend {
            let (field, mut seen) = ("spec.defaultBackend", BTreeSet::new());
            let hosts: Vec<&str> =
                rules.iter().map(host).flat_map(names).chain([ANY_HOST]).filter(|host| seen.insert(*host)).collect();
            if self.has_listener(RoutePrecedence::Fallback) {
                let destination = self.destination(field, backend, RoutePrecedence::Fallback);
                self.route(field, &hosts, (Path::prefix("/"), 0), &destination);
            }
        }
        if self.foreign.is_canary {
            self.tenant.canary_routes = std::mem::take(&mut self.tenant.routes);
        }
    }

    fn read_path(&mut self, field: &str, hosts: &[&str], entry: &HTTPIngressPath) {
        let (matched, mut is_closed) = (path::read(entry, self.options.defaults), self.tenant.is_closed);
        match &matched {
            _ if self.foreign.has_regex && path::is_regex(entry) => {}
            Ok(matched) => {
                let precedence =
                    if path::is_challenge(&matched.0) { RoutePrecedence::Guest } else { RoutePrecedence::Full };
                if !self.has_listener(precedence) {
                    return;
                }
                let destination = self.destination(field, &entry.backend, precedence);
                is_closed = destination.is_closed;
                self.route(field, hosts, matched.clone(), &destination);
            }
            Err(fault) => self.warn(&format!("{field}.path"), fault),
        }
        // Its author may have meant more than this load balancer would match, and none of that may fall through.
        let is_wider =
            |widest: &Path| path::is_regex(entry) || matched.as_ref().map_or(true, |(path, _)| path != widest);
        if let Some(widest) = path::widest(entry).filter(|widest| is_closed && is_wider(widest)) {
            self.route(field, hosts, (widest, 0), &Destination::closed(RoutePrecedence::Fallback));
        }
    }

    fn route(&mut self, field: &str, hosts: &[&str], (path, rank): (Path, u8), destination: &Destination) {
        let Destination { pool, precedence, is_closed } = destination;
        let (Options { websocket, cookie, .. }, header) = (self.options.clone(), self.foreign.canary_header.clone());
        let rule = Rule { path, rank, pool: pool.clone(), websocket, cookie, header };
        // Where another controller would redirect, plain HTTP must reach no other rule.
        let redirects = self.foreign.is_https_only && self.own.find(annotations::HTTPS_ONLY).is_none();
        for (port, protocol) in self.listeners(*precedence) {
            let mut route = Route {
                port,
                protocol,
                host: String::new(),
                rule: rule.clone(),
                precedence: *precedence,
                is_closed: *is_closed,
            };
            if redirects && protocol == Protocol::Http && *precedence != RoutePrecedence::Guest && !is_closed {
                (route.rule.pool, route.precedence, route.is_closed) = (Pool::DEAD, RoutePrecedence::Shield, true);
            }
            let on = |host: &&str| (field.to_owned(), Route { host: (*host).to_owned(), ..route.clone() });
            self.tenant.routes.extend(hosts.iter().map(on));
        }
    }

    fn listeners(&self, precedence: RoutePrecedence) -> Vec<(u16, Protocol)> {
        let Options { http_port, https_port, is_https_only, .. } = self.options;
        let challenge = (precedence == RoutePrecedence::Guest).then_some(CHALLENGE_LISTENER);
        // A canary is served wherever the route is that it goes beside, so any one listener will do.
        let has_http = !is_https_only || self.foreign.is_canary;
        let http = Some((http_port, Protocol::Http)).filter(|http| has_http && Some(*http) != challenge);
        let https = self.tenant.ingress.has_tls().then_some((https_port, Protocol::Https));
        challenge.into_iter().chain(http).chain(https).collect()
    }

    fn has_listener(&mut self, precedence: RoutePrecedence) -> bool {
        let is_missing = self.listeners(precedence).is_empty();
        if is_missing {
            let fault =
                format!("is missing, though {} is set; add it. Until then nothing is served", annotations::HTTPS_ONLY);
            self.warn("spec.tls", &fault);
        }
        !is_missing
    }

    /// A broken backend keeps its place, or its requests would reach whoever has the shorter path.
    fn destination(&mut self, field: &str, backend: &IngressBackend, precedence: RoutePrecedence) -> Destination {
        // Other controllers let a challenge past their access controls too.
        if self.tenant.is_closed && precedence != RoutePrecedence::Guest {
            return Destination::closed(precedence);
        }
        let namespace = self.tenant.ingress.metadata.namespace.as_deref();
        let (service, port, health_port) = match backend::resolve(backend, namespace, &self.class.name, self.cluster) {
            Ok(found) => found,
            Err(backend::Fault { message, refused }) => {
                self.tenant.refused.extend(refused.map(|backend| (field.to_owned(), backend)));
                let field =
                    if precedence == RoutePrecedence::Fallback { field.to_owned() } else { format!("{field}.backend") };
                self.warn(&field, &format!("{message}. Until then it answers 503"));
                return Destination { pool: Pool::DEAD, precedence, is_closed: false };
            }
        };
        match self.treatment(service, precedence == RoutePrecedence::Guest) {
            Treatment::Served(tls) => {
                Destination { pool: Pool { port, tls, health_port }, precedence, is_closed: false }
            }
            Treatment::Closed => Destination::closed(precedence),
            Treatment::Invalid(fault) => {
                self.warn(field, &format!("not served, because of {fault}"));
                Destination { pool: Pool::DEAD, precedence: RoutePrecedence::Shield, is_closed: false }
            }
        }
    }

    fn treatment(&mut self, service: &Service, is_guest: bool) -> Treatment {
        let (key, own) = (Key::of(service), Layer { place: Place::Service, meta: &service.metadata });
        let treatment = self.services.entry((key.clone(), is_guest)).or_insert_with(|| {
            let foreign = Foreign::read(&service.metadata, self.tenant.ingress, &self.class.balancer);
            let refusals =
                foreign.refusals("its paths answer 503").map(|refusal| format!("Service {}, {refusal}", key.name));
            self.tenant.warnings.extend(refusals.chain(own.remarks()));
            if foreign.is_refused() {
                return Treatment::Closed;
            }
            // A challenge's solver speaks plain HTTP, whatever the other backends do.
            let inherited = [self.own, self.class.layer].into_iter().filter(|_| !is_guest);
            let layers: Vec<_> = [own].into_iter().chain(inherited).collect();
            let is_decided = layers.iter().take(2).any(|layer| layer.find(annotations::TLS_ENABLED).is_some());
            let asked = foreign.backend_tls.or(self.foreign.backend_tls.clone()).filter(|_| !is_guest && !is_decided);
            backend::trust(&layers, self.cluster)
                .map_or_else(Treatment::Invalid, |tls| Treatment::Served(tls.or(asked)))
        });
        treatment.clone()
    }

    fn warn(&mut self, field: &str, fault: &str) {
        self.tenant.warnings.push(format!("{field}: {fault}"));
    }
}
