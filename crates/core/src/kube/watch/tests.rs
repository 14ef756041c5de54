use std::sync::Arc;

use futures::stream::{self, BoxStream};
use k8s_openapi::api::core::v1::Service;
use kube::{ResourceExt, core::Status};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::timeout;

use super::*;
use crate::kube::fake::FakeApi;

type Script = BoxStream<'static, Item<Service>>;

fn service(name: &str, version: u32) -> Stored<Service> {
    serde_json::from_value(json!({ "metadata": { "name": name, "resourceVersion": version.to_string() } })).unwrap()
}

fn cache(presence: Presence) -> Cache<Service> {
    Cache::new(FakeApi::default().connect(), presence, vec![Selection::default()])
}

fn contents(cache: &Cache<Service>) -> Vec<String> {
    cache.select(|key, object| Some(format!("{key}@{}", object.resource_version()?)))
}

fn then_silence(events: Vec<Event<Stored<Service>>>) -> Script {
    stream::iter(events).map(Ok).chain(stream::pending()).boxed()
}

fn listing(names: &[&str]) -> Vec<Event<Stored<Service>>> {
    let objects = names.iter().map(|name| Event::InitApply(service(name, 1)));
    [Event::Init].into_iter().chain(objects).chain([Event::InitDone]).collect()
}

fn failed_list(code: u16) -> [Item<Service>; 2] {
    let status = Status::failure("refused", "Refused").with_code(code).boxed();
    [Ok(Event::Init), Err(watcher::Error::InitialListFailed(kube::Error::Api(status)))]
}

/// Follows one script after another for so many simulated minutes.
async fn run(cache: &Cache<Service>, minutes: u64, scripts: Vec<Script>) {
    let (selection, scripts) = (Selection::default(), Mutex::new(scripts.into_iter()));
    let run = ListWatch::new(cache, 0, &selection).run(|| scripts.lock().next().expect("one watch too many"));
    timeout(Duration::from_mins(minutes), run).await.unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn the_timed_relist_finds_a_deletion_that_sent_no_event() {
    let (cache, heard) = (cache(Presence::Required), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&heard);
    cache.on_change(move |object, _| log.lock().push(object.name_any()));

    run(&cache, 15, vec![then_silence(listing(&["a", "b"])), then_silence(listing(&["b"]))]).await;

    assert_eq!(contents(&cache), ["b@1"]);
    assert_eq!(*heard.lock(), ["a", "b", "a"]);
}

#[tokio::test(start_paused = true)]
async fn backoff_grows_while_listing_fails_and_the_cache_stays_unready() {
    let cache = cache(Presence::Required);
    run(&cache, 5, (0..20).map(|_| stream::iter(failed_list(500)).boxed()).collect()).await;

    assert_eq!(cache.check_listed().unwrap_err().message, "cannot list services: refused");
    assert!(METRICS.watch_errors.with(["Service", "InitialListFailed"]).get() >= 10);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_hangs_is_abandoned_and_removes_nothing() {
    let cache = cache(Presence::Required);
    cache.replace(service("kept", 1));
    let hung = then_silence(vec![Event::Init, Event::InitApply(service("a", 1))]);

    run(&cache, 1, vec![hung, then_silence(Vec::new()), then_silence(Vec::new()), then_silence(Vec::new())]).await;

    assert_eq!(contents(&cache), ["a@1", "kept@1"]);
    assert!(METRICS.watch_errors.with(["Service", LIST_TIMED_OUT]).get() >= 1);
}

#[tokio::test(start_paused = true)]
async fn a_404_that_discovery_does_not_confirm_removes_nothing() {
    let cache = cache(Presence::Optional);
    let refusals = (0..20).map(|_| stream::iter(failed_list(404)).boxed());
    run(&cache, 12, [then_silence(listing(&["a"]))].into_iter().chain(refusals).collect()).await;
    assert_eq!(contents(&cache), ["a@1"]);
    cache.check_listed().unwrap_err();
}

#[tokio::test(start_paused = true)]
async fn a_late_echo_does_not_undo_our_own_write() {
    let cache = cache(Presence::Required);
    cache.replace(service("a", 1));
    cache.write_through(service("a", 10));
    cache.write_through(service("unselected", 11));
    assert_eq!(contents(&cache), ["a@10"]);

    run(
        &cache,
        1,
        vec![then_silence(vec![Event::InitApply(service("a", 10)), Event::InitDone, Event::Apply(service("a", 9))])],
    )
    .await;

    assert_eq!(contents(&cache), ["a@10"]);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_is_slower_than_the_call_timeout_gets_longer() {
    let cache = cache(Presence::Required);
    let slow =
        || stream::once(async { sleep(Duration::from_secs(40)).await }).flat_map(|()| then_silence(listing(&["a"])));
    let scripts = (0..3).map(|_| stream::iter([Ok(Event::Init)]).chain(slow()).boxed());
    run(&cache, 3, scripts.collect()).await;
    cache.check_listed().unwrap();
}
