//! What an accepting object asks for.

use hawser_core::{Problem, controls::Annotations};
use serde::Serialize;

use super::claims::Claim;
use crate::{ack, arn::ShareArn};

#[derive(Clone, Debug, Serialize)]
pub struct Desired {
    pub is_read_only: bool,
    /// Once the share is visible, leaving it is this object's duty, whoever accepted.
    pub adopts: bool,
}

/// `others` are the other objects that name the same share.
pub fn desired(
    share: &ShareArn,
    object: &Annotations,
    namespace: &Annotations,
    others: &[Claim],
) -> Result<Desired, Problem> {
    ack::check_region(object, &share.region)?;
    ack::check_namespace(namespace)?;
    let is_read_only = ack::is_read_only(object)?;
    let adopts = ack::is_adopting(object)? || others.iter().any(|claim| claim.must_leave);
    Ok(Desired { is_read_only, adopts: adopts && !is_read_only })
}
