//! The calls to Global Accelerator, Elastic Load Balancing and the tagging API.

mod checkup;
mod elb;
mod read;
mod shapes;
mod sweep;
mod write;

use std::collections::HashMap;

use hawser_core::{
    Problem,
    aws::{Arn, Aws, Region, Service},
    text,
};
use parking_lot::Mutex;
pub use read::{ACCOUNT_MISMATCH, Clues};
pub use sweep::{Accelerators, Listing};

use crate::{
    api::{EndpointType, GlobalAcceleratorSpec},
    flags::ApiEndpoints,
};

/// The only region that serves Global Accelerator, and that lists accelerators' tags.
const CONTROL_REGION: &str = "us-west-2";
/// The largest page that Global Accelerator and the tagging API serve.
const PAGE_SIZE: i32 = 100;

/// A client of `$sdk`, at `$url` if one is given.
macro_rules! connect {
    ($sdk:ident, $config:expr, $url:expr) => {{
        let mut builder = $sdk::config::Builder::from(&$config);
        if let Some(url) = $url {
            builder = builder.endpoint_url(url);
        }
        $sdk::Client::from_conf(builder.build())
    }};
}

pub struct Cloud {
    aws: Aws,
    region: Region,
    client: aws_sdk_globalaccelerator::Client,
    calls: Service,
    tagging: aws_sdk_resourcegroupstagging::Client,
    elb_url: Option<String>,
    elb_clients: Mutex<HashMap<Region, aws_sdk_elasticloadbalancingv2::Client>>,
}

/// The reads that only some specs call for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    load_balancers: bool,
    flow_logs: bool,
    /// The load balancer whose ports are to be discovered.
    ports_of: Option<Arn>,
}

impl Needs {
    pub fn of(spec: &GlobalAcceleratorSpec) -> Self {
        let discovered = spec.discovery().and_then(|(_, endpoint)| endpoint.endpoint_id.as_deref());
        Self {
            load_balancers: spec.endpoints().any(|endpoint| endpoint.type_ != EndpointType::Id),
            flow_logs: spec.flow_logs.is_some(),
            ports_of: discovered.and_then(|id| Arn::parse(id).ok()),
        }
    }
}

impl Cloud {
    pub fn new(aws: Aws, region: Region, urls: ApiEndpoints) -> anyhow::Result<Self> {
        let control = aws.config(&Region::parse(CONTROL_REGION).map_err(anyhow::Error::msg)?);
        Ok(Self {
            client: connect!(aws_sdk_globalaccelerator, control, urls.accelerator),
            tagging: connect!(aws_sdk_resourcegroupstagging, control, urls.tagging),
            calls: aws.service("globalaccelerator").paced(),
            elb_url: urls.elb,
            elb_clients: Mutex::default(),
            aws: aws.with_sts_endpoint(urls.sts),
            region,
        })
    }

    fn elb(&self, region: &Region) -> aws_sdk_elasticloadbalancingv2::Client {
        let connect = || connect!(aws_sdk_elasticloadbalancingv2, self.aws.config(region), &self.elb_url);
        self.elb_clients.lock().entry(region.clone()).or_insert_with(connect).clone()
    }
}

fn unreadable(operation: &'static str, what: &str) -> Problem {
    let message = format!("globalaccelerator:{operation} gave a reply that can't be read: {}", text::quote(what));
    Problem::retry("CloudError", message).during(operation)
}
