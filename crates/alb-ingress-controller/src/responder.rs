//! The responder answers what STACKIT's load balancer cannot: a redirect, 500, or else 503. It runs in pods of its own.
//!
//! The controller [`publish`]es each load balancer's rules in a ConfigMap, the [`Directory`]. The `server` watches that, and
//! `reply` decides what one request gets.

mod directory;
mod reply;
mod server;

pub use directory::{Directory, Publish, overflow, publish};
pub use server::{Flags, wire};
