//! What a binary tells the commands about itself.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use super::release::{Removal, removal};
use crate::{
    kube::{Presence, Stored},
    reconcile::Managed,
    resource::crd,
    runtime::{App, Settings},
};

/// One of Hawser's binaries. Pass it to [`main`](crate::main).
pub trait Controller {
    const NAME: &str;
    const VERSION: &str;
    const ABOUT: &str;
    const UPSTREAM: Option<UpstreamController> = None;
    /// The name and the description of one more command, which runs [`wire_server`](Self::wire_server).
    const SERVER: Option<(&str, &str)> = None;

    /// Whether it has the command `export`. See [`App::export`].
    const EXPORTS: bool = false;

    /// Its flags beyond the common ones.
    type Flags: clap::Args;

    /// The kinds that it manages. `crds` prints their CRDs, and `release` removes their finalizers.
    fn kinds() -> Vec<Kind>;

    /// Says what is watched and what reconciles it. `run`, `plan` and `doctor` share the result.
    fn wire(flags: Self::Flags, app: &mut App) -> impl Future<Output = anyhow::Result<()>>;

    /// Commands of its own. One that needs the cluster calls [`App::connect_for_plan`].
    fn commands() -> Vec<clap::Command> {
        Vec::new()
    }

    /// Runs the one of those that `matches` names.
    fn run_command(
        _flags: Self::Flags,
        _settings: &Settings,
        _matches: &clap::ArgMatches,
    ) -> impl Future<Output = anyhow::Result<()>> {
        std::future::ready(Ok(()))
    }

    /// Gives the common flags an upstream controller's names and defaults.
    fn adapt(command: clap::Command) -> clap::Command {
        command
    }

    /// Refuses flags that contradict each other, before anything is contacted.
    fn validate(_flags: &Self::Flags, _settings: &Settings) -> anyhow::Result<()> {
        Ok(())
    }

    /// Starts a server that runs in pods of its own. It gets watches, logs and probes, and neither a Lease nor reconcilers.
    fn wire_server(_flags: Self::Flags, _app: &mut App) -> impl Future<Output = anyhow::Result<()>> {
        std::future::ready(Ok(()))
    }

    /// Adds to what `release` does: reconcilers to run until they have nothing left to do, and more kinds.
    fn wire_release(_flags: Self::Flags, _app: &mut App) -> impl Future<Output = anyhow::Result<Vec<Kind>>> {
        std::future::ready(Ok(Vec::new()))
    }
}

/// A kind that gets a finalizer.
pub struct Kind {
    pub(super) crd: Option<CustomResourceDefinition>,
    pub(super) watch: Box<dyn FnOnce(&mut App) -> Removal>,
}

impl Kind {
    /// The kind of `M`, whose CRD the controller ships.
    pub fn with_crd<M: Managed<Object: CustomResourceExt>>() -> Self {
        Self { crd: Some(crd::definition::<M::Object>()), ..Self::foreign::<M>(|_| true) }
    }

    /// The kind of `M`, which somebody else defines. `is_ours` leaves out objects whose finalizer is not ours to remove.
    pub fn foreign<M: Managed>(is_ours: fn(&Stored<M::Object>) -> bool) -> Self {
        Self { crd: None, watch: Box::new(move |app| removal(app.watch(Presence::Shared), M::FINALIZER, is_ours)) }
    }
}

/// The controller that this one replaces. `doctor` checks that it is not running.
#[derive(Clone, Copy)]
pub struct UpstreamController {
    pub name: &'static str,
    /// Part of its image's name.
    pub image: &'static str,
    /// One of these is in its arguments, if it takes one to make it conflict with ours.
    pub settings: &'static [&'static str],
    /// The namespace and name of each Lease that it may hold. It may run where no Deployment shows it.
    pub leases: &'static [(&'static str, &'static str)],
    pub fix: &'static str,
}
