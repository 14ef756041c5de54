//! Gateway API's conditions, wherever in a status they stand.

use hawser_core::conditions::{Condition, Truth, merge};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::desired::gateway::Fault;

pub const ACCEPTED: &str = "Accepted";
pub const PROGRAMMED: &str = "Programmed";
pub const RESOLVED_REFS: &str = "ResolvedRefs";

/// True, with its type as the reason, unless there is a fault.
pub fn unless(type_: &str, fault: Option<&Fault>, message: &str) -> Condition {
    match fault {
        Some(fault) => Condition::new(type_, Truth::False, fault.reason, &fault.message),
        None => Condition::new(type_, Truth::True, type_, message),
    }
}

pub fn stored(holder: &Value) -> Vec<Condition> {
    holder.get("conditions").and_then(|list| Vec::deserialize(list).ok()).unwrap_or_default()
}

/// The list to store in `holder`. One that is true only while something is wrong goes when it is not `wanted`.
pub fn merged(holder: &Value, wanted: Vec<Condition>, generation: Option<i64>, now: Timestamp) -> Vec<Condition> {
    merge(&stored(holder), wanted, &["PartiallyInvalid"], generation, now)
}

pub fn entries<'a>(status: &'a Value, list: &str) -> &'a [Value] {
    status.get(list).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
