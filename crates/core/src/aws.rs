//! What the AWS controllers share: configuration, ARNs, roles, and the way a call is made and fails.

mod arn;
pub mod balancers;
mod call;
mod credentials;
mod rate_limit;
mod role;
mod transport;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

pub use arn::{AccountId, Arn, Region};
use aws_config::{BehaviorVersion, SdkConfig, identity::IdentityCache, retry::RetryConfig};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_types::{origin::Origin, service_config::ServiceConfigKey};
pub use call::{CallError, CallObserver, SdkFault, Service};
use parking_lot::Mutex;
use role::{Assumed, Provider};
pub use role::{Caller, Role};
use tokio::sync::OnceCell;

use crate::{check::Check, problem::Problem};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "AWS")]
pub struct AwsFlags {
    /// Region for objects that name none [default: the AWS SDK's own lookup]
    #[arg(long, value_name = "REGION", value_parser = Region::parse)]
    pub aws_region: Option<Region>,
}

/// The controller's own credentials and settings, from the SDK's usual chain.
pub struct Aws {
    config: SdkConfig,
    region: Option<Region>,
    call_timeout: Duration,
    account: OnceCell<AccountId>,
    /// Where the calls that find the account and assume roles go, if not to the SDK's endpoint.
    pub sts_endpoint: Option<String>,
    /// Given with every `AssumeRole`, for trust policies that demand it.
    pub external_id: Option<String>,
    /// Each lasts for as long as a client that acts as it.
    roles: Mutex<HashMap<Role, Weak<Assumed>>>,
}

impl Aws {
    /// Makes no call to AWS: a cloud outage must not keep the controller from starting.
    pub async fn load(flags: &AwsFlags, call_timeout: Duration) -> anyhow::Result<Self> {
        credentials::check().await?;
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        if let Some(region) = &flags.aws_region {
            loader = loader.region(aws_config::Region::new(region.to_string()));
        }
        let base = loader.http_client(transport::client()?).load().await;
        // A write that the SDK repeated could not say whether it happened. Reads are retried in `call`.
        // The credentials chain has been built by now, and keeps its retries.
        let config = base.into_builder().retry_config(RetryConfig::disabled()).build();
        let named = config.region().map(AsRef::as_ref).filter(|region: &&str| !region.is_empty());
        let region = named.map(Region::parse).transpose().map_err(|fault| anyhow::anyhow!("AWS_REGION: {fault}"))?;
        let (account, sts_endpoint, external_id, roles) = Default::default();
        Ok(Self { config, region, call_timeout, account, sts_endpoint, external_id, roles })
    }

    pub fn default_region(&self) -> Option<&Region> {
        self.region.as_ref()
    }

    /// For building a client of the service that the SDK calls `sdk_id`. All share one credentials cache.
    ///
    /// `url` overrides the endpoint that the SDK would find.
    pub fn config_for(&self, sdk_id: &str, region: &Region, url: Option<&str>) -> SdkConfig {
        let key =
            ServiceConfigKey::builder().service_id(sdk_id).env("AWS_ENDPOINT_URL").profile("endpoint_url").build();
        let own_url = key.ok().and_then(|key| self.config.service_config()?.load_config(key));
        let mut builder = self.config.to_builder().region(aws_config::Region::new(region.to_string()));
        // The SDK refuses FIPS beside a URL. A URL is the only way to a service that has no FIPS endpoint.
        if let Some(url) = url.or(own_url.as_deref()).or(self.config.endpoint_url()) {
            builder.insert_origin("endpoint_url", Origin::shared_config());
            builder = builder.endpoint_url(url).use_fips(false);
        }
        builder.build()
    }

    /// The same, for a client that acts as `role`, if there is one. That works only once [`assume`](Self::assume) has followed.
    pub fn config_as(&self, role: Option<&Role>, sdk_id: &str, region: &Region, url: Option<&str>) -> SdkConfig {
        let Some(role) = role else { return self.config_for(sdk_id, region, url) };
        let credentials = SharedCredentialsProvider::new(Provider(self.assumed(role)));
        let builder = self.config_for(sdk_id, region, url).into_builder();
        builder.credentials_provider(credentials).identity_cache(IdentityCache::no_cache()).build()
    }

    /// The role that `caller` comes down to, if any.
    pub async fn role_of<'a>(&self, caller: &'a Caller, region: &Region) -> Result<Option<&'a Role>, Problem> {
        Ok(match caller {
            Caller::Either(role) if self.account(region).await? == role.account => None,
            caller => caller.role(),
        })
    }

    /// Makes sure that the role's credentials will outlast a reconcile. Mostly that takes no call.
    pub async fn assume(&self, role: &Role, region: &Region) -> Result<(), Problem> {
        // An object's own region may be misspelt or out of reach, so it is tried only where the role's
        // account has turned STS off in ours.
        let assume = async {
            let (home, calls) = (self.region.as_ref().unwrap_or(region), self.service("sts"));
            match role.assume(&self.sts(home), &calls, self.external_id.clone()).await {
                Err(error) if error.is(&["RegionDisabled"]) && home != region => {
                    role.assume(&self.sts(region), &calls, self.external_id.clone()).await
                }
                assumed => assumed,
            }
        };
        self.assumed(role).keep_fresh(role, assume).await
    }

    fn assumed(&self, role: &Role) -> Arc<Assumed> {
        let mut roles = self.roles.lock();
        roles.get(role).and_then(Weak::upgrade).unwrap_or_else(|| {
            let assumed = Arc::default();
            roles.retain(|_, assumed| assumed.strong_count() > 0);
            roles.insert(role.clone(), Arc::downgrade(&assumed));
            assumed
        })
    }

    fn sts(&self, region: &Region) -> aws_sdk_sts::Client {
        aws_sdk_sts::Client::new(&self.config_for("STS", region, self.sts_endpoint.as_deref()))
    }

    /// For making calls to the service with this IAM prefix.
    pub fn service(&self, name: &'static str) -> Service {
        Service::new(name, self.call_timeout)
    }

    /// The account of the credentials, if [`account`](Self::account) has found it yet.
    pub fn known_account(&self) -> Option<&AccountId> {
        self.account.get()
    }

    /// Whom the credentials make us, for `doctor`.
    pub async fn check_identity(&self, region: &Region) -> Check {
        let sts = self.sts(region);
        let caller = self.service("sts").read("GetCallerIdentity", || sts.get_caller_identity().send()).await;
        let identity = caller.map(|caller| format!("acts as {} in {region}", caller.arn().unwrap_or_default()));
        Check::new("credentials", identity.map_err(Problem::from))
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
