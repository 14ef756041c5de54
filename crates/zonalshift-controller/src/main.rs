//! Keeps a cluster out of an Availability Zone that AWS has shifted away from.
//!
//! `shift` and `autoshift` write to ARC. `policy` reads it, and stores what each policy wants.
//! `cluster` takes all policies together, and is the only writer of Nodes and `NodePool`s.
//!
//! ```text
//! ARC ─ polls ─┬─ snapshot ─┬─ policy  ─> status, Events
//! watches ─────┘            └─ cluster ─> Node and NodePool patches
//! ```

mod amount;
mod api;
mod arn;
mod autoshift;
mod cloud;
mod cluster;
mod command;
mod controller;
mod policy;
mod polls;
mod selector;
mod shift;

mod zone;

fn main() -> std::process::ExitCode {
    hawser_core::main::<controller::ZonalShiftController>()
}
