//! Accepting a share by its owner and its name, and what the owner sees of that.

use std::fs;

use harness::paths;
use serde_json::{Value, json};

use super::{ACCEPTER, LIST, OTHER_LIST, OWNER, RECEIVER, Scenario, THIRD, accounts::tenants, arn_of, scenario};
use crate::support::{Object, assert_mentions, condition, metric, output, until};

const GATEWAY: &str = "arn:aws:ec2:eu-west-1:111111111111:transit-gateway/tgw-0a1";
const SPOKES: [&str; 10] = [
    "200000000000",
    "200000000001",
    "200000000002",
    "200000000003",
    "200000000004",
    "200000000005",
    "200000000006",
    "200000000007",
    "200000000008",
    "200000000009",
];

fn from(name: &str) -> Value {
    json!({ "from": { "ownerAccountID": OWNER, "shareName": name } })
}

fn receive(s: &Scenario, name: &str, spec: &Value) -> Object {
    s.create(ACCEPTER, name, &json!({}), spec)
}

fn until_in(accepter: &Object, arn: &str) -> Value {
    accepter.until("the share", |one| {
        one["status"]["ackResourceMetadata"]["arn"] == arn && condition(one, "Ready")["status"] == "True"
    })
}

fn config_map(s: &Scenario, name: &str) -> Option<Value> {
    s.cluster.api.get(&format!("/api/v1/namespaces/{}/configmaps/{name}", s.namespace)).unwrap()
}

#[test]
fn ten_spokes_follow_a_hub_whose_share_is_deleted_in_the_cloud() {
    scenario(|s| {
        let (namespaces, _map) = tenants(s, SPOKES);
        s.run(OWNER, &[]);
        let mut spec = from("core");
        spec["configMapName"] = json!("network");
        let (early, late) = namespaces.split_at(5);
        let mut spokes: Vec<Object> =
            early.iter().map(|namespace| s.within(namespace, |s| receive(s, "core", &spec))).collect();
        assert_mentions(&spokes[0].says("NoInvitation"), &["waiting for account 111111111111", "core"]);
        assert_eq!(condition(&spokes[0].get(), "Stalled")["status"].as_str().unwrap_or("False"), "False");

        let hub = s.share("core", json!({ "principals": SPOKES, "resourceARNs": [GATEWAY] }));
        hub.until("half the answers", |hub| hub["status"]["invitations"] == "5 accepted, 5 pending");
        let table = output(&mut s.cluster.kubectl(&["get", "ramshare", "-n", &s.namespace])).stdout;
        assert_mentions(&table, &["INVITATIONS", "5 accepted, 5 pending"]);
        spokes.extend(late.iter().map(|namespace| s.within(namespace, |s| receive(s, "core", &spec))));
        let first = arn_of(&hub.until("all answers", |hub| hub["status"]["invitations"] == "10 accepted"));
        for spoke in &spokes {
            until_in(spoke, &first);
        }

        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": first }));
        let is_whole = |hub: &Value| arn_of(hub) != first && hub["status"]["invitations"] == "10 accepted";
        let second = arn_of(&hub.until("a new share", is_whole));
        for (spoke, namespace) in spokes.iter().zip(&namespaces) {
            let spoke = until_in(spoke, &second);
            assert_eq!(spoke["metadata"]["generation"], 1);
            until("the id", || {
                s.within(namespace, |s| config_map(s, "network"))
                    .is_some_and(|map| map["data"]["ec2.transit-gateway.id"] == "tgw-0a1")
            });
        }
        spokes[9].remove();
        assert_eq!(s.members(&second, "PRINCIPAL").iter().filter(|spoke| *spoke != SPOKES[9]).count(), 9);
        assert_eq!(s.calls("DisassociateResourceShare").len(), 1);
    });
}

#[test]
fn only_the_named_accounts_one_share_of_that_name_is_accepted() {
    scenario(|s| {
        s.console(THIRD, "CreateResourceShare", &json!({ "name": "offered", "principals": [RECEIVER] }));
        let twins = [s.invite(), s.invite()];
        until("both invitations", || twins.iter().all(|arn| !s.invitations(RECEIVER, arn).is_empty()));
        s.run(RECEIVER, &[]);
        let accepter = receive(s, "join", &json!({ "from": { "ownerAccountID": OWNER, "shareName": " offered\r\n" } }));
        assert_mentions(&accepter.says("AmbiguousShare"), &[&twins[0], &twins[1], "none is accepted"]);
        assert_eq!(s.writes(), [""; 0]);

        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": twins[0] }));
        until_in(&accepter, &twins[1]);
        assert_mentions(&receive(s, "shouting", &from("OFFERED")).says("NoInvitation"), &["letter case counts"]);
        let latecomer = s.invite();
        until("its invitation", || !s.invitations(RECEIVER, &latecomer).is_empty());
        s.resync();
        until_in(&accepter, &twins[1]);
        assert_eq!(s.writes(), ["AcceptResourceShareInvitation"]);

        let edit = s.cluster.api.patch(&accepter.path(), &json!({ "spec": from("other") }));
        assert_mentions(&edit.unwrap_err().to_string(), &["from"]);
    });
}

#[test]
fn lost_access_stalls_the_object_until_the_share_is_offered_again() {
    scenario(|s| {
        let arn = s.invite();
        s.run(RECEIVER, &[]);
        let accepter = s.example("ram/accepter.yaml").remove(0);
        s.console(OWNER, "UpdateResourceShare", &json!({ "resourceShareArn": arn, "name": "unrelated" }));
        let offer = || {
            s.console(
                OWNER,
                "CreateResourceShare",
                &json!({ "name": "office-ranges", "principals": [RECEIVER], "resourceArns": [LIST] }),
            )["resourceShare"]["resourceShareArn"]
                .take()
        };
        let first = offer();
        accepter.reaches("Accepted");
        until("the ConfigMap", || config_map(s, "office-ranges").is_some());

        s.console(OWNER, "DeleteResourceShare", &json!({ "resourceShareArn": first }));
        assert_mentions(&accepter.says("AccessRevoked"), &["access is lost", "under the same name again"]);
        assert_eq!(condition(&accepter.get(), "Stalled")["status"], "True");
        until("the alert's series", || metric(s.controller(), &["hawser_objects", "stalled"]) == 1);
        assert_eq!(config_map(s, "office-ranges").unwrap()["data"]["ec2.prefix-list.id"], "pl-0a1");
        until_in(&accepter, offer().as_str().unwrap());
    });
}

#[test]
fn an_expired_invitation_is_shown_sent_again_and_accepted() {
    scenario(|s| {
        let ([spoke], _map) = tenants(s, [RECEIVER]);
        let (hub, arn) = s.synced_share(json!({ "principals": [RECEIVER], "resourceARNs": [LIST] }));
        hub.until("the invitation", |hub| hub["status"]["invitations"] == "1 pending");
        s.advance(8 * 24 * 3600);
        hub.until("its end", |hub| hub["status"]["associations"][0]["invitation"] == "Expired");
        until("the next", || s.invitations(RECEIVER, &arn).len() == 2);
        until_in(&s.within(&spoke, |s| receive(s, "join", &from("ranges"))), &arn);
        hub.until("the answer", |hub| hub["status"]["invitations"] == "1 accepted");
    });
}

#[test]
fn inside_an_organization_the_share_is_found_without_an_invitation() {
    scenario(|s| {
        s.organize(true);
        s.run(RECEIVER, &[]);
        let accepter = receive(s, "join", &from("offered"));
        accepter.reaches("NoInvitation");
        let arn = s.invite();
        assert_eq!(arn_of(&accepter.reaches("AlreadyShared")), arn);
        accepter.remove();
        assert_eq!((s.writes().len(), s.receiver_sees(&arn)), (0, true));
    });
}

#[test]
fn the_account_stays_while_an_accepter_of_either_form_remains() {
    scenario(|s| {
        let arn = s.invite();
        s.run(RECEIVER, &[]);
        let first = receive(s, "first", &from("offered"));
        first.reaches("Accepted");
        let second = s.accepter(ACCEPTER, &arn);
        first.remove();
        let third = receive(s, "third", &from("offered"));
        second.reaches("Accepted");
        second.remove();
        assert_eq!((s.writes(), s.receiver_sees(&arn)), (vec!["AcceptResourceShareInvitation".to_owned()], true));
        third.remove();
        until("the account to have left", || !s.receiver_sees(&arn));
    });
}

#[test]
fn the_config_map_keeps_its_keys_and_takes_nobody_elses_name() {
    scenario(|s| {
        let arn = s.offer(&[RECEIVER], &[OTHER_LIST, GATEWAY]);
        let theirs = s.core_object("configmaps", "taken", &json!({ "kept": "yes" }));
        s.run(RECEIVER, &[]);
        let accepter = receive(s, "join", &json!({ "shareARN": arn, "configMapName": "taken" }));
        assert_mentions(&accepter.says("NameTaken"), &["spec.configMapName", "choose another name"]);
        assert_eq!((theirs.get()["data"].take(), s.receiver_sees(&arn)), (json!({ "kept": "yes" }), true));

        accepter.edit(&json!({ "configMapName": "ids" }));
        let by_type = accepter.reaches("Accepted")["status"]["resourcesByType"].take();
        assert_eq!(by_type["ec2:transit-gateway"], json!([{ "arn": GATEWAY, "id": "tgw-0a1" }]));
        assert_eq!(config_map(s, "ids").unwrap()["metadata"]["ownerReferences"][0]["uid"], accepter.uid());
        s.change("Associate", &arn, "resourceArns", &[LIST]);
        let data = |key: &str| config_map(s, "ids").unwrap()["data"][key].take();
        until("the second list", || data("ec2.prefix-list.ids") == "pl-0a1,pl-0b2");
        assert_eq!(data("ec2.prefix-list.id"), "pl-0b2");

        let path = format!("/api/v1/namespaces/{}/configmaps/ids", s.namespace);
        s.cluster
            .api
            .patch(&path, &json!({ "data": { "ec2.transit-gateway.id": "wrong", "ec2.prefix-list.arn": null } }))
            .unwrap();
        until("the repair", || data("ec2.transit-gateway.id") == "tgw-0a1");
        assert_eq!(data("ec2.prefix-list.arn"), OTHER_LIST);
        accepter.edit(&json!({ "configMapName": "renamed" }));
        until("the move", || config_map(s, "ids").is_none() && config_map(s, "renamed").is_some());
    });
}

#[test]
fn the_chart_lets_the_controller_write_only_its_own_config_maps() {
    scenario(|s| {
        s.core_object("configmaps", "theirs", &json!({}));
        let kubeconfig = s.cluster.release("ram-controller", &json!({})).unwrap().kubeconfig;
        for arguments in [
            "create configmap new",
            "delete configmap theirs",
            "label configmap theirs app.kubernetes.io/managed-by=ram-controller",
        ] {
            let mut kubectl = s.cluster.kubectl(&["-n", &s.namespace]);
            kubectl.env("KUBECONFIG", &kubeconfig).args(arguments.split(' ')).arg("--dry-run=server");
            until(arguments, || output(&mut kubectl).stderr.contains("may write only its own ConfigMaps"));
        }
    });
}

#[test]
fn plan_shows_the_acceptance_and_the_config_map() {
    scenario(|s| {
        let input = json!({ "name": "office-ranges", "principals": [RECEIVER], "resourceArns": [LIST] });
        let arn = s.console(OWNER, "CreateResourceShare", &input)["resourceShare"]["resourceShareArn"].take();
        until("the invitation", || !s.invitations(RECEIVER, arn.as_str().unwrap()).is_empty());
        let example = paths::repository("deploy/examples/ram/accepter.yaml");
        assert!(!fs::read_to_string(&example).unwrap().contains("arn:"));
        let plan = || output(s.command(RECEIVER, &["plan", "-n", &s.namespace, "-f"]).arg(&example));
        assert_mentions(&plan().stdout, &["accept"]);
        s.answer(RECEIVER, "Accept", arn.as_str().unwrap());
        until("the ConfigMap in the plan", || plan().stdout.contains("create ConfigMap"));
        assert_eq!(config_map(s, "office-ranges"), None);
    });
}

#[test]
fn a_converged_estate_costs_the_same_calls_by_either_form() {
    let cost = |spec: fn(&str, &str) -> Value| {
        let mut operations = Vec::new();
        scenario(|s| {
            s.organize(true);
            s.steer("settings", &json!({ "settleMs": 0 }));
            for name in (0..20).map(|nth| format!("s{nth}")) {
                let made = s.console(
                    OWNER,
                    "CreateResourceShare",
                    &json!({ "name": name, "principals": [RECEIVER], "resourceArns": [LIST] }),
                );
                receive(s, &name, &spec(&name, made["resourceShare"]["resourceShareArn"].as_str().unwrap()));
            }
            for _ in 0..2 {
                s.kill();
                s.cloud.clear("calls").unwrap();
                s.run(RECEIVER, &["--sweep-interval=1h"]);
                until("all to be ready", || metric(s.controller(), &["hawser_objects", "ready"]) == 20);
            }
            operations = s.all_calls().filter(|call| call.service == "ram").map(|call| call.operation).collect();
            operations.sort();
        });
        operations
    };
    let by_arn = cost(|_, arn| json!({ "shareARN": arn }));
    assert_eq!((by_arn.len(), cost(|name, _| from(name))), (3, by_arn));
}

#[test]
fn sharing_is_retained_on_leaving_the_organization_only_if_asked_at_creation() {
    scenario(|s| {
        const FIELD: &str = "retainSharingOnAccountLeaveOrganization";
        let (share, arn) = s.synced_share(json!({ FIELD: true }));
        assert_eq!(s.live(&arn)["resourceShareConfiguration"][FIELD], true);
        share.edit(&json!({ FIELD: false }));
        assert_mentions(&share.says("InvalidSpec"), &[FIELD]);
        assert_eq!((s.share_states().len(), s.writes().len()), (1, 0));
    });
}
