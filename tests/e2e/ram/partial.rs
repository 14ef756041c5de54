//! A failure stops only what depends on it, and nothing is kept for scopes that are gone.

use std::sync::Arc;

use harness::{Cluster, paths};
use serde_json::json;

use super::{LIST, OTHER_LIST, OWNER, RECEIVER, SHARE, THIRD, scenario, scenario_in};
use crate::support::{assert_mentions, condition, until};

#[test]
fn access_is_revoked_and_none_granted_while_permissions_cannot_be_read() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({ "principals": [RECEIVER, THIRD], "resourceARNs": [LIST] }));
        s.fail("ListResourceSharePermissions", "ServerInternal");
        share.edit(&json!({ "principals": [RECEIVER], "resourceARNs": [LIST, OTHER_LIST] }));
        assert_mentions(&share.says("CloudError"), &["ListResourceSharePermissions"]);
        until("the revocation", || !s.writes().is_empty());
        assert!(s.writes().iter().all(|write| write == "DisassociateResourceShare"), "{:?}", s.writes());
        s.heal();
        share.reaches("Synced");
    });
}

#[test]
fn a_restore_of_etcd_is_noticed() {
    let cluster = Arc::new(Cluster::start(paths::tool).unwrap());
    cluster.install("ram-controller").unwrap();
    scenario_in(cluster, |s| {
        let (share, _) = s.synced_share(json!({}));
        s.cluster.back_up_etcd().unwrap();
        (0..100).for_each(|nth| s.annotate_namespace(&json!({ "count": nth.to_string() })));
        share.edit(&json!({ "name": "after" }));
        share.reaches("Synced");

        s.cluster.restore_etcd().unwrap();
        s.share("late", json!({})).reaches("Synced");
        until("the old name", || {
            s.calls("UpdateResourceShare").pop().is_some_and(|call| call.input["name"] == "ranges")
        });
        share.reaches("Synced");
    });
}

#[test]
fn a_failed_reconcile_leaves_conditions_unknown() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({ "principals": [RECEIVER] }));
        assert_eq!(condition(&share.get(), "ACK.Advisory")["status"], "True");
        share.edit(&json!({ "principals": ["nobody"] }));
        let stored = share.reaches("InvalidSpec");
        assert_eq!(condition(&stored, "ACK.Advisory")["status"], "Unknown");
        share.edit(&json!({ "principals": [] }));
        assert!(condition(&share.reaches("Synced"), "ACK.Advisory").is_null());
    });
}

#[test]
fn a_scope_that_is_gone_leaves_no_series() {
    scenario(|s| {
        s.run(OWNER, &[]);
        let far =
            s.create(SHARE, "far", &json!({ "services.k8s.aws/region": "ap-south-1" }), &json!({ "name": "far" }));
        let has_series = || s.controller().metrics().unwrap().keys().any(|series| series.contains("ap-south-1"));
        until("a series", has_series);
        far.reaches("Synced");
        far.remove();
        until("the series to go", || !has_series());
    });
}
