//! Steady requests through both load balancers, to real pods.

use std::{
    net::SocketAddr,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use harness::{Process, json::text, stackit::Project, wait};
use reqwest::{Certificate, blocking::Client};
use serde_json::Value;

use super::objects::{CLASS, HOST, MIXED_CLASS};
use crate::pods::{cluster::Cluster, simulator::Simulator};

const PAUSE: Duration = Duration::from_millis(50);

pub struct Visitors {
    plain: Listener,
    secure: Listener,
    mixed: Listener,
}

struct Listener {
    origin: String,
    client: Client,
    _forward: Process,
}

impl Visitors {
    /// Returns once every route answers. `root` issued the certificate.
    pub fn new(cluster: &Cluster, simulator: &Simulator, root: &str) -> anyhow::Result<Self> {
        let project = Project::new(&simulator.cloud)?;
        let balancers = project.load_balancers()?;
        let listener = |class: &str, scheme: &str, port: u16| {
            let name = balancers.iter().map(|balancer| text(balancer, "/name")).find(|name| name.ends_with(class));
            let name = name.with_context(|| format!("the class {class} has no load balancer"))?;
            let (url, forward) = cluster.forward(project.listener(name, port)?.port())?;
            let address: SocketAddr = url.trim_start_matches("http://").parse()?;
            let client = Client::builder().no_proxy().resolve(HOST, address);
            let client = client.tls_certs_only([Certificate::from_pem(root.as_bytes())?]).build()?;
            anyhow::Ok(Listener { origin: format!("{scheme}://{HOST}"), client, _forward: forward })
        };
        let visitors = Self {
            plain: listener(CLASS, "http", 80)?,
            secure: listener(CLASS, "https", 443)?,
            mixed: listener(MIXED_CLASS, "http", 80)?,
        };
        let visit = || visitors.visit_all().collect::<anyhow::Result<()>>();
        wait::until("every route to answer", || Ok(visit().ok())).or_else(|_| visit())?;
        Ok(visitors)
    }

    /// Fails if any request does. Returns what `work` does, and the number of requests.
    pub fn visit_during<T>(&self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<(T, usize)> {
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let visits = scope.spawn(move || {
                let mut all = Vec::new();
                while done.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                    // Printed at once, so that the transcript shows during which step it was.
                    all.extend(
                        self.visit_all().map(|visit| visit.inspect_err(|error| println!("! {error:#}")).is_ok()),
                    );
                }
                all
            });
            let outcome = work();
            drop(working);
            let visits = visits.join().map_err(|_| anyhow!("the visitors' thread panicked"))?;
            let (outcome, failed) = (outcome?, visits.iter().filter(|has_passed| !**has_passed).count());
            ensure!(failed == 0, "{failed} of {} requests failed", visits.len());
            Ok((outcome, visits.len()))
        })
    }

    pub fn reach_cluster_ip(&self) -> anyhow::Result<()> {
        let visit = || self.mixed.visit("/stock", "stock");
        wait::until("the route to a ClusterIP Service to answer", || Ok(visit().ok())).or_else(|_| visit())
    }

    fn visit_all(&self) -> impl Iterator<Item = anyhow::Result<()>> {
        let routes = [
            (&self.plain, "/", "storefront"),
            (&self.plain, "/api", "orders"),
            (&self.secure, "/", "storefront"),
            (&self.secure, "/api", "orders"),
            (&self.mixed, "/", "storefront"),
        ];
        routes.into_iter().map(|(listener, path, pod)| listener.visit(path, pod))
    }
}

impl Listener {
    fn visit(&self, path: &str, pod: &str) -> anyhow::Result<()> {
        let url = format!("{}{path}", self.origin);
        let reply = self.client.get(&url).send()?;
        let (status, body) = (reply.status(), reply.text()?);
        let echo: Value = serde_json::from_str(&body).unwrap_or_default();
        ensure!(status == 200 && text(&echo, "/name") == pod, "{url} did not reach {pod}: {status}, {body}");
        Ok(())
    }
}
