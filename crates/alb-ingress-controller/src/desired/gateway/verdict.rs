//! What is found about a Gateway and the objects that name it, before the cloud is asked.

use hawser_core::{Key, text};
use serde::Serialize;

use crate::api::{HTTPRoute, ParentRef};

/// One of the specification's reasons, with the field and the fix.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    pub reason: &'static str,
    pub message: String,
}

impl Fault {
    pub const ADDRESS_NOT_USABLE: &str = "AddressNotUsable";
    pub const BACKEND_NOT_FOUND: &str = "BackendNotFound";
    pub const LISTENERS_NOT_VALID: &str = "ListenersNotValid";

    pub fn new(reason: &'static str, message: impl AsRef<str>) -> Self {
        Self { reason, message: text::message(message.as_ref()) }
    }
}

#[derive(Debug, Serialize)]
pub struct Verdicts {
    /// Why the load balancer stays as it is.
    pub refusal: Option<Fault>,
    pub listeners: Vec<ListenerVerdict>,
    pub sets: Vec<SetVerdict>,
    pub routes: Vec<RouteVerdict>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ListenerVerdict {
    pub name: String,
    pub port: u16,
    pub refusal: Option<Fault>,
    pub bad_certificate: Option<Fault>,
    pub bad_kind: Option<Fault>,
    pub takes_http_routes: bool,
    pub attached_routes: usize,
}

impl ListenerVerdict {
    pub fn is_valid(&self) -> bool {
        self.refusal.is_none() && self.bad_certificate.is_none()
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        [&self.refusal, &self.bad_certificate, &self.bad_kind].into_iter().flatten()
    }
}

#[derive(Debug, Serialize)]
pub struct SetVerdict {
    pub key: Key,
    pub generation: Option<i64>,
    pub is_allowed: bool,
    pub listeners: Vec<ListenerVerdict>,
}

#[derive(Debug, Serialize)]
pub struct RouteVerdict {
    pub key: Key,
    pub uid: Option<String>,
    pub generation: Option<i64>,
    /// Those that lead to this Gateway, each with why the route does not attach there.
    pub parents: Vec<(ParentRef, Option<Fault>)>,
    pub unresolved: Vec<Fault>,
    /// For each rule that STACKIT cannot express, why.
    pub dropped: Vec<String>,
    pub remarks: Vec<String>,
    /// Whether it serves nothing but ACME challenges.
    pub is_solver: bool,
}

impl RouteVerdict {
    pub(super) fn new(route: &HTTPRoute, parents: Vec<(ParentRef, Option<Fault>)>) -> Self {
        let (uid, generation, (unresolved, dropped, remarks, is_solver)) =
            (route.metadata.uid.clone(), route.metadata.generation, Default::default());
        Self { key: Key::of(route), uid, generation, parents, unresolved, dropped, remarks, is_solver }
    }
}
