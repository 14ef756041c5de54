//! From an Ingress's path to a match.

use k8s_openapi::api::networking::v1::HTTPIngressPath;

use crate::{
    routing::{CHALLENGE_PATH, Path},
    spec::Defaults,
};

const MAX_CHARS: usize = 253;

/// Without `.`, which nearly always means itself.
const REGEX_SIGNS: [char; 10] = ['(', '[', '{', '*', '+', '?', '|', '^', '$', '\\'];

/// The match, and its rank: where an implementation-specific path is exact, it comes after those that say so.
pub(super) fn read(entry: &HTTPIngressPath, defaults: Defaults) -> Result<(Path, u8), String> {
    let path = entry.path.as_deref().unwrap_or_default();
    check(path)?;
    Ok(match entry.path_type.as_str() {
        _ if path.is_empty() => (Path::prefix("/"), 0),
        "Prefix" => (Path::prefix(path), 0),
        "Exact" => (Path::Exact(path.to_owned()), 0),
        _ if defaults == Defaults::Stackit
            || path.strip_prefix(CHALLENGE_PATH).is_some_and(|token| !["", "*"].contains(&token)) =>
        {
            (Path::Exact(path.to_owned()), 1)
        }
        _ => (Path::prefix(path.strip_suffix("/*").unwrap_or(path)), 0),
    })
}

fn check(path: &str) -> Result<(), String> {
    if path.chars().count() > MAX_CHARS {
        return Err(format!("not served, since STACKIT allows {MAX_CHARS} characters; shorten it"));
    }
    match path.chars().find(|c| c.is_whitespace() || c.is_control() || "?#".contains(*c)) {
        Some(odd) => Err(format!("not served, since no request's path can hold {odd:?}; remove or percent-encode it")),
        None => Ok(()),
    }
}

pub(super) fn is_regex(entry: &HTTPIngressPath) -> bool {
    entry.path.as_deref().is_some_and(|path| path.contains(REGEX_SIGNS))
}

/// All that another controller may have matched with this path, as far as a prefix can say it.
pub(super) fn widest(entry: &HTTPIngressPath) -> Option<Path> {
    let path = entry.path.as_deref().unwrap_or_default();
    let literal = path.split(REGEX_SIGNS).next().unwrap_or_default();
    let literal = if is_regex(entry) { literal.trim_end_matches('.') } else { literal };
    (entry.path_type != "Exact" && check(literal).is_ok()).then(|| Path::prefix(literal))
}
