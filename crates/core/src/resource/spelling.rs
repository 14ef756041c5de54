//! Finds a safety setting that was meant, and misspelt.

use super::controls::Annotations;
use crate::problem::{Cause, Problem};

/// Whether `given` is `name` but for its case, its separators or a slip or two, or is the start of it.
pub fn is_near(given: &str, name: &str) -> bool {
    let [given, name] = [given, name].map(|text| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), ""));
    let slips = (name.len() / 4).min(3);
    strsim::osa_distance(&given, &name) <= slips || (given.len() >= 8 && name.starts_with(&given))
}

/// Whether the annotation `given` is likely to stand for `key`.
pub fn is_meant_as(given: &str, key: &str) -> bool {
    let (Some((domain, name)), Some((real_domain, real_name))) = (given.split_once('/'), key.split_once('/')) else {
        return false;
    };
    let [first, real_first] = [domain, real_domain].map(|domain| domain.split('.').next().unwrap_or_default());
    // Short labels name other things: `iam.services.k8s.aws` is no slip for `ram.services.k8s.aws`.
    let is_near_domain = first.eq_ignore_ascii_case(real_first) || (real_first.len() > 3 && is_near(first, real_first));
    is_near_domain && is_near(name, real_name)
}

/// Why an action is held, if an annotation is likely to stand for `key`, and `key` itself is missing.
pub fn misspelling(annotations: &Annotations, place: &str, key: &str) -> Option<Problem> {
    let given = annotations.keys().find(|given| is_meant_as(given, key)).filter(|_| !annotations.contains_key(key))?;
    Some(hold(place, given, key))
}

pub fn hold(place: &str, given: &str, key: &str) -> Problem {
    let message = format!(
        "{place} {given} has no effect, and may be meant as {key}; correct or remove it. Until then, what it would prevent is held back"
    );
    Problem::terminal("MisspeltAnnotation", message).because(Cause::InvalidInput)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_found_and_other_tools_keys_are_not() {
        for (key, slips, others) in [
            (
                "hawser.dev/deletion-policy",
                "hawser.dev/deletion_policy hawser.dev/deletionPolicy Hawser.dev/deletion-policy hawser.io/deletion-policy \
                 hawsre.dev/delete-policy hawser.dev/deletion",
                "services.k8s.aws/deletion-policy hawser.dev/drift deletion-policy zonalshift.hawser.dev/fence",
            ),
            ("hawser.dev/paused", "hawser.dev/pause hawser.dev/Paused", "crossplane.io/paused hawser.dev/adopt"),
            (
                "ram.services.k8s.aws/deletion-policy",
                "ram.services.k8s.io/deletion-policy",
                "iam.services.k8s.aws/deletion-policy",
            ),
            ("alb.stackit.cloud/internal-alb", "alb.stackit.cloud/internal-lb", "lb.stackit.cloud/plan-id"),
        ] {
            assert_eq!(slips.split_whitespace().find(|given| !is_meant_as(given, key)), None);
            assert_eq!(others.split_whitespace().find(|given| is_meant_as(given, key)), None);
        }
    }
}
