//! A policy's spec, validated.

use std::{collections::BTreeSet, time::Duration};

use hawser_core::{FieldErrors, Problem, parse_duration, text};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use crate::{
    api::{NodePoolRules, NodeRules, PauseDisruption, Safety, ShiftType, ZonalShiftPolicySpec},
    arn::ResourceArn,
    cluster::{Item, Node, NodePool},
    selector::selector,
};

const MAX_ARNS: usize = 10;

#[derive(Clone, Debug)]
pub struct Policy {
    pub arns: Vec<ResourceArn>,
    /// None for all.
    pub types: Option<Vec<ShiftType>>,
    pub poll_interval: Duration,
    pub max_staleness: Duration,
    nodes: Selector,
    /// The labels that `nodes` looks at.
    node_keys: Vec<String>,
    pub holds: bool,
    /// What sends work and traffic elsewhere, and so needs the safety checks to pass.
    pub diversions: BTreeSet<Item>,
    /// None if it fences nothing.
    pools: Option<Selector>,
    pub pauses_flux: bool,
    pub pause_disruption: PauseDisruption,
    pub safety: Safety,
}

impl Policy {
    pub fn selects(&self, node: &Node) -> bool {
        !node.is_control_plane() && self.nodes.matches(&node.labels_among(&self.node_keys))
    }

    pub fn wants_fences(&self) -> bool {
        self.pools.is_some()
    }

    pub fn fences(&self, pool: &NodePool) -> bool {
        self.pools.as_ref().is_some_and(|pools| pools.matches(pool.labels()))
    }

    fn new(nodes: &NodeRules, pools: &NodePoolRules, safety: Safety, errors: &mut FieldErrors) -> Self {
        let diversions = [
            (Item::Taint, nodes.taint),
            (Item::Cordon, nodes.cordon),
            (Item::ExcludeFromLoadBalancers, nodes.exclude_from_load_balancers),
        ];
        let pool_selector = errors.check("spec.nodePools.selector", selector(pools.selector.as_ref()));
        Self {
            arns: Vec::new(),
            types: None,
            poll_interval: Duration::MAX,
            max_staleness: Duration::MAX,
            nodes: errors.check("spec.nodes.selector", selector(nodes.selector.as_ref())).unwrap_or_default(),
            node_keys: keys(nodes.selector.clone().unwrap_or_default()),
            holds: nodes.hold,
            diversions: diversions.into_iter().filter_map(|(item, is_on)| is_on.then_some(item)).collect(),
            pools: pool_selector.filter(|_| pools.fence),
            pauses_flux: pools.pause_flux,
            pause_disruption: pools.pause_disruption,
            safety,
        }
    }
}

/// One that follows nothing.
impl Default for Policy {
    fn default() -> Self {
        Self::new(&NodeRules::default(), &NodePoolRules::default(), Safety::default(), &mut FieldErrors::default())
    }
}

pub fn parse_policy(spec: &ZonalShiftPolicySpec) -> Result<Policy, Problem> {
    let mut errors = FieldErrors::default();
    let mut policy = Policy::new(&spec.nodes, &spec.node_pools, spec.safety, &mut errors);
    if !(1..=MAX_ARNS).contains(&spec.resource_arns.len()) {
        errors.add("spec.resourceArns", "give 1 to 10 ARNs");
    }
    for (index, arn) in spec.resource_arns.iter().enumerate().take(MAX_ARNS) {
        let arn = errors.check(format!("spec.resourceArns[{index}]"), ResourceArn::parse(arn));
        policy.arns.extend(arn.filter(|arn| !policy.arns.contains(arn)));
    }
    policy.types.clone_from(&spec.shift_types);

    let mut duration = |path, typed: &str| {
        let parsed = parse_duration(typed).and_then(|duration| {
            if duration < Duration::from_secs(1) { Err("it must be at least 1s".to_owned()) } else { Ok(duration) }
        });
        errors
            .check(path, parsed.map_err(|fault| format!("{} is not valid; {fault}", text::quote(typed))))
            .unwrap_or_default()
    };
    policy.poll_interval = duration("spec.pollInterval", &spec.poll_interval);
    policy.max_staleness = duration("spec.maxStaleness", &spec.max_staleness);
    errors.into_result().map(|()| policy)
}

fn keys(LabelSelector { match_labels, match_expressions }: LabelSelector) -> Vec<String> {
    let of_expressions = match_expressions.into_iter().flatten().map(|expression| expression.key);
    match_labels.unwrap_or_default().into_keys().chain(of_expressions).collect()
}

#[cfg(test)]
mod tests {
    use properties::Parser;
    use serde_json::{Value, json};

    use super::*;
    use crate::selector::MAX_SELECTOR_TERMS;

    const ARN: &str = "arn:aws:eks:us-east-1:111122223333:cluster/a";

    fn read(arns: usize, selector: &Value) -> Result<Policy, String> {
        let spec = json!({ "resourceArns": vec![ARN; arns], "nodes": { "selector": selector } });
        parse_policy(&serde_json::from_value(spec).unwrap()).map_err(|problem| problem.message)
    }

    #[test]
    fn a_selector_ignores_padding() {
        let forms: [fn(&str) -> Value; 2] = [
            |word| json!({ "matchLabels": { word: word } }),
            |word| json!({ "matchExpressions": [{ "key": word, "operator": "NotIn", "values": [word] }] }),
        ];
        for form in forms {
            Parser::of("[a-zA-Z]{1,8}", |word| read(1, &form(word)).map(|policy| policy.nodes)).ignores_padding();
        }
    }

    #[test]
    fn each_list_is_taken_up_to_its_limit_and_refused_past_it() {
        let terms = |count| json!({ "matchExpressions": vec![json!({ "key": "a", "operator": "Exists" }); count] });
        read(MAX_ARNS, &terms(MAX_SELECTOR_TERMS)).unwrap();
        assert_eq!(
            read(MAX_ARNS + 1, &terms(MAX_SELECTOR_TERMS + 1)).unwrap_err(),
            "spec.nodes.selector: it has 101 labels and expressions; keep to 100; spec.resourceArns: give 1 to 10 ARNs"
        );
    }
}
