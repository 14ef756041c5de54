//! What a controller may do in the cluster, as the API server's authoriser sees it.

use std::fmt;

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use kube::{
    Api, Resource,
    api::{ApiResource, PostParams},
};

use super::{Connection, client::CallError};

/// Some verbs on one resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    group: String,
    resource: String,
    subresource: Option<&'static str>,
    /// None is all of them.
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) verbs: Vec<&'static str>,
}

impl Access {
    pub fn to<K: Resource<DynamicType = ()>>(verbs: &[&'static str]) -> Self {
        Self::to_kind(&ApiResource::erase::<K>(&()), verbs)
    }

    pub(crate) fn to_kind(kind: &ApiResource, verbs: &[&'static str]) -> Self {
        let (group, resource) = (kind.group.clone(), kind.plural.clone());
        Self { group, resource, subresource: None, namespace: None, name: None, verbs: verbs.to_vec() }
    }

    pub fn to_status<K: Resource<DynamicType = ()>>() -> Self {
        Self { subresource: Some("status"), ..Self::to::<K>(&["patch"]) }
    }

    pub(crate) fn within(self, namespace: Option<String>, name: Option<String>) -> Self {
        Self { namespace, name, ..self }
    }

    /// The verbs that are not allowed. A review is not stored, so this writes nothing.
    pub(crate) async fn denied(&self, connection: &Connection) -> Result<Vec<&'static str>, CallError> {
        let (api, mut denied) = (Api::<SelfSubjectAccessReview>::all(connection.client.clone()), Vec::new());
        for verb in &self.verbs {
            let attributes = ResourceAttributes {
                group: Some(self.group.clone()),
                resource: Some(self.resource.clone()),
                subresource: self.subresource.map(str::to_owned),
                namespace: self.namespace.clone(),
                name: self.name.clone(),
                verb: Some((*verb).to_owned()),
                ..ResourceAttributes::default()
            };
            let spec =
                SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), non_resource_attributes: None };
            let question = SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() };
            let answer = connection.call(api.create(&PostParams::default(), &question)).await?;
            denied.extend((!answer.status.is_some_and(|status| status.allowed)).then_some(*verb));
        }
        Ok(denied)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.resource)?;
        let parts = [
            (".", Some(self.group.as_str()).filter(|group| !group.is_empty())),
            ("/", self.subresource),
            (" named ", self.name.as_deref()),
            (" in ", self.namespace.as_deref()),
        ];
        parts.into_iter().try_for_each(|(before, part)| part.map_or(Ok(()), |part| write!(f, "{before}{part}")))
    }
}
