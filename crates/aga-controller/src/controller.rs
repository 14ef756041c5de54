//! The binary's commands, CRDs and watches.

use std::sync::Arc;

use anyhow::Context;
use hawser_core::{App, Controller, Kind, Settings, UpstreamController, accounts::Roles};

use crate::{
    cloud::Clouds,
    context::Shared,
    drain,
    flags::{self, Flags},
    ownership::Cluster,
    reconcile::{self, AcceleratorReconciler, BindingReconciler},
    sources::Sources,
};

pub struct AgaController;

impl Controller for AgaController {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ABOUT: &str = env!("CARGO_PKG_DESCRIPTION");

    const UPSTREAM: Option<UpstreamController> = Some(UpstreamController {
        name: "the AWS Load Balancer Controller's accelerators",
        image: "aws-load-balancer-controller",
        settings: &["GlobalAcceleratorController=true"],
        leases: &[],
        fix: "turn its gate GlobalAcceleratorController off",
    });

    const EXPORTS: bool = true;

    type Flags = Flags;

    fn adapt(command: clap::Command) -> clap::Command {
        flags::adapt(command)
    }

    fn kinds() -> Vec<Kind> {
        vec![Kind::with_crd::<AcceleratorReconciler>(), Kind::with_crd::<BindingReconciler>()]
    }

    fn commands() -> Vec<clap::Command> {
        drain::commands()
    }

    async fn run_command(flags: Flags, settings: &Settings, matches: &clap::ArgMatches) -> anyhow::Result<()> {
        let clouds = Clouds::new(flags.load_aws(settings).await?, None, flags.aws_api_endpoints)?;
        drain::run(&clouds, matches, settings.is_preview()).await
    }

    fn validate(flags: &Flags, _: &Settings) -> anyhow::Result<()> {
        flags.validate()
    }

    async fn wire(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let name = app.settings().cluster_name().map(str::to_owned);
        let name = name.context("--cluster-name is required: it tells this cluster's accelerators from others'")?;
        let aws = flags.load_aws(app.settings()).await?;
        let region = aws.default_region().cloned().context("no region is set; give --aws-region or AWS_REGION")?;
        flags::check_region(&region)?;
        let ignored = flags.ignored().join(", ");
        if !ignored.is_empty() {
            tracing::warn!(ignored, "some flags have no effect on this controller");
        }

        let (tagging, roles) = (flags.tagging(), Roles::watch(app, &aws, flags.role_rules()?));
        let clouds = Arc::new(Clouds::new(aws, Some(region.clone()), flags.aws_api_endpoints)?);
        let shared = Shared { clouds, roles, sources: Sources::watch(app), cluster: Cluster { name, region }, tagging };
        reconcile::wire(app, &Arc::new(shared));
        Ok(())
    }
}
