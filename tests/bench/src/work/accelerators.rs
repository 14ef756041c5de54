//! Accelerators from nothing, each with a listener and a group.

use std::time::Duration;

use bench::{Controller::Aga, Options};
use serde_json::{Value, json};

use super::fixture;
use crate::{
    figure::{Figure, Unit, real},
    load::{self, Watch, has_condition, progress},
    objects,
    test_run::TestRun,
};

const CALLS_PER_SECOND: u32 = 15;
const DEPLOYMENT: Duration = Duration::from_secs(30);

pub fn measure(options: &Options, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    let shrunk = |count: usize| (count / usize::from(options.shrink)).max(2);
    let mut calls_for_each = 0.0;
    for count in [1000, 100].map(shrunk) {
        let (calls, _, peak) = converge(options, count, None)?;
        figures.push(Figure::at_most(format!("{count} accelerators from nothing: peak"), peak, 64.0, Unit::Mebibytes));
        calls_for_each = real(calls) / real(count);
        figures.push(Figure::at_most(
            format!("{count} accelerators from nothing: calls for each"),
            calls_for_each,
            15.0,
            Unit::Count,
        ));
    }
    let count = shrunk(200);
    let (_, time, _) = converge(options, count, Some(CALLS_PER_SECOND))?;
    let allowed = Duration::from_secs_f64(calls_for_each * real(count) / f64::from(CALLS_PER_SECOND)).max(DEPLOYMENT);
    let name = format!("{count} accelerators at {CALLS_PER_SECOND} calls a second: time");
    figures.push(Figure::against_baseline(name, time, allowed, 1.5));
    Ok(())
}

/// The calls, the time and the memory that it takes until all are ready.
fn converge(options: &Options, count: usize, limit: Option<u32>) -> anyhow::Result<(usize, Duration, f64)> {
    progress(format_args!("{count} accelerators"));
    let (test, collection) = (TestRun::new(options, &[Aga])?, fixture::collection(Aga));
    test.cloud.steer(
        "settings",
        &json!({ "callsPerSecond": limit, "maxAccelerators": count, "settleMs": DEPLOYMENT.as_millis() }),
    )?;
    load::create(&test.cluster.api, collection, count, accelerator)?;
    let ready = Watch::new(&test.cluster.api, collection, |object| has_condition(object, "Ready"))?;
    let mut process = test.run(Aga, &[])?;
    let time = ready.until(count, || process.check())? - process.started;
    Ok((test.calls().news()?.len(), time, process.peak()?))
}

fn accelerator(index: usize) -> Value {
    let balancer =
        format!("arn:aws:elasticloadbalancing:us-east-2:{}:loadbalancer/app/shop/{index:016x}", objects::ACCOUNT);
    let group = json!({ "region": "us-east-2", "endpoints": [{ "type": "EndpointID", "endpointID": balancer }] });
    let listener =
        json!({ "protocol": "TCP", "portRanges": [{ "fromPort": 443, "toPort": 443 }], "endpointGroups": [group] });
    objects::custom(
        "aga.k8s.aws/v1beta1",
        "GlobalAccelerator",
        &format!("shop-{index}"),
        &json!({ "listeners": [listener] }),
    )
}
