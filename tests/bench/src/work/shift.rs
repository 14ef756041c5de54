//! A shift begins in a large cluster. A third of the nodes are in the zone, and every pool is.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use bench::{Controller::Zonalshift, Options};
use harness::{
    json::{items, text},
    karpenter::{self, NODES, POOLS},
};
use serde_json::{Value, json};

use super::Cost;
use crate::{
    calls::Call,
    figure::{Figure, Unit, show},
    load::{self, Watch, has_condition, progress},
    objects::{self, ACCOUNT, POLICIES, SHIFTED_ZONE},
    test_run::{HAS_RELISTED, RELIST, TestRun},
};

const TAINT: &str = "zonalshift.hawser.dev/shifted";

/// The nodes and pools by their versions, and the watches that see them marked and fenced.
struct Fleet {
    nodes: Vec<String>,
    pools: Vec<String>,
    marked: Watch,
    fenced: Watch,
}

pub fn measure(options: &Options, count: usize, figures: &mut Vec<Figure>) -> anyhow::Result<Cost> {
    progress(format_args!("{count} nodes: the baseline"));
    let baseline = baseline(&TestRun::new(options, &[Zonalshift])?, count)?;

    progress(format_args!("{count} nodes: a shift"));
    let test = TestRun::new(options, &[Zonalshift])?;
    let (fleet, api) = (Fleet::new(&test, count)?, &test.cluster.api);
    let following = Watch::new(api, POLICIES, |policy| has_condition(policy, "Ready"))?;
    api.create(POLICIES, &objects::policy())?;
    let mut process = test.run(Zonalshift, &[RELIST])?;
    following.until(1, || process.check())?;

    let (earlier_cpu, mut calls) = (process.cpu()?, test.calls());
    start(&test, &objects::cluster_arn(0))?;
    let (started, clock) = (SystemTime::now(), Instant::now());
    let done = fleet.until_shifted(|| process.check())?;
    let cpu = process.cpu()?.saturating_sub(earlier_cpu);
    // The wait for the next poll is the policy's own setting, so the time runs from the poll that sees the shift.
    let is_poll = |call: &Call| call.operation == "GetManagedResource" && call.arrived() > started;
    let poll = calls.news()?.into_iter().find(is_poll).context("ARC was not asked")?;
    let time = done - (clock + poll.delay_after(started));
    process.until_aged(HAS_RELISTED);
    let peak = process.peak()?;

    let name = |what| format!("A shift among {count} nodes and {} NodePools: {what}", fleet.pools.len());
    figures
        .push(Figure::against_baseline(name("time"), time, baseline, 1.5).noting(format_args!("{} of CPU", show(cpu))));
    figures.push(Figure::at_most(name("peak, with a relist"), peak, 48.0, Unit::Mebibytes));
    Ok(Cost { time: Some(time), cpu, peak })
}

/// One read of ARC, and one patch for each node in the zone and for each pool.
fn baseline(test: &TestRun<'_>, count: usize) -> anyhow::Result<Duration> {
    let (fleet, api, arn) = (Fleet::new(test, count)?, test.api_as(Zonalshift)?, objects::cluster_arn(0));
    start(test, &arn)?;
    let began = Instant::now();
    read_resource(test, &arn)?;
    load::each(fleet.nodes.iter().enumerate().step_by(3), |(index, version)| {
        let annotations = json!({
            "karpenter.sh/do-not-disrupt": "true",
            "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
            "zonalshift.hawser.dev/applied": SHIFTED_ZONE,
        });
        let spec = json!({ "taints": [{ "key": TAINT, "value": SHIFTED_ZONE, "effect": "NoSchedule" }] });
        let patch = json!({ "metadata": { "resourceVersion": version, "annotations": annotations }, "spec": spec });
        api.patch(&format!("{NODES}/{}", objects::node_name(index)), &patch).map(drop)
    })?;
    load::each(fleet.pools.iter().enumerate(), |(index, version)| {
        let fence = json!({ "key": "topology.kubernetes.io/zone", "operator": "NotIn", "values": ["us-east-1a"] });
        let spec = json!({ "template": { "spec": { "requirements": [fence] } }, "disruption": { "budgets": [{ "nodes": "0" }] } });
        let patch = json!({ "metadata": { "resourceVersion": version }, "spec": spec });
        api.patch(&format!("{POOLS}/{}", objects::pool_name(index)), &patch).map(drop)
    })?;
    Ok(fleet.until_shifted(|| Ok(()))? - began)
}

impl Fleet {
    fn new(TestRun { cluster, cloud, .. }: &TestRun<'_>, count: usize) -> anyhow::Result<Self> {
        cloud.steer("aws/managed-resources", &json!({ "arn": objects::cluster_arn(0) }))?;
        cluster.install_crds(karpenter::CRDS)?;
        let (api, pools) = (&cluster.api, count.div_ceil(100));
        let is_marked = |node: &Value| items(node, "/spec/taints").iter().any(|taint| text(taint, "/key") == TAINT);
        Ok(Self {
            nodes: load::create(api, NODES, count, |index| objects::node(index, pools))?,
            pools: load::create(api, POOLS, pools, |index| karpenter::pool(&objects::pool_name(index), &json!([])))?,
            marked: Watch::new(api, NODES, is_marked)?,
            fenced: Watch::new(api, POOLS, |pool| !items(pool, "/spec/template/spec/requirements").is_empty())?,
        })
    }

    fn until_shifted(&self, mut check: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<Instant> {
        let marked = self.marked.until(self.nodes.len().div_ceil(3), &mut check)?;
        Ok(marked.max(self.fenced.until(self.pools.len(), check)?))
    }
}

pub fn start(test: &TestRun<'_>, arn: &str) -> anyhow::Result<()> {
    let input = json!({ "resourceIdentifier": arn, "awayFrom": SHIFTED_ZONE, "expiresIn": "1h", "comment": "by hand" });
    test.cloud.arc(ACCOUNT, "POST /zonalshifts", Some(&input)).map(drop)
}

pub fn read_resource(test: &TestRun<'_>, arn: &str) -> anyhow::Result<()> {
    test.cloud.arc(ACCOUNT, &format!("GET /managedresources/{}", arn.replace('/', "%2F")), None).map(drop)
}
