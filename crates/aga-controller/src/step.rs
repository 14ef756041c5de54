//! The writes. Each is one call, on the accelerator in the record.

use std::{collections::BTreeSet, fmt};

use hawser_core::{
    ChildEdit, Dependency,
    tags::{CLUSTER_UID, RELEASED, Tags},
    text,
};
use k8s_openapi::jiff::Timestamp;

use crate::{
    api::{AddressType, Affinity, FlowLogs, HealthCheck, PortOverride},
    marks::{self, Dials, Guest},
    model::{LiveGroup, Record},
    ownership::TRACKING_KEYS,
    ports::Ports,
};

#[derive(Clone, Debug)]
pub enum Step {
    Create(NewAccelerator),
    Adopt {
        arn: String,
        tags: Tags,
    },
    Release,
    Tag(Tags),
    Untag(Vec<String>),
    Delegate {
        region: String,
        guest: Guest,
    },
    Undelegate {
        region: String,
        guest: Guest,
        keys: Vec<String>,
    },
    /// What `undrain` is to go back to.
    NoteDials {
        region: String,
        dials: Dials,
    },
    Dns {
        edit: ChildEdit,
        details: Vec<String>,
        /// Those of the details that withdraw a name.
        withdrawn: Vec<String>,
    },
    SetAddresses {
        to: Vec<String>,
        from: Vec<String>,
    },
    Rename(String),
    Enable,
    Disable,
    /// The default name follows the address type, so the two change together.
    Convert {
        to: AddressType,
        name: Option<String>,
        attempt: String,
    },
    SetFlowLogs(FlowLogs),
    CreateListener {
        ports: Ports,
        affinity: Affinity,
    },
    UpdateListener {
        arn: String,
        from: Ports,
        to: Ports,
        affinity: Affinity,
        old_affinity: Affinity,
        is_interim: bool,
        /// It gives up a port that no listener takes over.
        is_destructive: bool,
    },
    DeleteListener {
        arn: String,
        ports: Ports,
    },
    Group(Box<GroupStep>),
    Delete {
        addresses: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub struct NewAccelerator {
    pub name: String,
    pub is_enabled: bool,
    pub address_type: AddressType,
    pub addresses: Vec<String>,
    pub tags: Tags,
    pub token: String,
    /// An earlier accelerator of this object is gone.
    pub is_replacement: bool,
}

#[derive(Clone, Debug)]
pub struct GroupStep {
    pub listener: Ports,
    pub region: String,
    /// The group's place in the spec. A step without one clears the way, so all after it rest on it.
    pub path: Option<String>,
    pub call: GroupCall,
    /// What changes, in words.
    pub details: Vec<String>,
    /// It leaves the group without a live endpoint, or the listener without an open region.
    pub is_destructive: bool,
    /// Whether the region was seen to be drained, where the dial rests on that. It is checked again before the call.
    pub is_drained: Option<bool>,
}

#[derive(Clone, Debug)]
pub enum GroupCall {
    /// There is no `listener_arn` where the same plan creates the listener.
    Create {
        listener_arn: Option<String>,
        settings: GroupSettings,
    },
    Update {
        arn: String,
        settings: GroupSettings,
    },
    Add {
        arn: String,
        members: Vec<Member>,
    },
    Remove {
        arn: String,
        ids: Vec<String>,
    },
    Delete {
        arn: String,
    },
}

/// What is absent stays as it is, and a list replaces the old one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupSettings {
    pub dial: Option<f32>,
    pub overrides: Option<BTreeSet<PortOverride>>,
    pub health_check: HealthCheck,
    pub members: Option<Vec<Member>>,
}

/// An endpoint as it is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: String,
    pub weight: i32,
    pub preserves_client_ip: bool,
    pub attachment: Option<String>,
    /// What people know it as.
    pub label: String,
    /// Its place in the spec, unless it is only being kept.
    pub path: Option<String>,
}

impl GroupStep {
    pub fn new(listener: &Ports, region: &str, call: GroupCall, details: Vec<String>) -> Self {
        Self {
            listener: listener.clone(),
            region: region.to_owned(),
            path: None,
            call,
            details,
            is_destructive: false,
            is_drained: None,
        }
    }

    /// A step for a group that is in the way of others.
    pub fn clearing(listener: &Ports, region: &str, call: GroupCall, details: Vec<String>) -> Step {
        Self::new(listener, region, call, details).into()
    }

    /// It changes nothing else, so that no endpoint which AWS refuses can hold it up.
    pub fn dial(listener: &Ports, region: &str, live: &LiveGroup, dial: f32) -> Self {
        let settings = GroupSettings { dial: Some(dial), ..GroupSettings::default() };
        Self::new(
            listener,
            region,
            GroupCall::Update { arn: live.arn.clone(), settings },
            vec![format!("dial {}% -> {dial}%", live.dial)],
        )
    }

    pub fn members(&self) -> &[Member] {
        match &self.call {
            GroupCall::Create { settings, .. } | GroupCall::Update { settings, .. } => {
                settings.members.as_deref().unwrap_or_default()
            }
            GroupCall::Add { members, .. } => members,
            GroupCall::Remove { .. } | GroupCall::Delete { .. } => &[],
        }
    }
}

impl From<GroupStep> for Step {
    fn from(step: GroupStep) -> Self {
        Self::Group(Box::new(step))
    }
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Create(_) => "CreateAccelerator",
            Self::Adopt { .. } | Self::Release | Self::Tag(_) | Self::Delegate { .. } | Self::NoteDials { .. } => {
                "TagResource"
            }
            Self::Dns { .. } => "WriteDNSEndpoint",
            Self::Untag(_) | Self::Undelegate { .. } => "UntagResource",
            Self::Rename(_) | Self::Enable | Self::Disable | Self::Convert { .. } | Self::SetAddresses { .. } => {
                "UpdateAccelerator"
            }
            Self::SetFlowLogs(_) => "UpdateAcceleratorAttributes",
            Self::CreateListener { .. } => "CreateListener",
            Self::UpdateListener { .. } => "UpdateListener",
            Self::DeleteListener { .. } => "DeleteListener",
            Self::Group(step) => match step.call {
                GroupCall::Create { .. } => "CreateEndpointGroup",
                GroupCall::Update { .. } => "UpdateEndpointGroup",
                GroupCall::Add { .. } => "AddEndpoints",
                GroupCall::Remove { .. } => "RemoveEndpoints",
                GroupCall::Delete { .. } => "DeleteEndpointGroup",
            },
            Self::Delete { .. } => "DeleteAccelerator",
        }
    }

    fn details(&self) -> &[String] {
        match self {
            Self::Group(step) => &step.details,
            Self::Dns { details, .. } => details,
            _ => &[],
        }
    }

    fn is_destructive(&self) -> bool {
        match self {
            Self::Group(step) => step.is_destructive,
            Self::UpdateListener { is_destructive, .. } => *is_destructive,
            // The IPv6 addresses are given up.
            Self::Convert { to, .. } => *to == AddressType::Ipv4,
            Self::Dns { withdrawn, .. } => !withdrawn.is_empty(),
            step => matches!(
                step,
                Self::Disable
                    | Self::DeleteListener { .. }
                    | Self::Delete { .. }
                    | Self::Undelegate { .. }
                    | Self::SetAddresses { .. }
            ),
        }
    }

    fn destructive_details(&self) -> &[String] {
        if let Self::Dns { withdrawn, .. } = self { withdrawn } else { &[] }
    }

    /// A drain is honoured whatever the drift policy.
    fn is_maintenance(&self) -> bool {
        matches!(self, Self::Dns { .. } | Self::NoteDials { .. })
            || matches!(self, Self::Group(step) if step.is_drained == Some(true))
    }

    fn is_create(&self) -> bool {
        matches!(self, Self::Create(_))
    }

    /// One bad group, tag or bucket must not keep traffic from being steered elsewhere.
    fn depends_on(&self, earlier: &Self) -> Dependency {
        Dependency::success_if(match (earlier, self) {
            (Self::Group(step), Self::Group(later)) if step.path.is_some() => {
                (&step.listener, &step.region) == (&later.listener, &later.region)
            }
            (Self::Group(step), _) => step.path.is_none(),
            (Self::Undelegate { region, .. }, Self::Group(later)) => *region == later.region,
            (Self::SetFlowLogs(_), later) => matches!(later, Self::SetFlowLogs(_)),
            (
                Self::Tag(_)
                | Self::Untag(_)
                | Self::Rename(_)
                | Self::Delegate { .. }
                | Self::NoteDials { .. }
                | Self::SetAddresses { .. }
                | Self::Convert { to: AddressType::DualStack, .. },
                _,
            ) => false,
            _ => true,
        })
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        let creates_group = matches!(self, Self::Group(step) if matches!(step.call, GroupCall::Create { .. }));
        if matches!(self, Self::Create(_)) || (creates_group && record.bound.is_some()) {
            record.create_sent_at = Some(now);
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let with = |new: Affinity, old| if new == old { String::new() } else { format!(" with affinity {new}") };
        match self {
            Self::Create(new) => new.fmt(f),
            Self::Adopt { arn, tags } => write!(f, "adopt {arn} by setting {}", pairs(tags.iter())),
            Self::Release => write!(f, "leave the accelerator running, and tag it {RELEASED}=true"),
            Self::Tag(tags) => write!(f, "set {}", pairs(tags.iter())),
            Self::Untag(keys) => write!(f, "remove {}", tag_list(keys)),
            Self::Delegate { region, guest } => write!(f, "delegate {region} to {guest}"),
            Self::Undelegate { region, guest, .. } => {
                write!(f, "take {region} back from {}", text::message(&guest.to_string()))
            }
            Self::NoteDials { region, dials } => {
                write!(f, "note the dials for after the drain, in {}", pairs(marks::dials_tag(region, dials).iter()))
            }
            Self::Dns { edit, .. } => edit.fmt(f),
            Self::SetAddresses { to, from } => {
                write!(f, "change the addresses from {} to {}", from.join(" and "), to.join(" and "))
            }
            Self::Rename(name) => write!(f, "rename the accelerator to {name}"),
            Self::Enable => f.write_str("enable the accelerator"),
            Self::Disable => f.write_str("disable the accelerator"),
            Self::Convert { to, name: None, .. } => write!(f, "change the address type to {to}"),
            Self::Convert { to, name: Some(name), .. } => {
                write!(f, "change the address type to {to}, and the name to {name}")
            }
            Self::SetFlowLogs(FlowLogs { enabled: false, .. }) => f.write_str("turn flow logs off"),
            Self::SetFlowLogs(FlowLogs { s3_bucket, s3_prefix, .. }) => {
                let place = text::join([s3_bucket, s3_prefix].into_iter().flatten(), "/");
                write!(f, "send flow logs to s3://{}", text::message(&place))
            }
            Self::CreateListener { ports, affinity } => {
                write!(f, "create listener {ports}{}", with(*affinity, Affinity::None))
            }
            Self::UpdateListener { from, to, is_interim: true, .. } => {
                write!(f, "move listener {from} to {to} for a moment, to free its ports")
            }
            Self::UpdateListener { from, to, affinity, old_affinity, .. } => {
                write!(f, "change listener {from} to {to}{}", with(*affinity, *old_affinity))
            }
            Self::DeleteListener { ports, .. } => write!(f, "delete listener {ports}"),
            Self::Group(step) => {
                let verb = match step.call {
                    GroupCall::Create { .. } => "create",
                    GroupCall::Delete { .. } => "delete",
                    _ => "update",
                };
                write!(f, "{verb} the {} group of listener {}", step.region, step.listener)
            }
            Self::Delete { addresses } => {
                write!(f, "delete the accelerator, and give up {} for good", addresses.join(", "))
            }
        }
    }
}

impl fmt::Display for NewAccelerator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "create {} accelerator {}", self.address_type, self.name)?;
        if !self.addresses.is_empty() {
            write!(f, " on {}", self.addresses.join(" and "))?;
        }
        let mut own = self
            .tags
            .iter()
            .filter(|(key, _)| !TRACKING_KEYS.contains(&key.as_str()) && *key != CLUSTER_UID)
            .peekable();
        if own.peek().is_some() {
            write!(f, " with {}", pairs(own))?;
        }
        if !self.is_enabled {
            f.write_str(", disabled")?;
        }
        if self.is_replacement {
            f.write_str(", in place of the deleted one")?;
        }
        Ok(())
    }
}

fn pairs<'a>(tags: impl Iterator<Item = (&'a String, &'a String)>) -> String {
    tag_list(&tags.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>())
}

fn tag_list(items: &[String]) -> String {
    format!("tag{} {}", if items.len() == 1 { "" } else { "s" }, items.join(", ").replace(char::is_control, " "))
}
