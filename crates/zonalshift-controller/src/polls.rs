//! One poll of ARC for each resource, however many objects name it. Each is a resync of the core's.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::join_all;
use hawser_core::{
    Cause, ErrorClass, Lister, Problem, Resyncs, StepDown, Subscription,
    metrics::{self, Gauge, Labelled},
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::{
    arn::ResourceArn,
    cloud::{Cloud, Resource, is_unreachable},
};

/// How long ARC's first answer waits for the zones' names. Nodes' labels can stand in for them.
const ZONES_TIMEOUT: Duration = Duration::from_secs(2);

static LAST_SUCCESS: LazyLock<Labelled<Gauge, 1>> = LazyLock::new(|| {
    let help = "When ARC last answered; 0 if it never has";
    metrics::gauge("zonalshift_last_poll_success_timestamp_seconds", ["arn"], help)
});

type Interval = Box<dyn Fn(&ResourceArn) -> Option<Duration> + Send + Sync>;

pub struct Poller {
    pub cloud: Arc<Cloud>,
    /// How often the objects that name a resource want it polled.
    pub interval: Interval,
}

impl Lister for Poller {
    type Scope = ResourceArn;
    type Listing = Resource;

    const NAME: &str = "arc";

    async fn list(&self, arn: &ResourceArn) -> Result<Resource, Problem> {
        self.cloud.resource(arn).await
    }

    fn forget(&self, arn: &ResourceArn, others: &[&ResourceArn]) {
        if others.iter().all(|other| other.region != arn.region) {
            self.cloud.forget(&arn.region);
        }
    }

    fn interval(&self, arn: &ResourceArn) -> Option<Duration> {
        (self.interval)(arn)
    }
}

/// What this process has had from ARC. Both are None until it has asked.
#[derive(Clone, Debug, Default)]
pub struct PollResult {
    pub answer: Option<Resource>,
    /// Why the last poll failed, if it did.
    pub failure: Option<Problem>,
}

/// The polls that policies need.
pub struct Polls {
    pub resyncs: Arc<Resyncs<Poller>>,
    followed: Mutex<HashMap<ResourceArn, Followed>>,
    step_down: StepDown,
    step_down_after: Duration,
    cut_off_since: Mutex<Option<Instant>>,
}

#[derive(Clone)]
struct Followed {
    subscription: Arc<Subscription<Poller>>,
    /// The tries that it had made for others. Their answers may be minutes old.
    earlier_tries: u64,
    revision: String,
}

impl Polls {
    pub fn new(resyncs: Arc<Resyncs<Poller>>, step_down: StepDown, step_down_after: Duration) -> Self {
        Self { resyncs, followed: Mutex::default(), step_down, step_down_after, cut_off_since: Mutex::default() }
    }

    /// Polls these resources from now on, and no others. One is polled at once when its revision changes.
    pub fn follow(&self, revisions: &HashMap<ResourceArn, String>) {
        let mut followed = self.followed.lock();
        for (arn, _) in followed.extract_if(|arn, _| !revisions.contains_key(arn)) {
            // Left standing, it would age into a false alarm.
            LAST_SUCCESS.remove([arn.as_str()]);
        }
        for (arn, latest) in revisions {
            let Followed { subscription, revision, .. } = followed.entry(arn.clone()).or_insert_with(|| {
                let subscription = self.resyncs.subscribe(arn);
                Followed { earlier_tries: subscription.tries(), subscription, revision: String::new() }
            });
            if std::mem::replace(revision, latest.clone()) != *latest && subscription.tries() > 0 {
                self.resyncs.resync_now(arn);
            }
            let last_success = subscription.latest().map_or(0, |latest| latest.listing.read_at.as_second());
            LAST_SUCCESS.with([arn.as_str()]).set(last_success);
        }
    }

    /// Returns once ARC has been asked about each resource, and EC2 has had its chance.
    pub async fn until_asked(&self, cloud: &Cloud, arns: &[ResourceArn]) {
        let asked = arns.iter().map(|arn| async move {
            if cloud.zones.of(&arn.region).is_none() {
                drop(timeout(ZONES_TIMEOUT, cloud.zones.load(&arn.region)).await);
            }
            let followed = self.followed.lock().get(arn).cloned();
            if let Some(Followed { subscription, earlier_tries, .. }) = followed {
                subscription.until_tried(earlier_tries + 1).await;
            }
        });
        join_all(asked).await;
    }

    pub fn last_poll(&self, arn: &ResourceArn) -> PollResult {
        let followed = self.followed.lock();
        let asked = followed.get(arn).filter(|followed| followed.subscription.tries() > followed.earlier_tries);
        asked.map_or_else(PollResult::default, |Followed { subscription, .. }| PollResult {
            answer: subscription.latest().map(|latest| latest.listing.clone()),
            failure: subscription.failure(),
        })
    }

    /// A leader that reaches ARC for no resource may itself be in the failed zone. A 403 or a 404
    /// shows that it does reach ARC, and another replica would fare no better.
    pub fn step_down_if_cut_off(&self) {
        let is_cut_off = |followed: &Followed| {
            followed.subscription.failure().is_some_and(|problem| {
                is_unreachable(&problem) || problem.cause == Cause::Cloud(ErrorClass::NoCredentials)
            })
        };
        let (followed, mut since) = (self.followed.lock(), self.cut_off_since.lock());
        if followed.is_empty() || !followed.values().all(is_cut_off) {
            *since = None;
        } else if since.get_or_insert_with(Instant::now).elapsed() >= self.step_down_after {
            *since = None;
            self.step_down.request();
        }
    }
}
