//! What other controllers' annotations make of an Ingress: what is honoured, and what keeps it from being served.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{parse_switch, text};
use ipnet::IpNet;
use kube::api::ObjectMeta;

use super::{
    balancer,
    class::{Class, is_host},
    ingress,
    options::MAX_COOKIE_SECONDS,
    path, redirects,
};
use crate::{
    api::{
        Ingress,
        annotations::{self, IGNORE, Layer, Place, words},
        foreign::{self, Meaning},
    },
    names,
    routing::{Condition, Cookie, Limit, Redirect, Trust},
    spec::{Address, Balancer},
};

const MAX_HEADER_CHARS: usize = 253;

/// Why an annotation cannot simply be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Sources,
    AccessControl,
    Rerouting,
    NoResponder,
    Url,
    Canary,
    Protocol,
    NoTls,
}

impl Obstacle {
    /// What the annotation does, the way out, and what ignoring it would mean.
    fn words(self) -> (&'static str, String, &'static str) {
        let proxy = || "Put a proxy that does this behind the load balancer".to_owned();
        match self {
            Self::Sources => (
                "limits who may connect, which STACKIT does only for a whole load balancer",
                format!(
                    "Move it to an IngressClass whose {} or {} satisfy it",
                    annotations::SOURCE_RANGES,
                    annotations::INTERNAL
                ),
                "serve everyone",
            ),
            Self::AccessControl => ("may control access, and is not enforced here", proxy(), "serve everyone"),
            Self::Rerouting => {
                ("changes where requests go, which STACKIT cannot", proxy(), "send them on as they came")
            }
            Self::NoResponder => (
                "asks for a redirect, and the class has no responder",
                "Have the responder installed".to_owned(),
                "serve the backend",
            ),
            Self::Url => (
                "is not a redirect that can be sent",
                "Write a whole URL, with no variable but $request_uri at its end, and a code from 300 to 308"
                    .to_owned(),
                "serve the backend",
            ),
            Self::Canary => (
                "splits traffic in a way that STACKIT cannot",
                "Use canary-by-header alone, with a plain name and value".to_owned(),
                "do without it",
            ),
            Self::Protocol => {
                ("names a protocol that STACKIT does not speak", "Use HTTP or HTTPS".to_owned(), "use HTTP")
            }
            Self::NoTls => {
                ("asks for HTTPS only, but spec.tls is missing", "Add spec.tls".to_owned(), "serve plain HTTP")
            }
        }
    }
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an annotation of its own")]
pub(super) struct Foreign {
    /// Whether plain HTTP is to be redirected, if an annotation says.
    pub is_https_only: Option<bool>,
    /// For all paths.
    pub redirect: Option<Redirect>,
    pub app_root: Option<Redirect>,
    pub redirects_www: bool,
    /// Whether or not there is a responder.
    pub asks_for_redirect: bool,
    pub backend_tls: Option<Trust>,
    pub cookie: Option<Cookie>,
    pub aliases: Vec<String>,
    pub is_canary: bool,
    pub canary_header: Option<Condition>,
    /// Its paths are regular expressions.
    pub has_regex: bool,
    /// The keys, by what is wrong with them.
    obstacles: BTreeMap<Obstacle, Vec<String>>,
    without_effect: Vec<String>,
}

struct Entry<'a> {
    key: &'a str,
    name: String,
    value: &'a str,
}

impl Entry<'_> {
    fn is_off(&self) -> bool {
        parse_switch(self.value) == Ok(false) || self.value.eq_ignore_ascii_case("none")
    }
}

/// Those of `object` that have a value, and that `ingress` does not list as ignored.
fn entries<'a>(object: &'a ObjectMeta, ingress: &Ingress) -> Vec<Entry<'a>> {
    let listed = Layer { place: Place::Ingress, meta: &ingress.metadata }.find(IGNORE).map(|found| found.value);
    let ignored = words(listed.unwrap_or_default()).map(str::to_ascii_lowercase).collect::<BTreeSet<_>>();
    let annotations = object.annotations.iter().flatten();
    let entries = annotations
        .filter_map(|(key, value)| Some(Entry { key, name: foreign::name_in(key)?, value: text::trim(value) }));
    let is_ignored =
        |entry: &Entry<'_>| ignored.contains(&entry.key.to_ascii_lowercase()) || ignored.contains(&entry.name);
    entries.filter(|entry| !entry.value.is_empty() && !is_ignored(entry)).collect()
}

impl Foreign {
    /// Of the Ingress's own metadata, or that of one of its Services.
    pub fn read(object: Layer<'_>, ingress: &Ingress, class: &Class<'_>) -> Self {
        let (entries, balancer) = (entries(object.meta, ingress), &class.balancer);
        let has_tls = ingress.has_tls() || class.default_offer.is_some();
        let find = |name: &str| entries.iter().find(|entry| entry.name == name);
        let is_on = |name: &str| find(name).is_some_and(|entry| !entry.is_off());
        let value_of = |name: &str| find(name).map(|entry| entry.value);
        let trust = if is_on("proxy-ssl-verify") { Trust::System } else { Trust::Anyone };
        let asks_no_certificate = find("auth-tls-verify-client").is_some_and(Entry::is_off);

        let mut foreign = Self { is_canary: is_on("canary"), ..Self::default() };
        for entry in entries.iter().filter(|entry| !(asks_no_certificate && entry.name.starts_with("auth-tls-"))) {
            let (meaning, value) = (foreign::meaning(&entry.name), entry.value.to_ascii_lowercase());
            let mut has_effect = true;
            let obstacle = match meaning {
                Meaning::Tuning => {
                    has_effect = false;
                    None
                }
                Meaning::AllowedSources => (!admits_only(balancer, &value)).then_some(Obstacle::Sources),
                Meaning::DeniedSources => (!keeps_out(balancer, &value)).then_some(Obstacle::Sources),
                Meaning::RedirectWithTls if entry.is_off() => {
                    foreign.is_https_only.get_or_insert(false);
                    None
                }
                _ if entry.is_off() => None,
                Meaning::RedirectToUrl if object.place != Place::Ingress => Some(Obstacle::Rerouting),
                Meaning::RedirectToUrl => foreign.redirect_to(entry, value_of(&format!("{}-code", entry.name)), class),
                Meaning::ExtraRedirect => {
                    has_effect = foreign.add_redirect(entry, class);
                    None
                }
                Meaning::Detail | Meaning::Canary | Meaning::VerifyBackend => None,
                Meaning::Scheme => {
                    (value != "internet-facing" && balancer.address != Address::Private).then_some(Obstacle::Sources)
                }
                Meaning::AccessControl => Some(Obstacle::AccessControl),
                Meaning::Rerouting => Some(Obstacle::Rerouting),
                Meaning::CanaryRule => foreign.is_canary.then_some(Obstacle::Canary),
                Meaning::Regex => ingress::paths(ingress).any(path::is_regex).then_some(Obstacle::Rerouting),
                Meaning::RedirectWithTls => ingress.has_tls().then(|| foreign.require_https(true)).flatten(),
                // An entry point of another name may be one that only some can reach.
                Meaning::Protocols
                    if !words(&value).all(|word| ["web", "websecure", "http", "https"].contains(&word)) =>
                {
                    Some(Obstacle::AccessControl)
                }
                Meaning::Protocols if words(&value).any(|word| ["web", "http"].contains(&word)) => None,
                Meaning::Redirect | Meaning::Protocols => foreign.require_https(has_tls),
                Meaning::BackendProtocol if ["http", "auto_http", "h1"].contains(&value.as_str()) => None,
                Meaning::BackendProtocol if !["https", "h1-ssl"].contains(&value.as_str()) => Some(Obstacle::Protocol),
                Meaning::BackendProtocol | Meaning::SecureBackend => {
                    foreign.backend_tls = Some(trust.clone());
                    None
                }
                Meaning::Affinity => {
                    let lifetime = value_of("session-cookie-max-age").or(value_of("session-cookie-expires"));
                    has_effect = ["cookie", "true"].contains(&value.as_str());
                    foreign.cookie = has_effect.then(|| cookie(value_of("session-cookie-name"), lifetime));
                    None
                }
                Meaning::Aliases => {
                    let (hosts, others): (Vec<_>, Vec<_>) = words(&value).partition(|host| is_host(host));
                    has_effect = others.is_empty() && hosts.len() <= Limit::HOSTS.most;
                    foreign.aliases = hosts.into_iter().take(Limit::HOSTS.most).map(str::to_owned).collect();
                    None
                }
            };
            foreign.has_regex |= obstacle == Some(Obstacle::Rerouting);
            match obstacle {
                Some(obstacle) => foreign.obstacles.entry(obstacle).or_default().push(entry.key.to_owned()),
                None if !has_effect => foreign.without_effect.push(entry.key.to_owned()),
                None => {}
            }
        }

        if let Some(by_header) = find("canary-by-header").filter(|_| foreign.is_canary) {
            foreign.canary_header = header(by_header.value, value_of("canary-by-header-value").unwrap_or("always"));
            if foreign.canary_header.is_none() {
                foreign.obstacles.entry(Obstacle::Canary).or_default().push(by_header.key.to_owned());
            }
        }
        foreign
    }

    fn require_https(&mut self, has_tls: bool) -> Option<Obstacle> {
        self.is_https_only = Some(true);
        (!has_tls).then_some(Obstacle::NoTls)
    }

    /// Keys come in order, so a temporal redirect overrides a permanent one, as in ingress-nginx.
    fn redirect_to(&mut self, entry: &Entry<'_>, code: Option<&str>, class: &Class<'_>) -> Option<Obstacle> {
        self.asks_for_redirect = true;
        self.redirect =
            redirects::to_url(entry.value, code, if entry.name.starts_with("permanent") { 301 } else { 302 });
        if self.redirect.is_none() {
            Some(Obstacle::Url)
        } else {
            (!class.has_responder).then_some(Obstacle::NoResponder)
        }
    }

    /// Returns whether it has an effect.
    fn add_redirect(&mut self, entry: &Entry<'_>, class: &Class<'_>) -> bool {
        self.asks_for_redirect = true;
        if entry.name == "app-root" {
            self.app_root = redirects::to_app_root(entry.value).filter(|_| class.has_responder);
            return self.app_root.is_some();
        }
        self.redirects_www = class.has_responder;
        self.redirects_www
    }

    pub fn is_refused(&self) -> bool {
        !self.obstacles.is_empty()
    }

    /// A warning for each kind of obstacle. `consequence` says what happens meanwhile.
    pub fn refusals(&self, consequence: &str) -> impl Iterator<Item = String> {
        self.obstacles.iter().map(move |(obstacle, keys)| {
            let (fault, way_out, risk) = obstacle.words();
            format!("{}: {fault}, so {consequence}. {way_out}, or list the key in {IGNORE} to {risk}", field(keys))
        })
    }

    /// The warnings that keep nothing from being served.
    pub fn advice(&self) -> impl Iterator<Item = String> {
        let keys = Some(&self.without_effect).filter(|keys| !keys.is_empty());
        let unused =
            keys.map(|keys| format!("{}: has no effect here; remove the key, or list it in {IGNORE}", field(keys)));
        let pinned = self.cookie.as_ref().map(|_| {
            "cookie affinity pins a client to a node; to pin a pod, use a NodePort Service with \
             externalTrafficPolicy Local and one pod to a node"
                .to_owned()
        });
        unused.into_iter().chain(pinned)
    }
}

fn field(keys: &[String]) -> String {
    format!("metadata.annotations[{}]", text::some_of(keys, ", "))
}

/// None if any is not valid.
fn ranges<'a>(items: impl Iterator<Item = &'a str>) -> Option<Vec<IpNet>> {
    items.map(balancer::range).collect()
}

/// Those that the class lets in. Its address is IPv4.
fn sources(balancer: &Balancer) -> Vec<IpNet> {
    let everyone = balancer.source_ranges.is_empty().then_some("0.0.0.0/0");
    ranges(balancer.source_ranges.iter().map(String::as_str).chain(everyone)).unwrap_or_default()
}

fn admits_only(balancer: &Balancer, allowed: &str) -> bool {
    let allowed = ranges(words(allowed)).map(|allowed| IpNet::aggregate(&allowed)).unwrap_or_default();
    sources(balancer).iter().all(|source| allowed.iter().any(|range| range.contains(source)))
}

fn keeps_out(balancer: &Balancer, denied: &str) -> bool {
    let sources = sources(balancer);
    let is_apart = |range: &IpNet| sources.iter().all(|source| !source.contains(range) && !range.contains(source));
    ranges(words(denied)).is_some_and(|denied| denied.iter().all(is_apart))
}

/// STACKIT takes fewer names than nginx, and only the load balancer reads this one.
fn cookie(name: Option<&str>, seconds: Option<&str>) -> Cookie {
    let name = name.map(|name| name.to_ascii_lowercase().replace(['_', '.'], "-")).filter(|name| names::is_name(name));
    let seconds = seconds.and_then(|seconds| seconds.parse::<u32>().ok()).unwrap_or(0).min(MAX_COOKIE_SECONDS);
    Cookie { name: name.unwrap_or_else(|| "ingresscookie".to_owned()), seconds }
}

fn header(name: &str, value: &str) -> Option<Condition> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        && value.chars().all(|c| c.is_ascii_graphic() || c == ' ')
        && name.len().max(value.len()) <= MAX_HEADER_CHARS;
    is_plain.then(|| Condition { name: name.to_ascii_lowercase(), value: value.to_owned() })
}
