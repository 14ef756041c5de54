//! `plan`, `--dry-run`, and what a mistake on the command line gets.

use std::{fs, process::Stdio};

use harness::{Controller, paths, sealed};
use serde_json::{Value, json};

use crate::{
    ram::{LIST, OWNER, RECEIVER, SHARE, Scenario, sparse_scenario},
    support::{Output, assert_mentions, metric, output, resyncs},
};

fn plan_file(s: &Scenario, content: impl AsRef<[u8]>) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    output(s.command(OWNER, &["plan", "-f"]).arg(file.path()))
}

#[test]
fn plan_prints_the_writes_that_a_run_then_makes() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({ "principals": [RECEIVER] }));
        s.resync();
        s.kill();
        let quiet = output(&mut s.command(OWNER, &["plan"]));
        assert_eq!((quiet.code, quiet.stdout.as_str()), (0, "1 object checked: no changes.\n"));

        let before = s.kubernetes_writes();
        share.edit(&json!({ "principals": null, "resourceARNs": [LIST] }));
        let planned = output(&mut s.command(OWNER, &["plan"]));
        let expected = format!(
            "ResourceShare {}/ranges\n  - remove principal {RECEIVER} [destructive]\n  - add resource {LIST}\n\n1 object checked: 2 changes (1 destructive).\n",
            s.namespace
        );
        assert_eq!((planned.code, planned.stdout), (2, expected));
        let json: Value = serde_json::from_str(&output(&mut s.command(OWNER, &["plan", "-o", "json"])).stdout).unwrap();
        assert_eq!((s.writes(), s.kubernetes_writes()), (vec![], before));

        s.run(OWNER, &[]);
        share.reaches("Synced");
        let steps = json["objects"][0]["steps"].as_array().unwrap();
        assert_eq!(steps.iter().map(|step| step["operation"].as_str().unwrap()).collect::<Vec<_>>(), s.writes());
    });
}

#[test]
fn plan_reads_a_file_as_people_save_it_and_applies_nothing() {
    sparse_scenario(|s| {
        let (share, _) = s.synced_share(json!({ "principals": [RECEIVER] }));
        let edited = s.manifest(SHARE, "ranges", &json!({}), &json!({ "name": "ranges" }));
        let clean = serde_saphyr::to_string(&edited).unwrap();
        let expected = plan_file(s, &clean);
        assert_eq!(expected.code, 2);
        assert_mentions(&expected.stdout, &["- remove principal 222222222222"]);

        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
            format!("---\n# nothing\n---\n{clean}---\n\n").into_bytes(),
            json!({ "apiVersion": "v1", "kind": "List", "items": [edited] }).to_string().into_bytes(),
            utf16,
        ];
        let spec = share.get()["spec"].take();
        for content in saved {
            assert_eq!(plan_file(s, content).stdout, expected.stdout);
        }
        assert_eq!(share.get()["spec"], spec);
        assert!(s.writes().is_empty());
    });
}

#[test]
fn plan_fails_with_the_cause() {
    sparse_scenario(|s| {
        let manifest = |spec: Value| s.manifest(SHARE, "ranges", &json!({}), &spec).to_string();
        for (content, cause) in [
            (manifest(json!({ "name": "n", "principals": ["o-aaaaaaaaaa"] })), "spec.principals[0]"),
            (manifest(json!({ "name": "n", "principal": [RECEIVER] })), "spec.principal"),
            (manifest(json!({ "name": "n", "principals": [222_222_222_222_u64] })), "spec.principals[0]"),
            ("kind: [".to_owned(), "cannot read"),
        ] {
            let failed = plan_file(s, content);
            assert_eq!(failed.code, 1, "{failed:?}");
            assert_mentions(&(failed.stdout + &failed.stderr), &[cause]);
        }
        s.fail("GetResourceShares", "AccessDenied");
        let denied = plan_file(s, manifest(json!({ "name": "n" })));
        assert_eq!(denied.code, 1);
        assert_mentions(&denied.stdout, &["allow ram:GetResourceShares"]);
    });
}

#[test]
fn a_dry_run_reports_each_step_once_and_takes_no_lease() {
    sparse_scenario(|s| {
        let lease_namespace = format!("--leader-election-namespace={}", s.namespace);
        let dry = Controller::start(&mut s.command(OWNER, &["--dry-run", "--leader-elect", &lease_namespace])).unwrap();
        let share = s.share("ranges", json!({ "resourceARNs": [LIST] }));
        let untouched = share.get();
        assert_mentions(&share.event("Normal DryRun"), &["would create share \"ranges\""]);
        resyncs(&dry);

        assert_eq!(metric(&dry, &["hawser_steps_total", "dry_run"]), 1);
        assert_eq!(dry.log().matches("would create share").count(), 1);
        assert_eq!((s.writes(), s.kubernetes_writes()), (vec![], vec!["create events 201".to_owned()]));
        assert_eq!(share.get(), untouched);
        let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", s.namespace);
        assert_eq!(s.cluster.api.get(&leases).unwrap().unwrap()["items"], json!([]));
    });
}

#[test]
fn a_selector_leaves_other_objects_alone_and_the_log_can_be_text() {
    sparse_scenario(|s| {
        let (ours, theirs) = (s.share("ours", json!({})), s.share("theirs", json!({})));
        ours.patch(&json!({ "metadata": { "labels": { "shard": "a" } } }));
        let flags = ["--watch-selectors=shard in (a, c)", "--log-format=TEXT", "--metrics-addr=0", "--healthz-addr=0"];
        let mut child = s.command(OWNER, &flags).stderr(Stdio::piped()).spawn().unwrap();
        let reached = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| ours.event("Applied")));
        child.kill().unwrap();
        let log = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
        assert!(reached.is_ok(), "{log}");
        assert_mentions(&log, &[" INFO create share \"ours\"", &format!("object={}/ours", s.namespace)]);
        assert_eq!(theirs.get()["metadata"]["finalizers"], Value::Null);
    });
}

#[test]
fn a_bad_flag_or_no_cluster_names_the_cause_and_exits_with_1() {
    let home = tempfile::tempdir().unwrap();
    let unreachable = home.path().join("unreachable");
    let kubeconfig = json!({
        "current-context": "c",
        "clusters": [{ "name": "c", "cluster": { "server": "http://127.0.0.1:1" } }],
        "contexts": [{ "name": "c", "context": { "cluster": "c" } }],
    });
    fs::write(&unreachable, kubeconfig.to_string()).unwrap();
    let unreachable = format!("--kubeconfig={}", unreachable.display());

    for (arguments, cause) in [
        (&["--dry-rum"][..], "--dry-run"),
        (&["plan", "--sweep-interval=5"], "a number and a unit"),
        (&["--backoff-min=1h"], "--backoff-max"),
        (&["--default-tags=team"], "KEY=VALUE"),
        (&["--aws-region=Frankfurt"], "such as eu-west-1"),
        (&["plan", "-f", "missing.yaml"], "cannot read missing.yaml"),
        (&[], "set KUBECONFIG"),
        (&[&unreachable], "cannot reach the cluster at http://127.0.0.1:1"),
    ] {
        let failed = output(sealed(paths::binary("ram-controller").unwrap(), home.path()).args(arguments));
        assert_eq!((failed.code, failed.stdout.as_str()), (1, ""), "{failed:?}");
        assert_mentions(&failed.stderr, &[cause]);
        // clap words its own errors. Ours are one line.
        if !failed.stderr.starts_with("error: ") {
            assert_eq!(failed.stderr.lines().count(), 1, "{failed:?}");
            assert_mentions(&failed.stderr, &["ram-controller: "]);
        }
    }
}
