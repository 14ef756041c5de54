//! What a handler knows about its call.

use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Rest, errors::invalid};
use crate::{
    paging::Cursor,
    settings::Settings,
    wire::{self, Caller, Error},
    world::Millis,
};

pub struct Request<'a> {
    pub input: &'a Value,
    pub rest: &'a Rest,
    /// The path under the region.
    pub segments: Vec<&'a str>,
    pub caller: &'a Caller,
    pub now: Millis,
    pub settings: &'a Settings,
}

impl Request<'_> {
    /// The name or id of the resource in the path.
    pub fn name(&self) -> &str {
        self.segments.get(1).copied().unwrap_or_default()
    }

    pub fn pool_name(&self) -> &str {
        self.segments.get(3).copied().unwrap_or_default()
    }

    /// As in protobuf's JSON, a null is an absent field.
    pub fn body<T: DeserializeOwned>(&self, read_only: &[&str]) -> Result<T, Error> {
        let Value::Object(mut fields) = wire::without_nulls(self.input.clone()) else {
            return Err(invalid("the body is not a JSON object"));
        };
        for name in read_only {
            if fields.remove(*name).is_some() && !self.settings.stackit.ignores_read_only_fields {
                return Err(invalid(format!("{name}: the field is read-only")));
            }
        }
        serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| invalid(error.to_string()))
    }

    pub fn cursor(&self) -> Result<Cursor, Error> {
        Cursor::at(self.parameter("pageId").as_deref(), self.settings, self.now)
            .ok_or_else(|| invalid("pageId: not a page of this listing"))
    }

    pub fn page<K: Hash, T>(&self, items: impl IntoIterator<Item = (K, T)>) -> Result<(Vec<T>, Option<String>), Error> {
        let asked = match self.parameter("pageSize").map(|size| size.parse().ok()) {
            None => None,
            Some(size @ Some(1..=1000)) => size,
            Some(_) => return Err(invalid("pageSize: must be from 1 to 1000")),
        };
        Ok(self.cursor()?.page(self.settings, asked, items))
    }

    fn parameter(&self, name: &str) -> Option<String> {
        let query = wire::form(self.rest.uri.query()?);
        query.get(name)?.as_str().filter(|value| !value.is_empty()).map(str::to_owned)
    }
}
