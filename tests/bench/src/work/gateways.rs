//! Many routes on several Gateways, and what a change to one of them costs the others.

use bench::{Controller::Alb, Options};
use harness::{
    gateway,
    json::{items, text},
    karpenter::NODES,
    manifests,
};
use serde_json::Value;

use crate::{
    figure::{Figure, Unit, show},
    load::{self, Watch, progress},
    objects::{self, SERVICES},
    test_run::{HAS_RELISTED, RELIST, TestRun},
};

const GATEWAYS: usize = 10;
const SERVICE_COUNT: usize = 18;

pub fn measure(options: &Options, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    let count = 1000 / usize::from(options.shrink);
    progress(format_args!("{count} routes"));
    let test = TestRun::new(options, &[Alb])?;
    let (api, collection) = (&test.cluster.api, |kind| manifests::collection(gateway::API, kind, "default"));
    gateway::install(api)?;
    api.create(&manifests::collection(gateway::API, "GatewayClass", ""), &gateway::class())?;
    load::create(api, NODES, 10, |index| objects::node(index, 1))?;
    load::create(api, SERVICES, SERVICE_COUNT, objects::service)?;
    load::create(api, &collection("Gateway"), GATEWAYS, |index| {
        gateway::gateway(&format!("default/edge-{index}"), &["web HTTP 80"])
    })?;
    load::create(api, &collection("HTTPRoute"), count, |index| route(index, "/"))?;

    let accepted = Watch::new(api, &collection("HTTPRoute"), |route| !items(route, "/status/parents").is_empty())?;
    let programmed = Watch::new(api, &collection("Gateway"), |gateway| load::has_condition(gateway, "Programmed"))?;
    let (mut process, mut calls) = (test.run(Alb, &[RELIST])?, test.calls());
    accepted.until(count, || process.check())?;
    programmed.until(GATEWAYS, || process.check())?;
    calls.until_silent()?;

    progress("  one change");
    let changed = route(0, "/changed");
    api.patch(&manifests::path(&changed), &changed)?;
    let burst = calls.next_burst(&mut process)?;
    let is_woken =
        |index: &usize| burst.iter().any(|call| text(&call.output, "/name").ends_with(&format!("-edge-{index}")));
    figures.push(Figure::count(
        "One of those routes changes: Gateways that call the cloud",
        (0..GATEWAYS).filter(is_woken).count(),
        1,
    ));

    process.until_aged(HAS_RELISTED);
    let name = format!("{count} HTTPRoutes on {GATEWAYS} Gateways: peak, with a relist");
    let figure = Figure::at_most(name, process.peak()?, 40.0, Unit::Mebibytes);
    figures.insert(figures.len() - 1, figure.noting(format_args!("{} of CPU", show(process.cpu()?))));
    Ok(())
}

fn route(index: usize, path: &str) -> Value {
    let lines = [format!("host host-{}.test", index / GATEWAYS), format!("{path} service-{}", index % SERVICE_COUNT)];
    gateway::route(
        &format!("default/shop-{index}"),
        &format!("edge-{}", index % GATEWAYS),
        &lines.each_ref().map(String::as_str),
    )
}
