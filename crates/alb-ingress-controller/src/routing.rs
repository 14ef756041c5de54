//! Which request goes where. Nothing here knows what an Ingress or an `HTTPRoute` is.

mod admission;
mod challenges;
mod conditions;
mod draft;
mod incumbents;
mod owners;
mod redirect;
mod rivals;

use std::{cmp::Reverse, collections::BTreeMap};

pub use admission::{Admitted, Rejection, Route, RoutePrecedence, Terms, Verdict, admit};
pub use challenges::{CHALLENGE_LISTENER, CHALLENGE_PATH, Turns};
pub use conditions::{Condition, Conditions};
use derive_more::Display;
pub use incumbents::Incumbents;
pub use owners::{Owners, SharedHosts, claim};
pub use redirect::{PathEdit, Redirect, UrlEdit};
pub use rivals::withhold_hidden;
use serde::{Deserialize, Serialize};

use crate::{chain::Authority, node_ports::Backend};

/// The host of rules that name none.
pub const ANY_HOST: &str = "*";

/// Of STACKIT's pools, one is kept for 503s and redirects, and one for ACME challenges.
pub const MAX_BACKENDS: usize = Limit::POOLS.most - 2;

/// One of STACKIT's limits on a load balancer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[display("STACKIT allows {most} {of} per {per}")]
pub struct Limit {
    pub most: usize,
    pub of: &'static str,
    pub per: &'static str,
}

impl Limit {
    pub const LISTENERS: Self = Self { most: 20, of: "listeners", per: "load balancer" };
    pub const POOLS: Self = Self { most: 20, of: "pools", per: "load balancer" };
    pub const HOSTS: Self = Self { most: 100, of: "hosts", per: "port" };
    pub const RULES: Self = Self { most: 100, of: "rules", per: "host" };
    pub const CERTIFICATES: Self = Self { most: 100, of: "certificates", per: "port" };
    pub const TARGETS: Self = Self { most: 250, of: "targets", per: "pool" };
}

/// Listeners by port.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Table(pub BTreeMap<u16, Listener>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Listener {
    pub protocol: Protocol,
    /// Each with its rules, of which the first to match wins.
    pub hosts: BTreeMap<String, Vec<Rule>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Protocol {
    Http,
    Https,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    pub path: Path,
    /// Orders rules before all else does, where their API prescribes the order. The lower comes first.
    #[serde(skip)]
    pub sequence: usize,
    /// Orders rules whose paths are of one kind, before their length does. The lower comes first.
    pub rank: u8,
    pub pool: Pool,
    pub websocket: bool,
    pub cookie: Option<Cookie>,
    #[serde(skip_serializing_if = "Conditions::is_empty")]
    pub when: Conditions,
    /// The responder's answer, in place of 503.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect: Option<Redirect>,
    /// The responder answers 500, as Gateway API asks of a rule that has no valid backend.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_invalid: bool,
}

impl Rule {
    pub fn unavailable(path: Path) -> Self {
        let (sequence, rank, websocket, cookie, when, redirect, is_invalid) = Default::default();
        Self { path, sequence, rank, pool: Pool::DEAD, websocket, cookie, when, redirect, is_invalid }
    }

    pub fn needs_responder(&self) -> bool {
        self.redirect.is_some() || self.is_invalid
    }

    /// Whether no request would be left for `later`.
    pub fn hides(&self, later: &Self) -> bool {
        self.path.hides(&later.path) && self.when.follow_from(&later.when)
    }

    /// Whether the load balancer is told the same for both.
    pub fn acts_like(&self, other: &Self) -> bool {
        (&self.pool, self.websocket, &self.cookie) == (&other.pool, other.websocket, &other.cookie)
    }

    pub fn order(&self) -> impl Ord {
        let (path, is_prefix) = (self.path.text(), matches!(self.path, Path::Prefix(_)));
        (self.sequence, is_prefix, self.rank, Reverse(path.len()), path, Reverse(self.when.len()), &self.when)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
pub enum Path {
    #[display("{_0} (exact)")]
    Exact(String),
    /// By whole segments. Only the root ends in a slash.
    #[display("{_0} (prefix)")]
    Prefix(String),
}

impl Path {
    pub fn prefix(path: &str) -> Self {
        let trimmed = path.trim_end_matches('/');
        Self::Prefix(if trimmed.is_empty() { "/" } else { trimmed }.to_owned())
    }

    pub fn text(&self) -> &str {
        let (Self::Exact(path) | Self::Prefix(path)) = self;
        path
    }

    pub fn is_challenge(&self) -> bool {
        matches!(self, Self::Exact(path) if path.starts_with(CHALLENGE_PATH))
    }

    pub fn matches(&self, request: &str) -> bool {
        match self {
            Self::Exact(path) => path == request,
            Self::Prefix(prefix) => request
                .strip_prefix(prefix.as_str())
                .is_some_and(|rest| prefix.ends_with('/') || rest.is_empty() || rest.starts_with('/')),
        }
    }

    /// Whether no request would be left for `later`.
    pub fn hides(&self, later: &Self) -> bool {
        match (self, later) {
            (Self::Exact(_), Self::Prefix(_)) => false,
            (_, Self::Exact(path) | Self::Prefix(path)) => self.matches(path),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cookie {
    pub name: String,
    pub seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum NodePort {
    Open(u16),
    /// Kubernetes has yet to choose it.
    Pending(Backend),
}

/// One port on every target. Rules that agree on all of this share a pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Pool {
    pub port: NodePort,
    /// How a target's certificate is checked, if it is spoken to over TLS.
    pub tls: Option<Trust>,
    /// Where a target says over HTTP whether it wants traffic.
    pub health_port: Option<u16>,
    /// Only if annotations ask for one. Otherwise a pool keeps the timings that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Box<HealthCheck>>,
    /// It stands in for [`DEAD`](Self::DEAD), in a table that has redirects.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_responder: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct HealthCheck {
    /// The path, and the statuses that pass. Without it, a target only has to accept a connection.
    pub http: Option<(String, Vec<String>)>,
    pub interval_seconds: u32,
    pub timeout_seconds: u32,
    pub healthy_threshold: u32,
    pub unhealthy_threshold: u32,
}

impl Default for HealthCheck {
    fn default() -> Self {
        Self { http: None, interval_seconds: 5, timeout_seconds: 3, healthy_threshold: 1, unhealthy_threshold: 3 }
    }
}

impl Pool {
    /// Answers 503, which the API has no rule for. IANA leaves port 4 unassigned, so nothing listens there.
    pub const DEAD: Self = Self::plain(NodePort::Open(4));

    pub const fn plain(port: NodePort) -> Self {
        Self { port, tls: None, health_port: None, check: None, is_responder: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Trust {
    System,
    Custom(Authority),
    Anyone,
}

/// The patterns that match `host`, from the most specific. A wildcard stands for one or more labels.
pub fn patterns(host: &str) -> impl Iterator<Item = String> {
    let wildcards = host.match_indices('.').filter_map(|(dot, _)| Some(format!("*{}", host.get(dot..)?)));
    [host.to_owned()].into_iter().chain(wildcards).chain([ANY_HOST.to_owned()])
}

pub fn host_matches(pattern: &str, host: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.ends_with(suffix))
}

/// Such as `https://shop.test`, with the port unless it is the usual one.
pub fn origin(protocol: Protocol, host: &str, port: u16) -> String {
    match (protocol, port) {
        (Protocol::Http, 80) => format!("http://{host}"),
        (Protocol::Http, _) => format!("http://{host}:{port}"),
        (Protocol::Https, 443) => format!("https://{host}"),
        (Protocol::Https, _) => format!("https://{host}:{port}"),
    }
}

impl Listener {
    /// The rules of the most specific host that matches. A miss among them goes on to no other host.
    pub fn rules_for(&self, host: &str) -> &[Rule] {
        patterns(host).find_map(|pattern| self.hosts.get(&pattern)).map_or(&[], Vec::as_slice)
    }
}

impl Table {
    /// Each with its port and host.
    pub fn rules(&self) -> impl Iterator<Item = (u16, &str, &Rule)> {
        let hosts = self.0.iter().flat_map(|(port, listener)| listener.hosts.iter().map(move |host| (*port, host)));
        hosts.flat_map(|(port, (host, rules))| rules.iter().map(move |rule| (port, host.as_str(), rule)))
    }

    /// Has `responder` answer in place of the dead pool.
    pub fn answer_with(&mut self, responder: &Pool) {
        let rules = self.0.values_mut().flat_map(|listener| listener.hosts.values_mut()).flatten();
        rules.filter(|rule| rule.pool == Pool::DEAD).for_each(|rule| rule.pool = responder.clone());
    }

    pub fn node_ports(&self) -> impl Iterator<Item = &NodePort> {
        self.rules().map(|(_, _, rule)| &rule.pool.port)
    }

    /// For a request that meets no rule's conditions.
    #[cfg(test)]
    pub fn route(&self, port: u16, host: &str, path: &str) -> Option<&Rule> {
        self.0.get(&port)?.rules_for(host).iter().find(|rule| rule.when.is_empty() && rule.path.matches(path))
    }
}
