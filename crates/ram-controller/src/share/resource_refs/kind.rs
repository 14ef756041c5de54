//! A kind that the administrator lets shares refer to.

use derive_more::Display;
use hawser_core::{check_name, text};
use kube::api::{ApiResource, GroupVersionKind};

use crate::api::ResourceRef;

const FORM: &str = "write <group>/<version>/<Kind>, which :<plural> and :<service in its ARNs> may follow";

#[derive(Clone, Debug, Display)]
#[display("{}.{}", resource.kind, resource.group)]
pub struct ReadableKind {
    pub resource: ApiResource,
    /// The AWS service that its ARNs must be of.
    service: String,
}

impl ReadableKind {
    pub fn parse(value: &str) -> Result<Self, String> {
        let mut parts = value.split(':').map(text::trim).map(|part| Some(part).filter(|part| !part.is_empty()));
        let [named, plural, service] = std::array::from_fn(|_| parts.next().flatten());
        let malformed = || format!("{} is not a kind; {FORM}", text::quote(value));
        let [group, version, kind] = named.unwrap_or_default().split('/').collect::<Vec<_>>()[..] else {
            return Err(malformed());
        };
        let mut resource =
            ApiResource::from_gvk(&GroupVersionKind::gvk(&group.to_lowercase(), &version.to_lowercase(), kind));
        resource.plural = plural.map_or(resource.plural, str::to_lowercase);
        // They go into a URL.
        if !group.contains('.')
            || [&resource.group, &resource.version, &resource.plural].iter().any(|part| check_name(part).is_err())
        {
            return Err(malformed());
        }
        let mut readable = Self { service: resource.group.split('.').next().unwrap_or_default().to_owned(), resource };
        if let Some(service) = service.or(readable.is_route().then_some("vpc-lattice")) {
            readable.service = service.to_lowercase();
        }
        Ok(readable)
    }

    /// The version is the administrator's to choose.
    pub fn is_named_by(&self, spec: &ResourceRef) -> bool {
        let group = text::trim(&spec.api_version).split('/').next().unwrap_or_default();
        group.eq_ignore_ascii_case(&self.resource.group)
            && text::trim(&spec.kind).eq_ignore_ascii_case(&self.resource.kind)
    }

    pub fn is_route(&self) -> bool {
        self.resource.group == "gateway.networking.k8s.io"
    }

    /// As kubectl takes it.
    pub fn object(&self, name: &str) -> String {
        format!("{self}/{name}")
    }

    /// An API group has no hyphen where the service has one.
    pub fn check_service(&self, service: &str) -> Result<(), String> {
        if service.replace('-', "") == self.service.replace('-', "") {
            return Ok(());
        }
        Err(format!("of the service {service}, and not of {}", self.service))
    }
}
