//! The binary's flags, CRDs and watches.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use hawser_core::{
    Access, App, Cache, Controller, Kind, Presence, Settings, Switch,
    aws::{Aws, AwsFlags},
    parse_duration,
};

use crate::{
    api::{ZonalAutoshift, ZonalShift, ZonalShiftPolicy},
    autoshift::{self, AutoshiftReconciler},
    cloud::Cloud,
    cluster::{self, Caches, Readers, Rehearsal, ReleaseTimeouts, SharedState, Surveys},
    command::{self, Shift},
    policy::{self, PolicyReconciler},
    polls::{Poller, Polls},
    shift::{self, ShiftReconciler},
};

pub struct ZonalShiftController;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    aws: AwsFlags,
    /// With plan or shift: the zone to leave, by name or id
    #[arg(long, value_name = "ZONE", help_heading = "Zonal shift")]
    away_from: Option<String>,
    /// With plan: show what would go wrong in a shift away from each zone
    #[arg(long, switch = false, hide_default_value = true, conflicts_with = "away_from", help_heading = "Zonal shift")]
    each_zone: bool,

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
            flags.release_delay <= flags.release_timeout,
            "--release-delay is longer than --release-timeout; lower it"
        );
        Ok(())
    }

    fn commands() -> Vec<clap::Command> {
        command::commands()
    }

    async fn run_command(flags: Flags, settings: &Settings, matches: &clap::ArgMatches) -> anyhow::Result<()> {
        let zone = flags.away_from.clone().context("shift needs --away-from, with a zone's name or id")?;
        let shift = Shift::read(matches, settings.is_dry_run())?;
        let mut app = App::connect_for_plan(Self::NAME, settings).await?;
        let (policies, shifts) = (app.watch(Presence::Required), app.unwatched());
        let shared = enforce(flags, &mut app, policies, &shifts).await?;
        shift.run(&app, &shared, &zone).await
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
    let rehearsal = flags.away_from.map(Rehearsal::AwayFrom).or(flags.each_zone.then_some(Rehearsal::EachZone));
    ensure!(
        rehearsal.is_none() || app.settings().is_plan,
        "--away-from and --each-zone only show what a shift would do, so they go with plan; to start one, use the command shift"
    );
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
    let readers = Readers::new(app);
    let shared = Arc::new(SharedState {
        surveys: Surveys::new(app, &readers, &caches),
        readers,
        polls: Polls::new(app.resyncs(poller), app.step_down(), flags.step_down_after),
        cloud,
        policies,
        caches,
        journal: parking_lot::Mutex::default(),
        timeouts: ReleaseTimeouts { delay: flags.release_delay, timeout: flags.release_timeout },
        is_preview: app.settings().is_preview(),
        steps_due: 0.into(),
    });
    if rehearsal.is_some() {
        app.plan_everything();
    }
    let policies = policy::wire(app, &shared);
    cluster::wire(app, &shared, policies, rehearsal);
    Ok(shared)
}
