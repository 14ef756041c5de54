//! Load balancers, as tests register them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{arn::Arn, ids, input::Port, inventory::check_place, tags::Tags, wire::DEFAULT_ACCOUNT, world::World};

pub struct LoadBalancer {
    pub arn: String,
    pub account: String,
    pub region: String,
    pub name: String,
    pub dns_name: String,
    pub kind: Kind,
    pub scheme: Scheme,
    pub state: State,
    pub address_type: AddressType,
    pub target_type: TargetType,
    pub security_groups: Vec<String>,
    pub listeners: Vec<Listener>,
    pub tags: Tags,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Application,
    Network,
    Gateway,
}

const KINDS_IN_ARNS: [(Kind, &str); 3] = [(Kind::Application, "app"), (Kind::Network, "net"), (Kind::Gateway, "gwy")];

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    #[default]
    InternetFacing,
    Internal,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Provisioning,
    #[default]
    Active,
    ActiveImpaired,
    Failed,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AddressType {
    #[default]
    Ipv4,
    Dualstack,
    DualstackWithoutPublicIpv4,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetType {
    #[default]
    Instance,
    Ip,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listener {
    pub port: Port,
    pub protocol: Protocol,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Protocol {
    Http,
    Https,
    Tcp,
    Tls,
    Udp,
    TcpUdp,
    Quic,
    TcpQuic,
    Geneve,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Registration {
    /// It stands in for the next four. An account beside it is the owner, whatever the ARN says.
    arn: Option<String>,
    account: Option<String>,
    region: Option<String>,
    name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<Kind>,
    dns_name: Option<String>,
    scheme: Option<Scheme>,
    #[serde(default)]
    state: State,
    #[serde(default)]
    ip_address_type: AddressType,
    #[serde(default)]
    target_type: TargetType,
    security_groups: Option<Vec<String>>,
    #[serde(default)]
    listeners: Vec<Listener>,
    #[serde(default)]
    tags: Tags,
}

pub fn kind_and_name(arn: Arn<'_>) -> Option<(Kind, &str)> {
    let ["loadbalancer", kind, name, id] = arn.resource.split('/').collect::<Vec<_>>()[..] else { return None };
    let (kind, _) = KINDS_IN_ARNS.into_iter().find(|(_, short)| *short == kind)?;
    (arn.service == super::SERVICE && !name.is_empty() && !id.is_empty()).then_some((kind, name))
}

/// Registering one again replaces all but its ARN and DNS name.
pub fn register(world: &mut World, new: Registration) -> Result<Value, String> {
    let text = new.arn.clone().map_or_else(|| arn_by_name(world, &new), Ok)?;
    let parsed = Arn::parse(&text).and_then(|arn| Some((arn, kind_and_name(arn)?)));
    let (arn, (kind, name)) = parsed.ok_or_else(|| format!("{text} is not the ARN of a load balancer"))?;
    let account = new.account.unwrap_or_else(|| arn.account.to_owned());
    check_place(&account, arn.region)?;

    let scheme = new.scheme.unwrap_or_default();
    let known = world.inventory.load_balancers.get(&text).map(|known| known.dns_name.clone());
    let dns_name = new.dns_name.or(known).unwrap_or_else(|| dns_name(kind, scheme, name, arn.region));
    let reply = json!({ "arn": text, "dnsName": dns_name });
    let balancer = LoadBalancer {
        arn: text.clone(),
        account,
        region: arn.region.to_owned(),
        name: name.to_owned(),
        dns_name,
        kind,
        scheme,
        state: new.state,
        address_type: new.ip_address_type,
        target_type: new.target_type,
        security_groups: new.security_groups.unwrap_or_else(|| vec![format!("sg-{}", ids::hex(17))]),
        listeners: new.listeners,
        tags: new.tags,
    };
    world.inventory.load_balancers.insert(text, balancer);
    Ok(reply)
}

fn arn_by_name(world: &World, new: &Registration) -> Result<String, String> {
    let (Some(region), Some(name), Some(kind)) = (&new.region, &new.name, new.kind) else {
        return Err("give a region, name and type, or an arn".to_owned());
    };
    let account = new.account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
    let short = KINDS_IN_ARNS.into_iter().find(|(known, _)| *known == kind).map_or("", |(_, short)| short);
    let prefix = format!("arn:aws:elasticloadbalancing:{region}:{account}:loadbalancer/{short}/{name}/");
    let known = world.inventory.load_balancers.keys().find(|arn| arn.starts_with(&prefix));
    Ok(known.cloned().unwrap_or_else(|| prefix + &ids::hex(16)))
}

fn dns_name(kind: Kind, scheme: Scheme, name: &str, region: &str) -> String {
    if kind == Kind::Application {
        let prefix = if scheme == Scheme::Internal { "internal-" } else { "" };
        format!("{prefix}{name}-{}.{region}.elb.amazonaws.com", ids::decimal())
    } else {
        format!("{name}-{}.elb.{region}.amazonaws.com", ids::hex(16))
    }
}
