//! AWS's harder modes, and a switch for each behaviour that it does not document.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "they are independent switches")]
pub struct AwsSettings {
    /// Reads show the world as it was this long ago.
    pub read_lag_ms: u32,
    pub invitation_delay_ms: u32,
    /// How long an accepted share stays unknown to its receiver.
    pub share_visibility_delay_ms: u32,
    pub token_lifetime_seconds: u32,
    pub deleted_share_listed_seconds: u32,
    /// The error for a write to a deleted share.
    pub deleted_share_error: String,
    /// Whether a filter on an unknown name is an error, not an empty list.
    pub unknown_name_is_error: bool,
    pub lists_disassociated: bool,
    /// Whether associating what is associated is an error, not a no-op.
    pub reassociating_is_error: bool,
    pub refuse_disassociating: RefuseDisassociating,
    /// Whether an accepted invitation stays listed after access is revoked.
    pub invitation_outlives_access: bool,
    /// Whether an invitation for a role or user can be answered by the rest of its account.
    pub any_role_may_answer: bool,
    /// Whether `ListPermissionAssociations` works without a filter.
    pub lists_all_permission_associations: bool,
    /// Whether it lists those that have ended, which then look like any other.
    pub lists_ended_permission_associations: bool,
    /// Otherwise `ListResourceSharePermissions` has only the fields of AWS's example.
    pub describes_attached_permissions: bool,
    /// Whether `ListPermissions` has tags.
    pub lists_permission_tags: bool,
    /// Whether `ListPermissions` has those of other accounts, as if they were shared with the caller.
    pub lists_others_permissions: bool,
    /// Whether detaching a permission that is not attached is `InvalidParameter`, not `UnknownResource`.
    pub detaching_twice_is_invalid: bool,
    /// Whether a filter on an unknown share's invitations is `ResourceShareInvitationArnNotFound`.
    pub unknown_share_is_unknown_invitation: bool,
    /// Whether a share that holds resources refuses a service principal.
    pub service_principals_come_first: bool,
    pub types_without_custom_permissions: Vec<String>,
    /// Whether `AssumeRole` passes on session tags, as it does under EKS Pod Identity.
    pub tags_sessions: bool,
    /// What every role's trust policy demands.
    pub required_external_id: Option<String>,
    /// Where every role's account has turned STS off.
    pub sts_disabled_regions: Vec<String>,
    pub max_pending_invitations: usize,
    pub max_principals_per_call: usize,
    pub max_tags: usize,
    /// Cuts an assumed role's session short, so that a renewal can be seen without an hour's wait.
    pub max_session_seconds: u64,
}

/// When removing an entity that is still ASSOCIATING gives an invalid-state error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RefuseDisassociating {
    Never,
    WhileSettling,
    /// Also for as long as its invitation is unanswered.
    UntilAnswered,
}

impl Default for AwsSettings {
    fn default() -> Self {
        Self {
            read_lag_ms: 0,
            invitation_delay_ms: 0,
            share_visibility_delay_ms: 0,
            token_lifetime_seconds: 24 * 3600,
            deleted_share_listed_seconds: 2 * 3600,
            deleted_share_error: "InvalidStateTransitionException".to_owned(),
            unknown_name_is_error: false,
            lists_disassociated: true,
            reassociating_is_error: false,
            refuse_disassociating: RefuseDisassociating::WhileSettling,
            invitation_outlives_access: true,
            any_role_may_answer: false,
            lists_all_permission_associations: true,
            lists_ended_permission_associations: true,
            describes_attached_permissions: false,
            lists_permission_tags: false,
            lists_others_permissions: false,
            detaching_twice_is_invalid: true,
            unknown_share_is_unknown_invitation: false,
            service_principals_come_first: true,
            types_without_custom_permissions: ["ec2:PrefixList", "ec2:Subnet", "ec2:TransitGateway"]
                .map(str::to_owned)
                .into(),
            tags_sessions: true,
            required_external_id: None,
            sts_disabled_regions: Vec::new(),
            max_pending_invitations: 250,
            max_principals_per_call: 100,
            max_tags: 50,
            max_session_seconds: 12 * 3600,
        }
    }
}
