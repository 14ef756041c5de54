//! Reads load balancers.

use std::sync::Arc;

use aws_sdk_elasticloadbalancingv2::types::{self, IpAddressType};
use hawser_core::{Problem, aws::Arn};

use super::Cloud;
use crate::model::LoadBalancer;

const SERVICE: &str = "elasticloadbalancing";
const PAGE_SIZE: i32 = 400;

impl Cloud {
    /// All of the cluster's region, since ELB has no filter by hostname.
    pub(super) async fn load_balancers(&self) -> Result<Arc<[LoadBalancer]>, Problem> {
        let request = self.elb(&self.region).describe_load_balancers().page_size(PAGE_SIZE);
        let call = |marker| request.clone().set_marker(marker).send();
        let convert = |listed: types::LoadBalancer| LoadBalancer {
            arn: listed.load_balancer_arn.unwrap_or_default(),
            hostname: listed.dns_name.unwrap_or_default(),
            state: listed.state.and_then(|state| state.code).map(|code| code.as_str().to_owned()).unwrap_or_default(),
            is_ipv4_only: listed.ip_address_type == Some(IpAddressType::Ipv4),
        };
        let calls = self.aws.service(SERVICE);
        let listed = calls.list("DescribeLoadBalancers", call, |page| (page.load_balancers, page.next_marker)).await?;
        Ok(listed.into_iter().map(convert).collect())
    }

    pub(super) async fn served_ports(&self, arn: Option<&Arn>) -> Result<Vec<(String, u16)>, Problem> {
        let Some(arn) = arn else { return Ok(Vec::new()) };
        let client = self.elb(arn.region.as_ref().unwrap_or(&self.region));
        let request = client.describe_listeners().load_balancer_arn(arn.to_string()).page_size(PAGE_SIZE);
        let call = |marker| request.clone().set_marker(marker).send();
        let calls = self.aws.service(SERVICE);
        let listed = calls.list("DescribeListeners", call, |page| (page.listeners, page.next_marker)).await?;
        let convert =
            |listed: types::Listener| Some((listed.protocol?.as_str().to_owned(), listed.port?.try_into().ok()?));
        let mut ports: Vec<_> = listed.into_iter().filter_map(convert).collect();
        ports.sort();
        Ok(ports)
    }
}
