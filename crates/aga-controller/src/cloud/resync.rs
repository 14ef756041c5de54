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
    aws::{CallError, Region},
    tags::Tags,
};

use super::{Cloud, ExtraReads, PAGE_SIZE, elb::Listed};
use crate::model::{Accelerator, Found, Live, Observed};

/// Says which accelerators the objects hold, by ARN.
type Holdings = Box<dyn Fn() -> HashMap<String, ExtraReads> + Send + Sync>;

pub struct Accelerators {
    cloud: Arc<Cloud>,
    holdings: Holdings,
    has_warned: AtomicBool,
}

/// By ARN. An accelerator that is not here gets a live read.
pub struct Listing(HashMap<String, (ExtraReads, Observed)>);

impl Lister for Accelerators {
    type Scope = Region;
    type Listing = Listing;
    const NAME: &str = "accelerators";

    async fn list(&self, _: &Region) -> Result<Listing, Problem> {
        let mut holdings = (self.holdings)();
        let listed = self.cloud.accelerators().await?.into_iter().filter(|accelerator| accelerator.is_deployed);
        let held: Vec<(ExtraReads, Accelerator)> =
            listed.filter_map(|accelerator| Some((holdings.remove(&accelerator.arn)?, accelerator))).collect();
        let mut tags = if held.is_empty() { HashMap::new() } else { self.tags_in_bulk().await };
        let is_needed = held.iter().any(|(reads, _)| reads.load_balancers);
        let load_balancers = if is_needed { Some(self.cloud.load_balancers().await) } else { None };

        let mut entries = HashMap::new();
        for (reads, accelerator) in held {
            let arn = accelerator.arn.clone();
            match self.read(accelerator, tags.remove(&arn), load_balancers.as_ref(), &reads).await {
                Ok(observed) => drop(entries.insert(arn, (reads, observed))),
                Err(problem) if problem.cause == Cause::Cloud(ErrorClass::Throttled) => return Err(problem),
                // Its object's own reconcile will meet the same fault, and report it.
                Err(_) => {}
            }
        }
        Ok(Listing(entries))
    }
}

impl Accelerators {
    pub fn new(cloud: Arc<Cloud>, holdings: Holdings) -> Self {
        Self { cloud, holdings, has_warned: false.into() }
    }

    async fn read(
        &self,
        accelerator: Accelerator,
        tags: Option<Tags>,
        load_balancers: Option<&Listed>,
        reads: &ExtraReads,
    ) -> Result<Observed, Problem> {
        let tags = match tags {
            Some(tags) => tags,
            None => self.cloud.tags(&accelerator.arn).await?,
        };
        let mut live = Box::new(Live { accelerator, tags, ..Live::default() });
        self.cloud.complete(&mut live, reads).await?;
        Ok(self
            .cloud
            .with_elb(Found::Whole(live), reads, load_balancers.filter(|_| reads.load_balancers).cloned())
            .await)
    }

    /// By ARN. These lag, which at worst costs a live read or puts off a repair.
    async fn tags_in_bulk(&self) -> HashMap<String, Tags> {
        let request = self.cloud.tagging.get_resources().resource_type_filters("globalaccelerator:accelerator");
        let call = |token| request.clone().resources_per_page(PAGE_SIZE).set_pagination_token(token).send();
        let calls = self.cloud.aws.service("tag");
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
        self.0.get(arn).filter(|(read_for, _)| read_for == reads).map(|(_, observed)| observed.clone())
    }
}
