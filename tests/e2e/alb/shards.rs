//! Two releases, split by a label on each IngressClass.

use harness::{Launch, manifests};

use super::stopped;
use crate::support::shards;

#[test]
fn shards_keep_apart_and_hand_a_class_over_without_a_write() {
    stopped(&[], |s| {
        let other = s.class.sibling(&manifests::class("other", &[]));
        let launch = Launch { binary: "alb-ingress-controller", cluster: &s.cluster, cloud: &s.cloud, account: "" };
        let start = |name: &str| {
            shards::start(launch, &shards::selecting(name), |command| {
                command.env("HAWSER_DEBOUNCE", "50ms").envs(s.project.environment())
            })
        };
        shards::check_split_and_move([&s.class, &other], start, || s.writes());
    });
}
