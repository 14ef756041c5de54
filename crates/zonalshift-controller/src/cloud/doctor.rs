//! What `doctor` asks of AWS.

use std::collections::HashSet;

use hawser_core::{Check, CheckResult};

use super::{Cloud, zones};
use crate::arn::ResourceArn;

impl Cloud {
    /// A policy in IAM names the resources, so ARC can be asked only about those that objects name.
    pub async fn check(&self, followed: &[ResourceArn]) -> Vec<Check> {
        let regions: HashSet<_> = followed.iter().map(|arn| &arn.region).chain(self.aws.default_region()).collect();
        let Some(region) = regions.iter().next() else {
            return vec![Check::new("region", Err("none is set; give --aws-region or AWS_REGION"))];
        };
        let mut checks = vec![self.aws.check_identity(region).await];
        for region in regions {
            let listed =
                zones::list(&self.aws, region).await.map(|zones| format!("{region} has {}", zones.zones().count()));
            let check = Check::new("ec2:DescribeAvailabilityZones", listed);
            checks.push(check.excused("Without it, only the nodes' labels name the zones"));
        }
        let action = "arc-zonal-shift:GetManagedResource";
        if followed.is_empty() {
            let result = CheckResult::Note("not tried, since no ZonalShiftPolicy names a resource yet".to_owned());
            checks.push(Check { subject: action.to_owned(), result });
        }
        for arn in followed {
            checks.push(Check::new(action, self.resource(arn).await.map(|_| format!("{arn} has zonal shift enabled"))));
            let shifts = self.client(arn).list_zonal_shifts().resource_identifier(arn.as_str());
            checks.push(
                self.calls
                    .probe("ListZonalShifts", shifts.send())
                    .await
                    .excused("Only a ZonalShift and a ZonalAutoshift need it"),
            );
        }
        checks
    }
}
