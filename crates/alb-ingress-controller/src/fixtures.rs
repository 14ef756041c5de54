//! A cluster for the tests of the pure code.

use std::{collections::BTreeSet, net::Ipv4Addr};

use harness::{manifests, pki::Issued};
use hawser_core::{Key, Problem};
use k8s_openapi::jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{
    api::{Ingress, IngressClass, Node, Secret, Service},
    desired::{Cluster, Desired, Inputs, Policy},
    model::Record,
    responder::Directory,
    routing::{Incumbents, NodePort, Pool, Rule, Table},
    spec::{Defaults, ProjectConfig},
};

pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

#[derive(Clone, Debug)]
pub struct World {
    pub policy: Policy,
    pub defaults: Defaults,
    pub class: IngressClass,
    pub ingresses: Vec<Ingress>,
    pub services: Vec<Service>,
    pub secrets: Vec<Secret>,
    pub nodes: Vec<Node>,
    pub directory: Option<Directory>,
    pub now: Timestamp,
}

pub fn parse<T: DeserializeOwned>(manifest: Value) -> T {
    serde_json::from_value(manifest).unwrap()
}

impl World {
    pub fn new(class_annotations: &[&str]) -> Self {
        Self {
            policy: Policy {
                legacy_class_annotation: true,
                default_class: false,
                exclusive_hosts: true,
                node_port_services: true,
                sees_endpoint_slices: true,
            },
            defaults: Defaults::Stackit,
            class: parse(manifests::class(manifests::CLASS, class_annotations)),
            ingresses: Vec::new(),
            services: Vec::new(),
            secrets: Vec::new(),
            nodes: vec![parse(manifests::node("worker", Ipv4Addr::new(10, 0, 0, 1)))],
            directory: None,
            now: NOW,
        }
    }

    /// Younger than those before it. A Service such as `s7` is there, with node port 30007.
    pub fn with(mut self, key: &str, lines: &[&str]) -> Self {
        let mut manifest = manifests::ingress(key, lines);
        manifest["metadata"]["creationTimestamp"] =
            json!(Timestamp::from_second(self.ingresses.len().try_into().unwrap()).unwrap());
        manifest["metadata"]["uid"] = json!(key);
        self.ingresses.push(parse(manifest));
        let numbers = lines.iter().filter_map(|line| line.rsplit_once(" s")?.1.parse().ok());
        for number in numbers.collect::<BTreeSet<u16>>() {
            let key = format!("{}/s{number}", key.split_once('/').unwrap().0);
            self.services.insert(0, parse(manifests::service(&key, Some(30000 + number), &[])));
        }
        self
    }

    pub fn with_service(mut self, manifest: Value) -> Self {
        self.services.push(parse(manifest));
        self
    }

    pub fn with_secret(mut self, key: &str, issued: &Issued) -> Self {
        self.secrets.push(parse(manifests::secret(key, issued)));
        self
    }

    /// Its one port has the node port 30999.
    pub fn with_responder(mut self) -> Self {
        self.directory = Some(parse(json!({ "metadata": { "namespace": "hawser", "name": "responder" } })));
        self.with_service(manifests::service("hawser/responder", Some(30999), &[]))
    }

    pub fn try_desired(&self) -> Result<Desired, Problem> {
        Ok(self.inputs(&Record::default())?.resolve(&Incumbents::default(), &[].into()))
    }

    pub fn cluster(&self) -> Cluster<'_> {
        Cluster {
            policy: self.policy,
            classes: vec![&self.class],
            directory: self.directory.as_ref(),
            ingresses: self.ingresses.iter().collect(),
            nodes: self.nodes.iter().collect(),
            services: self.services.iter().map(|service| (Key::of(service), service)).collect(),
            secrets: self.secrets.iter().map(|secret| (Key::of(secret), secret)).collect(),
            refusals: [].into(),
        }
    }

    pub fn inputs(&self, record: &Record) -> Result<Inputs, Problem> {
        let (other, mut cluster) = (parse(manifests::class("other", &[])), self.cluster());
        cluster.classes.push(&other);
        let referred_to = cluster.secrets_for(&self.class, record);
        let secrets = cluster.secrets.into_iter().filter(|(key, _)| referred_to.contains(key)).collect();
        let project = ProjectConfig { id: "p".into(), region: "r".into(), network: "n".into(), labels: [].into() };
        Inputs::read(&self.class, self.defaults, record, &Cluster { secrets, ..cluster }, &project, self.now)
    }

    pub fn desired(&self) -> Desired {
        self.try_desired().unwrap()
    }
}

/// The Service that a request reaches, or the status that it gets.
pub fn answer(table: &Table, port: u16, host: &str, path: &str) -> String {
    outcome(table.route(port, host, path))
}

pub fn outcome(rule: Option<&Rule>) -> String {
    match rule {
        None => "404".to_owned(),
        Some(rule) if rule.is_invalid => "500".to_owned(),
        Some(rule) if rule.pool == Pool::DEAD || rule.pool.is_responder => {
            rule.redirect.as_ref().map_or_else(|| "503".to_owned(), ToString::to_string)
        }
        Some(rule) => match &rule.pool.port {
            NodePort::Open(port) => format!("s{}", port - 30000),
            NodePort::Pending(backend) => backend.to_string(),
        },
    }
}

pub fn warnings(desired: &Desired) -> String {
    let members = desired.members.iter().flat_map(|member| {
        member.warnings.iter().chain(&member.advice).map(|warning| format!("{}: {warning}", member.key))
    });
    desired.warnings.iter().cloned().chain(members).collect::<Vec<_>>().join("\n")
}
