//! What `doctor` asks of AWS.

use std::collections::HashSet;

use hawser_core::CheckResult;

use super::{Cloud, zones};
use crate::arn::ResourceArn;

impl Cloud {
    /// A policy in IAM names the resources, so ARC can be asked only about those that objects name.
    pub async fn check(&self, followed: &[ResourceArn]) -> Vec<(String, CheckResult)> {
        let regions: HashSet<_> = followed.iter().map(|arn| &arn.region).chain(self.default_region()).collect();
        let Some(region) = regions.iter().next() else {
            return vec![(
                "region".to_owned(),
                CheckResult::Fault("none is set; give --aws-region or AWS_REGION".to_owned()),
            )];
        };
        let mut errors = vec![self.aws.check_identity(region).await];
        for region in regions {
            let listed =
                zones::list(&self.aws, region).await.map(|zones| format!("{region} has {}", zones.zones().count()));
            let finding = CheckResult::from(listed).excused("Without it, only the nodes' labels name the zones");
            errors.push(("ec2:DescribeAvailabilityZones".to_owned(), finding));
        }
        let action = "arc-zonal-shift:GetManagedResource";
        if followed.is_empty() {
            errors.push((
                action.to_owned(),
                CheckResult::Note("not tried, since no ZonalShiftPolicy names a resource yet".to_owned()),
            ));
        }
        for arn in followed {
            errors.push((
                action.to_owned(),
                self.resource(arn).await.map(|_| format!("{arn} has zonal shift enabled")).into(),
            ));
            let shifts = self.client(arn).list_zonal_shifts().resource_identifier(arn.as_str());
            let (action, finding) = self.calls.probe("ListZonalShifts", shifts.send()).await;
            errors.push((action, finding.excused("Only a ZonalShift needs it")));
        }
        errors
    }
}
