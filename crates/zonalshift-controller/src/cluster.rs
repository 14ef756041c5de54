//! All policies together, against the cluster's Nodes and `NodePool`s.
//!
//! Every mark that is left on an object says that it is ours, so nothing is remembered in order to
//! undo it. Each reconcile works out the marks that are wanted now, and what differs is the plan.
//!
//! - `objects` is what is kept of each kind; `marks` and `fence` are what is written on them.
//! - `policies` is what each policy asks for, and `snapshot` gathers that with the cluster.
//! - `desired` picks the zone and checks the capacity; `plan` turns that into steps.
//! - `workloads` says what becomes of the pods, and `surveys` keeps that up to date during a shift.
//! - `journal` is the little that only this process knows; `patch` sends a step.

mod desired;
mod fence;
mod forecast;
mod journal;
mod marks;
mod objects;
mod patch;
mod plan;
mod policies;
mod reconcile;
mod snapshot;
mod step;
mod surveys;
mod workloads;

pub use desired::{CapacityCheck, EffectivePolicy, Room, RoomState};
pub use fence::allows;
pub use journal::Journal;
pub use marks::{Item, TAINT};
pub use objects::{Node, NodePool, POOL_LABEL, View};
pub use patch::Caches;
pub use plan::{ClusterPlan, PoolReport, ReleaseTimeouts, plan};
pub use policies::{Policy, PolicyState, Record, Role, parse_policy};
pub use reconcile::{Rehearsal, wire};
pub use snapshot::{ClusterSnapshot, SharedState};
pub use surveys::Surveys;
pub use workloads::Readers;
