//! One write to STACKIT, or to a NodePort Service.

use std::collections::BTreeMap;

use derive_more::Display;
use hawser_core::{Dependency, Key};
use k8s_openapi::jiff::Timestamp;

use crate::{
    chain::Chain,
    model::Record,
    names::Labels,
    node_ports::{self, Backend},
    stackit::wire::LoadBalancer,
};

#[derive(Debug, Display)]
pub enum Step {
    /// The private key is read from the Secret when it is sent, and is never part of a plan.
    #[display("upload certificate {chain} from Secret {secret}")]
    Upload {
        name: String,
        labels: Labels,
        secret: Key,
        chain: Chain,
    },
    #[display("create load balancer {}", _0.body.name)]
    Create(Write),
    #[display("update load balancer {}", _0.body.name)]
    Update(Write),
    #[display("delete load balancer {name}")]
    Delete {
        name: String,
    },
    #[display("delete certificate {title}")]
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
    /// It only lets go of a certificate that has no Secret any more, and is about to expire.
    pub is_upkeep: bool,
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
        match self {
            Self::Service(_) | Self::Upload { .. } | Self::DeleteCertificate { .. } => true,
            Self::Update(write) => write.is_upkeep,
            Self::Create(_) | Self::Delete { .. } => false,
        }
    }

    fn depends_on(&self, earlier: &Self) -> Dependency {
        Dependency::success_if(!matches!(earlier, Self::Service(_)))
    }

    fn before_send(&self, record: &mut Record, now: Timestamp) {
        match self {
            Self::Create(_) => record.create_requested_at = Some(now),
            Self::Upload { name, .. } => drop(record.uploads.insert(name.clone(), now)),
            _ => {}
        }
    }

    fn details(&self) -> &[String] {
        match self {
            Self::Create(write) | Self::Update(write) => &write.changes,
            _ => &[],
        }
    }
}
