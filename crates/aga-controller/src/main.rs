//! Puts AWS Global Accelerator in front of Services, Ingresses and Gateways.
//!
//! An accelerator's addresses cannot be had back, and its endpoints carry live traffic. So it is
//! never replaced, and nothing is taken out of it on a doubt.

mod api;
mod cloud;
mod context;
mod controller;
mod desired;
mod drain;
mod export;
mod fields;
mod flags;
mod health;
mod manifest;
mod marks;
mod model;
mod ownership;
mod plan;
mod ports;
mod reconcile;
mod sources;
mod status;
mod step;
mod upstream;

fn main() -> std::process::ExitCode {
    hawser_core::main::<controller::AgaController>()
}
