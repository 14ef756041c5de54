//! An autoshift's writes to ARC.

use std::collections::BTreeSet;

use aws_sdk_arczonalshift::types::{ControlCondition, ControlConditionType, ZonalAutoshiftStatus};
use hawser_core::aws::CallError;

use super::plan::Step;
use crate::{
    arn::ResourceArn,
    cloud::{Cloud, Practice},
};

pub async fn apply(cloud: &Cloud, arn: &ResourceArn, step: &Step) -> Result<(), CallError> {
    let (client, operation, arn) = (cloud.client(arn), hawser_core::Step::operation(step), arn.as_str());
    // Both builders have these setters. An empty list clears a field, and one that is left out keeps it.
    macro_rules! with_changes {
        ($request:expr, $from:expr, $to:expr) => {{
            let changed = |list: fn(&Practice) -> &BTreeSet<String>| {
                (list($from) != list($to)).then(|| list($to).iter().cloned().collect::<Vec<_>>())
            };
            $request
                .resource_identifier(arn)
                .set_outcome_alarms(changed(|practice| &practice.outcome_alarms).map(alarms))
                .set_blocking_alarms(changed(|practice| &practice.blocking_alarms).map(alarms))
                .set_blocked_dates(changed(|practice| &practice.blocked_dates))
                .set_blocked_windows(changed(|practice| &practice.blocked_windows))
                .set_allowed_windows(changed(|practice| &practice.allowed_windows))
        }};
    }
    match step {
        Step::Create(to, _) => {
            let request = with_changes!(client.create_practice_run_configuration(), &Practice::default(), to);
            cloud.calls.write(operation, request.send()).await.map(drop)
        }
        Step::Update { from, to, .. } => {
            let request = with_changes!(client.update_practice_run_configuration(), from, to);
            cloud.calls.write(operation, request.send()).await.map(drop)
        }
        Step::Switch(is_on) => {
            let status = if *is_on { ZonalAutoshiftStatus::Enabled } else { ZonalAutoshiftStatus::Disabled };
            let request = client.update_zonal_autoshift_configuration().resource_identifier(arn);
            cloud.calls.write(operation, request.zonal_autoshift_status(status).send()).await.map(drop)
        }
        Step::Practise { zone, .. } => {
            let request = client.start_practice_run().resource_identifier(arn).away_from(&zone.0);
            cloud.calls.write(operation, request.comment("Started from Kubernetes").send()).await.map(drop)
        }
        Step::Delete => {
            let request = client.delete_practice_run_configuration().resource_identifier(arn);
            cloud.calls.write(operation, request.send()).await.map(drop)
        }
    }
}

fn alarms(arns: Vec<String>) -> Vec<ControlCondition> {
    let alarm =
        |arn| ControlCondition::builder().r#type(ControlConditionType::Cloudwatch).alarm_identifier(arn).build();
    // Building fails only if one of those two fields is missing.
    arns.into_iter().flat_map(alarm).collect()
}
