//! Reads the tags of VPC Lattice services.

use std::collections::BTreeMap;

use hawser_core::{
    Problem,
    aws::{Arn, Aws},
    tags::Tags,
};

use crate::cloud::{AccountRegion, Session};

const OPERATION: &str = "GetResources";
const BATCH: usize = 100;

/// By ARN. One that the tagging API does not list yet is left out, and so is one of another account or region.
pub async fn service_tags(
    aws: &Aws,
    scope: &AccountRegion,
    session: &Session,
    mut arns: Vec<String>,
) -> Result<BTreeMap<String, Tags>, Problem> {
    arns.retain(|arn| {
        Arn::parse(arn).is_ok_and(|arn| {
            arn.account.as_ref() == Some(&session.account) && arn.region.as_ref() == Some(&scope.region)
        })
    });
    let (role, mut all) = (aws.role_of(&scope.caller, &scope.region).await?, BTreeMap::new());
    let client = aws_sdk_resourcegroupstagging::Client::new(&aws.config_as(
        role,
        "Resource Groups Tagging API",
        &scope.region,
        None,
    ));
    for batch in arns.chunks(BATCH) {
        let reply = aws
            .service("tag")
            .read(OPERATION, || client.get_resources().set_resource_arn_list(Some(batch.to_vec())).send())
            .await?;
        for listed in reply.resource_tag_mapping_list.into_iter().flatten() {
            all.extend(
                listed
                    .resource_arn
                    .map(|arn| (arn, listed.tags.into_iter().flatten().map(|tag| (tag.key, tag.value)).collect())),
            );
        }
    }
    Ok(all)
}
