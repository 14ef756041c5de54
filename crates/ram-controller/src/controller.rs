//! The binary's flags, CRDs and watches.

use std::sync::Arc;

use hawser_core::{
    App, Controller, Presence, Settings,
    aws::{Aws, AwsFlags},
    crd,
    tags::TagPolicy,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use crate::{
    accept,
    api::{ResourceShare, ResourceShareAccepter},
    cloud::Ram,
    share,
};

pub struct RamController;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    aws: AwsFlags,
    #[command(flatten)]
    tags: TagPolicy,
}

impl Controller for RamController {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ABOUT: &str = env!("CARGO_PKG_DESCRIPTION");

    type Flags = Flags;

    fn crds() -> Vec<CustomResourceDefinition> {
        vec![crd::definition::<ResourceShare>(), crd::definition::<ResourceShareAccepter>()]
    }

    fn validate(flags: &Flags, _: &Settings) -> anyhow::Result<()> {
        flags.aws.region()?;
        flags.tags.validate()
    }

    async fn wire(flags: Flags, app: &mut App) -> anyhow::Result<()> {
        let ram = Arc::new(Ram::new(Aws::load(&flags.aws, app.settings()).await?));
        let shares = app.watch::<ResourceShare>(Presence::Required);
        // ACK's chart, which may own the CRDs, has no such kind.
        let accepters = app.watch::<ResourceShareAccepter>(Presence::Optional);

        share::wire(app, &ram, flags.tags, &shares);
        accept::wire(app, &ram, &accepters, &shares);
        Ok(())
    }
}
