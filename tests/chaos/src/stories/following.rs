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
    story::{self, Act, MAIN, Plot, Sample, Scene, Story, Venue, manifest},
};

const KIND: &str = "ZonalShiftPolicy";
const POOL: &str = "general";
/// The nodes in the zone. The others, `b1` and `c1`, must not be touched.
const IN_ZONE: [&str; 2] = ["a1", "a2"];

/// The policy comes, changes and goes during one shift.
pub const SHIFTED: Plot = Plot {
    name: "zonalshift/policy",
    kind: Some(KIND),
    annotations: || story::controls(KIND),
    stage: |venue| Ok(Arc::new(Following::new(venue, |_| true)?)),
    ..SHIFT
};

/// A shift comes and goes under one policy.
pub const SHIFTING: Plot = Plot {
    name: "zonalshift/following",
    acts: &[Act::Create, Act::Engage, Act::Release, Act::Delete],
    kind: None,
    annotations: Vec::new,
    stage: |venue| Ok(Arc::new(Following::new(venue, |act| act == Act::Engage)?)),
    ..SHIFT
};

struct Following {
    venue: Venue,
    karpenter: Karpenter,
    is_shifted: fn(Act) -> bool,
}

impl Following {
    fn new(venue: Venue, is_shifted: fn(Act) -> bool) -> anyhow::Result<Self> {
        register(&venue, MAIN)?;
        let requirements = json!([{ "key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"] }]);
        venue.apply(&karpenter::pool(POOL, &requirements))?;
        let mut foreign = karpenter::pool(FOREIGN, &requirements);
        story::set(&mut foreign, "/spec/template/spec/nodeClassRef/group", json!("karpenter.example.test"));
        venue.apply(&foreign)?;
        let karpenter = Karpenter::start(&venue.api);
        "aabc".chars().try_for_each(|zone| karpenter.register(POOL, zone).map(drop))?;
        Ok(Self { venue, karpenter, is_shifted })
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

impl Story for Following {
    fn scene(&self, act: Act) -> Scene {
        let (nodes, pause, mark) = match act {
            Act::Delete => return Scene::default(),
            Act::Update => (json!({ "taint": false, "cordon": true }), "Drift", "cordoned"),
            _ => (json!({ "taint": true, "cordon": false }), "All", "tainted"),
        };
        let spec =
            json!({ "resourceArns": [cluster_arn(MAIN)], "nodes": nodes, "nodePools": { "pauseDisruption": pause } });
        let on_nodes = IN_ZONE.iter().flat_map(|node| ["held", mark].map(|mark| format!("{node} {mark}")));
        let wants = on_nodes.chain([format!("{POOL} fenced")]).filter(|_| (self.is_shifted)(act));
        Scene::new([manifest(API, KIND, MAIN, &spec)], wants)
    }

    fn cue(&self, act: Act) -> anyhow::Result<()> {
        let truth = self.venue.truth()?;
        let standing = items(&truth, "/managedResources").iter().flat_map(|resource| items(resource, "/shifts")).next();
        let arc = |request: &str, input| self.venue.cloud.arc(ACCOUNT, request, input).map(drop);
        let start = json!({ "resourceIdentifier": cluster_arn(MAIN), "awayFrom": ZONE, "expiresIn": "1h", "comment": "by hand" });
        match (standing, (self.is_shifted)(act)) {
            (None, true) => arc("POST /zonalshifts", Some(&start)),
            (Some(shift), false) => arc(&format!("DELETE /zonalshifts/{}", text(shift, "/id")), None),
            _ => Ok(()),
        }
    }

    fn survey(&self) -> anyhow::Result<Vec<Resource>> {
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
                .extend(items(&self.venue.api.get(collection)?.unwrap_or_default(), "/items").iter().map(resource));
        }
        Ok(resources)
    }

    fn side(&self) -> Side {
        Side::Cluster
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let expression = json!({ "key": "team", "operator": "In", "values": ["web"] });
        let part = json!({ "selector": { "matchExpressions": [expression], "matchLabels": { "tier": "gold" } } });
        let spec = json!({ "resourceArns": [register(&self.venue, name)?], "nodes": part, "nodePools": part });
        Ok(vec![vec![manifest(API, KIND, name, &spec)]])
    }

    fn close(&self) -> anyhow::Result<()> {
        let removed = self.karpenter.disrupted()?;
        ensure!(removed.is_empty(), "Karpenter was left free to remove {}", removed.join(", "));
        Ok(())
    }
}
