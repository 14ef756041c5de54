//! Finds the share that an accepter names by its owner and its name.

use hawser_core::{
    Problem,
    aws::{AccountId, Region},
    text,
};
use k8s_openapi::jiff::Timestamp;

use super::{
    model::{ACCEPTED, Offer, Offers, PENDING, Record},
    plan::PROPAGATION_WINDOW,
};
use crate::{api::SenderSpec, arn::RamArn};

#[derive(Clone, Debug)]
pub struct Sender {
    pub owner: AccountId,
    pub name: String,
}

impl Sender {
    pub fn parse(spec: &SenderSpec) -> Result<Self, Problem> {
        let invalid = |field, fault| {
            Problem::invalid(
                format!("spec.from.{field}"),
                format!("{fault}. It cannot be edited, so delete the object and create it again"),
            )
        };
        let owner = AccountId::parse(&spec.owner_account_id).map_err(|fault| invalid("ownerAccountID", fault))?;
        let name = text::given(Some(&spec.share_name)).ok_or_else(|| invalid("shareName", "it is empty".to_owned()))?;
        Ok(Self { owner, name: name.to_owned() })
    }

    /// Whether the object stays with the share that it has, so that a namesake which comes later changes nothing.
    pub fn stays_with(&self, offer: &Offer, record: &Record, now: Timestamp) -> bool {
        let is_recent = record.accept_requested_at.is_some_and(|at| now.duration_since(at) < PROPAGATION_WINDOW);
        let is_joining = is_recent && record.first_visible_at.is_none() && offer.has(ACCEPTED) && !offer.is_deleted();
        offer.is_visible()
            || is_joining
            || offer.unknown_state().is_some()
            || (is_open(offer) && offer.name() == Some(&self.name))
    }

    fn among<'a>(
        &self,
        offers: &'a Offers,
        is_alike: fn(&str, &str) -> bool,
    ) -> impl Iterator<Item = (RamArn, &'a Offer)> {
        let alike = offers.iter().filter(move |(_, offer)| offer.name().is_some_and(|its| is_alike(its, &self.name)));
        alike.filter_map(|(arn, offer)| Some((RamArn::share(arn).ok().filter(|arn| arn.owner == self.owner)?, offer)))
    }

    pub fn live_among(&self, offers: &Offers) -> Vec<RamArn> {
        let mut live: Vec<RamArn> =
            self.among(offers, str::eq).filter(|(_, offer)| is_open(offer)).map(|(arn, _)| arn).collect();
        live.sort_by_key(ToString::to_string);
        live
    }

    /// With no live candidate it is the `current` one, or else the last that was offered, so that the object can say what became of it.
    pub fn choose(
        &self,
        offers: &Offers,
        current: Option<&RamArn>,
        account: &AccountId,
        region: &Region,
    ) -> Result<RamArn, Problem> {
        let (Self { owner, .. }, name) = (self, text::quote(&self.name));
        if owner == account {
            let fix = "put it in a namespace that is served with the receiving account's credentials";
            return Err(Problem::terminal(
                "OwnShare",
                format!("spec.from.ownerAccountID: the controller acts as {account} itself; {fix}"),
            ));
        }
        let mut live = self.live_among(offers);
        if live.len() > 1 {
            let arns = text::some_of(&live, " and ");
            let fix = format!(
                "ask account {owner} to rename or delete all but one, or reject the invitations that you do not want"
            );
            return Err(Problem::terminal(
                "AmbiguousShare",
                format!("spec.from: {arns} are all named {name}, so none is accepted; {fix}"),
            ));
        }
        let refused = self.among(offers, str::eq).filter(|(_, offer)| !offer.has(ACCEPTED) && !offer.is_deleted());
        let last = refused
            .filter_map(|(arn, offer)| Some((offer.invitations.first()?.sent, arn)))
            .max_by_key(|(sent, arn)| (*sent, arn.to_string()));
        // Its invitation would be to another name.
        let is_renamed = |arn: &&RamArn| {
            offers.get(arn.as_str()).is_some_and(|offer| offer.has(PENDING) && offer.name() != Some(&self.name))
        };
        live.pop().or(current.filter(|arn| !is_renamed(arn)).cloned()).or(last.map(|(_, arn)| arn)).ok_or_else(|| {
            let near = self
                .among(offers, str::eq_ignore_ascii_case)
                .filter(|(_, offer)| is_open(offer))
                .filter_map(|(_, offer)| offer.name())
                .min();
            let hint = near
                .map(|near| format!(". It offers {}, but letter case counts", text::quote(near)))
                .unwrap_or_default();
            Problem::blocked(
                "NoInvitation",
                format!("waiting for account {owner} to share {name} with {account} in {region}{hint}"),
            )
        })
    }
}

fn is_open(offer: &Offer) -> bool {
    offer.is_visible() || (offer.has(PENDING) && !offer.is_deleted())
}
