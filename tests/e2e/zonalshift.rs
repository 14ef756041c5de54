//! zonalshift-controller.

mod autoshifts;
mod command_line;
mod following;
mod gitops;
mod harms;
mod outages;
mod partial;
mod pools;
mod practice;
mod rehearsal;
mod scenario;
mod scheduler;
mod shifting;
mod shifts;
mod targets;

pub use scenario::{Scenario, own_scenario, scenario, scenario_with};

pub const ACCOUNT: &str = "111122223333";
pub const CLUSTER: &str = "arn:aws:eks:us-east-1:111122223333:cluster/shop";
pub const NLB: &str = "arn:aws:elasticloadbalancing:us-east-1:111122223333:loadbalancer/net/edge/0a1b2c3d4e5f6a7b";

/// The ids of `us-east-1a` and `us-east-1b`.
pub const A: &str = "use1-az4";
pub const B: &str = "use1-az6";

pub const ZONE: &str = "topology.kubernetes.io/zone";

pub const POLICY: &str = "ZonalShiftPolicy";
pub const SHIFT: &str = "ZonalShift";
pub const AUTOSHIFT: &str = "ZonalAutoshift";

pub const NONE: [&str; 0] = [];
