//! A route change just after a restart, when every warning is sent again.

use std::time::{Duration, SystemTime};

use anyhow::Context;
use bench::{Controller::Alb, Options};
use harness::manifests;
use serde_json::json;

use super::fixture;
use crate::{
    calls::Call,
    figure::Figure,
    load::{self, progress},
    objects::INGRESSES,
    test_run::TestRun,
};

pub fn measure(options: &Options, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    let alone = route_change(options, 0)?;
    for count in [50, 500].map(|count: usize| (count / usize::from(options.shrink)).max(1)) {
        let name = format!("A route change among {count} faulty Ingresses, after a restart: time");
        figures.push(Figure::against_baseline(name, route_change(options, count)?, alone, 2.0));
    }
    Ok(())
}

fn route_change(options: &Options, count: usize) -> anyhow::Result<Duration> {
    progress(format_args!("{count} faulty Ingresses"));
    let test = TestRun::new(options, &[Alb])?;
    fixture::apply(&test, Alb, &fixture::prepare(&test, Alb, 0)?)?;
    load::create(&test.cluster.api, INGRESSES, count, |index| {
        let mut ingress = manifests::ingress(
            &format!("default/faulty-{index}"),
            &[&format!("host-{}.test /{index} missing", index % 50)],
        );
        let unknown: serde_json::Value =
            (0..4).map(|nth| (format!("alb.stackit.cloud/unknown-{nth}"), json!(""))).collect();
        ingress
            .pointer_mut("/metadata")
            .and_then(|metadata| metadata.as_object_mut()?.insert("annotations".to_owned(), unknown));
        ingress
    })?;
    let (mut process, mut calls) = (test.run(Alb, &[])?, test.calls());
    calls.until("the load balancer", &mut process, |call| call.write)?;
    calls.until_silent()?;
    process.stop()?;

    let mut process = test.run(Alb, &[])?;
    calls.until("the first reconcile", &mut process, |call| call.service == "alb")?;
    let edited = SystemTime::now();
    fixture::apply(&test, Alb, &manifests::ingress("default/shop", &["shop.test /changed service-0"]))?;
    let is_change = |call: &Call| call.write && call.input.to_string().contains("/changed");
    let calls = calls.until("the change", &mut process, is_change)?;
    Ok(calls.iter().find(|call| is_change(call)).context("the change is gone")?.delay_after(edited))
}
