//! cloudsim's own interface, on which outside checks rely.

use harness::Cloud;
use serde_json::{Value, json};

use crate::ram::{OWNER, RECEIVER};

fn create(cloud: &Cloud, input: &Value) -> Result<String, String> {
    let reply = cloud.ram(OWNER, "CreateResourceShare", input).map_err(|_| "dropped".to_owned())?;
    reply.map(|reply| reply["resourceShare"]["resourceShareArn"].to_string())
}

fn shares(cloud: &Cloud, account: &str) -> Vec<Value> {
    let reply = cloud.ram(account, "GetResourceShares", &json!({ "resourceOwner": "SELF" })).unwrap().unwrap();
    reply["resourceShares"].as_array().unwrap().clone()
}

#[test]
fn a_fault_fires_as_often_as_asked_and_before_or_after_the_write() {
    let cloud = Cloud::start().unwrap();
    let input = json!({ "name": "n" });
    cloud.steer("faults", &json!({ "operation": "CreateResourceShare", "status": 429, "count": 2 })).unwrap();
    cloud.steer("faults", &json!({ "operation": "CreateResourceShare", "when": "after" })).unwrap();
    let errors = [(); 4].map(|()| create(&cloud, &input).unwrap_err());
    assert_eq!(errors, ["ThrottlingException", "ThrottlingException", "dropped", "dropped"]);
    assert_eq!(shares(&cloud, OWNER).len(), 2);

    cloud.clear("faults").unwrap();
    create(&cloud, &input).unwrap();
    assert!(cloud.steer("faults", &json!({ "operation": "CreateShare" })).is_err(), "a typo must not pass for a fault");
}

#[test]
fn calls_are_listed_oldest_first_with_their_account() {
    let cloud = Cloud::start().unwrap();
    create(&cloud, &json!({})).unwrap_err();
    assert!(shares(&cloud, RECEIVER).is_empty());
    let listed = || {
        let calls = cloud.inspect("calls").unwrap();
        let fields = |call: &Value| json!(["service", "operation", "account", "write", "status"].map(|f| &call[f]));
        calls.as_array().unwrap().iter().map(fields).collect::<Vec<_>>()
    };
    let expected = [
        json!(["ram", "CreateResourceShare", OWNER, true, 400]),
        json!(["ram", "GetResourceShares", RECEIVER, false, 200]),
    ];
    assert_eq!(listed(), expected);
    cloud.clear("calls").unwrap();
    assert!(listed().is_empty());
}

#[test]
fn states_settle_and_tokens_expire_by_the_clock() {
    let cloud = Cloud::start().unwrap();
    cloud.steer("settings", &json!({ "settleMs": 3_600_000, "tokenLifetimeSeconds": 3600 })).unwrap();
    let input = json!({ "name": "n", "clientToken": "t" });
    let first = create(&cloud, &input).unwrap();
    assert_eq!(create(&cloud, &input).unwrap(), first);
    let mismatch = create(&cloud, &json!({ "name": "other", "clientToken": "t" }));
    assert_eq!(mismatch.unwrap_err(), "IdempotentParameterMismatchException");
    assert_eq!(shares(&cloud, OWNER)[0]["status"], "PENDING");

    cloud.steer("clock", &json!({ "advanceSeconds": 3600 })).unwrap();
    assert_eq!(shares(&cloud, OWNER)[0]["status"], "ACTIVE");
    assert_ne!(create(&cloud, &input).unwrap(), first);
}

#[test]
fn version_0_of_a_permission_is_its_default() {
    let input =
        json!({ "permissionArn": "arn:aws:ram::aws:permission/AWSRAMDefaultPermissionSubnet", "permissionVersion": 0 });
    assert_eq!(
        Cloud::start().unwrap().ram(OWNER, "GetPermission", &input).unwrap().unwrap()["permission"]["version"],
        "1"
    );
}
