//! A share as a resync's listing holds it.
//!
//! A [`Share`] is four maps and some thirty allocations. As JSON arrays it is one, and a quarter of the size.

use hawser_core::tags;
use serde::{Deserialize, Serialize};

use crate::{
    arn::RamArn,
    owned::Resource,
    share::model::{Association, Member, Permission, Role, Share},
};

pub struct Packed {
    pub name: String,
    /// The name of the object that it is tagged for.
    pub object: Option<String>,
    pub is_active: bool,
    /// The share's own fields, and after them each [`Addition`].
    json: Vec<u8>,
}

/// What a later listing adds to a share.
#[derive(Serialize, Deserialize)]
enum Addition {
    #[serde(rename = "m")]
    Member(Role, String, String, Option<String>, bool),
    #[serde(rename = "p")]
    Permissions(Vec<(String, String, bool, u32)>),
}

impl Packed {
    /// Of a share that has no members or permissions yet. Returns its ARN too.
    pub fn new(share: Share) -> (String, Self) {
        let is_active = share.is_active();
        let Share {
            arn,
            name,
            state,
            state_message,
            allows_external,
            retains_on_leave,
            feature_set,
            created,
            updated,
            tags,
            ..
        } = share;
        let mut packed = Self { name, object: tags.get(tags::NAME).cloned(), is_active, json: Vec::new() };
        packed.append(&(state, state_message, allows_external, retains_on_leave, feature_set, created, updated, tags));
        (arn.to_string(), packed)
    }

    pub fn add_member(&mut self, Member(role, entity, Association { state, message, is_external }): Member) {
        self.append(&Addition::Member(role, entity, state, message, is_external));
    }

    pub fn set_permissions(&mut self, permissions: Vec<Permission>) {
        let fields = |Permission { arn, resource_type, is_default, version }| (arn, resource_type, is_default, version);
        self.append(&Addition::Permissions(permissions.into_iter().map(fields).collect()));
    }

    fn append(&mut self, value: &impl Serialize) {
        // Serialising fails only for a map whose keys are not strings.
        let json = serde_json::to_vec(value).unwrap_or_default();
        self.json.reserve_exact(json.len());
        self.json.extend(json);
    }

    pub fn unpack(&self, arn: &str) -> Option<Share> {
        let mut json = serde_json::Deserializer::from_slice(&self.json);
        let (state, state_message, allows_external, retains_on_leave, feature_set, created, updated, tags) =
            Deserialize::deserialize(&mut json).ok()?;
        let (principals, resources, sources, permissions) = Default::default();
        let (arn, name) = (RamArn::share(arn).ok()?, self.name.clone());
        let mut share = Share {
            arn,
            name,
            state,
            state_message,
            allows_external,
            retains_on_leave,
            feature_set,
            created,
            updated,
            tags,
            principals,
            resources,
            sources,
            permissions,
        };
        for addition in json.into_iter() {
            match addition.ok()? {
                Addition::Member(role, entity, state, message, is_external) => {
                    share.add(Member(role, entity, Association { state, message, is_external }));
                }
                Addition::Permissions(listed) => {
                    let permission = |(arn, resource_type, is_default, version)| Permission {
                        arn,
                        resource_type,
                        is_default,
                        version,
                    };
                    share.permissions = Some(listed.into_iter().map(permission).collect());
                }
            }
        }
        Some(share)
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_ram::{primitives::DateTime, types};

    use super::{super::read, *};

    #[test]
    fn unpacking_gives_what_a_live_read_would() {
        let listed = (types::ResourceShare::builder())
            .resource_share_arn("arn:aws:ram:eu-west-1:111111111111:resource-share/0a")
            .name("ranges")
            .status("ACTIVE".into())
            .status_message("a \"quoted\" line\n")
            .allow_external_principals(true)
            .feature_set("STANDARD".into())
            .creation_time(DateTime::from_millis(1500))
            .last_updated_time(DateTime::from_millis(2500))
            .tags(types::Tag::builder().key(tags::NAME).value("id").build());
        let mut live =
            read::share(&hawser_core::aws::Service::new("ram", std::time::Duration::ZERO), listed.build()).unwrap();
        let (arn, mut packed) = Packed::new(live.clone());
        assert_eq!((packed.object.as_deref(), packed.unpack(&arn).unwrap().permissions), (Some("id"), None));

        for (role, state) in [(Role::Principal, "ASSOCIATED"), (Role::Principal, "FAILED"), (Role::Source, "FAILED")] {
            let association = Association { state: state.into(), message: Some("why".into()), is_external: true };
            live.add(Member(role, "222222222222".into(), association.clone()));
            packed.add_member(Member(role, "222222222222".into(), association));
        }
        let permission = Permission { arn: "arn".into(), resource_type: "type".into(), is_default: true, version: 3 };
        live.permissions = Some(vec![permission.clone()]);
        packed.set_permissions(vec![permission]);
        assert_eq!(format!("{:?}", packed.unpack(&arn).unwrap()), format!("{live:?}"));
    }
}
