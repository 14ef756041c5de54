//! One call's input, and the circumstances in which it is answered.

use std::{collections::BTreeSet, hash::Hash};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Reply, errors::invalid};
use crate::{
    arn::Arn,
    codes, input,
    paging::Cursor,
    settings::Settings,
    wire::{Caller, Error},
    world::Millis,
};

pub struct Request<'a> {
    pub input: &'a Value,
    pub caller: &'a Caller,
    pub now: Millis,
    pub settings: &'a Settings,
    pub red_alarms: &'a BTreeSet<String>,
}

impl<'a> Request<'a> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        input::parse(self.input, |problem| codes::ZONAL_SHIFT.invalid(problem))
    }

    pub fn text(&self, field: &str) -> Option<&'a str> {
        self.input.get(field)?.as_str()
    }

    pub fn required(&self, field: &str) -> Result<&'a str, Error> {
        self.text(field).ok_or_else(|| invalid("MissingValue", format!("{field} is required.")))
    }

    pub fn resource_arn(&self) -> Result<&'a str, Error> {
        let text = self.required("resourceIdentifier")?;
        let is_valid = text.len() <= 1024 && Arn::parse(text).is_some();
        if is_valid { Ok(text) } else { Err(invalid("InvalidResourceIdentifier", format!("{text} is not an ARN."))) }
    }

    /// The value of an enumeration, if one is given.
    pub fn status(&self, field: &str, known: &[&str]) -> Result<Option<&'a str>, Error> {
        match self.text(field) {
            Some(status) if !known.contains(&status) => {
                Err(invalid("InvalidStatus", format!("{field} must be one of {}.", known.join(", "))))
            }
            status => Ok(status),
        }
    }

    /// A list that the model lets the service leave out when it is empty.
    pub fn optional<T>(&self, list: Vec<T>) -> Option<Vec<T>> {
        Some(list).filter(|list| !list.is_empty() || !self.settings.zonal_shift.omits_optional_shift_fields)
    }

    pub fn page<K: Hash>(&self, items: impl IntoIterator<Item = (K, Value)>) -> Result<Page, Error> {
        let asked = match self.text("maxResults").map(|size| size.parse().ok()) {
            None => None,
            Some(size @ Some(1..=100)) => size,
            Some(_) => return Err(codes::ZONAL_SHIFT.invalid("maxResults must be from 1 to 100.")),
        };
        let cursor = Cursor::at(self.text("nextToken"), self.settings, self.now);
        Ok(cursor.ok_or_else(|| invalid("InvalidToken", "nextToken is not valid."))?.page(self.settings, asked, items))
    }

    pub fn page_of_optional_items<K: Hash>(&self, items: impl IntoIterator<Item = (K, Value)>) -> Reply {
        let (items, next) = self.page(items)?;
        Ok(json!({ "items": self.optional(items), "nextToken": next }))
    }
}

type Page = (Vec<Value>, Option<String>);
