//! The lifecycle, from a watch event to the last write, on a paused clock.

mod world;

use serde_json::json;

use self::world::{Failure, NAME, World};
use crate::{Options, StatusStyle, controls, record};

#[tokio::test(start_paused = true)]
async fn the_finalizer_and_the_time_of_a_create_are_stored_before_it_is_sent() {
    let world = World::start(&[], Options::default());
    world.edit(json!({ "spec": { "size": 1 } }), 10).await;

    assert_eq!(world.writes(), ["Create(1)"]);
    let metadata = world.cloud.lock().writes[0].1["metadata"].take();
    assert_eq!(metadata["finalizers"], json!(["example.test/volume"]));
    assert!(metadata["annotations"][record::RECORD].as_str().unwrap().contains("created_at"));
    assert_eq!((world.reason(), world.events()), (json!("Synced"), vec!["Applied".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn a_converged_object_is_read_at_each_resync_and_costs_no_write() {
    let world = World::settled().await;
    let reads = world.cloud.lock().reads;
    world.wait(3600).await;
    assert!((10..=14).contains(&(world.cloud.lock().reads - reads)));
    assert_eq!((world.writes().len(), world.api.0.lock().patches.len()), (0, 0));
    assert!(world.events().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_refused_create_leaves_no_time_behind_and_does_not_erase_that_of_a_lost_one() {
    let world = World::start(&["--backoff-min=1m", "--visibility-window=1h"], Options::default());
    world.cloud.lock().failure = Some(Failure::Throttled);
    world.edit(json!({ "spec": { "size": 1 } }), 0).await;
    assert_eq!((world.writes().len(), world.created_at()), (1, None));

    world.cloud.lock().failure = Some(Failure::Lost);
    world.edit(json!({ "spec": { "size": 2 } }), 0).await;
    let lost_at = world.created_at();
    assert!(lost_at >= Some(world.cloud.lock().ended_at), "the window starts when the call has ended");

    world.cloud.lock().failure = Some(Failure::Throttled);
    world.edit(json!({ "spec": { "size": 3 } }), 0).await;
    assert_eq!((world.writes().len(), world.created_at()), (3, lost_at));

    world.delete().await;
    assert_eq!(world.reason(), "Pending");
    *world.cloud.lock() = world::Cloud { size: Some(2), ..Default::default() };
    world.wait(60).await;
    assert_eq!((world.writes(), world.object()), (vec!["Delete".to_owned()], json!(null)));
}

#[tokio::test(start_paused = true)]
async fn failures_back_off_and_are_reported_once_and_an_edit_is_tried_at_once() {
    let world = World::settled().await;
    world.cloud.lock().failure = Some(Failure::Throttled);
    world.edit(json!({ "spec": { "size": 2 } }), 100).await;
    assert_eq!(world.writes().len(), 7, "after 0, 1, 3, 7, 15, 31 and 63 seconds");
    assert_eq!(world.events(), ["Throttled"]);

    world.cloud.lock().failure = None;
    world.edit(json!({ "spec": { "size": 3 } }), 0).await;
    assert_eq!(world.cloud.lock().size, Some(3));
}

#[tokio::test(start_paused = true)]
async fn a_rejected_step_is_not_sent_again_until_an_edit() {
    let world = World::settled().await;
    world.cloud.lock().failure = Some(Failure::Invalid);
    world.edit(json!({ "spec": { "size": 2 } }), 3600).await;
    assert_eq!((world.writes().len(), world.reason()), (1, json!("Rejected")));
    world.annotate(controls::RECONCILE_AT, "now").await;
    assert_eq!(world.writes().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn drift_is_held_under_report_and_repaired_otherwise() {
    let world = World::settled().await;
    world.annotate(controls::DRIFT, "report").await;
    world.cloud.lock().size = Some(9);
    world.wait(3600).await;
    assert_eq!((world.writes().len(), world.reason()), (0, json!("Drifted")));

    world.annotate(controls::DRIFT, "repair").await;
    assert_eq!(world.writes(), ["Resize(1)"]);
    assert_eq!(world.events(), ["Drifted", "Applied"]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_holds_an_edit_and_a_deletion() {
    let world = World::settled().await;
    world.annotate(controls::PAUSED, "true").await;
    world.edit(json!({ "spec": { "size": 2 } }), 10).await;
    world.delete().await;
    assert_eq!((world.writes().len(), world.reason()), (0, json!("Paused")));
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_keeps_the_finalizer_unless_the_resource_is_retained() {
    let world = World::settled().await;
    world.cloud.lock().is_down = true;
    world.delete().await;
    assert_eq!(world.reason(), "CloudUnreachable");
    world.annotate(controls::DELETION_POLICY, "retain").await;
    assert_eq!((world.object(), world.cloud.lock().size), (json!(null), Some(1)));
}

#[tokio::test(start_paused = true)]
async fn an_invalid_spec_stalls_the_object_and_does_not_block_its_deletion() {
    let world = World::settled().await;
    world.edit(json!({ "spec": { "size": 0 } }), 10).await;
    assert_eq!((world.writes().len(), world.reason()), (0, json!("InvalidSpec")));
    world.delete().await;
    assert_eq!((world.writes(), world.object()), (vec!["Delete".to_owned()], json!(null)));
}

#[tokio::test(start_paused = true)]
async fn no_step_is_sent_for_an_object_that_the_cache_has_an_old_version_of() {
    let world = World::settled().await;
    world.cloud.lock().size = Some(9);
    world.api.0.lock().merge(NAME, &json!({ "spec": { "size": 2 } }));
    world.wait(400).await;
    assert_eq!(world.writes(), ["Resize(2)"]);
}

#[tokio::test(start_paused = true)]
async fn a_dry_run_writes_only_events() {
    let world = World::start(&["--dry-run"], Options::default());
    world.edit(json!({ "spec": { "size": 1 } }), 3600).await;
    assert_eq!((world.writes().len(), world.api.0.lock().patches.len()), (0, 0));
    assert_eq!(world.events(), ["DryRun"]);
}

#[tokio::test(start_paused = true)]
async fn a_kind_with_conditions_of_its_own_gets_no_kstatus() {
    let world = World::start(&[], Options { status: StatusStyle::OwnConditions, ..Options::default() });
    world.edit(json!({ "spec": { "size": 1 } }), 10).await;
    world.edit(json!({ "spec": { "size": 2 } }), 10).await;
    let status = world.object()["status"].take();
    assert_eq!((status.as_object().unwrap().len(), status["conditions"].as_array().unwrap().len()), (1, 1));
    assert_eq!((world.reason(), &status["conditions"][0]["observedGeneration"]), (json!("Accepted"), &json!(2)));
}
