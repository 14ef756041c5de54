//! Roles in other accounts, and their credentials.

use std::time::{Duration, SystemTime};

use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, error::CredentialsError, future},
};
use derive_more::Display;
use parking_lot::Mutex;

use super::{AccountId, Arn, CallError, Service};
use crate::{problem::Problem, text};

const OPERATION: &str = "AssumeRole";
/// What the other account's audit log shows.
const SESSION_NAME: &str = "hawser";
/// Where a renewal fails, the old credentials serve until this little of them is left.
const LAST_STRETCH: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Display)]
#[display("{arn}")]
pub struct Role {
    arn: String,
    pub account: AccountId,
    /// With its path.
    pub name: String,
}

impl Role {
    pub fn parse(value: &str) -> Result<Self, String> {
        let role = |arn: Arn| {
            let name = arn.name_of("iam", "role")?;
            Some(Self { arn: arn.to_string(), name: name.to_owned(), account: arn.account? })
        };
        Arn::parse(value).ok().and_then(role).ok_or_else(|| {
            format!("{} is not the ARN of a role; the form is arn:aws:iam::<account>:role/<name>", text::quote(value))
        })
    }
}

/// As whom calls are made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Own,
    Role(Role),
    /// The role, unless the controller's own credentials turn out to be of its account.
    Either(Role),
}

impl Caller {
    pub fn role(&self) -> Option<&Role> {
        match self {
            Self::Own => None,
            Self::Role(role) | Self::Either(role) => Some(role),
        }
    }

    /// What the `scope` label of a resync's metrics begins with.
    pub fn prefix(&self) -> String {
        match self {
            Self::Own => String::new(),
            Self::Role(role) => format!("{}/{}/", role.account, role.name),
            Self::Either(role) => format!("{}/", role.account),
        }
    }
}

/// One role's credentials, for all regions.
///
/// They are renewed before a reconcile and not inside the SDK, which would hide STS's answer behind
/// "no credentials", and count no call.
#[derive(Debug, Default)]
pub(super) struct Assumed {
    grant: Mutex<Option<Grant>>,
    /// Held during a renewal, so that many reconciles make one call.
    renewal: tokio::sync::Mutex<()>,
}

#[derive(Clone, Debug)]
pub(super) struct Grant {
    credentials: Credentials,
    renew_at: SystemTime,
    expires_at: SystemTime,
}

impl Assumed {
    /// `assume` is awaited only if a renewal is due.
    pub async fn keep_fresh(
        &self,
        role: &Role,
        assume: impl Future<Output = Result<Grant, CallError>>,
    ) -> Result<(), Problem> {
        let _alone = self.renewal.lock().await;
        let held = self.grant.lock().clone();
        if held.as_ref().is_some_and(|held| SystemTime::now() < held.renew_at) {
            return Ok(());
        }
        match Box::pin(assume).await.map_err(|error| explain(role, error)) {
            Ok(grant) => *self.grant.lock() = Some(grant),
            Err(problem) => {
                let still_serves = |held: &Grant| SystemTime::now() + LAST_STRETCH < held.expires_at;
                let Some(held) = held.filter(still_serves) else { return Err(problem) };
                tracing::warn!(%role, operation = OPERATION, cause = %problem, "the old credentials serve for now");
                *self.grant.lock() = Some(Grant { renew_at: SystemTime::now() + LAST_STRETCH / 2, ..held });
            }
        }
        Ok(())
    }
}

impl Role {
    pub(super) async fn assume(
        &self,
        sts: &aws_sdk_sts::Client,
        calls: &Service,
        external_id: Option<String>,
    ) -> Result<Grant, CallError> {
        let request =
            sts.assume_role().role_arn(&self.arn).role_session_name(SESSION_NAME).set_external_id(external_id);
        let reply = calls.read(OPERATION, || request.clone().send()).await?;
        let given = calls.require(OPERATION, "Credentials", reply.credentials)?;
        let (now, expires_at) =
            (SystemTime::now(), calls.require(OPERATION, "Expiration", given.expiration.try_into().ok())?);
        // Half of STS's hour is left for the longest reconcile, and for an outage of STS.
        let renew_at = now + SystemTime::duration_since(&expires_at, now).unwrap_or_default() / 2;
        let token = Some(given.session_token);
        let credentials = Credentials::new(given.access_key_id, given.secret_access_key, token, None, OPERATION);
        Ok(Grant { credentials, renew_at, expires_at })
    }
}

fn explain(role: &Role, error: CallError) -> Problem {
    let trust = if error.is_denied() {
        ", and name that one in this role's trust policy. If that demands an external id, give --role-external-id"
    } else {
        ""
    };
    let problem = Problem::from(error);
    problem.reworded(format!("cannot act as {role}: {problem}{trust}"))
}

/// Hands a role's present credentials to the SDK.
#[derive(Debug)]
pub(super) struct Provider(pub std::sync::Arc<Assumed>);

impl ProvideCredentials for Provider {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        let credentials = self.0.grant.lock().as_ref().map(|grant| grant.credentials.clone());
        future::ProvideCredentials::ready(credentials.ok_or_else(CredentialsError::not_loaded_no_source))
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn a_role_is_read_as_pasted_and_nothing_else_passes_for_one() {
        let role = Role::parse(" arn:aws:iam::222222222222:role/team/Net\r\n").unwrap();
        assert_eq!((role.account.as_str(), role.name.as_str()), ("222222222222", "team/Net"));
        for other in ["", "Net", "arn:aws:iam::222222222222:user/Net", "arn:aws:iam::aws:role/Net"] {
            assert!(Role::parse(other).unwrap_err().ends_with("role/<name>"), "{other}");
        }
    }

    #[test]
    fn a_role_keeps_the_laws_of_a_parser() {
        Parser::of("arn:aws:iam::[0-9]{12}:role/(team/)?[a-zA-Z]{1,8}", Role::parse)
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"arn:aws[a-z0-9-]*:iam::[0-9]{12}:role/\S+", &["the form is"]);
    }
}
