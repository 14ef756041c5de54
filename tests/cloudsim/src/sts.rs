//! STS, on the query protocol. Any role may be assumed.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::{
    codes,
    protocol::query,
    wire::{self, Caller, Error, Invocation},
    world::World,
};

const SERVICE: &str = "sts";
const NAMESPACE: &str = "https://sts.amazonaws.com/doc/2011-06-15/";
const OPERATIONS: [&str; 3] = ["GetCallerIdentity", "AssumeRole", "AssumeRoleWithWebIdentity"];

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    OPERATIONS.into_iter().map(|name| (SERVICE, name))
}

pub fn recognise(input: &Value) -> Option<Invocation> {
    let operation = OPERATIONS.into_iter().find(|name| query::text(input, "Action") == Some(name))?;
    Some(Invocation {
        service: SERVICE,
        operation,
        is_write: false,
        success_status: 200,
        input: input.clone(),
        rest: None,
        codes: &codes::RAM,
        execute,
        render: |call, reply| query::render(NAMESPACE, call.operation, reply),
    })
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Result<Value, Error> {
    let account = &caller.account;
    if call.operation == "GetCallerIdentity" {
        let arn = caller
            .role
            .as_deref()
            .map_or_else(|| format!("arn:aws:iam::{account}:user/cloudsim"), |role| session_arn(role, "session"));
        return Ok(json!({ "Account": account, "Arn": arn, "UserId": "AIDACLOUDSIM" }));
    }
    let field = |name| query::text(&call.input, name);
    let invalid = |message: &str| Error::bad_request("ValidationError", message);
    let role = field("RoleArn").unwrap_or_default();
    let account = role.split(':').nth(4).filter(|account| wire::is_account(account) && role.contains(":role/"));
    let account = account.ok_or_else(|| invalid("RoleArn is not the ARN of a role"))?;
    let session = field("RoleSessionName").ok_or_else(|| invalid("RoleSessionName is missing"))?;
    let (switches, region) = (&world.settings.aws, &caller.region);
    let refuse = |code, message| Err(Error { status: 403, ..Error::bad_request(code, message) });
    if switches.sts_disabled_regions.contains(region) {
        return refuse("RegionDisabledException", format!("STS is not activated in {region} for account {account}."));
    }
    if switches.required_external_id.as_deref().is_some_and(|required| field("ExternalId") != Some(required)) {
        return refuse("AccessDenied", format!("not authorized to perform: sts:AssumeRole on resource: {role}"));
    }
    let seconds: Option<u64> = field("DurationSeconds").map_or(Some(3600), |seconds| seconds.parse().ok());
    let seconds = seconds
        .filter(|seconds| (900..=43_200).contains(seconds))
        .ok_or_else(|| invalid("DurationSeconds is out of range"))?
        .min(switches.max_session_seconds);
    // By the real clock, since it is the caller who checks it.
    let expiration = humantime::format_rfc3339_seconds(SystemTime::now() + Duration::from_secs(seconds)).to_string();
    Ok(json!({
        "AssumedRoleUser": { "Arn": session_arn(role, session), "AssumedRoleId": format!("AROACLOUDSIM:{session}") },
        "Credentials": { "AccessKeyId": account, "SecretAccessKey": "cloudsim", "SessionToken": role, "Expiration": expiration },
    }))
}

fn session_arn(role: &str, session: &str) -> String {
    format!("{}/{session}", role.replacen(":iam:", ":sts:", 1).replacen(":role/", ":assumed-role/", 1))
}
