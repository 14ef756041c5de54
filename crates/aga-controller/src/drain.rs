//! The commands `drain` and `undrain`. They need no cluster, since its region may be the one that is down.
//!
//! Each can be run again after it was cut short.

use anyhow::{Context, anyhow, bail, ensure};
use clap::{ArgMatches, FromArgMatches, Subcommand};
use hawser_core::{
    Step as _,
    aws::{Caller, Region},
    print, text,
};
use itertools::Itertools;
use k8s_openapi::jiff::Timestamp;

use crate::{
    cloud::{Cloud, Clouds},
    marks::{self, DIALS, DRAINED},
    model::{Accelerator, Live, LiveGroup, LiveListener, Record},
    step::{GroupStep, Step},
};

#[derive(Subcommand)]
enum Command {
    /// Dial a region to 0, and mark it so that every controller keeps it there
    ///
    /// Needs only AWS credentials. With --dry-run it only prints what it would do.
    Drain {
        #[command(flatten)]
        place: Place,
        /// Even if no other region can take the traffic
        #[arg(long)]
        force: bool,
    },
    /// End a drain, and bring back the dials that were asked for
    Undrain(Place),
}

#[derive(clap::Args)]
struct Place {
    /// The accelerator's ARN, name or DNS name
    accelerator: String,
    /// The region of the endpoint groups
    #[arg(long, value_parser = Region::parse)]
    region: Region,
}

pub fn commands() -> Vec<clap::Command> {
    Command::augment_subcommands(clap::Command::default()).get_subcommands().cloned().collect()
}

pub async fn run(clouds: &Clouds, matches: &ArgMatches, is_dry_run: bool) -> anyhow::Result<()> {
    let (command, cloud) = (Command::from_arg_matches(matches)?, clouds.get(&Caller::Own).await?);
    let (Command::Drain { place, .. } | Command::Undrain(place)) = &command;
    let (accelerator, region) = (find(&cloud, text::trim(&place.accelerator)).await?, place.region.as_str());
    let tags = cloud.tags(&accelerator.arn).await.map_err(hawser_core::Problem::from)?;
    let live = cloud.read_whole(accelerator, tags, false).await?;
    let (steps, state) = match command {
        Command::Drain { force, .. } => (drain(&live, region, force, Timestamp::now())?, "drained"),
        Command::Undrain(_) => (undrain(&live, region)?, "not drained"),
    };

    let (mut record, mut failures) =
        (Record { arn: Some(live.accelerator.arn.clone()), ..Record::default() }, Vec::new());
    for step in &steps {
        // One group that fails must not keep the others open. A mark rests on all that comes before it.
        if !failures.is_empty() && !matches!(step, Step::Group(_)) {
            break;
        }
        match if is_dry_run { Ok(()) } else { cloud.send(step, &mut record).await } {
            Ok(()) => print(&format!("{}\n", step.summary()))?,
            Err(error) if matches!(step, Step::Group(_)) => failures.push(format!("cannot {step}: {error}")),
            Err(error) => bail!("cannot {step}: {}", hawser_core::Problem::from(error)),
        }
    }
    ensure!(failures.is_empty(), "{}; run this again", failures.join("; "));
    let name = &live.accelerator.name;
    print(&match steps.len() {
        0 => format!("{region} of {name} is {state}, so there is nothing to do.\n"),
        count if is_dry_run => format!("Would make {}.\n", text::count(count, "change")),
        _ => format!("{region} of {name} is {state}. AWS applies a dial to new connections only.\n"),
    })
}

async fn find(cloud: &Cloud, given: &str) -> anyhow::Result<Accelerator> {
    let is_meant = |one: &&Accelerator| {
        let mut names = [&one.arn, &one.name].into_iter().chain(&one.dns_name).chain(&one.dual_stack_dns_name);
        names.any(|name| name.eq_ignore_ascii_case(given.trim_end_matches('.')))
    };
    let all = cloud.accelerators().await?;
    let found = all.iter().filter(is_meant).at_most_one().map_err(|several| {
        anyhow!("{} all have that name; give one of these ARNs", text::some_of(several.map(|one| &one.arn), " and "))
    })?;
    let known = text::some_of(all.iter().map(|one| &one.name), ", ");
    found.cloned().with_context(|| format!("this account has no accelerator {}; it has [{known}]", text::quote(given)))
}

fn groups_in<'a>(live: &'a Live, region: &'a str) -> impl Iterator<Item = (&'a LiveListener, &'a LiveGroup)> {
    live.listeners.iter().filter_map(move |listener| Some((listener, listener.groups.get(region)?)))
}

fn check_region(live: &Live, region: &str) -> anyhow::Result<()> {
    let regions = text::join(live.groups().map(|(_, region, _)| region).sorted().dedup(), ", ");
    ensure!(
        groups_in(live, region).next().is_some(),
        "{} has no endpoint group in {region}; its regions are [{regions}]",
        live.accelerator.name
    );
    Ok(())
}

/// The mark comes first, or a controller would take the dial for drift.
fn drain(live: &Live, region: &str, is_forced: bool, now: Timestamp) -> anyhow::Result<Vec<Step>> {
    check_region(live, region)?;
    let is_last = |(listener, group): &(&LiveListener, &LiveGroup)| {
        !group.may_close(
            listener
                .groups
                .iter()
                .filter(|(its, _)| *its != region && !marks::is_drained(&live.tags, its))
                .map(|(_, other)| other),
        )
    };
    let last = text::some_of(groups_in(live, region).filter(is_last).map(|(listener, _)| &listener.ports), " and ");
    ensure!(
        is_forced || last.is_empty(),
        "{region} is the last open, healthy region of listener {last}; open another first, or add --force"
    );

    let (is_marked, noted) = (marks::is_drained(&live.tags, region), marks::dials(&live.tags, region));
    let asked = |(listener, group): (&LiveListener, &LiveGroup)| {
        let earlier = noted.get(listener.id()).filter(|_| is_marked || group.dial <= 0.0);
        (listener.id().to_owned(), earlier.copied().unwrap_or(group.dial))
    };
    let dials: marks::Dials = groups_in(live, region).map(asked).collect();
    let mut tags = if dials == noted { [].into() } else { marks::dials_tag(region, &dials) };
    if !is_marked {
        tags.extend(marks::tag(DRAINED, region, &format!("{now:.0}")));
    }
    let open = groups_in(live, region).filter(|(_, group)| group.dial > 0.0);
    let closings = open.map(|(listener, group)| GroupStep::dial(&listener.ports, region, group, 0.0).into());
    Ok((!tags.is_empty()).then_some(Step::Tag(tags)).into_iter().chain(closings).collect())
}

/// The mark goes first, or a controller would close the region again. The noted dials go last.
fn undrain(live: &Live, region: &str) -> anyhow::Result<Vec<Step>> {
    let [mark, note] = [DRAINED, DIALS]
        .map(|prefix| Some(marks::keys(&live.tags, prefix, region)).filter(|keys| !keys.is_empty()).map(Step::Untag));
    if mark.is_none() && note.is_none() {
        check_region(live, region)?;
    }
    let noted = marks::dials(&live.tags, region);
    let openings = groups_in(live, region).filter(|(_, group)| group.dial <= 0.0).filter_map(|(listener, group)| {
        let dial = noted.get(listener.id()).filter(|dial| **dial > 0.0)?;
        Some(GroupStep::dial(&listener.ports, region, group, *dial).into())
    });
    Ok(mark.into_iter().chain(openings).chain(note).collect())
}
