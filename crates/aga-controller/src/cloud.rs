//! The calls to Global Accelerator, Elastic Load Balancing and the tagging API.

mod directory;
mod doctor;
mod elb;
mod extra_reads;
mod read;
mod resync;
mod shapes;
mod write;

use std::{collections::HashMap, sync::Arc};

pub use extra_reads::ExtraReads;
use hawser_core::{
    Problem,
    aws::{AccountId, Aws, Caller, Region, Role, Service},
    text,
};
use parking_lot::Mutex;
pub use read::Lookup;
pub use resync::{Accelerators, Listing, Scope};

use crate::flags::ApiEndpoints;

/// The only region that serves Global Accelerator, and that lists accelerators' tags.
const CONTROL_REGION: &str = "us-west-2";

/// The largest page that Global Accelerator and the tagging API serve.
const PAGE_SIZE: i32 = 100;

/// The clients of each role, and the controller's own.
pub struct Clouds {
    aws: Arc<Aws>,
    control: Region,
    /// The cluster's.
    region: Region,
    urls: ApiEndpoints,
    by_role: Mutex<HashMap<Option<Role>, Arc<Cloud>>>,
}

/// AWS, as one account.
pub struct Cloud {
    aws: Arc<Aws>,
    role: Option<Role>,
    region: Region,
    client: aws_sdk_globalaccelerator::Client,
    calls: Service,
    tagging: aws_sdk_resourcegroupstagging::Client,
    elb_url: Option<String>,
    home_elb: aws_sdk_elasticloadbalancingv2::Client,
    directory: directory::Directory,
}

impl Clouds {
    /// There is no `region` where there is no cluster.
    pub fn new(aws: Arc<Aws>, region: Option<Region>, urls: ApiEndpoints) -> anyhow::Result<Self> {
        let control = Region::parse(CONTROL_REGION).map_err(anyhow::Error::msg)?;
        Ok(Self { aws, region: region.unwrap_or_else(|| control.clone()), control, urls, by_role: Mutex::default() })
    }

    pub async fn get(&self, caller: &Caller) -> Result<Arc<Cloud>, Problem> {
        let role = self.aws.role_of(caller, &self.region).await?;
        let cloud =
            Arc::clone(self.by_role.lock().entry(role.cloned()).or_insert_with(|| Arc::new(self.connect(role))));
        if let Some(role) = role {
            self.aws.assume(role, &self.region).await?;
        }
        Ok(cloud)
    }

    fn connect(&self, role: Option<&Role>) -> Cloud {
        let Self { aws, control, region, urls, .. } = self;
        let config = |sdk_id, url: &Option<String>| aws.config_as(role, sdk_id, control, url.as_deref());
        Cloud {
            client: aws_sdk_globalaccelerator::Client::new(&config("Global Accelerator", &urls.accelerator)),
            tagging: aws_sdk_resourcegroupstagging::Client::new(&config("Resource Groups Tagging API", &urls.tagging)),
            calls: aws.service("globalaccelerator").rate_limited(),
            home_elb: connect_to_elb(aws, role, region, urls.elb.as_deref()),
            elb_url: urls.elb.clone(),
            directory: directory::Directory::default(),
            aws: Arc::clone(aws),
            role: role.cloned(),
            region: region.clone(),
        }
    }
}

impl Cloud {
    async fn account(&self) -> Result<AccountId, Problem> {
        match &self.role {
            Some(role) => Ok(role.account.clone()),
            None => self.aws.account(&self.region).await,
        }
    }

    /// Other regions come from specs, so their clients are not kept.
    fn elb(&self, region: &Region) -> aws_sdk_elasticloadbalancingv2::Client {
        if *region == self.region {
            self.home_elb.clone()
        } else {
            connect_to_elb(&self.aws, self.role.as_ref(), region, self.elb_url.as_deref())
        }
    }
}

fn connect_to_elb(
    aws: &Aws,
    role: Option<&Role>,
    region: &Region,
    url: Option<&str>,
) -> aws_sdk_elasticloadbalancingv2::Client {
    aws_sdk_elasticloadbalancingv2::Client::new(&aws.config_as(role, "Elastic Load Balancing v2", region, url))
}

fn unreadable(operation: &'static str, what: &str) -> Problem {
    let message = format!("globalaccelerator:{operation} gave a reply that can't be read: {}", text::quote(what));
    Problem::retry("CloudError", message).during(operation)
}
