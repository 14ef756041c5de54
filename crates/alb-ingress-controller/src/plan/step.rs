//! One write to STACKIT, or to a NodePort Service.

use std::{collections::BTreeMap, fmt};

use hawser_core::{Dependency, Key};
use k8s_openapi::jiff::Timestamp;

use crate::{
    chain::Chain,
    model::Record,
    names::Labels,
    node_ports::{self, Backend},
    stackit::wire::LoadBalancer,
};

#[derive(Debug)]
pub enum Step {
    /// The private key is read from the Secret when it is sent, and is never part of a plan.
    Upload {
        name: String,
        labels: Labels,
        secret: Key,
        chain: Chain,
    },
    Create(Write),
    Update(Write),
    Delete {
        name: String,
    },
    DeleteCertificate {
        id: String,
        title: String,
    },
    Service(node_ports::Write),
}

#[derive(Debug)]
pub struct Write {
    pub body: Box<LoadBalancer>,
    /// Certificates that `body` refers to by name, since only their upload gives them an id.
    pub awaited: Vec<String>,
    /// By name, the certificates that it attaches and that STACKIT may refuse only then.
    pub doubtful: Vec<String>,
    /// By name, the pools in `body` whose node port an earlier step opens.
    pub pending: BTreeMap<String, Backend>,
    pub changes: Vec<String>,
}

impl hawser_core::Step<Record> for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Upload { .. } => "CreateCertificate",
            Self::Create(_) => "CreateLoadBalancer",
            Self::Update(_) => "UpdateLoadBalancer",
            Self::Delete { .. } => "DeleteLoadBalancer",
            Self::DeleteCertificate { .. } => "DeleteCertificate",
            Self::Service(write) => write.operation(),
        }
    }

    fn is_maintenance(&self) -> bool {
        matches!(self, Self::Service(_))
    }

    fn depends_on(&self, earlier: &Self) -> Dependency {
        Dependency::success_if(!matches!(earlier, Self::Service(_)))
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        if let Self::Create(_) = self {
            record.create_requested_at = Some(now);
        }
    }

    fn details(&self) -> &[String] {
        match self {
            Self::Create(write) | Self::Update(write) => &write.changes,
            _ => &[],
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Upload { secret, chain, .. } => write!(f, "upload certificate {chain} from Secret {secret}"),
            Self::Create(write) => write!(f, "create load balancer {}", write.body.name),
            Self::Update(write) => write!(f, "update load balancer {}", write.body.name),
            Self::Delete { name } => write!(f, "delete load balancer {name}"),
            Self::DeleteCertificate { title, .. } => write!(f, "delete certificate {title}"),
            Self::Service(write) => write.fmt(f),
        }
    }
}
