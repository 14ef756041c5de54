//! The ARNs of Global Accelerator's resources. A child's extends its parent's.

use super::errors::{error, invalid};
use crate::{arn::Arn, wire::Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Accelerator,
    Listener,
    EndpointGroup,
    Attachment,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub arn: &'a str,
    pub kind: Kind,
    pub account: &'a str,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let arn = Arn::parse(text).filter(|arn| arn.service == super::SERVICE && arn.region.is_empty())?;
        let segments: Vec<&str> = arn.resource.split('/').collect();
        let kind = match segments[..] {
            ["accelerator", _] => Kind::Accelerator,
            ["accelerator", _, "listener", _] => Kind::Listener,
            ["accelerator", _, "listener", _, "endpoint-group", _] => Kind::EndpointGroup,
            ["attachment", _] => Kind::Attachment,
            _ => return None,
        };
        (!segments.contains(&"")).then_some(Self { arn: text, kind, account: arn.account })
    }

    pub fn of_kind(text: &'a str, kind: Kind) -> Result<Self, Error> {
        let name = Self::parse(text).filter(|name| name.kind == kind);
        name.ok_or_else(|| invalid(format!("{text} is not a valid {kind:?} ARN.")))
    }

    pub fn accelerator(self) -> &'a str {
        self.before("/listener/")
    }

    pub fn listener(self) -> &'a str {
        self.before("/endpoint-group/")
    }

    pub fn not_found(self) -> Error {
        error(&format!("{:?}NotFound", self.kind), format!("{} does not exist.", self.arn))
    }

    fn before(self, separator: &str) -> &'a str {
        self.arn.split_once(separator).map_or(self.arn, |(parent, _)| parent)
    }
}

pub fn new_arn(account: &str, kind: &str) -> String {
    format!("arn:aws:globalaccelerator::{account}:{kind}/{}", crate::ids::uuid())
}
