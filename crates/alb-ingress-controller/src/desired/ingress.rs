//! One Ingress as claims on the routing table.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU16,
};

use hawser_core::{Key, text};
use k8s_openapi::api::networking::v1::{HTTPIngressPath, IngressBackend, IngressRule};

use super::{Cluster, Member, backend};
use crate::{
    api::{
        Ingress,
        annotations::{self, Layer, Place, read, read_optional, switch},
    },
    names,
    routing::{ANY_HOST, Claim, Cookie, Path, Pool, Protocol, Rule, Standing, Trust},
};

const MAX_PATH_CHARS: usize = 253;
const MAX_COOKIE_SECONDS: u32 = 99_999_999;
/// An Ingress may have thousands of paths, and each warning is two Events.
const MAX_WARNINGS: usize = 10;

/// Where an ACME server looks for proof that a host is ours: always over HTTP, and always on port 80.
const CHALLENGE_PATH: &str = "/.well-known/acme-challenge/";
const CHALLENGE_LISTENER: (u16, Protocol) = (80, Protocol::Http);

/// What an Ingress sets for all of its rules, or inherits from its class.
pub(super) struct Options {
    priority: i64,
    http_port: Option<u16>,
    https_port: u16,
    websocket: bool,
    cookie: Option<Cookie>,
}

impl Options {
    pub fn read(layers: &[Layer<'_>]) -> Result<Self, String> {
        let port = |port: &str| port.parse().map(NonZeroU16::get).map_err(|_| "write a port from 1 to 65535");
        let priority = |priority: &str| priority.parse().map_err(|_| "write a whole number");
        let name = |name: &str| names::is_name(name).then(|| name.to_owned()).ok_or(names::NAME_FORM);
        let seconds = |seconds: &str| {
            let seconds = seconds.strip_suffix('s').unwrap_or(seconds).parse().ok();
            seconds
                .filter(|seconds| *seconds <= MAX_COOKIE_SECONDS)
                .ok_or("write a number of seconds, of up to 8 digits")
        };
        let http_port = read(layers, annotations::HTTP_PORT, port)?.unwrap_or(80);
        let seconds = read(layers, annotations::COOKIE_TTL, seconds)?.unwrap_or(0);
        Ok(Self {
            priority: read(layers, annotations::PRIORITY, priority)?.unwrap_or(0),
            http_port: (read(layers, annotations::HTTPS_ONLY, switch)? != Some(true)).then_some(http_port),
            https_port: read(layers, annotations::HTTPS_PORT, port)?.unwrap_or(443),
            websocket: read(layers, annotations::WEBSOCKET, switch)? == Some(true),
            cookie: read_optional(layers, annotations::COOKIE_NAME, name)?.map(|name| Cookie { name, seconds }),
        })
    }
}

pub(super) struct Tenant<'a> {
    pub ingress: &'a Ingress,
    pub priority: i64,
    /// Each with the field that asks for it.
    pub routes: Vec<(String, Claim)>,
    pub warnings: Vec<String>,
}

impl<'a> Tenant<'a> {
    pub fn read(ingress: &'a Ingress, class: Layer<'a>, cluster: &Cluster<'a>) -> Self {
        let own = Layer { place: Place::Ingress, meta: &ingress.metadata };
        let mut tenant = Self { ingress, priority: 0, routes: Vec::new(), warnings: own.remarks().collect() };
        match Options::read(&[own, class]) {
            Ok(options) => {
                Reader { tenant: &mut tenant, inherited: [own, class], options, cluster, trusts: BTreeMap::new() }
                    .read();
            }
            Err(fault) => tenant.warnings.push(format!("{fault}. Until then this Ingress is not served")),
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
        let (key, uid) = (Key::of(self.ingress), self.ingress.metadata.uid.clone());
        Member { key, uid, is_admitted: !self.routes.is_empty(), warnings: self.warnings }
    }
}

pub(super) fn backends(ingress: &Ingress) -> impl Iterator<Item = &IngressBackend> {
    let paths = ingress.spec.rules.iter().flatten().flat_map(paths);
    paths.map(|path| &path.backend).chain(&ingress.spec.default_backend)
}

fn paths(rule: &IngressRule) -> &[HTTPIngressPath] {
    rule.http.as_ref().map_or(&[], |http| &http.paths)
}

fn host(rule: &IngressRule) -> &str {
    rule.host.as_deref().filter(|host| !host.is_empty()).unwrap_or(ANY_HOST)
}

struct Reader<'r, 'a> {
    tenant: &'r mut Tenant<'a>,
    inherited: [Layer<'a>; 2],
    options: Options,
    cluster: &'r Cluster<'a>,
    /// By Service and by whether it is a guest. Thousands of paths may share one, with its annotations and its CA.
    trusts: BTreeMap<(Key, bool), Result<Option<Trust>, String>>,
}

impl Reader<'_, '_> {
    fn read(mut self) {
        self.tenant.priority = self.options.priority;
        let spec = &self.tenant.ingress.spec;
        let rules = spec.rules.as_deref().unwrap_or_default();
        for (rule_index, rule) in rules.iter().enumerate() {
            if rule.http.is_none() && spec.default_backend.is_none() {
                self.warn(&format!("spec.rules[{rule_index}]"), "has no paths; add some, or a spec.defaultBackend");
            }
            for (index, entry) in paths(rule).iter().enumerate() {
                let field = format!("spec.rules[{rule_index}].http.paths[{index}]");
                match path(entry) {
                    Ok((path, rank)) => {
                        let is_challenge = matches!(&path, Path::Exact(path) if path.starts_with(CHALLENGE_PATH));
                        let standing = if is_challenge { Standing::Guest } else { Standing::Full };
                        self.claim(&field, &[host(rule)], (path, rank), &entry.backend, standing);
                    }
                    Err(fault) => self.warn(&format!("{field}.path"), &fault),
                }
            }
        }
        if let Some(backend) = &spec.default_backend {
            let mut seen = BTreeSet::new();
            let hosts: Vec<&str> = rules.iter().map(host).chain([ANY_HOST]).filter(|host| seen.insert(*host)).collect();
            self.claim("spec.defaultBackend", &hosts, (Path::prefix("/"), 0), backend, Standing::Fallback);
        }
    }

    fn claim(
        &mut self,
        field: &str,
        hosts: &[&str],
        (path, rank): (Path, u8),
        backend: &IngressBackend,
        standing: Standing,
    ) {
        let listeners = self.listeners(standing);
        if listeners.is_empty() {
            let fault =
                format!("is missing, though {} is set; add it. Until then nothing is served", annotations::HTTPS_ONLY);
            return self.warn("spec.tls", &fault);
        }
        let (pool, standing) = self.pool(field, backend, standing);
        let rule = Rule { path, rank, pool, websocket: self.options.websocket, cookie: self.options.cookie.clone() };
        for (port, protocol) in listeners {
            let claim = |host: &&str| Claim { port, protocol, host: (*host).to_owned(), rule: rule.clone(), standing };
            self.tenant.routes.extend(hosts.iter().map(|host| (field.to_owned(), claim(host))));
        }
    }

    fn listeners(&self, standing: Standing) -> Vec<(u16, Protocol)> {
        let has_tls = self.tenant.ingress.spec.tls.as_ref().is_some_and(|tls| !tls.is_empty());
        let challenge = (standing == Standing::Guest).then_some(CHALLENGE_LISTENER);
        let http = self.options.http_port.map(|port| (port, Protocol::Http)).filter(|http| Some(*http) != challenge);
        challenge.into_iter().chain(http).chain(has_tls.then_some((self.options.https_port, Protocol::Https))).collect()
    }

    /// A broken backend keeps its place, or its requests would reach whoever has the shorter path.
    fn pool(&mut self, field: &str, backend: &IngressBackend, standing: Standing) -> (Pool, Standing) {
        let (service, port) =
            match backend::resolve(backend, self.tenant.ingress.metadata.namespace.as_deref(), self.cluster) {
                Ok(found) => found,
                Err(fault) => {
                    let field =
                        if standing == Standing::Fallback { field.to_owned() } else { format!("{field}.backend") };
                    self.warn(&field, &format!("{fault}. Until then it answers 503"));
                    return (Pool::DEAD, standing);
                }
            };
        let (own, is_guest) = (Layer { place: Place::Service, meta: &service.metadata }, standing == Standing::Guest);
        let trust = self.trusts.entry((Key::of(service), is_guest)).or_insert_with(|| {
            self.tenant.warnings.extend(own.remarks());
            // A challenge's solver speaks plain HTTP, whatever the other backends do.
            let inherited = self.inherited.into_iter().filter(|_| !is_guest);
            backend::trust(&[own].into_iter().chain(inherited).collect::<Vec<_>>(), self.cluster)
        });
        match trust.clone() {
            Ok(tls) => (Pool { port, tls, health_port: service.health_port }, standing),
            Err(fault) => {
                self.warn(field, &format!("not served, because of {fault}"));
                (Pool::DEAD, Standing::Shield)
            }
        }
    }

    fn warn(&mut self, field: &str, fault: &str) {
        self.tenant.warnings.push(format!("{field}: {fault}"));
    }
}

/// The match, and its rank: an implementation-specific path is exact too, but comes after those that say so.
fn path(entry: &HTTPIngressPath) -> Result<(Path, u8), String> {
    let path = entry.path.as_deref().unwrap_or_default();
    if path.chars().count() > MAX_PATH_CHARS {
        return Err(format!("not served, since STACKIT allows {MAX_PATH_CHARS} characters; shorten it"));
    }
    if let Some(odd) = path.chars().find(|c| c.is_whitespace() || c.is_control() || "?#".contains(*c)) {
        return Err(format!("not served, since no request's path can hold {odd:?}; remove or percent-encode it"));
    }
    Ok(match entry.path_type.as_str() {
        _ if path.is_empty() => (Path::prefix("/"), 0),
        "Prefix" => (Path::prefix(path), 0),
        "Exact" => (Path::Exact(path.to_owned()), 0),
        _ => (Path::Exact(path.to_owned()), 1),
    })
}
