//! Keeps an access token fresh.

use std::time::Duration;

use anyhow::Context;
use k8s_openapi::jiff::Timestamp;
use reqwest::Client;
use serde::Deserialize;
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};

use super::{
    call::{CallError, Operation},
    credentials::{Credentials, Flow},
};
use crate::config::variable;

const RENEW_EARLY_BY: Duration = Duration::from_mins(1);
/// For a token that does not say. A wrong guess costs one refused call.
const ASSUMED_LIFE: Duration = Duration::from_mins(10);
const LONGEST_LIFE: Duration = Duration::from_hours(24);

pub struct Tokens {
    http: Client,
    flow: Flow,
    /// Held during an exchange, so that only one is in flight.
    held: Mutex<Option<Token>>,
}

struct Token {
    value: String,
    renew_at: Instant,
    expires_at: Instant,
}

#[derive(Deserialize)]
struct Reply {
    access_token: String,
    expires_in: Option<u64>,
}

impl Tokens {
    pub fn new(http: Client, flow: Flow) -> Self {
        Self { http, flow, held: Mutex::default() }
    }

    #[cfg(test)]
    pub fn holding(http: Client, value: &str) -> Self {
        let end = Instant::now() + LONGEST_LIFE;
        let token = Token { value: value.to_owned(), renew_at: end, expires_at: end };
        Self { http, flow: Flow::StaticToken, held: Mutex::new(Some(token)) }
    }

    /// A token other than the one that was `refused`, if there is one to be had.
    pub async fn current(&self, refused: Option<&str>) -> Result<String, CallError> {
        let mut held = self.held.lock().await;
        held.take_if(|token| Some(token.value.as_str()) == refused);
        let usable_until = |held: &Option<Token>, end: fn(&Token) -> Instant| {
            held.as_ref().filter(|token| Instant::now() < end(token)).map(|token| token.value.clone())
        };
        if let Some(value) = usable_until(&held, |token| token.renew_at) {
            return Ok(value);
        }
        match self.obtain().await {
            Ok(token) => Ok(held.insert(token).value.clone()),
            // Renewing early is worth something only if the old token may be used meanwhile.
            Err(error) => usable_until(&held, |token| token.expires_at).ok_or(error),
        }
    }

    async fn obtain(&self) -> Result<Token, CallError> {
        let credentials =
            Credentials::read(self.flow, &variable).and_then(|found| found.context("the credentials are gone"));
        let asked_at = Instant::now();
        let (value, life) = match credentials.map_err(|error| CallError::no_credentials(&error))? {
            Credentials::Token(value) => (value, LONGEST_LIFE),
            Credentials::Grant { endpoint, form, .. } => {
                let reply: Reply = Operation::TOKEN.call(self.http.post(endpoint).form(&form)).await?;
                let life = reply.life(Timestamp::now());
                (reply.access_token, life)
            }
        };
        Ok(Token { value, renew_at: asked_at + until_renewal(life), expires_at: asked_at + life })
    }
}

impl Reply {
    fn life(&self, now: Timestamp) -> Duration {
        let by_claim =
            || u64::try_from(claims(&self.access_token)?.get("exp")?.as_i64()?.checked_sub(now.as_second())?).ok();
        let seconds = self.expires_in.filter(|seconds| *seconds > 0).or_else(by_claim);
        seconds.map_or(ASSUMED_LIFE, Duration::from_secs).min(LONGEST_LIFE)
    }
}

fn until_renewal(life: Duration) -> Duration {
    life.saturating_sub(RENEW_EARLY_BY).max(life / 2)
}

/// Unverified: they only tell us what the issuer will make of the token.
pub(super) fn claims(jwt: &str) -> Option<Value> {
    jsonwebtoken::dangerous::insecure_decode(jwt).ok().map(|token| token.claims)
}

#[cfg(test)]
mod tests {
    use properties::{damaged, for_all, matching};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_token_is_renewed_a_minute_early_or_halfway() {
        // {"alg":"RS512"}.{"exp":1000}
        let jwt = "eyJhbGciOiJSUzUxMiJ9.eyJleHAiOjEwMDB9.c2ln";
        for (token, expires_in, seconds) in [
            (jwt, Some(3600), 3540),
            (jwt, Some(60), 30),
            (jwt, None, 840),
            ("opaque", None, 540),
            (jwt, Some(u64::MAX), 86340),
        ] {
            let life = Reply { access_token: token.to_owned(), expires_in }.life(Timestamp::from_second(100).unwrap());
            assert_eq!(until_renewal(life).as_secs(), seconds, "{token} {expires_in:?}");
        }
    }

    #[test]
    fn whatever_a_token_says_its_life_is_at_most_a_day() {
        let jwt = matching(r"eyJhbGciOiJSUzUxMiJ9\.(eyJleHAiOjEwMDB9|eyJleHAiOjkyMjMzNzIwMzY4NTQ3NzU4MDd9)\.c2ln");
        for_all((prop_oneof![jwt.clone(), damaged(jwt)], any::<Option<u64>>()), |(access_token, expires_in)| {
            let life = Reply { access_token, expires_in }.life(Timestamp::UNIX_EPOCH);
            assert!(until_renewal(life) <= life && life <= LONGEST_LIFE, "{life:?}");
        });
    }
}
