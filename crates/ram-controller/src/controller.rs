//! The binary's flags, CRDs and watches.

use std::sync::Arc;

use hawser_core::{
    App, Controller, Kind, Presence, Settings, UpstreamController,
    aws::{Aws, AwsFlags},
    tags::TagPolicy,
    text,
};

use crate::{
    accept::{self, AccepterReconciler},
    accounts::Accounts,
    ack::tags::TagRules,
    api::ResourceShareAccepter,
    cloud::Ram,
    doctor,
    field_export::{self, Sources},
    flags::{self, AckFlags, AckKind},
    permission::{self, PermissionReconciler},
    share::{self, References, ResourceRefs, ShareReconciler},
};

pub struct RamController;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    aws: AwsFlags,
    #[command(flatten)]
    tags: TagPolicy,
    #[command(flatten)]
    ack: AckFlags,
}

impl Controller for RamController {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const ABOUT: &str = env!("CARGO_PKG_DESCRIPTION");

    const UPSTREAM: Option<UpstreamController> = Some(UpstreamController {
        name: "ACK's RAM controller",
        image: "aws-controllers-k8s/ram-controller",
        settings: &[],
        leases: &[],
        fix: "scale it to 0, unless the two watch different objects",
    });

    const EXPORTS: bool = true;

    type Flags = Flags;

    fn adapt(command: clap::Command) -> clap::Command {
        command.mut_args(flags::alias)
    }

    fn kinds() -> Vec<Kind> {
        vec![
            Kind::with_crd::<ShareReconciler>(),
            Kind::with_crd::<AccepterReconciler<ResourceShareAccepter>>(),
            Kind::with_crd::<PermissionReconciler>(),
        ]
    }

    fn validate(Flags { tags, ack, .. }: &Flags, _: &Settings) -> anyhow::Result<()> {
        ack.rules()?;
        ack.sts_endpoint()?;
        ack.tag_templates()?;
        ack.resource_ref_kinds()?;
        ack.left_out()?;
        tags.validate()
    }

    async fn wire(Flags { aws, tags, ack }: Flags, app: &mut App) -> anyhow::Result<()> {
        for (flag, instead) in ack.idle() {
            tracing::warn!("{flag} has no effect here; see {instead}");
        }
        let left_out = ack.left_out()?;
        if !left_out.is_empty() {
            let kinds = text::join(&left_out, ", ");
            tracing::warn!(kinds, "--reconcile-resources leaves these kinds out, so their objects are not served");
        }
        let serves = |kind| !left_out.contains(&kind);

        let mut aws = Aws::load(&aws, app.settings().call_timeout).await?;
        aws.sts_endpoint = ack.sts_endpoint()?;
        aws.external_id = ack.roles.external_id();
        let accounts = Accounts::watch(app, Ram::new(aws), ack.rules()?);
        let cluster = app.settings().cluster_name().map(str::to_owned);
        let tags = TagRules { policy: tags, templates: ack.tag_templates()?, cluster };
        // What is left out is not watched either, since ACK's role may not allow it.
        let shares = if serves(AckKind::ResourceShare) { app.watch(Presence::Required) } else { app.unwatched() };
        // ACK's chart, which may own the CRDs, has no such kind.
        let accepters =
            if serves(AckKind::ResourceShareAccepter) { app.watch(Presence::Optional) } else { app.unwatched() };
        let is_referred_to = serves(AckKind::ResourceShare);
        let permissions = if serves(AckKind::Permission) || is_referred_to {
            app.watch(Presence::Optional).checked_by_reader()
        } else {
            app.unwatched()
        };

        let references = References::new(&permissions, ack.enable_cross_namespace);
        let refs = ResourceRefs::watch(app, &ack.resource_ref_kinds()?);
        share::wire(app, &accounts, &tags, &shares, references, &refs);
        accept::wire(
            app,
            &accounts,
            &accepters,
            &shares,
            ack.enable_config_maps && serves(AckKind::ResourceShareAccepter),
        );
        if serves(AckKind::Permission) {
            permission::wire(app, &accounts, &tags, &permissions);
        }
        if ack.enable_field_export {
            field_export::wire(app, &Sources { shares, accepters, permissions }, ack.enable_cross_namespace);
        }
        app.probe(move || {
            let (accounts, left_out) = (Arc::clone(&accounts), left_out.clone());
            async move { doctor::check(&accounts, &left_out).await }
        });
        Ok(())
    }

    async fn wire_release(_: Flags, app: &mut App) -> anyhow::Result<Vec<Kind>> {
        Ok(field_export::kind_to_release(app).await.into_iter().collect())
    }
}
