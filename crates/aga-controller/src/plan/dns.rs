//! The `DNSEndpoint` from which external-dns publishes the accelerator's names.

use std::collections::BTreeSet;

use hawser_core::{Child, Problem};
use serde_json::{Value, json};

use crate::{
    model::{Accelerator, Observed},
    step::Step,
};

fn child(observed: &Observed) -> Option<&Child> {
    observed.dns.as_ref()?.as_ref().ok()
}

fn records(child: &Child) -> impl Iterator<Item = &Value> {
    child.content().and_then(|spec| spec.get("endpoints")?.as_array()).into_iter().flatten()
}

fn withdrawn(child: &Child, kept: &BTreeSet<String>) -> Vec<String> {
    let names = records(child).filter_map(|record| record.get("dnsName")?.as_str());
    names
        .filter(|name| !kept.contains(*name))
        .map(|name| format!("withdraw {}", hawser_core::text::message(name)))
        .collect()
}

pub fn is_published(observed: &Observed) -> bool {
    child(observed).and_then(Child::content).is_some()
}

/// The step that makes it say this, if one is due.
pub fn publication(
    observed: &Observed,
    hostnames: &BTreeSet<String>,
    accelerator: &Accelerator,
) -> Result<Option<Step>, Problem> {
    let Some(child) = observed.dns.as_ref().filter(|_| !hostnames.is_empty()) else { return Ok(withdrawal(observed)) };
    // The names of an accelerator that is retained must go on leading to it.
    let child = &child.clone()?.without_owner();
    let target = accelerator.dual_stack_dns_name.as_ref().or(accelerator.dns_name.as_ref());
    let record = |name: &String| json!({ "dnsName": name, "recordType": "CNAME", "targets": [target] });
    let edit = child.set("spec.dns", &json!({ "endpoints": hostnames.iter().map(record).collect::<Value>() }))?;
    let new = hostnames
        .iter()
        .filter(|name| !records(child).any(|live| *live == record(name)))
        .map(|name| format!("publish {name}"));
    let withdrawn = withdrawn(child, hostnames);
    Ok(edit.map(|edit| Step::Dns { edit, details: new.chain(withdrawn.clone()).collect(), withdrawn }))
}

pub fn withdrawal(observed: &Observed) -> Option<Step> {
    let (child, edit) = child(observed).and_then(|child| Some((child, child.delete()?)))?;
    let withdrawn = withdrawn(child, &BTreeSet::new());
    Some(Step::Dns { edit, details: withdrawn.clone(), withdrawn })
}
