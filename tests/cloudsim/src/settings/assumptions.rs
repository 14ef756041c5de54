//! `/_sim/assumptions`: each guess about a provider, set the other way.

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Settings;

/// By service, as the call log names it. Every switch is in it, and the guesses that are not a yes or no.
pub fn reversed() -> Value {
    let usual = Settings::default();
    let ram = json!({
        "deletedShareError": "UnknownResourceException",
        "refuseDisassociating": "untilAnswered",
        "deletedShareListedSeconds": 0,
        "maxPrincipalsPerCall": 1,
        "omitsOptionalFieldsFor": "aws-sdk",
    });
    let accelerator = json!({
        "portOverrideError": "InvalidPortRangeException",
        "dualStackConversion": "failsLate",
        "taggingLingerSeconds": 0,
        "omitsOptionalFieldsFor": "aws-sdk",
    });
    json!({
        "ram": flipped(&usual.aws, ram),
        "globalaccelerator": flipped(&usual.aga, accelerator),
        "arc-zonal-shift": flipped(&usual.zonal_shift, json!({ "impairedZones": ["use1-az4"] })),
        "alb": flipped(&usual.stackit, json!({ "missingUpdateStatus": 400 })),
    })
}

fn flipped(usual: &impl Serialize, others: Value) -> Map<String, Value> {
    let fields = |object| if let Value::Object(fields) = object { fields } else { Map::new() };
    let switches = fields(json!(usual)).into_iter().filter_map(|(name, value)| Some((name, json!(!value.as_bool()?))));
    switches.chain(fields(others)).collect()
}
