//! Metrics, logs, and what `kubectl get` shows.

use std::fs;

use harness::{output_of, paths};
use serde_json::json;

use crate::{
    ram::{LIST, OWNER, sparse_scenario},
    support::{assert_mentions, metric},
};

#[test]
fn metrics_have_controller_runtimes_names_and_are_all_documented() {
    sparse_scenario(|s| {
        s.synced_share(json!({ "resourceARNs": [LIST] }));
        s.resync();
        let metrics = s.controller().metrics().unwrap();
        let expected = [
            (r#"controller_runtime_reconcile_total{controller="resourceshare",result="success"}"#, 1.0),
            (r#"controller_runtime_reconcile_errors_total{controller="resourceshare"}"#, 0.0),
            (r#"controller_runtime_terminal_reconcile_errors_total{controller="resourceshare"}"#, 0.0),
            (r#"controller_runtime_active_workers{controller="resourceshare"}"#, 0.0),
            (r#"hawser_cloud_calls_total{service="ram",operation="CreateResourceShare",result="success"}"#, 1.0),
            (r#"hawser_steps_total{controller="resourceshare",operation="CreateResourceShare",result="applied"}"#, 1.0),
            (r#"hawser_objects{controller="resourceshare",state="ready"}"#, 1.0),
        ];
        for (series, value) in expected {
            assert_eq!(metrics.get(series), Some(&value), "{series}");
        }
        assert!(metric(s.controller(), &["controller_runtime_reconcile_time_seconds_count"]) >= 2);
        assert!(metric(s.controller(), &["rest_client_requests_total", r#"code="200",method="PATCH""#]) >= 2);

        let page = ["docs/controllers.md", "docs/ram.md"]
            .map(|page| fs::read_to_string(paths::repository(page)).unwrap())
            .concat();
        for series in metrics.keys().filter(|series| !series.contains("_time_seconds_")) {
            assert_mentions(&page, &[series.split('{').next().unwrap()]);
        }
    });
}

#[test]
fn a_users_text_cannot_forge_a_log_line() {
    sparse_scenario(|s| {
        s.run(OWNER, &[]);
        s.share("ranges", json!({ "principals": ["x\n{\"level\":\"ERROR\",\"message\":\"forged\"}"] }))
            .event("InvalidSpec");
        let (lines, log) = (s.controller().log_lines(), s.controller().log());
        assert_eq!(lines.len(), log.lines().count());
        assert!(lines.iter().all(|line| line["message"] != "forged"));
    });
}

#[test]
fn kubectl_get_shows_readiness_and_the_arn() {
    sparse_scenario(|s| {
        let (_share, arn) = s.synced_share(json!({}));
        let table = output_of(&mut s.cluster.kubectl(&["get", "resourceshares", "-n", &s.namespace])).unwrap();
        let rows: Vec<Vec<&str>> = table.lines().map(|row| row.split_whitespace().take(4).collect()).collect();
        assert_eq!(rows, [["NAME", "READY", "REASON", "ARN"], ["ranges", "True", "Synced", &arn]]);
    });
}
