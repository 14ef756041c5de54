//! What a load balancer should be, whatever kind of object asked for it.
//!
//! Its JSON form is stored as a digest. So fields keep the names that they are serialised under, and a new one is
//! skipped while it is unused.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    net::Ipv4Addr,
};

use derive_more::Display;
use hawser_core::{Key, Problem};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::{
    chain::{Chain, Grade},
    names::Labels,
    node_ports::Backend,
    routing::{Owners, Table},
};

#[derive(Debug, Serialize)]
pub struct LoadBalancerSpec {
    #[serde(rename = "site")]
    pub project: ProjectConfig,
    pub balancer: Balancer,
    pub table: Table,
    /// With their display names.
    pub targets: BTreeMap<Ipv4Addr, String>,
    /// In the order of admission.
    #[serde(rename = "needs")]
    pub requirements: Vec<TlsRequirement>,
    /// The admitted backends whose node port was refused, and when to ask again.
    #[serde(skip)]
    pub refused: BTreeMap<Backend, Timestamp>,
    #[serde(skip)]
    pub owners: Owners,
    /// The responder's port for this load balancer, if the table needs it.
    #[serde(skip)]
    pub responder_port: Option<u16>,
}

/// Where load balancers are made.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ProjectConfig {
    #[serde(rename = "project")]
    pub id: String,
    pub region: String,
    pub network: String,
    pub labels: Labels,
}

impl ProjectConfig {
    pub fn home(&self) -> String {
        format!("{}/{}", self.id, self.region)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Balancer {
    pub address: Address,
    pub plan: String,
    /// None lets everybody in.
    pub source_ranges: BTreeSet<String>,
    pub firewall: Option<String>,
    /// Where STACKIT sends `logs` and `metrics`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sinks: BTreeMap<&'static str, Sink>,
    /// An annotation that is likely to be a misspelt restriction.
    #[serde(skip)]
    pub doubt: Option<Problem>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sink {
    pub push_url: String,
    pub credentials_ref: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Address {
    /// Public, and released with the load balancer.
    #[default]
    Ephemeral,
    Static(String),
    Private,
}

/// What `ImplementationSpecific` means, and whether WebSockets pass unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defaults {
    /// A prefix, and they do, as charts expect.
    Standard,
    /// An exact path, and they do not, as with STACKIT's controller.
    Stackit,
}

/// The hosts that one object serves on one HTTPS port, and the certificates that it brings.
#[derive(Clone, Debug, Serialize)]
pub struct TlsRequirement {
    #[serde(rename = "ingress")]
    pub source: Key,
    #[serde(skip)]
    pub field: String,
    pub port: u16,
    /// As it routes them, so they may be wildcards.
    pub hosts: BTreeSet<String>,
    #[serde(rename = "offers")]
    pub certs: Vec<CandidateCert>,
    /// Whether each of its Secrets holds a certificate.
    pub is_whole: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct CandidateCert {
    /// Its position among the source's certificates.
    pub index: usize,
    #[serde(skip)]
    pub field: String,
    pub secret: Key,
    pub chain: Chain,
    pub grade: Grade,
    /// It comes from the load balancer's administrator. A class's stands in for those that the source lacks.
    #[serde(skip)]
    pub is_default: bool,
}

impl TlsRequirement {
    pub fn namespace(&self) -> &str {
        self.source.namespace.as_deref().unwrap_or_default()
    }
}

impl CandidateCert {
    pub fn warning(&self, source: &Key, fault: impl fmt::Display) -> Warning {
        let fault = format!("the certificate in Secret {} {fault}", self.secret.name);
        Warning { source: source.clone(), field: self.field.clone(), fault }
    }
}

/// What is wrong with one field of one of the objects behind a spec.
#[derive(Clone, Display)]
#[display("{field}: {fault}")]
pub struct Warning {
    pub source: Key,
    pub field: String,
    pub fault: String,
}
