//! Ordinary acts, and tenants' specs, that must seize and destroy nothing.

use serde_json::{Value, json};

use super::{
    KIND, NO_WRITES, READY, UNRESOLVED, by_id, fronting, group, listening,
    scenario::{own_cluster, scenario, scenario_in},
    service, tcp, with,
};
use crate::support::{ACCOUNT, Object, assert_mentions, new_namespace, text, until};

#[test]
fn another_namespaces_load_balancer_needs_a_grant_by_its_arn_too_and_a_live_one_stays() {
    let cluster = own_cluster();
    cluster.install_crds(include_str!("gateway-api.yaml")).unwrap();
    scenario_in(cluster, |s| {
        let bank = new_namespace(&s.cluster);
        let (theirs, own) = (s.backend("Service", &bank, "vault", json!({})), s.service("own"));
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &fronting(&[by_id(&theirs.arn), by_id(&own.arn)]));
        assert_mentions(&shop.says(UNRESOLVED), &[&format!("Service {bank}/vault"), "ReferenceGrant"]);
        let arn = text(&shop.get()["status"]["acceleratorARN"]);
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 own=128"]);

        let (version, from) = (
            "gateway.networking.k8s.io/v1beta1",
            json!({ "group": "aga.k8s.aws", "kind": KIND, "namespace": s.namespace }),
        );
        let spec = json!({ "from": [from], "to": [{ "group": "", "kind": "Service" }] });
        let manifest =
            json!({ "apiVersion": version, "kind": "ReferenceGrant", "metadata": { "name": "in" }, "spec": spec });
        let grant =
            Object::create(&s.cluster, &format!("/apis/{version}/namespaces/{bank}/referencegrants"), &manifest);
        shop.reaches(READY);

        grant.remove();
        shop.event("It stays, but could not be added again");
        s.resync();
        assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 own=128 vault=128"]);
        let both = group(&[by_id(&theirs.arn), by_id(&own.arn)]);
        shop.edit(&listening(&[tcp(&[443], std::slice::from_ref(&both)), tcp(&[9090], &[both])]));
        assert_mentions(&shop.says(UNRESOLVED), &["spec.listeners[1]", "ReferenceGrant"]);
        assert_eq!(s.layout(&arn)[1], "TCP 9090 | eu-west-1 own=128");

        // One that is only kept for a replacement's sake goes with its grant.
        let grant = grant.sibling(&manifest);
        shop.edit(&fronting(&[with(service("vault", 1), json!({ "namespace": bank }))]));
        shop.reaches(READY);
        s.set_health(&own.arn, Some("UNHEALTHY"));
        shop.edit(&fronting(&[service("own", 1)]));
        s.until_layout(&arn, &["TCP 443 | eu-west-1 own=1 vault=1"]);
        shop.reaches("AwaitingHealth");
        grant.remove();
        s.until_layout(&arn, &["TCP 443 | eu-west-1 own=1"]);
    });
}

#[test]
fn an_empty_spec_is_filled_in_on_adoption_and_again_after_a_replace() {
    scenario(|s| {
        let blue = s.service("blue");
        let mut spec = fronting(&[service("blue", 7)]);
        (spec["name"], spec["listeners"][0]["endpointGroups"][0]["trafficDialPercentage"]) = (json!("edge"), json!(40));
        let (first, arn) = s.deployed(&spec);
        first.annotate("hawser.dev/deletion-policy", "retain");
        first.remove();
        let layout = s.layout(&arn);

        let annotations = json!({ "hawser.dev/adopt": arn });
        let heir = s.create(KIND, "heir", &annotations, &json!({}));
        for _ in 0..2 {
            let endpoint = |heir: &Value| heir["spec"]["listeners"][0]["endpointGroups"][0]["endpoints"][0].clone();
            heir.until("the spec", |heir| endpoint(heir)["endpointID"] == blue.arn);
            assert_eq!(heir.reaches(READY)["spec"]["name"], "edge");
            heir.replace(&annotations, &json!({}));
        }
        heir.reaches(READY);
        assert_eq!(s.layout(&arn), layout);
        assert!(s.writes().iter().all(|write| write.ends_with("agResource")), "{:?}", s.writes());
    });
}

#[test]
fn a_restored_object_keeps_the_endpoint_of_a_service_that_is_not_back_yet() {
    scenario(|s| {
        let (_blue, green) = (s.service("blue"), s.service("green"));
        let (shop, arn) = s.deployed(&fronting(&[service("blue", 1), service("green", 1)]));
        s.kill();
        let backup = shop.lose();
        green.object.remove();
        s.run(ACCOUNT, &[]);
        shop.sibling(&backup).reaches(UNRESOLVED);
        s.resync();
        assert_eq!(s.writes(), NO_WRITES);

        s.run(ACCOUNT, &["--restore-grace=1ms"]);
        s.until_layout(&arn, &["TCP 443 | eu-west-1 blue=1"]);
    });
}

/// The test cluster has no namespace controller, so the objects go in the order that does harm.
#[test]
fn what_is_to_be_retained_stays_whole_while_its_namespace_is_deleted() {
    scenario(|s| {
        let doomed = s.add_namespace();
        s.run(ACCOUNT, &[]);
        s.within(&doomed, |s| {
            let blue = s.service("blue");
            let shop = s.create(
                KIND,
                "shop",
                &json!({ "hawser.dev/deletion-policy": "retain" }),
                &fronting(&[service("blue", 1)]),
            );
            let arn = text(&shop.reaches(READY)["status"]["acceleratorARN"]);
            s.cluster.api.delete(&format!("/api/v1/namespaces/{doomed}")).unwrap();
            blue.object.remove();
            shop.reaches("NamespaceTerminating");
            shop.remove();
            until("the tag", || s.live_tags(&arn)["hawser.dev/released"] == "true");
            assert_eq!(s.layout(&arn), ["TCP 443 | eu-west-1 blue=1"]);
        });
    });
}
