//! The cloud config file, in the form that STACKIT's own controller reads.

use std::path::Path;

use anyhow::{Context, ensure};
use hawser_core::{files, text};
use reqwest::Url;
use serde::Deserialize;

use crate::{
    model::Site,
    names::{self, Labels},
    stackit::{endpoint, variable},
};

const DEFAULT_FILE: &str = "cloud.yaml";
/// Of STACKIT's 64, one is the class's, one the cluster's, and one must stay free to pause with.
const MAX_EXTRA_LABELS: usize = 61;

#[derive(Debug)]
pub struct Config {
    pub site: Site,
    pub load_balancer_api: Url,
    pub certificate_api: Url,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    global: Option<Global>,
    application_load_balancer: Option<Balancer>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Global {
    project_id: Option<String>,
    region: Option<String>,
    api_endpoints: Option<Endpoints>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Endpoints {
    application_load_balancer_api: Option<String>,
    application_load_balancer_certificate_api: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Balancer {
    network_id: Option<String>,
    extra_labels: Option<Labels>,
}

impl Config {
    /// Only the default file may be missing, since variables can stand in for it.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        if file.is_none() && !path.exists() {
            return Self::parse("", variable).context("there is no cloud.yaml and no --cloud-config");
        }
        let config = files::read(path).and_then(|text| Self::parse(&text, variable));
        config.with_context(|| format!("cloud config {}", path.display()))
    }

    fn parse(yaml: &str, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Self> {
        let mut documents: Vec<File> = files::documents(yaml)?;
        ensure!(documents.len() <= 1, "it has {} documents; keep one", documents.len());
        let file = documents.pop().unwrap_or_default();
        let (global, balancer) = (file.global.unwrap_or_default(), file.application_load_balancer.unwrap_or_default());
        let endpoints = global.api_endpoints.unwrap_or_default();

        let either = |value: Option<String>, name: &str| {
            value
                .map(|value| text::trim(&value).to_owned())
                .filter(|value| !value.is_empty())
                .or_else(|| variable(name))
        };
        let id = |field: &str, value, name: &str| {
            let id =
                either(value, name).with_context(|| format!("{field} is missing; set it, or the variable {name}"))?;
            let id = id.to_ascii_lowercase();
            ensure!(names::is_name(&id), "{field}: {} is not valid; copy it from STACKIT's portal", text::quote(&id));
            Ok(id)
        };
        let url = |field: &str, value, name: &str, default: &str| {
            let url = either(value, name).unwrap_or_else(|| default.to_owned());
            endpoint(url.trim_end_matches('/').trim_end_matches("/v2"))
                .with_context(|| format!("global.apiEndpoints.{field}"))
        };
        let labels = balancer.extra_labels.unwrap_or_default();
        check_labels(&labels).context("applicationLoadBalancer.extraLabels")?;
        Ok(Self {
            site: Site {
                project: id("global.projectId", global.project_id, "PROJECT_ID")?,
                region: id("global.region", global.region, "STACKIT_REGION")?,
                network: id("applicationLoadBalancer.networkId", balancer.network_id, "NETWORK_ID")?,
                labels,
            },
            load_balancer_api: url(
                "applicationLoadBalancerApi",
                endpoints.application_load_balancer_api,
                "STACKIT_LOAD_BALANCER_API_ALB_URL",
                "https://alb.api.stackit.cloud",
            )?,
            certificate_api: url(
                "applicationLoadBalancerCertificateApi",
                endpoints.application_load_balancer_certificate_api,
                "STACKIT_LOAD_BALANCER_API_CERT_URL",
                "https://certificates.api.stackit.cloud",
            )?,
        })
    }
}

fn check_labels(labels: &Labels) -> anyhow::Result<()> {
    ensure!(labels.len() <= MAX_EXTRA_LABELS, "there are {}; keep at most {MAX_EXTRA_LABELS}", labels.len());
    for (key, value) in labels {
        let quoted = text::quote(key);
        let is_reserved = key.starts_with("stackit-") || key.starts_with("hawser-");
        ensure!(!is_reserved, "key {quoted} has a reserved prefix; rename it");
        ensure!(!key.is_empty() && names::is_label_value(key), "key {quoted}: {}", names::LABEL_FORM);
        ensure!(names::is_label_value(value), "the value of {quoted}: {}", names::LABEL_FORM);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEAST: &str = "global: {projectId: ' AB-1', region: EU01}\napplicationLoadBalancer:\n  networkId: n\n";

    #[test]
    fn the_file_is_read_as_people_write_it() {
        let yaml = format!("{LEAST}  extraLabels: {{cost: 42, live: true}}\n  unknown: 1\nblockStorage: {{}}\n");
        let config = Config::parse(&yaml, |_| None).unwrap();
        assert_eq!(config.site.home(), "ab-1/eu01");
        assert_eq!(serde_json::json!(config.site.labels), serde_json::json!({ "cost": "42", "live": "true" }));
        assert_eq!(config.load_balancer_api.as_str(), "https://alb.api.stackit.cloud/");
    }

    #[test]
    fn variables_fill_in_what_the_file_leaves_out() {
        let variable =
            |name: &str| Some(if name.ends_with("URL") { "http://127.0.0.1:1/v2/" } else { "var" }.to_owned());
        let config = Config::parse("global: {region: eu02, projectId: ''}", variable).unwrap();
        assert_eq!((config.site.home(), config.site.network), ("var/eu02".into(), "var".into()));
        assert_eq!(config.certificate_api.as_str(), "http://127.0.0.1:1/");
    }

    #[test]
    fn a_fault_names_its_field() {
        for (yaml, cause) in [
            (String::new(), "global.projectId is missing; set it, or the variable PROJECT_ID"),
            (LEAST.replace("EU01", "../eu01"), "global.region: \"../eu01\" is not valid"),
            (LEAST.replace("EU01", "a, apiEndpoints: {applicationLoadBalancerApi: alb.test}"), "BalancerApi: "),
            (format!("{LEAST}  extraLabels: {{a/b: c}}"), "extraLabels: key \"a/b\""),
            (format!("{LEAST}  extraLabels: {{stackit-a: c}}"), "reserved prefix"),
            (format!("{LEAST}  extraLabels: {{a: c d}}"), "the value of \"a\""),
            (format!("{LEAST}---\n{LEAST}"), "2 documents"),
        ] {
            let error = format!("{:#}", Config::parse(&yaml, |_| None).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
