//! One write to STACKIT, to a NodePort Service or to the responder's ConfigMap.

use std::collections::BTreeMap;

use derive_more::Display;
use hawser_core::{Dependency, Key};
use k8s_openapi::jiff::Timestamp;

use crate::{
    chain::Chain,
    model::Record,
    names::Labels,
    node_ports::{self, Backend},
    responder::Publish,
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
    Publish(Publish),
}

#[derive(Debug)]
pub struct Write {
    pub body: Box<LoadBalancer>,
    /// Certificates that `body` refers to by name, since only their upload gives them an id.
    pub awaited: Vec<String>,
    /// What tenants add to it, and could be the cause if STACKIT rejects it. See [`Rejections`](crate::model::Rejections).
    pub suspects: Vec<String>,
    /// By name, the pools in `body` whose node port an earlier step opens.
    pub pending: BTreeMap<String, Backend>,
    pub changes: Vec<String>,
    /// Those of the changes that take away a route, a certificate or access.
    pub destructive: Vec<String>,
    /// It only lets go of a certificate that has no Secret any more, and is about to expire.
    pub is_upkeep: bool,
}

impl Step {
    pub fn relabel(body: LoadBalancer, change: String) -> Self {
        let (awaited, suspects, pending, destructive, is_upkeep) = Default::default();
        Self::Update(Write {
            body: Box::new(body),
            awaited,
            suspects,
            pending,
            changes: vec![change],
            destructive,
            is_upkeep,
        })
    }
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
            Self::Publish(_) => "PatchConfigMap",
        }
    }

    fn is_maintenance(&self) -> bool {
        match self {
            Self::Service(_) | Self::Publish(_) | Self::Upload { .. } | Self::DeleteCertificate { .. } => true,
            Self::Update(write) => write.is_upkeep,
            Self::Create(_) | Self::Delete { .. } => false,
        }
    }

    fn is_destructive(&self) -> bool {
        matches!(self, Self::Delete { .. }) || !self.destructive_details().is_empty()
    }

    fn destructive_details(&self) -> &[String] {
        if let Self::Update(write) = self { &write.destructive } else { &[] }
    }

    fn depends_on(&self, earlier: &Self) -> Dependency {
        Dependency::success_if(match earlier {
            Self::Service(_) => false,
            // Until the port is this class's, another's redirects may answer on it.
            Self::Publish(publish) => publish.takes_port,
            _ => true,
        })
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
            Self::Publish(publish) => &publish.changes,
            _ => &[],
        }
    }
}
