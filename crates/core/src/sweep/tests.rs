use tokio::time::sleep;

use super::*;
use crate::settings;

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

    async fn has_news(&self, _: &Self::Scope, listing: &u32) -> Result<bool, Problem> {
        let mut dial = self.lock();
        dial.looks += 1;
        Ok(dial.value != *listing)
    }
}

type Cloud = Arc<Mutex<Dial>>;

fn start() -> (Cloud, Arc<Sweeps<Cloud>>) {
    let cloud = Cloud::default();
    (Arc::clone(&cloud), Sweeps::new(cloud, &settings::from_flags(&[])))
}

async fn pass_seconds(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn subscribers_share_one_sweep_which_ends_with_the_last() {
    let (cloud, sweeps) = start();
    let subscribers = [sweeps.subscribe(&"here"), sweeps.subscribe(&"here")];
    pass_seconds(700).await;
    assert_eq!(cloud.lock().lists, 3, "at the start and every five minutes");
    assert_eq!(cloud.lock().looks, 0);

    drop(subscribers);
    pass_seconds(3600).await;
    assert_eq!(cloud.lock().lists, 3);
}

#[tokio::test(start_paused = true)]
async fn expected_news_is_looked_for_every_ten_seconds() {
    let (cloud, sweeps) = start();
    let sweep = sweeps.subscribe(&"here");
    let _expectation = Arc::clone(&sweep.expectation);
    pass_seconds(35).await;
    assert_eq!(cloud.lock().lists, 1);
    assert_eq!(cloud.lock().looks, 3);

    cloud.lock().value = 7;
    pass_seconds(10).await;
    assert_eq!(sweep.latest().unwrap().listing, 7);
}

#[tokio::test(start_paused = true)]
async fn a_failing_sweep_backs_off_and_keeps_its_last_listing() {
    let (cloud, sweeps) = start();
    cloud.lock().value = 7;
    let sweep = sweeps.subscribe(&"here");
    pass_seconds(1).await;
    cloud.lock().is_down = true;
    pass_seconds(3600).await;

    assert!((10..30).contains(&cloud.lock().lists));
    assert_eq!(sweep.latest().unwrap().listing, 7);
}

#[tokio::test(start_paused = true)]
async fn a_scope_may_set_its_own_pace_and_be_hastened() {
    let (cloud, sweeps) = start();
    let sweep = sweeps.subscribe(&"here");
    sweep.until_tried(1).await;
    cloud.lock().is_down = true;
    sweeps.hasten(&"here");
    let start = Instant::now();
    sweep.until_tried(2).await;
    assert_eq!(start.elapsed(), Duration::ZERO);
    assert!(sweep.failure().is_some() && sweep.latest().is_some(), "the last listing outlives a failure");

    *cloud.lock() = Dial { interval: Some(Duration::from_secs(20)), ..Dial::default() };
    pass_seconds(50).await;
    assert_eq!((cloud.lock().lists, sweep.failure()), (3, None));
}
