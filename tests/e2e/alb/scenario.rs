//! One test's cluster, project and controller, and the checks that end every test.

use std::{cell::RefCell, collections::BTreeSet, net::Ipv4Addr, process::Command, sync::Arc};

use harness::{
    Call, Cloud, Cluster, Controller, Launch, manifests,
    pki::{Authority, Issued},
    stackit::{self, Project, Visit},
};
use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};

use super::{
    openapi,
    pool::{self, CLASSES, NODES},
};
use crate::support::{self, FAST_TIMINGS, Object, check_rest, text, until, until_some};

pub struct Scenario {
    pub cluster: Arc<Cluster>,
    pub cloud: Cloud,
    pub project: Project,
    pub authority: Authority,
    pub class: Object,
    /// Of the Node `worker`.
    pub address: Ipv4Addr,
    pub worker: Object,
    pub running: Option<Controller>,
    /// Cleared by a test that has the simulator depart from the OpenAPI files.
    pub keeps_to_openapi: bool,
    /// The calls before this one are not shown by [`calls`](Self::calls).
    mark: RefCell<usize>,
    namespaces: RefCell<BTreeSet<String>>,
}

/// With the class `edge`, one Node and a running controller.
pub fn scenario(test: impl FnOnce(&mut Scenario)) {
    scenario_with(&[], test);
}

pub fn scenario_with(class_annotations: &[&str], test: impl FnOnce(&mut Scenario)) {
    stopped(class_annotations, |s| {
        s.run(&[]);
        test(s);
    });
}

/// The test starts the controller.
pub fn stopped(class_annotations: &[&str], test: impl FnOnce(&mut Scenario)) {
    let (cluster, cloud, address) = (pool::take(), Cloud::start().unwrap(), stackit::node_address());
    cloud.steer("settings", &json!({ "settleMs": 100, "healthIntervalMs": 200 })).unwrap();
    let mut scenario = Scenario {
        project: Project::new(&cloud).unwrap(),
        authority: Authority::new("Test CA").unwrap(),
        class: Object::create(&cluster, CLASSES, &manifests::class(manifests::CLASS, class_annotations)),
        worker: Object::create(&cluster, NODES, &manifests::node("worker", address)),
        running: None,
        keeps_to_openapi: true,
        mark: RefCell::default(),
        namespaces: RefCell::default(),
        cluster,
        cloud,
        address,
    };
    test(&mut scenario);
    scenario.close();
}

impl Scenario {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let lease = arguments.iter().find_map(|flag| flag.strip_prefix("--leader-election-namespace="));
        let values = lease.map_or(json!({}), |namespace| json!({ "leaderElection": { "namespace": namespace } }));
        self.command_with(&values, arguments)
    }

    /// As a release of the chart with these values.
    pub fn command_with(&self, values: &Value, arguments: &[&str]) -> Command {
        let launch =
            Launch { binary: "alb-ingress-controller", cluster: &self.cluster, cloud: &self.cloud, account: "" };
        let mut command = launch.command_with(values).unwrap();
        command.envs(FAST_TIMINGS).env("HAWSER_DEBOUNCE", "50ms").envs(self.project.environment()).args(arguments);
        command
    }

    /// Starts the controller, in place of any that runs.
    pub fn run(&mut self, flags: &[&str]) {
        self.start(self.command(flags));
    }

    pub fn start(&mut self, mut command: Command) {
        self.running = None;
        self.running = Some(Controller::start(&mut command).unwrap());
    }

    pub fn controller(&self) -> &Controller {
        self.running.as_ref().unwrap()
    }

    /// Creates an object, and its namespace.
    #[track_caller]
    pub fn create(&self, manifest: &Value) -> Object {
        let namespace = text(&manifest["metadata"]["namespace"]);
        let is_new = self.namespaces.borrow_mut().insert(namespace.clone());
        if is_new && self.cluster.api.get(&format!("/api/v1/namespaces/{namespace}")).unwrap().is_none() {
            self.cluster.api.create("/api/v1/namespaces", &json!({ "metadata": { "name": namespace } })).unwrap();
        }
        Object::create(&self.cluster, &pool::collection(&text(&manifest["kind"]), &namespace), manifest)
    }

    /// A Service, and an echo server of its name behind it.
    pub fn service(&self, key: &str) -> Object {
        let service = self.create(&manifests::service(key, None, &[]));
        self.backend(&service, json!({}));
        service
    }

    /// Starts or replaces the Service's echo server.
    pub fn backend(&self, service: &Object, mut options: Value) {
        options["name"] = json!(service.name);
        options["address"] = json!(format!("{}:{}", self.address, node_port(service)));
        self.steer("backends", &options);
    }

    /// An Ingress, after those of its Services that are not there yet.
    #[track_caller]
    pub fn serve(&self, key: &str, lines: &[&str]) -> Object {
        self.ensure_services(
            key,
            lines.iter().copied().filter(|line| !line.contains(": ") && !line.starts_with("tls ")),
        );
        self.create(&manifests::ingress(key, lines))
    }

    /// Those that the rules end with, in the namespace of `key`.
    pub fn ensure_services<'a>(&self, key: &str, rules: impl Iterator<Item = &'a str>) {
        let namespace = key.split_once('/').unwrap().0;
        for name in rules.map(|rule| rule.rsplit_once(' ').unwrap().1).collect::<BTreeSet<_>>() {
            if self.cluster.api.get(&format!("{}/{name}", pool::collection("Service", namespace))).unwrap().is_none() {
                self.service(&format!("{namespace}/{name}"));
            }
        }
    }

    pub fn issue(&self, host: &str) -> Issued {
        self.authority.issue(&[host]).unwrap()
    }

    pub fn secret(&self, key: &str, issued: &Issued) -> Object {
        self.create(&manifests::secret(key, issued))
    }

    pub fn balancer_name(&self) -> String {
        let id = self.class.find().and_then(|class| class["metadata"]["annotations"].get("hawser.dev/id").map(text));
        format!("k8s-ingress-{}-edge", id.unwrap_or_else(|| self.class.uid()))
    }

    #[track_caller]
    pub fn balancer(&self) -> Value {
        self.project.call(Method::GET, &format!("load-balancers/{}", self.balancer_name()), None).unwrap()
    }

    /// Changes the load balancer as somebody in the portal would.
    pub fn edit_balancer(&self, edit: impl Fn(&mut Value)) {
        until("the edit to be taken", || {
            let mut body = self.balancer();
            let read_only = [
                "status",
                "errors",
                "privateAddress",
                "externalAddress",
                "loadBalancerSecurityGroup",
                "targetSecurityGroup",
            ];
            body.as_object_mut().unwrap().retain(|key, _| !read_only.contains(&key.as_str()));
            edit(&mut body);
            let written =
                self.project.call(Method::PUT, &format!("load-balancers/{}", self.balancer_name()), Some(&body));
            assert!(written.as_ref().err().is_none_or(|error| error.to_string().contains("version")), "{written:?}");
            written.is_ok()
        });
    }

    pub fn certificates(&self) -> Vec<Value> {
        self.project.certificates().unwrap()
    }

    /// Trusts only the test's CA.
    pub fn request(&self, method: Method, url: &str, headers: HeaderMap) -> anyhow::Result<Visit> {
        self.project.visit(&self.balancer_name(), method, url, Some(&self.authority.root()), headers)
    }

    #[track_caller]
    pub fn answer(&self, url: &str) -> String {
        self.request(Method::GET, url, HeaderMap::new()).unwrap().answer()
    }

    /// Waits until `url` is answered by this backend, or with this status.
    #[track_caller]
    pub fn expect(&self, url: &str, answer: &str) -> Visit {
        until_some(&format!("{url} to be answered by {answer}"), || {
            self.request(Method::GET, url, HeaderMap::new()).ok().filter(|visit| visit.answer() == answer)
        })
    }

    /// Whether a handshake for `host` shows this certificate, trusted or not.
    pub fn presents(&self, host: &str, issued: &Issued) -> bool {
        let visit =
            self.project.visit(&self.balancer_name(), Method::GET, &format!("https://{host}/"), None, HeaderMap::new());
        visit.is_ok_and(|visit| visit.certificate.as_ref() == Some(&issued.der))
    }

    #[track_caller]
    pub fn steer(&self, path: &str, body: &Value) {
        self.cloud.steer(path, body).unwrap();
    }

    pub fn fail(&self, operation: &str, status: u16) {
        self.steer("faults", &json!({ "operation": operation, "status": status }));
    }

    pub fn heal(&self) {
        self.cloud.clear("faults").unwrap();
    }

    /// Waits for the controller to rest, and leaves out the calls so far from then on.
    pub fn settle(&self) {
        check_rest(self.controller(), Vec::new);
        self.mark.replace(self.cloud.calls().unwrap().len());
    }

    pub fn resync(&self) {
        support::resyncs(self.controller());
    }

    pub fn calls(&self, operation: &str) -> Vec<Call> {
        self.recent_calls().filter(|call| call.operation == operation).collect()
    }

    /// The operations of the controller's cloud writes, in order, refused ones included.
    pub fn writes(&self) -> Vec<String> {
        self.recent_calls().filter(|call| call.write).map(|call| call.operation).collect()
    }

    fn recent_calls(&self) -> impl Iterator<Item = Call> {
        self.cloud.calls().unwrap().into_iter().skip(*self.mark.borrow())
    }

    fn close(&mut self) {
        self.heal();
        if self.running.is_none() {
            self.run(&[]);
        }
        // It shows that nothing before it blocks others, and gives the resync a reason to run.
        let bystander = self.class.sibling(&manifests::class("bystander", &[]));
        bystander.event("AlbReady");
        check_rest(self.controller(), || [self.writes(), self.cluster.all_controller_writes().unwrap()].concat());

        let balancers = self.project.load_balancers().unwrap();
        for ingress in support::items(&self.cluster, "/apis/networking.k8s.io/v1/ingresses") {
            let published = ingress["status"]["loadBalancer"]["ingress"].as_array().cloned().unwrap_or_default();
            for ip in published.iter().filter_map(|entry| entry.get("ip")) {
                let is_live =
                    balancers.iter().any(|live| live["externalAddress"] == *ip || live["privateAddress"] == *ip);
                assert!(is_live, "{} has the address {ip}, which no load balancer has", ingress["metadata"]["name"]);
            }
        }
        let calls = self.cloud.calls().unwrap();
        for call in calls.iter().filter(|call| self.keeps_to_openapi && call.operation != "CreateToken") {
            if cfg!(upstream_data) {
                assert_eq!(openapi::faults(call), [""; 0]);
            }
        }
        let said = self.controller().log()
            + &json!(support::items(&self.cluster, CLASSES)).to_string()
            + &self.class.events().concat();
        assert!(!said.contains("PRIVATE KEY") && !said.contains("eyJ"), "a key or a token was told: {said}");

        self.running = None;
        pool::give_back(&self.cluster, self.namespaces.borrow().iter());
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.running.as_ref().map(Controller::log).unwrap_or_default());
        }
    }
}

pub fn node_port(service: &Object) -> u64 {
    service.get()["spec"]["ports"][0]["nodePort"].as_u64().unwrap()
}

pub fn address_of(ingress: &Value) -> Option<String> {
    ingress["status"]["loadBalancer"]["ingress"][0].get("ip").map(text)
}

#[track_caller]
pub fn published(ingress: &Object) -> String {
    until_some(&format!("{} to get an address", ingress.name), || address_of(&ingress.get()))
}

/// Gives a Secret another certificate.
pub fn store(secret: &Object, issued: &Issued) {
    secret.patch(&json!({ "stringData": manifests::secret("", issued)["stringData"] }));
}
