//! A NodePort Service of our own beside each backend that has no node port.
//!
//! A load balancer's reconcile opens and closes its ports, since those come before a route and go after it.
//! `follow` keeps it like its original, apart from that reconcile, so that a new selector never waits for STACKIT.
//! `failures` remembers the ports that Kubernetes would not open.

mod failures;
mod follow;
mod plan;

use derive_more::Display;
pub use failures::{Denial, Failures};
pub use follow::wire;
use hawser_core::{Dependency, Edit, Key, digest};
pub use plan::{close, open};
use serde::Serialize;

use crate::{api::Service, owner::Owner};

/// One port of a user's Service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[display("port {port} of Service {service}")]
pub struct Backend {
    pub service: Key,
    pub port: i32,
}

/// One write to a Service or an `EndpointSlice` of ours.
#[derive(Clone, Debug, Serialize, Display)]
#[display("{description}")]
pub struct Write {
    pub kind: Kind,
    pub key: Key,
    pub edit: Edit,
    pub description: String,
    /// The ports that are to have a node port afterwards.
    pub opens: Vec<i32>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub enum Kind {
    Service,
    EndpointSlice,
}

impl hawser_core::Step for Write {
    fn operation(&self) -> &'static str {
        match (self.kind, &self.edit) {
            (Kind::Service, Edit::Create(_)) => "CreateService",
            (Kind::Service, Edit::Patch { .. }) => "PatchService",
            (Kind::Service, Edit::Delete { .. }) => "DeleteService",
            (Kind::EndpointSlice, Edit::Create(_)) => "CreateEndpointSlice",
            (Kind::EndpointSlice, Edit::Patch { .. }) => "PatchEndpointSlice",
            (Kind::EndpointSlice, Edit::Delete { .. }) => "DeleteEndpointSlice",
        }
    }

    fn depends_on(&self, _: &Self) -> Dependency {
        Dependency::Attempt
    }
}

/// What the names of our Services for `original` start with. The chart's admission policy knows this form.
fn stem(original: &str) -> String {
    format!("{}-alb-", original.get(..50).unwrap_or(original))
}

/// Each load balancer has its own, so none has to know what another needs.
pub fn key(owner: &Owner, original: &Key) -> Key {
    Key::new(original.namespace.as_deref(), &(stem(&original.name) + &suffix(&(owner, &*original.name))))
}

fn suffix(of: &impl Serialize) -> String {
    digest(of).chars().take(8).collect()
}

/// The Service that it was made for, if it is one of ours. A copy under another name is its author's.
pub fn original_of(service: &Service) -> Option<Key> {
    let (original, name) = (service.original.as_deref()?, service.metadata.name.as_deref()?);
    let is_suffix = |suffix: &str| suffix.len() == 8 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.strip_prefix(&stem(original)).filter(|suffix| is_suffix(suffix))?;
    Some(Key::new(service.metadata.namespace.as_deref(), original))
}

pub fn is_for(owner: &Owner, service: &Service) -> bool {
    original_of(service).is_some_and(|original| key(owner, &original) == Key::of(service))
}
