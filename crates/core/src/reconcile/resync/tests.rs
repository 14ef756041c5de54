use tokio::time::sleep;

use super::*;
use crate::reconcile::fixtures;

/// A cloud that holds one number, and counts how it is read.
#[derive(Default)]
struct Dial {
    value: u32,
    is_down: bool,
    lists: u32,
    looks: u32,
    interval: Option<Duration>,
}

impl Lister for Arc<Mutex<Dial>> {
    type Scope = &'static str;
    type Listing = u32;
    const NAME: &str = "dial";

    async fn list(&self, _: &Self::Scope) -> Result<u32, Problem> {
        let mut dial = self.lock();
        dial.lists += 1;
        if dial.is_down { Err(Problem::retry("Down", "down")) } else { Ok(dial.value) }
    }

    fn interval(&self, _: &Self::Scope) -> Option<Duration> {
        self.lock().interval
    }

    async fn has_changed(&self, _: &Self::Scope, listing: &u32) -> Result<bool, Problem> {
        let mut dial = self.lock();
        dial.looks += 1;
        Ok(dial.value != *listing)
    }
}

type Cloud = Arc<Mutex<Dial>>;

fn start() -> (Cloud, Arc<Resyncs<Cloud>>) {
    let cloud = Cloud::default();
    (
        Arc::clone(&cloud),
        Resyncs::new(cloud, Engine::new(crate::kube::fake::FakeApi::default().connect(), fixtures::flags(&[]))),
    )
}

async fn pass_seconds(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn subscribers_share_one_resync_which_ends_with_the_last() {
    let (cloud, resyncs) = start();
    let subscribers = [resyncs.subscribe(&"here"), resyncs.subscribe(&"here")];
    pass_seconds(700).await;
    assert_eq!(cloud.lock().lists, 3, "at the start and every five minutes");
    assert_eq!(cloud.lock().looks, 0);

    drop(subscribers);
    pass_seconds(3600).await;
    assert_eq!(cloud.lock().lists, 3);
}

#[tokio::test(start_paused = true)]
async fn an_awaited_change_is_looked_for_every_ten_seconds() {
    let (cloud, resyncs) = start();
    let subscription = resyncs.subscribe(&"here");
    let _waiter = Arc::clone(&subscription.waiters);
    pass_seconds(35).await;
    assert_eq!(cloud.lock().lists, 1);
    assert_eq!(cloud.lock().looks, 3);

    cloud.lock().value = 7;
    pass_seconds(10).await;
    assert_eq!(subscription.latest().unwrap().listing, 7);
}

#[tokio::test(start_paused = true)]
async fn a_failing_resync_backs_off_and_keeps_its_last_listing() {
    let (cloud, resyncs) = start();
    cloud.lock().value = 7;
    let subscription = resyncs.subscribe(&"here");
    pass_seconds(1).await;
    cloud.lock().is_down = true;
    pass_seconds(3600).await;

    assert!((10..30).contains(&cloud.lock().lists));
    assert_eq!(subscription.latest().unwrap().listing, 7);
}

#[tokio::test(start_paused = true)]
async fn a_scope_may_set_its_own_interval_and_be_resynced_at_once() {
    let (cloud, resyncs) = start();
    let subscription = resyncs.subscribe(&"here");
    subscription.until_tried(1).await;
    cloud.lock().is_down = true;
    resyncs.resync_now(&"here");
    let start = Instant::now();
    subscription.until_tried(2).await;
    assert_eq!(start.elapsed(), Duration::ZERO);
    assert!(subscription.failure().is_some() && subscription.latest().is_some(), "the last listing outlives a failure");

    *cloud.lock() = Dial { interval: Some(Duration::from_secs(20)), ..Dial::default() };
    pass_seconds(50).await;
    assert_eq!((cloud.lock().lists, subscription.failure()), (3, None));
}
