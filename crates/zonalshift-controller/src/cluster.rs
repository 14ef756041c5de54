//! All policies together, against the cluster's Nodes and `NodePool`s.
//!
//! Every mark that is left on an object says that it is ours, so nothing is remembered in order to
//! undo it. Each pass works out the marks that are wanted now, and what differs is the plan.
//!
//! - `objects` is what is kept of each kind; `marks` and `fence` are what is written on them.
//! - `desired` picks the zone and applies the rails; `plan` turns that into steps.
//! - `journal` is the little that only this process knows; `patch` sends a step.

mod desired;
mod fence;
mod forecast;
mod journal;
mod marks;
mod objects;
mod patch;
mod plan;
mod reconcile;
mod step;

pub use desired::{Rail, Stance};
pub use journal::Journal;
pub use marks::Item;
pub use objects::{Node, NodePool, View};
pub use patch::Caches;
pub use plan::{Course, Patience, PoolReport, plan};
pub use reconcile::wire;
