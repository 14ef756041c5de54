//! Creates and accepts AWS Resource Access Manager shares.
//!
//! `share` is the owner's side and `accept` the receiver's. `permission` is what receivers may do,
//! and `owned` what it has in common with `share`. `accounts` says as whom each object is served.

mod accept;
mod accounts;
mod ack;
mod api;
mod arn;
mod cloud;
mod controller;
mod doctor;
mod field_export;
mod flags;
mod owned;
mod permission;
mod share;
mod wording;

fn main() -> std::process::ExitCode {
    if std::env::args_os().skip(1).eq([field_export::jq::CHILD_ARGUMENT]) {
        return field_export::jq::child();
    }
    hawser_core::main::<controller::RamController>()
}
