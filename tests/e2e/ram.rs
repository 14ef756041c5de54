//! ram-controller.

mod accepting;
mod accounts;
mod adoption;
mod associations;
mod authoring;
mod clusters;
mod console;
mod examples;
mod exports;
mod flags;
mod leaving;
mod partial;
mod permissions;
mod resource_refs;
mod safety;
mod scale;
mod scenario;
mod schema;
mod senders;
mod sharing;
mod sparse;
mod takeover;

pub use scenario::{Scenario, arn_of, scenario, scenario_in, sparse_scenario};

pub const OWNER: &str = crate::support::ACCOUNT;
pub const RECEIVER: &str = "222222222222";
pub const THIRD: &str = "333333333333";

pub const LIST: &str = "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0a1";
pub const OTHER_LIST: &str = "arn:aws:ec2:eu-west-1:111111111111:prefix-list/pl-0b2";
/// Of a type that takes customer managed permissions.
pub const POOL: &str = "arn:aws:ec2::111111111111:ipam-pool/ipam-pool-0a1";
pub const UNKNOWN_SHARE: &str =
    "arn:aws:ram:eu-west-1:111111111111:resource-share/00000000-0000-4000-8000-000000000001";

pub const SHARE: &str = "ResourceShare";
pub const ACCEPTER: &str = "ResourceShareAccepter";
pub const PERMISSION: &str = "Permission";
pub const EXPORT: &str = "FieldExport";

/// Runs each named function as two tests, one for each kind that can accept a share.
macro_rules! for_both_kinds {
    ($($test:ident),+ $(,)?) => {
        mod as_accepter {
            $(#[test] fn $test() { $crate::ram::scenario(|s| super::$test(s, $crate::ram::ACCEPTER)); })+
        }
        mod as_share {
            $(#[test] fn $test() { $crate::ram::scenario(|s| super::$test(s, $crate::ram::SHARE)); })+
        }
    };
}
pub(crate) use for_both_kinds;
