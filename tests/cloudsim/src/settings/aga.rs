//! Quotas, and a switch for each undocumented behaviour, of Global Accelerator, load balancing and the tagging API.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct AgaSettings {
    /// The status of a fault that names only a throttling code: 429, not 400.
    pub throttles_with_429: bool,
    /// The status of a fault that names only an internal error's code: 400, not 500.
    pub internal_errors_are_400: bool,
    /// Pages, and the lists inside a resource. Otherwise they keep the order of creation.
    pub shuffles_accelerator_lists: bool,
    /// Whether a missing accelerator answers `AccessDenied`, as it may under a policy with conditions on tags.
    pub missing_accelerator_is_denied: bool,

    pub endpoint_calls_redeploy: bool,
    pub tag_calls_redeploy: bool,
    /// Whether a write during a deployment starts the wait again. Disabling always does.
    pub writes_restart_deployment: bool,
    /// Whether the calls that can answer `TransactionInProgress` do so for as long as a deployment lasts.
    pub deployment_blocks_writes: bool,
    /// Whether deleting an enabled accelerator complains of its listeners first.
    pub deletion_checks_listeners_first: bool,

    /// Whether a token repeated with other parameters is `InvalidArgument`, not a replay.
    pub changed_replay_is_error: bool,
    /// Whether a token still answers with its resource after that was deleted.
    pub replay_outlives_resource: bool,

    /// Otherwise an update that omits the client affinity resets it.
    pub keeps_omitted_listener_fields: bool,
    /// Otherwise an update resets the health-check fields that it omits.
    pub keeps_omitted_health_checks: bool,
    pub port_override_error: String,
    /// Whether a new destination for enabled flow logs is refused, not silently ignored.
    pub moving_flow_logs_is_error: bool,
    pub refuses_empty_flow_logs_prefix: bool,
    /// Whether adding an endpoint takes the caller's right to describe things in EC2.
    pub endpoints_need_ec2_reads: bool,

    /// The default of client IP preservation for Network Load Balancers and Elastic IPs.
    pub network_endpoints_preserve_by_default: bool,
    /// Whether adding a listed endpoint is an error, not a no-op.
    pub readding_endpoint_is_error: bool,
    pub removing_absent_endpoint_is_error: bool,
    /// Whether any well-formed endpoint exists and qualifies, unless it was registered otherwise or deleted.
    pub unregistered_endpoints_exist: bool,
    pub deleted_endpoint_stays_listed: bool,
    /// Whether a new list of endpoints fails on a deleted one that is listed already.
    pub deleted_endpoint_fails_update: bool,
    /// Whether `RemoveEndpoints` fails on a deleted one.
    pub deleted_endpoint_fails_removal: bool,

    pub dual_stack_conversion: DualStackConversion,
    /// Whether going back to IPv4 is refused while an endpoint could not be added to an IPv4 accelerator.
    pub ipv4_conversion_checks_endpoints: bool,
    /// The CIDRs that customers have brought. Null stands for every address that is not Amazon's.
    pub byoip_ranges: Option<Vec<String>>,

    pub max_accelerators: usize,
    pub max_listeners: usize,
    pub max_port_ranges: usize,
    pub max_endpoint_groups: usize,
    pub max_endpoints: usize,
    pub max_port_overrides: usize,

    /// Whether one unknown name or ARN fails a `DescribeLoadBalancers` for several.
    pub missing_load_balancer_fails_batch: bool,
    /// The tagging API shows tags as they were this long ago, or `readLagMs` ago if that is longer.
    pub tagging_lag_ms: u32,
    /// How long the tagging API goes on listing what was deleted.
    pub tagging_linger_seconds: u32,
    /// Otherwise the tagging API lists accelerators only in us-west-2.
    pub tagging_lists_accelerators_everywhere: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DualStackConversion {
    /// An endpoint that does not qualify fails the call.
    Checked,
    /// With such an endpoint the call succeeds, and the accelerator is IPv4 again once it has deployed.
    FailsLate,
    /// The same, whatever the endpoints.
    AlwaysFailsLate,
}

impl Default for AgaSettings {
    fn default() -> Self {
        Self {
            throttles_with_429: false,
            internal_errors_are_400: false,
            shuffles_accelerator_lists: true,
            missing_accelerator_is_denied: false,
            endpoint_calls_redeploy: true,
            tag_calls_redeploy: false,
            writes_restart_deployment: true,
            deployment_blocks_writes: false,
            deletion_checks_listeners_first: false,
            changed_replay_is_error: false,
            replay_outlives_resource: true,
            keeps_omitted_listener_fields: true,
            keeps_omitted_health_checks: true,
            port_override_error: "InvalidArgumentException".to_owned(),
            moving_flow_logs_is_error: true,
            refuses_empty_flow_logs_prefix: false,
            endpoints_need_ec2_reads: false,
            network_endpoints_preserve_by_default: false,
            readding_endpoint_is_error: true,
            removing_absent_endpoint_is_error: true,
            unregistered_endpoints_exist: true,
            deleted_endpoint_stays_listed: true,
            deleted_endpoint_fails_update: true,
            deleted_endpoint_fails_removal: false,
            dual_stack_conversion: DualStackConversion::Checked,
            ipv4_conversion_checks_endpoints: false,
            byoip_ranges: None,
            max_accelerators: 20,
            max_listeners: 10,
            max_port_ranges: 10,
            max_endpoint_groups: 42,
            max_endpoints: 10,
            max_port_overrides: 10,
            missing_load_balancer_fails_batch: true,
            tagging_lag_ms: 0,
            tagging_linger_seconds: 2 * 3600,
            tagging_lists_accelerators_everywhere: false,
        }
    }
}
