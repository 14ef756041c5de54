//! The token endpoints, and the check of what they hand out.

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, get_current_timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Reply,
    errors::{invalid, with_status},
    key::Key,
};
use crate::{
    wire::{Caller, Error, Invocation},
    world::{Millis, SECOND, World},
};

pub const KEY_FLOW: &str = "/token";
const WORKLOAD_IDENTITY: &str = "/oauth/v2/token";
pub const PATHS: [&str; 2] = [KEY_FLOW, WORKLOAD_IDENTITY];

const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const WORKLOAD_JWT: &str = "urn:schwarz:params:oauth:client-assertion-type:workload-jwt";
const REFRESH_TOKEN_SECONDS: u32 = 24 * 3600;

pub struct Issuer {
    /// Made when it is first asked for, since that is slow.
    pub key: Option<Key>,
    secret: String,
}

impl Default for Issuer {
    fn default() -> Self {
        Self { key: None, secret: Uuid::new_v4().to_string() }
    }
}

#[derive(Serialize, Deserialize)]
struct Claims {
    jti: String,
    /// By the real clock, for the caller to plan its renewal.
    exp: u64,
    /// By the simulator's clock. This is the one that counts.
    deadline: Millis,
    is_refresh: bool,
    /// The key that it came from.
    kid: Option<String>,
}

impl Issuer {
    pub fn static_token(&self) -> Result<String, Error> {
        let (jti, exp) = ("static".to_owned(), u32::MAX.into());
        self.sign(&Claims { jti, exp, deadline: Millis::MAX, is_refresh: false, kid: None })
    }

    pub fn authenticate(&self, authorization: Option<&str>, now: Millis) -> Result<(), Error> {
        let token = authorization.and_then(|value| value.strip_prefix("Bearer "));
        let claims = token.and_then(|token| self.read(token, now)).filter(|claims| !claims.is_refresh);
        claims.map(drop).ok_or_else(|| with_status(401, "the bearer token is missing, invalid or expired"))
    }

    fn sign(&self, claims: &Claims) -> Result<String, Error> {
        EncodingKey::from_secret(self.secret.as_bytes())
            .and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &key))
            .map_err(|error| with_status(500, error.to_string()))
    }

    fn read(&self, token: &str, now: Millis) -> Option<Claims> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.validate_exp = false;
        let key = DecodingKey::from_secret(self.secret.as_bytes()).ok()?;
        let claims: Claims = jsonwebtoken::decode(token, &key, &validation).ok()?.claims;
        (now < claims.deadline).then_some(claims)
    }

    fn key(&self, kid: &str) -> Result<&Key, Error> {
        self.key
            .as_ref()
            .filter(|key| key.id == kid)
            .ok_or_else(|| invalid(format!("Key with kid {kid} was not found")))
    }
}

pub fn exchange(world: &mut World, _: &Caller, call: &Invocation) -> Reply {
    let (now, issuer) = (world.now(), &world.stackit.issuer);
    let is_form = |kind: &str| kind.starts_with("application/x-www-form-urlencoded");
    let rest = call.rest.as_ref().filter(|rest| rest.header("content-type").is_some_and(is_form));
    let rest = rest.ok_or_else(|| with_status(415, "the body must be application/x-www-form-urlencoded"))?;

    let kid = match (rest.uri.path(), call.input.get("grant_type").and_then(Value::as_str)) {
        (KEY_FLOW, Some(JWT_BEARER)) => {
            let [assertion] = fields(&call.input, ["assertion"])?;
            let kid = jsonwebtoken::decode_header(assertion).ok().and_then(|header| header.kid);
            let kid = kid.ok_or_else(|| invalid("assertion: not a JWT with a kid"))?;
            issuer.key(&kid)?.verify(assertion).map_err(invalid)?;
            Some(kid)
        }
        (KEY_FLOW, Some("refresh_token")) => {
            let [token] = fields(&call.input, ["refresh_token"])?;
            let claims = issuer.read(token, now).filter(|claims| claims.is_refresh);
            let kid = claims.ok_or_else(|| invalid("refresh_token: invalid or expired"))?.kid;
            kid.as_deref().map(|kid| issuer.key(kid)).transpose()?;
            kid
        }
        (WORKLOAD_IDENTITY, Some("client_credentials")) => verify_workload(&call.input).map(|()| None)?,
        _ => return Err(invalid("grant_type: not supported by this endpoint")),
    };

    let token = |seconds: u32, is_refresh| {
        let (exp, deadline) = (get_current_timestamp() + u64::from(seconds), now + Millis::from(seconds) * SECOND);
        issuer.sign(&Claims { jti: Uuid::new_v4().to_string(), exp, deadline, is_refresh, kid: kid.clone() })
    };
    let seconds = world.settings.stackit.access_token_seconds;
    Ok(json!({
        "access_token": token(seconds, false)?,
        "refresh_token": token(REFRESH_TOKEN_SECONDS, true)?,
        "expires_in": seconds,
        "token_type": "Bearer",
        "scope": "",
    }))
}

/// Any cluster is trusted, so the signature is not checked.
fn verify_workload(form: &Value) -> Result<(), Error> {
    let [kind, assertion, _] = fields(form, ["client_assertion_type", "client_assertion", "client_id"])?;
    if kind != WORKLOAD_JWT {
        return Err(invalid(format!("client_assertion_type: must be {WORKLOAD_JWT}")));
    }
    let token = jsonwebtoken::dangerous::insecure_decode::<Value>(assertion);
    let claims = token.map_err(|_| invalid("client_assertion: not a JWT"))?.claims;
    if claims.get("exp").is_some_and(|exp| exp.as_u64().is_none_or(|exp| exp <= get_current_timestamp())) {
        return Err(invalid("client_assertion: expired"));
    }
    Ok(())
}

/// The form must have these beside `grant_type`, and no others.
fn fields<'a, const N: usize>(form: &'a Value, names: [&str; N]) -> Result<[&'a str; N], Error> {
    let values = names.map(|name| form.get(name).and_then(Value::as_str).unwrap_or_default());
    if values.contains(&"") || form.as_object().is_none_or(|form| form.len() != N + 1) {
        return Err(invalid(format!("this grant takes exactly: grant_type, {}", names.join(", "))));
    }
    Ok(values)
}
