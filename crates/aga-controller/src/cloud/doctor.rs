//! What `doctor` asks of AWS. Where a read needs an ARN, it may be of something that does not exist.

use hawser_core::Check;

use super::Cloud;

impl Cloud {
    /// `held` is an object's accelerator. A policy with conditions on tags allows some reads only for such a one.
    pub async fn check(&self, held: Option<String>) -> Vec<Check> {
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
            elb_calls.probe("DescribeListeners", elb.describe_listeners().load_balancer_arn(balancer).send()).await,
            aws.service("tag").probe("GetResources", tags.send()).await.excused("Without it a resync takes more calls"),
        ]
    }
}
