//! What tests do to an accelerator that the API would refuse.

use serde::Deserialize;

use crate::{tags::Tags, world::World};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tagging {
    arn: String,
    tags: Tags,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Deletion {
    arn: String,
}

/// Any tags, those that AWS reserves included.
pub fn tag(world: &mut World, Tagging { arn, tags: added }: Tagging) -> Result<(), String> {
    let now = world.now();
    let accelerator = world.aga.state.write(&world.settings, now).accelerators.get_mut(&arn);
    let history = &mut accelerator.ok_or_else(|| unknown(&arn))?.tags;
    history.set(history.latest().into_iter().chain(added).collect(), now);
    Ok(())
}

/// At once, with all that is in it.
pub fn delete(world: &mut World, Deletion { arn }: Deletion) -> Result<(), String> {
    let now = world.now();
    if world.aga.state.write(&world.settings, now).delete(&arn, now) { Ok(()) } else { Err(unknown(&arn)) }
}

fn unknown(arn: &str) -> String {
    format!("arn: there is no accelerator {arn}")
}
