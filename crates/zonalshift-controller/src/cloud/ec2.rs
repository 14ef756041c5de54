//! All that uses EC2's SDK.

use hawser_core::{
    Problem,
    aws::{Aws, Region},
};

use crate::zone::ZoneMap;

/// Whatever their state: an impaired zone is the one that matters.
pub async fn zones(aws: &Aws, region: &Region) -> Result<ZoneMap, Problem> {
    let client = aws_sdk_ec2::Client::new(&aws.config(region));
    let call = || client.describe_availability_zones().send();
    let reply = aws.service("ec2").read("DescribeAvailabilityZones", call).await?;
    let mut map = ZoneMap::default();
    for (id, name) in reply.availability_zones().iter().filter_map(|zone| zone.zone_id().zip(zone.zone_name())) {
        map.learn(id, name);
    }
    Ok(map)
}
