//! Bad input, refusals, lost replies and crashes.

use std::sync::Arc;

use harness::{Cluster, paths};

use super::*;
use crate::support::{ACCOUNT, assert_mentions, condition, text, until};

#[test]
fn f9_and_report_8_bad_input_is_named_before_aws_sees_it() {
    scenario(|s| {
        s.service("web");
        let good = group(&[service("web", 1)]);
        let (shop, arn) = s.deployed(&listening(&[tcp(&[80], std::slice::from_ref(&good))]));
        let tokyo = |endpoint| json!({ "region": "ap-northeast-1", "endpoints": [endpoint] });
        let clash = json!({ "portOverrides": [{ "listenerPort": 443, "endpointPort": 80 }] });
        for (listener, words) in [
            (tcp(&[80], &[]), ["spec.listeners[1].portRanges", "TCP 80"]),
            (tcp(&[443], &[clash]), ["endpointGroups[0].portOverrides[0].endpointPort", "spec.listeners[0]"]),
            (tcp(&[443], &[good.clone(), good.clone()]), ["endpointGroups[1].region", "eu-west-1"]),
            (tcp(&[443], &[tokyo(elsewhere("us-east-2", "edge"))]), ["ap-northeast-1", "us-east-2"]),
            (tcp(&[443], &[tokyo(service("web", 1))]), ["ap-northeast-1", "eu-west-1"]),
        ] {
            shop.edit(&listening(&[tcp(&[80], &[]), listener]));
            assert_mentions(&shop.says("ModelBuildFailed"), &words);
        }
        shop.event("Warning FailedBuildModel");
        assert_eq!((s.writes(), &shop.get()["status"]["acceleratorARN"]), (vec![], &json!(arn)));

        shop.remove();
        assert!(s.arns().is_empty(), "an invalid spec must not keep it from being deleted");
    });
}

#[test]
fn f2_and_report_1_a_refused_endpoint_costs_no_accelerator() {
    scenario(|s| {
        s.backend("Service", &s.namespace, "api", json!({ "scheme": "internal" }));
        let spec = |is_on| fronting(&[with(service("api", 1), json!({ "clientIPPreservationEnabled": is_on }))]);
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &spec(false));
        let first = shop.until("a status", |object| condition(object, "Ready").is_object());
        assert_eq!(condition(&first, "Ready")["reason"], "DeploymentFailed");
        let message = text(&condition(&first, "Ready")["message"]);
        assert_mentions(
            &message,
            &["InvalidArgumentException", "internal", "endpoints[0].clientIPPreservationEnabled"],
        );
        assert_eq!(s.arns(), [text(&first["status"]["acceleratorARN"])]);
        shop.event("Warning FailedDeploy");

        for attempt in 2..=5 {
            s.resync();
            assert_eq!(s.calls("CreateEndpointGroup").len(), attempt - 1, "only a change sends it again");
            shop.annotate("hawser.dev/reconcile-at", attempt.to_string());
            until("another try", || s.calls("CreateEndpointGroup").len() == attempt);
        }
        shop.edit(&spec(true));
        assert_eq!(shop.reaches(READY)["status"]["ipSets"], first["status"]["ipSets"]);
        assert_eq!(s.calls("CreateAccelerator").len(), 1);
        assert!(s.writes().iter().all(|write| write.starts_with("Create")));
    });
}

#[test]
fn f13_a_refused_group_keeps_its_old_endpoint_and_holds_back_no_other() {
    scenario(|s| {
        let spec = |first: Value, dial: u8| {
            let abroad = json!({ "region": "us-east-2", "trafficDialPercentage": dial });
            listening(&[tcp(&[80], &[group(&[first]), abroad])])
        };
        let (shop, arn) = s.deployed(&spec(elsewhere("eu-west-1", "web"), 100));
        shop.edit(&spec(by_id("eipalloc-000000a1"), 5));
        let field = "spec.listeners[0].endpointGroups[0].endpoints[0].clientIPPreservationEnabled";
        assert_mentions(&shop.says("Rejected"), &["Elastic IP", field]);
        assert_eq!(s.layout(&arn), ["TCP 80 | eu-west-1 web=128 | us-east-2 5%"]);

        let abroad = s.calls("UpdateEndpointGroup").remove(0).input;
        s.console("UpdateEndpointGroup", &with(abroad, json!({ "TrafficDialPercentage": 50 })));
        s.until_layout(&arn, &["TCP 80 | eu-west-1 web=128 | us-east-2 5%"]);
        assert_eq!(s.all_calls().filter(|call| call.write && call.status != 200).count(), 1);
    });
}

#[test]
fn a_quota_is_named_and_retried() {
    scenario(|s| {
        s.steer("settings", &json!({ "maxAccelerators": 0 }));
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &json!({}));
        assert_mentions(&shop.says("QuotaExceeded"), &["LimitExceededException", "higher quota"]);
        s.steer("settings", &json!({ "maxAccelerators": 20 }));
        shop.reaches(READY);
    });
}

#[test]
fn a_crash_after_any_write_duplicates_and_leaks_nothing() {
    scenario(|s| {
        // Without the token's help, only the tags can find the first accelerator.
        s.steer("settings", &json!({ "tokenLifetimeSeconds": 0 }));
        let crash_after = |s: &mut Scenario, operation: &str| {
            s.heal();
            s.steer("faults", &json!({ "operation": operation, "when": "after", "delayMs": 60_000 }));
            s.run(ACCOUNT, &[]);
            until(operation, || !s.calls(operation).is_empty());
            s.kill();
        };
        let shop = s.accelerator("shop", &fronting(&[elsewhere("eu-west-1", "web")]));
        let creating = ["CreateAccelerator", "CreateListener", "CreateEndpointGroup"];
        for operation in creating {
            crash_after(s, operation);
        }
        s.run(ACCOUNT, &[]);
        let arn = text(&shop.reaches(READY)["status"]["acceleratorARN"]);
        assert_eq!((s.arns(), s.layout(&arn)), (vec![arn], vec!["TCP 443 | eu-west-1 web=128".to_owned()]));

        s.kill();
        shop.delete();
        let deleting = ["UpdateAccelerator", "DeleteEndpointGroup", "DeleteListener", "DeleteAccelerator"];
        for operation in deleting {
            crash_after(s, operation);
        }
        s.run(ACCOUNT, &[]);
        shop.until_gone();
        assert_eq!(s.writes(), [creating.as_slice(), &deleting].concat());
    });
}

#[test]
fn f2_an_accelerator_whose_reply_was_lost_is_deleted_with_its_object() {
    scenario(|s| {
        s.steer("settings", &json!({ "readLagMs": 3_000_000 }));
        let code = "InternalServiceErrorException";
        s.steer("faults", &json!({ "operation": "CreateAccelerator", "when": "after", "code": code, "status": 400 }));
        s.run(ACCOUNT, &["--visibility-window=1h"]);
        let shop = s.accelerator("shop", &json!({}));
        shop.reaches("CreateUnconfirmed");
        shop.delete();
        shop.reaches("CreateUnconfirmed");

        s.heal();
        s.steer("settings", &json!({ "readLagMs": 0 }));
        shop.until_gone();
        assert_eq!(s.writes(), ["CreateAccelerator", "UpdateAccelerator", "DeleteAccelerator"]);
    });
}

#[test]
fn it_converges_where_aws_is_as_awkward_as_it_may_be() {
    scenario(|s| {
        let modes = json!({ "deploymentBlocksWrites": true, "tagCallsRedeploy": true, "emptyPages": 1, "maxPageSize": 1,
            "keepsOmittedListenerFields": false, "missingAcceleratorIsDenied": true, "changedReplayIsError": true });
        s.steer("settings", &modes);
        let _ = (s.service("blue"), s.service("green"));
        let sticky = |ports, endpoints| with(tcp(ports, &[group(endpoints)]), json!({ "clientAffinity": "SOURCE_IP" }));
        let (one, two) = ([service("blue", 1)], [service("blue", 1), service("green", 2)]);
        let (shop, arn) = s.deployed(&listening(&[sticky(&[80], &one), tcp(&[53], &[])]));
        shop.edit(&with(listening(&[sticky(&[80, 81], &two)]), json!({ "name": "renamed", "tags": { "a": "b" } })));
        shop.reaches(READY);
        s.steer("settings", &json!({ "emptyPages": 0, "maxPageSize": 100 }));
        assert_eq!(s.layout(&arn), ["TCP 80,81 sticky | eu-west-1 blue=1 green=2"]);
        s.delete_in_console(&arn);
        shop.until("a new one", |object| object["status"]["acceleratorARN"].as_str().is_some_and(|now| now != arn));
        shop.remove();
        assert!(s.arns().is_empty());
    });
}

#[test]
fn a_write_that_kubernetes_forbids_gets_upstreams_event() {
    let cluster = Cluster::start(paths::tool).unwrap();
    cluster.install("aga-controller").unwrap();
    cluster.release("aga-controller", &json!({})).unwrap();
    scenario_in(Arc::new(cluster), |s| {
        let path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/hawser:aga-controller";
        let (cluster, role) = (Arc::clone(&s.cluster), s.cluster.api.get(path).unwrap().unwrap());
        let forbid = |resource: &str| {
            let mut rules = role["rules"].clone();
            for rule in rules.as_array_mut().unwrap().iter_mut().filter(|rule| rule["resources"][0] == resource) {
                rule["verbs"] = json!(["get", "list", "watch"]);
            }
            cluster.api.patch(path, &json!({ "rules": rules })).unwrap();
            let action = json!({ "group": "aga.k8s.aws", "resource": "globalaccelerators", "verb": "patch" });
            let review = json!({ "spec": { "user": "system:serviceaccount:hawser:aga-controller", "resourceAttributes": action } });
            until("the role to take effect", || {
                let answer = cluster.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review);
                answer.unwrap()["status"]["allowed"] == (resource != "globalaccelerators")
            });
        };
        forbid("globalaccelerators");
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &json!({}));
        shop.event("Warning FailedAddFinalizer");
        assert_eq!(s.writes(), NO_WRITES);
        forbid("globalaccelerators/status");
        shop.event("Warning FailedUpdateStatus");

        forbid("nothing");
        shop.reaches(READY);
        forbid("globalaccelerators");
        shop.delete();
        shop.event("Warning FailedRemoveFinalizer");
        forbid("nothing");
        shop.until_gone();
    });
}
