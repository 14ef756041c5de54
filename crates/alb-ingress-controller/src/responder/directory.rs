//! The ConfigMap that tells the responder each load balancer's rules. The key of an entry is the port that serves it.

use std::collections::{BTreeMap, HashSet};

use derive_more::Display;
use hawser_core::{Edit, Key, text};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    owner::Owner,
    routing::{Conditions, Path, Redirect, Table},
};

/// The ConfigMap holds 1 MiB for all load balancers, and any tenant may have a Gateway.
const GATEWAY_BYTES: usize = 48 << 10;

#[derive(Clone, Debug, kube::Resource, Serialize, Deserialize)]
#[resource(inherit = ConfigMap)]
#[serde(from = "ConfigMap")]
pub struct Directory {
    pub metadata: ObjectMeta,
    /// One that cannot be read counts as free, and is written anew by the class that takes it.
    pub entries: BTreeMap<u16, Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    class: Owner,
    /// Of those on one port and host, the first to match wins.
    pub rules: Vec<Rule>,
}

/// A rule of the load balancer that leads to the responder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub port: u16,
    pub host: String,
    pub path: Path,
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub when: Conditions,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect: Option<Redirect>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_invalid: bool,
}

impl Rule {
    fn requests(&self) -> (u16, &str, &Path, &Conditions) {
        (self.port, &self.host, &self.path, &self.when)
    }

    fn hides(&self, later: &Self) -> bool {
        (self.port, &self.host) == (later.port, &later.host)
            && self.path.hides(&later.path)
            && self.when.follow_from(&later.when)
    }
}

impl From<ConfigMap> for Directory {
    fn from(ConfigMap { metadata, data, .. }: ConfigMap) -> Self {
        let entries = data.iter().flatten();
        let entries = entries.filter_map(|(port, entry)| port.parse().ok().zip(serde_json::from_str(entry).ok()));
        let ObjectMeta { namespace, name, uid, resource_version, .. } = metadata;
        Self {
            metadata: ObjectMeta { namespace, name, uid, resource_version, ..ObjectMeta::default() },
            entries: entries.collect(),
        }
    }
}

impl Directory {
    pub fn entry_of(&self, owner: &Owner) -> Option<(u16, &Entry)> {
        self.entries.iter().find(|(_, entry)| entry.class == *owner).map(|(port, entry)| (*port, entry))
    }

    pub fn port_of(&self, owner: &Owner) -> Option<u16> {
        self.entry_of(owner).map(|(port, _)| port)
    }

    pub fn is_free(&self, port: u16) -> bool {
        !self.entries.contains_key(&port)
    }
}

#[derive(Debug, Display)]
#[display("update the responder's rules in ConfigMap {key}")]
pub struct Publish {
    pub key: Key,
    pub edit: Edit,
    pub takes_port: bool,
    pub changes: Vec<String>,
}

/// The rules that lead to the responder, and how many more there are than it has room for.
fn rules_of(owner: &Owner, table: &Table) -> (Vec<Rule>, usize) {
    let rules = table.rules().filter(|(_, _, rule)| rule.pool.is_responder).map(|(port, host, rule)| Rule {
        port,
        host: host.to_owned(),
        path: rule.path.clone(),
        when: rule.when.clone(),
        redirect: rule.redirect.clone(),
        is_invalid: rule.is_invalid,
    });
    let (mut rules, mut bytes) = (rules.collect::<Vec<_>>(), 0);
    let fits = |rule: &&Rule| {
        bytes += json!(rule).to_string().len();
        bytes <= GATEWAY_BYTES
    };
    let kept = if owner.is_gateway() { rules.iter().take_while(fits).count() } else { rules.len() };
    let omitted = rules.drain(kept..).count();
    (rules, omitted)
}

pub fn overflow(owner: &Owner, table: &Table) -> Option<String> {
    let omitted = Some(rules_of(owner, table).1).filter(|omitted| *omitted > 0)?;
    let fault = format!("the responder holds {} KiB of rules for a Gateway", GATEWAY_BYTES >> 10);
    Some(format!("{fault}, so {} answer 503 in place of a redirect or 500; remove some", text::count(omitted, "rule")))
}

/// `wanted` is the owner's port and its table. Until the load balancer `is_settled`, the rules that it may still use stay.
pub fn publish(
    directory: &Directory,
    owner: &Owner,
    wanted: Option<(u16, &Table)>,
    is_settled: bool,
) -> Option<Publish> {
    let held = directory.entry_of(owner);
    let old = held.map_or(&[][..], |(_, entry)| &entry.rules);
    let mut rules = wanted.map(|(_, table)| rules_of(owner, table).0).unwrap_or_default();
    let replaced: HashSet<_> = rules.iter().map(Rule::requests).collect();
    let dropped: Vec<Rule> = old.iter().filter(|rule| !replaced.contains(&rule.requests())).cloned().collect();

    let tell = |verb: &str, Rule { port, host, path, when, redirect, is_invalid }: &Rule| {
        let answer =
            redirect.as_ref().map_or_else(|| if *is_invalid { "500" } else { "503" }.to_owned(), ToString::to_string);
        text::message(&format!("{verb} {host}:{port}{path}{when}: {answer}"))
    };
    let mut changes: Vec<String> =
        rules.iter().filter(|rule| !old.contains(rule)).map(|rule| tell("set", rule)).collect();
    if is_settled {
        changes.extend(dropped.iter().map(|rule| tell("remove", rule)));
    } else {
        for rule in dropped {
            rules.insert(rules.iter().position(|new| new.hides(&rule)).unwrap_or(rules.len()), rule);
        }
    }
    if changes.is_empty() && is_settled && rules != old {
        changes.push("put them in another order".to_owned());
    }

    let port = held.map(|(port, _)| port).or(wanted.map(|(port, _)| port)).filter(|_| !changes.is_empty())?;

    let entry = (!rules.is_empty()).then(|| json!(Entry { class: owner.clone(), rules }).to_string());
    let edit = Edit::Patch {
        version: directory.metadata.resource_version.clone(),
        merge_patch: json!({ "data": { port.to_string(): entry } }),
    };
    Some(Publish { key: Key::of(directory), edit, takes_port: held.is_none(), changes })
}
