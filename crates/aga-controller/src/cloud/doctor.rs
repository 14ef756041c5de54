//! What `doctor` asks of AWS. Where a read needs an ARN, it may be of something that does not exist.

use hawser_core::{
    Check,
    accounts::Roles,
    aws::{Caller, Role},
};

use super::{Cloud, Clouds};

impl Clouds {
    pub async fn check(&self, roles: &Roles, held: Option<String>) -> Vec<Check> {
        let mut checks = self.connect(None).check(held).await;
        checks.extend(roles.check_namespaces());
        for arn in roles.all() {
            let assume = async { self.get(&Caller::Role(Role::parse(&arn)?)).await.map_err(|problem| problem.message) };
            let Check { subject, result } = match assume.await {
                Ok(cloud) => cloud.calls.probe("ListAccelerators", cloud.client.list_accelerators().send()).await,
                Err(fault) => Check::new("sts:AssumeRole", Err(fault)),
            };
            // The maps may be shared with ACK, whose roles need not be for accelerators.
            checks.push(
                Check { subject: format!("as {arn}, {subject}"), result }
                    .excused("It matters if a namespace with accelerators is mapped to it"),
            );
        }
        checks
    }
}

impl Cloud {
    /// `held` is an object's accelerator. A policy with conditions on tags allows some reads only for such a one.
    async fn check(&self, held: Option<String>) -> Vec<Check> {
        let Self { aws, region, client, calls, tagging, .. } = self;
        let identity = aws.check_identity(region).await;
        let Ok(account) = aws.account(region).await else { return vec![identity] };
        let is_held = held.is_some();
        let arn = held.unwrap_or_else(|| {
            format!("arn:aws:globalaccelerator::{account}:accelerator/00000000-0000-4000-8000-000000000000")
        });
        let balancer =
            format!("arn:aws:elasticloadbalancing:{region}:{account}:loadbalancer/net/none/0000000000000000");
        let groups = client.list_endpoint_groups().listener_arn(format!("{arn}/listener/00000000"));
        let attributes = client.describe_accelerator_attributes().accelerator_arn(&arn);
        let (elb, elb_calls) = (self.elb(region), aws.service("elasticloadbalancing"));
        let tags = tagging.get_resources().resource_type_filters("globalaccelerator:accelerator");
        let described =
            calls.probe("DescribeAccelerator", client.describe_accelerator().accelerator_arn(&arn).send()).await;
        let doubt = "A policy with conditions on tags denies this until there is an accelerator";
        vec![
            identity,
            calls.probe("ListAccelerators", client.list_accelerators().send()).await,
            if is_held { described } else { described.excused(doubt) },
            calls
                .probe("DescribeAcceleratorAttributes", attributes.send())
                .await
                .excused("Only spec.flowLogs needs it"),
            calls.probe("ListTagsForResource", client.list_tags_for_resource().resource_arn(&arn).send()).await,
            calls.probe("ListListeners", client.list_listeners().accelerator_arn(&arn).send()).await,
            calls.probe("ListEndpointGroups", groups.send()).await,
            elb_calls.probe("DescribeLoadBalancers", elb.describe_load_balancers().page_size(1).send()).await,
            elb_calls.probe("DescribeListeners", elb.describe_listeners().load_balancer_arn(&balancer).send()).await,
            elb_calls
                .probe("DescribeTags", elb.describe_tags().resource_arns(balancer).send())
                .await
                .excused("Only a LoadBalancerSelector needs it"),
            aws.service("tag").probe("GetResources", tags.send()).await.excused("Without it a resync takes more calls"),
        ]
    }
}
