//! As much of IAM as shows that a policy has every action that a client needs. Resources and conditions are not judged.

mod dependencies;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    settings::Settings,
    wire::{Caller, Error, Invocation},
    world::World,
};

#[derive(Default, Serialize)]
pub struct Iam {
    #[serde(skip)]
    by_account: HashMap<String, Attachment>,
    used: BTreeSet<String>,
    denied: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    account: String,
    /// Part of the `User-Agent` of those whom it binds. An account has one key, which a test's own calls use too.
    agent: String,
    documents: Vec<Value>,
}

pub fn attach(world: &mut World, attachment: Attachment) -> Result<(), String> {
    let is_supported = |statement: &Value| {
        statement.get("Effect").is_some_and(|effect| effect == "Allow") && statement.get("Action").is_some()
    };
    if !attachment.statements().all(is_supported) {
        return Err("only statements that allow an Action are simulated".to_owned());
    }
    world.iam.by_account.insert(attachment.account.clone(), attachment);
    Ok(())
}

impl Attachment {
    fn statements(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().flat_map(|document| one_or_many(document.get("Statement")))
    }

    fn allows(&self, action: &str) -> bool {
        let mut patterns =
            self.statements().flat_map(|statement| one_or_many(statement.get("Action"))).filter_map(Value::as_str);
        patterns.any(|pattern| pattern.strip_suffix('*').map_or(pattern == action, |start| action.starts_with(start)))
    }
}

fn one_or_many(value: Option<&Value>) -> &[Value] {
    value.map_or(&[], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

impl Iam {
    pub fn authorise(&mut self, caller: &Caller, call: &Invocation, settings: &Settings) -> Result<(), Error> {
        let attachment =
            self.by_account.get(&caller.account).filter(|attachment| caller.agent.contains(&attachment.agent));
        let Some(attachment) = attachment.filter(|_| call.operation != "GetCallerIdentity") else { return Ok(()) };
        let action = format!("{}:{}", if call.service == "tagging" { "tag" } else { call.service }, call.operation);
        for action in dependencies::of(call, settings).into_iter().map(str::to_owned).chain([action]) {
            if !attachment.allows(&action) {
                let message = format!("not authorized to perform: {action} because no identity-based policy allows it");
                self.denied.insert(action);
                return Err(call.codes.error(call.codes.code_of(403), message));
            }
            self.used.insert(action);
        }
        Ok(())
    }
}
