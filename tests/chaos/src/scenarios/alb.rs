//! A class whose Ingresses come, change and go, while a certificate is renewed and node ports open and close.

use std::{net::Ipv4Addr, sync::Arc};

use harness::{
    gateway,
    json::{at, items, text},
    karpenter::NODES,
    manifests,
    pki::{Authority, Issued},
    stackit::{NETWORK, Project},
};
use reqwest::Method;
use serde_json::{Value, json};

use super::{name_for, words};
use crate::{
    oracle::{FOREIGN, Resource},
    scenario::{
        self, Clients, ControllerUnderTest, ExpectedState, LIFE, NAMESPACE, Phase, Sample, Scenario, ScenarioSpec,
    },
};

const API: &str = "networking.k8s.io/v1";
/// In the edit, the first keeps its node port, the second gets one, and the third loses its own.
const CLUSTER_IPS: [&str; 3] = ["blog", "api", "wiki"];
const ORIGINAL: &str = "/metadata/labels/hawser.dev~1node-ports-for";

pub const CONTROLLER: &ControllerUnderTest = &ControllerUnderTest {
    binary: "alb-ingress-controller",
    service: "alb",
    policies: None,
    values: "{}",
    environment: &[("HAWSER_DEBOUNCE", "100ms")],
    kinds: &[
        (API, "IngressClass"),
        (API, "Ingress"),
        (gateway::API, "GatewayClass"),
        (gateway::API, "Gateway"),
        (gateway::API, "HTTPRoute"),
        ("v1", "Service"),
        ("v1", "Secret"),
        ("v1", "Node"),
    ],
};

pub const CLASS: ScenarioSpec = ScenarioSpec {
    name: "alb/class",
    controller: CONTROLLER,
    account: "",
    phases: LIFE,
    kind: None,
    annotations,
    set_up: |clients| Ok(Arc::new(Class::new(clients)?)),
};

/// From the manual's table, whose rows are like ``| `http-port`, `https-port` | I, C | …``.
fn annotations() -> Vec<(&'static str, String)> {
    let manual = include_str!("../../../../docs/alb.md");
    let section = manual.split("\n## ").find(|section| section.starts_with("Annotations")).unwrap_or_default();
    let mut annotations = scenario::controls("IngressClass");
    for row in section.lines().filter(|line| line.starts_with("| `")) {
        let mut cells = row.split('|').skip(1);
        let (names, places) = (cells.next().unwrap_or_default(), cells.next().unwrap_or_default());
        let kinds = [('S', "Service"), ('I', "Ingress"), ('C', "IngressClass")];
        for (_, kind) in kinds.into_iter().filter(|(letter, _)| places.contains(*letter)) {
            annotations
                .extend(names.split('`').skip(1).step_by(2).map(|name| (kind, format!("alb.stackit.cloud/{name}"))));
        }
    }
    annotations
}

pub struct Class {
    clients: Clients,
    project: Project,
    /// Before and after the renewal.
    certificates: [Issued; 2],
}

pub fn key(name: &str) -> String {
    format!("{NAMESPACE}/{name}")
}

impl Class {
    pub fn new(clients: Clients) -> anyhow::Result<Self> {
        clients.cloud.steer("settings", &json!({ "healthIntervalMs": 1000 }))?;
        // Not on loopback, so the simulator never dials it.
        clients.api.create(NODES, &manifests::node("worker", Ipv4Addr::new(10, 0, 0, 1)))?;
        clients.apply(&manifests::service(&key("shop"), None, &[]))?;
        for name in CLUSTER_IPS {
            clients.apply(&manifests::cluster_ip(&key(name)))?;
        }

        let (project, authority) = (Project::new(&clients.cloud)?, Authority::new("Test CA")?);
        let theirs = authority.issue(&["shop.test"])?;
        let upload = json!({ "name": FOREIGN, "publicKey": theirs.chain, "privateKey": theirs.key });
        project.call(Method::POST, "certificates", Some(&upload))?;
        let host = json!({ "host": "shop.test", "rules": [{ "targetPool": "theirs" }] });
        let balancer = json!({
            "name": FOREIGN,
            "planId": "p10",
            "networks": [{ "networkId": NETWORK, "role": "ROLE_LISTENERS_AND_TARGETS" }],
            "externalAddress": "203.0.113.7",
            "listeners": [{ "name": "http", "port": 80, "protocol": "PROTOCOL_HTTP", "http": { "hosts": [host] } }],
            "targetPools": [{ "name": "theirs", "targetPort": 30_000, "targets": [{ "displayName": "a", "ip": "10.0.0.2" }] }],
        });
        project.call(Method::POST, "load-balancers", Some(&balancer))?;
        let certificates = [authority.issue(&["shop.test"])?, authority.issue(&["shop.test", "www.shop.test"])?];
        Ok(Self { clients, project, certificates })
    }
}

fn node_port(service: &Value) -> &Value {
    at(service, "/spec/ports/0/nodePort")
}

/// The name of the user's Service that it is, or stands beside.
fn backend(service: &Value) -> &str {
    at(service, ORIGINAL).as_str().unwrap_or(text(service, "/metadata/name"))
}

/// Such as `443 shop.test/api to api`, and `443 secures shop.test`.
fn routes(spec: &Value, certificates: &[Value], services: &[Value]) -> Vec<String> {
    let service = |rule: &Value| {
        let pool = items(spec, "/targetPools").iter().find(|pool| at(pool, "/name") == at(rule, "/targetPool"))?;
        let is_serving = |port: &Value| at(pool, "/targetPort") == port && !items(pool, "/targets").is_empty();
        services.iter().find(|service| is_serving(node_port(service))).map(backend)
    };
    let mut routes = Vec::new();
    for listener in items(spec, "/listeners") {
        let port = at(listener, "/port");
        for host in items(listener, "/http/hosts") {
            let name = text(host, "/host");
            let route = |rule| Some(format!("{port} {name}{} to {}", text(rule, "/path/prefix"), service(rule)?));
            routes.extend(items(host, "/rules").iter().filter_map(route));
        }
        let ids: Vec<&str> = words(listener, "/https/certificateConfig/certificateIds").collect();
        let attached = certificates.iter().filter(|certificate| ids.contains(&text(certificate, "/id")));
        routes.extend(attached.flat_map(|each| words(each, "/hosts")).map(|host| format!("{port} secures {host}")));
    }
    routes
}

/// Under some assumptions the cloud fills in fields that no expected state sets, and the controller sends them back.
/// A target port is Kubernetes's choice, and is judged by the routes.
fn without_defaults(spec: &Value) -> Value {
    match spec {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !["futureSetting", "activeHealthCheck", "targetPort"].contains(&key.as_str()))
            .map(|(key, value)| (key.clone(), without_defaults(value)))
            .collect(),
        Value::Array(items) => items.iter().map(without_defaults).collect(),
        other => other.clone(),
    }
}

impl Scenario for Class {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let [first, renewed] = &self.certificates;
        let both = ["80 shop.test/ to shop", "443 shop.test/ to shop", "443 secures shop.test"];
        if phase == Phase::Update {
            let objects = [
                manifests::secret(&key("tls"), renewed),
                manifests::ingress(&key("shop"), &["shop.test / shop", "shop.test /api api", "tls tls"]),
                manifests::ingress(&key("news"), &["news.test / blog"]),
                manifests::class(manifests::CLASS, &["allowed-source-ranges: 10.0.0.0/8"]),
            ];
            let new = [
                "80 shop.test/api to api",
                "443 shop.test/api to api",
                "80 news.test/ to blog",
                "443 secures www.shop.test",
            ];
            return ExpectedState::new(objects, both.iter().chain(&new));
        }
        let mut objects = vec![
            manifests::secret(&key("tls"), first),
            manifests::ingress(&key("shop"), &["shop.test / shop", "tls tls"]),
            manifests::ingress(&key("blog"), &["blog.test / blog", "blog.test /wiki wiki"]),
        ];
        if phase == Phase::Delete {
            return ExpectedState { objects, ..ExpectedState::default() };
        }
        objects.push(manifests::class(manifests::CLASS, &[]));
        ExpectedState::new(objects, both.iter().chain(&["80 blog.test/ to blog", "80 blog.test/wiki to wiki"]))
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        // In this order, since a node port opens before its route appears.
        let truth = self.clients.truth()?;
        let services = self.clients.api.get(&manifests::collection("v1", "Service", NAMESPACE))?.unwrap_or_default();
        let services = items(&services, "/items");
        let balancer = |live: &Value| {
            // Ours are named `k8s-ingress-ID-CLASS`.
            let class = text(live, "/spec/name").splitn(8, '-').nth(7).unwrap_or_default();
            Resource {
                name: name_for("load balancer", class),
                ids: ["/id", "/address"]
                    .map(|id| text(live, id).to_owned())
                    .into_iter()
                    .filter(|id| !id.is_empty())
                    .collect(),
                is_replaceable: false,
                serves: routes(at(live, "/spec"), items(&truth, "/certificates"), services).into_iter().collect(),
                settings: without_defaults(at(live, "/spec")),
            }
        };
        let certificate = |live: &Value| {
            let hosts = words(live, "/hosts").filter(|_| text(live, "/name") != FOREIGN).collect::<Vec<_>>();
            Resource {
                name: name_for("certificate", &hosts.join("+")),
                ids: vec![text(live, "/id").to_owned()],
                is_replaceable: true,
                settings: at(live, "/labels").clone(),
                ..Resource::default()
            }
        };
        let service = |live: &Value| {
            let is_ours = at(live, ORIGINAL).is_string();
            Resource {
                name: format!("{} Service {}", if is_ours { "NodePort" } else { FOREIGN }, backend(live)),
                ids: vec![format!("port-{}", node_port(live))],
                is_replaceable: is_ours,
                settings: json!([
                    at(live, "/spec/type"),
                    at(live, "/spec/selector"),
                    at(live, "/spec/ports/0/targetPort")
                ]),
                ..Resource::default()
            }
        };
        let is_in_scenario = |live: &&Value| backend(live) == "shop" || CLUSTER_IPS.contains(&backend(live));
        let balancers = items(&truth, "/loadBalancers").iter().map(balancer);
        let certificates = items(&truth, "/certificates").iter().map(certificate);
        Ok(balancers.chain(certificates).chain(services.iter().filter(is_in_scenario).map(service)).collect())
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let ingress = |service: &str| manifests::ingress(&key(name), &[&format!("{name}.test / {service}")]);
        // A NodePort backend, since a second class would rightly get a second NodePort Service for any other.
        let mut of_own_class = ingress("shop");
        scenario::set(&mut of_own_class, "/spec/ingressClassName", json!(name));
        Ok(vec![
            vec![ingress("blog")],
            vec![manifests::cluster_ip(&key(name)), ingress(name)],
            vec![manifests::class(name, &[]), of_own_class],
        ])
    }

    fn environment(&self, url: &str) -> anyhow::Result<Vec<(&'static str, String)>> {
        Ok(vec![
            ("HAWSER_CLOUD_CONFIG", self.project.config_through(url)?.display().to_string()),
            ("STACKIT_SERVICE_ACCOUNT_KEY_PATH", self.project.key.display().to_string()),
            ("STACKIT_TOKEN_BASEURL", format!("{url}/token")),
        ])
    }

    /// A line from within each private key.
    fn secrets(&self) -> Vec<String> {
        self.certificates.iter().filter_map(|issued| issued.key.lines().nth(2)).map(str::to_owned).collect()
    }
}
