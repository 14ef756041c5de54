//! Compares one kind of association with the spec, and cuts the changes into calls.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::jiff::Timestamp;

use crate::share::{
    desired::Desired,
    model::{Association, Associations, Phase},
    principal::is_service,
    step::{Members, Step},
};

/// The most of each kind that RAM takes in one call.
const BATCH: usize = 100;

/// Where each entity stands. Every list is sorted.
#[derive(Debug, Default)]
pub struct Comparison<'a> {
    pub to_add: Vec<String>,
    /// Those in `to_add` that declined or failed before.
    pub again: Vec<String>,
    pub to_remove: Vec<String>,
    /// RAM is working on these.
    pub in_progress: Vec<&'a str>,
    pub invited: Vec<&'a str>,
    /// Rejected, left or let the invitation expire, and were invited again only lately.
    pub declined: Vec<&'a str>,
    pub failed: Vec<(&'a str, &'a Association)>,
    pub unhealthy: Vec<(&'a str, &'a Association)>,
}

/// `is_invited` tells whether an entity's association hangs on an invitation. It gets no
/// association where RAM lists none.
pub fn compare<'a>(
    wanted: &'a BTreeSet<String>,
    live: &'a Associations,
    retried: &BTreeMap<String, Timestamp>,
    is_invited: impl Fn(&str, Option<&Association>) -> bool,
) -> Comparison<'a> {
    let mut found = Comparison::default();
    for entity in wanted {
        let association = live.get(entity);
        let is_invited = is_invited(entity, association);
        let was_retried = retried.contains_key(entity);
        match association.map(|association| (association.phase(), association)) {
            Some((Phase::Associated, _)) => {}
            Some((Phase::Associating, _)) if is_invited => found.invited.push(entity),
            Some((Phase::Associating | Phase::Disassociating, _)) => found.in_progress.push(entity),
            Some((Phase::Unhealthy, association)) => found.unhealthy.push((entity, association)),
            Some((Phase::Failed, association)) if was_retried => found.failed.push((entity, association)),
            Some((Phase::Disassociated, _)) | None if is_invited && was_retried => found.declined.push(entity),
            ended => {
                found.to_add.push(entity.clone());
                if is_invited || matches!(ended, Some((Phase::Failed, _))) {
                    found.again.push(entity.clone());
                }
            }
        }
    }
    for (entity, association) in live.iter().filter(|(entity, _)| !wanted.contains(*entity)) {
        if association.is_present() {
            found.to_remove.push(entity.clone());
        } else if association.phase() == Phase::Disassociating {
            found.in_progress.push(entity);
        }
    }
    found
}

pub fn principals(principals: Vec<String>) -> Members {
    Members { principals, ..Members::default() }
}

pub fn resources(resources: Vec<String>) -> Members {
    Members { resources, ..Members::default() }
}

pub fn sources(sources: Vec<String>) -> Members {
    Members { sources, ..Members::default() }
}

pub fn batches(entities: &[String], kind: fn(Vec<String>) -> Members) -> impl Iterator<Item = Members> {
    entities.chunks(BATCH).map(move |batch| kind(batch.to_vec()))
}

/// The first sources go with the first principals: RAM takes no source without a service
/// principal, and a service principal without its sources would have wider access than was asked.
pub fn grants(new_principals: &[String], new_sources: &[String]) -> Vec<Members> {
    let (mut principals, mut sources) = (batches(new_principals, principals), batches(new_sources, sources));
    let first = match (principals.next(), sources.next()) {
        (Some(principals), Some(Members { sources, .. })) => Some(Members { sources, ..principals }),
        (principals, sources) => principals.or(sources),
    };
    first.into_iter().chain(sources).chain(principals).collect()
}

/// Principals come last, so that they see the share only once it is whole. But RAM takes a service
/// principal only on a share that has no resources yet.
pub fn in_order(
    resources: Vec<Members>,
    grants: Vec<Members>,
    desired: &Desired,
) -> impl Iterator<Item = Members> + use<> {
    let has_services = desired.principals.iter().any(|principal| is_service(principal));
    if has_services { [grants, resources] } else { [resources, grants] }.into_iter().flatten()
}

/// What goes into the create, and the steps for what does not fit.
pub fn for_new_share(desired: &Desired) -> (Members, Vec<Step>) {
    let list = |entities: &BTreeSet<String>| entities.iter().cloned().collect::<Vec<_>>();
    let resources = batches(&list(&desired.resources), resources).collect();
    let mut calls =
        in_order(resources, grants(&list(&desired.principals), &list(&desired.sources)), desired).peekable();

    let mut members = calls.next().unwrap_or_default();
    if let Some(next) = calls.next_if(|next| next.resources.is_empty() != members.resources.is_empty()) {
        members.principals.extend(next.principals);
        members.resources.extend(next.resources);
        members.sources.extend(next.sources);
    }
    (members, calls.map(|members| Step::Associate { members, again: Vec::new() }).collect())
}
