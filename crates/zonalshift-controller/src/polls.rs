//! One poll of ARC for each resource, however many objects name it. Each is a sweep of the core's.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::join_all;
use hawser_core::{
    Cache, Lister, Problem, StepDown, Sweep, Sweeps,
    metrics::{self, Gauge, Labelled},
};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::{
    api::{ZonalShift, ZonalShiftPolicy},
    arn::ResourceArn,
    cloud::{Cloud, Resource, UNREACHABLE},
    policy::{self, Heard},
    shift,
};

const SHIFT_INTERVAL: Duration = Duration::from_secs(30);
/// How long ARC's first answer waits for the zones' names. Nodes' labels can stand in for them.
const ZONES_PATIENCE: Duration = Duration::from_secs(2);

static LAST_SUCCESS: LazyLock<Labelled<Gauge, 1>> = LazyLock::new(|| {
    metrics::gauge(
        "zonalshift_last_poll_success_timestamp_seconds",
        ["arn"],
        "When ARC last answered; 0 if it never has",
    )
});

pub struct Poller {
    pub cloud: Arc<Cloud>,
    pub policies: Cache<ZonalShiftPolicy>,
    pub shifts: Cache<ZonalShift>,
}

impl Lister for Poller {
    type Scope = ResourceArn;
    type Listing = Resource;

    const NAME: &str = "arc";

    async fn list(&self, arn: &ResourceArn) -> Result<Resource, Problem> {
        self.cloud.resource(arn).await
    }

    fn interval(&self, arn: &ResourceArn) -> Option<Duration> {
        let policies = self.policies.select(|_, policy| {
            let policy = policy::desired(&policy.decoded()?.spec).ok()?;
            policy.arns.contains(arn).then_some(policy.poll_interval)
        });
        let shifts = self.shifts.all(|shift| arn.is(&shift.spec.resource_arn) && !shift::has_ended(shift));
        policies.into_iter().chain(shifts.first().map(|_| SHIFT_INTERVAL)).min()
    }
}

/// The polls that policies need.
pub struct Polls {
    pub sweeps: Arc<Sweeps<Poller>>,
    followed: Mutex<HashMap<ResourceArn, Followed>>,
    step_down: StepDown,
    step_down_after: Duration,
    blind_since: Mutex<Option<Instant>>,
}

#[derive(Clone)]
struct Followed {
    sweep: Arc<Sweep<Poller>>,
    /// The tries that it had made for others. Their answers may be minutes old.
    earlier_tries: u64,
    revision: String,
}

impl Polls {
    pub fn new(sweeps: Arc<Sweeps<Poller>>, step_down: StepDown, step_down_after: Duration) -> Self {
        Self { sweeps, followed: Mutex::default(), step_down, step_down_after, blind_since: Mutex::default() }
    }

    /// Polls these resources from now on, and no others. One is polled at once when its revision changes.
    pub fn follow(&self, revisions: &HashMap<ResourceArn, String>) {
        let mut followed = self.followed.lock();
        for (arn, _) in followed.extract_if(|arn, _| !revisions.contains_key(arn)) {
            // Left standing, it would age into a false alarm.
            LAST_SUCCESS.remove([arn.as_str()]);
        }
        for (arn, latest) in revisions {
            let Followed { sweep, revision, .. } = followed.entry(arn.clone()).or_insert_with(|| {
                let sweep = self.sweeps.subscribe(arn);
                Followed { earlier_tries: sweep.tries(), sweep, revision: String::new() }
            });
            if std::mem::replace(revision, latest.clone()) != *latest && sweep.tries() > 0 {
                self.sweeps.hasten(arn);
            }
            let last_success = sweep.latest().map_or(0, |latest| latest.listing.read_at.as_second());
            LAST_SUCCESS.with([arn.as_str()]).set(last_success);
        }
    }

    /// Returns once ARC has been asked about each resource, and EC2 has had its chance.
    pub async fn until_asked(&self, cloud: &Cloud, arns: &[ResourceArn]) {
        let asked = arns.iter().map(|arn| async move {
            if cloud.zones.of(&arn.region).is_none() {
                drop(timeout(ZONES_PATIENCE, cloud.zones.load(&arn.region)).await);
            }
            let followed = self.followed.lock().get(arn).cloned();
            if let Some(Followed { sweep, earlier_tries, .. }) = followed {
                sweep.until_tried(earlier_tries + 1).await;
            }
        });
        join_all(asked).await;
    }

    pub fn heard(&self, arn: &ResourceArn) -> Heard {
        let followed = self.followed.lock();
        let asked = followed.get(arn).filter(|followed| followed.sweep.tries() > followed.earlier_tries);
        asked.map_or_else(Heard::default, |Followed { sweep, .. }| Heard {
            answer: sweep.latest().map(|latest| latest.listing.clone()),
            failure: sweep.failure(),
        })
    }

    /// A leader that reaches ARC for no resource may itself be in the failed zone. A 403 or a 404
    /// shows that it does reach ARC, and another replica would fare no better.
    pub fn step_down_if_blind(&self) {
        let is_cut_off = |followed: &Followed| {
            followed.sweep.failure().is_some_and(|problem| [UNREACHABLE, "NoCredentials"].contains(&problem.reason))
        };
        let (followed, mut since) = (self.followed.lock(), self.blind_since.lock());
        if followed.is_empty() || !followed.values().all(is_cut_off) {
            *since = None;
        } else if since.get_or_insert_with(Instant::now).elapsed() >= self.step_down_after {
            *since = None;
            self.step_down.request();
        }
    }
}
