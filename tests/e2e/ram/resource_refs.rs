//! Sharing the resources of other controllers' objects.

use std::{
    fs,
    sync::{Arc, LazyLock},
};

use harness::{Cluster, paths};
use serde_json::{Value, json};

use super::{
    LIST, OTHER_LIST, OWNER, SHARE, Scenario, THIRD, arn_of,
    clusters::{cluster_with, with_acks_crds},
    scenario_in,
};
use crate::support::{Object, assert_mentions, output, until};

/// Each kind's group, its name and its plural.
type Kind = (&'static str, &'static str, &'static str);
const ACK: Kind = ("ec2.services.k8s.aws", "ManagedPrefixList", "managedprefixlists");
const CROSSPLANE: Kind = ("ec2.aws.m.upbound.io", "TransitGateway", "transitgateways");
const ROUTE: Kind = ("gateway.networking.k8s.io", "HTTPRoute", "httproutes");
const ON: &str = "--resource-ref-kinds=ec2.services.k8s.aws/v1/ManagedPrefixList, ec2.aws.m.upbound.io/v1/TransitGateway,gateway.networking.k8s.io/v1/HTTPRoute";
const NOT_READY: &str = "ReferenceNotReady";

pub fn chart_values() -> Value {
    [ACK, CROSSPLANE, ROUTE]
        .map(|(group, kind, plural)| json!({ "apiVersion": format!("{group}/v1"), "kind": kind, "resource": plural }))
        .into()
}

fn scenario(test: impl FnOnce(&mut Scenario)) {
    static CLUSTER: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
        let crds = [ACK, CROSSPLANE, ROUTE].map(|(group, kind, plural)| {
let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
let versions = json!([{ "name": "v1", "served": true, "storage": true, "schema": schema }]);
json!({
"apiVersion": "apiextensions.k8s.io/v1",
"kind": "CustomResourceDefinition",
"metadata": { "name": format!("{plural}.{group}"), "annotations": { "api-approved.kubernetes.io": "unapproved" } },
"spec": { "group": group, "scope": "Namespaced", "names": { "kind": kind, "plural": plural }, "versions": versions },
})
});
        let ours = fs::read_to_string(paths::crds("ram-controller")).unwrap();
        cluster_with(&crds.iter().fold(ours, |all, crd| format!("{all}\n---\n{crd}")))
    });
    scenario_in(Arc::clone(&CLUSTER), test);
}

fn source(s: &Scenario, (group, kind, plural): Kind, metadata: &Value, status: &Value) -> Object {
    let manifest = json!({ "apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata, "status": status });
    Object::create(&s.cluster, &format!("/apis/{group}/v1/namespaces/{}/{plural}", s.namespace), &manifest)
}

fn acks(arn: &str, synced: &str) -> Value {
    json!({ "ackResourceMetadata": { "arn": arn }, "conditions": [{ "type": "ACK.ResourceSynced", "status": synced }] })
}

fn labelled(name: &str) -> Value {
    json!({ "name": name, "labels": { "shared": "yes" } })
}

fn by_name((group, kind, _): Kind, name: &str) -> Value {
    json!({ "apiVersion": format!("{group}/v1"), "kind": kind, "name": name })
}

fn by_label((group, kind, _): Kind) -> Value {
    json!({ "apiVersion": format!("{group}/v1"), "kind": kind, "selector": { "matchLabels": { "shared": "yes" } } })
}

fn until_shared(s: &Scenario, arn: &str, resources: &[&str]) {
    until(&format!("{resources:?}"), || s.members(arn, "RESOURCE") == resources);
}

#[test]
fn a_share_follows_its_sources_and_unshares_only_on_proof() {
    scenario(|s| {
        let gateway = format!("arn:aws:ec2:eu-west-1:{OWNER}:transit-gateway/tgw-0a1");
        s.run(OWNER, &[ON]);
        let share = s.share("hub", json!({ "resourceRefs": [by_label(ACK), by_name(CROSSPLANE, " Core ")] }));
        assert_mentions(&share.says(NOT_READY), &["TransitGateway.ec2.aws.m.upbound.io/core does not exist"]);
        let status = json!({ "atProvider": { "arn": gateway }, "conditions": [{ "type": "Ready", "status": "True" }] });
        source(s, CROSSPLANE, &json!({ "name": "core" }), &status);
        let first = source(s, ACK, &labelled("first"), &acks(LIST, "True"));
        let second = source(s, ACK, &labelled("second"), &acks(OTHER_LIST, "False"));
        let arn = arn_of(&share.until("a share", |share| share["status"]["ackResourceMetadata"]["arn"].is_string()));
        until_shared(s, &arn, &[LIST, &gateway]);
        share.event("second is not ready yet");
        second.patch(&json!({ "status": acks(OTHER_LIST, "True") }));
        until_shared(s, &arn, &[LIST, OTHER_LIST, &gateway]);
        assert_eq!(share.reaches("Synced")["status"]["resourceRefs"].as_array().unwrap().len(), 3);
        assert_mentions(
            &output(&mut s.command(OWNER, &["plan", ON])).stdout,
            &[&format!("/second stands for {OTHER_LIST}")],
        );

        s.cloud.clear("calls").unwrap();
        for (status, words) in [(Value::Null, "has no ARN yet"), (json!({ "conditions": "broken" }), "cannot be read")]
        {
            first.patch(&json!({ "status": status }));
            share.event(words);
        }
        s.run(OWNER, &[ON]);
        s.resync();
        assert_eq!(s.writes(), [""; 0]);

        first.patch(&json!({ "metadata": { "finalizers": ["example.com/theirs"] } }));
        first.delete();
        until_shared(s, &arn, &[OTHER_LIST, &gateway]);
        second.patch(&json!({ "metadata": { "labels": null } }));
        until_shared(s, &arn, &[&gateway]);
        share.reaches("Synced");
        assert!(share.events().iter().all(|event| !event.contains("Drifted")), "{:?}", share.events());
    });
}

#[test]
fn an_arn_of_another_account_region_or_service_is_not_shared() {
    scenario(|s| {
        s.run(OWNER, &[ON]);
        let list = source(s, ACK, &labelled("list"), &acks(LIST, "True"));
        let share = s.share("hub", json!({ "resourceRefs": [by_label(ACK)] }));
        let arn = arn_of(&share.reaches("Synced"));
        for (forged, words) in [
            (LIST.replace(OWNER, THIRD), THIRD),
            (LIST.replace("eu-west-1", "us-east-1"), "us-east-1"),
            (format!("arn:aws:rds:eu-west-1:{OWNER}:cluster:payroll"), "of the service rds"),
        ] {
            list.patch(&json!({ "status": acks(&forged, "True") }));
            share.event(words);
            assert_eq!(s.members(&arn, "RESOURCE"), [LIST]);
        }
        let secret = json!({ "apiVersion": "v1", "kind": "Secret", "name": "x" });
        assert_mentions(
            &s.share("other", json!({ "resourceRefs": [secret] })).says("NotAllowed"),
            &["spec.resourceRefs[0]", "--resource-ref-kinds"],
        );
        let mut everything = by_label(ACK);
        everything["selector"] = json!({});
        assert_mentions(
            &s.share("all", json!({ "resourceRefs": [everything] })).says("InvalidSpec"),
            &["give a label"],
        );
    });
}

#[test]
fn a_routes_annotation_counts_only_if_the_services_tags_name_that_route() {
    scenario(|s| {
        let lattice = |key: &str| format!("application-networking.k8s.aws/{key}");
        let [own, payroll] = [("shop", s.namespace.as_str()), ("payroll", "finance")].map(|(name, namespace)| {
let arn = format!("arn:aws:vpc-lattice:eu-west-1:{OWNER}:service/svc-{name}");
let tags = json!({ lattice("RouteName"): "shop", lattice("RouteNamespace"): namespace, lattice("RouteType"): "http" });
s.steer("aws/tagged-resources", &json!({ "arn": arn, "tags": tags }));
arn
});
        s.run(OWNER, &[ON]);
        let route = source(s, ROUTE, &labelled("shop"), &json!({}));
        route.annotate(&lattice("lattice-service-arn"), payroll.as_str());
        let share = s.share("hub", json!({ "resourceRefs": [by_label(ROUTE)] }));
        share.event("whose tags do not name that route");
        let arn = arn_of(&share.until("a share", |share| share["status"]["ackResourceMetadata"]["arn"].is_string()));
        assert_eq!(s.members(&arn, "RESOURCE"), [""; 0]);

        route.annotate(&lattice("lattice-service-arn"), own.as_str());
        until_shared(s, &arn, &[&own]);
        share.reaches("Synced");
        s.resync();
        s.cloud.clear("calls").unwrap();
        s.resync();
        assert_eq!(s.calls("GetResources").len(), 0, "a confirmed service is not asked about again");
    });
}

#[test]
fn export_names_the_object_that_has_a_resource() {
    scenario(|s| {
        s.offer(&[], &[LIST, OTHER_LIST]);
        source(s, ACK, &labelled("offices"), &acks(LIST, "True"));
        let exported = output(&mut s.command(OWNER, &["export", "-n", &s.namespace, ON]));
        let spec = serde_saphyr::from_str::<Value>(&exported.stdout).unwrap()["spec"].take();
        assert_eq!(
            json!([spec["resourceARNs"], spec["resourceRefs"]]),
            json!([[OTHER_LIST], [by_name(ACK, "offices")]])
        );

        let manifest: Value = serde_saphyr::from_str(&exported.stdout).unwrap();
        let share = Object::create(&s.cluster, &s.collection(SHARE), &manifest);
        s.run(OWNER, &[ON]);
        assert_eq!(share.reaches("Synced")["spec"]["resourceARNs"], json!([OTHER_LIST]));

        // An ARN moves to a reference whose object has none yet.
        let late = source(s, ACK, &labelled("late"), &json!({}));
        share.edit(&json!({ "resourceARNs": null, "resourceRefs": [by_label(ACK)] }));
        assert_mentions(&share.says(NOT_READY), &["these stay shared", OTHER_LIST]);
        late.patch(&json!({ "status": acks(OTHER_LIST, "True") }));
        share.reaches("Synced");
        assert_eq!(s.calls("DisassociateResourceShare").len(), 0);
    });
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn under_acks_crd_the_dropped_field_unshares_nothing() {
    scenario_in(with_acks_crds(), |s| {
        let (share, arn) = s.synced_share(json!({ "resourceARNs": [LIST] }));
        // As `kubectl apply --validate=false` leaves it.
        let applied =
            s.manifest(SHARE, "ranges", &json!({}), &json!({ "name": "ranges", "resourceRefs": [by_label(ACK)] }));
        let annotations = json!({ "kubectl.kubernetes.io/last-applied-configuration": applied.to_string() });
        share.patch(&json!({ "metadata": { "annotations": annotations }, "spec": { "resourceARNs": null } }));
        assert_mentions(&share.says("FieldPruned"), &[LIST, "ram-controller crds"]);
        assert_eq!(s.members(&arn, "RESOURCE"), [LIST]);
    });
}
