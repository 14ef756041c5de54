//! STACKIT's quotas and harder modes, and a switch for each behaviour that it does not document.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct StackitSettings {
    pub access_token_seconds: u32,
    /// For each project and region, like the next.
    pub max_load_balancers: usize,
    pub max_certificates: usize,
    /// Projects in which creating a load balancer gives 404.
    pub disabled_projects: Vec<String>,
    pub plan_ids: Vec<String>,
    /// How long after its first page a listing of certificates gives 410.
    pub page_lifetime_seconds: u32,
    /// Whether a load balancer, its options, listeners and pools have a writable `futureSetting`.
    pub future_fields: bool,

    // Replies.
    pub plain_text_errors: bool,
    pub omits_false: bool,
    pub omits_empty_lists: bool,
    pub echoes_default_health_check: bool,
    /// Whether a certificate's id hides its name.
    pub opaque_certificate_ids: bool,
    pub upper_case_fingerprints: bool,
    /// Whether a load balancer shows a label with the reserved prefix, which no request may have.
    pub adds_own_label: bool,

    // Writes.
    /// The status of an update to a load balancer that does not exist.
    pub missing_update_status: u16,
    pub pool_update_bumps_version: bool,
    /// Whether updates are accepted in `STATUS_PENDING`. If not, 409.
    pub updates_while_pending: bool,
    /// The same for `STATUS_ERROR`.
    pub updates_while_failed: bool,
    /// Whether a change to an immutable field is dropped, not refused.
    pub ignores_immutable_changes: bool,
    /// Whether read-only fields in a request are dropped, not refused.
    pub ignores_read_only_fields: bool,
    pub static_may_become_ephemeral: bool,
    pub deleting_missing_certificate_is_error: bool,
    /// Whether a certificate stays in use until the update that detached it has settled.
    pub pending_holds_old_certificates: bool,
    /// If so, the first of the listeners serves.
    pub allows_duplicate_ports: bool,
    /// If so, the first of the hosts serves.
    pub allows_duplicate_hosts: bool,
    /// Whether rules may name unknown pools, and listeners unknown certificates.
    pub allows_dangling_references: bool,
    /// Whether a listener refuses a certificate that has no extended key usage.
    pub requires_key_usage: bool,
    pub allows_empty_pools: bool,
    /// Whether a prefix other than `/` may end in `/`. It then matches literally.
    pub allows_trailing_slash: bool,

    // The data plane.
    /// Replaces the interval and jitter of every health check.
    pub health_interval_ms: Option<u32>,
    pub hosts_ignore_case: bool,
    pub strips_host_port: bool,
    pub wildcard_spans_dots: bool,
    /// Whether `*.example.com` beats `www.*`, rather than the reverse.
    pub suffix_wildcards_first: bool,
    /// Whether a miss under the best host goes on to the next best.
    pub hosts_fall_through: bool,
    pub paths_ignore_case: bool,
    /// Whether a header or query condition without a value asks for presence, not for an empty value.
    pub no_value_means_presence: bool,
    pub adds_forwarded_headers: bool,
    /// Whether a bridged target's certificate must name its IP address.
    pub checks_backend_name: bool,
    /// Whether a source outside the allowed ranges gets 403, not a closed connection.
    pub answers_blocked_sources: bool,
}

impl Default for StackitSettings {
    fn default() -> Self {
        Self {
            access_token_seconds: 3600,
            max_load_balancers: 100,
            max_certificates: 1000,
            disabled_projects: Vec::new(),
            plan_ids: vec!["p10".to_owned()],
            page_lifetime_seconds: 600,
            future_fields: false,
            plain_text_errors: false,
            omits_false: true,
            omits_empty_lists: true,
            echoes_default_health_check: false,
            opaque_certificate_ids: false,
            upper_case_fingerprints: false,
            adds_own_label: false,
            missing_update_status: 404,
            pool_update_bumps_version: true,
            updates_while_pending: true,
            updates_while_failed: true,
            ignores_immutable_changes: false,
            ignores_read_only_fields: false,
            static_may_become_ephemeral: false,
            deleting_missing_certificate_is_error: false,
            pending_holds_old_certificates: true,
            allows_duplicate_ports: false,
            allows_duplicate_hosts: false,
            allows_dangling_references: false,
            requires_key_usage: false,
            allows_empty_pools: true,
            allows_trailing_slash: true,
            health_interval_ms: None,
            hosts_ignore_case: true,
            strips_host_port: true,
            wildcard_spans_dots: true,
            suffix_wildcards_first: true,
            hosts_fall_through: false,
            paths_ignore_case: false,
            no_value_means_presence: true,
            adds_forwarded_headers: true,
            checks_backend_name: false,
            answers_blocked_sources: false,
        }
    }
}
