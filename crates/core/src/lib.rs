//! What Hawser's controllers share: all that is not about one cloud API.
//!
//! A controller implements [`Controller`] to say what it watches, and one [`Reconciler`] for each
//! thing it manages. The core supplies the rest, from the command line to the status write:
//!
//! ```text
//! watch ─┐            object ─ desired ──┐
//! sweep ─┼─ queue ─>                     ├─ plan ─ steps ─ apply ─ exit
//! timer ─┘            cloud ─ observed ──┘
//! ```

mod access;
mod app;
#[cfg(feature = "aws")]
pub mod aws;
pub mod backoff;
mod command;
pub mod conditions;
pub mod controls;
pub mod crd;
mod digest;
mod endpoints;
mod events;
pub mod files;
pub mod format;
pub mod identity;
mod kubernetes;
mod lease;
mod lifecycle;
mod logging;
pub mod merge_patch;
pub mod metrics;
mod problem;
mod queue;
pub mod reads;
mod resource;
mod settings;
mod sweep;
pub mod tags;
pub mod text;
mod watch;

pub use access::Access;
pub use app::{App, Controller, Peer, StepDown};
pub use command::{Finding, Printout, main};
pub use digest::digest;
pub use events::{Byline, Notice};
pub use kubernetes::CallError as KubernetesError;
pub use lifecycle::{Amendment, Dependent, Effects, Plan, Reconciler, Step, Subject, Waker};
pub use problem::{Findings, Next, Outcome, Problem, Ready};
pub use settings::{Settings, Switch, check_name, parse_duration, parse_switch, parse_url};
pub use sweep::{Lister, NoSweep, Snapshot, Sweep, Sweeps};
pub use watch::{Cache, Edit, Key, Object, Presence, Revisions, Stored, decoded};
