//! The RAM clients, and what all kinds have in common when they call.

mod account_region;

use std::{collections::HashMap, sync::Arc};

pub use account_region::{AccountRegion, parse_endpoint};
use aws_sdk_ram::{
    Client,
    primitives::DateTime,
    types::{self, ResourceOwner, ResourceShareAssociationStatus},
};
use hawser_core::{
    Problem,
    aws::{AccountId, Aws, CallError, Region, Service},
    cloud::CloudError,
    tags::Tags,
};
use k8s_openapi::jiff::Timestamp;
use parking_lot::Mutex;

use crate::{ack, arn::RamArn};

/// The largest page that RAM serves.
pub const PAGE_SIZE: i32 = 500;

/// Reads every page of `$request`, an SDK builder whose reply has the list `$field`. `$excerpt` is
/// applied page by page, where the whole of a listing would be too much to hold.
macro_rules! list_all {
    ($session:expr, $operation:expr, $request:expr, $field:ident) => {
        list_all!($session, $operation, $request, $field, std::convert::identity)
    };
    ($session:expr, $operation:expr, $request:expr, $field:ident, $excerpt:expr) => {{
        let request = $request.max_results($crate::cloud::PAGE_SIZE);
        let call = |token| request.clone().set_next_token(token).send();
        let excerpts = |items: Vec<_>| items.into_iter().map($excerpt).collect::<Vec<_>>();
        $session.calls.list($operation, call, |page| (page.$field.map(excerpts), page.next_token)).await
    }};
}

/// A field of a reply, without which the call counts as failed.
macro_rules! require {
    ($session:expr, $operation:expr, $reply:ident.$field:ident) => {
        $session.calls.require($operation, stringify!($field), $reply.$field)
    };
}

pub(crate) use list_all;
pub(crate) use require;

/// By ARN, whether each permission of AWS's that was seen is its resource type's default.
pub type TypeDefaults = Arc<Mutex<HashMap<String, bool>>>;

pub struct Ram {
    pub aws: Arc<Aws>,
    clients: Mutex<HashMap<AccountRegion, (Client, Service, TypeDefaults)>>,
}

/// RAM in one region, as one account.
pub struct Session {
    pub client: Client,
    pub calls: Service,
    pub account: AccountId,
    pub region: Region,
    pub type_defaults: TypeDefaults,
}

impl Ram {
    pub fn new(aws: Aws) -> Self {
        Self { aws: Arc::new(aws), clients: Mutex::default() }
    }

    pub async fn session(&self, scope: &AccountRegion) -> Result<Session, Problem> {
        let (aws, region) = (&self.aws, &scope.region);
        let role = aws.role_of(&scope.caller, region).await?;
        let connect = || {
            let config = aws.config_as(role, "RAM", region, scope.endpoint.as_deref());
            (Client::new(&config), aws.service("ram").observed_by(ack::metrics::count).rate_limited(), Arc::default())
        };
        let (client, calls, type_defaults) = self.clients.lock().entry(scope.clone()).or_insert_with(connect).clone();
        let account = match role {
            Some(role) => aws.assume(role, region).await.map(|()| role.account.clone())?,
            None => aws.account(region).await?,
        };
        Ok(Session { client, calls, account, region: region.clone(), type_defaults })
    }

    /// Whoever still needs the scope connects again.
    pub fn forget(&self, scope: &AccountRegion) {
        self.clients.lock().remove(scope);
    }
}

impl Session {
    /// All of the shares, or the one with this ARN if it is known to RAM.
    pub async fn shares(
        &self,
        owner: ResourceOwner,
        arn: Option<&str>,
    ) -> Result<Vec<types::ResourceShare>, CallError> {
        let request = self.client.get_resource_shares().resource_owner(owner).set_resource_share_arns(only(arn));
        let shares = list_all!(self, "GetResourceShares", request, resource_shares);
        if arn.is_some() { unknown_as_empty(shares) } else { shares }
    }

    /// Its default version, if RAM knows the permission.
    pub async fn permission(&self, arn: &str) -> Result<Option<types::ResourceSharePermissionDetail>, Problem> {
        match self.calls.read("GetPermission", || self.client.get_permission().permission_arn(arn).send()).await {
            Err(error) if error.is(&["UnknownResource"]) => Ok(None),
            read => Ok(Some(self.calls.require("GetPermission", "permission", read.map_err(classify)?.permission)?)),
        }
    }

    /// RAM gives a permission's version as text, and takes it as a number.
    pub fn version(&self, operation: &'static str, version: Option<&str>) -> Result<u32, CallError> {
        self.calls.require(operation, "version", version.and_then(|version| version.parse().ok()))
    }

    /// The share's ARN, the permission's and its version, for one permission or for all.
    pub async fn permission_associations(&self, arn: Option<&str>) -> Result<Vec<(String, String, u32)>, CallError> {
        const OPERATION: &str = "ListPermissionAssociations";
        // Those that have ended may be listed too, and may or may not say so.
        let request =
            self.client.list_permission_associations().association_status(ResourceShareAssociationStatus::Associated);
        let excerpt = |listed: types::AssociatedPermission| {
            let version = self.version(OPERATION, listed.permission_version())?;
            let has_ended = has_ended(listed.status());
            let share = require!(self, OPERATION, listed.resource_share_arn)?;
            Ok((!has_ended).then_some((share, require!(self, OPERATION, listed.arn)?, version)))
        };
        let request = request.set_permission_arn(arn.map(str::to_owned));
        list_all!(self, OPERATION, request, permissions, excerpt)?.into_iter().filter_map(Result::transpose).collect()
    }

    /// In another account our resource would be unknown, and that must not be taken for its absence.
    pub fn check_account(&self, recorded: Option<&AccountId>) -> Result<(), Problem> {
        match recorded {
            Some(recorded) if *recorded != self.account => Err(Problem::terminal(
                "AccountMismatch",
                format!(
                    "this object belongs to account {recorded}, but the controller acts as {} for it; \
                     map its namespace to a role in {recorded}, or delete the object with the deletion policy retain",
                    self.account
                ),
            )),
            _ => Ok(()),
        }
    }
}

/// A filter for one ARN, or none.
pub fn only(arn: Option<&str>) -> Option<Vec<String>> {
    arn.map(|arn| vec![arn.to_owned()])
}

/// RAM answers a filter on an ARN that it does not know with an error, not an empty list.
pub fn unknown_as_empty<T>(listed: Result<Vec<T>, CallError>) -> Result<Vec<T>, CallError> {
    const UNKNOWN: &[&str] = &["UnknownResource", "ResourceShareInvitationArnNotFound"];
    listed.or_else(|error| if error.is(UNKNOWN) { Ok(Vec::new()) } else { Err(error) })
}

/// Of a permission's association with a share.
pub fn has_ended(status: Option<&str>) -> bool {
    matches!(status, Some("DISASSOCIATING" | "DISASSOCIATED"))
}

/// An ARN that RAM returned.
pub fn returned_arn(parsed: Result<RamArn, String>, operation: &'static str) -> Result<RamArn, Problem> {
    let unreadable = |fault| format!("ram:{operation} gave a reply that can't be read: {fault}");
    parsed.map_err(|fault| Problem::retry("CloudError", unreadable(fault)).during(operation))
}

pub fn tags_from(listed: Option<Vec<types::Tag>>) -> Tags {
    listed.into_iter().flatten().filter_map(|tag| Some((tag.key?, tag.value.unwrap_or_default()))).collect()
}

pub fn sdk_tags(tags: &Tags) -> Vec<types::Tag> {
    tags.iter().map(|(key, value)| types::Tag::builder().key(key).value(value).build()).collect()
}

pub fn timestamp(time: Option<DateTime>) -> Option<Timestamp> {
    Timestamp::from_millisecond(time?.to_millis().ok()?).ok()
}

/// For writes other than a create. Reusing a token would turn "add it again" into a replay.
pub fn fresh_token() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// Sorts a failure into those that a retry may cure and those that only an edit will.
pub fn classify(error: CallError) -> Problem {
    const NEVER_VALID: &[&str] = &[
        "InvalidParameter",
        "InvalidPolicy",
        "InvalidResourceType",
        "MalformedArn",
        "MalformedPolicyTemplate",
        "MissingRequiredParameter",
        "TagPolicyViolation",
    ];
    // RAM has no code of its own for "sharing with the Organization is off", which can be fixed without an edit.
    let awaits_organization = error.is(&["InvalidParameter"]) && error.message.to_lowercase().contains("organization");
    if error.is(NEVER_VALID) && !awaits_organization {
        error.into_terminal("correct the spec, since this call is not repeated until something changes")
    } else if error.is(&["ResourceShareLimitExceeded", "PermissionLimitExceeded"]) {
        let fix = "ask AWS for a higher quota or use less; invitations count until they are answered or expire";
        error.into_retry("QuotaExceeded", fix)
    } else {
        error.into()
    }
}
