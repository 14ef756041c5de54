//! Detection, by way of the follower that uses it.

use hawser_core::Stored;
use serde_json::{Value, json};

use super::*;
use crate::{
    api::ShiftType::{Autoshift, FisExperiment, Manual, PracticeRun},
    cloud::{self, ActiveShift},
    cluster::PolicyState,
    polls::PollResult,
    zone::fixture::{map, zone},
};

const ARN: &str = "arn:aws:eks:us-east-1:111122223333:cluster/shop";

fn at(minute: i64) -> Timestamp {
    Timestamp::from_second(minute * 60).unwrap()
}

/// From minute 0 to minute 1.
fn listed(type_: ShiftType, letter: char, is_applied: bool) -> ActiveShift {
    let (id, comment) = (format!("{type_:?}-{letter}"), String::new());
    ActiveShift { id, type_, zone: zone(letter).id, is_applied, start: at(0), expiry: at(1), comment }
}

fn answer(minute: i64, shifts: &[ActiveShift], autoshift: Option<(char, bool)>) -> PollResult {
    let autoshift =
        autoshift.map(|(letter, is_applied)| cloud::Autoshift { zone: zone(letter).id, is_applied, start: at(0) });
    let (shifts, autoshifts) = (shifts.to_vec(), autoshift.into_iter().collect());
    PollResult {
        answer: Some(Resource { read_at: at(minute), shifts, autoshifts, ..Resource::default() }),
        failure: None,
    }
}

fn blind() -> PollResult {
    PollResult { answer: None, failure: Some(Problem::retry("ArcUnreachable", "down")) }
}

/// A policy that stored `earlier`, and has now `last_poll`.
fn follow(types: &Value, earlier: &PollResult, last_poll: &PollResult, minute: i64) -> PolicyState {
    let sources = [Source::of(&ResourceArn::parse(ARN).unwrap(), earlier.clone(), None).status];
    let spec = json!({ "resourceArns": [ARN], "shiftTypes": types });
    let policy: Stored<_> =
        serde_json::from_value(json!({ "metadata": {}, "spec": spec, "status": { "sources": sources } })).unwrap();
    PolicyState::of(&policy, |_| last_poll.clone(), at(minute))
}

fn in_force(state: &PolicyState) -> Vec<(ShiftType, char)> {
    let letter = |shift: &ShiftStatus| map().zone(&shift.zone_id).name.unwrap().0.pop().unwrap();
    state.shifts.iter().map(|shift| (shift.type_, letter(shift))).collect()
}

fn detected(last_poll: &PollResult) -> Vec<(ShiftType, char)> {
    in_force(&follow(&Value::Null, &PollResult::default(), last_poll, 0))
}

#[test]
fn an_autoshift_counts_once_wherever_and_however_arc_lists_it() {
    let own = Some(('b', true));
    for (mirror, own) in [(None, own), (Some(Autoshift), own), (Some(Manual), own), (Some(Autoshift), None)] {
        let last_poll = answer(0, &Vec::from_iter(mirror.map(|type_| listed(type_, 'b', true))), own);
        assert_eq!(detected(&last_poll), [(Autoshift, 'b')], "{mirror:?}");
        assert_eq!(in_force(&follow(&json!(["Manual"]), &PollResult::default(), &last_poll, 0)), [], "{mirror:?}");
    }
}

#[test]
fn an_answer_replaces_the_last_one_whole() {
    let (a, b) = (answer(0, &[listed(Manual, 'a', true)], None), answer(0, &[listed(Manual, 'b', true)], None));
    assert_eq!(in_force(&follow(&Value::Null, &a, &b, 0)), [(Manual, 'b')]);
}

#[test]
fn a_shift_that_is_not_applied_masks_none_that_is() {
    let (applied, waiting) = (listed(Manual, 'a', true), listed(Autoshift, 'a', false));
    for shifts in [[applied.clone(), waiting.clone()], [waiting, applied]] {
        assert_eq!(detected(&answer(0, &shifts, Some(('a', false)))), [(Manual, 'a')]);
    }
}

#[test]
fn only_arc_ends_a_shift_while_it_answers_or_has_not_been_asked() {
    for type_ in [Manual, PracticeRun] {
        let last_poll = answer(0, &[listed(type_, 'a', true)], None);
        assert_eq!(in_force(&follow(&Value::Null, &last_poll, &last_poll, 999)), [(type_, 'a')]);
        assert_eq!(in_force(&follow(&Value::Null, &last_poll, &PollResult::default(), 999)), [(type_, 'a')]);
    }
}

#[test]
fn while_blind_each_type_ends_by_its_own_rule() {
    for (type_, end) in [(Manual, 1), (PracticeRun, 30), (FisExperiment, 370), (Autoshift, 370)] {
        let last = answer(10, &[listed(type_, 'a', true)], None);
        let [before, after] = [end - 1, end].map(|minute| follow(&Value::Null, &last, &blind(), minute));
        assert_eq!((in_force(&before), before.lapses_at), (vec![(type_, 'a')], Some(at(end))));
        assert_eq!(in_force(&after), []);
    }
}

#[test]
fn a_blind_leader_prefers_what_another_stored_later() {
    let stale = PollResult { failure: blind().failure, ..answer(0, &[], None) };
    let stored = answer(1, &[], Some(('c', true)));
    assert_eq!(in_force(&follow(&Value::Null, &stored, &stale, 2)), [(Autoshift, 'c')]);
}

#[test]
fn the_stored_time_moves_only_with_a_change_or_every_five_minutes_of_a_shift() {
    let (idle, rolled) = ([].as_slice(), ActiveShift { expiry: at(5), ..listed(PracticeRun, 'a', true) });
    let (practice, rolled) = (&[listed(PracticeRun, 'a', true)], &[rolled]);
    for (before, now, minute, stored) in
        [(idle, idle, 99, 0), (idle, practice, 1, 1), (practice, rolled, 4, 0), (practice, rolled, 5, 5)]
    {
        let state = follow(&Value::Null, &answer(0, before, None), &answer(minute, now, None), minute);
        assert_eq!(state.sources[0].status.last_success_time, Some(Time(at(stored))), "at {minute}");
    }
}
