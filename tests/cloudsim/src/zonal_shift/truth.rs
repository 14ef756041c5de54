//! ARC's part of `/_sim/truth`.

use serde_json::{Value, json};

use super::{ZonalShift, state::Resource};
use crate::world::{Millis, epoch_seconds};

impl ZonalShift {
    pub fn resources(&self, now: Millis) -> Vec<Value> {
        self.state.latest().resources.values().map(|resource| describe(resource, now)).collect()
    }
}

fn describe(resource: &Resource, now: Millis) -> Value {
    let shifts = resource.active(now).map(|shift| {
        let left = shift.expires.map(|expires| epoch_seconds(expires - now));
        json!({ "id": shift.id, "awayFrom": shift.away_from, "comment": shift.comment, "secondsLeft": left })
    });
    json!({
        "arn": resource.arn,
        "shifts": shifts.collect::<Vec<_>>(),
        "practice": resource.configuration,
        "autoshift": resource.allows_autoshift,
    })
}
