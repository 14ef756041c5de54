//! Turns Ingresses and Gateway API into STACKIT Application Load Balancers: one for each class, and one for each Gateway.
//!
//! `desired` reads a class and its Ingresses, or a Gateway and its routes, into a `spec`. `decide` makes a plan of that,
//! and `status` reports back to them. The other modules take neither:
//! `routing` admits routes, `plan` compares the spec with the live load
//! balancer, and `cloud` carries the plan out through the `stackit` client.
//! `node_ports` lets it reach Services that have none, `responder` redirects, and `migration` is `plan --from-class`.

mod api;
mod chain;
mod cloud;
mod config;
mod controller;
mod decide;
mod desired;
#[cfg(test)]
mod fixtures;
mod migration;
mod model;
mod names;
mod node_ports;
mod owner;
mod plan;
mod predecessor;
mod reconcile;

mod responder;
mod review;
mod routing;
mod spec;
mod stackit;
mod status;

fn main() -> std::process::ExitCode {
    hawser_core::main::<controller::AlbController>()
}
