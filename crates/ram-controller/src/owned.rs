//! What shares and permissions have in common: each is made, adopted, taken over or only watched
//! by one object, and nothing is written until the evidence says which.

mod context;
mod export;
mod management;
mod ownership;
mod record;

pub use context::{Evidence, Lookup, OwnedKind, OwnedResourceContext, conditions, plan_input};
pub use export::Exporter;
use hawser_core::{
    aws::{AccountId, Region},
    tags::Tags,
};
pub use management::{ManagementPolicy, Target};
pub use ownership::{PlanInput, Shown};
pub use record::{Origin, Record, fail_create};
use serde::{Serialize, de::DeserializeOwned};

use crate::arn::RamArn;

/// A share or a permission, as it was read.
pub trait Resource: Clone {
    /// What its record holds beside the common part.
    type Notes: Clone + Default + PartialEq + Serialize + DeserializeOwned;
    /// What else was read along with it.
    type Context;

    const NOUN: &str;

    fn parse_arn(value: &str) -> Result<RamArn, String>;
    fn arn(&self) -> &RamArn;
    fn tags(&self) -> &Tags;
    fn state(&self) -> &str;
    /// Whether it was read in full, and can be changed.
    fn is_active(&self) -> bool;

    fn is_deleted(&self) -> bool {
        self.state() == "DELETED"
    }
}

#[derive(Clone, Debug)]
pub struct Observed<R: Resource> {
    /// The account that the controller acts as.
    pub account: AccountId,
    pub region: Region,
    pub found: Found<R>,
    pub context: R::Context,
}

#[derive(Clone, Debug)]
pub enum Found<R> {
    Nothing,
    /// The recorded one, even if it is deleted, unless a live one has this object's tags. Else the
    /// one that the object names.
    One(Box<R>),
    /// Live ones that all have this object's tags.
    Several(Vec<RamArn>),
    /// Live ones that all have the name to adopt.
    Namesakes(Vec<RamArn>),
}

impl<R: Resource> Found<R> {
    /// The one that is not deleted. More than one are `ambiguous`.
    pub fn among(candidates: impl IntoIterator<Item = R>, ambiguous: fn(Vec<RamArn>) -> Self) -> Self {
        let mut live: Vec<R> = candidates.into_iter().filter(|candidate| !candidate.is_deleted()).collect();
        if live.len() > 1 {
            live.sort_by(|one, other| one.arn().as_str().cmp(other.arn().as_str()));
            return ambiguous(live.iter().map(|one| one.arn().clone()).collect());
        }
        live.pop().into()
    }
}

impl<R> From<Option<R>> for Found<R> {
    fn from(found: Option<R>) -> Self {
        found.map_or(Self::Nothing, |found| Self::One(Box::new(found)))
    }
}
