//! Watches that lag, skip, expire and fall silent.

use super::{Case, Class, throughout};
use harness::manifests::path;

use crate::{
    link::{Events, Snare},
    scenario::{Phase, ScenarioSpec},
    test_run::TestRun,
};

pub fn cases(scenario_spec: &'static ScenarioSpec) -> [Case; 6] {
    let case =
        |name, script: fn(&mut TestRun<'_>) -> anyhow::Result<()>| Case::new(scenario_spec, Class::Watch, name, script);
    [
        case("held", |test| throughout(test, held)),
        case("held-echo", |test| throughout(test, held_echo)),
        case("lost", |test| {
            test.replica.flags.push("--relist-interval=3s");
            throughout(test, |test, phase| unheard(test, phase, Events::Lost).map(|()| test.replica.link.heal()))
        }),
        case("gone", |test| throughout(test, gone)),
        case("recreated", recreated),
        case("dead", dead).slow(),
    ]
}

/// Enters the phase, and lets the controller resync with what it knew before.
fn unheard(test: &mut TestRun<'_>, phase: Phase, events: Events) -> anyhow::Result<()> {
    test.replica.link.set(|faults| faults.events = events);
    test.enter(phase)?;
    test.until("an event to withhold", |test| Ok(test.replica.link.get(|faults| faults.withheld > 0)))?;
    test.resync()
}

/// An edit is made, undone and made again, and the controller hears of all three afterwards.
fn held(test: &mut TestRun<'_>, phase: Phase) -> anyhow::Result<()> {
    unheard(test, phase, Events::Held)?;
    if phase == Phase::Update {
        test.enter(Phase::Create)?;
        test.enter(phase)?;
    }
    test.replica.link.heal();
    Ok(())
}

/// The controller hears of the phase, but not of its own writes until it has done what it can.
fn held_echo(test: &mut TestRun<'_>, phase: Phase) -> anyhow::Result<()> {
    test.arm(None, Snare::HoldEvents);
    test.enter(phase)?;
    test.until_sprung()?;
    test.resync()?;
    test.replica.link.heal();
    Ok(())
}

fn gone(test: &mut TestRun<'_>, phase: Phase) -> anyhow::Result<()> {
    unheard(test, phase, Events::Lost)?;
    test.replica.link.set(|faults| faults.compactions += 1);
    test.replica.link.heal();
    Ok(())
}

fn dead(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    test.replica.flags.push("--call-timeout=2s");
    test.begin(phase)?;
    test.replica.link.set(|faults| faults.era += 1);
    test.enter(phase)?;
    test.rest()?;
    test.finish()
}

/// While one replica is frozen, another sees every object deleted and made again. The first then
/// wakes with the old objects, and hears of their deletion while their successors are in use.
fn recreated(test: &mut TestRun<'_>) -> anyhow::Result<()> {
    let phase = test.scenario_spec.second();
    test.begin(phase)?;
    test.rest()?;
    test.replica.link.set(|faults| faults.events = Events::Held);
    test.replica.process()?.set_frozen(true)?;

    let standby = test.standby()?;
    let sleeper = std::mem::replace(&mut test.replica, standby);
    test.replica.start()?;
    test.reach(Phase::Delete)?;
    test.objects()?.iter().try_for_each(|object| test.clients.api.delete(&path(object)).map(drop))?;
    test.until("every object to go", |test| Ok(test.objects()?.is_empty()))?;
    test.reach(phase)?;
    test.replica.kill();

    test.other = Some(std::mem::replace(&mut test.replica, sleeper));
    test.replica.process()?.set_frozen(false)?;
    test.resync()?;
    // First as far as each watch's first deletion, so that it acts on a past in which they are gone.
    test.replica.link.set(|faults| faults.events = Events::HeldAfterDeletion);
    test.resync()?;
    test.replica.link.heal();
    test.rest()?;
    test.finish()
}
