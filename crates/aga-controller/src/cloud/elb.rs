//! Reads load balancers.

use std::sync::Arc;

use aws_sdk_elasticloadbalancingv2::types::{self, IpAddressType};
use hawser_core::{Problem, aws::Arn};

use super::{Balancer, Cloud, ExtraReads};
use crate::model::{Found, LoadBalancer, Observed};

const SERVICE: &str = "elasticloadbalancing";
const PAGE_SIZE: i32 = 400;

pub type Listed = Result<Arc<[LoadBalancer]>, Problem>;

impl Cloud {
    /// Adds what ELB says. An outage there is a reason to drain a region, so it must not stop that.
    pub(super) async fn with_elb(&self, found: Found, reads: &ExtraReads, listed: Option<Listed>) -> Observed {
        match listed.transpose() {
            Ok(load_balancers) => {
                let ports = self.served_ports(reads, load_balancers.as_deref()).await;
                Observed {
                    found,
                    load_balancers,
                    elb_failure: ports.clone().err(),
                    served_ports: ports.unwrap_or_default(),
                }
            }
            Err(problem) => Observed { found, elb_failure: Some(problem), ..Observed::default() },
        }
    }

    /// All of the cluster's region, since ELB has no filter by hostname.
    pub async fn load_balancers(&self) -> Listed {
        const OPERATION: &str = "DescribeLoadBalancers";
        let request = self.elb(&self.region).describe_load_balancers().page_size(PAGE_SIZE);
        let call = |marker| request.clone().set_marker(marker).send();
        let calls = self.aws.service(SERVICE);
        let convert = |listed: types::LoadBalancer| {
            let state = calls.require(OPERATION, "State", listed.state.and_then(|state| state.code))?;
            Ok(LoadBalancer {
                arn: calls.require(OPERATION, "LoadBalancerArn", listed.load_balancer_arn)?,
                // A Gateway Load Balancer has none.
                hostname: listed.dns_name.unwrap_or_default(),
                state: state.as_str().to_owned(),
                is_ipv4_only: listed.ip_address_type == Some(IpAddressType::Ipv4),
            })
        };
        let listed = calls.list(OPERATION, call, |page| (page.load_balancers, page.next_marker)).await?;
        listed.into_iter().map(convert).collect()
    }

    /// `listed` are the load balancers of the cluster's region.
    async fn served_ports(
        &self,
        reads: &ExtraReads,
        listed: Option<&[LoadBalancer]>,
    ) -> Result<Vec<(String, u16)>, Problem> {
        const OPERATION: &str = "DescribeListeners";
        let arn = reads.ports_of.as_ref().and_then(|balancer| match balancer {
            Balancer::Arn(arn) => Some(arn.clone()),
            Balancer::Hostname(name) => {
                Arn::parse(&listed?.iter().find(|one| one.hostname.eq_ignore_ascii_case(name))?.arn).ok()
            }
        });
        let Some(arn) = arn else { return Ok(Vec::new()) };
        let client = self.elb(arn.region.as_ref().unwrap_or(&self.region));
        let request = client.describe_listeners().load_balancer_arn(arn.to_string()).page_size(PAGE_SIZE);
        let call = |marker| request.clone().set_marker(marker).send();
        let calls = self.aws.service(SERVICE);
        let mut ports = Vec::new();
        for listener in calls.list(OPERATION, call, |page| (page.listeners, page.next_marker)).await? {
            let port = calls.require(OPERATION, "Port", listener.port.and_then(|port| port.try_into().ok()))?;
            ports.push((calls.require(OPERATION, "Protocol", listener.protocol)?.as_str().to_owned(), port));
        }
        ports.sort();
        Ok(ports)
    }
}
