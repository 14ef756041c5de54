//! The calls to Global Accelerator, Elastic Load Balancing and the tagging API.

mod directory;
mod doctor;
mod elb;
mod read;
mod resync;
mod shapes;
mod write;

use hawser_core::{
    Problem,
    aws::{Arn, Aws, Region, Service},
    text,
};

pub use read::Lookup;
pub use resync::{Accelerators, Listing};

use crate::{
    api::{EndpointSpec, EndpointType, GlobalAccelerator},
    flags::ApiEndpoints,
    sources::{RefStatus, Reference, ResolvedRef, Sources},
};

/// The only region that serves Global Accelerator, and that lists accelerators' tags.
const CONTROL_REGION: &str = "us-west-2";
/// The largest page that Global Accelerator and the tagging API serve.
const PAGE_SIZE: i32 = 100;

pub struct Cloud {
    aws: Aws,
    region: Region,
    client: aws_sdk_globalaccelerator::Client,
    calls: Service,
    tagging: aws_sdk_resourcegroupstagging::Client,
    elb_url: Option<String>,
    home_elb: aws_sdk_elasticloadbalancingv2::Client,
    directory: directory::Directory,
}

/// The reads that only some specs call for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtraReads {
    load_balancers: bool,
    flow_logs: bool,
    /// The load balancer whose ports are to be discovered.
    ports_of: Option<Balancer>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Balancer {
    Arn(Arn),
    Hostname(String),
}

impl ExtraReads {
    pub fn of(object: &GlobalAccelerator, sources: &Sources) -> Self {
        let (spec, namespace) = (&object.spec, object.metadata.namespace.as_deref().unwrap_or_default());
        let balancer = |endpoint: &EndpointSpec| match &endpoint.endpoint_id {
            Some(id) => Arn::parse(id).ok().map(Balancer::Arn),
            // Only some releases of the AWS Load Balancer Controller put the ports in an Ingress's status.
            None => match sources.look_up(namespace, &Reference::of(endpoint, namespace)?) {
                ResolvedRef { ref_status: RefStatus::Hostname(name), ports } if ports.is_empty() => {
                    Some(Balancer::Hostname(name))
                }
                _ => None,
            },
        };
        Self {
            load_balancers: spec.endpoints().any(|endpoint| endpoint.type_ != EndpointType::Id),
            flow_logs: spec.flow_logs.is_some(),
            ports_of: spec.discovery().and_then(|(_, endpoint)| balancer(endpoint)),
        }
    }
}

impl Cloud {
    pub fn new(mut aws: Aws, region: Region, urls: ApiEndpoints) -> anyhow::Result<Self> {
        aws.sts_endpoint = urls.sts;
        let control = Region::parse(CONTROL_REGION).map_err(anyhow::Error::msg)?;
        let config = |sdk_id, url: Option<String>| aws.config_for(sdk_id, &control, url.as_deref());
        Ok(Self {
            client: aws_sdk_globalaccelerator::Client::new(&config("Global Accelerator", urls.accelerator)),
            tagging: aws_sdk_resourcegroupstagging::Client::new(&config("Resource Groups Tagging API", urls.tagging)),
            calls: aws.service("globalaccelerator").rate_limited(),
            home_elb: connect_to_elb(&aws, &region, urls.elb.as_deref()),
            elb_url: urls.elb,
            directory: directory::Directory::default(),
            aws,
            region,
        })
    }

    /// Other regions come from specs, so their clients are not kept.
    fn elb(&self, region: &Region) -> aws_sdk_elasticloadbalancingv2::Client {
        if *region == self.region {
            self.home_elb.clone()
        } else {
            connect_to_elb(&self.aws, region, self.elb_url.as_deref())
        }
    }
}

fn connect_to_elb(aws: &Aws, region: &Region, url: Option<&str>) -> aws_sdk_elasticloadbalancingv2::Client {
    aws_sdk_elasticloadbalancingv2::Client::new(&aws.config_for("Elastic Load Balancing v2", region, url))
}

fn unreadable(operation: &'static str, what: &str) -> Problem {
    let message = format!("globalaccelerator:{operation} gave a reply that can't be read: {}", text::quote(what));
    Problem::retry("CloudError", message).during(operation)
}
