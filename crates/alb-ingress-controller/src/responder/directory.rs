//! The ConfigMap that tells the responder each class's rules. The key of an entry is the port that serves it.

use std::collections::{BTreeMap, HashSet};

use derive_more::Display;
use hawser_core::{Edit, Key, text};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::routing::{Path, Redirect, Table};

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
    class: String,
    pub rules: Vec<Rule>,
}

/// A rule of the load balancer that leads to the responder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub port: u16,
    pub host: String,
    pub path: Path,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect: Option<Redirect>,
}

impl Rule {
    fn requests(&self) -> (u16, &str, &Path) {
        (self.port, &self.host, &self.path)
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
    pub fn entry_of(&self, class: &str) -> Option<(u16, &Entry)> {
        self.entries.iter().find(|(_, entry)| entry.class == class).map(|(port, entry)| (*port, entry))
    }

    pub fn port_of(&self, class: &str) -> Option<u16> {
        self.entry_of(class).map(|(port, _)| port)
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

/// `wanted` is the class's port and its table. Until the load balancer `is_settled`, the rules that it may still use stay.
pub fn publish(directory: &Directory, class: &str, wanted: Option<(u16, &Table)>, is_settled: bool) -> Option<Publish> {
    let held = directory.entry_of(class);
    let old = held.map_or(&[][..], |(_, entry)| &entry.rules);
    let rules = wanted
        .iter()
        .flat_map(|(_, table)| table.rules())
        .filter(|(_, _, rule)| rule.pool.is_responder && rule.header.is_none());
    let rules = rules.map(|(port, host, rule)| Rule {
        port,
        host: host.to_owned(),
        path: rule.path.clone(),
        redirect: rule.redirect.clone(),
    });
    let mut rules: Vec<Rule> = rules.collect();
    let replaced: HashSet<_> = rules.iter().map(Rule::requests).collect();
    let dropped: Vec<Rule> = old.iter().filter(|rule| !replaced.contains(&rule.requests())).cloned().collect();

    let tell = |verb: &str, Rule { port, host, path, redirect }: &Rule| {
        let answer = redirect.as_ref().map_or_else(|| "503".to_owned(), ToString::to_string);
        text::message(&format!("{verb} {host}:{port}{path}: {answer}"))
    };
    let mut changes: Vec<String> =
        rules.iter().filter(|rule| !old.contains(rule)).map(|rule| tell("set", rule)).collect();
    if is_settled {
        changes.extend(dropped.iter().map(|rule| tell("remove", rule)));
    } else {
        rules.extend(dropped);
    }

    let port = held.map(|(port, _)| port).or(wanted.map(|(port, _)| port)).filter(|_| !changes.is_empty())?;

    let entry = (!rules.is_empty()).then(|| json!(Entry { class: class.to_owned(), rules }).to_string());
    let edit = Edit::Patch {
        version: directory.metadata.resource_version.clone(),
        merge_patch: json!({ "data": { port.to_string(): entry } }),
    };
    Some(Publish { key: Key::of(directory), edit, takes_port: held.is_none(), changes })
}
