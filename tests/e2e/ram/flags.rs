//! ACK's flags, default tags and metrics.

use harness::{paths, sealed};
use serde_json::{Value, json};

use super::{ACCEPTER, OWNER, UNKNOWN_SHARE, arn_of, scenario};
use crate::support::{assert_mentions, metric, output};

#[test]
fn the_arguments_of_acks_chart_work_empty_ones_included() {
    scenario(|s| {
        let arguments = [
            ["--aws-region", "eu-west-1"],
            ["--aws-endpoint-url", ""],
            ["--aws-identity-endpoint-url", ""],
            ["--log-level", ""],
            ["--watch-selectors", ""],
            ["--deletion-policy", ""],
            ["--resource-tags", "made-for=%K8S_RESOURCE_KIND%/%K8S_RESOURCE_NAME%, kro=%KRO_VERSION%"],
            ["--reconcile-resources", "Permission, resourceshare"],
            ["--reconcile-default-resync-seconds", "36000"],
            ["--reconcile-default-max-concurrent-syncs", "3"],
            ["--reconcile-resource-resync-seconds", "Permission=60"],
            ["--reconcile-resource-resync-seconds", "ResourceShare=60"],
            ["--feature-gates", "IAMRoleSelector=false,ReadOnlyResources=true,ServiceLevelCARM=false"],
            ["--enable-carm=true", "--enable-development-logging"],
            ["--enable-leader-election=false", "--leader-election-namespace="],
        ];
        let left_out = s.accepter(ACCEPTER, UNKNOWN_SHARE);
        s.run(OWNER, arguments.as_flattened());
        s.steer("faults", &json!({ "operation": "CreateResourceShare", "status": 429, "count": 1 }));
        let mut tags = s.tags(&arn_of(&s.share("ranges", json!({})).reaches("Synced")));
        tags.retain(|key, _| !key.starts_with("hawser.dev/"));
        assert_eq!(json!(tags), json!({ "made-for": "ResourceShare/ranges" }));
        assert_eq!(left_out.get()["status"]["conditions"], Value::Null);
        left_out.remove();

        let log = s.controller().log();
        assert_mentions(&log, &[r#""kinds":"ResourceShareAccepter""#, "--reconcile-resources leaves"]);
        assert_eq!(log.matches("has no effect here").count(), 3);
        for (series, value) in [
            (r#"ack_outbound_api_requests_total{service="ram",op_type="CREATE",op_id="CreateResourceShare"}"#, 2),
            (
                r#"ack_outbound_api_requests_error_total{service="ram",op_id="CreateResourceShare",status_code="429"}"#,
                1,
            ),
            (r#"controller_runtime_max_concurrent_reconciles{controller="permission"}"#, 3),
        ] {
            assert_eq!(metric(s.controller(), &[series]), value, "{series}");
        }
    });
}

#[test]
fn ram_and_sts_each_have_an_endpoint_flag() {
    scenario(|s| {
        let [ram, sts] = [(); 2].map(|()| harness::Cloud::start().unwrap());
        s.share("ranges", json!({}));
        let flags = [
            "plan",
            "--allow-unsafe-aws-endpoint-urls",
            "--aws-endpoint-url",
            &ram.url,
            "--aws-identity-endpoint-url",
            &sts.url,
        ];
        assert_eq!(output(&mut s.command(OWNER, &flags)).code, 2);
        let operations = [&ram, &sts, &s.cloud]
            .map(|cloud| cloud.calls().unwrap().into_iter().map(|call| call.operation).collect::<String>());
        assert_eq!(operations, ["GetResourceShares", "GetCallerIdentity", ""]);
    });
}

#[test]
fn a_bad_flag_of_acks_is_named_with_its_fix() {
    let home = tempfile::tempdir().unwrap();
    for (flag, fix) in [
        ("--reconcile-resources=Bucket", "choose from ResourceShare"),
        ("--feature-gates=Teams=true", "TeamLevelCARM"),
        ("--feature-gates=IAMRoleSelector=true", "--enable-carm=false"),
        ("--aws-endpoint-url=http://127.0.0.1:1", "--allow-unsafe-aws-endpoint-urls"),
        ("--resource-tags=team", "KEY=VALUE"),
        ("--role-map-namespace=a/b", "not a Kubernetes name"),
        ("--no-such-flag=", "unexpected argument"),
    ] {
        let failed = output(sealed(paths::binary("ram-controller").unwrap(), home.path()).arg(flag));
        assert_eq!(failed.code, 1);
        assert_mentions(&failed.stderr, &[fix]);
    }
}
