//! The permission that an object asks for, validated.

use hawser_core::{FieldErrors, Problem, text};
use serde::Serialize;
use serde_json::{Map, Value};

use super::model::Template;
use crate::{ack::tags::Tagging, api::PermissionSpec, owned::ManagementPolicy};

pub const TEMPLATE: &str = "spec.policyTemplate";

const MAX_NAME_CHARS: usize = 36;
const MAX_TYPE_CHARS: usize = 256;
/// Far above what RAM takes. It bounds the work of every reconcile.
const MAX_TEMPLATE_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Desired {
    pub name: String,
    pub resource_type: String,
    pub template: Template,
    pub tags: Tagging,
    #[serde(rename = "stance", skip_serializing_if = "ManagementPolicy::is_plain")]
    pub management: ManagementPolicy,
}

/// `errors` are the faults in the spec's tags.
pub fn desired(
    spec: &PermissionSpec,
    tags: Tagging,
    management: ManagementPolicy,
    mut errors: FieldErrors,
) -> Result<Desired, Problem> {
    let [name, resource_type, template] = [&spec.name, &spec.resource_type, &spec.policy_template]
        .map(|field| text::trim(field.as_deref().unwrap_or_default()));
    let desired = Desired {
        name: errors.check("spec.name", parse_name(name)).unwrap_or_default(),
        resource_type: errors.check("spec.resourceType", parse_type(resource_type)).unwrap_or_default(),
        template: errors.check(TEMPLATE, parse_template(template)).unwrap_or_default(),
        tags,
        management,
    };
    errors.into_result().map(|()| desired)
}

fn is_word(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn parse_name(name: &str) -> Result<String, String> {
    if is_word(name) && name.len() <= MAX_NAME_CHARS {
        return Ok(name.to_owned());
    }
    Err(format!("{} is not valid; use 1 to {MAX_NAME_CHARS} letters, digits, '_', '.' and '-'", text::quote(name)))
}

fn parse_type(value: &str) -> Result<String, String> {
    if value.len() > MAX_TYPE_CHARS {
        return Err(format!("it is over {MAX_TYPE_CHARS} characters; use a type such as ec2:IpamPool"));
    }
    if value.split_once(':').is_some_and(|(service, kind)| is_word(service) && kind.split('/').all(is_word)) {
        return Ok(value.to_owned());
    }
    Err(format!("{} is not a resource type; use one such as ec2:IpamPool", text::quote(value)))
}

fn parse_template(text: &str) -> Result<Template, String> {
    const FORM: &str = r#"write one such as {"Effect": "Allow", "Action": ["ec2:DescribeTags"]}"#;
    if text.len() > MAX_TEMPLATE_BYTES {
        return Err(format!("it is over {} KiB; shorten it", MAX_TEMPLATE_BYTES >> 10));
    }
    match serde_json::from_str::<Map<String, Value>>(text) {
        Err(error) => Err(format!("it is not a JSON object ({error}); {FORM}")),
        Ok(fields) if fields.contains_key("Statement") => {
            Err(format!("it is a whole policy, and RAM takes one statement; {FORM}"))
        }
        Ok(_) => Ok(Template::new(text)),
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;
    use serde_json::json;

    use super::*;

    fn read(field: &str, value: &str) -> Result<Desired, Problem> {
        let mut spec = json!({ "name": "read", "resourceType": "ec2:Subnet", "policyTemplate": r#"{"a":[1],"b":2}"# });
        spec[field] = value.into();
        desired(
            &serde_json::from_value(spec).unwrap(),
            Tagging::default(),
            ManagementPolicy::default(),
            FieldErrors::default(),
        )
    }

    #[test]
    fn layout_does_not_make_a_different_permission() {
        let digest = |field, value| hawser_core::digest(&read(field, value).unwrap());
        assert_eq!(
            digest("policyTemplate", "\u{feff}{\r\n  \"b\": 2,\r\n  \"a\": [ 1 ]\r\n}\r\n"),
            digest("name", " read\n")
        );
        assert_ne!(digest("policyTemplate", r#"{"a":[2],"b":2}"#), digest("name", "read"));
    }

    #[test]
    fn each_fault_is_named_by_its_path() {
        for (field, value, cause) in [
            ("name", "two words", "1 to 36"),
            ("name", &"n".repeat(37), "1 to 36"),
            ("resourceType", "Subnet", "such as ec2:IpamPool"),
            ("policyTemplate", "Effect: Allow", "not a JSON object (expected value at line 1"),
            ("policyTemplate", "[]", "not a JSON object"),
            ("policyTemplate", &r#"{"a":"#.repeat(5000), "recursion limit"),
            ("policyTemplate", &" {}".repeat(30_000), "over 64 KiB"),
            ("policyTemplate", r#"{"Statement":[]}"#, "one statement"),
        ] {
            let message = read(field, value).unwrap_err().message;
            assert!(message.starts_with(&format!("spec.{field}: ")) && message.contains(cause), "{message}");
        }
    }

    #[test]
    fn each_field_is_taken_up_to_its_limit_and_refused_past_it() {
        for (field, start, end, limit) in [
            ("name", "", "", MAX_NAME_CHARS),
            ("resourceType", "ec2:", "", MAX_TYPE_CHARS),
            ("policyTemplate", r#"{"a":""#, r#""}"#, MAX_TEMPLATE_BYTES),
        ] {
            let of =
                |length: usize| read(field, &format!("{start}{}{end}", "a".repeat(length - start.len() - end.len())));
            assert!(of(limit).is_ok() && of(limit + 1).is_err(), "{field}");
        }
    }

    #[test]
    fn each_field_keeps_the_laws_of_a_parser() {
        Parser::of("[a-zA-Z0-9_.-]{1,36}", |name| read("name", name).map(|read| read.name))
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"[\w.-]{1,36}", &["1 to 36"]);
        Parser::of("[a-z2]{1,5}:[a-zA-Z]{1,5}(/[a-z]{1,3})?", |kind| {
            read("resourceType", kind).map(|read| read.resource_type)
        })
        .round_trips()
        .ignores_padding()
        .withstands_damage(r"[\w.-]+:[\w.-]+(/[\w.-]+)*", &["such as ec2:IpamPool"]);
        let template = |text: &str| read("policyTemplate", text).map(|read| read.template.text);
        Parser::of(r#"\{"Effect": "Allow", "Action": \["[a-z]{3}:[A-Z]{3}"\]\}"#, template)
            .round_trips()
            .ignores_padding()
            .withstands_damage(r"(?s)\{.*\}", &["not a JSON object"]);
    }
}
