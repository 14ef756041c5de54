//! `plan`, the rehearsal of a shift, and `--dry-run`.

use harness::{karpenter, paths};
use serde_json::json;

use super::{A, B, CLUSTER, NONE, POLICY, scenario};
use crate::support::{assert_mentions, metric, output, until};

const ENGAGE: &str = "\
Cluster local
  - hold and taint node a1
  - hold and taint node a2
  - fence NodePool general out of us-east-1a (use1-az4)
      require topology.kubernetes.io/zone NotIn us-east-1a
      allow no voluntary disruption
";

#[test]
fn plan_and_a_dry_run_list_the_nodes_and_pools_and_change_none() {
    scenario(|s| {
        s.fleet();
        s.create(POLICY, "default", &json!({ "resourceArns": [CLUSTER] }));
        let quiet = output(&mut s.command(&["plan"]));
        assert_eq!((quiet.code, quiet.stdout.as_str()), (0, "2 objects checked: no changes.\n"));

        let example = |name| paths::repository(&format!("deploy/examples/zonalshift/{name}.yaml"));
        let files = output(s.command(&["plan", "-f"]).arg(example("shift")).arg("-f").arg(example("autoshift")));
        assert_mentions(
            &files.stdout,
            &["- shift traffic away from us-east-1a (use1-az4) until", "- turn autoshift on", "3 changes."],
        );

        s.shift(CLUSTER, A);
        let planned = output(&mut s.command(&["plan"]));
        assert_eq!(planned.code, 2);
        assert_mentions(&planned.stdout, &[ENGAGE, "3 changes, 1 warning."]);
        assert_eq!(s.kubernetes_writes(), NONE);

        s.run(&["--dry-run"]);
        until("the dry run", || metric(s.controller(), &["hawser_steps_total", "dry_run"]) >= 3);
        assert_mentions(&s.controller().log(), &["would hold and taint node a1"]);
        assert!(s.kubernetes_writes().iter().all(|write| write.starts_with("create events")));
        assert_eq!(s.writes(), NONE);
    });
}

#[test]
fn a_preview_tells_what_is_fenced_pinned_and_left_and_what_a_safety_check_would_stop() {
    scenario(|s| {
        s.fleet();
        let rehearse = |s: &super::Scenario, zone| output(&mut s.command(&["plan", "--away-from", zone]));
        let first = rehearse(s, " US-EAST-1A");
        assert_eq!(first.code, 2);
        assert_mentions(
            &first.stdout,
            &[
                ENGAGE,
                "one with the defaults",
                "capacity: 4 of 6 selected nodes (66%)",
                "safety check: policy (defaults) passes",
            ],
        );
        let unknown = rehearse(s, "us-east-1z");
        assert_eq!(unknown.code, 1);
        assert_mentions(&unknown.stdout, &["--away-from", "us-east-1c (use1-az1)"]);

        s.apply(&karpenter::pool(
            "gpu",
            &json!([{ "key": "topology.kubernetes.io/zone", "operator": "In", "values": ["us-east-1a"] }]),
        ));
        s.create(
            POLICY,
            "strict",
            &json!({ "resourceArns": [CLUSTER], "dryRun": true, "safety": { "minReadyNodes": 5 } }),
        );
        let parts = [
            "- hold node a1",
            "pinned: NodePool gpu",
            "asks for 5",
            "policy strict holds and fences, but does not taint",
        ];
        assert_mentions(&rehearse(s, A).stdout, &parts);
        s.shift(CLUSTER, B);
        assert_mentions(&rehearse(s, A).stdout, &["away from other zones have ended"]);
        assert_eq!((s.kubernetes_writes(), s.writes()), (vec![], vec![]));

        for (flag, fix) in
            [("--away-from=use1-az4", "go with plan"), ("--watch-selectors=a=b", "remove --watch-namespace")]
        {
            let refused = output(&mut s.command(&[flag]));
            assert_eq!(refused.code, 1);
            assert_mentions(&refused.stderr, &[fix]);
        }
    });
}

#[test]
fn release_lists_the_holds_and_the_budget_that_go_last() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow(json!({}));
        s.shift(CLUSTER, A);
        policy.reaches("Enforced");
        s.kill();
        let listed = s.cli(&["release", "--dry-run"]).stdout;
        assert_mentions(
            &listed,
            &["untaint node a1", "release node a1", "restore NodePool general", "Would make 7 changes"],
        );
    });
}
