use hawser_core::Clock;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::{
    api::ShiftType,
    cloud::ActiveShift,
    shift::{
        desired::{Times, desired},
        model::Changes,
    },
    zone::fixture::{map, zone},
};

fn at(minute: i64) -> Timestamp {
    Timestamp::from_second(minute * 60).unwrap()
}

fn read(mut spec: Value, running_at: Option<i64>) -> Result<Desired, Problem> {
    spec["resourceArn"] = json!("");
    let away_from = spec.as_object_mut().unwrap().entry("awayFrom").or_insert(json!("us-east-1a"));
    let zone = map().find(away_from.as_str().unwrap());
    desired(
        &serde_json::from_value(spec).unwrap(),
        zone,
        "[k8s:id]",
        &Times { created: at(0), running_at: running_at.map(at) },
    )
}

fn found(phase: ShiftPhase, expiry: i64) -> Observed {
    let (id, comment) = ("s1".to_owned(), "[k8s:id]".to_owned());
    let ours = Found { id, zone: zone('a').id, start: at(0), expiry: at(expiry), comment, phase, is_applied: true };
    Observed { ours: Some(ours), rival: None, rival_object: None }
}

fn attempted(minute: i64) -> Record {
    Record { attempted_at: Some(at(minute)), ..Record::default() }
}

/// Of a shift that was sent to end at this minute.
fn started(end: i64) -> Record {
    let shift = Started { id: "s1".to_owned(), zone: zone('a'), start: at(0), expiry: at(end) };
    Record {
        shift: Some(shift),
        sent: Some(Terms { end: at(end), comment: "[k8s:id]".to_owned() }),
        ..Record::default()
    }
}

/// The step if there is one, else the reason.
fn gist(plan: &Plan) -> String {
    let reason = plan.outcome.as_ref().map_or_else(|problem| problem.reason, |ready| ready.reason);
    plan.steps.first().map_or(reason.to_owned(), ToString::to_string)
}

fn input(record: Record, observed: &Observed, minute: i64) -> PlanInput<'_> {
    PlanInput { record, observed, clock: Clock { now: at(minute), visibility_window: SignedDuration::from_secs(30) } }
}

#[test]
fn a_shift_of_an_hour_in_every_situation() {
    use ShiftPhase::{Active, Canceled, Expired};
    const START: &str = "shift traffic away from us-east-1a (use1-az4) until 1970-01-01T01:00:00Z";
    const EXTEND: &str = "end shift s1 at 1970-01-01T01:00:00Z";
    let (id, comment, zone) = ("theirs".to_owned(), String::new(), zone('b').id);
    let rival =
        ActiveShift { id, type_: ShiftType::Manual, zone, is_applied: true, start: at(0), expiry: at(9), comment };
    let (nothing, taken) = (Observed::default(), Observed { rival_object: None, ours: None, rival: Some(rival) });
    let in_doubt = |end| Record { unconfirmed: Some(Changes { end, comment: !end }), ..started(60) };
    let table = [
        ("it is new", Record::default(), &nothing, 0, START),
        ("a start that may be lost is safe to repeat", attempted(0), &nothing, 0, START),
        ("a lost reply", attempted(0), &found(Active, 61), 1, "Active"),
        ("a lost reply, then an edit", attempted(0), &found(Active, 30), 1, EXTEND),
        ("a lost reply, then a cancel in the console", attempted(0), &found(Canceled, 60), 1, "Canceled"),
        ("somebody else's shift", Record::default(), &taken, 0, "ShiftExists"),
        ("theirs outlasts our end", Record::default(), &taken, 60, "Expired"),
        ("our end, with a start unconfirmed", attempted(60), &nothing, 60, "StartUnconfirmed"),
        ("it was edited", started(30), &found(Active, 30), 1, EXTEND),
        ("an edit was undone after its reply was lost", in_doubt(true), &found(Active, 90), 1, EXTEND),
        ("and reads lag", in_doubt(true), &found(Active, 60), 1, EXTEND),
        ("and it was to the comment", in_doubt(false), &found(Active, 5), 1, "change the comment of shift s1"),
        ("it was shortened in the console", started(60), &found(Active, 5), 1, "Active"),
        ("and so ran out early", started(60), &found(Expired, 5), 6, "Expired"),
        ("reads lag", started(60), &nothing, 1, "Starting"),
        ("its end is past", started(90), &found(Active, 90), 60, "cancel shift s1"),
        ("it is over for good", Record { ended: Some(Canceled), ..started(60) }, &nothing, 1, "Canceled"),
    ];
    let wish = read(json!({ "duration": "1h" }), None).unwrap();
    for (case, record, observed, minute, expected) in table {
        assert_eq!(gist(&input(record, observed, minute).plan(Some(&wish))), expected, "{case}");
    }
}

#[test]
fn deletion_cancels_what_was_or_may_have_been_started() {
    let nothing = Observed::default();
    for (record, observed, expected) in [
        (Record::default(), &nothing, "NeverStarted"),
        (started(60), &nothing, "cancel shift s1"),
        (attempted(1), &found(ShiftPhase::Active, 60), "cancel shift s1"),
        (attempted(1), &nothing, "StartUnconfirmed"),
        (attempted(0), &nothing, "NeverStarted"),
    ] {
        assert_eq!(gist(&input(record, observed, 1).plan_deletion()), expected);
    }
}

#[test]
fn an_end_is_read_as_people_write_it() {
    for (spec, minute) in [
        (json!({ "duration": "90m" }), 90),
        (json!({ "duration": " 1H30M\r\n" }), 90),
        (json!({ "duration": "3d" }), 72 * 60),
        (json!({ "expiresAt": "1970-01-01 03:00+01:00\n" }), 120),
    ] {
        assert_eq!(read(spec, None).unwrap().terms.end, at(minute));
    }
    let extended = read(json!({ "expiresAt": "1970-01-05T00:00:00Z", "comment": "two\r\nlines " }), Some(24 * 60));
    assert_eq!(extended.unwrap().terms.comment, "two lines [k8s:id]");
}

#[test]
fn bad_input_gets_the_field_and_the_valid_forms() {
    for (spec, field, form) in [
        (json!({ "duration": "72h1m" }), "spec.duration", "90m, 1h30m or 72h"),
        (json!({ "duration": "90" }), "spec.duration", "90m, 1h30m or 72h"),
        (json!({ "expiresAt": "1970-01-01T03:00:00" }), "spec.expiresAt", "with an offset"),
        (json!({ "expiresAt": "1970-01-05T00:00:00Z" }), "spec.expiresAt", "more than 72h"),
        (json!({ "duration": "1h", "awayFrom": "us-east-1z" }), "spec.awayFrom", "us-east-1a (use1-az4)"),
        (json!({ "duration": "1h", "comment": "é".repeat(86) }), "spec.comment", "85 characters"),
        (json!({}), "spec", "exactly one of"),
    ] {
        let Problem { reason, message, .. } = read(spec, None).unwrap_err();
        assert!(
            reason == "InvalidSpec" && message.starts_with(&format!("{field}: ")) && message.contains(form),
            "{message}"
        );
    }
}
