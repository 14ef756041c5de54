//! One call's input, and the circumstances in which it is answered.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{ForcedState, names};
use crate::{
    organizations::Organizations,
    settings::Settings,
    wire::{Caller, Error},
    world::Millis,
};

pub struct Request<'a> {
    pub input: &'a Value,
    pub caller: &'a Caller,
    pub now: Millis,
    pub settings: &'a Settings,
    pub organizations: &'a Organizations,
    pub forced: &'a BTreeMap<String, ForcedState>,
}

impl<'a> Request<'a> {
    pub fn text(&self, field: &str) -> Option<&'a str> {
        self.input.get(field)?.as_str()
    }

    pub fn required(&self, field: &str) -> Result<&'a str, Error> {
        let missing = || Error::new("MissingRequiredParameter", format!("{field} is required"));
        self.text(field).filter(|text| !text.is_empty()).ok_or_else(missing)
    }

    pub fn flag(&self, field: &str) -> Option<bool> {
        self.input.get(field)?.as_bool()
    }

    /// In a query string, a number is text.
    pub fn number(&self, field: &str) -> Option<u64> {
        let value = self.input.get(field)?;
        value.as_u64().or_else(|| value.as_str()?.parse().ok())
    }

    pub fn items(&self, field: &str) -> &'a [Value] {
        self.input.get(field).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn list(&self, field: &str) -> Vec<&'a str> {
        self.items(field).iter().filter_map(Value::as_str).collect()
    }

    /// Whether `value` passes the optional filter in `field`.
    pub fn admits(&self, field: &str, value: &str) -> bool {
        self.text(field).is_none_or(|wanted| wanted == value)
    }

    /// The same for a resource type, whose letter case does not count.
    pub fn admits_type(&self, resource_type: &str) -> bool {
        self.text("resourceType").is_none_or(|wanted| wanted.eq_ignore_ascii_case(resource_type))
    }

    /// The share ARNs that the call is limited to. None means no limit.
    pub fn share_filter(&self) -> Result<Vec<&'a str>, Error> {
        self.list("resourceShareArns").into_iter().map(|arn| names::ram_arn(arn, "resource-share")).collect()
    }

    pub fn has_passed(&self, moment: Millis, delay_ms: u32) -> bool {
        self.now >= moment + Millis::from(delay_ms)
    }

    pub fn has_settled(&self, moment: Millis) -> bool {
        self.has_passed(moment, self.settings.settle_ms)
    }

    pub fn arn(&self, resource: &str) -> String {
        format!("arn:aws:ram:{}:{}:{resource}", self.caller.region, self.caller.account)
    }
}
