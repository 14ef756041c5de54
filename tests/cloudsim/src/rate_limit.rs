//! `callsPerSecond`: a token bucket for each service and account, which holds one second's worth.

use std::{collections::HashMap, time::Instant};

use crate::{
    settings::Settings,
    wire::{Error, Invocation},
};

const TOO_MANY_REQUESTS: u16 = 429;

/// The tokens that each bucket held, and when.
#[derive(Default)]
pub struct RateLimit(HashMap<(&'static str, String), (f64, Instant)>);

impl RateLimit {
    /// Why the call is turned away, if it is. Only one that is let through takes a token.
    pub fn refusal(&mut self, call: &Invocation, account: &str, settings: &Settings) -> Option<Error> {
        let (rate, now) = (f64::from(settings.calls_per_second?), Instant::now());
        let (tokens, counted) = self.0.entry((call.service, account.to_owned())).or_insert((rate, now));
        *tokens = rate.min(*tokens + rate * (now - std::mem::replace(counted, now)).as_secs_f64());
        if *tokens >= 1.0 {
            *tokens -= 1.0;
            return None;
        }
        let code = call.codes.code_of(TOO_MANY_REQUESTS);
        Some(Error { status: call.codes.status_on_wire(code, settings), ..call.codes.error(code, "Rate exceeded") })
    }
}
