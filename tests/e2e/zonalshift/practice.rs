//! Practice runs on demand, and their outcomes.

use serde_json::json;

use super::{A, ACCOUNT, AUTOSHIFT, CLUSTER, scenario};
use crate::support::assert_mentions;

const START: &str = "hawser.dev/start-practice-run";

#[test]
fn each_request_starts_at_most_one_run_and_its_outcome_is_shown() {
    scenario(|s| {
        let alarm = format!("arn:aws:cloudwatch:us-east-1:{ACCOUNT}:alarm:errors");
        s.run(&[]);
        let object = s.create(
            AUTOSHIFT,
            "shop",
            &json!({ "resourceArn": CLUSTER, "practiceRun": { "outcomeAlarms": [alarm] } }),
        );
        object.reaches("Configured");
        object.annotate(START, "us-east-1x");
        assert_mentions(&object.event("not a known zone"), &["PracticeRunRefused"]);

        object.annotate(START, " US-east-1a ");
        let until_outcome =
            |outcome: &str| object.until(outcome, |object| object["status"]["lastPracticeRun"]["outcome"] == outcome);
        assert_eq!(until_outcome("PENDING")["status"]["lastPracticeRun"]["zoneId"], A);
        s.steer("aws/alarms", &json!({ "arn": alarm, "red": true }));
        until_outcome("FAILED");
        object.event("PracticeRunFailed");

        object.annotate(START, "us-east-1a again");
        object.event("to try again, change the annotation");
        s.steer("aws/alarms", &json!({ "arn": alarm, "red": false }));
        s.run(&[]);
        s.resync();
        assert_eq!(s.calls("StartPracticeRun").len(), 2);
        assert!(object.events().iter().all(|event| !event.contains("Drifted")));
    });
}
