//! Other Ingress controllers' annotations, and what each asks for.
//!
//! They have copied each other's names, so a name means the same under every prefix.

/// A key's domain is one of these, or below one.
const DOMAINS: [&str; 9] = [
    // With `nginx.`, `traefik.` and `alb.` before it, and bare from before those.
    "ingress.kubernetes.io",
    "nginx.org",
    "nginx.com",
    "f5.com",
    "haproxy.org",
    "haproxy.com",
    "haproxy-ingress.github.io",
    "haproxy.router.openshift.io",
    "konghq.com",
];

/// The name after the prefix, if the prefix is another controller's.
pub fn name_in(key: &str) -> Option<String> {
    let key = key.to_ascii_lowercase();
    let (domain, name) = key.split_once('/')?;
    let is_within =
        |known: &&str| domain.strip_suffix(*known).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    DOMAINS.iter().any(is_within).then(|| name.replace('_', "-"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    AllowedSources,
    DeniedSources,
    /// `internal` or `internet-facing`.
    Scheme,
    /// Any other check on a request, or configuration that may hold one.
    AccessControl,
    /// It changes which backend gets a request, or what that is asked for.
    Rerouting,
    /// The protocols or entry points on which the Ingress is served.
    Protocols,
    RedirectWithTls,
    Redirect,
    /// Every request is sent to the URL in its value.
    RedirectToUrl,
    /// It adds a redirect beside the Ingress's own routes.
    ExtraRedirect,
    BackendProtocol,
    SecureBackend,
    VerifyBackend,
    Affinity,
    Aliases,
    Regex,
    Canary,
    /// A share of the traffic, or a match that a rule cannot express.
    CanaryRule,
    /// It is read along with another, or asks for what is so anyway.
    Detail,
    /// Without it, requests reach the same backend and no more of them.
    Tuning,
}

pub fn meaning(name: &str) -> Meaning {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match name {
        "whitelist-source-range"
        | "allowlist-source-range"
        | "whitelist"
        | "allow-list"
        | "ip-whitelist"
        | "ip-allowlist"
        | "inbound-cidrs" => Meaning::AllowedSources,
        "denylist-source-range" | "blacklist" | "deny-list" => Meaning::DeniedSources,
        "scheme" => Meaning::Scheme,
        "protocols" | "router.entrypoints" | "frontend-entry-points" => Meaning::Protocols,
        "ssl-redirect" => Meaning::RedirectWithTls,
        "force-ssl-redirect" | "redirect-to-https" | "redirect-entry-point" => Meaning::Redirect,
        "permanent-redirect" | "temporal-redirect" => Meaning::RedirectToUrl,
        "app-root" | "from-to-www-redirect" => Meaning::ExtraRedirect,
        "backend-protocol" => Meaning::BackendProtocol,
        "secure-backends" | "server-ssl" => Meaning::SecureBackend,
        "proxy-ssl-verify" => Meaning::VerifyBackend,
        "affinity" => Meaning::Affinity,
        "server-alias" => Meaning::Aliases,
        "use-regex" | "path-regex" => Meaning::Regex,
        "canary" => Meaning::Canary,
        "canary-weight" | "canary-by-cookie" | "canary-by-header-pattern" => Meaning::CanaryRule,
        "canary-by-header"
        | "canary-by-header-value"
        | "session-cookie-name"
        | "session-cookie-max-age"
        | "session-cookie-expires"
        | "permanent-redirect-code"
        | "temporal-redirect-code"
        | "service-upstream" => Meaning::Detail,

        "enable-global-auth"
        | "enable-modsecurity"
        | "enable-owasp-core-rules"
        | "ssl-passthrough"
        | "oauth"
        | "waf"
        | "router.middlewares"
        | "router.tls.options"
        | "plugins"
        | "override"
        | "security-groups"
        | "security-group-prefix-lists"
        | "mutual-authentication"
        | "client-ca"
        | "policies" => Meaning::AccessControl,
        _ if starts(&["auth-", "basic-auth-", "jwt-", "waf-acl-", "wafv2-acl-", "app-protect-", "config-"])
            || has(&["snippet"]) =>
        {
            Meaning::AccessControl
        }

        "redirect-regex" | "redirect-to" | "request-redirect" | "upstream-vhost" | "set-host" | "host-header"
        | "strip-path" | "path" | "rule-type" | "request-modifier" | "router.pathmatcher" | "route-acl" | "methods"
        | "snis" | "service-weights" => Meaning::Rerouting,
        _ if starts(&["headers.", "http-header-match", "blue-green-", "conditions.", "actions.", "transforms."])
            || (has(&["rewrite"]) && !has(&["log"])) =>
        {
            Meaning::Rerouting
        }
        _ => Meaning::Tuning,
    }
}
