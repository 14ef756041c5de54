//! The limits of target pools.

use std::net::IpAddr;

use super::{Verdict, are_unique, each, is_word, length, name, require, within};
use crate::{
    settings::StackitSettings,
    stackit::model::{HealthCheck, HttpHealthCheck, Target, TargetPool, TlsConfig, duration},
};

pub fn pool(pool: &TargetPool, settings: &StackitSettings) -> Verdict {
    name("name", &pool.name)?;
    require(pool.target_port > 0, "targetPort", "must be from 1 to 65535")?;
    each("targets", &pool.targets, usize::from(!settings.allows_empty_pools)..=250, target)?;
    let addresses = pool.targets.iter().map(|target| target.ip.parse::<IpAddr>().ok());
    require(are_unique(addresses), "targets", "IP addresses must be unique")?;
    within("tlsConfig", pool.tls_config.as_ref(), tls)?;
    within("activeHealthCheck", pool.active_health_check.as_ref(), health_check)
}

fn target(Target { display_name, ip }: &Target) -> Verdict {
    let is_name = display_name.is_empty() || is_word(display_name, "-");
    require(is_name, "displayName", "must be 1 to 63 letters, digits and inner dashes")?;
    require(ip.parse::<IpAddr>().is_ok(), "ip", "not an IP address")
}

fn tls(tls: &TlsConfig) -> Verdict {
    require(tls.enabled || !tls.skip_certificate_validation, "skipCertificateValidation", "needs enabled")?;
    if tls.custom_ca.is_empty() {
        return Ok(());
    }
    require(tls.enabled, "customCa", "needs enabled")?;
    require(!tls.skip_certificate_validation, "customCa", "cannot be combined with skipCertificateValidation")?;
    let pem = tls.authority().ok_or("customCa: invalid value for bytes field")?;
    length("customCa", &pem, 8192)?;
    crate::tls::certificates(&pem).map(drop).map_err(|problem| format!("customCa: {problem}"))
}

fn health_check(check: &HealthCheck) -> Verdict {
    let timings =
        [("interval", &check.interval), ("intervalJitter", &check.interval_jitter), ("timeout", &check.timeout)]
            .map(|(field, text)| (field, text.as_ref().map(|text| duration(text).is_some_and(|time| !time.is_zero()))));
    let thresholds = [("healthyThreshold", check.healthy_threshold), ("unhealthyThreshold", check.unhealthy_threshold)]
        .map(|(field, count)| (field, count.map(|count| i32::try_from(count).is_ok_and(|count| count > 0))));
    let fields = || timings.into_iter().chain(thresholds);
    if fields().any(|(_, is_positive)| is_positive.is_some()) {
        for (field, is_positive) in fields() {
            require(is_positive.is_some(), field, "set all five timings and thresholds, or none")?;
            require(is_positive == Some(true), field, "must be positive, and a duration in the form 1.5s")?;
        }
    }
    require(check.alt_port != Some(0), "altPort", "must be from 1 to 65535")?;
    within("httpHealthChecks", check.http_health_checks.as_ref(), http_health_check)
}

fn http_health_check(check: &HttpHealthCheck) -> Verdict {
    if !check.path.is_empty() {
        length("path", &check.path, 253)?;
    }
    let is_success = |status: &String| matches!(status.parse(), Ok(200..=299_u16));
    require(check.ok_statuses.iter().all(is_success), "okStatuses", "must be from 200 to 299")?;
    within("tls", check.tls.as_ref(), tls)
}
