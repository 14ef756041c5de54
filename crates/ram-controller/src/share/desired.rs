//! The share that an object asks for, validated.

use std::collections::{BTreeMap, BTreeSet};

use hawser_core::{FieldErrors, Problem, aws::Arn, text};
use serde::Serialize;

use super::{
    principal::{is_service, parse_principal, parse_source},
    resource_refs::Refs,
};
use crate::{ack::tags::Tagging, api::ResourceShareSpec, owned::ManagementPolicy};

pub const NAME: &str = "spec.name";
pub const ALLOW_EXTERNAL: &str = "spec.allowExternalPrincipals";
pub const PRINCIPALS: &str = "spec.principals";
pub const RESOURCES: &str = "spec.resourceARNs";
pub const SOURCES: &str = "spec.sources";
pub const PERMISSION_ARNS: &str = "spec.permissionARNs";
pub const PERMISSION_REFS: &str = "spec.permissionRefs";

/// RAM's quota on each kind of association in one share.
const MAX_ENTRIES: usize = 5000;
/// RAM states none. The name goes into every listing, and into messages.
const MAX_NAME_CHARS: usize = 1024;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Desired {
    pub name: String,
    /// None leaves the live setting alone.
    pub allows_external: Option<bool>,
    pub principals: BTreeSet<String>,
    pub resources: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refs: Option<Refs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retains_on_leave: Option<bool>,
    pub sources: BTreeSet<String>,
    pub permissions: BTreeSet<String>,
    /// The version to be on, for those of the permissions that an object manages.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub versions: BTreeMap<String, u32>,
    #[serde(skip)]
    pub has_references: bool,
    /// For `plan`: by ARN, the resource types of the permissions that an object is yet to create.
    #[serde(skip)]
    pub expected: BTreeMap<String, String>,
    /// For `plan`: those of the permissions whose version is yet to be added.
    #[serde(skip)]
    pub foreseen: BTreeSet<String>,
    /// The annotation that asks for another try.
    #[serde(skip)]
    pub reconcile_at: Option<String>,
    pub tags: Tagging,
    #[serde(rename = "stance", skip_serializing_if = "ManagementPolicy::is_plain")]
    pub management: ManagementPolicy,
}

impl Desired {
    /// The field that the permissions came from.
    pub fn permissions_path(&self) -> &'static str {
        if self.has_references { PERMISSION_REFS } else { PERMISSION_ARNS }
    }
}

/// What the spec says by itself. `errors` are the faults in its tags.
pub fn desired(spec: &ResourceShareSpec, tags: Tagging, mut errors: FieldErrors) -> Result<Desired, Problem> {
    let desired = Desired {
        name: errors.check(NAME, parse_name(spec.name.as_deref().unwrap_or_default())).unwrap_or_default(),
        allows_external: spec.allow_external_principals,
        principals: entries(&mut errors, PRINCIPALS, &spec.principals, parse_principal),
        resources: entries(&mut errors, RESOURCES, &spec.resource_arns, |arn| Ok(Arn::parse(arn)?.to_string())),
        sources: entries(&mut errors, SOURCES, &spec.sources, parse_source),
        permissions: entries(&mut errors, PERMISSION_ARNS, &spec.permission_arns, parse_permission),
        retains_on_leave: spec.retain_sharing_on_account_leave_organization,
        has_references: !spec.permission_refs.is_empty(),
        tags,
        ..Desired::default()
    };

    errors.check(PERMISSION_REFS, check_length(spec.permission_refs.len()));
    let (services, others): (Vec<_>, Vec<_>) = desired.principals.iter().partition(|principal| is_service(principal));
    match (services.first(), others.first()) {
        (Some(service), Some(other)) => {
            errors
                .add(PRINCIPALS, format!("the service {service} cannot be in one share with {other}; make two shares"));
        }
        (None, Some(_)) if !desired.sources.is_empty() => {
            errors.add(SOURCES, "sources go only with service principals; remove them");
        }
        _ => {}
    }
    errors.into_result().map(|()| desired)
}

fn entries(
    errors: &mut FieldErrors,
    path: &str,
    values: &[String],
    parse: fn(&str) -> Result<String, String>,
) -> BTreeSet<String> {
    if errors.check(path, check_length(values.len())).is_none() {
        return BTreeSet::new();
    }
    let values = values.iter().enumerate();
    values.filter_map(|(index, value)| errors.check(format_args!("{path}[{index}]"), parse(value))).collect()
}

fn check_length(entries: usize) -> Result<(), String> {
    if entries > MAX_ENTRIES {
        return Err(format!("{entries} entries are over the limit of {MAX_ENTRIES}; split the share"));
    }
    Ok(())
}

fn parse_name(value: &str) -> Result<String, String> {
    match text::trim(value) {
        "" => Err("give the share a name".to_owned()),
        name if name.contains(char::is_control) => {
            Err("it holds a line break or another control character; remove it".to_owned())
        }
        name if name.chars().count() > MAX_NAME_CHARS => {
            Err(format!("it is over {MAX_NAME_CHARS} characters; shorten it"))
        }
        name => Ok(name.to_owned()),
    }
}

fn parse_permission(value: &str) -> Result<String, String> {
    match Arn::parse(value) {
        Ok(arn) if arn.name_of("ram", "permission").is_some() => Ok(arn.to_string()),
        _ => Err(format!(
            "{} is not the ARN of a permission; the form is arn:aws:ram::aws:permission/<name> or \
             arn:aws:ram:<region>:<account>:permission/<name>",
            text::quote(value)
        )),
    }
}

#[cfg(test)]
mod tests {
    use hawser_core::record::Identity;
    use kube::api::ObjectMeta;
    use properties::Parser;
    use serde_json::{Value, json};

    use super::*;
    use crate::ack::tags::TagRules;

    fn read(spec: Value) -> Result<Desired, Problem> {
        let (spec, rules): (ResourceShareSpec, _) = (serde_json::from_value(spec).unwrap(), TagRules::default());
        let owner = rules.owner(&Identity { id: "1".into(), namespace: "n".into(), name: "s".into() });
        let mut errors = FieldErrors::default();
        desired(&spec, rules.resolve(&mut errors, "", &ObjectMeta::default(), &owner, &spec.tags), errors)
    }

    #[test]
    fn order_repeats_and_stray_space_do_not_make_a_different_share() {
        let clean = read(json!({ "name": "a", "principals": ["222222222222", "333333333333"] }));
        let typed = read(json!({ "name": "a\n", "principals": ["333333333333 ", "2222-2222-2222", "222222222222"] }));
        assert_eq!(hawser_core::digest(&typed.unwrap()), hawser_core::digest(&clean.unwrap()));
    }

    #[test]
    fn each_fault_is_named_by_its_path() {
        let many_tags: Vec<Value> = (0..48).map(|n| json!({ "key": n.to_string() })).collect();
        for (spec, start) in [
            (json!({}), "spec.name: give"),
            (
                json!({ "name": "a", "resourceARNs": ["arn:aws:s3:::b", "subnet-1"] }),
                "spec.resourceARNs[1]: \"subnet-1\"",
            ),
            (json!({ "name": "a", "permissionARNs": ["AWSRAMDefault"] }), "spec.permissionARNs[0]: "),
            (
                json!({ "name": "a", "principals": ["ec2.amazonaws.com", "222222222222"] }),
                "spec.principals: the service",
            ),
            (json!({ "name": "a", "principals": ["222222222222"], "sources": ["o-a"] }), "spec.sources: sources go"),
            (json!({ "name": "a", "sources": ["me"] }), "spec.sources[0]: "),
            (
                json!({ "name": "a", "tags": [{ "key": "k" }, { "key": "k", "value": "2" }] }),
                "spec.tags[1]: \"k\" is given two",
            ),
            (json!({ "name": "a", "tags": many_tags }), "spec.tags: with the default"),
            (json!({ "name": "a", "principals": vec!["x"; 5001] }), "spec.principals: 5001 entries"),
        ] {
            let message = read(spec).unwrap_err().message;
            assert!(message.starts_with(start), "{message}");
        }
    }

    #[test]
    fn several_faults_are_reported_together() {
        let message = read(json!({ "principals": ["x"], "resourceARNs": ["y"] })).unwrap_err().message;
        assert!(["spec.name", "spec.principals[0]", "spec.resourceARNs[0]"].iter().all(|path| message.contains(path)));
    }

    #[test]
    fn each_field_is_taken_up_to_its_limit_and_refused_past_it() {
        let tags = |count: usize| (0..count).map(|n| json!({ "key": n.to_string() })).collect();
        let fields: [(_, _, &dyn Fn(usize) -> Value); 7] = [
            ("name", MAX_NAME_CHARS, &|count| json!("é".repeat(count))),
            ("principals", MAX_ENTRIES, &|count| json!(vec!["222222222222"; count])),
            ("sources", MAX_ENTRIES, &|count| json!(vec!["222222222222"; count])),
            ("resourceARNs", MAX_ENTRIES, &|count| json!(vec!["arn:aws:s3:::b"; count])),
            ("permissionARNs", MAX_ENTRIES, &|count| json!(vec!["arn:aws:ram::aws:permission/p"; count])),
            ("permissionRefs", MAX_ENTRIES, &|count| json!(vec![json!({}); count])),
            // Three of the 50 are the ownership tags.
            ("tags", 47, &tags),
        ];
        for (field, limit, value) in fields {
            read(json!({ "name": "a", field: value(limit) })).unwrap();
            let message = read(json!({ "name": "a", field: value(limit + 1) })).map(drop).unwrap_err().message;
            assert!(message.starts_with(&format!("spec.{field}: ")), "{message}");
        }
    }

    #[test]
    fn a_name_and_a_permission_keep_the_laws_of_a_parser() {
        Parser::of("[a-zA-Zé]{1,5}( [a-z]{1,5})?", parse_name)
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"[^\x00-\x1f]+", &["give the share a name", "control character"]);
        Parser::of("arn:aws:ram::aws:permission/[a-zA-Z]{1,2}", parse_permission)
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"arn:\S+:permission/\S+", &["the form is"]);
    }
}
