//! Finds and reads one object's accelerator. No call is made twice.

use std::{
    collections::{BTreeMap, HashSet},
    time::Instant,
};

use hawser_core::{
    Problem,
    aws::{Arn, CallError},
    tags::Tags,
};

use super::{Cloud, ExtraReads, PAGE_SIZE, elb::ElbReader, shapes, unreadable};
use crate::{
    api::FlowLogs,
    model::{Accelerator, Found, Live, LiveListener, Observed},
    ownership::ObjectOwner,
};

pub(super) const NOT_FOUND: &[&str] = &["AcceleratorNotFound"];

/// How to find an object's accelerator.
pub struct Lookup<'a> {
    pub known_arn: Option<String>,
    pub adopt: Option<&'a str>,
    pub owner: ObjectOwner<'a>,
    /// Nothing is to be done until AWS has finished.
    pub is_polling: bool,
    /// A search may rest on a scan that began after this.
    pub since: Instant,
    /// Whether another object's status names the accelerator with this ARN.
    pub held: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Cloud {
    pub async fn observe(&self, lookup: &Lookup<'_>, reads: &ExtraReads) -> Result<Observed, Problem> {
        let mut found = self.find(lookup).await?;
        match &mut found {
            Found::Whole(live) if lookup.owner.owns(&live.tags) || lookup.adopt == Some(&live.accelerator.arn) => {
                self.complete(live, reads).await?;
            }
            Found::Nothing => {}
            _ => return Ok(Observed { found, ..Observed::default() }),
        }
        Ok(ElbReader::new(self).complete(found, reads).await)
    }

    /// Reads an accelerator that somebody else owns.
    pub async fn observe_as_guest(&self, arn: &str, is_polling: bool, reads: &ExtraReads) -> Result<Observed, Problem> {
        let found = match self.describe(arn).await {
            Err(error)
                if (error.is(NOT_FOUND) || error.is_denied())
                    && let Some(problem) = self.mismatch(arn).await? =>
            {
                Found::InOtherAccount(problem)
            }
            Err(error) if error.is(NOT_FOUND) => Found::Nothing,
            described => match described?.ok_or_else(|| unreadable("DescribeAccelerator", arn))? {
                accelerator if is_polling && !accelerator.is_deployed => Found::Deploying(accelerator),
                accelerator => {
                    let mut live = Box::new(Live { accelerator, tags: self.tags(arn).await?, ..Live::default() });
                    self.complete(&mut live, reads).await?;
                    return Ok(ElbReader::new(self).complete(Found::Whole(live), reads).await);
                }
            },
        };
        Ok(Observed { found, ..Observed::default() })
    }

    /// In another account the accelerator is unknown, which must not be taken for its absence.
    pub(super) async fn mismatch(&self, arn: &str) -> Result<Option<Problem>, Problem> {
        let account = self.account().await?;
        Ok(Arn::parse(arn).ok().and_then(|arn| arn.account).filter(|home| *home != account).map(|home| {
let fix = format!("give it credentials for {home} or map the namespace to a role there, or delete the object with the deletion policy retain");
Problem::terminal("AccountMismatch", format!("{arn} is in account {home}, but the controller acts as {account}; {fix}"))
}))
    }

    /// Without its listeners.
    async fn find(&self, lookup: &Lookup<'_>) -> Result<Found, Problem> {
        let Some(arn) = &lookup.known_arn else { return self.search(lookup, self.candidates(lookup).await?).await };
        let accelerator = match self.describe(arn).await {
            // Under a policy that rests on tags, a deleted accelerator may be denied rather than missing.
            Err(error) if error.is(NOT_FOUND) || error.is_denied() => {
                return self.confirm_loss(lookup, arn, error).await;
            }
            described => described?.ok_or_else(|| unreadable("DescribeAccelerator", arn))?,
        };
        if lookup.is_polling && !accelerator.is_deployed {
            return Ok(Found::Deploying(accelerator));
        }
        let tags = self.tags(arn).await?;
        if lookup.owner.owns(&tags) || lookup.adopt.is_none_or(|adopt| adopt == arn) {
            return Ok(whole(accelerator, tags));
        }
        self.search(lookup, self.candidates(lookup).await?).await
    }

    async fn describe(&self, arn: &str) -> Result<Option<Accelerator>, CallError> {
        let call = || self.client.describe_accelerator().accelerator_arn(arn).send();
        Ok(self.calls.read("DescribeAccelerator", call).await?.accelerator.and_then(shapes::accelerator))
    }

    async fn confirm_loss(&self, lookup: &Lookup<'_>, arn: &str, error: CallError) -> Result<Found, Problem> {
        if let Some(problem) = self.mismatch(arn).await? {
            return Ok(Found::InOtherAccount(problem));
        }
        let candidates = self.candidates(lookup).await?;
        if candidates.iter().any(|listed| listed == arn) {
            return Err(error.into());
        }
        self.search(lookup, candidates).await
    }

    /// Reads each candidate anew, since the scan may be a while old.
    async fn search(&self, lookup: &Lookup<'_>, candidates: Vec<String>) -> Result<Found, Problem> {
        let (mut ours, mut to_adopt) = (Vec::new(), None);
        for arn in candidates {
            match self.tags(&arn).await {
                Ok(tags) if lookup.owner.owns(&tags) => ours.push((arn, tags)),
                Ok(tags) if lookup.adopt == Some(&arn) => to_adopt = Some((arn, tags)),
                Err(error) if !error.is(NOT_FOUND) => return Err(error.into()),
                _ => {}
            }
        }
        if ours.len() > 1 {
            return Ok(Found::Several(ours.into_iter().map(|(arn, _)| arn).collect()));
        }
        let Some((arn, tags)) = ours.pop().or(to_adopt) else { return Ok(Found::Nothing) };
        Ok(whole(self.describe(&arn).await?.ok_or_else(|| unreadable("DescribeAccelerator", &arn))?, tags))
    }

    /// In the order of their ARNs.
    pub async fn accelerators(&self) -> Result<Vec<Accelerator>, Problem> {
        const OPERATION: &str = "ListAccelerators";
        let call = |token| self.client.list_accelerators().max_results(PAGE_SIZE).set_next_token(token).send();
        let listed = self.calls.list(OPERATION, call, |page| (page.accelerators, page.next_token)).await?;
        let mut all: Vec<Accelerator> = convert(OPERATION, listed, shapes::accelerator)?;
        all.sort_by(|one, other| one.arn.cmp(&other.arn));
        all.dedup_by(|one, other| one.arn == other.arn);
        Ok(all)
    }

    pub async fn tags(&self, arn: &str) -> Result<Tags, CallError> {
        let call = || self.client.list_tags_for_resource().resource_arn(arn).send();
        let listed = self.calls.read("ListTagsForResource", call).await?.tags;
        Ok(listed.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect())
    }

    /// With all of its parts, or an error.
    pub async fn read_whole(&self, accelerator: Accelerator, tags: Tags, flow_logs: bool) -> Result<Live, Problem> {
        let mut live = Live { accelerator, tags, ..Live::default() };
        self.complete(&mut live, &ExtraReads { flow_logs, ..ExtraReads::default() }).await?;
        live.flow_logs_failure.take().map_or(Ok(live), Err)
    }

    /// Adds the listeners, their groups, the attachments and, if needed, the flow logs.
    pub(super) async fn complete(&self, live: &mut Live, reads: &ExtraReads) -> Result<(), Problem> {
        let arn = &live.accelerator.arn;
        let request = self.client.list_listeners().accelerator_arn(arn).max_results(PAGE_SIZE);
        let call = |token| request.clone().set_next_token(token).send();
        let listed = self.calls.list("ListListeners", call, |page| (page.listeners, page.next_token)).await?;
        live.listeners = convert("ListListeners", listed, shapes::listener)?;
        live.listeners.sort_by(|one, other| one.ports.cmp(&other.ports));

        for LiveListener { arn, groups, .. } in &mut live.listeners {
            let request = self.client.list_endpoint_groups().listener_arn(&*arn).max_results(PAGE_SIZE);
            let call = |token| request.clone().set_next_token(token).send();
            let listed = self.calls.list("ListEndpointGroups", call, |page| (page.endpoint_groups, page.next_token));
            *groups = convert("ListEndpointGroups", listed.await?, shapes::group)?;
        }

        if reads.flow_logs {
            match self.flow_logs(arn).await {
                Ok(flow_logs) => live.flow_logs = flow_logs,
                Err(error) => live.flow_logs_failure = Some(error.into()),
            }
        }
        live.attachments = self.attachments(live).await?;
        Ok(())
    }

    async fn flow_logs(&self, arn: &str) -> Result<FlowLogs, CallError> {
        const OPERATION: &str = "DescribeAcceleratorAttributes";
        let call = || self.client.describe_accelerator_attributes().accelerator_arn(arn).send();
        let read = self.calls.read(OPERATION, call).await?.accelerator_attributes;
        let read = self.calls.require(OPERATION, "AcceleratorAttributes", read)?;
        let enabled = self.calls.require(OPERATION, "FlowLogsEnabled", read.flow_logs_enabled)?;
        Ok(FlowLogs { enabled, s3_bucket: read.flow_logs_s3_bucket, s3_prefix: read.flow_logs_s3_prefix })
    }

    /// One listing for each other account that has an endpoint here.
    async fn attachments(&self, live: &Live) -> Result<BTreeMap<String, String>, CallError> {
        const OPERATION: &str = "ListCrossAccountResources";
        let (arn, account) = (&live.accelerator.arn, |arn: &String| Arn::parse(arn).ok()?.account);
        let owners: HashSet<_> =
            live.endpoint_ids().filter_map(account).filter(|owner| account(arn).as_ref() != Some(owner)).collect();
        let mut attachments = Vec::new();
        for owner in owners {
            let request = self.client.list_cross_account_resources().accelerator_arn(arn).max_results(PAGE_SIZE);
            let request = request.resource_owner_aws_account_id(owner.as_str());
            let call = |token| request.clone().set_next_token(token).send();
            let listed = self.calls.list(OPERATION, call, |page| (page.cross_account_resources, page.next_token));
            match listed.await {
                // Upstream's policy lacks it. The spec or the record must then name the attachment.
                Err(error) if error.is_denied() => {}
                listed => {
                    attachments.extend(listed?.into_iter().filter_map(|one| one.endpoint_id.zip(one.attachment_arn)));
                }
            }
        }
        // Of several for one endpoint, the same is taken each time.
        attachments.sort();
        Ok(attachments.into_iter().collect())
    }
}

fn whole(accelerator: Accelerator, tags: Tags) -> Found {
    Found::Whole(Box::new(Live { accelerator, tags, ..Live::default() }))
}

/// All of the items or an error: one that was left out would read as absent.
fn convert<S, T, C: FromIterator<T>>(
    operation: &'static str,
    listed: Vec<S>,
    shape: fn(S) -> Option<T>,
) -> Result<C, Problem> {
    let converted: Option<C> = listed.into_iter().map(shape).collect();
    converted.ok_or_else(|| unreadable(operation, "an entry is incomplete"))
}
