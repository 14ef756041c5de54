//! Replies without the fields that the AWS CLI's own examples leave out. The models call them all optional.

use serde_json::Value;

const OF_PERMISSION: &[&str] = &["permissionType", "featureSet", "status"];
const OF_ENDPOINT: &[&str] = &["HealthState", "ClientIPPreservationEnabled"];

fn left_out(operation: &str) -> &'static [&'static str] {
    match operation {
        "GetResourceShares" | "CreateResourceShare" | "UpdateResourceShare" => &["featureSet"],
        "GetPermission" | "ListPermissions" => OF_PERMISSION,
        "ListResources" | "ListPendingInvitationResources" => &["status", "resourceRegionScope"],
        "CreateAccelerator" | "DescribeAccelerator" | "ListAccelerators" | "UpdateAccelerator" => &["IpAddressFamily"],
        "CreateEndpointGroup" | "DescribeEndpointGroup" | "ListEndpointGroups" | "UpdateEndpointGroup" => OF_ENDPOINT,
        _ => &[],
    }
}

pub fn strip(operation: &str, reply: &mut Value) {
    match reply {
        Value::Object(fields) => {
            fields.retain(|name, _| !left_out(operation).contains(&name.as_str()));
            fields.values_mut().for_each(|field| strip(operation, field));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| strip(operation, item)),
        _ => {}
    }
}
