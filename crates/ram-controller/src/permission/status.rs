//! A permission's status fields.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::model::Permission;
use crate::{api::PermissionStatus, owned::Shown};

pub fn status(shown: Shown<'_, Permission>, stored: Option<&PermissionStatus>) -> PermissionStatus {
    match shown {
        Shown::Resource(live) => PermissionStatus {
            ack: live.arn.metadata(&live.arn.owner).into(),
            status: Some(live.state.clone()),
            version: Some(live.version.to_string()),
            default_version: Some(true),
            is_resource_type_default: Some(live.is_type_default),
            permission_type: live.managed_by.clone(),
            feature_set: live.feature_set.clone(),
            creation_time: live.created.map(Time),
            last_updated_time: live.updated.map(Time),
        },
        Shown::NothingYet(metadata) => PermissionStatus { ack: metadata.into(), ..PermissionStatus::default() },
        Shown::AsStored => stored.cloned().unwrap_or_default(),
    }
}
