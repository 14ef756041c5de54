//! Lists accelerators, tags and load balancers once for all, and the parts of those that objects hold.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use aws_sdk_resourcegroupstagging::types::ResourceTagMapping;
use hawser_core::{
    Cause, ErrorClass, Lister, Problem,
    aws::{CallError, Caller, Region},
    tags::Tags,
};

use super::{Cloud, Clouds, ExtraReads, PAGE_SIZE, elb::ElbReader};
use crate::model::{Accelerator, Found, Live, Observed};

/// By ARN, the accelerators that objects own or are bound to, with what each of those objects needs read.
type Holdings = Box<dyn Fn() -> HashMap<String, Vec<ExtraReads>> + Send + Sync>;

/// One account's accelerators. The region is the cluster's.
#[derive(Clone, PartialEq, Eq, Hash, derive_more::Display)]
#[display("{}{region}", caller.prefix())]
pub struct Scope {
    pub caller: Caller,
    pub region: Region,
}

pub struct Accelerators {
    clouds: Arc<Clouds>,
    holdings: Holdings,
    has_warned: AtomicBool,
}

/// By ARN. An accelerator that is not here gets a live read.
pub struct Listing(HashMap<String, Vec<(ExtraReads, Observed)>>);

impl Lister for Accelerators {
    type Scope = Scope;
    type Listing = Listing;

    const NAME: &str = "accelerators";

    fn forget(&self, scope: &Scope, _: &[&Scope]) {
        if let Some(role) = scope.caller.role() {
            self.clouds.by_role.lock().remove(&Some(role.clone()));
        }
    }

    async fn list(&self, scope: &Scope) -> Result<Listing, Problem> {
        let (cloud, mut holdings) = (self.clouds.get(&scope.caller).await?, (self.holdings)());
        let listed = cloud.accelerators().await?.into_iter().filter(|accelerator| accelerator.is_deployed);
        let held: Vec<_> =
            listed.filter_map(|accelerator| Some((holdings.remove(&accelerator.arn)?, accelerator))).collect();
        let mut tags = if held.is_empty() { HashMap::new() } else { self.tags_in_bulk(&cloud).await };

        let (mut entries, mut elb) = (HashMap::<_, Vec<_>>::new(), ElbReader::new(&cloud));
        for (all_reads, accelerator) in held {
            let arn = accelerator.arn.clone();
            let live = match read(&cloud, accelerator, tags.remove(&arn), &all_reads).await {
                Ok(live) => live,
                Err(problem) if problem.cause == Cause::Cloud(ErrorClass::Throttled) => return Err(problem),
                // Its object's own reconcile will meet the same fault, and report it.
                Err(_) => continue,
            };
            for reads in all_reads {
                let observed = elb.complete(Found::Whole(live.clone()), &reads).await;
                entries.entry(arn.clone()).or_insert_with(|| Vec::with_capacity(1)).push((reads, observed));
            }
        }
        Ok(Listing(entries))
    }
}

async fn read(
    cloud: &Cloud,
    accelerator: Accelerator,
    tags: Option<Tags>,
    all_reads: &[ExtraReads],
) -> Result<Box<Live>, Problem> {
    let tags = match tags {
        Some(tags) => tags,
        None => cloud.tags(&accelerator.arn).await?,
    };
    let (mut live, flow_logs) =
        (Box::new(Live { accelerator, tags, ..Live::default() }), all_reads.iter().any(|reads| reads.flow_logs));
    cloud.complete(&mut live, &ExtraReads { flow_logs, ..ExtraReads::default() }).await.map(|()| live)
}

impl Accelerators {
    pub fn new(clouds: Arc<Clouds>, holdings: Holdings) -> Self {
        Self { clouds, holdings, has_warned: false.into() }
    }

    /// By ARN. These lag, which at worst costs a live read or puts off a repair.
    async fn tags_in_bulk(&self, cloud: &Cloud) -> HashMap<String, Tags> {
        let request = cloud.tagging.get_resources().resource_type_filters("globalaccelerator:accelerator");
        let call = |token| request.clone().resources_per_page(PAGE_SIZE).set_pagination_token(token).send();
        let calls = cloud.aws.service("tag");
        let listed = calls.list("GetResources", call, |page| (page.resource_tag_mapping_list, page.pagination_token));
        let warn = |cause: &CallError| {
            if !self.has_warned.swap(true, Ordering::Relaxed) {
                tracing::warn!(%cause, "reading tags accelerator by accelerator instead");
            }
        };
        let convert = |listed: ResourceTagMapping| {
            Some((listed.resource_arn?, listed.tags?.into_iter().map(|tag| (tag.key, tag.value)).collect()))
        };
        listed.await.inspect_err(warn).into_iter().flatten().filter_map(convert).collect()
    }
}

impl Listing {
    /// None if the spec now needs other reads than were made for it.
    pub fn lookup(&self, arn: &str, reads: &ExtraReads) -> Option<Observed> {
        self.0.get(arn)?.iter().find(|(read_for, _)| read_for == reads).map(|(_, observed)| observed.clone())
    }
}
