//! The Zarf packages, the alerts and the dashboard.

use std::fs;

use harness::paths;
use serde_json::{Value, json};

use super::helm::render;
use crate::support::{assert_mentions, text, upstream};

fn read(path: &str) -> String {
    fs::read_to_string(paths::repository(path)).unwrap()
}

fn zarf_package(controller: &str) -> Value {
    serde_saphyr::from_str(&read(&format!("deploy/zarf/{controller}/zarf.yaml"))).unwrap()
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn each_zarf_package_fits_zarfs_schema() {
    let schema: Value = serde_json::from_slice(&fs::read(upstream("common/zarf.schema.json")).unwrap()).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    for controller in paths::CONTROLLERS {
        let faults: Vec<_> = validator.iter_errors(&zarf_package(controller)).map(|fault| fault.to_string()).collect();
        assert_eq!(faults, [""; 0]);
    }
}

#[test]
fn each_zarf_package_holds_its_chart_and_exactly_its_image() {
    for controller in paths::CONTROLLERS {
        let package = zarf_package(controller);
        // Zarf demands more of a chart than its schema does.
        let chart = &package["components"][0]["charts"][0];
        let own: Value = serde_saphyr::from_str(&read(&format!(
            "deploy/zarf/{controller}/{}/Chart.yaml",
            text(&chart["localPath"])
        )))
        .unwrap();
        assert_eq!(json!([chart["name"], chart["version"], chart["url"]]), json!([own["name"], own["version"], null]));
        assert!(chart["namespace"].is_string() && controller.len() <= 40);
        assert_eq!(package["components"][0]["images"], json!([render(controller, &json!({})).container()["image"]]));
    }
}

/// Other tests hold the docs against what the controllers really serve.
#[test]
fn alerts_and_the_dashboard_use_only_documented_metrics() {
    let docs = ["controllers", "aga", "zonalshift", "alb"].map(|page| read(&format!("docs/{page}.md"))).concat();
    let dashboard: Value = serde_json::from_str(&read("deploy/monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let mut queries: Vec<Value> = panels.filter_map(|panel| panel["targets"].as_array()).flatten().cloned().collect();
    for controller in paths::CONTROLLERS {
        let on = json!({ "enabled": true, "labels": { "release": "prometheus" } });
        let chart = render(controller, &json!({ "serviceMonitor": on, "prometheusRule": on }));
        let [monitor, rules, service] = ["ServiceMonitor", "PrometheusRule", "Service"].map(|kind| chart.all(kind)[0]);
        assert_eq!(monitor["spec"]["selector"]["matchLabels"], service["spec"]["selector"]);
        assert_eq!(rules["metadata"]["labels"]["release"], "prometheus");
        let alerts = rules["spec"]["groups"][0]["rules"].as_array().unwrap();
        for alert in alerts {
            assert_mentions(&text(&alert["expr"]), &[&format!("job={}", service["metadata"]["name"])]);
        }
        queries.extend(alerts.iter().cloned());
    }
    for query in queries.iter().map(|query| text(&query["expr"])) {
        for before in query.rsplit('{').skip(1) {
            let metric = before.rsplit(|c: char| !c.is_ascii_lowercase() && c != '_').next().unwrap();
            assert_mentions(&docs, &[&format!("`{}`", metric.trim_end_matches("_bucket"))]);
        }
    }
}
