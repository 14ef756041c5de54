//! A cloud that behaves the other way wherever its provider does not say.

use harness::json::fields;
use serde_json::{Value, json};

use super::{Case, Class, throughout};
use crate::{scenario::ScenarioSpec, test_run::TestRun};

/// These fields and conditions only repeat optional fields of AWS's replies.
const REPEATED: [&str; 4] = ["featureSet", "permissionType", "health", "Healthy"];

/// One for each, and one for all at once.
pub fn cases(scenario_spec: &'static ScenarioSpec, reversed: &Value) -> Vec<Case> {
    let each = fields(reversed, "").map(|(name, value)| (name.as_str(), json!({ name: value })));
    let case = |(name, settings)| Case::new(scenario_spec, Class::Assumption, name, move |test| play(test, &settings));
    each.chain([("all", reversed.clone())]).map(case).collect()
}

fn play(test: &mut TestRun<'_>, settings: &Value) -> anyhow::Result<()> {
    test.set_cloud(settings)?;
    if settings.get("omitsOptionalFieldsFor").is_some_and(Value::is_string) {
        test.unreported = &REPEATED;
    }
    throughout(test, TestRun::enter)
}
