//! The flags that every controller has.

use std::{collections::BTreeSet, io::IsTerminal, path::PathBuf, time::Duration};

use anyhow::ensure;
use clap::{Arg, ArgAction, Args, ValueEnum};
use k8s_openapi::jiff::SignedDuration;

use crate::{
    backoff::Ramp,
    controls::{Controls, DeletionPolicy, Drift},
    endpoints::Address,
    text,
};

const LONGEST_DURATION: Duration = Duration::from_hours(24 * 365);
const MAX_DURATION_DIGITS: usize = 16;

#[derive(Clone, Debug, Args)]
#[non_exhaustive]
pub struct Settings {
    /// Path of a kubeconfig [default: the usual lookup, then the pod's service account]
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    pub(crate) kubeconfig: Option<PathBuf>,
    /// Name of this cluster; it is tagged on what the controller creates
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    cluster_name: Option<String>,
    /// Namespaces to watch [default: all]
    #[arg(long, value_name = "NAME,…", default_value = "", hide_default_value = true, value_parser = parse_namespaces, help_heading = "Cluster")]
    pub watch_namespace: BTreeSet<String>,
    /// Label selector for the objects to watch [default: all]
    #[arg(long, value_name = "SELECTOR", help_heading = "Cluster")]
    watch_selectors: Option<String>,

    /// Report the steps in logs, events and metrics, and write nothing else
    #[arg(long, switch = false, hide_default_value = true, help_heading = "Behaviour")]
    pub(crate) dry_run: bool,
    /// What to do when the cloud changed and the object did not
    #[arg(long, default_value = "repair", help_heading = "Behaviour")]
    drift: Drift,
    /// What becomes of a cloud resource when its object is deleted
    #[arg(long, value_name = "POLICY", default_value = "delete", help_heading = "Behaviour")]
    deletion_policy: DeletionPolicy,

    /// How many objects of one kind are worked on at once, in each account and region
    #[arg(long, value_name = "N", default_value = "8", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Pace")]
    pub(crate) concurrency: u16,
    /// How often the cloud is listed to find drift
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration, help_heading = "Pace")]
    pub sweep_interval: Duration,
    /// First pause after a failure
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = parse_duration, help_heading = "Pace")]
    backoff_min: Duration,
    /// Longest pause after repeated failures
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration, help_heading = "Pace")]
    backoff_max: Duration,
    /// First pause while the cloud is working
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = parse_duration, help_heading = "Pace")]
    poll_min: Duration,
    /// Longest pause while the cloud is working
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration, help_heading = "Pace")]
    poll_max: Duration,
    /// How often each watch starts again from a full list
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration, help_heading = "Pace")]
    pub(crate) relist_interval: Duration,
    /// Deadline of one call, to the cloud or to Kubernetes
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = parse_duration, help_heading = "Pace")]
    pub call_timeout: Duration,
    /// How long something just created may be missing from the cloud's listings
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration, help_heading = "Pace")]
    pub visibility_window: Duration,

    /// Act only while holding a Lease
    #[arg(long, switch = true, help_heading = "Leader election")]
    pub(crate) leader_elect: bool,
    /// Namespace of the Lease [default: the pod's, else the kubeconfig's]
    #[arg(long, value_name = "NAME", help_heading = "Leader election")]
    leader_election_namespace: Option<String>,
    /// Name of the Lease [default: hawser-<controller>]
    #[arg(long, value_name = "NAME", help_heading = "Leader election")]
    leader_election_id: Option<String>,

    /// Where /metrics is served; 0 is off
    #[arg(long, value_name = "[IP]:PORT", default_value = ":8080", help_heading = "Observability")]
    pub(crate) metrics_addr: Address,
    /// Where /healthz and /readyz are served; 0 is off
    #[arg(long, value_name = "[IP]:PORT", default_value = ":8081", help_heading = "Observability")]
    pub(crate) healthz_addr: Address,
    /// The least severe messages to log
    #[arg(long, value_name = "LEVEL", default_value = "info", help_heading = "Observability")]
    pub(crate) log_level: LogLevel,
    /// Form of the log [default: text on a terminal, else json]
    #[arg(long, value_name = "FORMAT", help_heading = "Observability")]
    log_format: Option<Format>,

    /// The command is `plan`.
    #[arg(skip)]
    pub is_plan: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[value(alias = "console")]
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum LogLevel {
    // The numbers are zap's, which the peers' manifests pass.
    #[value(aliases = ["1", "2", "3", "4", "5"])]
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    #[value(alias = "panic")]
    Error,
}

impl Settings {
    pub(crate) fn validate(&self) -> anyhow::Result<()> {
        ensure!(self.backoff_min <= self.backoff_max, "--backoff-min is longer than --backoff-max; lower it");
        ensure!(self.poll_min <= self.poll_max, "--poll-min is longer than --poll-max; lower it");
        for (flag, name) in [("id", &self.leader_election_id), ("namespace", &self.leader_election_namespace)] {
            if let Some(name) = given(name.as_deref()) {
                check_name(name).map_err(|fault| anyhow::anyhow!("--leader-election-{flag}: {fault}"))?;
            }
        }
        Ok(())
    }

    /// Whether the process only reports its steps, so that nothing it would store is ever stored.
    pub fn is_rehearsal(&self) -> bool {
        self.is_plan || self.dry_run
    }

    /// The window, for comparing with the time between two timestamps.
    pub fn signed_visibility_window(&self) -> SignedDuration {
        self.visibility_window.try_into().unwrap_or(SignedDuration::MAX)
    }

    pub fn cluster_name(&self) -> Option<&str> {
        given(self.cluster_name.as_deref())
    }

    pub fn selector(&self) -> Option<&str> {
        given(self.watch_selectors.as_deref())
    }

    pub(crate) fn lease_namespace(&self) -> Option<&str> {
        given(self.leader_election_namespace.as_deref())
    }

    pub(crate) fn lease_name(&self) -> Option<&str> {
        given(self.leader_election_id.as_deref())
    }

    pub fn backoff(&self) -> Ramp {
        Ramp { min: self.backoff_min, max: self.backoff_max }
    }

    pub(crate) fn poll(&self) -> Ramp {
        Ramp { min: self.poll_min, max: self.poll_max }
    }

    pub(crate) fn controls(&self) -> Controls {
        Controls { paused: false, drift: self.drift, deletion: self.deletion_policy }
    }

    pub(crate) fn log_format(&self) -> Format {
        let by_default = if std::io::stderr().is_terminal() { Format::Text } else { Format::Json };
        self.log_format.unwrap_or(by_default)
    }
}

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

/// Charts pass an empty string for a value that is not set.
fn given(value: Option<&str>) -> Option<&str> {
    value.map(text::trim).filter(|value| !value.is_empty())
}

/// Reads a duration as people write it: `500ms`, `90s`, `1h30m`.
pub fn parse_duration(value: &str) -> Result<Duration, String> {
    // Lowered first, because humantime reads `5M` as five months.
    let value = text::trim(value).to_ascii_lowercase();
    // humantime panics on a sum of exactly 2^64 seconds, which cannot be written in so few digits.
    if value.bytes().filter(u8::is_ascii_digit).count() > MAX_DURATION_DIGITS {
        return Err(format!("write it in up to {MAX_DURATION_DIGITS} digits, such as 1h30m"));
    }
    match humantime::parse_duration(&value) {
        Ok(duration) if duration.is_zero() || duration > LONGEST_DURATION => {
            Err("it must be more than zero and at most a year".to_owned())
        }
        Ok(duration) => Ok(duration),
        Err(_) => Err("write a number and a unit, such as 500ms, 30s or 1h30m".to_owned()),
    }
}

/// Reads a flag that is on or off.
pub fn parse_switch(value: &str) -> Result<bool, String> {
    match text::trim(value).to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("use true or false".to_owned()),
    }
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

fn parse_namespaces(list: &str) -> Result<BTreeSet<String>, String> {
    text::comma_list(list).map(|name| check_name(name).map(|()| name.to_owned())).collect()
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

#[cfg(test)]
pub(crate) fn from_flags(flags: &[&str]) -> Settings {
    use clap::FromArgMatches;
    let command = Settings::augment_args(clap::Command::new("test").no_binary_name(true));
    Settings::from_arg_matches(&command.try_get_matches_from(flags).unwrap()).unwrap()
}

#[cfg(test)]
mod tests;
