//! What `plan --away-from` says of the workloads, and the command `shift`.

use harness::{karpenter::POOLS, paths};
use serde_json::{Value, json};

use super::{A, CLUSTER, NLB, SHIFT, Scenario, ZONE, own_scenario, scenario};
use crate::support::{Object, assert_mentions, output, until};

fn service(s: &Scenario, namespace: &str, name: &str, endpoints: &[(&str, bool)]) {
    let endpoint = |(node, is_ready): &(&str, bool)| json!({ "addresses": ["10.1.0.1"], "nodeName": node, "conditions": { "ready": is_ready } });
    let metadata = json!({ "name": name, "labels": { "kubernetes.io/service-name": name } });
    let slice = json!({ "metadata": metadata, "addressType": "IPv4", "endpoints": endpoints.iter().map(endpoint).collect::<Value>() });
    Object::create(&s.cluster, &format!("/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices"), &slice);
}

#[test]
fn each_finding_has_its_fix_and_fails_the_gate() {
    own_scenario(|s| {
        s.fleet();
        assert_eq!(s.cli(&["plan", "--each-zone", "--fail-on=warning"]).code, 0);
        service(s, "default", "api", &[("a1", true), ("b1", false)]);
        service(s, "default", "spread", &[("a1", true), ("b1", true)]);
        service(s, "kube-system", "kube-dns", &[("a1", true), ("a2", true)]);
        s.pod("database", Some("a1"), &s.volume("data", "us-east-1a"));
        s.pod("cache", Some("c1"), &json!({ "nodeSelector": { ZONE: "us-east-1c" } }));
        let spread = json!({ "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": { "matchLabels": { "app": "web" } } });
        for node in ["a1", "a2", "b1", "b2", "c1", "c2"] {
            s.pod("web", Some(node), &json!({ "topologySpreadConstraints": [spread] }));
        }
        // No node has room for it, but the pool can launch one.
        s.pod("large", Some("a2"), &Scenario::requesting("16"));

        let findings = s.findings();
        assert_eq!(findings.len(), 4, "{findings:#?}");
        assert_mentions(&findings[0], &["Service kube-system/kube-dns", "DNS"]);
        assert_mentions(&findings[1], &["Service default/api", "spread them over zones"]);
        assert_mentions(&findings[2], &["/database: 1 pod will be Pending", "a volume is in the zone"]);
        assert_mentions(&findings[3], &["/web: 2 pods will be Pending", "set nodeTaintsPolicy: Honor"]);
        s.cluster.api.patch(&format!("{POOLS}/general"), &json!({ "spec": { "limits": { "cpu": "8" } } })).unwrap();
        assert_mentions(&s.findings()[3], &["/large: 1 pod", "16000m CPU", "raise the NodePools' limits"]);

        let each = s.cli(&["plan", "--each-zone", "--fail-on=warning", "-o", "markdown"]);
        println!("{}{}", each.stdout, s.cli(&["plan", "--away-from", A]).stdout);
        assert_eq!(each.code, 3);
        assert_mentions(&each.stdout, &["us-east-1a", "us-east-1b", "us-east-1c", "/cache: 1 pod"]);
        assert!(!each.stdout.contains("hold and taint"));
    });
}

#[test]
fn a_rehearsal_during_another_shift_assumes_that_one_has_ended() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        let plan = s.cli(&["plan", "--away-from=us-east-1b"]).stdout;
        assert_mentions(
            &plan,
            &["other zones have ended", "untaint node a1", "taint node b1", "policy default passes"],
        );
        assert!(!plan.contains("can't act"), "{plan}");
    });
}

#[test]
fn the_command_shows_the_plan_and_then_creates_the_object() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        let as_admin = |arguments: &[&str]| output(s.command(arguments).env("KUBECONFIG", s.cluster.kubeconfig()));
        for (arguments, fault) in [
            (["shift", "--for=1h", "--yes"], "needs --away-from"),
            (["shift", "--for=1h", "--away-from=us-east-1a"], "add --yes"),
            (["shift", "--for=100h", "--away-from=us-east-1a"], "at most 72h"),
        ] {
            assert_mentions(&as_admin(&arguments).stderr, &[fault]);
        }
        assert_mentions(
            &as_admin(&["shift", "--for=1h", "--away-from=us-east-1x", "-y"]).stderr,
            &["not a known zone"],
        );
        assert_mentions(
            &as_admin(&["shift", "--for=1h", "--away-from", A, "--dry-run"]).stdout,
            &["Would create", CLUSTER],
        );
        assert_eq!(s.list(&s.collection(SHIFT)).len(), 0);

        // This user may create a ZonalShift and read what `plan` reads, but may not get one.
        let reads = paths::repository("deploy/ci/rbac/zonalshift-controller.yaml");
        for arguments in [
            &["create", "clusterrole", "shift", "--verb=create", "--resource=zonalshifts"][..],
            &["create", "clusterrolebinding", "shift", "--clusterrole=shift", "--group=hawser-plan"],
            &["apply", "-f", reads.to_str().unwrap()],
        ] {
            assert_eq!(output(&mut s.cluster.kubectl(arguments)).code, 0);
        }
        let member = s.cluster.kubeconfig_in_group("hawser-plan").unwrap();
        let as_member = |arguments: &[&str]| output(s.command(arguments).env("KUBECONFIG", &member));
        until("the roles to be in force", || as_member(&["plan"]).code == 0);
        let made = as_member(&["shift", "--away-from", " US-East-1a", "--for", "1H", "--target", NLB, "--yes"]);
        println!("{made:?}");
        assert_mentions(
            &made.stdout,
            &["hold and taint node a1", "Created ZonalShift away-from-use1-az4-", "kubectl delete"],
        );
        policy.reaches("Enforced");
        until("the target", || s.resource(NLB)["zonalShifts"][0]["awayFrom"] == A);
    });
}
