//! Keeps EC2's map of each region's zones, so that nothing has to wait for EC2 in an outage.

use std::{collections::HashMap, sync::Arc, time::Duration};

use hawser_core::{
    Problem,
    aws::{Aws, Region},
    backoff::Backoff,
};
use parking_lot::Mutex;
use tokio::{sync::watch, time::timeout};

use crate::zone::ZoneMap;

const REFRESH: Duration = Duration::from_hours(1);

/// None until EC2 has been tried. A failure never replaces a map.
type Known = Option<Result<ZoneMap, Problem>>;

pub struct Zones {
    aws: Arc<Aws>,
    backoff: Backoff,
    regions: Mutex<HashMap<Region, watch::Receiver<Known>>>,
}

impl Zones {
    pub fn new(aws: Arc<Aws>, backoff: Backoff) -> Arc<Self> {
        Arc::new(Self { aws, backoff, regions: Mutex::default() })
    }

    /// Keeps the region's map until it is forgotten. Returns once EC2 has been tried.
    pub async fn load(&self, region: &Region) {
        let start = || {
            let (sender, receiver) = watch::channel(None);
            tokio::spawn(refresh(Arc::clone(&self.aws), region.clone(), self.backoff, sender));
            receiver
        };
        let mut known = self.regions.lock().entry(region.clone()).or_insert_with(start).clone();
        // The sender never goes without having sent.
        drop(known.wait_for(Option::is_some).await);
    }

    pub fn forget(&self, region: &Region) {
        self.regions.lock().remove(region);
    }

    pub fn of(&self, region: &Region) -> Known {
        self.regions.lock().get(region)?.borrow().clone()
    }

    /// The zones of every region that was loaded.
    pub fn all(&self) -> ZoneMap {
        let mut all = ZoneMap::default();
        for known in self.regions.lock().values() {
            known.borrow().iter().flatten().flat_map(ZoneMap::zones).for_each(|zone| all.learn_zone(&zone));
        }
        all
    }
}

/// Whatever their state: an impaired zone is the one that matters.
#[cfg(feature = "ec2")]
pub async fn list(aws: &Aws, region: &Region) -> Result<ZoneMap, Problem> {
    const OPERATION: &str = "DescribeAvailabilityZones";
    let (client, calls) = (aws_sdk_ec2::Client::new(&aws.config_for("EC2", region, None)), aws.service("ec2"));
    let reply = calls.read(OPERATION, || client.describe_availability_zones().send()).await?;
    let mut map = ZoneMap::default();
    for zone in calls.require(OPERATION, "availabilityZoneInfo", reply.availability_zones)? {
        map.learn(
            calls.require(OPERATION, "zoneId", zone.zone_id())?,
            calls.require(OPERATION, "zoneName", zone.zone_name())?,
        );
    }
    Ok(map)
}

#[cfg(not(feature = "ec2"))]
pub fn list(_: &Aws, _: &Region) -> std::future::Ready<Result<ZoneMap, Problem>> {
    std::future::ready(Err(Problem::terminal(
        "NoEc2",
        "this build has no feature ec2, so only the nodes' labels name the zones",
    )))
}

async fn refresh(aws: Arc<Aws>, region: Region, backoff: Backoff, known: watch::Sender<Known>) {
    let mut failures = 0;
    loop {
        let result = list(&aws, &region).await;
        if !cfg!(feature = "ec2") {
            known.send_replace(Some(result));
            return;
        }
        let pause = if let Err(cause) = &result {
            if failures == 0 {
                tracing::error!(%region, operation = cause.operation, %cause, "cannot list the zones");
            }
            failures += 1;
            backoff.delay(failures - 1)
        } else {
            failures = 0;
            REFRESH
        };
        if result.is_ok() || !matches!(*known.borrow(), Some(Ok(_))) {
            known.send_replace(Some(result));
        }
        if timeout(pause, known.closed()).await.is_ok() {
            return;
        }
    }
}
