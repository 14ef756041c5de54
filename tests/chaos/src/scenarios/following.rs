//! A policy, with the nodes and pools that it marks while a shift stands.

use std::sync::Arc;

use anyhow::ensure;
use harness::{
    json::{at, items, text},
    karpenter::{self, Karpenter, NODES, POOLS},
};
use serde_json::{Value, json};

use super::zonalshift::{ACCOUNT, API, SHIFT, ZONE, cluster_arn, register};
use crate::{
    journal::Side,
    oracle::{FOREIGN, Resource},
    scenario::{self, Clients, ExpectedState, MAIN, Phase, Sample, Scenario, ScenarioSpec, manifest},
};

const KIND: &str = "ZonalShiftPolicy";
const POOL: &str = "general";
/// The nodes in the zone. The others, `b1` and `c1`, must not be touched.
const IN_ZONE: [&str; 2] = ["a1", "a2"];

/// The policy comes, changes and goes during one shift.
pub const SHIFTED: ScenarioSpec = ScenarioSpec {
    name: "zonalshift/policy",
    kind: Some(KIND),
    annotations: || scenario::controls(KIND),
    set_up: |clients| Ok(Arc::new(Following::new(clients, |_| true)?)),
    ..SHIFT
};

/// A shift comes and goes under one policy.
pub const SHIFTING: ScenarioSpec = ScenarioSpec {
    name: "zonalshift/following",
    phases: &[Phase::Create, Phase::Engage, Phase::Release, Phase::Delete],
    kind: None,
    annotations: Vec::new,
    set_up: |clients| Ok(Arc::new(Following::new(clients, |phase| phase == Phase::Engage)?)),
    ..SHIFT
};

struct Following {
    clients: Clients,
    karpenter: Karpenter,
    is_shifted: fn(Phase) -> bool,
}

impl Following {
    fn new(clients: Clients, is_shifted: fn(Phase) -> bool) -> anyhow::Result<Self> {
        register(&clients, MAIN)?;
        let requirements = json!([{ "key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"] }]);
        clients.apply(&karpenter::pool(POOL, &requirements))?;
        let mut foreign = karpenter::pool(FOREIGN, &requirements);
        scenario::set(&mut foreign, "/spec/template/spec/nodeClassRef/group", json!("eks.amazonaws.com"));
        scenario::set(&mut foreign, "/metadata/labels/app.kubernetes.io~1managed-by", json!("eks"));
        clients.apply(&foreign)?;
        let karpenter = Karpenter::start(&clients.api);
        "aabc".chars().try_for_each(|zone| karpenter.register(POOL, zone).map(drop))?;
        Ok(Self { clients, karpenter, is_shifted })
    }
}

/// What a node or pool is marked with.
fn marks(object: &Value) -> impl Iterator<Item = &'static str> {
    let holds = |pointer, needle| at(object, pointer).to_string().contains(needle);
    let marks = [
        ("held", holds("/metadata/annotations", "karpenter.sh/do-not-disrupt")),
        ("tainted", holds("/spec/taints", "zonalshift.hawser.dev/shifted")),
        ("cordoned", holds("/spec/unschedulable", "true")),
        ("fenced", holds("/spec/template/spec/requirements", "zonalshift-fence")),
    ];
    marks.into_iter().filter(|(_, is_set)| *is_set).map(|(mark, _)| mark)
}

impl Scenario for Following {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let (nodes, pause, mark) = match phase {
            Phase::Delete => return ExpectedState::default(),
            Phase::Update => (json!({ "taint": false, "cordon": true }), "Drift", "cordoned"),
            _ => (json!({ "taint": true, "cordon": false }), "All", "tainted"),
        };
        let spec =
            json!({ "resourceArns": [cluster_arn(MAIN)], "nodes": nodes, "nodePools": { "pauseDisruption": pause } });
        let on_nodes = IN_ZONE.iter().flat_map(|node| ["held", mark].map(|mark| format!("{node} {mark}")));
        let wants = on_nodes.chain([format!("{POOL} fenced")]).filter(|_| (self.is_shifted)(phase));
        ExpectedState::new([manifest(API, KIND, MAIN, &spec)], wants)
    }

    fn trigger(&self, phase: Phase) -> anyhow::Result<()> {
        let truth = self.clients.truth()?;
        let standing = items(&truth, "/managedResources").iter().flat_map(|resource| items(resource, "/shifts")).next();
        let arc = |request: &str, input| self.clients.cloud.arc(ACCOUNT, request, input).map(drop);
        let start = json!({ "resourceIdentifier": cluster_arn(MAIN), "awayFrom": ZONE, "expiresIn": "1h", "comment": "by hand" });
        match (standing, (self.is_shifted)(phase)) {
            (None, true) => arc("POST /zonalshifts", Some(&start)),
            (Some(shift), false) => arc(&format!("DELETE /zonalshifts/{}", text(shift, "/id")), None),
            _ => Ok(()),
        }
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let resource = |object: &Value| {
            let name = text(object, "/metadata/name");
            let is_ours = name == POOL || IN_ZONE.contains(&name);
            let parts = ["/metadata/labels", "/metadata/annotations", "/spec"].map(|part| at(object, part));
            Resource {
                name: if is_ours { name.to_owned() } else { format!("{FOREIGN} {name}") },
                serves: marks(object).map(|mark| format!("{name} {mark}")).collect(),
                settings: json!(parts),
                ..Resource::default()
            }
        };
        let mut resources = Vec::new();
        for collection in [NODES, POOLS] {
            resources
                .extend(items(&self.clients.api.get(collection)?.unwrap_or_default(), "/items").iter().map(resource));
        }
        Ok(resources)
    }

    fn side(&self) -> Side {
        Side::Cluster
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let expression = json!({ "key": "team", "operator": "In", "values": ["web"] });
        let part = json!({ "selector": { "matchExpressions": [expression], "matchLabels": { "tier": "gold" } } });
        let spec = json!({ "resourceArns": [register(&self.clients, name)?], "nodes": part, "nodePools": part });
        Ok(vec![vec![manifest(API, KIND, name, &spec)]])
    }

    fn close(&self) -> anyhow::Result<()> {
        let removed = self.karpenter.disrupted()?;
        ensure!(removed.is_empty(), "Karpenter was left free to remove {}", removed.join(", "));
        Ok(())
    }
}
