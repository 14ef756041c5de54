//! One Ingress as claims on the routing table.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::Key;
use k8s_openapi::{
    api::networking::v1::{HTTPIngressPath, IngressBackend, IngressRule},
    jiff::Timestamp,
};

use super::{
    Cluster, backend, class::Class, foreign::Foreign, health_check, options::Options, path, redirects, tenant::Tenant,
    tls,
};
use crate::{
    api::{
        Ingress, Service,
        annotations::{self, Layer, Place},
    },
    routing::{
        ANY_HOST, CHALLENGE_LISTENER, Conditions, HealthCheck, Path, Pool, Protocol, Redirect, Route, RoutePrecedence,
        Rule, Trust, origin,
    },
};

pub(super) fn read<'a>(ingress: &'a Ingress, class: &Class<'a>, cluster: &Cluster<'a>, now: Timestamp) -> Tenant {
    let own = Layer { place: Place::Ingress, meta: &ingress.metadata };
    let foreign = Foreign::read(own, ingress, class);
    let consequence = if foreign.is_canary { "this canary gets no traffic" } else { "the Ingress answers 503" };
    let mut warnings: Vec<String> = foreign.refusals(consequence).chain(own.remarks()).collect();

    let has_tls = ingress.has_tls() || class.default_offer.is_some();
    let options = Options::read(&[own, class.layer], class.options.defaults);
    let is_invalid = options.is_err();
    let mut options = options.unwrap_or_else(|fault| {
        warnings.push(format!("{fault}. Until then this Ingress answers 503"));
        class.options.clone()
    });
    if own.find(annotations::COOKIE_NAME).is_none() {
        options.cookie = foreign.cookie.clone().or(options.cookie);
    }
    let has_own = |annotation| own.find(annotation).is_some();
    options.redirects_to_https = match foreign.is_https_only.filter(|_| !has_own(annotations::HTTPS_ONLY)) {
        _ if has_own(annotations::SSL_REDIRECT) => options.redirects_to_https && has_tls,
        Some(is_asked) => is_asked,
        None => options.redirects_to_https && ingress.has_tls(),
    };

    let tenant = Tenant {
        uid: ingress.metadata.uid.clone(),
        priority: options.priority,
        offer: tls::offer(ingress, class, cluster, now),
        warnings,
        advice: foreign.advice().collect(),
        is_closed: foreign.is_refused() || is_invalid,
        asks_for_redirect: foreign.asks_for_redirect || options.redirects_to_https,
        ..Tenant::new(ingress)
    };
    if foreign.is_canary && foreign.canary_header.is_none() {
        return tenant;
    }
    Reader { tenant, ingress, own, class, options, foreign, has_tls, cluster, services: BTreeMap::new() }.read()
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
    tenant: Tenant,
    ingress: &'a Ingress,
    own: Layer<'a>,
    class: &'r Class<'a>,
    options: Options,
    foreign: Foreign,
    has_tls: bool,
    cluster: &'r Cluster<'a>,
    /// By Service and by whether it is a guest. Thousands of paths may share one, with its annotations and its CA.
    services: BTreeMap<(Key, bool), Treatment>,
}

/// What the annotations say about one Service.
#[derive(Clone)]
enum Treatment {
    Served(Option<Trust>, Option<Box<HealthCheck>>),
    Invalid(String),
    Closed,
}

/// Where a path's requests go.
enum Destination {
    Pool(Pool),
    Redirect(Redirect),
    Closed,
}

impl Reader<'_, '_> {
    fn read(mut self) -> Tenant {
        let (spec, aliases) = (&self.ingress.spec, std::mem::take(&mut self.foreign.aliases));
        let rules = spec.rules.as_deref().unwrap_or_default();
        // An alias is another name for one host, the first.
        let first = rules.iter().map(host).find(|host| *host != ANY_HOST);
        let names = |host| {
            let aliases = aliases.iter().map(String::as_str).filter(|alias| Some(host) == first && *alias != host);
            [host].into_iter().chain(aliases).collect::<Vec<_>>()
        };
        let mut seen = BTreeSet::new();
        let mut hosts: Vec<&str> = rules.iter().map(host).flat_map(names).filter(|host| seen.insert(*host)).collect();
        if !self.tenant.is_closed && !self.foreign.is_canary {
            self.add_redirects(&hosts);
        }
        for (rule_index, rule) in rules.iter().enumerate() {
            if rule.http.is_none() && spec.default_backend.is_none() {
                self.warn(&format!("spec.rules[{rule_index}]"), "has no paths; add some, or a spec.defaultBackend");
            }
            for (index, entry) in paths_of(rule).iter().enumerate() {
                self.read_path(&format!("spec.rules[{rule_index}].http.paths[{index}]"), &names(host(rule)), entry);
            }
        }
        if let Some(backend) = &spec.default_backend {
            let (field, precedence) = ("spec.defaultBackend", RoutePrecedence::Fallback);
            hosts.extend(seen.insert(ANY_HOST).then_some(ANY_HOST));
            let destination = self.destination(field, backend, precedence);
            self.route(field, &hosts, (Path::prefix("/"), 0), precedence, &destination);
        }
        if self.foreign.is_canary {
            self.tenant.canary_routes = std::mem::take(&mut self.tenant.routes);
        }
        self.tenant
    }

    fn add_redirects(&mut self, hosts: &[&str]) {
        let field = "metadata.annotations";
        if let Some(redirect) = self.foreign.app_root.take().map(Destination::Redirect) {
            self.route(field, hosts, (Path::Exact("/".to_owned()), 0), RoutePrecedence::Full, &redirect);
        }
        let twins = hosts
            .iter()
            .filter(|_| self.foreign.redirects_www)
            .filter_map(|host| Some((redirects::www_twin(host)?, *host)));
        for (twin, host) in twins.filter(|(twin, _)| !hosts.contains(&twin.as_str())).collect::<Vec<_>>() {
            for (port, protocol) in self.listeners(RoutePrecedence::Fallback) {
                let url = if self.options.redirects_to_https {
                    origin(Protocol::Https, host, self.options.https_port)
                } else {
                    origin(protocol, host, port)
                };
                let redirect = Some(Redirect::Url { status: 308, url, keeps_path: true });
                let rule = Rule { redirect, ..Rule::unavailable(Path::prefix("/")) };
                let route = self.new_route((port, protocol), &twin, rule, RoutePrecedence::Fallback);
                self.tenant.routes.push((field.to_owned(), route));
            }
        }
    }

    fn read_path(&mut self, field: &str, hosts: &[&str], entry: &HTTPIngressPath) {
        let (matched, mut is_closed) = (path::read(entry, self.options.defaults), self.tenant.is_closed);
        match &matched {
            _ if self.foreign.has_regex && path::is_regex(entry) => {}
            Ok(matched) => {
                let precedence = if matched.0.is_challenge() { RoutePrecedence::Guest } else { RoutePrecedence::Full };
                let destination = self.destination(field, &entry.backend, precedence);
                is_closed = matches!(destination, Destination::Closed);
                self.route(field, hosts, matched.clone(), precedence, &destination);
            }
            Err(fault) => self.warn(&format!("{field}.path"), fault),
        }
        // Its author may have meant more than this load balancer would match, and none of that may fall through.
        let is_wider = |widest: &Path| {
            path::is_regex(entry) || matched.as_ref().map_or(true, |(path, _)| path != widest && !path.is_challenge())
        };
        if let Some(widest) = path::widest(entry).filter(|widest| is_closed && is_wider(widest)) {
            self.route(field, hosts, (widest, 0), RoutePrecedence::Fallback, &Destination::Closed);
        }
    }

    fn route(
        &mut self,
        field: &str,
        hosts: &[&str],
        (path, rank): (Path, u8),
        precedence: RoutePrecedence,
        to: &Destination,
    ) {
        let (Options { websocket, cookie, https_port, .. }, header) =
            (self.options.clone(), self.foreign.canary_header.clone());
        let when = Conditions::new(header.into_iter().collect(), Vec::new());
        let rule = Rule { rank, websocket, cookie, when, ..Rule::unavailable(path) };
        for (listener, host) in
            self.listeners(precedence).into_iter().flat_map(|on| hosts.iter().map(move |host| (on, *host)))
        {
            let mut route = self.new_route(listener, host, rule.clone(), precedence);
            let is_plain_http = listener.1 == Protocol::Http && precedence != RoutePrecedence::Guest;
            match to {
                // An Ingress that has no listener of its own opens none just to answer 503.
                Destination::Closed if is_plain_http && self.options.is_https_only && !self.foreign.is_canary => {
                    (route.precedence, route.is_closed) = (RoutePrecedence::Shield, true);
                }
                Destination::Closed => route.is_closed = true,
                // The responder repeats a request's host only if a rule names it.
                _ if is_plain_http
                    && self.options.redirects_to_https
                    && self.class.has_responder
                    && host != ANY_HOST =>
                {
                    (route.rule.redirect, route.is_closed) = (Some(Redirect::Https { port: https_port }), true);
                }
                _ if is_plain_http && self.options.redirects_to_https => {
                    (route.precedence, route.is_closed) = (RoutePrecedence::Shield, true);
                }
                Destination::Redirect(redirect) => route.rule.redirect = Some(redirect.clone()),
                Destination::Pool(pool) => route.rule.pool = pool.clone(),
            }
            self.tenant.routes.push((field.to_owned(), route));
        }
    }

    fn new_route(
        &self,
        (port, protocol): (u16, Protocol),
        host: &str,
        rule: Rule,
        precedence: RoutePrecedence,
    ) -> Route {
        let (source, priority) = (self.tenant.key.clone(), self.tenant.priority);
        Route { source, priority, port, protocol, host: host.to_owned(), rule, precedence, is_closed: false }
    }

    fn listeners(&self, precedence: RoutePrecedence) -> Vec<(u16, Protocol)> {
        let Options { http_port, https_port, is_https_only, .. } = self.options;
        let challenge = (precedence == RoutePrecedence::Guest).then_some(CHALLENGE_LISTENER);
        // A canary is served wherever the route is that it goes beside, so any one listener will do.
        let has_http = !is_https_only || self.foreign.is_canary || (!self.has_tls && challenge.is_none());
        let http = Some((http_port, Protocol::Http)).filter(|http| has_http && Some(*http) != challenge);
        let has_https = if challenge.is_some() { self.ingress.has_tls() } else { self.has_tls };
        challenge.into_iter().chain(http).chain(has_https.then_some((https_port, Protocol::Https))).collect()
    }

    /// A broken backend keeps its place, or its requests would reach whoever has the shorter path.
    fn destination(&mut self, field: &str, backend: &IngressBackend, precedence: RoutePrecedence) -> Destination {
        // Other controllers let a challenge past their access controls and redirects too.
        let is_guest = precedence == RoutePrecedence::Guest;
        if self.tenant.is_closed && !is_guest {
            return Destination::Closed;
        } else if self.options.is_https_only && !self.has_tls && !self.foreign.is_canary && !is_guest {
            let fault =
                format!("is missing, though {} is set; add it. Until then nothing is served", annotations::HTTPS_ONLY);
            self.warn("spec.tls", &fault);
            return Destination::Closed;
        } else if let Some(redirect) = self.foreign.redirect.as_ref().filter(|_| !is_guest) {
            return Destination::Redirect(redirect.clone());
        }
        let namespace = self.ingress.metadata.namespace.as_deref();
        let (service, port, health_port) = match backend::resolve(backend, namespace, &self.class.owner, self.cluster) {
            Ok(found) => found,
            Err(backend::Fault { message, refused }) => {
                self.tenant.refused.extend(refused.map(|refused| (field.to_owned(), refused)));
                let field =
                    if precedence == RoutePrecedence::Fallback { field.to_owned() } else { format!("{field}.backend") };
                self.warn(&field, &format!("{message}. Until then it answers 503"));
                return Destination::Pool(Pool::DEAD);
            }
        };
        match self.treatment(service, is_guest) {
            Treatment::Served(tls, check) => Destination::Pool(backend::pool(port, health_port, tls, check)),
            Treatment::Closed => Destination::Closed,
            Treatment::Invalid(fault) => {
                self.warn(field, &format!("not served, because of {fault}"));
                Destination::Pool(Pool::DEAD)
            }
        }
    }

    fn treatment(&mut self, service: &Service, is_guest: bool) -> Treatment {
        let (key, own) = (Key::of(service), Layer { place: Place::Service, meta: &service.metadata });
        let treatment = self.services.entry((key.clone(), is_guest)).or_insert_with(|| {
            let foreign = Foreign::read(own, self.ingress, self.class);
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
            let served = |tls: Option<Trust>| Ok(Treatment::Served(tls.or(asked), health_check::read(&layers)?));
            backend::trust(&layers, self.cluster).and_then(served).unwrap_or_else(Treatment::Invalid)
        });
        treatment.clone()
    }

    fn warn(&mut self, field: &str, fault: &str) {
        self.tenant.warnings.push(format!("{field}: {fault}"));
    }
}
