//! Each controller with one converged object, so that its cloud client is loaded, and with its Lease.

use std::{thread::sleep, time::Duration};

use bench::{Controller, Options};

use super::fixture;
use crate::{
    figure::{Figure, Unit},
    load::progress,
    objects::{self, POLICIES},
    test_run::TestRun,
};

/// As long as a watch lasts, so that each is renewed once.
const WINDOW: Duration = Duration::from_mins(1);

pub fn measure(options: &Options, controllers: &[Controller], figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    progress("Idle");
    let test = TestRun::new(options, controllers)?;
    let (mut calls, mut running) = (test.calls(), Vec::new());
    for &controller in controllers {
        let manifest = fixture::prepare(&test, controller, 0)?;
        fixture::apply(&test, controller, &manifest)?;
        if controller == Controller::Zonalshift {
            test.cluster.api.create(POLICIES, &objects::policy())?;
        }
        let mut process = test.run(controller, &[])?;
        calls.until("the first cloud write", &mut process, |call| call.write)?;
        running.push((controller.binary(), process));
    }
    calls.until_silent()?;

    let (window, earlier_writes) = (WINDOW / u32::from(options.shrink.min(6)), test.kubernetes_writes()?);
    progress(format_args!("  watching for {} s", window.as_secs()));
    let earlier_cpu: Vec<_> = running.iter_mut().map(|(_, process)| process.cpu()).collect::<Result<_, _>>()?;
    sleep(window);
    for ((name, process), earlier) in running.iter_mut().zip(earlier_cpu) {
        let share = process.cpu()?.saturating_sub(earlier).div_duration_f64(window);
        figures.push(Figure::at_most(format!("Idle {name}: resident"), process.resident()?, 16.0, Unit::Mebibytes));
        figures.push(Figure::at_most(format!("Idle {name}: share of a core"), share * 100.0, 0.1, Unit::Percent));
    }
    let cloud_writes = calls.news()?.iter().filter(|call| call.write).count();
    figures.push(Figure::count("Idle: writes", cloud_writes + test.kubernetes_writes()? - earlier_writes, 0));
    Ok(())
}
