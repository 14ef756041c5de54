//! What the AWS controllers share: configuration, ARNs, and the way a call is made and fails.

mod arn;
mod call;

use std::time::Duration;

pub use arn::{AccountId, Arn, Region};
use aws_config::{BehaviorVersion, SdkConfig, retry::RetryConfig};
pub use call::{CallError, SdkFault, Service};
use tokio::sync::OnceCell;

use crate::{Problem, Settings, text};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "AWS")]
pub struct AwsFlags {
    /// Region for objects that name none [default: the AWS SDK's own lookup]
    #[arg(long, value_name = "REGION")]
    aws_region: Option<String>,
}

impl AwsFlags {
    pub fn region(&self) -> anyhow::Result<Option<Region>> {
        let given = self.aws_region.as_deref().map(text::trim).filter(|region| !region.is_empty());
        given.map(Region::parse).transpose().map_err(|fault| anyhow::anyhow!("--aws-region: {fault}"))
    }
}

/// The controller's own credentials and settings, from the SDK's usual chain.
pub struct Aws {
    config: SdkConfig,
    region: Option<Region>,
    call_timeout: Duration,
    account: OnceCell<AccountId>,
}

impl Aws {
    /// Makes no call to AWS: a cloud outage must not keep the controller from starting.
    pub async fn load(flags: &AwsFlags, settings: &Settings) -> anyhow::Result<Self> {
        // A write that the SDK repeated could not say whether it happened. Reads are retried in `call`.
        let mut loader = aws_config::defaults(BehaviorVersion::latest()).retry_config(RetryConfig::disabled());
        if let Some(region) = flags.region()? {
            loader = loader.region(aws_config::Region::new(region.to_string()));
        }
        let config = loader.load().await;
        let named = config.region().map(AsRef::as_ref).filter(|region: &&str| !region.is_empty());
        let region = named.map(Region::parse).transpose().map_err(|fault| anyhow::anyhow!("AWS_REGION: {fault}"))?;
        Ok(Self { config, region, call_timeout: settings.call_timeout, account: OnceCell::new() })
    }

    pub fn default_region(&self) -> Option<&Region> {
        self.region.as_ref()
    }

    /// For building an SDK client. All regions share one credentials cache.
    pub fn config(&self, region: &Region) -> SdkConfig {
        self.config.to_builder().region(aws_config::Region::new(region.to_string())).build()
    }

    /// For making calls to the service with this IAM prefix.
    pub fn service(&self, name: &'static str) -> Service {
        Service { name, deadline: self.call_timeout }
    }

    /// The account of the credentials, asked of `region`'s STS once.
    pub async fn account(&self, region: &Region) -> Result<AccountId, Problem> {
        let ask = async {
            let sts = aws_sdk_sts::Client::new(&self.config(region));
            let caller = self.service("sts").read("GetCallerIdentity", || sts.get_caller_identity().send()).await?;
            let unreadable = |fault| Problem::retry("CloudError", format!("sts:GetCallerIdentity: {fault}"));
            AccountId::parse(caller.account().unwrap_or_default()).map_err(unreadable)
        };
        self.account.get_or_try_init(|| ask).await.cloned()
    }
}
