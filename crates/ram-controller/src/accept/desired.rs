//! What an accepting object asks for.

use hawser_core::{
    Problem,
    aws::{AccountId, Region},
    controls::Annotations,
};
use serde::Serialize;

use super::siblings::Sibling;
use crate::ack;

#[derive(Clone, Debug, Serialize)]
pub struct Desired {
    pub is_read_only: bool,
    /// Once the share is visible, leaving it is this object's duty, whoever accepted.
    pub adopts: bool,
    /// The same holds in these accounts, where another object has that duty.
    pub inherits_in: Vec<AccountId>,
    /// A digest of the object's `ConfigMap`s.
    #[serde(skip)]
    pub surroundings: String,
}

/// `others` are the other objects that name the same share.
pub fn desired(region: &Region, object: &Annotations, others: &[Sibling]) -> Result<Desired, Problem> {
    ack::check_region(object, region)?;
    let is_read_only = ack::is_read_only(object)?;
    let adopts = ack::adoption_policy(object)?.is_some() && !is_read_only;
    let bound = others.iter().filter(|sibling| sibling.must_leave && !is_read_only);
    Ok(Desired {
        is_read_only,
        adopts,
        inherits_in: bound.filter_map(|sibling| sibling.account.clone()).collect(),
        surroundings: String::new(),
    })
}
