//! Starts etcd, kube-apiserver, cloudsim and controllers on loopback, for the tests and for xtask.
//!
//! It knows the controllers only as binaries, and speaks plain HTTP and JSON to the rest.

mod activity;
mod api;
mod cloud;
mod cluster;
mod controller;
mod etcd;
pub mod gateway;
pub mod json;
pub mod karpenter;
pub mod manifests;
pub mod paths;
pub mod pki;
mod process;
mod release;
pub mod stackit;
pub mod wait;

pub use activity::ActivityMetrics;
pub use api::{Api, Refusal};
pub use cloud::{Call, Cloud, REGION};
pub use cluster::Cluster;
pub use controller::{Controller, Launch};
pub use process::{Process, Scratch, output_of, sealed};
pub use release::{NAMESPACE, Release};
