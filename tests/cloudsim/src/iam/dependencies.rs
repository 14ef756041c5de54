//! The actions that a call needs beside its own, since AWS does part of the work as the caller.

use serde_json::Value;

use crate::{settings::Settings, wire::Invocation};

/// By the kind in a resource's ARN.
const TO_SHARE: &[(&str, &[&str])] = &[
    (":subnet/", &["ec2:DescribeSubnets", "ec2:DescribeVpcs"]),
    (":transit-gateway/", &["ec2:DescribeTransitGateways"]),
    (":ipam-pool/", &["ec2:PutResourcePolicy"]),
];
const TO_UNSHARE: &[(&str, &[&str])] = &[(":ipam-pool/", &["ec2:DeleteResourcePolicy"])];
const TO_ADD_ENDPOINTS: [&str; 4] =
    ["ec2:DescribeAddresses", "ec2:DescribeInstances", "ec2:DescribeInternetGateways", "ec2:DescribeSubnets"];

pub fn of(Invocation { operation, input, .. }: &Invocation, settings: &Settings) -> Vec<&'static str> {
    let items = |field| input.get(field).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let by_resource = |table: &[(&str, &[&'static str])]| {
        let is_named = |kind| items("resourceArns").iter().filter_map(Value::as_str).any(|arn| arn.contains(kind));
        table.iter().filter(|(kind, _)| is_named(*kind)).flat_map(|(_, actions)| actions.to_vec()).collect()
    };
    match *operation {
        "AssumeRole" if settings.aws.tags_sessions => vec!["sts:TagSession"],
        "CreateResourceShare" | "AssociateResourceShare" => by_resource(TO_SHARE),
        "DisassociateResourceShare" => by_resource(TO_UNSHARE),
        "UpdateAcceleratorAttributes" => match input.get("FlowLogsEnabled").and_then(Value::as_bool) {
            Some(true) => vec!["logs:CreateLogDelivery", "s3:GetBucketPolicy", "s3:PutBucketPolicy"],
            _ => vec!["logs:DeleteLogDelivery"],
        },
        _ if settings.aga.endpoints_need_ec2_reads && !items("EndpointConfigurations").is_empty() => {
            TO_ADD_ENDPOINTS.into()
        }
        _ => Vec::new(),
    }
}
