//! The cloud config file, in the form that STACKIT's own controller reads.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, anyhow, ensure};
use hawser_core::{files, resource::spelling, text};
use serde::Deserialize;
use url::Url;

use crate::{
    names::{self, Labels},
    spec::ProjectConfig,
};

const DEFAULT_FILE: &str = "cloud.yaml";
/// Of STACKIT's 64, one is the class's, one the cluster's, and one must stay free to pause with.
const MAX_EXTRA_LABELS: usize = 61;

#[derive(Debug)]
pub struct Config {
    pub project: ProjectConfig,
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
    extra_labels: Option<BTreeMap<String, Option<String>>>,
}

impl Config {
    /// Only the default file may be missing, since variables can stand in for it.
    pub fn load(file: Option<&Path>) -> anyhow::Result<Self> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        if file.is_none() && !path.exists() {
            return Self::parse("", variable).context("there is no cloud.yaml and no --cloud-config");
        }
        let config = files::read_settings(path).and_then(|text| Self::parse(&text, variable));
        config.with_context(|| format!("cloud config {}", path.display()))
    }

    fn parse(yaml: &str, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Self> {
        let File { global, application_load_balancer: balancer } = files::document(yaml)?;
        check_spelling(&files::document(yaml)?)?;
        let (global, balancer) = (global.unwrap_or_default(), balancer.unwrap_or_default());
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
        let labels =
            balancer.extra_labels.into_iter().flatten().map(|(key, value)| (key, value.unwrap_or_default())).collect();
        check_labels(&labels).context("applicationLoadBalancer.extraLabels")?;
        Ok(Self {
            project: ProjectConfig {
                id: id("global.projectId", global.project_id, "PROJECT_ID")?,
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

/// The file may hold settings for STACKIT's other controllers, so only a near miss of one of ours is refused.
fn check_spelling(file: &serde_json::Value) -> anyhow::Result<()> {
    for (parent, known) in [
        ("", &["global", "applicationLoadBalancer"][..]),
        ("/global", &["projectId", "region", "apiEndpoints"]),
        ("/global/apiEndpoints", &["applicationLoadBalancerApi", "applicationLoadBalancerCertificateApi"]),
        ("/applicationLoadBalancer", &["networkId", "extraLabels"]),
    ] {
        let keys =
            file.pointer(parent).and_then(serde_json::Value::as_object).into_iter().flatten().map(|(key, _)| key);
        for key in keys.filter(|key| !known.contains(&key.as_str())) {
            let meant = known.iter().find(|known| spelling::is_near(key, known));
            meant.map_or(Ok(()), |meant| Err(anyhow!("key {} has no effect; write {meant}", text::quote(key))))?;
        }
    }
    Ok(())
}

/// An environment variable. An empty one is unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| text::trim(&value).to_owned()).filter(|value| !value.is_empty())
}

pub fn endpoint(url: &str) -> anyhow::Result<Url> {
    let parsed = Url::parse(text::trim(url)).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    // What comes before an `@` may be a password.
    let shown = url.rsplit('@').next().unwrap_or_default();
    parsed.with_context(|| format!("{} is not a URL; start it with https://", text::quote(shown)))
}

fn check_labels(labels: &Labels) -> anyhow::Result<()> {
    ensure!(labels.len() <= MAX_EXTRA_LABELS, "there are {}; keep at most {MAX_EXTRA_LABELS}", labels.len());
    for (key, value) in labels {
        let quoted = text::quote(key);
        let is_reserved = names::is_stackits_label(key) || key.starts_with("hawser-");
        ensure!(!is_reserved, "key {quoted} has a reserved prefix; rename it");
        ensure!(!key.is_empty() && names::is_label_value(key), "key {quoted}: {}", names::LABEL_FORM);
        ensure!(names::is_label_value(value), "the value of {quoted}: {}", names::LABEL_FORM);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use properties::{damaged, for_all, savings};
    use proptest::prelude::Just;

    use super::*;

    const LEAST: &str = "global: {projectId: ' AB-1', region: EU01}\napplicationLoadBalancer:\n  networkId: n\n";

    #[test]
    fn the_file_is_read_as_people_write_it() {
        let yaml = format!("{LEAST}  extraLabels: {{cost: 42, live: true}}\n  unknown: 1\nblockStorage: {{}}\n");
        let config = Config::parse(&yaml, |_| None).unwrap();
        assert_eq!(config.project.home(), "ab-1/eu01");
        assert_eq!(serde_json::json!(config.project.labels), serde_json::json!({ "cost": "42", "live": "true" }));
        assert_eq!(config.load_balancer_api.as_str(), "https://alb.api.stackit.cloud/");
    }

    #[test]
    fn variables_fill_in_what_the_file_leaves_out() {
        let variable =
            |name: &str| Some(if name.ends_with("URL") { "http://127.0.0.1:1/v2/" } else { "var" }.to_owned());
        let config = Config::parse("global: {region: eu02, projectId: ''}", variable).unwrap();
        assert_eq!((config.project.home(), config.project.network), ("var/eu02".into(), "var".into()));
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
            (format!("{LEAST}---\nglobal: {{region: eu02}}"), "it has 2 documents; merge them into one"),
        ] {
            let error = format!("{:#}", Config::parse(&yaml, |_| None).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    const GLOBAL: &str = "global:\n  projectId: p\n  region: eu01\n";
    const BALANCER: &str = "applicationLoadBalancer:\n  networkId: n\n  extraLabels:\n    team: web\n";

    #[test]
    fn the_file_reads_the_same_however_it_was_saved() {
        let (folder, clean) = (tempfile::tempdir().unwrap(), format!("{GLOBAL}{BALANCER}"));
        let load = |text: &str| {
            let path = folder.path().join(DEFAULT_FILE);
            std::fs::write(&path, text).unwrap();
            Config::load(Some(&path)).map(|config| format!("{config:?}")).map_err(|error| format!("{error:#}"))
        };
        let several = [
            ("empty documents", format!("---\n# ours\n---\n{clean}---\n")),
            ("other sections", format!("{BALANCER}blockStorage: {{}}\n{GLOBAL}")),
        ];
        for (way, text) in savings(&clean).into_iter().chain(several) {
            assert_eq!(load(&text), Ok(load(&clean).unwrap()), "{way}");
        }
        assert!(load(&"#".repeat((1 << 20) + 1)).unwrap_err().contains("it is over 1 MiB"));
    }

    #[test]
    fn no_damage_lets_through_what_cannot_stand_in_a_url_or_a_label() {
        for_all(damaged(Just(format!("{GLOBAL}{BALANCER}"))), |yaml| {
            if let Ok(Config { project, .. }) = Config::parse(&yaml, |_| None) {
                assert!([&project.id, &project.region, &project.network].into_iter().all(|id| names::is_name(id)));
                assert!(project.labels.iter().flat_map(<[_; 2]>::from).all(|part| names::is_label_value(part)));
            }
        });
    }

    #[test]
    fn extra_labels_are_taken_up_to_their_limit() {
        let check = |count: usize| check_labels(&(0..count).map(|n| (n.to_string(), String::new())).collect());
        check(MAX_EXTRA_LABELS).unwrap();
        assert_eq!(check(MAX_EXTRA_LABELS + 1).unwrap_err().to_string(), "there are 62; keep at most 61");
    }
}
