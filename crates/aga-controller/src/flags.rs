//! The flags beyond the common ones. Most are the AWS Load Balancer Controller's.

use std::sync::Arc;

use anyhow::{bail, ensure};
use clap::{Arg, Command};
use hawser_core::{
    Settings,
    accounts::{RoleFlags, RoleGates, RoleRules},
    aws::{Aws, AwsFlags, Region},
    parse_pairs, parse_switch, parse_url,
    tags::TagPolicy,
    text,
};

use crate::{desired::Tagging, marks, ownership::TRACKING_KEYS};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    aws: AwsFlags,

    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    tags: TagPolicy,
    /// Addresses for "Global Accelerator", "Elastic Load Balancing v2", "Resource Groups Tagging API" and "STS"
    #[arg(long, value_name = "SERVICE=URL,…", default_value = "", hide_default_value = true, value_parser = parse_endpoints, help_heading = "AWS")]
    pub aws_api_endpoints: ApiEndpoints,
    #[arg(long, hide = true)]
    aws_max_retries: Option<String>,
    /// `EnableDefaultTagsLowPriority=true` lets an object's own tags beat the default ones. ACK's gates for roles work too
    #[arg(long, value_name = "GATE=BOOL,…", default_value = "", hide_default_value = true, value_parser = parse_gates, help_heading = "Tags")]
    feature_gates: Gates,
}

#[derive(Clone, Debug, Default)]
pub struct ApiEndpoints {
    pub accelerator: Option<String>,
    pub elb: Option<String>,
    pub tagging: Option<String>,
    pub sts: Option<String>,
    ignored: Vec<String>,
}

#[derive(Clone, Debug, Default)]
struct Gates {
    is_switched_off: bool,
    object_tags_win: bool,
    roles: RoleGates,
    ignored: Vec<String>,
}

/// Gives the common flags upstream's names, in both of the spellings that it documents.
pub fn adapt(command: Command) -> Command {
    let upstream = |name: &'static str| {
        move |flag: Arg| {
            flag.visible_alias(format!("globalaccelerator-{name}")).alias(format!("global-accelerator-{name}"))
        }
    };
    command
        .mut_arg("concurrency", upstream("max-concurrent-reconciles"))
        .mut_arg("backoff_max", upstream("max-exponential-backoff-delay"))
        .mut_arg("resync_interval", |flag| flag.visible_alias("sync-period"))
        .mut_arg("cluster_name", |flag| flag.help("Name of this cluster, which marks its accelerators [required]"))
        .mut_arg("aws_region", |flag| flag.help("The cluster's region [default: the AWS SDK's own lookup]"))
        .mut_arg("enable_carm", |flag| flag.default_value("false"))
        .mut_arg("default_tags", |flag| flag.help("Tags for every accelerator; they beat an object's own"))
}

impl Flags {
    pub fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            !self.feature_gates.is_switched_off,
            "--feature-gates has GlobalAcceleratorController=false; remove it, or do not run this controller"
        );
        self.aws.aws_region.as_ref().map(check_region).transpose()?;
        let TagPolicy { default_tags, external_managed_tags, .. } = &self.tags;
        for key in TRACKING_KEYS {
            ensure!(!default_tags.contains_key(key), "--default-tags: {key} is the controller's own tag; remove it");
            ensure!(
                !external_managed_tags.contains(key),
                "--external-managed-tags: {key} is the controller's own tag; remove it"
            );
        }
        if let Some(key) = default_tags.keys().find(|key| marks::is_mark(key)) {
            bail!("--default-tags: the key {key} is reserved; remove it");
        }
        self.role_rules()?;
        self.tags.validate()
    }

    pub fn role_rules(&self) -> anyhow::Result<RoleRules> {
        self.roles.rules("globalaccelerator", self.feature_gates.roles)
    }

    pub async fn load_aws(&self, settings: &Settings) -> anyhow::Result<Arc<Aws>> {
        let mut aws = Aws::load(&self.aws, settings.call_timeout).await?;
        (aws.sts_endpoint, aws.external_id) = (self.aws_api_endpoints.sts.clone(), self.roles.external_id());
        Ok(Arc::new(aws))
    }

    pub fn tagging(&self) -> Tagging {
        Tagging { policy: self.tags.clone(), object_wins: self.feature_gates.object_tags_win }
    }

    /// What was given that means nothing here.
    pub fn ignored(&self) -> Vec<String> {
        let gates = self.feature_gates.ignored.iter().map(|gate| format!("--feature-gates {gate}"));
        let services = self.aws_api_endpoints.ignored.iter().map(|service| format!("--aws-api-endpoints {service}"));
        gates.chain(services).chain(self.aws_max_retries.as_ref().map(|_| "--aws-max-retries".to_owned())).collect()
    }
}

/// Global Accelerator is in the commercial partition only.
pub fn check_region(region: &Region) -> anyhow::Result<()> {
    if region.partition() != "aws" {
        bail!("Global Accelerator is not offered in {region}; check --aws-region and AWS_REGION");
    }
    Ok(())
}

fn parse_gates(list: &str) -> Result<Gates, String> {
    let mut gates = Gates::default();
    for (gate, value) in parse_pairs(list)? {
        let is_on = parse_switch(value).map_err(|fix| format!("{}: {fix}", text::quote(gate)))?;
        match gate.to_ascii_lowercase().as_str() {
            "globalacceleratorcontroller" => gates.is_switched_off = !is_on,
            "enabledefaulttagslowpriority" => gates.object_tags_win = is_on,
            _ => match gates.roles.named().into_iter().find(|(name, _)| name.eq_ignore_ascii_case(gate)) {
                Some((_, switch)) => *switch = is_on,
                None => gates.ignored.push(gate.to_owned()),
            },
        }
    }
    Ok(gates)
}

fn parse_endpoints(list: &str) -> Result<ApiEndpoints, String> {
    let mut endpoints = ApiEndpoints::default();
    for (service, url) in parse_pairs(list)? {
        let url = Some(parse_url(url).map_err(|fault| format!("the address of {}: {fault}", text::quote(service)))?);
        match service.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_ascii_lowercase().as_str() {
            "globalaccelerator" => endpoints.accelerator = url,
            "elasticloadbalancingv2" | "elasticloadbalancing" => endpoints.elb = url,
            "resourcegroupstaggingapi" | "tagging" => endpoints.tagging = url,
            "sts" => endpoints.sts = url,
            _ => endpoints.ignored.push(service.to_owned()),
        }
    }
    Ok(endpoints)
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn gates_and_endpoints_keep_the_laws_of_a_parser() {
        let printed = |gates: Gates| {
            let (is_on, wins) = (!gates.is_switched_off, gates.object_tags_win);
            format!("GlobalAcceleratorController={is_on},EnableDefaultTagsLowPriority={wins}")
        };
        let form = "GlobalAcceleratorController=(true|false),EnableDefaultTagsLowPriority=(true|false)";
        Parser::of(form, |list| parse_gates(list).map(printed))
            .round_trips()
            .ignores_padding_around(",=")
            .ignores_case()
            .withstands_damage(form, &["give it a value", "use true or false"]);

        let printed = |all: ApiEndpoints| all.elb.map(|url| format!("ElasticLoadBalancing={url}")).unwrap_or_default();
        Parser::of(r"(Elastic Load Balancing v2|ElasticLoadBalancing)=https?://127\.0\.0\.[1-9]", |list| {
            parse_endpoints(list).map(printed)
        })
        .ignores_padding_around("=")
        .ignores_case()
        .withstands_damage(r"(\w+=https?://\S+)?", &["give it a value", "the address of"]);
    }
}
