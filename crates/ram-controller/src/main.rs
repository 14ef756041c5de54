//! Creates and accepts AWS Resource Access Manager shares.
//!
//! There are two state machines. `share` is the owner's side, and `accept` the receiver's.

mod accept;
mod ack;
mod api;
mod arn;
mod cloud;
mod controller;
mod share;

fn main() -> std::process::ExitCode {
    hawser_core::main::<controller::RamController>()
}
