//! Two releases, split by a label.

use super::*;
use crate::support::shards;

#[test]
fn shards_keep_apart_and_hand_an_accelerator_over_without_a_write() {
    scenario(|s| {
        let [one, other] = ["one", "other"].map(|name| s.accelerator(name, &json!({})));
        shards::check_split_and_move([&one, &other], |name| s.shard(shards::selecting(name)), || s.writes());
    });
}
