//! What an Ingress sets for all of its rules, or inherits from its class.

use std::num::NonZeroU16;

use hawser_core::parse_duration;
use k8s_openapi::jiff::SignedDuration;

use crate::{
    api::annotations::{self, Layer, read, read_optional, switch},
    names,
    routing::Cookie,
    spec::Defaults,
};

pub(super) const MAX_COOKIE_SECONDS: u32 = 99_999_999;
/// Longer than external-dns takes to notice an address, plus the usual TTL of five minutes.
const CLASS_CHANGE_GRACE: SignedDuration = SignedDuration::from_mins(15);

impl Defaults {
    pub(super) fn parse(value: &str) -> Result<Self, &'static str> {
        match value.to_ascii_lowercase().as_str() {
            "standard" => Ok(Self::Standard),
            "stackit" => Ok(Self::Stackit),
            _ => Err("write standard or stackit"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Options {
    pub defaults: Defaults,
    pub priority: i64,
    pub http_port: u16,
    pub https_port: u16,
    pub is_https_only: bool,
    pub redirects_to_https: bool,
    pub class_change_grace: SignedDuration,
    pub websocket: bool,
    pub cookie: Option<Cookie>,
}

impl Options {
    pub fn read_grace(layers: &[Layer<'_>]) -> Result<SignedDuration, String> {
        let parse = |value: &str| match value.trim_end_matches(['s', 'm', 'h']) {
            "0" => Ok(SignedDuration::ZERO),
            _ => parse_duration(value).map(|grace| grace.try_into().unwrap_or(SignedDuration::MAX)),
        };
        Ok(read(layers, annotations::CLASS_CHANGE_GRACE, parse)?.unwrap_or(CLASS_CHANGE_GRACE))
    }

    pub fn read(layers: &[Layer<'_>], defaults: Defaults) -> Result<Self, String> {
        let port = |port: &str| port.parse().map(NonZeroU16::get).map_err(|_| "write a port from 1 to 65535");
        let priority = |priority: &str| priority.parse().map_err(|_| "write a whole number");
        let name = |name: &str| names::is_name(name).then(|| name.to_owned()).ok_or(names::NAME_FORM);
        let seconds = |seconds: &str| {
            let seconds = seconds.strip_suffix('s').unwrap_or(seconds).parse().ok();
            seconds
                .filter(|seconds| *seconds <= MAX_COOKIE_SECONDS)
                .ok_or("write a number of seconds, of up to 8 digits")
        };
        let http_port = read(layers, annotations::HTTP_PORT, port)?.unwrap_or(80);
        let seconds = read(layers, annotations::COOKIE_TTL, seconds)?.unwrap_or(0);
        Ok(Self {
            defaults,
            priority: read(layers, annotations::PRIORITY, priority)?.unwrap_or(0),
            http_port,
            is_https_only: read(layers, annotations::HTTPS_ONLY, switch)? == Some(true),
            redirects_to_https: read(layers, annotations::SSL_REDIRECT, switch)? == Some(true),
            class_change_grace: Self::read_grace(layers)?,
            https_port: read(layers, annotations::HTTPS_PORT, port)?.unwrap_or(443),
            websocket: read(layers, annotations::WEBSOCKET, switch)?.unwrap_or(defaults == Defaults::Standard),
            cookie: read_optional(layers, annotations::COOKIE_NAME, name)?.map(|name| Cookie { name, seconds }),
        })
    }
}
