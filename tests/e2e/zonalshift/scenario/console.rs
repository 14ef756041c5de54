//! What people and AWS do to ARC, behind the controller's back.

use serde_json::{Value, json};

use super::Scenario;
use crate::{support::text, zonalshift::ACCOUNT};

impl Scenario<'_> {
    #[track_caller]
    pub fn arc(&self, request: &str, input: Option<&Value>) -> Value {
        self.cloud.arc(ACCOUNT, request, input).unwrap()
    }

    pub fn register(&self, arn: &str) {
        self.steer("aws/managed-resources", &json!({ "arn": arn }));
    }

    pub fn resource(&self, arn: &str) -> Value {
        self.arc(&format!("GET /managedresources/{}", arn.replace('/', "%2F")), None)
    }

    /// Starts a manual shift of an hour, and returns its id.
    #[track_caller]
    pub fn shift(&self, arn: &str, zone_id: &str) -> String {
        let input = json!({ "resourceIdentifier": arn, "awayFrom": zone_id, "expiresIn": "1h", "comment": "by hand" });
        text(&self.arc("POST /zonalshifts", Some(&input))["zonalShiftId"])
    }

    pub fn cancel(&self, id: &str) {
        self.arc(&format!("DELETE /zonalshifts/{id}"), None);
    }

    /// `what` is `autoshifts`, `practice-runs` or `experiments`.
    pub fn begin(&self, what: &str, arn: &str, zone_id: &str) {
        self.steer(&format!("aws/{what}"), &json!({ "arn": arn, "awayFrom": zone_id }));
    }

    /// The same, or `managed-resources`.
    pub fn end(&self, what: &str, arn: &str) {
        self.cloud.withdraw(&format!("aws/{what}"), &json!({ "arn": arn })).unwrap();
    }

    pub fn fail_with(&self, operation: &str, status: u16) {
        self.steer("faults", &json!({ "operation": operation, "status": status }));
    }

    pub fn lose_reply(&self, operation: &str) {
        self.steer("faults", &json!({ "operation": operation, "when": "after", "count": 1 }));
    }
}
