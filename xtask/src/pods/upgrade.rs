//! The upgrade of all four charts from an earlier commit, under live objects and traffic.

mod fields;
mod objects;
mod preview;
mod visitors;

use anyhow::ensure;
use harness::{Call, NAMESPACE, json::text, paths, pki::Authority};

use self::visitors::Visitors;
use super::{
    build::Build,
    charts::{self, Chart},
    cluster::{Cluster, TIMEOUT},
    release::Release,
    simulator::Simulator,
};
use crate::transcript::{say, show};

const ALB: &str = "alb-ingress-controller";

pub fn exercise(cluster: &Cluster, simulator: &Simulator, earlier: &Build) -> anyhow::Result<()> {
    say("The earlier charts are installed, with the earlier images.");
    show(cluster.kubectl(&["apply", "-f"]).arg(earlier.deployable("shared-crds/ack.yaml")), 0)?;
    let charts = paths::CONTROLLERS.iter().map(|name| charts::prepare(name, cluster, simulator));
    let charts: Vec<Chart> = charts.collect::<anyhow::Result<_>>()?;
    let install = |chart| Release::install(cluster, simulator, chart, earlier, &settings(chart));
    let releases: Vec<Release<'_>> = charts.iter().map(install).collect::<anyhow::Result<_>>()?;

    say("They get objects of every kind.");
    let authority = Authority::new("Test CA")?;
    objects::create(cluster, simulator, earlier, &authority)?;
    releases.iter().try_for_each(Release::come_to_rest)?;
    let visitors = Visitors::new(cluster, simulator, &authority.root())?;
    let (readiness, earlier_writes) = (objects::readiness(cluster)?, simulator.writes()?.len());

    let (planned, requests) = visitors.visit_during(|| upgrade(cluster, simulator, &releases))?;
    check_writes(simulator.writes()?.get(earlier_writes..).unwrap_or_default(), &planned)?;
    let after = objects::readiness(cluster)?;
    ensure!(after == readiness, "an object did not stay ready.\nBefore: {readiness:#?}\nAfter: {after:#?}");
    say(&format!("All {requests} requests reached their pods, and all {} objects stayed ready.", after.len()));
    visitors.reach_cluster_ip()?;

    say("The fields that the CRDs have gained can be used.");
    fields::try_out(cluster, simulator)?;

    say("The objects are deleted, and the releases are uninstalled.");
    objects::delete(cluster)?;
    simulator.check_empty()?;
    show(cluster.helm(&["uninstall", "-n", NAMESPACE, "--wait", TIMEOUT]).args(paths::CONTROLLERS), 0).map(drop)
}

fn settings(chart: &Chart) -> Vec<&'static str> {
    let mut settings = vec!["--set", super::QUICK_SWEEPS];
    if chart.name == "ram-controller" {
        settings.extend(["--set", "enableFieldExport=true,enableCARM=false,featureGates.IAMRoleSelector=true"]);
    }
    settings
}

/// Does as `docs/installing.md` and the changelog say. Returns the cloud writes that `plan` foretold.
fn upgrade(cluster: &Cluster, simulator: &Simulator, releases: &[Release<'_>]) -> anyhow::Result<Vec<String>> {
    let mut planned = Vec::new();
    for release in releases {
        let name = release.chart.name;
        say(&format!("The new {name} plans from this machine, and the release is upgraded with its old values."));
        planned.extend(preview::cloud_writes(cluster, simulator, name)?);
        let extra: &[&str] = if name == ALB { &["--set", "exclusiveHosts=true"] } else { &[] };
        release.upgrade(&[&["--reuse-values"], extra].concat())?;
        release.come_to_rest()?;
        release.doctor()?;

        say("It is upgraded again from its values file, which brings the new defaults.");
        release.upgrade(&[&["-f", &release.values_file()], &settings(release.chart)[..]].concat())?;
        release.come_to_rest()?;
    }
    Ok(planned)
}

/// Of the changelog's entries that cause a write, the objects meet one: a route to a `ClusterIP` Service is now served.
fn check_writes(writes: &[Call], planned: &[String]) -> anyhow::Result<()> {
    for Call { operation, input, .. } in writes {
        let is_named = operation == "UpdateLoadBalancer" && text(input, "/name").ends_with(objects::MIXED_CLASS);
        ensure!(is_named, "the changelog does not name this write: {operation} {input}");
    }
    let made: Vec<_> = writes.iter().map(|call| call.operation.as_str()).collect();
    ensure!(made == planned, "`plan` foretold the writes {planned:?}, but the upgrade made {made:?}");
    say(&format!("The upgrade's cloud writes were {made:?}, as the changelog and `plan` said."));
    Ok(())
}
