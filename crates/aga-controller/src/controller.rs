//! The binary's CRD and watches.

use std::sync::Arc;

use anyhow::Context;
use hawser_core::{App, Controller, Kind, Presence, Settings, UpstreamController, aws::Aws};

use crate::{
    api::GlobalAccelerator,
    cloud::Cloud,
    flags::{self, Flags},
    ownership::Cluster,
    reconcile::{self, AcceleratorReconciler},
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
        vec![Kind::with_crd::<AcceleratorReconciler>()]
    }

    fn validate(flags: &Flags, _: &Settings) -> anyhow::Result<()> {
        flags.validate()
    }

    async fn wire(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let name = app.settings().cluster_name().map(str::to_owned);
        let name = name.context("--cluster-name is required: it tells this cluster's accelerators from others'")?;
        let aws = Aws::load(&flags.aws, app.settings().call_timeout).await?;
        let region = aws.default_region().cloned().context("no region is set; give --aws-region or AWS_REGION")?;
        flags::check_region(&region)?;
        let ignored = flags.ignored().join(", ");
        if !ignored.is_empty() {
            tracing::warn!(ignored, "some flags have no effect on this controller");
        }

        let tagging = flags.tagging();
        let cloud = Arc::new(Cloud::new(aws, region.clone(), flags.aws_api_endpoints)?);
        let objects = app.watch::<GlobalAccelerator>(Presence::Required);
        reconcile::wire(app, Arc::clone(&cloud), Cluster { name, region }, tagging, &objects);
        app.probe(move || {
            let (cloud, held) = (Arc::clone(&cloud), reconcile::any_arn(&objects));
            async move { cloud.check(held).await }
        });
        Ok(())
    }
}
