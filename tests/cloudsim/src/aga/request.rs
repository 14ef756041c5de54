//! One call's input, and the circumstances in which it is answered.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Reply,
    errors::{error, invalid},
    names::{Kind, Name},
};
use crate::{
    input::{self, Within},
    inventory::Inventory,
    paging::Cursor,
    settings::Settings,
    wire::{Caller, Error},
    world::Millis,
};

pub struct Request<'a> {
    pub operation: &'static str,
    pub input: &'a Value,
    pub caller: &'a Caller,
    pub now: Millis,
    pub settings: &'a Settings,
    pub inventory: &'a Inventory,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Paging {
    max_results: Option<Within<1, 100>>,
    next_token: Option<String>,
}

impl<'a> Request<'a> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        input::parse(self.input, invalid)
    }

    pub fn required(&self, field: &str) -> Result<&'a str, Error> {
        let text = self.input.get(field).and_then(Value::as_str);
        text.filter(|text| (1..=255).contains(&text.chars().count()))
            .ok_or_else(|| invalid(format!("{field} is required, and takes at most 255 characters.")))
    }

    /// The ARN in the field that is named after its kind.
    pub fn name(&self, kind: Kind) -> Result<Name<'a>, Error> {
        Name::of_kind(self.required(&format!("{kind:?}Arn"))?, kind)
    }

    pub fn denied(&self, arn: &str) -> Error {
        let Self { operation, caller: Caller { account, .. }, .. } = self;
        error("AccessDenied", format!("{account} is not authorized to perform globalaccelerator:{operation} on {arn}."))
    }

    /// One page of `items`, each of which comes with its serial number. Only the page is rendered.
    pub fn page<T>(&self, field: &str, items: impl Iterator<Item = (u64, T)>, render: impl Fn(T) -> Value) -> Reply {
        let paging: Paging = self.parse()?;
        let cursor = Cursor::at(paging.next_token.as_deref(), self.settings, self.now)
            .ok_or_else(|| error("InvalidNextToken", "The NextToken is not valid."))?;
        let asked = paging.max_results.map(|size| size.0.into());
        let (page, next) = if self.settings.aga.shuffles_accelerator_lists {
            cursor.page(self.settings, asked, items)
        } else {
            cursor.page_in_order(self.settings, asked, items)
        };
        Ok(json!({ field: page.into_iter().map(render).collect::<Value>(), "NextToken": next }))
    }
}

pub fn shuffled<T>(settings: &Settings, items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    if settings.aga.shuffles_accelerator_lists {
        fastrand::shuffle(&mut items);
    }
    items
}
