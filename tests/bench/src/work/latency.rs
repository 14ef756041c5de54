//! From applying one object to the arrival of the first cloud write.

use std::{
    thread::{self, sleep},
    time::{Duration, SystemTime},
};

use bench::{Controller, Options};
use harness::{json::items, wait};
use serde_json::json;

use super::fixture;
use crate::{
    figure::{Figure, percentile, show},
    load::{Watch, progress},
    test_run::TestRun,
};

const SAMPLES: usize = 200;
/// Not counted: they open the connections.
const WARM_UPS: usize = 5;
/// The ALB controller's, in place of a second, so that its samples take one minute and not ten.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// Lets a reconcile end before the next object comes.
const PAUSE: Duration = Duration::from_millis(40);

pub fn measure(options: &Options, controller: Controller, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    progress(format_args!("Latency of {}", controller.binary()));
    let count = WARM_UPS + (SAMPLES / usize::from(options.shrink)).max(20);
    let debounce =
        if controller == Controller::Alb && options.controller_command.is_none() { DEBOUNCE } else { Duration::ZERO };

    let test = TestRun::new(options, &[controller])?;
    let api = test.api_as(controller)?;
    let unclaimed =
        Watch::new(&api, fixture::collection(controller), |new| items(new, "/metadata/finalizers").is_empty())?;
    let baseline = thread::scope(|scope| {
        let test = &test;
        let serve = move |_| fixture::baseline(test, &api, controller, &unclaimed.next(|| Ok(()))?.1);
        let server = scope.spawn(move || (0..count).try_for_each(serve).inspect_err(|error| progress(error)));
        sample(test, controller, count, PAUSE, || {
            anyhow::ensure!(!server.is_finished(), "the baseline failed");
            Ok(())
        })
    })?;
    drop(test);

    let test = TestRun::new(options, &[controller])?;
    // Without polls, each object has the controller to itself.
    let settings = [("HAWSER_POLL_MIN", "1h"), ("HAWSER_POLL_MAX", "1h"), ("HAWSER_DEBOUNCE", &show(DEBOUNCE))];
    let mut process = test.run(controller, &settings)?;
    // The reconcile's own write to the class opens one more window.
    let delays = sample(&test, controller, count, PAUSE + debounce * 3, || process.check())?;
    let delays: Vec<_> = delays.iter().map(|delay| delay.saturating_sub(debounce)).collect();

    let less = if debounce.is_zero() { "" } else { ", less the debounce" };
    let name = format!("Apply to first write, {}: p99{less}", controller.binary());
    let [medians, tails] = [50, 99].map(|percent| [&delays, &baseline].map(|samples| percentile(samples, percent)));
    let figure = Figure::against_baseline(name, tails[0], tails[1], 2.0);
    figures.push(figure.noting(format_args!("medians {} and {}", show(medians[0]), show(medians[1]))));
    Ok(())
}

fn sample(
    test: &TestRun<'_>,
    controller: Controller,
    count: usize,
    pause: Duration,
    mut check: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<Vec<Duration>> {
    test.cloud.steer("settings", &json!({ "settleMs": 0 }))?;
    let (mut calls, mut delays) = (test.calls(), Vec::new());
    for index in 0..count {
        let manifest = fixture::prepare(test, controller, index)?;
        let applied = SystemTime::now();
        fixture::apply(test, controller, &manifest)?;
        // Before the first look, too, so that looking does not slow what is looked at.
        sleep(pause);
        delays.push(wait::until("the first cloud write", || {
            let write = calls.all_news()?.into_iter().find(|call| call.write && call.arrived() > applied);
            write.map_or_else(|| check().map(|()| None), |write| Ok(Some(write.delay_after(applied))))
        })?);
    }
    Ok(delays.split_off(WARM_UPS))
}
