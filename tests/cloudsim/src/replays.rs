//! Idempotency tokens, and the calls that first used them.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    settings::Settings,
    wire::Caller,
    world::{Millis, SECOND},
};

/// A token counts within one account, region and operation.
#[derive(PartialEq, Eq, Hash)]
pub struct Token([String; 4]);

impl Token {
    pub fn new(caller: &Caller, operation: &str, token: &str) -> Self {
        Self([&caller.account, &caller.region, operation, token].map(str::to_owned))
    }
}

pub struct Replay {
    pub at: Millis,
    pub input: Value,
    pub output: Value,
}

#[derive(Default)]
pub struct Replays(HashMap<Token, Replay>);

impl Replays {
    pub fn find(&self, token: &Token, settings: &Settings, now: Millis) -> Option<&Replay> {
        let lifetime = Millis::from(settings.aws.token_lifetime_seconds) * SECOND;
        self.0.get(token).filter(|replay| now < replay.at + lifetime)
    }

    pub fn keep(&mut self, token: Token, replay: Replay) {
        self.0.insert(token, replay);
    }
}
