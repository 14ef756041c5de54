//! The flags that ACK's chart passes, and those of ours that belong beside them.

use anyhow::anyhow;
use clap::ValueEnum;
use derive_more::Display;
use hawser_core::{
    Switch,
    accounts::RoleFlags,
    tags::{self, Tags},
    text::{self, given},
};

use crate::{
    accounts::Rules,
    ack::{gates::Gates, tags::DEFAULT_TEMPLATES},
    cloud::parse_endpoint,
    share::ReadableKind,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Display)]
#[value(rename_all = "verbatim")]
pub enum AckKind {
    ResourceShare,
    ResourceShareAccepter,
    Permission,
}

#[derive(clap::Args)]
#[command(next_help_heading = "RAM")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct AckFlags {
    /// Kinds to serve: ResourceShare, ResourceShareAccepter, Permission [default: all]
    #[expect(clippy::doc_markdown, reason = "--help does not render Markdown")]
    #[arg(long, value_name = "KIND,…")]
    reconcile_resources: Vec<String>,
    /// Default tags, with ACK's %VARIABLES% [default: those of ACK's chart]
    #[arg(long, value_name = "KEY=VALUE,…", default_value = DEFAULT_TEMPLATES, hide_default_value = true)]
    resource_tags: Vec<String>,
    /// ACK's gates [default: ResourceAdoption=true,ReadOnlyResources=true,IgnoreFieldDrift=true]
    #[arg(long, value_name = "NAME=BOOL,…")]
    feature_gates: Vec<String>,
    /// Kinds that spec.resourceRefs may name [default: none]
    #[arg(long, value_name = "GROUP/VERSION/KIND[:PLURAL[:SERVICE]],…")]
    resource_ref_kinds: Vec<String>,

    /// Let accepters keep what they receive in a config map
    #[arg(long, switch = true)]
    pub enable_config_maps: bool,

    /// Serve field exports, which write to config maps and secrets
    #[arg(long, switch = false)]
    pub enable_field_export: bool,
    /// Let permission references and field exports reach other namespaces
    #[arg(long, switch = false)]
    pub enable_cross_namespace: bool,
    /// Let a namespace's annotation choose RAM's endpoint
    #[arg(long, switch = false)]
    enable_namespace_endpoints: bool,

    /// Endpoint of RAM [default: the AWS SDK's own lookup]
    #[arg(long, value_name = "URL", help_heading = "AWS")]
    aws_endpoint_url: Option<String>,
    /// Endpoint of STS [default: the AWS SDK's own lookup]
    #[arg(long, value_name = "URL", help_heading = "AWS")]
    aws_identity_endpoint_url: Option<String>,
    /// Allow http:// in those two, and in a namespace's endpoint
    #[arg(long, switch = false, help_heading = "AWS")]
    allow_unsafe_aws_endpoint_urls: bool,

    #[arg(long, hide = true)]
    reconcile_default_resync_seconds: Vec<String>,
    #[arg(long, hide = true)]
    reconcile_resource_resync_seconds: Vec<String>,
    #[arg(long, hide = true)]
    reconcile_resource_max_concurrent_syncs: Vec<String>,
    #[arg(long, hide = true, default_missing_value = "true", num_args = 0..=1, require_equals = true)]
    enable_development_logging: Vec<String>,

    #[command(flatten)]
    pub roles: RoleFlags,
}

/// Gives the common flags ACK's names too.
pub fn alias(flag: clap::Arg) -> clap::Arg {
    match flag.get_id().as_str() {
        "leader_elect" => flag.alias("enable-leader-election"),
        "concurrency" => flag.alias("reconcile-default-max-concurrent-syncs"),
        _ => flag,
    }
}

impl AckFlags {
    /// The kinds that `--reconcile-resources` leaves out.
    pub fn left_out(&self) -> anyhow::Result<Vec<AckKind>> {
        let parse = |name| {
            AckKind::from_str(name, true).map_err(|_| {
                let kinds = text::join(AckKind::value_variants(), ", ");
                anyhow!("--reconcile-resources: {} is not a kind; choose from {kinds}", text::quote(name))
            })
        };
        let named = self.reconcile_resources.iter().flat_map(|list| text::comma_list(list));
        let served = named.map(parse).collect::<anyhow::Result<Vec<_>>>()?;
        let kinds = AckKind::value_variants().iter().copied();
        Ok(kinds.filter(|kind| !served.is_empty() && !served.contains(kind)).collect())
    }

    pub fn resource_ref_kinds(&self) -> anyhow::Result<Vec<ReadableKind>> {
        let named = self.resource_ref_kinds.iter().flat_map(|list| text::comma_list(list));
        named.map(|kind| ReadableKind::parse(kind).map_err(|fault| anyhow!("--resource-ref-kinds: {fault}"))).collect()
    }

    pub fn tag_templates(&self) -> anyhow::Result<Tags> {
        tags::parse_tags(&self.resource_tags.join(",")).map_err(|fault| anyhow!("--resource-tags: {fault}"))
    }

    pub fn rules(&self) -> anyhow::Result<Rules> {
        let gates = Gates::parse(&self.feature_gates.join(",")).map_err(|fault| anyhow!("--feature-gates: {fault}"))?;
        Ok(Rules {
            gates,
            roles: self.roles.rules("ram", gates.roles)?,
            endpoint: self.endpoint("--aws-endpoint-url", self.aws_endpoint_url.as_ref())?,
            allows_namespace_endpoints: self.enable_namespace_endpoints,
            allows_http: self.allow_unsafe_aws_endpoint_urls,
        })
    }

    pub fn sts_endpoint(&self) -> anyhow::Result<Option<String>> {
        self.endpoint("--aws-identity-endpoint-url", self.aws_identity_endpoint_url.as_ref())
    }

    fn endpoint(&self, flag: &str, url: Option<&String>) -> anyhow::Result<Option<String>> {
        let parsed = given(url).map(|url| parse_endpoint(url, self.allow_unsafe_aws_endpoint_urls));
        parsed.transpose().map_err(|fault| anyhow!("{flag}: {fault}"))
    }

    /// The flags that were given and mean nothing here, each with what takes its place.
    pub fn idle(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        [
            (&self.reconcile_default_resync_seconds, "--reconcile-default-resync-seconds", "--sweep-interval"),
            (&self.reconcile_resource_resync_seconds, "--reconcile-resource-resync-seconds", "--sweep-interval"),
            (
                &self.reconcile_resource_max_concurrent_syncs,
                "--reconcile-resource-max-concurrent-syncs",
                "--concurrency",
            ),
            (&self.enable_development_logging, "--enable-development-logging", "--log-format"),
        ]
        .into_iter()
        .filter(|(values, ..)| values.iter().any(|value| given(Some(value)).is_some()))
        .map(|(_, flag, instead)| (flag, instead))
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, Command, FromArgMatches};
    use properties::Parser;

    use super::*;

    #[test]
    fn a_list_of_kinds_keeps_the_laws_of_a_parser() {
        let command = AckFlags::augment_args(Command::new("test"));
        let served = |list: &str| {
            let matches = command.clone().try_get_matches_from(["test", &format!("--reconcile-resources={list}")])?;
            let left_out = AckFlags::from_arg_matches(&matches)?.left_out()?;
            anyhow::Ok(text::join(AckKind::value_variants().iter().filter(|kind| !left_out.contains(kind)), ","))
        };
        Parser::of("(ResourceShare,)?(ResourceShareAccepter,)?Permission", served)
            .round_trips()
            .ignores_padding_around(",")
            .ignores_case()
            .withstands_damage("[a-zA-Z,]+", &["choose from"]);
    }
}
