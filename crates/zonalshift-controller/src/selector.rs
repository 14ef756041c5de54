//! A label selector that a user wrote.

use hawser_core::text;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;

/// Every reconcile holds a selector against every node.
pub const MAX_SELECTOR_TERMS: usize = 100;

pub fn selector(given: Option<&LabelSelector>) -> Result<Selector, String> {
    let LabelSelector { match_labels, match_expressions } = given.cloned().unwrap_or_default();
    let (labels, mut expressions) = (match_labels.unwrap_or_default(), match_expressions.unwrap_or_default());
    let terms = labels.len() + expressions.len();
    if terms > MAX_SELECTOR_TERMS {
        return Err(format!("it has {terms} labels and expressions; keep to {MAX_SELECTOR_TERMS}"));
    }
    // No label has space around it, so a selector that kept any would match nothing, and say nothing.
    let trim = |typed: &String| text::trim(typed).to_owned();
    for expression in &mut expressions {
        expression.key = trim(&expression.key);
        expression.values.iter_mut().flatten().for_each(|value| *value = trim(value));
        let has_values = expression.values.as_ref().is_some_and(|values| !values.is_empty());
        if !matches!(
            (expression.operator.as_str(), has_values),
            ("In" | "NotIn", true) | ("Exists" | "DoesNotExist", false)
        ) {
            return Err(format!(
                "the expression for {} is not valid; use In or NotIn with values, or Exists or DoesNotExist without",
                text::quote(&expression.key)
            ));
        }
    }
    let match_labels = Some(labels.iter().map(|(key, value)| (trim(key), trim(value))).collect());
    Selector::try_from(LabelSelector { match_labels, match_expressions: Some(expressions) })
        .map_err(|error| error.to_string())
}
