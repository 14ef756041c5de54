//! Permissions themselves: AWS's defaults, and customers' own with their versions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Reply, Request, names, paging::page, state::State, tags};
use crate::{
    tags::Tags,
    wire::Error,
    world::{Millis, epoch_seconds},
};

const MAX_VERSIONS: usize = 5;
const MAX_PER_TYPE: usize = 10;
const MAX_PER_REGION: usize = 1500;

/// By ARN.
#[derive(Clone)]
pub struct Catalogue(pub BTreeMap<String, Permission>);

#[derive(Clone, Default)]
pub struct Permission {
    pub arn: String,
    pub resource_type: String,
    pub tags: Tags,
    pub is_deleted: bool,
    pub is_deprecated: bool,
    pub name: String,
    pub is_aws_managed: bool,
    /// The template and its time, by number. The highest is the default.
    pub versions: BTreeMap<u64, (String, Millis)>,
}

impl Default for Catalogue {
    fn default() -> Self {
        let mut catalogue = Self(BTreeMap::new());
        for known in names::RESOURCE_TYPES {
            catalogue.default_for(known.name);
        }
        catalogue
    }
}

impl Catalogue {
    /// AWS's default permission for the type, made up when a new type is first seen.
    pub fn default_for(&mut self, resource_type: &str) -> &Permission {
        let (service, kind) = resource_type.split_once(':').unwrap_or_default();
        let arn_of = |name: &str| format!("arn:aws:ram::aws:permission/{name}");
        let mut name = format!("AWSRAMDefaultPermission{kind}");
        if self.0.get(&arn_of(&name)).is_some_and(|other| other.resource_type != resource_type) {
            name = format!("{name}-{service}");
        }
        let template = json!({ "Effect": "Allow", "Action": [format!("{service}:Describe*")] }).to_string();
        self.0.entry(arn_of(&name)).or_insert_with_key(|arn| Permission {
            arn: arn.clone(),
            resource_type: resource_type.to_owned(),
            name,
            is_aws_managed: true,
            versions: [(1, (template, 0))].into(),
            ..Permission::default()
        })
    }

    pub fn find(&self, arn: &str, request: &Request<'_>) -> Result<&Permission, Error> {
        let permission = self.0.get(names::ram_arn(arn, "permission")?);
        permission.filter(|permission| permission.is_visible(request)).ok_or_else(|| unknown(arn))
    }

    /// A permission that the caller may change.
    pub fn owned(&mut self, arn: &str, request: &Request<'_>) -> Result<&mut Permission, Error> {
        if self.find(arn, request)?.is_aws_managed {
            return Err(Error::new("OperationNotPermitted", "An AWS managed permission cannot be changed."));
        }
        self.0.get_mut(arn).filter(|permission| !permission.is_deleted).ok_or_else(|| unknown(arn))
    }
}

fn unknown(what: &str) -> Error {
    Error::new("UnknownResource", format!("The permission {what} could not be found."))
}

impl Permission {
    pub fn default_version(&self) -> u64 {
        self.versions.keys().last().copied().unwrap_or(1)
    }

    pub fn status(&self, version: u64) -> &'static str {
        match (self.is_deleted, version == self.default_version()) {
            (true, _) => "DELETED",
            (false, true) if self.is_deprecated => "DEPRECATED",
            (false, true) => "ATTACHABLE",
            (false, false) => "UNATTACHABLE",
        }
    }

    fn is_visible(&self, request: &Request<'_>) -> bool {
        self.is_aws_managed || self.arn.starts_with(&request.arn(""))
    }

    fn kind(&self) -> &'static str {
        if self.is_aws_managed { "AWS_MANAGED" } else { "CUSTOMER_MANAGED" }
    }

    pub fn describe(&self, version: u64) -> Value {
        let made = self.versions.get(&version).map(|(_, made)| epoch_seconds(*made));
        json!({
            "arn": self.arn,
            "name": self.name,
            "version": version.to_string(),
            "defaultVersion": version == self.default_version(),
            "resourceType": self.resource_type,
            "status": self.status(version),
            "isResourceTypeDefault": self.is_aws_managed,
            "permissionType": self.kind(),
            "featureSet": "STANDARD",
            "creationTime": made,
            "lastUpdatedTime": made,
            "tags": tags::describe(&self.tags),
        })
    }

    fn detail(&self, version: u64) -> Reply {
        let (template, _) =
            self.versions.get(&version).ok_or_else(|| unknown(&format!("{} version {version}", self.arn)))?;
        let mut fields = self.describe(version).as_object().cloned().unwrap_or_default();
        fields.insert("permission".to_owned(), json!(template));
        Ok(json!({ "permission": fields }))
    }
}

fn template(request: &Request<'_>) -> Result<(String, Millis), Error> {
    let text = request.required("policyTemplate")?;
    let fields: BTreeMap<String, Value> = serde_json::from_str(text)
        .map_err(|_| Error::new("MalformedPolicyTemplate", "The policy template is not a JSON object."))?;
    let is_allowed = |field: &String| ["Effect", "Action", "Condition"].contains(&field.as_str());
    if fields.get("Effect").is_none_or(|effect| effect != "Allow")
        || !fields.contains_key("Action")
        || !fields.keys().all(is_allowed)
    {
        return Err(Error::new(
            "InvalidPolicy",
            "A policy template has the Effect Allow, an Action, and at most a Condition.",
        ));
    }
    Ok((text.to_owned(), request.now))
}

pub fn create(state: &mut State, request: &Request<'_>) -> Reply {
    let (name, resource_type) = (request.required("name")?, request.required("resourceType")?);
    if name.len() > 36
        || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
        || !resource_type.contains(':')
    {
        return Err(Error::new("InvalidParameter", "The permission's name or resource type is not valid."));
    }
    if request.settings.aws.types_without_custom_permissions.iter().any(|name| request.admits_type(name)) {
        return Err(Error::new("InvalidParameter", format!("{resource_type} takes no customer managed permissions.")));
    }
    let mut permission = Permission {
        arn: request.arn(&format!("permission/{name}")),
        resource_type: resource_type.to_owned(),
        name: name.to_owned(),
        versions: [(1, template(request)?)].into(),
        ..Permission::default()
    };
    tags::add(&mut permission.tags, request)?;

    let own: Vec<_> = state
        .catalogue
        .0
        .values()
        .filter(|other| other.is_visible(request) && !other.is_aws_managed && !other.is_deleted)
        .collect();
    if own.iter().any(|other| other.name == name) {
        return Err(Error::new("PermissionAlreadyExists", format!("A permission named {name} already exists.")));
    }
    if own.len() >= MAX_PER_REGION
        || own.iter().filter(|other| request.admits_type(&other.resource_type)).count() >= MAX_PER_TYPE
    {
        return Err(Error::new(
            "PermissionLimitExceeded",
            "You have reached the limit of customer managed permissions.",
        ));
    }
    let output = json!({ "permission": permission.describe(1) });
    state.catalogue.0.insert(permission.arn.clone(), permission);
    Ok(output)
}

pub fn create_version(state: &mut State, request: &Request<'_>) -> Reply {
    let permission = state.catalogue.owned(request.required("permissionArn")?, request)?;
    if permission.versions.len() >= MAX_VERSIONS {
        return Err(Error::new("PermissionVersionsLimitExceeded", "A permission can have at most five versions."));
    }
    let version = permission.default_version() + 1;
    permission.versions.insert(version, template(request)?);
    permission.detail(version)
}

pub fn update(state: &mut State, request: &Request<'_>) -> Reply {
    let permission = state.catalogue.owned(request.required("permissionArn")?, request)?;
    permission.is_deprecated = match request.required("status")? {
        "DEPRECATED" => true,
        "ATTACHABLE" => false,
        _ => return Err(Error::new("InvalidParameter", "status must be ATTACHABLE or DEPRECATED")),
    };
    Ok(json!({ "permissionStatus": permission.status(permission.default_version()) }))
}

pub fn get(state: &State, request: &Request<'_>) -> Reply {
    let permission = state.catalogue.find(request.required("permissionArn")?, request)?;
    permission.detail(
        request.number("permissionVersion").filter(|version| *version != 0).unwrap_or(permission.default_version()),
    )
}

pub fn list(state: &State, request: &Request<'_>) -> Reply {
    let listed = state.catalogue.0.values().filter(|permission| {
        (permission.is_visible(request) || request.settings.aws.lists_others_permissions)
            && !permission.is_deleted
            && request.admits_type(&permission.resource_type)
            && (request.admits("permissionType", permission.kind()) || request.admits("permissionType", "ALL"))
    });
    page(request, "permissions", listed.map(|one| (&one.arn, one)), |one| {
        let mut described = one.describe(one.default_version());
        if let Some(fields) = described.as_object_mut().filter(|_| !request.settings.aws.lists_permission_tags) {
            fields.remove("tags");
        }
        described
    })
}

pub fn list_versions(state: &State, request: &Request<'_>) -> Reply {
    let permission = state.catalogue.find(request.required("permissionArn")?, request)?;
    page(request, "permissions", permission.versions.keys().map(|version| (version, *version)), |version| {
        permission.describe(version)
    })
}

fn check_unattached(state: &State, arn: &str, version: Option<u64>) -> Result<(), Error> {
    let mut attached = state.shares.values().flat_map(|share| share.permissions.values());
    if attached.any(|(one, its_version)| one == arn && version.is_none_or(|version| version == *its_version)) {
        return Err(Error::new("OperationNotPermitted", "It is attached to a resource share."));
    }
    Ok(())
}

pub fn delete(state: &mut State, request: &Request<'_>) -> Reply {
    let arn = request.required("permissionArn")?;
    check_unattached(state, arn, None)?;
    state.catalogue.owned(arn, request)?.is_deleted = true;
    Ok(json!({ "returnValue": true, "permissionStatus": "DELETING" }))
}

pub fn delete_version(state: &mut State, request: &Request<'_>) -> Reply {
    let arn = request.required("permissionArn")?;
    let version = request
        .number("permissionVersion")
        .ok_or_else(|| Error::new("InvalidParameter", "permissionVersion is required"))?;
    check_unattached(state, arn, Some(version))?;
    let permission = state.catalogue.owned(arn, request)?;
    if version == permission.default_version() {
        return Err(Error::new("OperationNotPermitted", "The default version cannot be deleted."));
    }
    permission.versions.remove(&version).ok_or_else(|| unknown(&format!("{arn} version {version}")))?;
    Ok(json!({ "returnValue": true, "permissionStatus": "DELETING" }))
}
