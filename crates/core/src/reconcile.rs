//! The traits that a controller implements, and the engine that runs them.
//!
//! ```text
//! watch  ─┐            object ─ desired ──┐
//! resync ─┼─ queue ─>                     ├─ plan ─ steps ─ apply ─ status, Events, metrics, requeue
//! timer  ─┘            cloud ─ observed ──┘
//! ```
//!
//! - `managed` and `aggregate` each hold a trait and its lifecycle. Both produce a `plan`.
//! - `workers` takes keys from the `queue`, which a `trigger` or a `resync` fills, and keeps each key's `state`.
//! - `run` is what the two lifecycles share of one reconcile, and `pending_create` is the rule for a lost reply.

mod aggregate;
mod amendment;
mod concurrent;
mod dependent;
mod engine;
#[cfg(test)]
mod fixtures;
mod limiter;
mod managed;
mod pending_create;
mod plan;
mod preview;
mod queue;
mod resync;
mod run;
mod state;
mod trigger;
mod upstream;
mod workers;

pub use aggregate::Aggregate;
pub(crate) use aggregate::AggregateRunner;
pub use amendment::Amendment;
pub use dependent::Dependent;
pub(crate) use engine::{Engine, ReconcileFlags};
use limiter::ScopeLimiter;
pub(crate) use managed::ManagedRunner;
pub use managed::{Context, Goal, Managed, Options, Resync, ResyncMode, StatusStyle};
pub use pending_create::{Clock, Effects};
use plan::needs_any;
pub use plan::{Dependency, NoStep, Plan, Report, Step};
pub(crate) use preview::{Preview, PreviewedStep};
use queue::{Priority, Queue};
pub use resync::{Lister, Resyncs, Subscription};
use run::{Conclusion, Run};
use state::{Attempt, ObjectState, RejectedStep};
pub use trigger::Trigger;
use upstream::NoUpstream;
pub use upstream::Upstream;
pub(crate) use workers::Job;
use workers::Workers;
