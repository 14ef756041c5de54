//! Which accounts belong together. By default, none do.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Organization {
    pub id: String,
    pub accounts: Vec<String>,
    /// Member accounts, by unit id.
    #[serde(default)]
    pub units: BTreeMap<String, Vec<String>>,
    #[serde(default = "enabled")]
    pub sharing_enabled: bool,
}

fn enabled() -> bool {
    true
}

#[derive(Default)]
pub struct Organizations(pub BTreeMap<String, Organization>);

impl Organizations {
    pub fn of(&self, account: &str) -> Option<&Organization> {
        self.0.values().find(|organization| organization.accounts.iter().any(|member| member == account))
    }
}
