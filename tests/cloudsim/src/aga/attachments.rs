//! Cross-account attachments: an owner's leave for other accounts to use its resources as endpoints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Reply, Request,
    errors::{error, invalid},
    names::{self, Kind, Name},
    state::{Accelerator, State},
    tags::TagHistory,
    targets::Target,
};
use crate::{
    input::Text,
    wire::{Error, is_account},
    world::{Millis, epoch_seconds},
};

/// By ARN.
pub type Attachments = BTreeMap<String, Attachment>;

#[derive(Clone)]
pub struct Attachment {
    owner: String,
    created: Millis,
    grant: Grant,
    pub tags: TagHistory,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Grant {
    name: Text<64>,
    /// Accounts, and ARNs of accelerators.
    #[serde(default)]
    principals: Vec<String>,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Resource {
    endpoint_id: String,
    region: Option<String>,
}

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let grant: Grant = request.parse()?;
    let owner = &request.caller.account;
    for principal in grant.principals.iter().filter(|principal| !is_account(principal)) {
        Name::of_kind(principal, Kind::Accelerator)?;
    }
    for Resource { endpoint_id, .. } in &grant.resources {
        if !endpoint_id.starts_with("arn:") || Target::find(endpoint_id, request)?.owner != owner {
            return Err(invalid(format!("{endpoint_id} is not the ARN of a resource in your account.")));
        }
    }
    let arn = names::new_arn(owner, "attachment");
    let attachment =
        Attachment { owner: owner.clone(), created: request.now, grant, tags: TagHistory::from_request(request)? };
    let output = describe(&arn, &attachment);
    state.attachments.insert(arn, attachment);
    Ok(output)
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::Attachment)?;
    Ok(describe(name.arn, owned(state, name, request)?))
}

/// What one account's attachments let the caller, or one of its accelerators, use.
pub fn list_resources(state: &State, request: &Request<'_>) -> Reply {
    let owner = request.required("ResourceOwnerAwsAccountId")?;
    let accelerator = request
        .input
        .get("AcceleratorArn")
        .map(|_| state.accelerator(request.name(Kind::Accelerator)?, request))
        .transpose()?;
    let is_caller = |principal: &String| {
        *principal == request.caller.account || accelerator.is_some_and(|one| one.arn == *principal)
    };
    let granted =
        state.attachments.iter().filter(|(_, one)| one.owner == owner && one.grant.principals.iter().any(is_caller));
    let resources = granted.flat_map(|(arn, one)| one.grant.resources.iter().map(move |resource| (arn, resource)));
    request.page(
        "CrossAccountResources",
        (1..).zip(resources),
        |(arn, resource)| json!({ "EndpointId": resource.endpoint_id, "AttachmentArn": arn }),
    )
}

/// The endpoints that relied on it go with it.
pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    let name = request.name(Kind::Attachment)?;
    owned(state, name, request)?;
    state.attachments.remove(name.arn);
    state.drop_endpoints(|endpoint| endpoint.attachment.as_deref() == Some(name.arn));
    Ok(json!({}))
}

pub fn authorise(
    target: &Target<'_>,
    attachment: Option<&str>,
    accelerator: &Accelerator,
    state: &State,
    request: &Request<'_>,
) -> Result<(), Error> {
    let Some(arn) = attachment else {
        return if target.owner == accelerator.account { Ok(()) } else { Err(request.denied(target.id)) };
    };
    Name::of_kind(arn, Kind::Attachment)?;
    let allows = |Attachment { grant, .. }: &Attachment| {
        grant.resources.iter().any(|resource| resource.endpoint_id == target.id)
            && (grant.principals.contains(&accelerator.account) || grant.principals.contains(&accelerator.arn))
    };
    if state.attachments.get(arn).is_some_and(allows) {
        Ok(())
    } else {
        Err(error("AccessDenied", format!("The attachment {arn} does not let this accelerator use {}.", target.id)))
    }
}

pub fn owned<'a>(state: &'a State, name: Name<'_>, request: &Request<'_>) -> Result<&'a Attachment, Error> {
    let attachment = state.attachments.get(name.arn).ok_or_else(|| name.not_found())?;
    if attachment.owner == request.caller.account { Ok(attachment) } else { Err(request.denied(name.arn)) }
}

fn describe(arn: &str, Attachment { created, grant, .. }: &Attachment) -> Value {
    json!({
        "CrossAccountAttachment": {
            "AttachmentArn": arn,
            "Name": grant.name,
            "Principals": grant.principals,
            "Resources": grant.resources,
            "CreatedTime": epoch_seconds(*created),
            "LastModifiedTime": epoch_seconds(*created),
        }
    })
}
