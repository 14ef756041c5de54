//! The writable fields of a load balancer. As in protobuf, an empty string is an absent one.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub type Labels = BTreeMap<String, String>;

/// Structs in which every field may be absent, and no other may be present.
macro_rules! messages {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase", deny_unknown_fields)]
        pub struct $name {
            $(pub $field: $type,)*
        }
    )*};
}

messages! {
    LoadBalancer {
        name: String,
        version: String,
        region: String,
        plan_id: String,
        labels: Labels,
        networks: Vec<Network>,
        external_address: String,
        disable_target_security_group_assignment: bool,
        options: Options,
        listeners: Vec<Listener>,
        target_pools: Vec<TargetPool>,
        future_setting: Option<Value>,
    }
    Network {
        network_id: String,
        role: String,
    }
    Options {
        ephemeral_address: bool,
        private_network_only: bool,
        access_control: Option<AccessControl>,
        observability: Option<Observability>,
        future_setting: Option<Value>,
    }
    AccessControl {
        allowed_source_ranges: Vec<String>,
    }
    Observability {
        logs: Option<Sink>,
        metrics: Option<Sink>,
    }
    Sink {
        credentials_ref: String,
        push_url: String,
    }
    Listener {
        name: String,
        port: u16,
        protocol: String,
        http: Http,
        https: Option<Https>,
        waf_config_name: String,
        future_setting: Option<Value>,
    }
    Http {
        hosts: Vec<Host>,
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
        path: Option<Path>,
        headers: Vec<Condition>,
        query_parameters: Vec<Condition>,
        target_pool: String,
        web_socket: bool,
        cookie_persistence: Option<Cookie>,
    }
    Condition {
        name: String,
        exact_match: Option<String>,
    }
    Cookie {
        name: String,
        ttl: String,
    }
    TargetPool {
        name: String,
        target_port: u16,
        targets: Vec<Target>,
        tls_config: Option<TlsConfig>,
        active_health_check: Option<HealthCheck>,
        future_setting: Option<Value>,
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
        interval: Option<String>,
        interval_jitter: Option<String>,
        timeout: Option<String>,
        healthy_threshold: Option<u32>,
        unhealthy_threshold: Option<u32>,
        alt_port: Option<u16>,
        http_health_checks: Option<HttpHealthCheck>,
    }
    HttpHealthCheck {
        path: String,
        ok_statuses: Vec<String>,
        tls: Option<TlsConfig>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Path {
    Prefix(String),
    ExactMatch(String),
}

impl LoadBalancer {
    pub fn source_ranges(&self) -> &[String] {
        self.options.access_control.as_ref().map_or(&[], |control| &control.allowed_source_ranges)
    }

    /// Wherever it can be.
    pub fn future_settings(&mut self) -> impl Iterator<Item = &mut Option<Value>> {
        let listeners = self.listeners.iter_mut().map(|listener| &mut listener.future_setting);
        let pools = self.target_pools.iter_mut().map(|pool| &mut pool.future_setting);
        [&mut self.future_setting, &mut self.options.future_setting].into_iter().chain(listeners).chain(pools)
    }
}

impl Listener {
    pub fn certificate_ids(&self) -> &[String] {
        self.https.as_ref().map_or(&[], |https| &https.certificate_config.certificate_ids)
    }
}

impl TargetPool {
    /// With the defaults filled in.
    pub fn health_check(&self) -> HealthCheck {
        let mut check = self.active_health_check.clone().unwrap_or_default();
        check.interval.get_or_insert_with(|| "5s".to_owned());
        check.interval_jitter.get_or_insert_with(|| "1s".to_owned());
        check.timeout.get_or_insert_with(|| "3s".to_owned());
        check.healthy_threshold.get_or_insert(1);
        check.unhealthy_threshold.get_or_insert(3);
        check
    }
}

/// Protobuf's form, such as `1.5s`, unless it is negative.
pub fn duration(text: &str) -> Option<Duration> {
    let number = text.strip_suffix('s')?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, "0"));
    let is_digits = |part: &str, most| (1..=most).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit());
    let is_valid = is_digits(whole, 12) && is_digits(fraction, 9) && (whole == "0" || !whole.starts_with('0'));
    Duration::try_from_secs_f64(number.parse().ok()?).ok().filter(|_| is_valid)
}

impl TlsConfig {
    /// The PEM in `customCa`, which the API types as bytes.
    pub fn authority(&self) -> Option<String> {
        String::from_utf8(BASE64_STANDARD.decode(&self.custom_ca).ok()?).ok()
    }
}
