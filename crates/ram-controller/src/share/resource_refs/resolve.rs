//! Decides which resources are shared for a share's references. One is unshared only on proof.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{
    Cause, Problem,
    aws::{AccountId, Arn, Region},
    tags::Tags,
    text,
};

use super::{Reading, Refs};
use crate::api::ResourceRefStatus;

/// The ARN that is shared for each object, until it has left the share.
pub type Remembered = BTreeMap<String, String>;

/// In an object's place, before an ARN that stays although no object is known to stand for it.
const UNCLAIMED: &str = "?";

pub struct Evidence<'a> {
    pub account: &'a AccountId,
    pub region: &'a Region,
    /// None until the references have been read once.
    pub remembered: Option<&'a Remembered>,
    /// By ARN, the tags of the services that [`Refs::unconfirmed`] names.
    pub service_tags: &'a Result<BTreeMap<String, Tags>, Problem>,
    /// What is in the share, and not in `spec.resourceARNs`.
    pub undeclared: BTreeSet<String>,
    /// The share was restored a short while ago, so the objects may still be on their way.
    pub is_restoring: bool,
}

#[derive(Default)]
pub struct Resolved {
    pub arns: BTreeSet<String>,
    pub remembered: Option<Remembered>,
    pub statuses: Vec<ResourceRefStatus>,
    pub problem: Option<Problem>,
    /// Lines for `plan`.
    pub notes: Vec<String>,
}

impl Refs {
    /// The routes' services that have not been shared for them before.
    pub fn unconfirmed(&self, remembered: Option<&Remembered>) -> Vec<String> {
        let new = |(object, reading): (&String, &Reading)| match reading {
            Reading::Arn { arn, route: Some(_), .. } if remembered.and_then(|known| known.get(object)) != Some(arn) => {
                Some(arn.clone())
            }
            _ => None,
        };
        self.objects.iter().filter_map(new).collect()
    }
}

pub fn resolve(refs: &Refs, evidence: &Evidence<'_>) -> Resolved {
    let (mut shared, mut faults, mut statuses) = (Remembered::new(), refs.unlisted.clone(), Vec::new());
    let earlier = || evidence.remembered.into_iter().flatten();
    for (object, arn) in earlier().filter(|(object, _)| refs.unknown.iter().any(|kind| object.starts_with(kind))) {
        shared.insert(object.clone(), arn.clone());
        statuses.push(ResourceRefStatus {
            object: object.clone(),
            arn: Some(arn.clone()),
            message: Some("cannot be listed".to_owned()),
        });
    }
    // Some object has yet to say which resource it stands for.
    let mut is_awaited = refs.unknown.iter().any(|kind| earlier().all(|(object, _)| !object.starts_with(kind)));
    for (object, reading) in &refs.objects {
        let before = evidence.remembered.and_then(|known| known.get(object));
        let (arn, fault) = match (reading, evidence.admit(reading, before)) {
            (_, Ok(arn)) => (Some(arn), None),
            (Reading::Missing | Reading::Leaving(_), Err(fault)) => (None, Some(fault)),
            (_, Err(fault)) => {
                is_awaited |= before.is_none();
                (before, Some(fault))
            }
        };
        shared.extend(arn.map(|arn| (object.clone(), arn.clone())));
        faults.extend(
            fault.iter().filter(|_| !matches!(reading, Reading::Leaving(_))).map(|fault| format!("{object} {fault}")),
        );
        statuses.push(ResourceRefStatus {
            object: object.clone(),
            arn: arn.cloned(),
            message: fault.as_deref().map(text::message),
        });
    }

    let has_gaps = !(faults.is_empty() && refs.unmatched.is_empty());
    let is_in_doubt = |arn: &String| {
        let mut holders = earlier().filter(|(_, known)| *known == arn).map(|(object, _)| object.starts_with(UNCLAIMED));
        let is_unexplained = holders
            .next()
            .map_or(is_awaited || (has_gaps && evidence.remembered.is_none()), |is_unclaimed| is_unclaimed && has_gaps);
        evidence.is_restoring || is_unexplained
    };
    let leaving: Vec<&String> = refs
        .objects
        .values()
        .filter_map(|reading| if let Reading::Leaving(arn) = reading { arn.as_ref() } else { None })
        .collect();
    let mut arns: BTreeSet<String> = shared.values().cloned().collect();
    let kept: Vec<String> = evidence
        .undeclared
        .iter()
        .filter(|arn| !arns.contains(*arn) && !leaving.contains(arn) && is_in_doubt(arn))
        .cloned()
        .collect();
    let unmatched = refs.unmatched.iter().map(|path| format!("{path} matches nothing"));
    let notes = shared
        .iter()
        .map(|(object, arn)| format!("spec.resourceRefs: {object} stands for {arn}"))
        .chain(unmatched.clone())
        .collect();
    if !kept.is_empty() {
        faults.extend(unmatched.chain(
            evidence.is_restoring.then(|| "the share was restored, and --restore-grace has not ended".to_owned()),
        ));
    }
    let meanwhile = if kept.is_empty() {
        String::new()
    } else {
        format!(". Until then, these stay shared: {}", text::some_of(&kept, ", "))
    };
    let problem = evidence.service_tags.clone().err().or_else(|| {
        let problem = Problem::blocked("ReferenceNotReady", text::some_of(&faults, "; ") + &meanwhile);
        (!faults.is_empty()).then(|| problem.because(Cause::ReferenceNotReady))
    });
    let is_former = |(object, arn): &(&String, &String)| {
        !object.starts_with(UNCLAIMED) && evidence.undeclared.contains(*arn) && !arns.contains(*arn)
    };
    let mut remembered: Remembered =
        earlier().filter(is_former).map(|(object, arn)| (object.clone(), arn.clone())).collect();
    let unclaimed: Vec<_> = kept.iter().filter(|arn| remembered.values().all(|known| known != *arn)).collect();
    remembered.extend(unclaimed.into_iter().map(|arn| (format!("{UNCLAIMED}{arn}"), arn.clone())).chain(shared));
    arns.extend(kept);
    Resolved { arns, remembered: Some(remembered), statuses, problem, notes }
}

impl Evidence<'_> {
    /// The ARN to share, or why the object gives none. `before` is what has been shared for it.
    fn admit<'r>(&self, reading: &'r Reading, before: Option<&String>) -> Result<&'r String, String> {
        let (arn, route, is_ready) = match reading {
            Reading::Arn { arn, route, is_ready } => (arn, route, *is_ready),
            Reading::Unusable(fault) => return Err(fault.clone()),
            Reading::Missing => return Err("does not exist; create it, or remove the reference".to_owned()),
            Reading::Leaving(_) => return Err("is being deleted".to_owned()),
        };
        let (parsed, Self { account, region, .. }) = (Arn::parse(arn)?, self);
        // A global resource's ARN has no region.
        if parsed.account.as_ref() != Some(account) || parsed.region.is_some_and(|its| its != **region) {
            return Err(format!("gives {arn}, but the share is in account {account} and {region}"));
        }
        if !is_ready && !self.undeclared.contains(arn) {
            return Err("is not ready yet; see its status".to_owned());
        }
        let Some(wanted) = route.as_ref().filter(|_| before != Some(arn)) else { return Ok(arn) };
        let live = self.service_tags.as_ref().ok().and_then(|tags| tags.get(arn));
        if parsed.resource.starts_with("service/")
            && parsed.resource.matches('/').count() == 1
            && live.is_some_and(|live| wanted.iter().all(|(key, value)| live.get(key) == Some(value)))
        {
            return Ok(arn);
        }
        Err(format!("gives {arn}, whose tags do not name that route; those of a new service take a while to show"))
    }
}

impl Resolved {
    /// For a share whose `resourceRefs` the installed CRD has dropped.
    pub fn pruned(kept: BTreeSet<String>, remembered: Option<&Remembered>) -> Self {
        let message = format!(
            "spec.resourceRefs: the installed CRD is ACK's, which drops this field, so these stay shared: {}; \
             apply the output of `ram-controller crds`, or list them in spec.resourceARNs",
            text::some_of(&kept, ", ")
        );
        let problem = (!kept.is_empty()).then(|| Problem::terminal("FieldPruned", message));
        Self { remembered: remembered.filter(|_| !kept.is_empty()).cloned(), arns: kept, problem, ..Self::default() }
    }
}
