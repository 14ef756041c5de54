//! The flags that every controller has.

use std::{collections::BTreeSet, io::IsTerminal, path::PathBuf, time::Duration};

use clap::{Args, ValueEnum};

use super::endpoints::Address;
use crate::{
    backoff::Backoff,
    parse::Switch,
    parse::{parse_duration, parse_name},
    reconcile::ReconcileFlags,
    text,
};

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

    #[command(flatten)]
    pub(crate) reconcile: ReconcileFlags,
    /// How often each watch starts again from a full list
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = parse_duration, help_heading = "Pace")]
    pub(crate) relist_interval: Duration,
    /// Deadline of one call, to the cloud or to Kubernetes
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = parse_duration, help_heading = "Pace")]
    pub call_timeout: Duration,

    /// Act only while holding a Lease
    #[arg(long, switch = true, help_heading = "Leader election")]
    pub(crate) leader_elect: bool,
    /// Namespace of the Lease [default: the pod's, else the kubeconfig's]
    #[arg(long, value_name = "NAME", value_parser = parse_name, help_heading = "Leader election")]
    pub(crate) leader_election_namespace: Option<String>,
    /// Name of the Lease [default: hawser-<controller>]
    #[arg(long, value_name = "NAME", value_parser = parse_name, help_heading = "Leader election")]
    pub(crate) leader_election_id: Option<String>,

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
    // The numbers are zap's, which the upstream controllers' manifests pass.
    #[value(aliases = ["1", "2", "3", "4", "5"])]
    Debug,
    Info,
    #[value(alias = "warning")]
    Warn,
    #[value(alias = "panic")]
    Error,
}

impl Settings {
    /// Whether the process only reports its steps, so that nothing it would store is ever stored.
    pub fn is_preview(&self) -> bool {
        self.is_plan || self.reconcile.dry_run
    }

    pub fn is_dry_run(&self) -> bool {
        self.reconcile.dry_run
    }

    pub fn backoff(&self) -> Backoff {
        self.reconcile.backoff()
    }

    pub fn resync_interval(&self) -> Duration {
        self.reconcile.resync_interval
    }

    pub fn cluster_name(&self) -> Option<&str> {
        text::given(self.cluster_name.as_ref())
    }

    pub fn selector(&self) -> Option<&str> {
        text::given(self.watch_selectors.as_ref())
    }

    pub(crate) fn log_format(&self) -> Format {
        let by_default = if std::io::stderr().is_terminal() { Format::Text } else { Format::Json };
        self.log_format.unwrap_or(by_default)
    }
}

fn parse_namespaces(list: &str) -> Result<BTreeSet<String>, String> {
    text::comma_list(list).map(parse_name).collect()
}

#[cfg(test)]
mod tests;
