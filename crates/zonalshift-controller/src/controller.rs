//! The binary's flags, CRDs and watches.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use hawser_core::{
    Access, App, Cache, Controller, Presence, Settings, Sweeps,
    aws::{Aws, AwsFlags},
    crd, parse_duration,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use crate::{
    api::{FINALIZER, ZonalAutoshift, ZonalShift, ZonalShiftPolicy},
    autoshift,
    cloud::Cloud,
    cluster::{self, Caches, Patience},
    policy,
    polls::{Poller, Polls},
    shift,
    survey::Surveyor,
};

pub struct ZonalShiftController;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    aws: AwsFlags,
    /// With plan: rehearse a shift away from this zone, by name or id
    #[arg(long, value_name = "ZONE", help_heading = "Zonal shift")]
    away_from: Option<String>,
    /// The least time between lifting a fence and releasing its budget and holds
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration, help_heading = "Zonal shift")]
    release_delay: Duration,
    /// The longest wait for Karpenter to clear the drift that a fence caused
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration, help_heading = "Zonal shift")]
    release_timeout: Duration,
    /// How long a leader that can't reach ARC keeps its Lease
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration, help_heading = "Zonal shift")]
    step_down_after: Duration,
}

impl Controller for ZonalShiftController {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ABOUT: &str = env!("CARGO_PKG_DESCRIPTION");

    type Flags = Flags;

    /// In an outage, both the wait for an answer and the pause before asking again must be short.
    fn adapt(command: clap::Command) -> clap::Command {
        command
            .mut_arg("call_timeout", |flag| flag.default_value("10s"))
            .mut_arg("backoff_max", |flag| flag.default_value("2m"))
            .mut_arg("watch_namespace", |flag| flag.hide(true))
            .mut_arg("watch_selectors", |flag| flag.hide(true))
    }

    fn crds() -> Vec<CustomResourceDefinition> {
        vec![
            crd::definition::<ZonalShiftPolicy>(),
            crd::definition::<ZonalShift>(),
            crd::definition::<ZonalAutoshift>(),
        ]
    }

    fn validate(flags: &Flags, settings: &Settings) -> anyhow::Result<()> {
        flags.aws.region()?;
        ensure!(
            settings.watch_namespace.is_empty() && settings.selector().is_none(),
            "a release that saw only some policies would undo the others' work; remove --watch-namespace and --watch-selectors"
        );
        ensure!(
            flags.away_from.is_none() || settings.is_plan,
            "--away-from rehearses a shift, so it goes with plan; to start one, create a ZonalShift"
        );
        ensure!(
            flags.release_delay <= flags.release_timeout,
            "--release-delay is longer than --release-timeout; lower it"
        );
        Ok(())
    }

    async fn wire(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let (policies, shifts) = (app.watch(Presence::Required), app.watch(Presence::Required));
        let autoshifts = app.watch::<ZonalAutoshift>(Presence::Required);
        let surveyor = enforce(flags, app, policies, &shifts).await?;
        shift::wire(app, &surveyor, &shifts, &surveyor.polls.sweeps);
        autoshift::wire(app, &surveyor.cloud, &autoshifts, &surveyor.polls.sweeps);
        app.probe(move || {
            let surveyor = Arc::clone(&surveyor);
            async move { surveyor.cloud.examine(&surveyor.follow()).await }
        });
        Ok(())
    }

    /// With no policy in sight, every mark is released in its usual order.
    async fn wire_release(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let (policies, shifts) = (app.unwatched(), app.unwatched());
        enforce(flags, app, policies, &shifts).await?;
        app.release::<ZonalShiftPolicy>(FINALIZER, |_| true);
        app.release::<ZonalShift>(FINALIZER, |_| true);
        app.release::<ZonalAutoshift>(FINALIZER, |_| true);
        Ok(())
    }
}

/// Makes the cluster follow the policies.
async fn enforce(
    flags: Flags,
    app: &mut App,
    policies: Cache<ZonalShiftPolicy>,
    shifts: &Cache<ZonalShift>,
) -> anyhow::Result<Arc<Surveyor>> {
    let cloud = Arc::new(Cloud::new(Aws::load(&flags.aws, app.settings()).await?, app.settings().backoff()));
    let caches = Caches {
        nodes: app.watch_related(Presence::Required, None),
        pools: app.watch_related(Presence::Optional, None),
        claims: app.watch_related(Presence::Optional, None),
    };
    app.needs(&Access::to::<cluster::Node>(&["get", "patch"]));
    app.needs(&Access::to::<cluster::NodePool>(&["get", "patch"]));

    let poller = Poller { cloud: Arc::clone(&cloud), policies: policies.clone(), shifts: shifts.clone() };
    let surveyor = Arc::new(Surveyor {
        polls: Polls::new(Sweeps::new(poller, app.settings()), app.step_down(), flags.step_down_after),
        cloud,
        policies,
        caches,
        journal: parking_lot::Mutex::default(),
        patience: Patience { delay: flags.release_delay, timeout: flags.release_timeout },
        is_rehearsal: app.settings().is_rehearsal(),
        steps_due: 0.into(),
    });
    let policy_waker = policy::wire(app, &surveyor);
    cluster::wire(app, &surveyor, policy_waker, flags.away_from);
    Ok(surveyor)
}
