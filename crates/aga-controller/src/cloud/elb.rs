//! Reads load balancers.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use aws_sdk_elasticloadbalancingv2::{
    Client,
    types::{self, IpAddressType},
};
use hawser_core::{
    Cause, ErrorClass, Problem,
    aws::{Arn, Region},
    tags::Tags,
};
use itertools::Itertools;

use super::{Cloud, ExtraReads, connect_to_elb, extra_reads::Balancer};
use crate::model::{Found, Inventory, Live, LoadBalancer, Observed};

const SERVICE: &str = "elasticloadbalancing";
const PAGE_SIZE: i32 = 400;
/// The most load balancers whose tags one call reads.
const TAGS_BATCH: usize = 20;
/// An endpoint may be unhealthy because its region is down, and then traffic must be steered without delay.
const SUSPECT_DEADLINE: Duration = Duration::from_secs(3);

type Inventories = Result<Vec<Arc<Inventory>>, Problem>;
/// By ARN.
type BalancerTags = Result<Arc<BTreeMap<String, Tags>>, Problem>;

/// Reads each region at most once, for however many accelerators.
pub(super) struct ElbReader<'a> {
    cloud: &'a Cloud,
    inventories: HashMap<Region, Inventories>,
    tags: HashMap<Region, BalancerTags>,
    /// The regions that missed the deadline for a suspect.
    slow: Vec<Region>,
}

impl<'a> ElbReader<'a> {
    pub fn new(cloud: &'a Cloud) -> Self {
        Self { cloud, inventories: HashMap::new(), tags: HashMap::new(), slow: Vec::new() }
    }

    /// Adds what ELB says. An outage there is a reason to drain a region, so it must not stop that.
    pub async fn complete(&mut self, found: Found, reads: &ExtraReads) -> Observed {
        let groups = found.live().into_iter().flat_map(Live::groups);
        let unhealthy = groups.flat_map(|(.., group)| &group.endpoints).filter(|(_, endpoint)| endpoint.is_unhealthy());
        let suspects: BTreeSet<String> = unhealthy.map(|(id, _)| id).chain(&reads.doubted).cloned().collect();
        let (mut observed, mut failures) = (Observed { found, ..Observed::default() }, Vec::new());

        let home = reads.load_balancers.then_some(&self.cloud.region);
        let needed: Vec<&Region> = home.into_iter().chain(&reads.selected).unique().collect();
        for region in &needed {
            match self.inventories(region).await {
                Ok(listed) => observed.inventories.extend(listed),
                Err(problem) => failures.push(problem),
            }
        }
        for region in &reads.selected {
            match self.tags(region).await {
                Ok(tags) => drop(observed.balancer_tags.insert(region.to_string(), tags)),
                Err(problem) => failures.push(problem),
            }
        }
        let regions = suspects.iter().filter_map(|id| Arn::parse(id).ok().filter(|arn| arn.service == SERVICE)?.region);
        for region in regions
            .unique()
            .filter(|region| !needed.contains(&region) && !self.slow.contains(region))
            .collect::<Vec<_>>()
        {
            match tokio::time::timeout(SUSPECT_DEADLINE, self.inventories(&region)).await {
                Ok(listed) => observed.inventories.extend(listed.into_iter().flatten()),
                Err(_) => self.slow.push(region),
            }
        }
        if failures.is_empty() {
            match self.cloud.served_ports(reads, &observed.inventories).await {
                Ok(ports) => observed.served_ports = ports,
                Err(problem) => failures.push(problem),
            }
        }
        Observed { suspects, elb_failure: failures.into_iter().next(), ..observed }
    }

    async fn inventories(&mut self, region: &Region) -> Inventories {
        if let Some(known) = self.inventories.get(region) {
            return known.clone();
        }
        let listed = self.cloud.inventories(region).await;
        self.inventories.entry(region.clone()).or_insert(listed).clone()
    }

    /// Those of the accelerator's own account. ELB's own word is used, since the tagging API lags.
    async fn tags(&mut self, region: &Region) -> BalancerTags {
        if let Some(known) = self.tags.get(region) {
            return known.clone();
        }
        let inventories = self.inventories(region).await?;
        let own = inventories
            .iter()
            .filter(|inventory| inventory.account.is_none())
            .flat_map(|inventory| &inventory.load_balancers);
        let arns: Vec<String> = own
            .filter(|listed| !listed.hostname.is_empty() && !listed.arn.contains(":loadbalancer/gwy/"))
            .map(|listed| listed.arn.clone())
            .collect();
        let tags = self.cloud.balancer_tags(region, &arns).await.map(Arc::new);
        self.tags.entry(region.clone()).or_insert(tags).clone()
    }
}

impl Cloud {
    /// All of a region, since ELB has no filter by hostname or tag.
    ///
    /// Under a role, the cluster's load balancers may be in the controller's own account. Only one of the two need be readable.
    pub async fn inventories(&self, region: &Region) -> Inventories {
        let inventory =
            |account, load_balancers| Arc::new(Inventory { account, region: region.clone(), load_balancers });
        let of_role = self.load_balancers(&self.elb(region)).await.map(|listed| inventory(None, listed));
        if self.role.is_none() || *region != self.region {
            return Ok(vec![of_role?]);
        }
        let own = self.load_balancers(&connect_to_elb(&self.aws, None, region, self.elb_url.as_deref())).await;
        let account = self.aws.account(region).await?;
        let is_denied = |problem: &Problem| problem.cause == Cause::Cloud(ErrorClass::AccessDenied);
        match (of_role, own.map(|listed| inventory(Some(account), listed))) {
            (Ok(one), Err(problem)) | (Err(problem), Ok(one)) if is_denied(&problem) => Ok(vec![one]),
            (of_role, own) => Ok(vec![of_role?, own?]),
        }
    }

    async fn balancer_tags(&self, region: &Region, arns: &[String]) -> Result<BTreeMap<String, Tags>, Problem> {
        const OPERATION: &str = "DescribeTags";
        let (client, calls, mut all) = (self.elb(region), self.aws.service(SERVICE), BTreeMap::new());
        for batch in arns.chunks(TAGS_BATCH) {
            let reply =
                calls.read(OPERATION, || client.describe_tags().set_resource_arns(Some(batch.to_vec())).send()).await?;
            for described in calls.require(OPERATION, "TagDescriptions", reply.tag_descriptions)? {
                let tags = described
                    .tags
                    .into_iter()
                    .flatten()
                    .filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default())));
                all.insert(calls.require(OPERATION, "ResourceArn", described.resource_arn)?, tags.collect());
            }
        }
        Ok(all)
    }

    async fn load_balancers(&self, client: &Client) -> Result<Vec<LoadBalancer>, Problem> {
        const OPERATION: &str = "DescribeLoadBalancers";
        let request = client.describe_load_balancers().page_size(PAGE_SIZE);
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

    async fn served_ports(
        &self,
        reads: &ExtraReads,
        inventories: &[Arc<Inventory>],
    ) -> Result<Vec<(String, u16)>, Problem> {
        const OPERATION: &str = "DescribeListeners";
        let arn = reads.ports_of.as_ref().and_then(|balancer| match balancer {
            Balancer::Arn(arn) => Some(arn.clone()),
            Balancer::Hostname(name) => {
                let mut listed = inventories.iter().flat_map(|inventory| &inventory.load_balancers);
                Arn::parse(&listed.find(|one| one.hostname.eq_ignore_ascii_case(name))?.arn).ok()
            }
        });
        let Some(arn) = arn else { return Ok(Vec::new()) };
        let region = arn.region.as_ref().unwrap_or(&self.region);
        let role = self.role.as_ref().filter(|role| arn.account.as_ref() == Some(&role.account));
        let client = if role == self.role.as_ref() {
            self.elb(region)
        } else {
            connect_to_elb(&self.aws, None, region, self.elb_url.as_deref())
        };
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
