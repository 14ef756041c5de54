//! What a person does and sees in the AWS console, behind the controller's back.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{LIST, OWNER, RECEIVER, Scenario, THIRD};
use crate::support::{text, until, until_some};

impl Scenario {
    #[track_caller]
    pub fn console(&self, account: &str, operation: &str, input: &Value) -> Value {
        self.cloud.ram(account, operation, input).unwrap().unwrap()
    }

    /// Every page. An unknown share has no entries.
    pub fn listed(&self, account: &str, operation: &str, mut input: Value) -> Vec<Value> {
        let mut items = Vec::new();
        input["maxResults"] = json!(500);
        while let Ok(page) = self.cloud.ram(account, operation, &input).unwrap() {
            items.extend(page.as_object().unwrap().values().find_map(Value::as_array).unwrap().clone());
            let Some(token) = page.get("nextToken") else { break };
            input["nextToken"] = token.clone();
        }
        items
    }

    /// Makes a share of the owner's, and returns its ARN once its resources are associated.
    pub fn offer(&self, principals: &[&str], resources: &[&str]) -> String {
        let input = json!({ "name": "offered", "principals": principals, "resourceArns": resources });
        let arn = text(&self.console(OWNER, "CreateResourceShare", &input)["resourceShare"]["resourceShareArn"]);
        until("the share to be active", || self.live(&arn)["status"] == "ACTIVE");
        arn
    }

    /// The usual offer: one prefix list, to the receiver.
    pub fn invite(&self) -> String {
        self.offer(&[RECEIVER], &[LIST])
    }

    /// Adds or removes members. `operation` is `Associate` or `Disassociate`.
    pub fn change(&self, operation: &str, arn: &str, field: &str, members: &[&str]) {
        self.console(OWNER, &format!("{operation}ResourceShare"), &json!({ "resourceShareArn": arn, field: members }));
    }

    /// `answer` is `Accept` or `Reject`.
    pub fn answer(&self, account: &str, answer: &str, arn: &str) {
        let is_pending = |invitation: &Value| invitation["status"] == "PENDING";
        let pending = until_some("an invitation", || self.invitations(account, arn).into_iter().find(is_pending));
        let input = json!({ "resourceShareInvitationArn": pending["resourceShareInvitationArn"] });
        self.console(account, &format!("{answer}ResourceShareInvitation"), &input);
    }

    pub fn invitations(&self, account: &str, arn: &str) -> Vec<Value> {
        self.listed(account, "GetResourceShareInvitations", json!({ "resourceShareArns": [arn] }))
    }

    pub fn receiver_sees(&self, arn: &str) -> bool {
        let filter = json!({ "resourceOwner": "OTHER-ACCOUNTS", "resourceShareArns": [arn] });
        !self.listed(RECEIVER, "GetResourceShares", filter).is_empty()
    }

    pub fn live(&self, arn: &str) -> Value {
        self.listed(OWNER, "GetResourceShares", json!({ "resourceOwner": "SELF", "resourceShareArns": [arn] }))
            .remove(0)
    }

    /// The state of every share that the owner ever made, sorted.
    pub fn share_states(&self) -> Vec<String> {
        sorted(&self.listed(OWNER, "GetResourceShares", json!({ "resourceOwner": "SELF" })), "status")
    }

    /// The share's `PRINCIPAL`s, `RESOURCE`s or `SOURCE`s that are in it or on their way in, sorted.
    pub fn members(&self, arn: &str, type_: &str) -> Vec<String> {
        let filter = json!({ "associationType": type_, "resourceShareArns": [arn] });
        let mut listed = self.listed(OWNER, "GetResourceShareAssociations", filter);
        listed.retain(|association| text(&association["status"]).starts_with("ASSOCIAT"));
        sorted(&listed, "associatedEntity")
    }

    pub fn permissions(&self, arn: &str) -> Vec<String> {
        sorted(&self.listed(OWNER, "ListResourceSharePermissions", json!({ "resourceShareArn": arn })), "arn")
    }

    pub fn make_permission(&self, name: &str, resource_type: &str) -> String {
        let template = template("DescribeTags");
        let input = json!({ "name": name, "resourceType": resource_type, "policyTemplate": template });
        text(&self.console(OWNER, "CreatePermission", &input)["permission"]["arn"])
    }

    /// Its default version, with the template in the field `permission`.
    pub fn live_permission(&self, arn: &str) -> Value {
        self.console(OWNER, "GetPermission", &json!({ "permissionArn": arn }))["permission"].take()
    }

    pub fn versions(&self, permission: &str) -> Vec<String> {
        sorted(&self.listed(OWNER, "ListPermissionVersions", json!({ "permissionArn": permission })), "version")
    }

    /// The versions of the share's permissions.
    pub fn attached_versions(&self, share: &str) -> Vec<String> {
        sorted(&self.listed(OWNER, "ListResourceSharePermissions", json!({ "resourceShareArn": share })), "version")
    }

    pub fn tags(&self, arn: &str) -> BTreeMap<String, String> {
        self.live(arn)["tags"].as_array().unwrap().iter().map(|tag| (text(&tag["key"]), text(&tag["value"]))).collect()
    }

    pub fn tag(&self, arn: &str, key: &str, value: &str) {
        self.console(
            OWNER,
            "TagResource",
            &json!({ "resourceShareArn": arn, "tags": [{ "key": key, "value": value }] }),
        );
    }

    /// Puts the three accounts in one Organization, and the receiver in a unit.
    pub fn organize(&self, is_sharing_enabled: bool) {
        let organization = json!({
            "id": "o-aaaaaaaaaa",
            "accounts": [OWNER, RECEIVER, THIRD],
            "units": { "ou-aaaa-11111111": [RECEIVER] },
            "sharingEnabled": is_sharing_enabled,
        });
        self.steer("aws/organizations", &organization);
    }
}

/// A policy template that allows these EC2 actions.
pub fn template(actions: &str) -> String {
    let actions: Vec<String> = actions.split(' ').map(|action| format!("ec2:{action}")).collect();
    json!({ "Effect": "Allow", "Action": actions }).to_string()
}

fn sorted(items: &[Value], field: &str) -> Vec<String> {
    let mut values: Vec<String> = items.iter().map(|item| text(&item[field])).collect();
    values.sort();
    values
}
