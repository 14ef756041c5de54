//! `ZonalAutoshift`.

use serde_json::{Value, json};

use super::{A, AUTOSHIFT, CLUSTER, NONE, Scenario, scenario};
use crate::support::{Object, assert_mentions, until};

const ALARM: &str = "arn:aws:cloudwatch:us-east-1:111122223333:alarm:shop-errors";
const CREATE: &str = "CreatePracticeRunConfiguration";
const UPDATE: &str = "UpdatePracticeRunConfiguration";
const DELETE: &str = "DeletePracticeRunConfiguration";
const SWITCH: &str = "UpdateZonalAutoshiftConfiguration";

fn autoshift(s: &Scenario, name: &str, mut run: Value) -> Object {
    run["outcomeAlarms"] = json!([ALARM]);
    s.create(AUTOSHIFT, name, &json!({ "resourceArn": CLUSTER, "practiceRun": run }))
}

#[test]
fn autoshift_is_configured_corrected_and_removed_in_the_order_that_arc_needs() {
    scenario(|s| {
        s.run(&[]);
        let object = autoshift(s, "shop", json!({ "blockedWindows": ["Mon:17:00-Tue:09:00"] }));
        assert_mentions(&object.says("InvalidSpec"), &["spec.practiceRun.blockedWindows[0]", "Mon:17:00-Mon:23:59"]);

        s.lose_reply(CREATE);
        object.edit(&json!({ "practiceRun": { "blockedWindows": ["Mon:17:00-Mon:23:59"] } }));
        let status = &object.reaches("Configured")["status"];
        assert_eq!((&status["owned"], &status["autoshiftStatus"]), (&json!(true), &json!("ENABLED")));
        object.event("Normal AutoshiftConfigured");

        object.edit(&json!({ "practiceRun": { "blockedWindows": null } }));
        object.reaches("Configured");
        let sent = &s.calls(UPDATE)[0].input;
        assert_eq!((&sent["blockedWindows"], &sent["outcomeAlarms"]), (&json!([]), &Value::Null));

        s.begin("autoshifts", CLUSTER, A);
        object.delete();
        assert_mentions(&object.says("AutoshiftActive"), &[A]);
        s.end("autoshifts", CLUSTER);
        object.until_gone();
        assert_eq!(s.writes(), [CREATE, SWITCH, UPDATE, SWITCH, DELETE]);
    });
}

#[test]
fn every_list_can_be_set_and_swapped_and_a_change_in_the_console_is_repaired() {
    scenario(|s| {
        s.run(&[]);
        let run = json!({ "blockingAlarms": [format!("{ALARM} 2")], "blockedDates": ["2030-12-24", "2030-1-1"], "blockedWindows": ["fri:9:00 - fri:17:00"] });
        let object = autoshift(s, "shop", run);
        object.reaches("Configured");
        object.edit(&json!({ "practiceRun": { "blockedWindows": null, "allowedWindows": ["Tue:09:00-Tue:16:00"] } }));
        object.reaches("Configured");
        let config = &s.resource(CLUSTER)["practiceRunConfiguration"];
        assert_eq!(
            (&config["allowedWindows"], config["blockedDates"].as_array().unwrap().len()),
            (&json!(["Tue:09:00-Tue:16:00"]), 2)
        );

        let off = json!({ "zonalAutoshiftStatus": "DISABLED" });
        s.arc(&format!("PUT /managedresources/{}", CLUSTER.replace('/', "%2F")), Some(&off));
        assert_mentions(&object.event("Warning Drifted"), &["turn autoshift on"]);
        until("the repair", || s.resource(CLUSTER)["zonalAutoshiftStatus"] == "ENABLED");
    });
}

#[test]
fn a_configuration_that_is_not_ours_is_left_alone_until_it_is_adopted() {
    scenario(|s| {
        let alarms = json!([{ "type": "CLOUDWATCH", "alarmIdentifier": ALARM }]);
        s.arc("POST /configuration", Some(&json!({ "resourceIdentifier": CLUSTER, "outcomeAlarms": alarms })));
        s.run(&[]);
        let stranger = autoshift(s, "stranger", json!({}));
        assert_mentions(&stranger.says("AlreadyConfigured"), &["spec.adopt"]);
        stranger.remove();
        assert_eq!(s.writes(), NONE);

        let [first, second] = ["first", "second"].map(|name| autoshift(s, name, json!({})));
        for object in [&second, &first] {
            object.edit(&json!({ "adopt": true, "deletionPolicy": "Retain" }));
        }
        first.reaches("Configured");
        assert_mentions(&second.says("AlreadyConfigured"), &["ZonalAutoshift first named the same resource"]);
        first.remove();
        second.reaches("Configured");
        assert_eq!(s.writes(), [SWITCH]);
    });
}
