//! What ACK's annotations ask for a resource that the object did not make.

use std::collections::BTreeMap;

use derive_more::Display;
use hawser_core::{Problem, controls::Annotations, text};
use serde::Serialize;

use super::{Origin, Record, Resource};
use crate::{
    ack::{self, ADOPTION_FIELDS, AdoptionPolicy},
    arn::RamArn,
};

const FORM: &str = r#"write {"name": "<name>"} or {"arn": "<ARN>"}"#;

/// By default the object makes its own resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "each answers another question of the planner's")]
pub struct ManagementPolicy {
    pub is_read_only: bool,
    /// Nothing is ever created for the object.
    pub must_exist: bool,
    /// What is found becomes the object's, without proof.
    pub adopts: bool,
    /// The spec is to be filled in from what is found.
    pub takes_spec: bool,
    /// What to look for, while the object has no resource.
    pub target: Option<Target>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Display)]
pub enum Target {
    #[display("named {}", text::quote(_0))]
    Name(String),
    Arn(RamArn),
}

impl ManagementPolicy {
    pub fn read<R: Resource>(
        object: &Annotations,
        name: Option<&str>,
        record: &Record<R::Notes>,
        reported: Option<&RamArn>,
    ) -> Result<Self, Problem> {
        let (policy, is_read_only) = (ack::adoption_policy(object)?, ack::is_read_only(object)?);
        let (is_strict, was_adopted) = (policy == Some(AdoptionPolicy::Adopt), ack::was_adopted(object)?);
        let is_seeking = record.known_arn(reported).is_none() && record.create.is_none();
        let adopts = policy.is_some() && !is_read_only && (is_seeking || record.origin == Origin::Observed);
        let needs_target = is_seeking && (policy.is_some() || is_read_only);
        // A replace has put the manifest back as it was before its spec was filled in.
        let adopts_again = !is_read_only && (record.arn.is_none() || record.origin == Origin::Inherited);
        Ok(Self {
            is_read_only,
            must_exist: is_read_only || is_strict || was_adopted,
            adopts,
            takes_spec: is_strict && !was_adopted && (is_seeking || adopts || adopts_again),
            target: needs_target.then(|| Target::read::<R>(object, name)).transpose()?,
        })
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    pub fn heeds_spec(&self) -> bool {
        !self.is_read_only && !self.takes_spec
    }
}

impl Target {
    fn read<R: Resource>(object: &Annotations, name_in_spec: Option<&str>) -> Result<Self, Problem> {
        let invalid = |fault: String| Problem::invalid(format!("annotation {ADOPTION_FIELDS}"), fault);
        let fields: BTreeMap<String, String> =
            serde_json::from_str(text::given(object.get(ADOPTION_FIELDS)).unwrap_or("{}"))
                .map_err(|error| invalid(format!("it is not a JSON object of strings ({error}); {FORM}")))?;
        let (mut name, mut arn, noun) = (name_in_spec, None, R::NOUN);
        for (key, value) in &fields {
            match text::trim(key).to_ascii_lowercase().as_str() {
                "name" => name = Some(value),
                "arn" => arn = Some(value),
                _ => return Err(invalid(format!("{} is not a field to find a {noun} by; {FORM}", text::quote(key)))),
            }
        }
        match (arn, name.map(text::trim).filter(|name| !name.is_empty())) {
            (Some(arn), _) => R::parse_arn(arn).map(Self::Arn).map_err(invalid),
            (None, Some(name)) => Ok(Self::Name(name.to_owned())),
            (None, None) => Err(invalid(format!("nothing says which {noun} is meant; {FORM}"))),
        }
    }

    pub fn arn(&self) -> Option<&RamArn> {
        match self {
            Self::Name(_) => None,
            Self::Arn(arn) => Some(arn),
        }
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;
    use serde_json::json;

    use super::*;
    use crate::share::Share;

    #[test]
    fn the_adoption_fields_keep_the_laws_of_a_parser() {
        let read = |value: &str| {
            Target::read::<Share>(&[(ADOPTION_FIELDS.to_owned(), value.to_owned())].into(), None).map(|target| {
                match target {
                    Target::Name(name) => json!({ "name": name }),
                    Target::Arn(arn) => json!({ "arn": arn }),
                }
            })
        };
        Parser::of(
            r#"\{("name":"[0-9]{1,3}"|"arn":"arn:aws:ram:eu-west-1:[0-9]{12}:resource-share/[a-f]{4}")\}"#,
            read,
        )
        .round_trips()
        .ignores_padding()
        .ignores_case()
        .withstands_damage(r#"\{"(name|arn)":".+"\}"#, &[FORM, "the form is"]);
    }
}
