//! Watches that lag, skip, expire and fall silent.

use super::{Case, Class, throughout};
use harness::manifests::path;

use crate::{
    link::{Events, Snare},
    stage::Stage,
    story::{Act, Plot},
};

pub fn cases(plot: &'static Plot) -> [Case; 6] {
    let case = |name, script: fn(&mut Stage<'_>) -> anyhow::Result<()>| Case::new(plot, Class::Watch, name, script);
    [
        case("held", |stage| throughout(stage, held)),
        case("held-echo", |stage| throughout(stage, held_echo)),
        case("lost", |stage| {
            stage.replica.flags.push("--relist-interval=3s");
            throughout(stage, |stage, act| unheard(stage, act, Events::Lost).map(|()| stage.replica.link.heal()))
        }),
        case("gone", |stage| throughout(stage, gone)),
        case("recreated", recreated),
        case("dead", dead).slow(),
    ]
}

/// Enters the act, and lets the controller sweep with what it knew before.
fn unheard(stage: &mut Stage<'_>, act: Act, events: Events) -> anyhow::Result<()> {
    stage.replica.link.set(|faults| faults.events = events);
    stage.enter(act)?;
    stage.until("an event to withhold", |stage| Ok(stage.replica.link.get(|faults| faults.withheld > 0)))?;
    stage.sweep()
}

/// An edit is made, undone and made again, and the controller hears of all three afterwards.
fn held(stage: &mut Stage<'_>, act: Act) -> anyhow::Result<()> {
    unheard(stage, act, Events::Held)?;
    if act == Act::Update {
        stage.enter(Act::Create)?;
        stage.enter(act)?;
    }
    stage.replica.link.heal();
    Ok(())
}

/// The controller hears of the act, but not of its own writes until it has done what it can.
fn held_echo(stage: &mut Stage<'_>, act: Act) -> anyhow::Result<()> {
    stage.arm(None, Snare::HoldEvents);
    stage.enter(act)?;
    stage.until_sprung()?;
    stage.sweep()?;
    stage.replica.link.heal();
    Ok(())
}

fn gone(stage: &mut Stage<'_>, act: Act) -> anyhow::Result<()> {
    unheard(stage, act, Events::Lost)?;
    stage.replica.link.set(|faults| faults.compactions += 1);
    stage.replica.link.heal();
    Ok(())
}

fn dead(stage: &mut Stage<'_>) -> anyhow::Result<()> {
    let act = stage.plot.second();
    stage.replica.flags.push("--call-timeout=2s");
    stage.begin(act)?;
    stage.replica.link.set(|faults| faults.era += 1);
    stage.enter(act)?;
    stage.rest()?;
    stage.finish()
}

/// While one replica is frozen, another sees every object deleted and made again. The first then
/// wakes with the old objects, and hears of their deletion while their successors are in use.
fn recreated(stage: &mut Stage<'_>) -> anyhow::Result<()> {
    let act = stage.plot.second();
    stage.begin(act)?;
    stage.rest()?;
    stage.replica.link.set(|faults| faults.events = Events::Held);
    stage.replica.process()?.set_frozen(true)?;

    let understudy = stage.understudy()?;
    let sleeper = std::mem::replace(&mut stage.replica, understudy);
    stage.replica.start()?;
    stage.reach(Act::Delete)?;
    stage.objects()?.iter().try_for_each(|object| stage.venue.api.delete(&path(object)).map(drop))?;
    stage.until("every object to go", |stage| Ok(stage.objects()?.is_empty()))?;
    stage.reach(act)?;
    stage.replica.kill();

    stage.other = Some(std::mem::replace(&mut stage.replica, sleeper));
    stage.replica.process()?.set_frozen(false)?;
    stage.sweep()?;
    // First as far as each watch's first deletion, so that it acts on a past in which they are gone.
    stage.replica.link.set(|faults| faults.events = Events::HeldAfterDeletion);
    stage.sweep()?;
    stage.replica.link.heal();
    stage.rest()?;
    stage.finish()
}
