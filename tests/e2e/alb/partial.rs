//! Relists and warnings hold up no route.

use harness::manifests;
use serde_json::json;

use super::scenario;
use crate::support::{metric, until, until_some};

#[test]
fn a_relist_reads_no_secret_again() {
    scenario(|s| {
        s.secret("web/tls", &s.issue("shop.test"));
        s.serve("web/shop", &["shop.test / shop", "tls tls"]);
        s.expect("https://shop.test/", "shop");
        s.settle();
        s.run(&["--relist-interval=200ms"]);
        s.resync();
        let reads =
            || s.cluster.controller_secret_reads().unwrap().iter().filter(|uri| uri.contains("/secrets/tls")).count();
        let before = reads();
        s.resync();
        assert_eq!(reads(), before);
    });
}

#[test]
fn warnings_that_overflow_the_queue_are_sent_later() {
    scenario(|s| {
        s.running = None;
        let faulty = |nth| {
            let mut ingress = manifests::ingress(&format!("web/faulty-{nth}"), &[&format!("shop.test /{nth} missing")]);
            ingress["metadata"]["annotations"] =
                (0..9).map(|key| (format!("alb.stackit.cloud/unknown-{key}"), json!(""))).collect();
            s.create(&ingress)
        };
        let faulty: Vec<_> = (10..70).map(faulty).collect();
        s.run(&[]);
        let queued = || metric(s.controller(), &["hawser_queued_events"]);
        until("a backlog", || queued() > 0);
        // They leave one at a time, which on a busy machine takes longer than one wait may.
        let mut left = queued();
        while left > 0 {
            assert!(left <= 1024);
            left = until_some("the queue to move", || Some(queued()).filter(|now| *now != left));
        }
        until("the last warning", || faulty[59].events().len() == 10);
    });
}
