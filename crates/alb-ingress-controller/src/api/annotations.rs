//! The annotations under `alb.stackit.cloud/`: which there are, where each may stand, and how one is found.

use std::fmt::Display;

use hawser_core::{parse_switch, resource::spelling, text};
use kube::api::ObjectMeta;

use self::Place::{Class, Gateway, Ingress, Service};

const PREFIX: &str = "alb.stackit.cloud/";
/// An object may have thousands of annotations, and each remark is an Event.
const MAX_REMARKS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Service,
    Ingress,
    Class,
    Gateway,
    Route,
}

impl Place {
    fn kind(self) -> &'static str {
        match self {
            Service => "Service",
            Ingress => "Ingress",
            Class => "IngressClass",
            Gateway => "Gateway",
            Self::Route => "HTTPRoute",
        }
    }
}

#[derive(Clone, Copy, Debug, derive_more::Display)]
#[display("{PREFIX}{name}")]
pub struct Annotation {
    name: &'static str,
    places: &'static [Place],
    /// A spelling from before upstream's first release.
    formerly: Option<&'static str>,
}

macro_rules! annotations {
    ($($constant:ident = $name:literal on $($place:ident),+ $(; formerly $old:literal)?)*) => {
        $(pub const $constant: Annotation =
            Annotation { name: $name, places: &[$($place),+], formerly: [$(Some($old),)? None][0] };)*
        const ALL: &[Annotation] = &[$($constant),*];
    };
}

annotations! {
    NETWORK_MODE = "network-mode" on Class
    EXTERNAL_ADDRESS = "external-address" on Class, Gateway
    INTERNAL = "internal-alb" on Class, Gateway; formerly "internal"
    PLAN = "plan-id" on Class, Gateway
    SOURCE_RANGES = "allowed-source-ranges" on Class, Gateway
    FIREWALL = "web-application-firewall-name" on Class, Gateway
    ROUTING_DEFAULTS = "routing-defaults" on Class
    SHARED_HOSTS = "shared-hosts" on Class
    DEFAULT_CERTIFICATE = "default-certificate" on Class
    LOGS_URL = "logs-push-url" on Class
    LOGS_CREDENTIALS = "logs-credentials-ref" on Class
    METRICS_URL = "metrics-push-url" on Class
    METRICS_CREDENTIALS = "metrics-credentials-ref" on Class
    HAND_OVER = "hand-over-to" on Class
    IGNORE = "ignore-annotations" on Ingress
    PRIORITY = "priority" on Ingress
    HTTP_PORT = "http-port" on Ingress, Class
    HTTPS_PORT = "https-port" on Ingress, Class
    HTTPS_ONLY = "https-only" on Ingress, Class
    SSL_REDIRECT = "ssl-redirect" on Ingress, Class
    CLASS_CHANGE_GRACE = "class-change-grace" on Ingress, Class
    WEBSOCKET = "websocket" on Ingress, Class
    COOKIE_NAME = "cookie-persistence-name" on Ingress, Class
    COOKIE_TTL = "cookie-persistence-ttl-seconds" on Ingress, Class
    CHECK_PATH = "health-check-path" on Service, Ingress, Class
    CHECK_STATUSES = "health-check-statuses" on Service, Ingress, Class
    CHECK_INTERVAL = "health-check-interval-seconds" on Service, Ingress, Class
    CHECK_TIMEOUT = "health-check-timeout-seconds" on Service, Ingress, Class
    CHECK_HEALTHY = "health-check-healthy-threshold" on Service, Ingress, Class
    CHECK_UNHEALTHY = "health-check-unhealthy-threshold" on Service, Ingress, Class
    TLS_ENABLED = "target-pool-tls-enabled" on Service, Ingress, Class; formerly "tls-bridging-trusted-ca"
    TLS_CA = "target-pool-tls-custom-ca" on Service, Ingress, Class; formerly "tls-bridging-custom-ca"
    TLS_CA_SECRET = "target-pool-tls-custom-ca-secret" on Service, Ingress, Class
    TLS_SKIP = "target-pool-tls-skip-certificate-validation" on Service, Ingress, Class; formerly "tls-bridging-no-validation"
}

/// Or is likely to be meant so.
pub fn is_ours(key: &str) -> bool {
    name_in(key).is_some() || under_other_prefix(key).is_some()
}

/// The annotation that `key` stands for, if only its prefix is wrong, as in `alb.stackit.io/https-only`.
fn under_other_prefix(key: &str) -> Option<&'static Annotation> {
    let is_near = name_in(key).is_none() && key.split_once('/')?.0.to_ascii_lowercase().contains("stackit");
    ALL.iter().find(|known| is_near && spelling::is_meant_as(key, &known.to_string()))
}

fn name_in(key: &str) -> Option<&str> {
    key.split_at_checked(PREFIX.len()).filter(|(prefix, _)| prefix.eq_ignore_ascii_case(PREFIX)).map(|(_, name)| name)
}

/// One object's annotations. Where several may carry one, they are asked in order, nearest first.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub place: Place,
    pub meta: &'a ObjectMeta,
}

/// An annotation as it stands on an object.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub layer: Layer<'a>,
    key: &'a str,
    pub value: &'a str,
    pub is_former: bool,
}

impl<'a> Layer<'a> {
    fn entries(self) -> impl Iterator<Item = (&'a str, Found<'a>)> {
        self.meta.annotations.iter().flatten().filter_map(move |(key, value)| {
            Some((name_in(key)?, Found { layer: self, key, value: text::trim(value), is_former: false }))
        })
    }

    pub fn find(self, annotation: Annotation) -> Option<Found<'a>> {
        // Keys sort with capitals first, so of two that differ only in case the clean one is last.
        let spelt = |wanted: &str| self.entries().filter(|(name, _)| name.eq_ignore_ascii_case(wanted)).last();
        let former = || spelt(annotation.formerly?).map(|(_, found)| Found { is_former: true, ..found });
        spelt(annotation.name)
            .map(|(_, found)| found)
            .or_else(former)
            .filter(|_| annotation.places.contains(&self.place))
    }

    /// A warning for each of the first keys that are misspelt, misplaced or outdated.
    pub fn remarks(self) -> impl Iterator<Item = String> {
        let remarks = self.entries().filter_map(move |(name, found)| {
            let name = name.to_ascii_lowercase();
            let remark = match ALL.iter().find(|known| known.name == name || known.formerly == Some(&name)) {
                Some(known) if !known.places.contains(&self.place) => {
                    let kinds = text::join(known.places.iter().map(|place| place.kind()), " or ");
                    format!("has no effect here; put it on the {kinds}")
                }
                Some(known) if known.name == name => return None,
                Some(known) => format!("is an old spelling; write {known}"),
                None => format!("is unknown and has no effect; the nearest is {}", nearest(&name)?),
            };
            Some(found.fault(remark))
        });
        let misplaced = self.meta.annotations.iter().flatten().filter_map(move |(key, value)| {
            let found = Found { layer: self, key, value, is_former: false };
            Some(found.fault(format!("has no effect; write {}", under_other_prefix(key)?)))
        });
        remarks.chain(misplaced).take(MAX_REMARKS)
    }
}

fn nearest(name: &str) -> Option<&'static Annotation> {
    let likeness = |known: &Annotation| strsim::sorensen_dice(known.name, name);
    ALL.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

impl Found<'_> {
    pub fn fault(&self, fault: impl Display) -> String {
        let field = format!("metadata.annotations[{}]", self.key);
        match (self.layer.place, &self.layer.meta.name) {
            (Service, Some(name)) => format!("Service {name}, {field}: {fault}"),
            _ => format!("{field}: {fault}"),
        }
    }

    /// `parse` fails with what to write instead.
    pub fn parse<T, E: Display>(&self, parse: impl Fn(&str) -> Result<T, E>) -> Result<T, String> {
        parse(self.value).map_err(|fix| self.fault(format!("{} is not valid; {fix}", text::quote(self.value))))
    }
}

/// The value on the first layer that has the annotation, even if it is not valid.
pub fn read<T, E: Display>(
    layers: &[Layer<'_>],
    annotation: Annotation,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, String> {
    layers.iter().find_map(|layer| layer.find(annotation)).map(|found| found.parse(parse)).transpose()
}

/// The same, where a blank value means none, and so overrides a further layer's.
pub fn read_optional<T, E: Display>(
    layers: &[Layer<'_>],
    annotation: Annotation,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, String> {
    read(layers, annotation, |value| (!value.is_empty()).then(|| parse(value)).transpose()).map(Option::flatten)
}

pub fn switch(value: &str) -> Result<bool, String> {
    match value {
        "t" | "T" => Ok(true),
        "f" | "F" => Ok(false),
        _ => parse_switch(value),
    }
}

/// The items of a list that commas or white space separate.
pub fn words(list: &str) -> impl Iterator<Item = &str> {
    text::comma_list(list).flat_map(str::split_whitespace)
}
