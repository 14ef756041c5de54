//! What people try first, under the shipped IAM policies.

use serde_json::json;

use super::{OWNER, RECEIVER, scenario};

#[test]
fn the_owners_examples_become_ready() {
    scenario(|s| {
        s.run(OWNER, &[]);
        for object in ["ram/share.yaml", "ram/permission.yaml"].iter().flat_map(|path| s.example(path)) {
            object.reaches("Synced");
        }
    });
}

#[test]
fn a_subnet_and_a_transit_gateway_can_be_shared() {
    scenario(|s| {
        s.organize(true);
        let resources =
            ["subnet/subnet-0a1", "transit-gateway/tgw-0a1"].map(|id| format!("arn:aws:ec2:eu-west-1:{OWNER}:{id}"));
        let (_, arn) = s.synced_share(json!({ "principals": [RECEIVER], "resourceARNs": resources }));
        assert_eq!(s.members(&arn, "RESOURCE"), resources);
    });
}

/// ACK's clients read it there.
#[test]
fn the_default_for_external_principals_is_written_into_a_new_shares_spec() {
    scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        assert_eq!(share.get()["spec"], json!({ "name": "ranges", "allowExternalPrincipals": true }));
        let closed = s.share("closed", json!({ "allowExternalPrincipals": false }));
        assert_eq!(closed.reaches("Synced")["metadata"]["generation"], 1);
    });
}
