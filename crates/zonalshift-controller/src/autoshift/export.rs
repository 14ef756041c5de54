//! Manifests for the resources of one region that have practice runs.

use std::sync::Arc;

use hawser_core::{App, Draft, Exportable, Index, Problem, tags::Tags};
use serde_json::json;

use super::desired::{desired, in_our_spelling};
use crate::{
    api::{DeletionPolicy, PracticeRun, ZonalAutoshift, ZonalAutoshiftSpec},
    arn::ResourceArn,
    cloud::{Cloud, Practice},
};

pub fn wire(app: &mut App, cloud: &Arc<Cloud>, by_arn: &Index<ZonalAutoshift>) {
    let (cloud, by_arn) = (Arc::clone(cloud), by_arn.clone());
    app.export::<ZonalAutoshift, _>(move |_| {
        let (cloud, by_arn) = (Arc::clone(&cloud), by_arn.clone());
        async move { list(&cloud, &by_arn).await }
    });
}

async fn list(cloud: &Cloud, by_arn: &Index<ZonalAutoshift>) -> Result<Vec<Exportable>, Problem> {
    let region =
        cloud.aws.default_region().ok_or_else(|| Problem::invalid("--aws-region", "give the region to export"))?;
    let mut found = Vec::new();
    for (arn, name) in cloud.managed_resources(region).await? {
        let manifest = match ResourceArn::parse(&arn) {
            Ok(parsed) => {
                let resource = cloud.resource(&parsed).await?;
                let Some(practice) = &resource.practice else { continue };
                match (by_arn.keys(parsed.as_str()).first(), resource.is_autoshift_enabled) {
                    (Some(holder), _) => Err(format!("ZonalAutoshift {holder} names it")),
                    (None, None) => Err("ARC does not say whether autoshift is on".to_owned()),
                    (None, Some(is_enabled)) => draft(&arn, is_enabled, in_our_spelling(practice)),
                }
            }
            Err(fault) => Err(fault),
        };
        found.push(Exportable { arn, name, tags: Tags::new(), manifest });
    }
    Ok(found)
}

fn draft(arn: &str, enabled: bool, practice: Practice) -> Result<Draft, String> {
    let practice_run = Some(PracticeRun {
        outcome_alarms: practice.outcome_alarms.into_iter().collect(),
        blocking_alarms: practice.blocking_alarms.into_iter().collect(),
        blocked_dates: practice.blocked_dates.into_iter().collect(),
        blocked_windows: practice.blocked_windows.into_iter().collect(),
        allowed_windows: practice.allowed_windows.into_iter().collect(),
    });
    let (resource_arn, deletion_policy) = (arn.to_owned(), DeletionPolicy::Retain);
    let spec = ZonalAutoshiftSpec { resource_arn, enabled, practice_run, adopt: true, deletion_policy };
    desired(&spec, None).map_err(|problem| format!("a spec cannot express it: {problem}"))?;
    Ok(Draft { spec: json!(spec), ..Draft::default() })
}
