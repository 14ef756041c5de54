//! The share that an object asks for, validated.

use std::collections::BTreeSet;

use hawser_core::{
    Findings, Problem,
    aws::Arn,
    controls::Annotations,
    tags::{Owner, TagPolicy, Tags, WantedTags},
    text,
};
use serde::Serialize;

use super::principal::{is_service, parse_principal, parse_source};
use crate::{ack, api::ResourceShareSpec};

/// RAM's quota on each kind of association in one share.
const MAX_ENTRIES: usize = 5000;
const MAX_TAGS: usize = 50;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Desired {
    pub name: String,
    /// None leaves the live setting alone.
    pub allows_external: Option<bool>,
    pub principals: BTreeSet<String>,
    pub resources: BTreeSet<String>,
    pub sources: BTreeSet<String>,
    pub permissions: BTreeSet<String>,
    pub tags: WantedTags,
}

pub fn desired(spec: &ResourceShareSpec, policy: &TagPolicy, owner: &Owner) -> Result<Desired, Problem> {
    if !spec.permission_refs.is_empty() {
        return Err(ack::unsupported("spec.permissionRefs", "list the permissions' ARNs in spec.permissionARNs"));
    }
    let mut findings = Findings::default();
    let desired = Desired {
        name: findings.check("spec.name", parse_name(spec.name.as_deref().unwrap_or_default())).unwrap_or_default(),
        allows_external: spec.allow_external_principals,
        principals: entries(&mut findings, "spec.principals", &spec.principals, parse_principal),
        resources: entries(&mut findings, "spec.resourceARNs", &spec.resource_arns, |arn| {
            Ok(Arn::parse(arn)?.to_string())
        }),
        sources: entries(&mut findings, "spec.sources", &spec.sources, parse_source),
        permissions: entries(&mut findings, "spec.permissionARNs", &spec.permission_arns, parse_permission),
        tags: policy.resolve(owner, tags(&mut findings, spec, policy)),
    };

    let (services, others): (Vec<_>, Vec<_>) = desired.principals.iter().partition(|principal| is_service(principal));
    match (services.first(), others.first()) {
        (Some(service), Some(other)) => {
            findings.add(
                "spec.principals",
                format!("the service {service} cannot be in one share with {other}; make two shares"),
            );
        }
        (None, Some(_)) if !desired.sources.is_empty() => {
            findings.add("spec.sources", "sources go only with service principals; remove them");
        }
        _ => {}
    }
    if desired.tags.tags.len() > MAX_TAGS {
        let count = desired.tags.tags.len();
        findings.add(
            "spec.tags",
            format!("with the default and ownership tags there are {count}, and RAM takes {MAX_TAGS}; remove some"),
        );
    }
    findings.into_result().map(|()| desired)
}

/// Ignoring these would create a second share, or change one that was only to be watched.
pub fn check_annotations(object: &Annotations) -> Result<(), Problem> {
    for (key, is_set) in
        [(ack::ADOPTION_POLICY, ack::is_adopting(object)?), (ack::READ_ONLY, ack::is_read_only(object)?)]
    {
        if is_set {
            return Err(ack::unsupported(
                &format!("annotation {key} on a share with a name"),
                "remove it to create a new share",
            ));
        }
    }
    Ok(())
}

fn entries(
    findings: &mut Findings,
    path: &str,
    values: &[String],
    parse: fn(&str) -> Result<String, String>,
) -> BTreeSet<String> {
    if values.len() > MAX_ENTRIES {
        findings.add(path, format!("{} entries are over the limit of {MAX_ENTRIES}; split the share", values.len()));
        return BTreeSet::new();
    }
    values
        .iter()
        .enumerate()
        .filter_map(|(index, value)| findings.check(format_args!("{path}[{index}]"), parse(value)))
        .collect()
}

fn parse_name(value: &str) -> Result<String, String> {
    match text::trim(value) {
        "" => Err("give the share a name".to_owned()),
        name if name.contains(char::is_control) => {
            Err("it holds a line break or another control character; remove it".to_owned())
        }
        name => Ok(name.to_owned()),
    }
}

fn parse_permission(value: &str) -> Result<String, String> {
    match Arn::parse(value) {
        Ok(arn) if arn.service == "ram" && arn.resource.starts_with("permission/") => Ok(arn.to_string()),
        _ => Err(format!(
            "{} is not the ARN of a permission; the form is arn:aws:ram::aws:permission/<name> or \
             arn:aws:ram:<region>:<account>:permission/<name>",
            text::quote(value)
        )),
    }
}

fn tags(findings: &mut Findings, spec: &ResourceShareSpec, policy: &TagPolicy) -> Tags {
    let mut tags = Tags::new();
    for (index, tag) in spec.tags.iter().enumerate() {
        let [key, value] = [&tag.key, &tag.value].map(|part| text::trim(part.as_deref().unwrap_or_default()));
        let path = format_args!("spec.tags[{index}]");
        if findings.check(path, policy.admit(key, value)).is_some()
            && tags.insert(key.to_owned(), value.to_owned()).is_some_and(|earlier| earlier != value)
        {
            findings.add(path, format!("{} is given two values; keep one", text::quote(key)));
        }
    }
    tags
}

#[cfg(test)]
mod tests {
    use hawser_core::identity::Identity;
    use serde_json::{Value, json};

    use super::*;

    fn read(spec: Value) -> Result<Desired, Problem> {
        let owner = Owner::new(&Identity { id: "1".into(), namespace: "n".into(), name: "s".into() }, None);
        desired(&serde_json::from_value(spec).unwrap(), &TagPolicy::default(), &owner)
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
            (json!({ "name": "a", "permissionRefs": [{}] }), "spec.permissionRefs is not supported"),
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
}
