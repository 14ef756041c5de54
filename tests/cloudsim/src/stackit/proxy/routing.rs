//! Which rule a request falls under.

use std::cmp::Reverse;

use axum::extract::Query;
use hyper::{Request, header};

use crate::{
    settings::StackitSettings,
    stackit::model::{Condition, Host, Path, Rule},
};

pub fn rule<'a, B>(hosts: &'a [Host], request: &Request<B>, settings: &StackitSettings) -> Option<&'a Rule> {
    let asked = request.headers().get(header::HOST)?.to_str().ok()?;
    let asked = match asked.rsplit_once(':') {
        Some((name, port)) if settings.strips_host_port && port.parse::<u16>().is_ok() => name,
        _ => asked,
    };
    let mut candidates: Vec<_> =
        hosts.iter().filter_map(|host| Some((rank(&host.host, asked, settings)?, host))).collect();
    candidates.sort_by_key(|(rank, host)| (*rank, Reverse(host.host.len())));
    if !settings.hosts_fall_through {
        candidates.truncate(1);
    }
    candidates.into_iter().flat_map(|(_, host)| &host.rules).find(|rule| applies(rule, request, settings))
}

fn folded(text: &str, ignores_case: bool) -> String {
    if ignores_case { text.to_ascii_lowercase() } else { text.to_owned() }
}

/// None if the pattern does not match. The lowest wins.
fn rank(pattern: &str, host: &str, settings: &StackitSettings) -> Option<u8> {
    let [pattern, host] = [pattern, host].map(|text| folded(text, settings.hosts_ignore_case));
    let (rank, spanned) = match pattern.split_once('*') {
        None => return (pattern == host).then_some(0),
        Some(("", "")) => return Some(3),
        Some(("", suffix)) => (if settings.suffix_wildcards_first { 1 } else { 2 }, host.strip_suffix(suffix)?),
        Some((prefix, _)) => (if settings.suffix_wildcards_first { 2 } else { 1 }, host.strip_prefix(prefix)?),
    };
    (!spanned.is_empty() && (settings.wildcard_spans_dots || !spanned.contains('.'))).then_some(rank)
}

fn applies<B>(rule: &Rule, request: &Request<B>, settings: &StackitSettings) -> bool {
    let holds = |condition: &Condition, value: &[u8]| match &condition.exact_match {
        Some(wanted) => wanted.as_bytes() == value,
        None => settings.no_value_means_presence || value.is_empty(),
    };
    // Envoy joins a repeated header, and takes the first of a repeated parameter.
    let has_header = |condition: &Condition| {
        let values: Vec<_> = request.headers().get_all(&condition.name).iter().map(AsRef::<[u8]>::as_ref).collect();
        !values.is_empty() && holds(condition, &values.join(&b','))
    };
    let has_parameter = |condition: &Condition| {
        let Query(pairs) = Query::<Vec<(String, String)>>::try_from_uri(request.uri()).unwrap_or_default();
        let first = pairs.iter().find(|(name, _)| *name == condition.name);
        first.is_some_and(|(_, value)| holds(condition, value.as_bytes()))
    };
    rule.path.as_ref().is_none_or(|path| covers(path, request.uri().path(), settings.paths_ignore_case))
        && rule.headers.iter().all(has_header)
        && rule.query_parameters.iter().all(has_parameter)
}

fn covers(pattern: &Path, path: &str, ignores_case: bool) -> bool {
    let path = folded(path, ignores_case);
    match pattern {
        Path::ExactMatch(exact) => path == folded(exact, ignores_case),
        Path::Prefix(prefix) => path
            .strip_prefix(&folded(prefix, ignores_case))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || prefix.ends_with('/')),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pool(hosts: &Value, host: &str, path: &str, headers: &[(&str, &str)]) -> Option<String> {
        let hosts: Vec<Host> = serde_json::from_value(hosts.clone()).unwrap();
        let request = Request::get(path).header("host", host);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        rule(&hosts, &request.body(()).unwrap(), &StackitSettings::default()).map(|rule| rule.target_pool.clone())
    }

    #[test]
    fn the_most_specific_host_serves() {
        let patterns = ["*", "www.*", "*.example.com", "*.b.example.com", "a.example.com"];
        let hosts = patterns.map(|host| json!({ "host": host, "rules": [{ "targetPool": host }] }));
        for (host, wanted) in [
            ("a.example.com", "a.example.com"),
            ("A.Example.COM:8080", "a.example.com"),
            ("x.y.example.com", "*.example.com"),
            ("x.b.example.com", "*.b.example.com"),
            ("www.example.com", "*.example.com"),
            ("www.example.org", "www.*"),
            ("example.com", "*"),
            (".example.com", "*"),
        ] {
            assert_eq!(pool(&json!(hosts), host, "/", &[]).as_deref(), Some(wanted), "{host}");
        }
    }

    #[test]
    fn the_first_matching_rule_of_that_host_serves() {
        let rules = json!([
            { "targetPool": "both", "headers": [{ "name": "X-Env", "exactMatch": "a" }], "queryParameters": [{ "name": "v" }] },
            { "targetPool": "exact", "path": { "exactMatch": "/a" } },
            { "targetPool": "api", "path": { "prefix": "/api" } },
            { "targetPool": "shadowed", "path": { "prefix": "/api/v1" } },
            { "targetPool": "slash", "path": { "prefix": "/s/" } },
        ]);
        let hosts = json!([{ "host": "h", "rules": rules }, { "host": "*", "rules": [{ "targetPool": "other" }] }]);
        for (path, env, wanted) in [
            ("/a?x=1", "", Some("exact")),
            ("/a/", "", None),
            ("/A", "", None),
            ("/api", "", Some("api")),
            ("/api/v1", "", Some("api")),
            ("/apiary", "", None),
            ("/s/x", "", Some("slash")),
            ("/s", "", None),
            ("/?w=2&v=1", "a", Some("both")),
            ("/?v=1", "A", None),
            ("/", "a", None),
        ] {
            assert_eq!(pool(&hosts, "h", path, &[("x-env", env)]).as_deref(), wanted, "{path} {env}");
        }
    }
}
