//! The APIs' messages. An update replaces the whole load balancer, so each part keeps the fields
//! that we don't know in `rest`, and they go back as they came.

#![expect(clippy::struct_field_names, reason = "the names are the API's")]

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::names::Labels;

/// As in protobuf, an empty field and an absent one are the same.
macro_rules! messages {
    ($($name:ident { $($(#[$rule:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $(
                #[serde(skip_serializing_if = "is_empty", deserialize_with = "null_as_empty")]
                $(#[$rule])*
                pub $field: $type,
            )*
            #[serde(flatten)]
            pub rest: Map<String, Value>,
        }
    )*};
}

fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn null_as_empty<'de, D: serde::Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

messages! {
    LoadBalancer {
        name: String,
        version: String,
        plan_id: String,
        labels: Labels,
        networks: Vec<Network>,
        external_address: String,
        disable_target_security_group_assignment: bool,
        options: Options,
        listeners: Vec<Listener>,
        target_pools: Vec<TargetPool>,
        #[serde(skip_serializing)]
        status: String,
        #[serde(skip_serializing)]
        errors: Vec<Fault>,
        #[serde(skip_serializing)]
        private_address: String,
        #[serde(skip_serializing)]
        region: Value,
        #[serde(skip_serializing)]
        load_balancer_security_group: Value,
        #[serde(skip_serializing)]
        target_security_group: Value,
    }
    Fault {
        r#type: String,
        description: String,
    }
    Network {
        network_id: String,
        role: String,
    }
    Options {
        ephemeral_address: bool,
        private_network_only: bool,
        access_control: AccessControl,
        /// By `logs` and `metrics`.
        observability: Map<String, Value>,
    }
    AccessControl {
        allowed_source_ranges: Vec<String>,
    }
    Listener {
        name: String,
        port: u16,
        protocol: String,
        http: Option<Http>,
        https: Option<Https>,
        waf_config_name: String,
    }
    Http {
        hosts: Option<Vec<Host>>,
    }
    Https {
        certificate_config: CertificateConfig,
    }
    CertificateConfig {
        certificate_ids: Vec<String>,
    }
    Host {
        host: String,
        rules: Vec<Rule>,
    }
    Rule {
        path: Path,
        headers: Vec<Value>,
        query_parameters: Vec<Value>,
        target_pool: String,
        web_socket: bool,
        cookie_persistence: Cookie,
    }
    Path {
        exact_match: String,
        prefix: String,
    }
    Cookie {
        name: String,
        ttl: String,
    }
    TargetPool {
        name: String,
        target_port: u16,
        targets: Vec<Target>,
        tls_config: TlsConfig,
        active_health_check: HealthCheck,
    }
    Target {
        display_name: String,
        ip: String,
    }
    TlsConfig {
        enabled: bool,
        skip_certificate_validation: bool,
        custom_ca: String,
    }
    HealthCheck {
        alt_port: u16,
        interval: String,
        interval_jitter: String,
        timeout: String,
        healthy_threshold: u32,
        unhealthy_threshold: u32,
        http_health_checks: Value,
    }
    Certificate {
        id: String,
        name: String,
        labels: Labels,
        public_key: String,
        usage: Usage,
    }
    Usage {
        items: Vec<User>,
    }
    User {
        load_balancer_name: String,
    }
}

/// It has no `Debug`, so it cannot end up in a log.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewCertificate<'a> {
    pub name: &'a str,
    pub labels: &'a Labels,
    pub public_key: &'a str,
    pub private_key: &'a str,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    #[serde(alias = "loadBalancers")]
    pub items: Option<Vec<T>>,
    pub next_page_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Or in a state that we don't know.
    Pending,
    Ready,
    Failed,
    Terminating,
}

impl LoadBalancer {
    pub fn state(&self) -> State {
        match self.status.as_str() {
            "STATUS_READY" => State::Ready,
            "STATUS_ERROR" => State::Failed,
            "STATUS_TERMINATING" => State::Terminating,
            _ => State::Pending,
        }
    }

    /// Where clients reach it, once that is known.
    pub fn address(&self) -> Option<&str> {
        let address = if self.options.private_network_only { &self.private_address } else { &self.external_address };
        Some(address.as_str()).filter(|address| !address.is_empty())
    }

    pub fn listener(&self, port: u16) -> Option<&Listener> {
        self.listeners.iter().find(|listener| listener.port == port)
    }

    pub fn pool(&self, name: &str) -> Option<&TargetPool> {
        self.target_pools.iter().find(|pool| pool.name == name)
    }

    pub fn certificate_ids(&self) -> impl Iterator<Item = &String> {
        self.listeners.iter().flat_map(Listener::certificate_ids)
    }
}

impl Listener {
    pub fn hosts(&self) -> &[Host] {
        self.http.as_ref().and_then(|http| http.hosts.as_deref()).unwrap_or_default()
    }

    pub fn certificate_ids(&self) -> &[String] {
        self.https.as_ref().map_or(&[], |https| &https.certificate_config.certificate_ids)
    }
}
