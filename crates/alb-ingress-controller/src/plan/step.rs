//! One write to STACKIT.

use std::fmt;

use hawser_core::Key;

use crate::{chain::Chain, names::Labels, stackit::wire::LoadBalancer};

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
}

#[derive(Debug)]
pub struct Write {
    pub body: Box<LoadBalancer>,
    /// Certificates that `body` refers to by name, since only their upload gives them an id.
    pub awaited: Vec<String>,
    pub changes: Vec<String>,
}

impl hawser_core::Step for Step {
    fn operation(&self) -> &'static str {
        match self {
            Self::Upload { .. } => "CreateCertificate",
            Self::Create(_) => "CreateLoadBalancer",
            Self::Update(_) => "UpdateLoadBalancer",
            Self::Delete { .. } => "DeleteLoadBalancer",
            Self::DeleteCertificate { .. } => "DeleteCertificate",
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
        }
    }
}
