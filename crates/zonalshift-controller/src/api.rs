//! The custom resources. Their comments are the descriptions in the CRDs.

#![expect(clippy::doc_markdown, reason = "kubectl explain does not render Markdown")]

mod autoshift;
mod policy;
mod shift;

pub use autoshift::{DeletionPolicy, PracticeRun, ZonalAutoshift, ZonalAutoshiftSpec, ZonalAutoshiftStatus};
use hawser_core::conditions::Condition;
pub use policy::{
    NodeCounts, NodePoolRules, NodeRules, PauseDisruption, PolicyPhase, PoolState, PoolStatus, Safety, ShiftStatus,
    ShiftType, SourceStatus, ZonalShiftPolicy, ZonalShiftPolicySpec, ZonalShiftPolicyStatus,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use shift::{ShiftPhase, ZonalShift, ZonalShiftSpec, ZonalShiftStatus};

pub const FINALIZER: &str = "zonalshift.hawser.dev/finalizer";

// The part of status that the core writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommonStatus {
    /// Ready, Reconciling, Stalled and Paused, and the kind's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The generation of the object that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

fn yes() -> bool {
    true
}
