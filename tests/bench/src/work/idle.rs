//! Each controller with one converged object, so that its cloud client is loaded, and with its Lease.

use std::{thread::sleep, time::Duration};

use bench::{Controller, Options};

use super::specimen;
use crate::{
    figure::{Figure, Unit},
    load::progress,
    objects::{self, POLICIES},
    stage::Stage,
};

/// As long as a watch lasts, so that each is renewed once.
const WINDOW: Duration = Duration::from_mins(1);

pub fn measure(options: &Options, controllers: &[Controller], figures: &mut Vec<Figure>) -> anyhow::Result<()> {
    progress("Idle");
    let stage = Stage::new(options, controllers)?;
    let (mut calls, mut running) = (stage.calls(), Vec::new());
    for &controller in controllers {
        let manifest = specimen::prepare(&stage, controller, 0)?;
        specimen::apply(&stage, controller, &manifest)?;
        if controller == Controller::Zonalshift {
            stage.cluster.api.create(POLICIES, &objects::policy())?;
        }
        let mut process = stage.run(controller, &[])?;
        calls.until("the first cloud write", &mut process, |call| call.write)?;
        running.push((controller.binary(), process));
    }
    calls.until_silent()?;

    let (window, earlier_writes) = (WINDOW / u32::from(options.shrink.min(6)), stage.kubernetes_writes()?);
    progress(format_args!("  watching for {} s", window.as_secs()));
    let earlier_cpu: Vec<_> = running.iter_mut().map(|(_, process)| process.cpu()).collect::<Result<_, _>>()?;
    sleep(window);
    for ((name, process), earlier) in running.iter_mut().zip(earlier_cpu) {
        let share = process.cpu()?.saturating_sub(earlier).div_duration_f64(window);
        figures.push(Figure::at_most(format!("Idle {name}: resident"), process.resident()?, 16.0, Unit::Mebibytes));
        figures.push(Figure::at_most(format!("Idle {name}: share of a core"), share * 100.0, 0.1, Unit::Percent));
    }
    let cloud_writes = calls.news()?.iter().filter(|call| call.write).count();
    figures.push(Figure::count("Idle: writes", cloud_writes + stage.kubernetes_writes()? - earlier_writes, 0));
    Ok(())
}
