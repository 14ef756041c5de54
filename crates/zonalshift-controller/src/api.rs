//! The custom resources. Their comments are the descriptions in the CRDs.

#![expect(clippy::doc_markdown, reason = "kubectl explain does not render Markdown")]

mod autoshift;
mod policy;
mod shift;

pub use autoshift::{
    DeletionPolicy, LastPracticeRun, PracticeRun, ZonalAutoshift, ZonalAutoshiftSpec, ZonalAutoshiftStatus,
};
use hawser_core::conditions::CommonStatus;
pub use policy::{
    NodeCounts, NodePoolRules, NodeRules, PauseDisruption, PendingPods, PolicyPhase, PoolState, PoolStatus, Safety,
    ShiftStatus, ShiftType, SourceStatus, ZonalShiftPolicy, ZonalShiftPolicySpec, ZonalShiftPolicyStatus,
};
pub use shift::{ShiftPhase, Target, TargetKind, TargetStatus, ZonalShift, ZonalShiftSpec, ZonalShiftStatus};

pub const FINALIZER: &str = "zonalshift.hawser.dev/finalizer";

fn yes() -> bool {
    true
}
