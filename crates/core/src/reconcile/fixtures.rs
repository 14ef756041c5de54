//! What the engine's tests share.

use clap::{Args, FromArgMatches};

use super::ReconcileFlags;

pub fn flags(flags: &[&str]) -> ReconcileFlags {
    let command = ReconcileFlags::augment_args(clap::Command::new("test").no_binary_name(true));
    ReconcileFlags::from_arg_matches(&command.try_get_matches_from(flags).unwrap()).unwrap()
}
