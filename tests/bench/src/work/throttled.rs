//! Shares from nothing, in a cloud that allows ten calls a second.

use anyhow::Context;
use bench::{Controller::Ram, Options};
use serde_json::json;

use super::shares;
use crate::{
    calls::Call,
    figure::{Figure, Unit, real, show},
    load::progress,
    test_run::TestRun,
};

const CALLS_PER_SECOND: u32 = 10;
const SHARES: usize = 100;

/// The useful calls are those that the same work takes without a limit. So neither a refused call
/// counts, nor one that a refusal made necessary again.
pub fn measure(options: &Options, figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    let count = (SHARES / usize::from(options.shrink)).max(30);
    progress(format_args!("{count} shares: without a limit"));
    let useful = calls_to_converge(options, count, None)?.len();
    progress(format_args!("{count} shares: at {CALLS_PER_SECOND} calls a second"));
    let calls = calls_to_converge(options, count, Some(CALLS_PER_SECOND))?;

    let (first, last) = calls.first().zip(calls.last()).context("the controller made no call")?;
    let time = last.delay_after(first.arrived());
    // The bucket starts out with one second's worth.
    let allowed = f64::from(CALLS_PER_SECOND) * (time.as_secs_f64() + 1.0);
    let refused = calls.iter().filter(|call| call.status == 429).count();
    let name = format!("{count} shares at {CALLS_PER_SECOND} calls a second: useful share of that rate");
    let figure = Figure::at_least(name, 100.0 * real(useful) / allowed, 90.0, Unit::Percent);
    figures.push(figure.noting(format_args!("{useful} calls in {}, and {refused} refused", show(time))));
    Ok(())
}

fn calls_to_converge(options: &Options, count: usize, limit: Option<u32>) -> anyhow::Result<Vec<Call>> {
    let test = TestRun::new(options, &[Ram])?;
    test.cloud.steer("settings", &json!({ "callsPerSecond": limit }))?;
    shares::converge(&test, count)?;
    Ok(test.calls().news()?.into_iter().filter(|call| call.service == "ram").collect())
}
