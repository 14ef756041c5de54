//! An endpoint group's health-check settings.

use serde::{Deserialize, Serialize};

use super::{Request, errors::invalid, listeners::Listener};
use crate::{
    input::{Port, Text, Within},
    wire::Error,
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HealthCheck {
    #[serde(rename = "HealthCheckPort")]
    port: Option<Port>,
    #[serde(rename = "HealthCheckProtocol")]
    protocol: Option<Protocol>,
    #[serde(rename = "HealthCheckPath")]
    path: Option<Text<255>>,
    #[serde(rename = "HealthCheckIntervalSeconds")]
    interval: Option<u16>,
    #[serde(rename = "ThresholdCount")]
    threshold: Option<Within<1, 10>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Protocol {
    Tcp,
    Http,
    Https,
}

impl HealthCheck {
    /// The request's fields, then these, then the defaults.
    pub fn updated(&self, listener: &Listener, request: &Request<'_>) -> Result<Self, Error> {
        let given: Self = request.parse()?;
        if !matches!(given.interval, None | Some(10 | 30)) {
            return Err(invalid("HealthCheckIntervalSeconds must be 10 or 30."));
        }
        if given.path.as_ref().is_some_and(|path| !is_path(&path.0)) {
            return Err(invalid("HealthCheckPath is not a valid path."));
        }
        let kept = if request.settings.aga.keeps_omitted_health_checks { self.clone() } else { Self::default() };
        let protocol = given.protocol.or(kept.protocol).unwrap_or(Protocol::Tcp);
        let path = given.path.or(kept.path).unwrap_or_else(|| Text("/".to_owned()));
        Ok(Self {
            port: given.port.or(kept.port).or(listener.ranges.first().map(|range| range.from_port)),
            protocol: Some(protocol),
            path: (protocol != Protocol::Tcp).then_some(path),
            interval: given.interval.or(kept.interval).or(Some(30)),
            threshold: given.threshold.or(kept.threshold).or(Some(Within(3))),
        })
    }
}

fn is_path(text: &str) -> bool {
    text.starts_with('/') && text.chars().all(|c| c.is_ascii_alphanumeric() || r"-@:%_\+.~#?&/=".contains(c))
}
