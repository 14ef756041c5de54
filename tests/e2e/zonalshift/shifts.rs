//! `ZonalShift`.

use serde_json::{Value, json};

use super::{A, B, CLUSTER, NLB, NONE, SHIFT, Scenario, scenario};
use crate::support::{Object, assert_mentions, condition, text, until};

fn away_from_a(s: &Scenario, name: &str, mut spec: Value) -> Object {
    let fields = spec.as_object_mut().unwrap();
    fields.entry("resourceArn").or_insert(json!(NLB));
    fields.entry("awayFrom").or_insert(json!("us-east-1a"));
    s.create(SHIFT, name, &spec)
}

fn listed(s: &Scenario, status: &str) -> Vec<Value> {
    s.arc(&format!("GET /zonalshifts?status={status}"), None)["items"].as_array().cloned().unwrap_or_default()
}

/// Never more than `whole`, and less only by the time that the test has taken.
#[track_caller]
fn assert_minutes(sent: &Value, whole: u32) {
    let minutes: u32 = text(sent).strip_suffix('m').unwrap().parse().unwrap();
    assert!((whole - 3..=whole).contains(&minutes), "{minutes} minutes, not {whole}");
}

#[test]
fn a_shift_starts_once_though_the_reply_is_lost_and_is_extended_and_canceled() {
    scenario(|s| {
        s.lose_reply("StartZonalShift");
        s.steer("settings", &json!({ "readLagMs": 700 }));
        s.run(&[]);
        let shift = away_from_a(s, "drill", json!({ "duration": "3h", "comment": "A drill & more" }));
        let active = shift.reaches("Applied");
        s.steer("settings", &json!({ "readLagMs": 0 }));
        let [live] = &listed(s, "ACTIVE")[..] else { panic!("there is not exactly one shift") };
        assert_eq!(
            (&live["awayFrom"], &live["comment"]),
            (&json!(A), &json!(format!("A drill & more [k8s:{}]", shift.uid())))
        );
        assert_eq!(
            (&active["status"]["phase"], &active["status"]["zonalShiftId"]),
            (&json!("Active"), &live["zonalShiftId"])
        );
        assert_minutes(&s.calls("StartZonalShift")[0].input["expiresIn"], 180);
        shift.event("ShiftStarted");

        s.cloud.clear("calls").unwrap();
        shift.edit(&json!({ "duration": "5h" }));
        shift.event("ShiftUpdated");
        assert_minutes(&s.calls("UpdateZonalShift")[0].input["expiresIn"], 300);
        s.lose_reply("CancelZonalShift");
        shift.remove();
        shift.event("ShiftEnded");
        assert_eq!(s.writes(), ["UpdateZonalShift", "CancelZonalShift", "CancelZonalShift"]);
        assert_eq!((listed(s, "ACTIVE").len(), &listed(s, "CANCELED")[0]["zonalShiftId"]), (0, &live["zonalShiftId"]));
    });
}

#[test]
fn a_shift_that_was_canceled_elsewhere_is_never_restarted_even_if_its_start_was_unconfirmed() {
    scenario(|s| {
        s.lose_reply("StartZonalShift");
        s.run(&["--backoff-min=1h", "--backoff-max=1h"]);
        let shift = away_from_a(s, "drill", json!({ "duration": "90m", "awayFrom": "USE1-AZ4" }));
        assert_eq!(shift.reaches("ArcUnreachable")["status"]["phase"], "Starting");
        s.kill();
        s.cancel(&text(&listed(s, "ACTIVE")[0]["zonalShiftId"]));
        s.run(&[]);
        assert_eq!(shift.reaches("Canceled")["status"]["phase"], "Canceled");

        shift.patch(&json!({ "metadata": { "annotations": null }, "spec": { "duration": "2h" } }));
        shift.reaches("Canceled");
        shift.remove();
        assert_eq!(s.writes(), ["StartZonalShift"]);
    });
}

#[test]
fn somebody_elses_shift_is_waited_for_and_never_touched() {
    scenario(|s| {
        let theirs = s.shift(NLB, B);
        s.run(&[]);
        let [doomed, shift] = ["doomed", "drill"].map(|name| away_from_a(s, name, json!({ "duration": "1h30m" })));
        assert_mentions(&shift.says("ShiftExists"), &[&theirs, B]);
        assert_eq!(doomed.reaches("ShiftExists")["status"]["phase"], "Pending");
        doomed.remove();
        assert_eq!(s.writes(), NONE);
        s.cancel(&theirs);
        shift.reaches("Active");

        s.steer("clock", &json!({ "advanceSeconds": 2 * 3600 }));
        assert_eq!(condition(&shift.reaches("Expired"), "Applied")["status"], "False");
        assert_eq!(s.writes(), ["StartZonalShift"]);
    });
}

#[test]
fn a_restored_shift_is_found_again_and_an_end_in_the_past_cancels_it() {
    scenario(|s| {
        s.run(&[]);
        let over = away_from_a(s, "over", json!({ "expiresAt": "2020-01-01T00:00:00Z" }));
        over.reaches("Expired");
        let shift = away_from_a(s, "drill", json!({ "duration": "1h" }));
        let id = shift.reaches("Active")["status"]["zonalShiftId"].clone();
        s.kill();
        let restored = shift.sibling(&shift.lose());
        s.run(&[]);
        assert_eq!(restored.reaches("Active")["status"]["zonalShiftId"], id);

        restored.edit(&json!({ "duration": null, "expiresAt": "2020-01-01T00:00:00Z" }));
        assert_eq!(restored.reaches("Expired")["status"]["phase"], "Expired");
        assert_eq!(s.writes(), ["StartZonalShift", "CancelZonalShift"]);
    });
}

#[test]
fn a_write_has_the_policy_poll_at_once() {
    scenario(|s| {
        s.fleet();
        let policy = s.follow_with(&["--sweep-interval=1h"], json!({ "pollInterval": "1h" }));
        let shift = away_from_a(s, "drill", json!({ "duration": "1h", "resourceArn": CLUSTER }));
        policy.reaches("Enforced");
        shift.remove();
        until("the taints to go", || s.tainted().is_empty());
    });
}

#[test]
fn bad_input_is_refused_with_the_field_and_the_valid_forms() {
    scenario(|s| {
        s.run(&[]);
        let table: [(Value, &[&str]); 3] = [
            (
                json!({ "duration": "1h", "awayFrom": "us-east-1h" }),
                &["spec.awayFrom", "us-east-1a (use1-az4), us-east-1b"],
            ),
            (json!({ "duration": "73H" }), &["spec.duration", "up to 72h", "1h30m"]),
            (json!({ "expiresAt": "2999-01-01T00:00:00Z" }), &["spec.expiresAt", "more than 72h"]),
        ];
        for (number, (spec, parts)) in table.into_iter().enumerate() {
            assert_mentions(&away_from_a(s, &format!("bad-{number}"), spec).says("InvalidSpec"), parts);
        }
        let unknown = away_from_a(s, "unknown", json!({ "duration": "1h", "resourceArn": format!("{NLB}0") }));
        assert_mentions(&unknown.says("ResourceNotManaged"), &["zonal_shift.config.enabled=true"]);

        let both = json!({ "resourceArn": NLB, "awayFrom": A, "duration": "1h", "expiresAt": "2020-01-01T00:00:00Z" });
        let created = s.cluster.api.create(&s.collection(SHIFT), &s.manifest(SHIFT, "both", &json!({}), &both));
        assert_mentions(&created.unwrap_err().to_string(), &["exactly one of"]);
        for spec in [json!({ "awayFrom": B }), json!({ "resourceArn": CLUSTER })] {
            let patched = s.cluster.api.patch(&unknown.path(), &json!({ "spec": spec }));
            assert_mentions(&patched.unwrap_err().to_string(), &["cannot be changed"]);
        }
        unknown.remove();
        assert_eq!(s.writes(), NONE);
    });
}
