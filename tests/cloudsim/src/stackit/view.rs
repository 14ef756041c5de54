//! How resources look in replies.

use serde_json::{Value, json};

use super::{
    request::Request,
    state::{Balancer, Status},
};
use crate::settings::StackitSettings;

/// Lists whose order means nothing.
const SETS: [&str; 5] = ["targets", "certificateIds", "headers", "queryParameters", "allowedSourceRanges"];

pub fn load_balancer(balancer: &Balancer, request: &Request<'_>) -> Value {
    let settings = &request.settings.stackit;
    let mut shown = (*balancer.wanted).clone();
    shown.region.clone_from(&request.caller.region);
    balancer.external_address().clone_into(&mut shown.external_address);
    for setting in shown.future_settings() {
        *setting = settings.future_fields.then(|| setting.take().unwrap_or_else(|| json!("default")));
    }
    shown.labels.extend(settings.adds_own_label.then(|| ("stackit-managed".to_owned(), "true".to_owned())));
    if settings.echoes_default_health_check {
        for pool in &mut shown.target_pools {
            pool.active_health_check = Some(pool.health_check());
        }
    }

    let status = match balancer.status() {
        Status::Pending => "STATUS_PENDING",
        Status::Ready => "STATUS_READY",
        Status::Error => "STATUS_ERROR",
        Status::Terminating => "STATUS_TERMINATING",
    };
    let failure = balancer.failure.iter().filter(|_| balancer.status() == Status::Error);
    let errors = failure.map(|(kind, description)| json!({ "type": kind, "description": description })).collect();
    let group = |id: &str, role: &str| json!({ "id": id, "name": format!("loadbalancer/{}/{role}", shown.name) });
    let [own_group, target_group] = &balancer.security_groups;
    let read_only = [
        ("status", json!(status)),
        ("errors", errors),
        ("privateAddress", json!(balancer.private_address)),
        ("loadBalancerSecurityGroup", group(own_group, "frontend")),
        ("targetSecurityGroup", group(target_group, "backend")),
    ];
    let mut output = json!(shown);
    if let Some(fields) = output.as_object_mut() {
        fields.extend(read_only.map(|(name, value)| (name.to_owned(), value)));
    }
    output
}

/// Without empty fields, and with sets shuffled.
pub fn as_sent(value: Value, settings: &StackitSettings) -> Value {
    let is_omitted = |name: &str, value: &Value| match value {
        Value::Null => true,
        Value::Bool(value) => !value && settings.omits_false,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty() && settings.omits_empty_lists,
        Value::Object(fields) => fields.is_empty() && name == "labels",
        Value::Number(_) => false,
    };
    let field = |(name, mut value): (String, Value)| {
        if let Some(items) = value.as_array_mut().filter(|_| SETS.contains(&name.as_str())) {
            fastrand::shuffle(items);
        }
        let is_verbatim = name == "labels" || name == "futureSetting";
        (name, if is_verbatim { value } else { as_sent(value, settings) })
    };
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(name, value)| !is_omitted(name, value)).map(field).collect()
        }
        Value::Array(items) => items.into_iter().map(|item| as_sent(item, settings)).collect(),
        other => other,
    }
}
