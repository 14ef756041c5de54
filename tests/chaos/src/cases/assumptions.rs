//! A cloud that behaves the other way wherever its provider does not say.

use harness::json::fields;
use serde_json::{Value, json};

use super::{Case, Class, throughout};
use crate::{stage::Stage, story::Plot};

/// One for each, and one for all at once.
pub fn cases(plot: &'static Plot, reversed: &Value) -> Vec<Case> {
    let each = fields(reversed, "").map(|(name, value)| (name.as_str(), json!({ name: value })));
    let case = |(name, settings)| Case::new(plot, Class::Assumption, name, move |stage| play(stage, &settings));
    each.chain([("all", reversed.clone())]).map(case).collect()
}

fn play(stage: &mut Stage<'_>, settings: &Value) -> anyhow::Result<()> {
    stage.set_cloud(settings)?;
    throughout(stage, Stage::enter)
}
