//! An accelerator's attributes, which are all about flow logs.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Reply, Request, errors::invalid, names::Kind, state::State};
use crate::input::Text;

#[derive(Clone, Serialize, Deserialize)]
pub struct FlowLogs {
    #[serde(rename = "FlowLogsEnabled")]
    enabled: Option<bool>,
    #[serde(rename = "FlowLogsS3Bucket")]
    bucket: Option<Text<255>>,
    #[serde(rename = "FlowLogsS3Prefix")]
    prefix: Option<Text<255>>,
}

impl Default for FlowLogs {
    fn default() -> Self {
        Self { enabled: Some(false), bucket: None, prefix: None }
    }
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let accelerator = state.accelerator(request.name(Kind::Accelerator)?, request)?;
    Ok(json!({ "AcceleratorAttributes": accelerator.flow_logs }))
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let given: FlowLogs = request.parse()?;
    let has_destination = given.bucket.as_ref().is_some_and(|bucket| !bucket.0.is_empty())
        && given
            .prefix
            .as_ref()
            .is_some_and(|prefix| !prefix.0.is_empty() || !request.settings.aga.refuses_empty_flow_logs_prefix);
    if given.enabled == Some(true) && !has_destination {
        return Err(invalid("FlowLogsS3Bucket and FlowLogsS3Prefix are required to enable flow logs."));
    }
    state.change(request.name(Kind::Accelerator)?, request, |accelerator, _| {
        let old = &accelerator.flow_logs;
        let new = FlowLogs {
            enabled: given.enabled.or(old.enabled),
            bucket: given.bucket.or_else(|| old.bucket.clone()),
            prefix: given.prefix.or_else(|| old.prefix.clone()),
        };
        let stays_enabled = old.enabled == Some(true) && new.enabled == Some(true);
        if !stays_enabled || (new.bucket == old.bucket && new.prefix == old.prefix) {
            accelerator.flow_logs = new;
        } else if request.settings.aga.moving_flow_logs_is_error {
            return Err(invalid("Flow logs must be disabled before their destination can change."));
        }
        Ok(json!({ "AcceleratorAttributes": accelerator.flow_logs }))
    })
}
