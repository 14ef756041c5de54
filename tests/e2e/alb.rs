//! alb-ingress-controller, with real requests through the simulated load balancer.
//!
//! A test named `report_…` replays a public bug report, and one named `fault_…` a fault of STACKIT's own controller.

mod addresses;
mod authentication;
mod certificates;
mod challenges;
mod conformance;
mod gateway;
mod lifecycle;
mod nginx;
mod node_ports;
mod nodes;
mod openapi;
mod partial;
mod pool;
mod redirects;
mod routing;
mod safety;
mod scenario;
mod shards;
mod takeover;
mod tenants;

use scenario::{Scenario, scenario, scenario_with, stopped};
