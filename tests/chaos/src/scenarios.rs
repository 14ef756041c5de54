//! One scenario for each kind, and for each other way to write one.

mod aga;
mod alb;
mod binding;
mod export;
mod following;
mod gateway;
mod ram;
mod resource_refs;
mod zonalshift;

use harness::json::{items, text};
use serde_json::Value;

use crate::{oracle::FOREIGN, scenario::ScenarioSpec};

/// Each controller's first scenario also gets the cases that are too slow to repeat.
pub const SPECS: [&ScenarioSpec; 14] = [
    &ram::SHARE,
    &ram::ACCEPTER,
    &ram::SENDER,
    &resource_refs::REFS,
    &ram::PERMISSION,
    &export::EXPORT,
    &aga::ACCELERATOR,
    &binding::BINDING,
    &following::SHIFTED,
    &following::SHIFTING,
    &zonalshift::SHIFT,
    &zonalshift::AUTOSHIFT,
    &alb::CLASS,
    &gateway::GATEWAY,
];

/// The name of a resource, by the object that it says it is for. One that names none is foreign.
fn name_for(kind: &str, owner: &str) -> String {
    if owner.is_empty() { format!("{FOREIGN} {kind}") } else { format!("{kind} {owner}") }
}

fn words<'a>(value: &'a Value, pointer: &str) -> impl Iterator<Item = &'a str> {
    items(value, pointer).iter().map(|item| text(item, ""))
}
