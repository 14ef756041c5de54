//! Parsers for the values that flags, annotations and specs have in common.

use std::time::Duration;

use clap::{Arg, ArgAction};
use k8s_openapi::jiff::{Span, SpanRelativeTo};

use crate::text;

pub(crate) const LONGEST_DURATION: Duration = Duration::from_hours(24 * 365);

/// Gives clap's derive `#[arg(long, switch = DEFAULT)]`.
pub trait Switch {
    /// A flag that is on when given bare, and also takes `=true` or `=false`.
    fn switch(self, by_default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self, by_default: bool) -> Self {
        self.action(ArgAction::Set)
            .value_name("BOOL")
            .value_parser(parse_switch)
            .default_value(by_default.to_string())
            .default_missing_value("true")
            .num_args(0..=1)
            .require_equals(true)
    }
}

/// Reads a duration as people write it: `500ms`, `90s`, `1h30m`, `2d`.
pub fn parse_duration(value: &str) -> Result<Duration, String> {
    let span = text::trim(value).to_ascii_lowercase().parse::<Span>();
    let duration = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = duration.map_err(|_| "write a number and a unit, such as 500ms, 30s or 1h30m")?;
    let duration =
        duration.try_into().ok().filter(|duration| (Duration::from_nanos(1)..=LONGEST_DURATION).contains(duration));
    duration.ok_or_else(|| "it must be more than zero and at most a year".to_owned())
}

/// Reads a flag that is on or off.
pub fn parse_switch(value: &str) -> Result<bool, String> {
    match text::trim(value).to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("use true or false".to_owned()),
    }
}

/// Reads `KEY=VALUE,…`, and trims each part.
pub fn parse_pairs(list: &str) -> Result<Vec<(&str, &str)>, String> {
    let pair = |pair| {
        str::split_once(pair, '=').ok_or_else(|| format!("{} is not KEY=VALUE; give it a value", text::quote(pair)))
    };
    text::comma_list(list).map(|item| pair(item).map(|(key, value)| (text::trim(key), text::trim(value)))).collect()
}

/// Reads the address of an API, and gives it without a slash at the end.
pub fn parse_url(value: &str) -> Result<String, String> {
    // Before anything is quoted, since that would print the password.
    if value.contains(['@', '?']) {
        return Err("remove the user or query from the URL".to_owned());
    }
    let url = text::trim(value).parse::<http::Uri>().ok().filter(|url| url.host().is_some_and(|host| !host.is_empty()));
    match url {
        None => Err(format!("{} is not a URL; the form is https://<host>", text::quote(value))),
        Some(url) if matches!(url.scheme_str(), Some("http" | "https")) => {
            Ok(url.to_string().trim_end_matches('/').to_owned())
        }
        Some(_) => Err(format!("{} does not start with https://; add that", text::quote(value))),
    }
}

pub(crate) fn parse_name(name: &str) -> Result<String, String> {
    check_name(text::trim(name)).map(|()| text::trim(name).to_owned())
}

/// Names go into URLs, so only what Kubernetes allows in a name may pass.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_valid = name.len() <= 253
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name.chars().all(|c| is_alphanumeric(c) || c == '-' || c == '.');
    if is_valid {
        return Ok(());
    }
    Err(format!("{} is not a Kubernetes name; use lower-case letters, digits, '-' and '.'", text::quote(name)))
}
