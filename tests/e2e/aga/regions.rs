//! One accelerator for two clusters in two regions.

use std::{fs, sync::Arc};

use harness::{paths, sealed};
use serde_json::{Value, json};

use super::{
    ALLOW_LOSS, BINDING, NO_WRITES, READY, Scenario, elsewhere, fronting, group, listening,
    scenario::{own_cluster, scenario},
    service, tcp, with,
};
use crate::support::{ACCOUNT, Object, Output, assert_mentions, condition, metric, output, text, until};

const AWAY: &str = "us-east-1";
const BOUND: &str = "Bound";

fn bind(s: &Scenario, name: &str, arn: &str, port: u16, more: Value) -> Object {
    s.create(
        BINDING,
        name,
        &json!({}),
        &with(json!({ "acceleratorARN": arn, "listener": { "protocol": "TCP", "port": port } }), more),
    )
}

fn delegating(cluster: &str, namespace: &str) -> Value {
    json!({ "delegations": [{ "region": AWAY, "cluster": cluster, "namespace": namespace }] })
}

fn away(name: &str) -> Value {
    json!({ "region": AWAY, "endpoints": [elsewhere(AWAY, name)] })
}

/// With AWS credentials, and nothing else.
fn without_cluster(s: &Scenario, arguments: &[&str]) -> Output {
    let mut command = sealed(paths::binary("aga-controller").unwrap(), s.cluster.folder());
    output(command.envs(s.cloud.environment(ACCOUNT)).env_remove("AWS_REGION").args(arguments))
}

#[test]
fn a_guest_joins_is_drained_replaces_its_load_balancer_and_leaves() {
    scenario(|owner| {
        let _home = owner.service("home");
        let (shop, arn) = owner.deployed(&with(fronting(&[service("home", 1)]), json!({ "name": "shop" })));
        Scenario::play(own_cluster(), Arc::clone(&owner.cloud), |guest| {
            guest.environment.extend([("AWS_REGION", AWAY.to_owned()), ("HAWSER_CLUSTER_NAME", "us".to_owned())]);
            let web = guest.backend("Service", &guest.namespace, "web", json!({ "region": AWAY }));
            guest.run(ACCOUNT, &["--drift=report"]);
            let binding = bind(
                guest,
                "shop",
                &arn,
                443,
                json!({ "trafficDialPercentage": 80, "endpoints": [service("web", 1)] }),
            );
            assert_mentions(
                &binding.says("NotDelegated"),
                &[&format!("{{region: {AWAY}, cluster: us, namespace: {}}}", guest.namespace)],
            );
            assert_eq!(guest.writes(), NO_WRITES);

            shop.edit(&delegating("us", &guest.namespace));
            binding.reaches(BOUND);
            assert_eq!(binding.reaches("EndpointsHealthy")["status"]["dnsName"], shop.get()["status"]["dnsName"]);
            assert_eq!(owner.live_tags(&arn)["hawser.dev/delegate/us-east-1"], format!("us/{}", guest.namespace));
            shop.until("the guest", |shop| shop["status"]["delegations"][0]["groups"][0]["healthyEndpoints"] == 1);
            let joined = ["TCP 443 | eu-west-1 home=1 | us-east-1 80% web=1"];
            assert_eq!(owner.layout(&arn), joined);
            owner.rests();
            guest.rests();

            owner.kill();
            assert_eq!(output(&mut guest.command(ACCOUNT, &["drain", &arn, "--region", "eu-west-1"])).code, 0);
            binding.edit(&json!({ "trafficDialPercentage": 0 }));
            assert_mentions(&binding.says("TrafficHeld"), &["last open region"]);
            let refused = without_cluster(guest, &["drain", "shop", "--region", AWAY]);
            assert_eq!(refused.code, 1);
            assert_mentions(&refused.stderr, &["last open", "--force"]);
            binding.edit(&json!({ "trafficDialPercentage": 80 }));
            binding.reaches(BOUND);

            // The owner comes back to the drain, keeps it, and makes its other changes.
            shop.edit(&listening(&[tcp(
                &[443],
                &[with(group(&[service("home", 2)]), json!({ "trafficDialPercentage": 70 }))],
            )]));
            owner.run(ACCOUNT, &["--exact-tags"]);
            assert_mentions(&text(&condition(&shop.reaches(READY), "Drained")["message"]), &["eu-west-1", "undrain"]);
            assert_eq!(owner.layout(&arn), ["TCP 443 | eu-west-1 0% home=2 | us-east-1 80% web=1"]);
            until("the gauge", || metric(owner.controller(), &["hawser_aga_drained"]) == 1);
            owner.rests();

            owner.kill();
            guest.kill();
            let policy: Value =
                serde_json::from_slice(&fs::read(paths::repository("deploy/iam/aga-drain.json")).unwrap()).unwrap();
            guest.steer("aws/policies", &json!({ "account": ACCOUNT, "agent": "aws-sdk-rust", "documents": [policy] }));
            assert_mentions(
                &without_cluster(guest, &["undrain", " Shop", "--region=EU-West-1"]).stdout,
                &["dial 0% -> 70%"],
            );
            assert_mentions(
                &without_cluster(guest, &["drain", "shop", "--region", AWAY, "--dry-run"]).stdout,
                &["Would make 2 changes."],
            );
            for said in ["dial 80% -> 0%", "nothing to do"] {
                assert_mentions(&without_cluster(guest, &["drain", "shop", "--region", AWAY]).stdout, &[said]);
            }
            assert_mentions(
                &without_cluster(guest, &["drain", "shop", "--region=us-east-2"]).stderr,
                &["[eu-west-1, us-east-1]"],
            );
            guest.cloud.clear("calls").unwrap();
            owner.run(ACCOUNT, &[]);
            guest.run(ACCOUNT, &["--drift=report"]);
            assert_eq!(binding.reaches("Drained")["status"]["trafficDialPercentage"], 0);
            guest.rests();
            assert_eq!(guest.writes(), NO_WRITES);
            assert_eq!(without_cluster(guest, &["undrain", &arn, "--region", AWAY]).code, 0);
            binding.until("the dial", |binding| binding["status"]["trafficDialPercentage"] == 80);
            assert!(
                owner
                    .live_tags(&arn)
                    .as_object()
                    .unwrap()
                    .keys()
                    .all(|key| !key.contains("/drained/") && !key.contains("/dials/"))
            );

            let (new, hostname) = guest.load_balancer("new", json!({ "region": AWAY }));
            guest.set_health(&new, Some("INITIAL"));
            web.report_entries(&json!([{ "hostname": hostname }]));
            binding.reaches("AwaitingHealth");
            assert_eq!(owner.layout(&arn), ["TCP 443 | eu-west-1 70% home=2 | us-east-1 80% new=1 web=1"]);
            guest.set_health(&new, None);
            owner.until_layout(&arn, &["TCP 443 | eu-west-1 70% home=2 | us-east-1 80% new=1"]);
            binding.reaches(BOUND);
            guest.rests();

            binding.remove();
            assert_eq!(owner.layout(&arn), ["TCP 443 | eu-west-1 70% home=2"]);
            assert!(binding.events().iter().all(|event| !event.contains("Drifted")));
        });
        shop.edit(&json!({ "delegations": null }));
        until("the tag to go", || owner.live_tags(&arn)["hawser.dev/delegate/us-east-1"].is_null());
    });
}

#[test]
fn a_group_is_handed_over_and_back_without_a_write_to_it() {
    scenario(|s| {
        let home = group(&[elsewhere("eu-west-1", "home")]);
        let (shop, arn) = s.deployed(&listening(&[tcp(&[80, 443], &[home.clone(), away("web")])]));
        let (layout, delegation) = (s.layout(&arn), delegating("prod", &s.namespace));
        shop.edit(&delegation);
        assert_mentions(&shop.says("InvalidSpec"), &["spec.delegations[0].region", "in the same edit"]);
        shop.edit(&listening(&[tcp(&[80, 443], std::slice::from_ref(&home))]));
        let first = bind(s, "first", &arn, 443, away("web"));
        first.reaches(BOUND);

        let second = bind(s, "second", &arn, 80, away("web"));
        assert_mentions(&second.says("GroupTaken"), &["EndpointGroupBinding first"]);
        first.remove();
        second.reaches(BOUND);
        let moved = s.cluster.api.patch(&second.path(), &json!({ "spec": { "listener": { "port": 443 } } }));
        assert_mentions(&moved.unwrap_err().to_string(), &["cannot be changed"]);

        shop.edit(&json!({ "delegations": null }));
        assert_mentions(&shop.says("GuestsRemain"), &["the delegation stays", "declare the group here"]);
        shop.edit(&listening(&[tcp(&[80, 443], &[home, away("web")])]));
        second.reaches("NotDelegated");
        second.remove();
        shop.reaches(READY);
        assert_eq!((s.layout(&arn), s.writes()), (layout, ["TagResource", "UntagResource"].map(String::from).into()));
    });
}

#[test]
fn the_owner_takes_nothing_from_under_a_guest() {
    scenario(|s| {
        let home = |name| group(&[elsewhere("eu-west-1", name)]);
        let (shop, arn) =
            s.deployed(&with(listening(&[tcp(&[80, 443], &[home("a")])]), delegating("prod", &s.namespace)));
        let binding = bind(
            s,
            "shop",
            &arn,
            443,
            with(away("web"), json!({ "portOverrides": [{ "listenerPort": 443, "endpointPort": 8443 }] })),
        );
        binding.reaches(BOUND);
        assert_mentions(&bind(s, "stray", &arn, 444, away("web")).says("ListenerNotFound"), &["[TCP 80,443]"]);
        let who = format!("prod/{} has the us-east-1 group of listener TCP 80,443", s.namespace);
        for listeners in [vec![], vec![tcp(&[80], &[home("b")])]] {
            shop.edit(&listening(&listeners));
            assert_mentions(&shop.says("GuestsRemain"), &[&who]);
        }
        s.until_layout(&arn, &["TCP 443,80 | eu-west-1 b=128 | us-east-1 443>8443 web=128"]);
        shop.edit(&listening(&[tcp(&[80, 443, 444], &[home("b")])]));
        shop.reaches(READY);

        shop.delete();
        shop.until("the deletion to wait", |shop| {
            text(&condition(shop, "Ready")["message"]).contains("is not deleted, since")
        });
        assert_eq!(s.live(&arn)["Enabled"], true);
        s.cluster.api.delete(&format!("{}/stray", s.collection(BINDING))).unwrap();
        binding.remove();
        shop.until_gone();
    });
}

#[test]
fn a_move_to_a_guests_region_waits_for_the_guest_and_the_two_can_be_deleted_together() {
    scenario(|s| {
        let home = elsewhere("eu-west-1", "home");
        let (shop, arn) = s.deployed(&fronting(std::slice::from_ref(&home)));
        shop.edit(&with(listening(&[tcp(&[443], &[])]), delegating("prod", &s.namespace)));
        shop.reaches("TrafficHeld");
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 home=128"]);

        let binding = bind(s, "shop", &arn, 443, away("web"));
        s.until_layout(&arn, &["TCP 443 | us-east-1 web=128"]);
        shop.edit(&listening(&[tcp(&[443], &[with(group(&[home]), json!({ "trafficDialPercentage": 0 }))])]));
        shop.reaches(READY);
        binding.delete();
        binding.reaches("TrafficHeld");
        shop.remove();
        binding.until_gone();
    });
}

#[test]
fn a_drain_is_enforced_while_other_drift_is_only_reported() {
    scenario(|s| {
        let (shop, arn) =
            s.deployed(&listening(&[tcp(&[443], &[group(&[elsewhere("eu-west-1", "home")]), away("web")])]));
        shop.annotate("hawser.dev/drift", "report");
        s.console("UpdateAccelerator", &json!({ "AcceleratorArn": arn, "Name": "by-hand" }));
        shop.reaches("Drifted");
        let mark = json!([{ "Key": format!("hawser.dev/drained/{AWAY}"), "Value": "by hand" }]);
        s.console("TagResource", &json!({ "ResourceArn": arn, "Tags": mark }));
        s.until_layout(&arn, &["TCP 443 | eu-west-1 home=128 | us-east-1 0% web=128"]);
        s.resync();
        shop.reaches("Drifted");
        assert_eq!(s.live(&arn)["Name"], "by-hand");
    });
}

#[test]
fn an_accelerator_that_no_object_owns_delegates_by_a_tag_and_is_exported_as_a_binding() {
    scenario(|s| {
        let arn = s.made_in_console(
            "terraform",
            &json!({ "hawser.dev/delegate/eu-west-1": format!("prod / {}", s.namespace) }),
        );
        let ranges = json!([{ "FromPort": 443, "ToPort": 443 }]);
        let listener = s.console(
            "CreateListener",
            &json!({ "AcceleratorArn": arn, "Protocol": "TCP", "PortRanges": ranges, "IdempotencyToken": "1" }),
        );
        let web = s.service("web");
        for (region, endpoints) in [("eu-west-1", json!([{ "EndpointId": web.arn, "Weight": 5 }])), (AWAY, json!([]))] {
            let parent = json!({ "ListenerArn": listener["Listener"]["ListenerArn"], "IdempotencyToken": region });
            s.console(
                "CreateEndpointGroup",
                &with(parent, json!({ "EndpointGroupRegion": region, "EndpointConfigurations": endpoints })),
            );
        }
        let exported = output(&mut s.command(ACCOUNT, &["export", "--name=terraform"])).stdout;
        let [accelerator, mut manifest]: [Value; 2] =
            serde_saphyr::from_multiple(&exported).unwrap().try_into().unwrap();
        assert_eq!(
            accelerator["spec"]["delegations"],
            json!([{ "region": "eu-west-1", "cluster": "prod", "namespace": s.namespace }])
        );
        assert_eq!(
            json!([accelerator["spec"]["listeners"][0]["endpointGroups"], accelerator["spec"]["tags"]]),
            json!([[{ "region": AWAY }], null])
        );
        assert_eq!(manifest["spec"]["endpoints"][0]["name"], "web");

        manifest["metadata"]["annotations"] = json!({});
        s.run(ACCOUNT, &[]);
        let binding = Object::create(&s.cluster, &s.collection(BINDING), &manifest);
        binding.reaches(BOUND);
        binding.delete();
        assert_mentions(&binding.says("TrafficHeld"), &["last open region"]);
        assert_eq!(s.writes(), NO_WRITES);
        binding.annotate(ALLOW_LOSS, "true");
        binding.until_gone();
        assert_eq!(s.layout(&arn), ["TCP 443 | us-east-1"]);

        let elsewhere = arn.replace(ACCOUNT, "222222222222");
        bind(s, "foreign", &elsewhere, 443, json!({})).reaches("AccountMismatch");
        s.example("aga/binding.yaml")[0].reaches("AcceleratorNotFound");
    });
}
