//! Which request goes where. Nothing here knows what an Ingress is.

mod admission;

use std::{cmp::Reverse, collections::BTreeMap};

pub use admission::{Rejection, Route, RoutePrecedence, admit};
use derive_more::Display;
use serde::Serialize;

use crate::{chain::Authority, node_ports::Backend};

/// The host of rules that name none.
pub const ANY_HOST: &str = "*";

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Protocol {
    Http,
    Https,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    pub path: Path,
    /// Orders rules whose paths are of one kind, before their length does. The lower comes first.
    pub rank: u8,
    pub pool: Pool,
    pub websocket: bool,
    pub cookie: Option<Cookie>,
    /// Only requests with this header match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<Header>,
}

impl Rule {
    fn order(&self) -> (bool, u8, Reverse<usize>, &str, bool) {
        let (Path::Exact(path) | Path::Prefix(path)) = &self.path;
        (matches!(self.path, Path::Prefix(_)), self.rank, Reverse(path.len()), path, self.header.is_none())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Display)]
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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Header {
    pub name: String,
    pub value: String,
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
}

impl Pool {
    /// Answers 503, which the API has no rule for. IANA leaves port 4 unassigned, so nothing listens there.
    pub const DEAD: Self = Self { port: NodePort::Open(4), tls: None, health_port: None };
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Trust {
    System,
    Custom(Authority),
    Anyone,
}

/// A wildcard stands for one or more labels.
pub fn host_matches(pattern: &str, host: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.ends_with(suffix))
}

impl Listener {
    /// The rules of the most specific host that matches. A miss among them goes on to no other host.
    pub fn rules_for(&self, host: &str) -> &[Rule] {
        let matching = self.hosts.iter().filter(|(pattern, _)| host_matches(pattern, host));
        matching.max_by_key(|(pattern, _)| (*pattern == host, pattern.len())).map_or(&[], |(_, rules)| rules)
    }
}

impl Table {
    pub fn node_ports(&self) -> impl Iterator<Item = &NodePort> {
        self.0.values().flat_map(|listener| listener.hosts.values()).flatten().map(|rule| &rule.pool.port)
    }

    /// For a request without a header that a rule asks for.
    pub fn route(&self, port: u16, host: &str, path: &str) -> Option<&Rule> {
        self.0.get(&port)?.rules_for(host).iter().find(|rule| rule.header.is_none() && rule.path.matches(path))
    }
}
