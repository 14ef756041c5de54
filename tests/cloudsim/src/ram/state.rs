//! What RAM stores, and what follows from it at a given moment.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Request,
    catalogue::Catalogue,
    index::Index,
    names::{self, Principal},
};
use crate::{
    tags::Tags,
    wire::Error,
    world::{HOUR, Millis, SECOND},
};

const ACCEPTED_INVITATION_LISTED_FOR: Millis = 7 * 24 * HOUR;

#[derive(Clone, Default)]
pub struct State {
    /// By ARN. One is added or replaced through [`keep`](Self::keep).
    pub shares: BTreeMap<String, Share>,
    pub index: Index,
    pub catalogue: Catalogue,
}

#[derive(Clone, Default)]
pub struct Share {
    pub arn: String,
    pub owner: String,
    pub region: String,
    pub name: String,
    pub allows_external: bool,
    pub retains_on_leave: Option<bool>,
    pub tags: Tags,
    pub created: Millis,
    pub updated: Millis,
    pub deleted: Option<Millis>,
    pub principals: Associations,
    pub resources: Associations,
    pub sources: Associations,
    /// The permission's ARN and version, by resource type.
    pub permissions: BTreeMap<String, (String, u64)>,
    /// Those that it had.
    pub former_permissions: BTreeSet<(String, u64)>,
    /// Oldest first.
    pub invitations: Vec<Invitation>,
}

/// By entity.
pub type Associations = BTreeMap<String, Association>;

#[derive(Clone, Default)]
pub struct Association {
    pub began: Millis,
    pub ended: Option<Millis>,
    pub is_external: bool,
    /// The place of its invitation in the share's list.
    pub invitation: Option<usize>,
    /// It was made while its entity was forced to fail, and stays failed until it is made again.
    pub failure: Option<String>,
}

#[derive(Clone)]
pub struct Invitation {
    pub arn: String,
    pub receiver: String,
    /// The role or user, if it is not for the whole account.
    pub addressee: Option<String>,
    pub sent: Millis,
    pub expires: Millis,
    pub answer: Option<(&'static str, Millis)>,
    /// When its association was removed.
    pub withdrawn: Option<Millis>,
}

impl Invitation {
    pub fn status(&self, request: &Request<'_>) -> &'static str {
        match self.answer {
            Some((answer, _)) => answer,
            None if request.now >= self.expires => "EXPIRED",
            None => "PENDING",
        }
    }

    pub fn is_listed(&self, request: &Request<'_>) -> bool {
        let has_arrived = request.has_passed(self.sent, request.settings.aws.invitation_delay_ms);
        let is_kept = match self.answer {
            Some(("ACCEPTED", at)) => {
                request.now < at + ACCEPTED_INVITATION_LISTED_FOR
                    && (self.withdrawn.is_none() || request.settings.aws.invitation_outlives_access)
            }
            Some(_) => true,
            None => self.withdrawn.is_none_or(|withdrawn| withdrawn >= self.expires),
        };
        self.receiver == request.caller.account && has_arrived && is_kept
    }
}

impl Share {
    pub fn status(&self, request: &Request<'_>) -> &'static str {
        match self.deleted {
            Some(deleted) if request.has_settled(deleted) => "DELETED",
            Some(_) => "DELETING",
            None if request.has_settled(self.created) => "ACTIVE",
            None => "PENDING",
        }
    }

    pub fn association_status<'a>(&self, entity: &str, association: &Association, request: &Request<'a>) -> &'a str {
        let invitation = association.invitation.and_then(|index| self.invitations.get(index));
        let forced =
            request.forced.get(entity).and_then(|forced| forced.status.as_deref()).filter(|status| *status != "FAILED");
        match (association.ended.or(self.deleted), invitation.map(|invitation| invitation.status(request))) {
            (Some(ended), _) if !request.has_settled(ended) => "DISASSOCIATING",
            (Some(_), _) | (None, Some("REJECTED" | "EXPIRED")) => "DISASSOCIATED",
            (None, Some("PENDING")) => "ASSOCIATING",
            (None, None) if !request.has_settled(association.began) => "ASSOCIATING",
            _ if association.failure.is_some() => "FAILED",
            _ => forced.unwrap_or("ASSOCIATED"),
        }
    }

    /// The entities in `associations` that have been neither removed nor refused.
    pub fn live<'a>(
        &'a self,
        associations: &'a Associations,
        request: &'a Request<'_>,
    ) -> impl Iterator<Item = &'a str> {
        let has_ended = |(entity, association): &(&String, &Association)| {
            matches!(
                self.association_status(entity, association, request),
                "DISASSOCIATING" | "DISASSOCIATED" | "FAILED"
            )
        };
        associations.iter().filter(move |entry| !has_ended(entry)).map(|(entity, _)| entity.as_str())
    }

    /// The principals through which the caller has access.
    pub fn ways_in(&self, request: &Request<'_>) -> Vec<(&str, &Association)> {
        let account = &request.caller.account;
        let organization = request.organizations.of(account);
        let covers_caller = |principal: &str| match names::principal(principal) {
            Ok(Principal::Account(id) | Principal::Identity(id)) => id == account,
            Ok(Principal::Organization(id)) => organization.is_some_and(|ours| ours.id == id),
            Ok(Principal::Unit(id, unit)) => organization.is_some_and(|ours| {
                ours.id == id && ours.units.get(unit).is_some_and(|members| members.contains(account))
            }),
            _ => false,
        };
        let has_propagated = |association: &Association| {
            let answer = association.invitation.and_then(|index| self.invitations.get(index)?.answer);
            answer.is_none_or(|(_, at)| request.has_passed(at, request.settings.aws.share_visibility_delay_ms))
        };
        let principals = self.principals.iter().map(|(principal, association)| (principal.as_str(), association));
        principals
            .filter(|(principal, association)| {
                self.owner != *account
                    && covers_caller(principal)
                    && self.association_status(principal, association, request) == "ASSOCIATED"
                    && has_propagated(association)
            })
            .collect()
    }

    pub fn is_listed(&self, request: &Request<'_>) -> bool {
        let listed_for = Millis::from(request.settings.aws.deleted_share_listed_seconds) * SECOND;
        self.region == request.caller.region && self.deleted.is_none_or(|deleted| request.now < deleted + listed_for)
    }

    pub fn is_owned(&self, request: &Request<'_>) -> bool {
        self.owner == request.caller.account && self.is_listed(request)
    }

    pub fn is_received(&self, request: &Request<'_>) -> bool {
        self.is_listed(request) && !self.ways_in(request).is_empty()
    }
}

pub type Side = fn(&Share, &Request<'_>) -> bool;

impl State {
    /// The shares on the caller's `side`, within the call's filter. An unknown ARN is an error.
    pub fn select(&self, request: &Request<'_>, side: Side) -> Result<Vec<&Share>, Error> {
        let filter = request.share_filter()?;
        if filter.is_empty() {
            return Ok(self.shares.values().filter(|share| side(share, request)).collect());
        }
        filter.into_iter().map(|arn| self.share(arn, request, side)).collect()
    }

    pub fn share(&self, arn: &str, request: &Request<'_>, side: Side) -> Result<&Share, Error> {
        let share = self.shares.get(names::ram_arn(arn, "resource-share")?);
        share.filter(|share| side(share, request)).ok_or_else(|| unknown_share(arn))
    }

    /// Changes a copy of the caller's share, and keeps it only if `change` succeeds.
    pub fn change<T>(
        &mut self,
        request: &Request<'_>,
        change: impl FnOnce(&mut Share, &mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut share = self.share(request.required("resourceShareArn")?, request, Share::is_owned)?.clone();
        if share.deleted.is_some() {
            let message = format!("ResourceShare {} is {} and cannot be changed.", share.arn, share.status(request));
            return Err(Error::bad_request(&request.settings.aws.deleted_share_error, message));
        }
        let output = change(&mut share, self)?;
        self.keep(share);
        Ok(output)
    }

    pub fn keep(&mut self, share: Share) {
        self.index.add(&share);
        self.shares.insert(share.arn.clone(), share);
    }
}

pub fn unknown_share(arn: &str) -> Error {
    Error::new("UnknownResource", format!("ResourceShare {arn} could not be found."))
}
