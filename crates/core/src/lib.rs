//! What Hawser's controllers share: everything that is not about one cloud API.
//!
//! A binary implements [`Controller`]. It implements [`Managed`] for each kind that has a finalizer,
//! and [`Aggregate`] for work that spans objects. The core supplies the rest, from the command line
//! to the status write. `docs/writing-a-controller.md` is the guide.
//!
//! A module imports only from those below it in this table.
//!
//! | Module | Job |
//! |---|---|
//! | `cli` | The commands: `run`, `plan`, `export`, `doctor`, `release` and `crds` |
//! | `accounts` | Which AWS role serves an object |
//! | `runtime` | The process: flags, wiring, leader election, health and logs |
//! | `reconcile` | The traits, and the engine that runs them |
//! | `aws` | Configuration, roles, ARNs, calls and rate limits |
//! | [`resource`] | What a managed object carries: finalizer, conditions, tags, ownership, record and controls |
//! | `kube` | The client, watches, caches, indexes, Events and patches |
//! | [`cloud`] | Error classes and bounded reads, for any cloud |
//! | [`backoff`], `problem` and the rest | Small values that every layer uses |

#[cfg(feature = "aws")]
pub mod accounts;
#[cfg(feature = "aws")]
pub mod aws;
pub mod backoff;
mod blanks;
mod check;
mod cli;
pub mod cloud;
mod digest;
mod export;
mod kube;
pub mod metrics;
mod parse;
mod problem;
mod reconcile;
pub mod resource;
mod runtime;
pub mod text;

pub use self::{
    blanks::without_blanks,
    check::{Check, CheckResult},
    cli::{Controller, Kind, UpstreamController, files, main, print, print_plan},
    digest::digest,
    export::{Draft, ExportRequest, Exportable},
    kube::{
        Access, Cache, Edit, Event, Filter, GATEWAY_GROUP, Index, Key, Object, Presence, ReferenceGrant, Review,
        Reviewer, Stored, check_fields, decoded,
    },
    parse::{Switch, check_name, parse_duration, parse_pairs, parse_switch, parse_url},
    problem::{Cause, ErrorClass, FieldErrors, Next, Outcome, Problem, Ready},
    reconcile::{
        Aggregate, Amendment, Clock, Context, Dependency, Dependent, Effects, Goal, Lister, Managed, NoStep, Options,
        Plan, Report, Resync, ResyncMode, Resyncs, StatusStyle, Step, Subscription, Trigger, Upstream,
    },
    resource::{
        child::{Child, ChildEdit},
        cluster::ClusterIdentity,
        conditions, controls,
        ignored::{self, IgnoredFields},
        record, tags,
    },
    runtime::{App, Printout, Settings, StepDown},
};
