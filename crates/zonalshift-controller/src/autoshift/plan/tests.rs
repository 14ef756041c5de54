use hawser_core::{Clock, Step as _};
use k8s_openapi::jiff::SignedDuration;

use super::*;
use crate::{cloud::Autoshift, zone::fixture::zone};

fn blocking(window: &str) -> Practice {
    let blocked_windows = text::comma_list(window).map(str::to_owned).collect();
    Practice { outcome_alarms: ["errors".to_owned()].into(), blocked_windows, ..Practice::default() }
}

fn wish(is_enabled: bool, window: Option<&str>) -> Desired {
    Desired { is_enabled, practice: window.map(blocking), adopts: false, elder: None, request: None }
}

fn resource(is_autoshift_enabled: bool, window: Option<&str>) -> Resource {
    Resource { is_autoshift_enabled: Some(is_autoshift_enabled), practice: window.map(blocking), ..Resource::default() }
}

/// The steps, or else the reason.
fn gist(plan: &Plan) -> String {
    let reason = plan.outcome.as_ref().map_or_else(|problem| problem.reason, |ready| ready.reason);
    if plan.steps.is_empty() { reason.to_owned() } else { text::join(plan.steps.iter().map(Step::summary), " > ") }
}

#[test]
fn the_configuration_comes_before_the_switch_and_goes_after_it() {
    let (open, monday) = (Some(""), Some("Mon:09:00-Mon:17:00"));
    let (adopting, younger) =
        (Desired { adopts: true, ..wish(true, open) }, Desired { elder: Some("old".into()), ..wish(true, open) });
    let table = [
        (
            false,
            wish(true, open),
            resource(false, None),
            "set up practice runs: outcomeAlarms: [errors] > turn autoshift on",
            false,
        ),
        (true, wish(true, open), resource(true, monday), "change the practice runs: blockedWindows: []", true),
        (true, wish(true, monday), resource(true, Some("MON:09:00-MON:17:00")), "Configured", true),
        (true, wish(false, open), resource(true, open), "turn autoshift off", true),
        (true, wish(false, None), resource(true, open), "turn autoshift off > stop the practice runs", true),
        (true, wish(false, None), resource(false, None), "Configured", false),
        (false, wish(true, open), resource(false, open), "AlreadyConfigured", false),
        (false, wish(false, None), resource(true, open), "AlreadyConfigured", false),
        (false, adopting, resource(true, open), "Configured", true),
        (false, younger, resource(false, None), "AlreadyConfigured", false),
    ];
    for (owned, desired, resource, expected, is_then_owned) in table {
        let plan = plan(Record { owned, ..Record::default() }, &desired, &resource);
        assert_eq!((gist(&plan).as_str(), plan.record.owned), (expected, is_then_owned));
    }
}

#[test]
fn deletion_waits_out_an_applied_autoshift() {
    for (is_applied, expected) in [(true, "AutoshiftActive"), (false, "turn autoshift off > stop the practice runs")] {
        let autoshifts = vec![Autoshift { zone: zone('a').id, is_applied, start: Timestamp::UNIX_EPOCH }];
        let resource = Resource { autoshifts, ..resource(true, Some("")) };
        assert_eq!(
            gist(&plan_deletion(Record { owned: true, ..Record::default() }, Some(&resource), clock(Timestamp::MAX))),
            expected
        );
    }
}

#[test]
fn deletion_gives_an_unconfirmed_create_time_to_show() {
    let record = Record { owned: true, attempted_at: Some(Timestamp::UNIX_EPOCH), ..Record::default() };
    for (visible_before, expected) in [(Timestamp::MIN, "CreateUnconfirmed"), (Timestamp::MAX, "Deleted")] {
        assert_eq!(gist(&plan_deletion(record.clone(), Some(&resource(false, None)), clock(visible_before))), expected);
    }
}

/// A clock by which all that was created before `visible_before` is listed.
fn clock(visible_before: Timestamp) -> Clock {
    Clock { now: visible_before, visibility_window: SignedDuration::ZERO }
}
