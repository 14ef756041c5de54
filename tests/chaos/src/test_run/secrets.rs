//! The check that no secret was told.

use anyhow::bail;
use harness::json::text;
use serde_json::{Value, json};

use super::TestRun;

/// AWS's secret key, any private key, and the start of any JSON web token.
const SECRETS: [&str; 3] = ["simulated-secret", "PRIVATE KEY", "eyJ"];

impl TestRun<'_> {
    pub(super) fn check_secrets(&self, objects: &[Value]) -> anyhow::Result<()> {
        let public: Vec<&Value> = objects.iter().filter(|object| text(object, "/kind") != "Secret").collect();
        let places = [
            ("a log", self.log()),
            ("an Event", json!(self.test_cluster.events()?).to_string()),
            ("an object", json!(public).to_string()),
            ("a plan", self.printed.clone()),
        ];
        let own = self.scenario.secrets();
        for secret in SECRETS.into_iter().chain(own.iter().map(String::as_str)) {
            if let Some((place, _)) = places.iter().find(|(_, said)| said.contains(secret)) {
                bail!("{place} holds the secret {secret}");
            }
        }
        Ok(())
    }
}
