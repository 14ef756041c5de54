//! Upstream's flags, and those that stop start-up.

use super::*;
use crate::support::{ACCOUNT, assert_mentions, metric, output, text};

#[test]
fn upstreams_flags_work_in_both_spellings_and_the_meaningless_draw_one_warning() {
    scenario(|s| {
        for (prefix, workers) in [("globalaccelerator", 2), ("global-accelerator", 3)] {
            let flags = [
                &format!("--{prefix}-max-concurrent-reconciles={workers}"),
                &format!("--{prefix}-max-exponential-backoff-delay=16m40s"),
                "--sync-period=500ms",
                "--aws-max-retries=10",
                "--default-tags=team=default, env=prod",
                "--feature-gates=GlobalAcceleratorController=true,EnableRGTAPI=true, EnableDefaultTagsLowPriority=true",
            ];
            s.run(ACCOUNT, &flags);
            let shop = s.accelerator(prefix, &json!({ "tags": { "team": "own" } }));
            let tags = s.live_tags(&text(&shop.reaches(READY)["status"]["acceleratorARN"]));
            assert_eq!([&tags["team"], &tags["env"]], ["own", "prod"]);
            assert_eq!(metric(s.controller(), &["max_concurrent_reconciles", "globalaccelerator"]), workers);
            let warnings: Vec<_> = s
                .controller()
                .log_lines()
                .into_iter()
                .filter_map(|mut line| line.get_mut("ignored").map(Value::take))
                .collect();
            assert_eq!(warnings, ["--feature-gates EnableRGTAPI, --aws-max-retries"]);
        }
    });
}

#[test]
fn each_service_can_have_its_own_address() {
    scenario(|s| {
        let other = harness::Cloud::start().unwrap();
        s.service("web");
        let shop = s.accelerator("shop", &fronting(&[service("web", 1)]));
        let lost = format!("arn:aws:globalaccelerator::{ACCOUNT}:accelerator/00000000-0000-4000-8000-000000000001");
        s.write_status(&shop, &json!({ "acceleratorARN": lost }));
        let flag =
            format!("--aws-api-endpoints=Global Accelerator={0}, Elastic Load Balancing v2={0}, STS={0}", other.url);
        assert_mentions(
            &output(&mut s.command(ACCOUNT, &["plan", &flag])).stdout,
            &["create IPV4", "no load balancer"],
        );
        assert_eq!((other.calls().unwrap().len(), s.all_calls().count()), (4, 0));
    });
}

#[test]
fn flags_that_cannot_work_stop_start_up_with_the_fix() {
    scenario(|s| {
        for (flags, words) in [
            (["--cluster-name="].as_slice(), "--cluster-name is required"),
            (&["--feature-gates=GlobalAcceleratorController=false"], "remove it, or do not run"),
            (&["--feature-gates=EnableRGTAPI"], "give it a value"),
            (&["--aws-region=eusc-de-east-1"], "not offered in eusc-de-east-1"),
            (&["--aws-api-endpoints=tagging=127.0.0.1"], "does not start with https://"),
            (&["--default-tags=aga.k8s.aws/stack=x"], "the controller's own tag"),
            (&["--external-managed-tags=elbv2.k8s.aws/cluster-region"], "the controller's own tag"),
            (&["--default-tags=a=1", "--external-managed-tags=a"], "remove it from one"),
        ] {
            let ended = output(s.command(ACCOUNT, flags).arg("plan"));
            assert_eq!(ended.code, 1, "{flags:?}");
            assert_mentions(&ended.stderr, &[words]);
        }
    });
}
