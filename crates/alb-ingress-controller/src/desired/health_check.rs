//! The health check that annotations ask for.

use std::collections::BTreeSet;

use crate::{
    api::annotations::{
        CHECK_HEALTHY, CHECK_INTERVAL, CHECK_PATH, CHECK_STATUSES, CHECK_TIMEOUT, CHECK_UNHEALTHY, Layer,
        read_optional, words,
    },
    routing::HealthCheck,
};

/// None if they ask for none.
pub(super) fn read(layers: &[Layer<'_>]) -> Result<Option<Box<HealthCheck>>, String> {
    let number = |annotation| {
        let parse = |value: &str| value.strip_suffix('s').unwrap_or(value).parse().ok();
        read_optional(layers, annotation, |value| {
            parse(value).filter(|number| (1..=300).contains(number)).ok_or("write a number from 1 to 300")
        })
    };
    let (path, statuses) = (read_optional(layers, CHECK_PATH, path)?, read_optional(layers, CHECK_STATUSES, statuses)?);
    let numbers = [number(CHECK_INTERVAL)?, number(CHECK_TIMEOUT)?, number(CHECK_HEALTHY)?, number(CHECK_UNHEALTHY)?];
    let http = (path.is_some() || statuses.is_some())
        .then(|| (path.unwrap_or_else(|| "/".to_owned()), statuses.unwrap_or_else(|| vec!["200".to_owned()])));
    if http.is_none() && numbers == [None; 4] {
        return Ok(None);
    }
    let ([interval, timeout, healthy, unhealthy], usual) = (numbers, HealthCheck::default());
    Ok(Some(Box::new(HealthCheck {
        http,
        interval_seconds: interval.unwrap_or(usual.interval_seconds),
        timeout_seconds: timeout.unwrap_or(usual.timeout_seconds),
        healthy_threshold: healthy.unwrap_or(usual.healthy_threshold),
        unhealthy_threshold: unhealthy.unwrap_or(usual.unhealthy_threshold),
    })))
}

fn path(path: &str) -> Result<String, &'static str> {
    let is_valid = path.starts_with('/') && path.len() <= 253 && path.bytes().all(|byte| byte.is_ascii_graphic());
    is_valid.then(|| path.to_owned()).ok_or("write a path that starts with /, of up to 253 characters")
}

fn statuses(list: &str) -> Result<Vec<String>, &'static str> {
    let statuses = words(list).map(|word| word.parse::<u16>().ok().filter(|status| (200..300).contains(status)));
    let statuses = statuses.collect::<Option<BTreeSet<_>>>().filter(|statuses| !statuses.is_empty());
    Ok(statuses.ok_or("list statuses from 200 to 299, separated by commas")?.iter().map(u16::to_string).collect())
}
