//! A policy's spec, validated.

use std::{collections::BTreeSet, time::Duration};

use hawser_core::{Findings, Problem, parse_duration, text};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

use crate::{
    api::{NodePoolRules, NodeRules, PauseDisruption, Safety, ShiftType, ZonalShiftPolicySpec},
    arn::ResourceArn,
    cluster::{Item, Node, NodePool},
};

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const MAX_ARNS: usize = 10;

#[derive(Clone, Debug)]
pub struct Policy {
    pub arns: Vec<ResourceArn>,
    /// None for all.
    pub types: Option<Vec<ShiftType>>,
    pub poll_interval: Duration,
    pub max_staleness: Duration,
    nodes: Selector,
    pub holds: bool,
    /// What sends work and traffic elsewhere, and so needs the rail to pass.
    pub diversions: BTreeSet<Item>,
    /// None if it fences nothing.
    pools: Option<Selector>,
    pub pauses_flux: bool,
    pub pause_disruption: PauseDisruption,
    pub safety: Safety,
}

impl Policy {
    pub fn selects(&self, node: &Node) -> bool {
        !node.labels().contains_key(CONTROL_PLANE) && self.nodes.matches(node.labels())
    }

    pub fn fences(&self, pool: &NodePool) -> bool {
        pool.is_aws && self.pools.as_ref().is_some_and(|pools| pools.matches(pool.labels()))
    }

    fn new(nodes: &NodeRules, pools: &NodePoolRules, safety: Safety, findings: &mut Findings) -> Self {
        let diversions = [
            (Item::Taint, nodes.taint),
            (Item::Cordon, nodes.cordon),
            (Item::ExcludeFromLoadBalancers, nodes.exclude_from_load_balancers),
        ];
        let pool_selector = findings.check("spec.nodePools.selector", selector(pools.selector.as_ref()));
        Self {
            arns: Vec::new(),
            types: None,
            poll_interval: Duration::MAX,
            max_staleness: Duration::MAX,
            nodes: findings.check("spec.nodes.selector", selector(nodes.selector.as_ref())).unwrap_or_default(),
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
        Self::new(&NodeRules::default(), &NodePoolRules::default(), Safety::default(), &mut Findings::default())
    }
}

pub fn desired(spec: &ZonalShiftPolicySpec) -> Result<Policy, Problem> {
    let mut findings = Findings::default();
    let mut policy = Policy::new(&spec.nodes, &spec.node_pools, spec.safety, &mut findings);
    if !(1..=MAX_ARNS).contains(&spec.resource_arns.len()) {
        findings.add("spec.resourceArns", "give 1 to 10 ARNs");
    }
    for (index, arn) in spec.resource_arns.iter().enumerate().take(MAX_ARNS) {
        let arn = findings.check(format!("spec.resourceArns[{index}]"), ResourceArn::parse(arn));
        policy.arns.extend(arn.filter(|arn| !policy.arns.contains(arn)));
    }
    policy.types.clone_from(&spec.shift_types);

    let mut duration = |path, typed: &str| {
        let parsed = parse_duration(typed).and_then(|duration| {
            if duration < Duration::from_secs(1) { Err("it must be at least 1s".to_owned()) } else { Ok(duration) }
        });
        findings
            .check(path, parsed.map_err(|fault| format!("{} is not valid; {fault}", text::quote(typed))))
            .unwrap_or_default()
    };
    policy.poll_interval = duration("spec.pollInterval", &spec.poll_interval);
    policy.max_staleness = duration("spec.maxStaleness", &spec.max_staleness);
    findings.into_result().map(|()| policy)
}

fn selector(given: Option<&LabelSelector>) -> Result<Selector, String> {
    let given = given.cloned().unwrap_or_default();
    for expression in given.match_expressions.iter().flatten() {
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
    Selector::try_from(given).map_err(|error| error.to_string())
}
