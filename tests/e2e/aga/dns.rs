//! The `DNSEndpoint` for external-dns.

use serde_json::{Value, json};

use super::{
    KIND, READY, elsewhere, fronting,
    scenario::{own_cluster, scenario, scenario_in},
    with,
};
use crate::support::{ACCOUNT, Object, assert_mentions, until};

const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dnsendpoints.externaldns.k8s.io
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: externaldns.k8s.io
  scope: Namespaced
  names: {kind: DNSEndpoint, plural: dnsendpoints}
  versions:
    - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
";

fn naming(hostnames: &[&str]) -> Value {
    json!({ "dns": { "hostnames": hostnames } })
}

#[test]
fn names_are_published_once_deployed_and_withdrawn_before_a_deletion() {
    let cluster = own_cluster();
    cluster.install_crds(CRD).unwrap();
    scenario_in(cluster, |s| {
        let collection = format!("/apis/externaldns.k8s.io/v1alpha1/namespaces/{}/dnsendpoints", s.namespace);
        let (api, path) = (s.cluster.api.clone(), format!("{collection}/shop"));
        let published = || api.get(&path).unwrap();
        s.slow_down();
        s.run(ACCOUNT, &[]);
        let serving = |hostname| with(fronting(&[elsewhere("eu-west-1", "web")]), naming(&[hostname]));
        let shop = s.accelerator("shop", &with(serving(" Shop.Example.com.\r\n"), json!({ "enabled": false })));
        shop.reaches("Deploying");
        assert_eq!(published(), None);
        s.steer("settings", &json!({ "settleMs": 0 }));
        s.advance(3600);
        shop.reaches("NothingToServe");
        assert_eq!(published(), None);
        shop.edit(&json!({ "enabled": true }));
        let target = shop.reaches(READY)["status"]["dnsName"].take();
        let records = json!([{ "dnsName": "shop.example.com", "recordType": "CNAME", "targets": [target] }]);
        let first = published().unwrap();
        assert_eq!(json!([first["spec"]["endpoints"], first["metadata"]["ownerReferences"]]), json!([records, null]));

        api.patch(&path, &json!({ "spec": { "endpoints": [] } })).unwrap();
        until("the repair", || published().unwrap()["spec"]["endpoints"] == records);
        shop.edit(&naming(&["https://shop.example.com"]));
        assert_mentions(&shop.says("InvalidSpec"), &["spec.dns.hostnames[0]"]);

        shop.annotate("hawser.dev/deletion-policy", "retain");
        shop.remove();
        assert_eq!(published().unwrap()["spec"]["endpoints"], records);
        let shop = s.accelerator("shop", &serving("shop.example.com"));
        shop.reaches(READY);
        s.fail("UpdateAccelerator", "InternalServiceError");
        shop.delete();
        until("the withdrawal", || published().is_none());
        s.heal();
        shop.until_gone();

        let manifest = json!({ "apiVersion": "externaldns.k8s.io/v1alpha1", "kind": "DNSEndpoint", "metadata": { "name": "taken" } });
        let theirs = Object::create(&s.cluster, &collection, &manifest);
        let taken = s.create(KIND, "taken", &json!({}), &naming(&["a.example.com"]));
        assert_mentions(&taken.says("NameTaken"), &["DNSEndpoint", "is not this object's"]);
        taken.remove();
        assert!(theirs.find().is_some());
    });
}

#[test]
fn without_the_crd_the_rest_is_deployed() {
    scenario(|s| {
        s.run(ACCOUNT, &[]);
        let shop = s.accelerator("shop", &naming(&["shop.example.com"]));
        assert_eq!(shop.reaches("DNSUnavailable")["status"]["status"], "DEPLOYED");
    });
}
