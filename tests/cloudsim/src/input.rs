//! A JSON input, read into types that carry the API model's limits.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::wire::{self, Error};

/// Null if the body is not JSON.
pub fn from_body(body: &[u8]) -> Value {
    if body.is_empty() { json!({}) } else { serde_json::from_slice(body).unwrap_or_default() }
}

/// As at AWS, a null is an absent field and an unknown field is ignored.
pub fn parse<T: DeserializeOwned>(input: &Value, invalid: impl FnOnce(String) -> Error) -> Result<T, Error> {
    if !input.is_object() {
        return Err(Error::bad_request("SerializationException", "The body is not a JSON object."));
    }
    serde_path_to_error::deserialize(wire::without_nulls(input.clone())).map_err(|error| invalid(error.to_string()))
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Within<const MIN: u16, const MAX: u16>(pub u16);

impl<const MIN: u16, const MAX: u16> TryFrom<i64> for Within<MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let within = u16::try_from(number).ok().filter(|number| (MIN..=MAX).contains(number));
        within.map(Self).ok_or_else(|| format!("{number} is not from {MIN} to {MAX}"))
    }
}

pub type Port = Within<1, 65535>;

/// Text of at most `MAX` characters.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text<const MAX: usize>(pub String);

impl<const MAX: usize> TryFrom<String> for Text<MAX> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.chars().count() <= MAX { Ok(Self(text)) } else { Err(format!("is longer than {MAX} characters")) }
    }
}
