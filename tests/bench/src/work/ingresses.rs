//! One load balancer for many Ingresses, in a cluster that is full of what does not concern it.

use std::{
    thread::sleep,
    time::{Duration, Instant, SystemTime},
};

use anyhow::Context;
use bench::{Controller::Alb, Options};
use harness::{json::items, karpenter::NODES, manifests, pki::Authority};
use serde_json::{Value, json};

use super::Cost;
use crate::{
    calls::Call,
    figure::{Figure, Unit, real, show},
    load::{self, Watch, progress},
    objects::{self, CLASSES, INGRESSES, SERVICES},
    test_run::{HAS_RELISTED, RELIST, TestRun},
};

const SERVICE_COUNT: usize = 18;
/// The Ingresses are spread over this time, so that the burst outlasts many debounces.
const BURST: Duration = Duration::from_secs(10);
const HEARTBEATS: usize = 3;

/// With as many nodes, a tenth as many hosts, and ten times as many Secrets.
pub fn measure(options: &Options, count: usize, figures: &mut Vec<Figure>) -> anyhow::Result<Cost> {
    progress(format_args!("{count} Ingresses"));
    let test = TestRun::new(options, &[Alb])?;
    let (api, issued) = (&test.cluster.api, Authority::new("Bench CA")?.issue(&["unrelated.test"])?);
    load::create(api, NODES, count, |index| objects::node(index, 1))?;
    let secret = |index| manifests::secret(&format!("default/unrelated-{index}"), &issued);
    load::create(api, "/api/v1/namespaces/default/secrets", count * 10, secret)?;
    load::create(api, SERVICES, SERVICE_COUNT, objects::service)?;
    api.create(CLASSES, &manifests::class(manifests::CLASS, &[]))?;

    let published = Watch::new(api, INGRESSES, |ingress| !items(ingress, "/status/loadBalancer/ingress").is_empty())?;
    let (mut process, mut calls) = (test.run(Alb, &[RELIST])?, test.calls());
    api.create(INGRESSES, &ingress(0, count))?;
    published.until(1, || process.check())?;
    calls.until_silent()?;

    progress("  the burst");
    let (began, clock) = (SystemTime::now(), Instant::now());
    load::each(1..count, |index| {
        sleep(BURST.mul_f64(real(index - 1) / real(count)).saturating_sub(clock.elapsed()));
        api.create(INGRESSES, &ingress(index, count)).map(drop)
    })?;
    published.until(count - 1, || process.check())?;
    let updates: Vec<Call> = calls.until_silent()?.into_iter().filter(|call| call.write).collect();

    progress("  heartbeats");
    for second in 1..=HEARTBEATS {
        let patch = json!({ "status": { "conditions": objects::node_conditions(second) } });
        let beat = |index| api.patch(&format!("{NODES}/{}/status", objects::node_name(index)), &patch).map(drop);
        load::each(0..count, beat)?;
    }
    process.until_aged(HAS_RELISTED);
    let heartbeat_calls = calls.until_silent()?.len();
    let cost = Cost { time: None, cpu: process.cpu()?, peak: process.peak()? };

    let name = format!("{count} Ingresses, {count} nodes, {} Secrets: peak, with a relist", count * 10);
    figures.push(
        Figure::at_most(name, cost.peak, 48.0, Unit::Mebibytes).noting(format_args!("{} of CPU", show(cost.cpu))),
    );
    figures.push(Figure::count(format!("{} heartbeats: cloud calls", count * HEARTBEATS), heartbeat_calls, 0));
    let first = updates.first().context("the load balancer was not updated")?.delay_after(began);
    figures.push(Figure::at_most("Those Ingresses in a burst: first update", first.as_secs_f64(), 2.0, Unit::Seconds));
    let gaps = updates.iter().zip(updates.iter().skip(1)).map(|(one, next)| next.delay_after(one.arrived()));
    let shortest = gaps.min().context("the load balancer was updated only once")?.as_secs_f64();
    let figure =
        Figure::at_least("Those Ingresses in a burst: shortest time between updates", shortest, 1.0, Unit::Seconds);
    figures.push(figure.noting(format_args!("{} updates", updates.len())));
    Ok(cost)
}

fn ingress(index: usize, count: usize) -> Value {
    let (host, service) = (index % count.div_ceil(10), index % SERVICE_COUNT);
    manifests::ingress(
        &format!("default/shop-{index}"),
        &[&format!("host-{host}.test /path-{index} service-{service}")],
    )
}
