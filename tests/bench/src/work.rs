//! The pieces of work. Each adds its figures as it gets them, so one that fails keeps the earlier ones.

mod accelerators;
mod faulty;
mod fixture;
mod gateways;
mod idle;
mod ingresses;
mod inherited;
mod latency;
mod rehearsal;
mod rest;
mod scopes;
mod shares;
mod shift;
mod throttled;

use std::time::Duration;

use bench::{Controller, Options, Work};

use crate::figure::{Figure, Unit};

pub fn measure(
    work: Work,
    controllers: &[Controller],
    options: &Options,
    figures: &mut Vec<Figure>,
) -> anyhow::Result<()> {
    match work {
        Work::Idle => idle::measure(options, controllers, figures),
        Work::Latency => controllers.iter().try_for_each(|one| latency::measure(options, *one, figures)),
        Work::Shares => at_two_sizes(options, 10_000, "shares", shares::measure, figures),
        Work::Ingresses => at_two_sizes(options, 1000, "Ingresses", ingresses::measure, figures),
        Work::Gateways => gateways::measure(options, figures),
        Work::Shift => at_two_sizes(options, 5000, "nodes", shift::measure, figures),
        Work::Rehearsal => rehearsal::measure(options, figures),
        Work::Throttled => throttled::measure(options, figures),
        Work::Accelerators => accelerators::measure(options, figures),
        Work::Inherited => at_two_sizes(options, 3000, "inherited shares, for one resync", inherited::measure, figures),
        Work::Faulty => faulty::measure(options, figures),
        Work::Scopes => scopes::measure(options, figures),
    }
}

/// What must grow no faster than the work.
struct Cost {
    /// None where the work sets its own pace.
    time: Option<Duration>,
    cpu: Duration,
    peak: f64,
}

type Measure = fn(&Options, usize, &mut Vec<Figure>) -> anyhow::Result<Cost>;

/// The targets are for the whole. The tenth only shows how the cost grows.
fn at_two_sizes(
    options: &Options,
    size: usize,
    noun: &str,
    measure: Measure,
    figures: &mut Vec<Figure>,
) -> anyhow::Result<()> {
    let tenth = (size / 10 / usize::from(options.shrink)).max(2);
    let small = measure(options, tenth, &mut Vec::new())?;
    let large = measure(options, tenth * 10, figures)?;

    let name = |what| format!("From {tenth} to {} {noun}: {what}", tenth * 10);
    let seconds =
        |what, times: [Duration; 2]| Figure::growth(name(what), times.map(|one| one.as_secs_f64()), Unit::Seconds);
    figures.extend(small.time.zip(large.time).map(|times| seconds("time", times.into())));
    figures.push(seconds("CPU", [small.cpu, large.cpu]));
    figures.push(Figure::growth(name("peak"), [small.peak, large.peak], Unit::Mebibytes));
    Ok(())
}
