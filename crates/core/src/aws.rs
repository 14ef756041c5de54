//! What the AWS controllers share: configuration, ARNs, roles, and the way a call is made and fails.

mod arn;
mod call;
mod ec2;
mod pace;
mod role;
mod transport;

use std::{collections::HashMap, sync::Arc, time::Duration};

pub use arn::{AccountId, Arn, Region};
use aws_config::{BehaviorVersion, SdkConfig, identity::IdentityCache, retry::RetryConfig};
use aws_credential_types::provider::SharedCredentialsProvider;
pub use call::{CallError, SdkFault, Service, Witness};
pub use ec2::AvailabilityZone;
use parking_lot::Mutex;
pub use role::Role;
use role::{Assumed, Provider};
use tokio::sync::OnceCell;

use crate::{Finding, Problem, Settings, text};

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
    sts_endpoint: Option<String>,
    roles: Mutex<HashMap<Role, Arc<Assumed>>>,
}

impl Aws {
    /// Makes no call to AWS: a cloud outage must not keep the controller from starting.
    pub async fn load(flags: &AwsFlags, settings: &Settings) -> anyhow::Result<Self> {
        // A write that the SDK repeated could not say whether it happened. Reads are retried in `call`.
        let mut loader = aws_config::defaults(BehaviorVersion::latest()).retry_config(RetryConfig::disabled());
        if let Some(region) = flags.region()? {
            loader = loader.region(aws_config::Region::new(region.to_string()));
        }
        let config = loader.http_client(transport::client()?).load().await;
        let named = config.region().map(AsRef::as_ref).filter(|region: &&str| !region.is_empty());
        let region = named.map(Region::parse).transpose().map_err(|fault| anyhow::anyhow!("AWS_REGION: {fault}"))?;
        let (account, sts_endpoint, roles) = Default::default();
        Ok(Self { config, region, call_timeout: settings.call_timeout, account, sts_endpoint, roles })
    }

    /// Sends the calls that find the account and assume roles to this URL, if there is one.
    pub fn with_sts_endpoint(self, sts_endpoint: Option<String>) -> Self {
        Self { sts_endpoint, ..self }
    }

    pub fn default_region(&self) -> Option<&Region> {
        self.region.as_ref()
    }

    /// For building an SDK client. All regions share one credentials cache.
    pub fn config(&self, region: &Region) -> SdkConfig {
        self.config.to_builder().region(aws_config::Region::new(region.to_string())).build()
    }

    /// For building an SDK client that acts as `role`. It works only after [`assume`](Self::assume).
    pub fn config_as(&self, role: &Role, region: &Region) -> SdkConfig {
        let credentials = SharedCredentialsProvider::new(Provider(self.assumed(role)));
        let builder = self.config(region).into_builder();
        builder.credentials_provider(credentials).identity_cache(IdentityCache::no_cache()).build()
    }

    /// Makes sure that the role's credentials will outlast a pass. Mostly that takes no call.
    pub async fn assume(&self, role: &Role, region: &Region) -> Result<(), Problem> {
        // Any region's STS will do, and an object's own may be misspelt or out of reach.
        let region = self.region.as_ref().unwrap_or(region);
        self.assumed(role).keep_fresh(role, || self.sts(region), self.service("sts")).await
    }

    fn assumed(&self, role: &Role) -> Arc<Assumed> {
        Arc::clone(self.roles.lock().entry(role.clone()).or_default())
    }

    fn sts(&self, region: &Region) -> aws_sdk_sts::Client {
        let mut config = aws_sdk_sts::config::Builder::from(&self.config(region));
        if let Some(url) = &self.sts_endpoint {
            config = config.endpoint_url(url);
        }
        aws_sdk_sts::Client::from_conf(config.build())
    }

    /// For making calls to the service with this IAM prefix.
    pub fn service(&self, name: &'static str) -> Service {
        Service { name, deadline: self.call_timeout, witness: |_, _| {}, pace: None }
    }

    /// The account of the credentials, if [`account`](Self::account) has found it yet.
    pub fn known_account(&self) -> Option<&AccountId> {
        self.account.get()
    }

    /// Whom the credentials make us, for `doctor`.
    pub async fn examine_identity(&self, region: &Region) -> (String, Finding) {
        let sts = self.sts(region);
        let caller = self.service("sts").read("GetCallerIdentity", || sts.get_caller_identity().send()).await;
        let identity = caller.map(|caller| format!("acts as {} in {region}", caller.arn().unwrap_or_default()));
        ("credentials".to_owned(), identity.map_err(Problem::from).into())
    }

    /// The account of the credentials, asked of `region`'s STS once.
    pub async fn account(&self, region: &Region) -> Result<AccountId, Problem> {
        let ask = async {
            let sts = self.sts(region);
            let caller = self.service("sts").read("GetCallerIdentity", || sts.get_caller_identity().send()).await?;
            let unreadable = |fault| Problem::retry("CloudError", format!("sts:GetCallerIdentity: {fault}"));
            AccountId::parse(caller.account().unwrap_or_default()).map_err(unreadable)
        };
        self.account.get_or_try_init(|| ask).await.cloned()
    }
}
