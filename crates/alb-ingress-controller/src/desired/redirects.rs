//! The values of ingress-nginx's redirect annotations. They end up in a header, so only plain URLs pass.

use url::Url;

use crate::routing::Redirect;

const MAX_URL_CHARS: usize = 1024;
/// The one variable of nginx that is understood, and only at the end.
const REQUEST_URI: &str = "$request_uri";

fn is_plain(url: &str) -> bool {
    url.len() <= MAX_URL_CHARS && url.bytes().all(|byte| byte.is_ascii_graphic() && !br#"$\"<>"#.contains(&byte))
}

/// `permanent-redirect` or `temporal-redirect`, with the value of its `-code`.
pub(super) fn to_url(value: &str, code: Option<&str>, usual_code: u16) -> Option<Redirect> {
    let (url, keeps_path) =
        value.strip_suffix(REQUEST_URI).map_or((value, false), |url| (url.trim_end_matches('/'), true));
    let parsed = Url::parse(url).ok().filter(|parsed| ["http", "https"].contains(&parsed.scheme()) && is_plain(url))?;
    // A parser forgives `https:x`, to which a request's path could add a host.
    url.get(parsed.scheme().len()..)?.strip_prefix("://")?;
    let status = code.map_or(Some(usual_code), |code| code.parse().ok().filter(|code| (300..=308).contains(code)))?;
    Some(Redirect::Url { status, url: url.to_owned(), keeps_path })
}

pub(super) fn to_app_root(path: &str) -> Option<Redirect> {
    let is_path = path.strip_prefix('/').is_some_and(|rest| !rest.is_empty() && !rest.starts_with('/'));
    (is_path && is_plain(path)).then(|| Redirect::Url { status: 302, url: path.to_owned(), keeps_path: false })
}

/// The name that `from-to-www-redirect` sends to `host`.
pub(super) fn www_twin(host: &str) -> Option<String> {
    let twin = host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), str::to_owned);
    (!host.starts_with('*') && twin.len() <= 253).then_some(twin)
}
