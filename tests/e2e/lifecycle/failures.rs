//! Backoff, deadlines, rejected writes and broken watches.

use std::sync::Arc;

use harness::{Cluster, paths};
use serde_json::json;

use crate::{
    ram::{LIST, OWNER, SHARE, Scenario, scenario_in, sparse_scenario},
    support::{Object, assert_mentions, metric, until},
};

#[test]
fn nothing_but_an_edit_cuts_a_backoff_short() {
    sparse_scenario(|s| {
        s.fail("CreateResourceShare", "AccessDenied");
        s.run(OWNER, &["--backoff-min=1h", "--backoff-max=2h", "--relist-interval=300ms"]);
        let share = s.share("ranges", json!({}));
        share.reaches("AccessDenied");
        // By now our own status write, resyncs and relists have all woken the object.
        s.resync();
        assert_eq!(s.writes().len(), 1);
        s.heal();
        share.edit(&json!({ "name": "edited" }));
        share.reaches("Synced");
    });
}

#[test]
fn a_repeated_failure_is_one_log_line_one_event_and_one_status() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({}));
        s.fail("AssociateResourceShare", "ServerInternal");
        share.edit(&json!({ "resourceARNs": [LIST] }));
        share.event("Warning CloudError");
        let before = s.kubernetes_writes();
        let failures = s.writes().len();
        until("more failures", || s.writes().len() >= failures + 3);
        assert_eq!(s.kubernetes_writes(), before);

        let errors: Vec<_> = s.controller().log_lines().into_iter().filter(|line| line["level"] == "ERROR").collect();
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert_eq!(errors[0]["object"], format!("{}/ranges", s.namespace));
        assert_eq!(errors[0]["operation"], "AssociateResourceShare");
        assert_mentions(errors[0]["cause"].as_str().unwrap(), &["ServerInternalException"]);
        assert!(metric(s.controller(), &["controller_runtime_reconcile_errors_total"]) >= 3);
    });
}

#[test]
fn a_call_that_hangs_is_given_up_and_fails_no_probe() {
    sparse_scenario(|s| {
        s.run(OWNER, &["--call-timeout=3s"]);
        s.steer("faults", &json!({ "operation": "GetResourceShares", "delayMs": 600_000 }));
        let share = s.share("ranges", json!({}));
        assert_mentions(&share.says("CloudUnreachable"), &["ram:GetResourceShares", "no answer within 3s"]);
        assert_eq!(["/healthz", "/readyz"].map(|path| s.controller().probe(path).unwrap()), [200, 200]);
        assert!(s.writes().is_empty(), "an error is not absence");
        s.heal();
        share.reaches("Synced");
    });
}

/// Makes the API server answer 422 in the scenario's namespace until the returned binding is deleted.
fn reject(s: &Scenario, resource: &str, unless: &str, probe: impl Fn() -> bool) -> Object {
    const GROUP: &str = "/apis/admissionregistration.k8s.io/v1";
    let name = &s.namespace;
    let rule = json!({
        "apiGroups": ["ram.services.k8s.aws"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [resource],
    });
    let constraints = json!({ "resourceRules": [rule], "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": name } } });
    let spec =
        json!({ "matchConstraints": constraints, "validations": [{ "expression": unless, "message": "house rules" }] });
    let create = |plural, spec| {
        Object::create(&s.cluster, &format!("{GROUP}/{plural}"), &json!({ "metadata": { "name": name }, "spec": spec }))
    };
    create("validatingadmissionpolicies", spec);
    let binding =
        create("validatingadmissionpolicybindings", json!({ "policyName": name, "validationActions": ["Deny"] }));
    until("the policy to take effect", probe);
    binding
}

#[test]
fn a_write_rejected_with_422_is_reported_and_not_resent() {
    let finalizer = json!({ "metadata": { "finalizers": ["example.test/probe"] } });
    let status = json!({ "status": { "status": "PROBE" } });
    for (part, unless, patch) in [("", "!has(object.metadata.finalizers)", finalizer), ("/status", "false", status)] {
        sparse_scenario(|s| {
            let share = s.share("ranges", json!({}));
            let is_rejected = || s.cluster.api.patch(&format!("{}{part}?dryRun=All", share.path()), &patch).is_err();
            let binding = reject(s, &format!("resourceshares{part}"), unless, is_rejected);
            s.run(OWNER, &[]);
            assert_mentions(&share.event("Warning WriteRejected"), &["house rules"]);
            until("the object to rest", || metric(s.controller(), &["hawser_objects", "working"]) == 0);
            s.resync();
            let rejected = || s.kubernetes_writes().iter().filter(|write| write.ends_with("422")).count();
            let before = rejected();
            s.resync();
            assert_eq!(rejected(), before);
            assert_eq!(usize::try_from(metric(s.controller(), &["hawser_rejected_writes_total"])), Ok(before));
            assert_eq!(s.writes().is_empty(), part.is_empty(), "no finalizer, no create");

            binding.delete();
            until("the policy to lapse", || {
                s.cluster.api.patch(&format!("{}{part}?dryRun=All", share.path()), &patch).is_ok()
            });
            share.annotate("hawser.dev/reconcile-at", "now");
            share.reaches("Synced");
        });
    }
}

#[test]
fn a_list_that_fails_is_logged_and_counted_and_keeps_the_controller_unready() {
    scenario_in(Arc::new(Cluster::start(paths::tool).unwrap()), |s| {
        s.run(OWNER, &[]);
        let failures =
            || metric(s.controller(), &["hawser_watch_errors_total", "\"ResourceShare\"", "InitialListFailed"]);
        until("two failed lists", || failures() >= 2);
        assert_eq!(["/healthz", "/readyz"].map(|path| s.controller().probe(path).unwrap()), [200, 503]);
        let lines = s.controller().log_lines();
        let logged: Vec<_> = lines.iter().filter(|line| line["kind"] == SHARE).collect();
        assert_eq!(logged.len(), 1, "{logged:?}");
        assert_mentions(logged[0]["cause"].as_str().unwrap(), &["the CRD is not installed"]);

        s.cluster.install("ram-controller").unwrap();
        until("readiness", || s.controller().probe("/readyz").unwrap() == 200);
    });
}
