//! The limits of listeners and their routes.

use super::{Verdict, are_unique, count, each, length, name, require, within};
use crate::{
    settings::StackitSettings,
    stackit::model::{Condition, Cookie, Host, Listener, Path, Rule, TargetPool, duration},
};

const MAX_TEXT: usize = 253;

pub fn listener(listener: &Listener, pools: &[TargetPool], settings: &StackitSettings) -> Verdict {
    name("name", &listener.name)?;
    require(listener.port > 0, "port", "must be from 1 to 65535")?;
    if !listener.waf_config_name.is_empty() {
        name("wafConfigName", &listener.waf_config_name)?;
    }
    match listener.protocol.as_str() {
        "PROTOCOL_HTTP" => require(listener.https.is_none(), "https", "needs PROTOCOL_HTTPS")?,
        "PROTOCOL_HTTPS" => count("https.certificateConfig.certificateIds", listener.certificate_ids(), 1..=100)?,
        _ => return Err("protocol: must be PROTOCOL_HTTP or PROTOCOL_HTTPS".to_owned()),
    }
    let hosts = &listener.http.hosts;
    each("http.hosts", hosts, 0..=100, |each| host(each, pools, settings))?;
    let is_unique = are_unique(hosts.iter().map(|host| host.host.to_ascii_lowercase()));
    require(is_unique || settings.allows_duplicate_hosts, "http.hosts", "hosts must be unique")
}

fn host(Host { host, rules }: &Host, pools: &[TargetPool], settings: &StackitSettings) -> Verdict {
    length("host", host, MAX_TEXT)?;
    let literal = host.strip_prefix('*').or(host.strip_suffix('*')).unwrap_or(host);
    let is_host = literal.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c));
    require(is_host, "host", "must be a host name, with at most one * at its start or end")?;
    each("rules", rules, 0..=100, |each| rule(each, pools, settings))
}

fn rule(rule: &Rule, pools: &[TargetPool], settings: &StackitSettings) -> Verdict {
    within("path", rule.path.as_ref(), |each| path(each, settings))?;
    each("headers", &rule.headers, 0..=100, condition)?;
    each("queryParameters", &rule.query_parameters, 0..=100, condition)?;
    within("cookiePersistence", rule.cookie_persistence.as_ref(), cookie)?;
    name("targetPool", &rule.target_pool)?;
    let exists = pools.iter().any(|pool| pool.name == rule.target_pool);
    require(exists || settings.allows_dangling_references, "targetPool", "no such target pool")
}

fn path(path: &Path, settings: &StackitSettings) -> Verdict {
    match path {
        Path::ExactMatch(path) => length("exactMatch", path, MAX_TEXT),
        Path::Prefix(prefix) => {
            length("prefix", prefix, MAX_TEXT)?;
            let is_allowed = settings.allows_trailing_slash || prefix == "/" || !prefix.ends_with('/');
            require(is_allowed, "prefix", "must not end in /")
        }
    }
}

fn condition(condition: &Condition) -> Verdict {
    length("name", &condition.name, MAX_TEXT)?;
    condition.exact_match.as_ref().map_or(Ok(()), |value| length("exactMatch", value, MAX_TEXT))
}

fn cookie(Cookie { name: cookie, ttl }: &Cookie) -> Verdict {
    name("name", cookie)?;
    let is_valid = ttl.is_empty() || (duration(ttl).is_some() && ttl.len() <= 9 && !ttl.contains('.'));
    require(is_valid, "ttl", "must be up to 8 digits, then s")
}
