//! What one request gets.

use hawser_core::check_name;
use http::{Request, Response, StatusCode, header, uri::Authority};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::directory::Rule;
use crate::routing::{CHALLENGE_PATH, Condition, Protocol, Redirect, origin, patterns};

/// All but what RFC 3986 allows in a path and a query.
const UNSAFE: &AsciiSet = &{
    let (mut set, mut allowed) = (NON_ALPHANUMERIC.union(AsciiSet::EMPTY), b"-._~!$&'()*+,;=:@/?%".as_slice());
    while let [byte, rest @ ..] = allowed {
        (set, allowed) = (set.remove(*byte), rest);
    }
    set
};

const UNSAFE_IN_PATH: &AsciiSet = &UNSAFE.add(b'?');

pub(super) fn reply<B>(rules: &[Rule], request: &Request<B>) -> Response<String> {
    let response = match redirect(rules, request) {
        Ok((status, location)) => {
            Response::builder().status(status).header(header::LOCATION, location).body(String::new())
        }
        Err(status) => Ok(error(status)),
    };
    response.unwrap_or_else(|_| error(StatusCode::SERVICE_UNAVAILABLE))
}

fn error(status: StatusCode) -> Response<String> {
    let mut response = Response::new(format!("{status}\n"));
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("text/plain"));
    response
}

/// The status and the location. Of the request, the location repeats only the path, encoded, and a host that a rule matches.
fn redirect<B>(rules: &[Rule], request: &Request<B>) -> Result<(u16, String), StatusCode> {
    let header = |name: &str| request.headers().get(name)?.to_str().ok();
    let authority: Authority = header("host").and_then(|host| host.parse().ok()).ok_or(StatusCode::BAD_REQUEST)?;
    let host = authority.host().trim_end_matches('.').to_ascii_lowercase();
    let is_tls = header("x-forwarded-proto").is_some_and(|protocol| protocol.eq_ignore_ascii_case("https"));
    // A proxy or a NAT in front of the load balancer may have another port.
    let named = authority.port_u16().filter(|named| rules.iter().any(|rule| rule.port == *named));
    let port = named.unwrap_or(if is_tls { 443 } else { 80 });

    // The load balancer chose one of these rules among all, so it is the first of these too.
    let (path, on_port) = (request.uri().path(), || rules.iter().filter(move |rule| rule.port == port));
    let pattern = patterns(&host).find(|pattern| on_port().any(|rule| rule.host == *pattern));
    let mut matching = on_port().filter(|rule| Some(&rule.host) == pattern.as_ref() && rule.path.matches(path));
    let rule = matching.find(|rule| meets_conditions(request, rule)).ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    let failure = if rule.is_invalid { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::SERVICE_UNAVAILABLE };
    let redirect = rule.redirect.as_ref().ok_or(failure)?;

    let rest = utf8_percent_encode(request.uri().path_and_query().map_or("/", |rest| rest.as_str()), UNSAFE);
    match redirect {
        Redirect::Edit(edit) => {
            let own = check_name(&host).is_ok().then_some(&host);
            let origin = origin(edit.protocol, edit.host.as_ref().or(own).ok_or(StatusCode::BAD_REQUEST)?, edit.port);
            let (path, query) = (
                edit.path(path, rule.path.text()),
                request.uri().query().map(|query| format!("?{query}")).unwrap_or_default(),
            );
            Ok((
                edit.status,
                format!(
                    "{origin}{}{}",
                    utf8_percent_encode(&path, UNSAFE_IN_PATH),
                    utf8_percent_encode(&query, UNSAFE)
                ),
            ))
        }
        _ if path.starts_with(CHALLENGE_PATH) => Err(StatusCode::NOT_FOUND),
        Redirect::Https { .. } if check_name(&host).is_err() => Err(StatusCode::BAD_REQUEST),
        Redirect::Https { port } => Ok((308, format!("{}{rest}", origin(Protocol::Https, &host, *port)))),
        Redirect::Url { status, url, keeps_path: true } => Ok((*status, format!("{url}{rest}"))),
        Redirect::Url { status, url, keeps_path: false } => Ok((*status, url.clone())),
    }
}

/// As the load balancer has it: a repeated header is joined, and of a repeated parameter the first counts.
fn meets_conditions<B>(request: &Request<B>, Rule { when, .. }: &Rule) -> bool {
    let has_header = |Condition { name, value }: &Condition| {
        let values: Vec<_> = request.headers().get_all(name).iter().map(header::HeaderValue::as_bytes).collect();
        values.join(&b',') == value.as_bytes()
    };
    let has_parameter = |Condition { name, value }: &Condition| {
        let mut pairs = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        pairs.find(|(given, _)| given == name).is_some_and(|(_, given)| given == *value)
    };
    when.headers.iter().all(has_header) && when.query.iter().all(has_parameter)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::routing::{Conditions, Path, PathEdit, UrlEdit};

    fn told(host: &str, protocol: &str, target: &str) -> Option<String> {
        let rule = |port, host: &str, path, redirect| Rule {
            port,
            host: host.to_owned(),
            path,
            when: Conditions::default(),
            redirect,
            is_invalid: false,
        };
        let url = |url: &str, keeps_path| Some(Redirect::Url { status: 301, url: url.to_owned(), keeps_path });
        let edit = |host: Option<&str>, path| {
            Some(Redirect::Edit(Box::new(UrlEdit {
                status: 307,
                protocol: Protocol::Http,
                host: host.map(Into::into),
                port: 81,
                path: Some(path),
            })))
        };
        let rules = [
            rule(80, "shop.test", Path::prefix("/broken"), None),
            Rule {
                when: Conditions::new(vec![], vec![Condition { name: "v".into(), value: "a b".into() }]),
                is_invalid: true,
                ..rule(80, "shop.test", Path::prefix("/"), None)
            },
            rule(80, "shop.test", Path::prefix("/old"), edit(None, PathEdit::Prefix("/".into()))),
            rule(80, "shop.test", Path::prefix("/all"), edit(Some("new.test"), PathEdit::Whole(".evil.test?".into()))),
            rule(80, "shop.test", Path::prefix("/"), Some(Redirect::Https { port: 443 })),
            rule(443, "shop.test", Path::Exact("/".into()), url("/app", false)),
            rule(8080, "*.blogs.test", Path::prefix("/"), Some(Redirect::Https { port: 8443 })),
            rule(80, "old.test", Path::prefix("/"), url("https://new.test", true)),
        ];
        let request = Request::get(target).header("host", host).header("x-forwarded-proto", protocol).body(()).ok()?;
        let response = reply(&rules, &request);
        let location = response.headers().get("location").map(|location| location.to_str().unwrap());
        Some(format!("{} {}", response.status().as_u16(), location.unwrap_or_default()).trim().to_owned())
    }

    #[test]
    fn only_what_a_rule_matches_is_redirected() {
        for (host, protocol, target, expected) in [
            ("shop.test", "http", "/a%20b?c=d&e", "308 https://shop.test/a%20b?c=d&e"),
            ("SHOP.test.:80", "http", "/", "308 https://shop.test/"),
            ("evil.test@shop.test", "http", "//evil.test/\"x", "308 https://shop.test//evil.test/%22x"),
            ("shop.test", "http", "http://evil.test/x", "308 https://shop.test/x"),
            ("shop.test", "http", "/broken/x", "503"),
            ("shop.test:1234", "http", "/?v=a%20b&v=c", "500"),
            ("shop.test", "http", "/?v=c&v=a%20b", "308 https://shop.test/?v=c&v=a%20b"),
            ("shop.test", "http", "/old", "307 http://shop.test:81/"),
            ("shop.test", "http", "/old/a?b", "307 http://shop.test:81/a?b"),
            ("shop.test", "http", "/all/a?b", "307 http://new.test:81/.evil.test%3F?b"),
            ("shop.test", "http", "/.well-known/acme-challenge/token", "404"),
            ("shop.test", "https", "/?q", "301 /app"),
            ("shop.test", "https", "/other", "503"),
            ("ada.blogs.test:8080", "http", "/", "308 https://ada.blogs.test:8443/"),
            ("a;b.blogs.test:8080", "http", "/", "400"),
            ("old.test", "http", "/x?y", "301 https://new.test/x?y"),
            ("old.test", "http", "*", "503"),
            ("evil.test", "http", "/", "503"),
            ("", "http", "/", "400"),
        ] {
            assert_eq!(told(host, protocol, target).unwrap(), expected, "{host} {target}");
        }
    }

    proptest! {
        #![proptest_config(properties::seeded())]

        #[test]
        fn no_request_is_sent_to_a_host_that_no_rule_names(
            host in r"[!-~]{0,6}(shop\.test|old\.test|\.blogs\.test:8080)[!-~]{0,1}",
            target in r"/?[!-~é]{0,12}",
        ) {
            if let Some((_, location)) = told(&host, "http", &target).as_ref().and_then(|told| told.split_once(' ')) {
                let url = url::Url::parse(location).unwrap();
                let host = url.host_str().unwrap();
                prop_assert!(["shop.test", "new.test"].contains(&host) || host.ends_with(".blogs.test"), "{}", location);
                prop_assert!(url.username().is_empty() && !location.contains(['\\', '"', '<', ' ']), "{}", location);
            }
        }
    }
}
