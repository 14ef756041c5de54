//! The binary's flags, CRDs and watches.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use hawser_core::{
    Access, App, Cache, Controller, Kind, Presence, Settings,
    aws::{Aws, AwsFlags},
    parse_duration,
};

use crate::{
    api::{ZonalAutoshift, ZonalShift, ZonalShiftPolicy},
    autoshift::{self, AutoshiftReconciler},
    cloud::Cloud,
    cluster::{self, Caches, ReleaseTimeouts, SharedState},
    policy::{self, PolicyReconciler},
    polls::{Poller, Polls},
    shift::{self, ShiftReconciler},
};

pub struct ZonalShiftController;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    aws: AwsFlags,
    /// With plan: show what would happen in a shift away from this zone, by name or id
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

    const EXPORTS: bool = true;

    type Flags = Flags;

    /// In an outage, both the wait for an answer and the pause before asking again must be short.
    fn adapt(command: clap::Command) -> clap::Command {
        command
            .mut_arg("call_timeout", |flag| flag.default_value("10s"))
            .mut_arg("backoff_max", |flag| flag.default_value("2m"))
            .mut_arg("watch_namespace", |flag| flag.hide(true))
            .mut_arg("watch_selectors", |flag| flag.hide(true))
    }

    fn kinds() -> Vec<Kind> {
        vec![
            Kind::with_crd::<PolicyReconciler>(),
            Kind::with_crd::<ShiftReconciler>(),
            Kind::with_crd::<AutoshiftReconciler>(),
        ]
    }

    fn validate(flags: &Flags, settings: &Settings) -> anyhow::Result<()> {
        ensure!(
            settings.watch_namespace.is_empty() && settings.selector().is_none(),
            "a release that saw only some policies would undo the others' work; remove --watch-namespace and --watch-selectors"
        );
        ensure!(
            flags.away_from.is_none() || settings.is_plan,
            "--away-from only shows what a shift would do, so it goes with plan; to start one, create a ZonalShift"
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
        let shared = enforce(flags, app, policies, &shifts).await?;
        shift::wire(app, &shared, &shifts);
        autoshift::wire(app, &shared.cloud, &autoshifts, &shared.polls.resyncs);
        app.probe(move || {
            let shared = Arc::clone(&shared);
            async move { shared.cloud.check(&shared.follow()).await }
        });
        Ok(())
    }

    /// With no policy in sight, every mark is released in its usual order.
    async fn wire_release(flags: Flags, app: &mut App) -> anyhow::Result<Vec<Kind>> {
        let (policies, shifts) = (app.unwatched(), app.unwatched());
        enforce(flags, app, policies, &shifts).await.map(|_| Vec::new())
    }
}

/// Makes the cluster follow the policies.
async fn enforce(
    flags: Flags,
    app: &mut App,
    policies: Cache<ZonalShiftPolicy>,
    shifts: &Cache<ZonalShift>,
) -> anyhow::Result<Arc<SharedState>> {
    let cloud =
        Arc::new(Cloud::new(Aws::load(&flags.aws, app.settings().call_timeout).await?, app.settings().backoff()));
    let caches = Caches {
        nodes: app.watch_related(Presence::Required, None),
        pools: app.watch_related(Presence::Optional, None).checked_by_reader(),
        claims: app.watch_related(Presence::Optional, None).checked_by_reader(),
    };
    app.needs(&Access::to::<cluster::Node>(&["get", "patch"]));
    app.needs(&Access::to::<cluster::NodePool>(&["get", "patch"]));

    let (for_policies, for_shifts) = (policy::poll_interval(&policies), shift::poll_interval(shifts));
    let interval = Box::new(move |arn: &_| for_policies(arn).into_iter().chain(for_shifts(arn)).min());
    let poller = Poller { cloud: Arc::clone(&cloud), interval };
    let shared = Arc::new(SharedState {
        polls: Polls::new(app.resyncs(poller), app.step_down(), flags.step_down_after),
        cloud,
        policies,
        caches,
        journal: parking_lot::Mutex::default(),
        timeouts: ReleaseTimeouts { delay: flags.release_delay, timeout: flags.release_timeout },
        is_preview: app.settings().is_preview(),
        steps_due: 0.into(),
    });
    if flags.away_from.is_some() {
        app.plan_everything();
    }
    let policies = policy::wire(app, &shared);
    cluster::wire(app, &shared, policies, flags.away_from);
    Ok(shared)
}
