//! The command `shift`: shows what a shift would do, and creates its `ZonalShift`.

use std::io::{IsTerminal, stdin};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{ArgMatches, FromArgMatches, Subcommand};
use hawser_core::{App, Edit, Key, parse_duration, print, print_plan, text};
use itertools::Itertools;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::{
    api::{Target, TargetKind, ZonalShift, ZonalShiftSpec},
    arn::ResourceArn,
    cluster::SharedState,
    shift::LONGEST,
};

#[derive(Subcommand)]
enum Command {
    /// Show the plan for a shift away from --away-from, and then start it
    ///
    /// It creates a ZonalShift, which the controller acts on. With --dry-run it prints that object instead.
    #[expect(clippy::doc_markdown, reason = "a terminal does not render Markdown")]
    Shift(Shift),
}

#[derive(clap::Args)]
pub struct Shift {
    /// How long the shift lasts, up to 72h
    #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
    duration: String,
    /// What to shift. Default: the EKS cluster that the policies follow, or else their only resource
    #[arg(long, value_name = "ARN", value_parser = ResourceArn::parse)]
    resource: Option<ResourceArn>,
    /// A load balancer to shift too: an ARN, service/NAMESPACE/NAME or ingress/NAMESPACE/NAME
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',', value_parser = target)]
    targets: Vec<Target>,
    /// Shown with the shift in AWS
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// Do not ask before starting it
    #[arg(short, long)]
    yes: bool,
}

fn duration(typed: &str) -> Result<String, String> {
    if parse_duration(typed)? > LONGEST {
        Err("ARC allows at most 72h".to_owned())
    } else {
        Ok(text::trim(typed).to_ascii_lowercase())
    }
}

fn target(typed: &str) -> Result<Target, String> {
    let lower = text::trim(typed).to_lowercase();
    let (kind, namespace, name) = match lower.split('/').collect_tuple() {
        Some(("service" | "svc", namespace, name)) => (TargetKind::Service, namespace, name),
        Some(("ingress" | "ing", namespace, name)) => (TargetKind::Ingress, namespace, name),
        _ if lower.starts_with("arn:") => {
            return Ok(Target { arn: Some(ResourceArn::parse(typed)?.to_string()), ..Target::default() });
        }
        _ => return Err("give an ARN, service/NAMESPACE/NAME or ingress/NAMESPACE/NAME".to_owned()),
    };
    Ok(Target {
        kind: Some(kind),
        namespace: Some(namespace.to_owned()),
        name: Some(name.to_owned()),
        ..Target::default()
    })
}

pub fn commands() -> Vec<clap::Command> {
    Command::augment_subcommands(clap::Command::default()).get_subcommands().cloned().collect()
}

impl Shift {
    pub fn read(matches: &ArgMatches, is_dry_run: bool) -> anyhow::Result<Self> {
        let Command::Shift(shift) = Command::from_arg_matches(matches)?;
        ensure!(shift.yes || is_dry_run || stdin().is_terminal(), "there is no terminal on which to ask; add --yes");
        Ok(shift)
    }

    /// `app` rehearses a shift away from `typed`.
    pub async fn run(self, app: &App, shared: &SharedState, typed: &str) -> anyhow::Result<()> {
        print_plan(app).await?;
        let zone = shared.zones().find(typed).map_err(|fault| anyhow!("--away-from: {fault}"))?;
        let followed = shared.follow();
        let arn = self.resource.map_or_else(|| choose(&followed), Ok)?;
        if !followed.contains(&arn) {
            print(&format!("No ZonalShiftPolicy follows {arn}, so no node will change.\n"))?;
        }
        let name = format!("away-from-{}-{}", zone.id.0, Timestamp::now().strftime("%m%d-%H%M%S"));
        let Self { duration, targets, comment, .. } = self;
        let away_from = zone.name.as_ref().map_or(&zone.id.0, |name| &name.0).clone();
        let spec = ZonalShiftSpec {
            resource_arn: arn.to_string(),
            away_from,
            duration: Some(duration.clone()),
            expires_at: None,
            comment,
            targets,
        };
        let object = json!(ZonalShift::new(&name, spec));
        if app.settings().is_dry_run() {
            return print(&format!("Would create:\n{object:#}\n"));
        }
        if !self.yes {
            print(&format!("Shift {arn} away from {zone} for {duration}? [y/N] "))?;
            std::io::Write::flush(&mut std::io::stdout())?;
            let answer = stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(["y", "yes"].contains(&text::trim(&answer).to_lowercase().as_str()), "nothing was created");
        }
        let created = app.unwatched::<ZonalShift>().edit(&Key::new(None, &name), &Edit::Create(object)).await;
        ensure!(created.context("cannot create the ZonalShift")?, "ZonalShift {name} exists already");
        print(&format!(
            "Created ZonalShift {name}.\n  To watch it: kubectl get zonalshifts,zonalshiftpolicies\n  To end it:   kubectl delete zonalshift {name}\n"
        ))
    }
}

fn choose(followed: &[ResourceArn]) -> anyhow::Result<ResourceArn> {
    let clusters = followed.iter().filter(|arn| arn.as_str().contains(":eks:"));
    match clusters.exactly_one().ok().or(followed.iter().exactly_one().ok()) {
        Some(arn) => Ok(arn.clone()),
        None => bail!(
            "give --resource with the ARN to shift; the policies follow [{}]",
            text::some_of(followed.iter().map(ToString::to_string).sorted(), ", ")
        ),
    }
}
