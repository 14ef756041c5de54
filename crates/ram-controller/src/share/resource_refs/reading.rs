//! Takes an ARN from another controller's object.

use hawser_core::{Stored, aws::Arn, conditions::Condition, tags::Tags};
use kube::{ResourceExt, api::ObjectMeta};
use serde::{Deserialize, Serialize};

use super::ReadableKind;

const LATTICE: &str = "application-networking.k8s.aws";

/// What is kept of an object of any readable kind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Referent {
    metadata: ObjectMeta,
    status: Status,
}

// Each watch puts its own kind in the place of this one.
hawser_core::impl_resource!(Referent: NamespaceResourceScope, "", "", "");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    /// ACK's.
    ack_resource_metadata: Option<Located>,
    /// Crossplane's.
    at_provider: Option<Located>,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Located {
    arn: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Reading {
    Arn {
        arn: String,
        /// The tags that must bear out a route's annotation.
        route: Option<Tags>,
        /// Or it was when it was first shared.
        is_ready: bool,
    },
    /// Why it gives no ARN that could be shared.
    Unusable(String),
    Missing,
    /// It is being deleted.
    Leaving(Option<String>),
}

impl Reading {
    /// `remembered` is the ARN that is shared for it.
    pub fn of(kind: &ReadableKind, stored: Option<&Stored<Referent>>, remembered: Option<&String>) -> Self {
        let Some(stored) = stored else { return Self::Missing };
        let given = stored.decoded().and_then(|object| object.arn(kind)).filter(|arn| !arn.is_empty());
        if kube::Resource::meta(stored).deletion_timestamp.is_some() {
            return Self::Leaving(remembered.or(given.filter(|_| !kind.is_route())).cloned());
        }
        let Some(object) = stored.decoded() else {
            return Self::Unusable("has a status that cannot be read".to_owned());
        };
        let Some(given) = given else { return Self::Unusable("has no ARN yet".to_owned()) };
        let checked = Arn::parse(given).and_then(|arn| {
            kind.check_service(&arn.service).map(|()| arn.to_string()).map_err(|fault| format!("{arn} is {fault}"))
        });
        match checked {
            Ok(arn) => Self::Arn {
                is_ready: remembered == Some(&arn) || kind.is_route() || object.is_ready(),
                route: object.route(kind),
                arn,
            },
            Err(fault) => Self::Unusable(format!("gives an ARN that is refused: {fault}")),
        }
    }
}

impl Referent {
    /// An annotation counts only on a route, where the service's tags can confirm it.
    fn arn(&self, kind: &ReadableKind) -> Option<&String> {
        if kind.is_route() {
            return self.annotations().get(&format!("{LATTICE}/lattice-service-arn"));
        }
        self.status.ack_resource_metadata.as_ref().or(self.status.at_provider.as_ref())?.arn.as_ref()
    }

    fn is_ready(&self) -> bool {
        self.status
            .conditions
            .iter()
            .any(|condition| ["ACK.ResourceSynced", "Ready"].contains(&condition.type_.as_str()) && condition.is_true())
    }

    fn route(&self, kind: &ReadableKind) -> Option<Tags> {
        let type_ = kind.resource.kind.trim_end_matches("Route").to_lowercase();
        let tags = [
            ("RouteName", self.name_any()),
            ("RouteNamespace", self.namespace().unwrap_or_default()),
            ("RouteType", type_),
        ];
        kind.is_route().then(|| tags.map(|(key, value)| (format!("{LATTICE}/{key}"), value)).into())
    }
}
