//! Two Services behind one load balancer, a certificate that is renewed under traffic, and a move to a Gateway.

use std::{fs, net::Ipv4Addr, process::Command};

use anyhow::{Context, ensure};
use harness::{
    Controller, Launch, gateway, manifests, output_of, paths,
    pki::{Authority, Issued},
    stackit::{self, Project, Visit},
    wait,
};
use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    stack::Stack,
    transcript::{say, show},
};

const HOST: &str = "shop.example.test";
const OWN_SERVICES: &str = "hawser.dev/node-ports-for";

struct Shop<'a> {
    stack: &'a Stack,
    project: Project,
    authority: Authority,
    /// Where the commands run, and the manifests are.
    folder: TempDir,
}

pub fn tell(stack: &Stack) -> anyhow::Result<()> {
    let (project, authority) = (Project::new(&stack.cloud)?, Authority::new("Demo CA")?);
    let shop = Shop { stack, project, authority, folder: tempfile::tempdir()? };
    for example in ["class.yaml", "shop.yaml", "gateway.yaml"] {
        fs::copy(paths::repository("deploy/examples/alb").join(example), shop.folder.path().join(example))?;
    }
    stack.cloud.steer("settings", &json!({ "healthIntervalMs": 200 }))?;
    gateway::install(&stack.cluster.api)?;
    let node = stackit::node_address();
    stack.cluster.api.create("/api/v1/nodes", &manifests::node("worker", node))?;
    let first = shop.store_certificate()?;

    say("A shop has two ClusterIP Services and a certificate. It is to get a STACKIT load balancer.");
    show(&mut shop.kubectl(&["apply", "-f", "shop.yaml"]), 0)?;
    show(&mut shop.controller(&["plan", "-f", "class.yaml"])?, 2)?;
    let _controller = Controller::start(&mut shop.controller(&["--poll-min=500ms"])?)?;
    show(&mut shop.kubectl(&["apply", "-f", "class.yaml"]), 0)?;
    show(
        &mut shop.kubectl(&["wait", "ingress/shop", "--for=jsonpath={.status.loadBalancer.ingress}", "--timeout=60s"]),
        0,
    )?;
    show(&mut shop.kubectl(&["get", "ingress"]), 0)?;

    say("The load balancer can reach only nodes, so the controller keeps a NodePort Service beside each backend.");
    show(&mut shop.kubectl(&["get", "services", "-l", OWN_SERVICES]), 0)?;
    say("Real requests go through the simulated load balancer to the node ports.");
    shop.show_requests(node)?;

    say("The certificate is renewed, while a client keeps connecting.");
    let second = shop.store_certificate()?;
    let (mut before, mut after) = (0, 0);
    wait::until("the old certificate to go", || {
        let visit = shop.visit(&format!("https://{HOST}/")).context("a handshake failed")?;
        ensure!(visit.answer() == "storefront", "a request failed with {}", visit.status);
        before += u32::from(visit.certificate.as_ref() == Some(&first.der));
        after += u32::from(visit.certificate.as_ref() == Some(&second.der));
        Ok((after > 0 && shop.project.certificates()?.len() == 1).then_some(()))
    })?;
    println!("{before} handshakes showed the old certificate, {after} the new one, and none failed");
    show(&mut shop.controller(&["plan"])?, 0)?;

    shop.move_to_gateway()?;
    shop.show_requests(node)?;

    say("Deleting the Gateway deletes the load balancer, its certificate and the NodePort Services.");
    show(&mut shop.kubectl(&["delete", "-f", "gateway.yaml", "-f", "shop.yaml", "--timeout=60s"]), 0)?;
    let services = output_of(&mut shop.kubectl(&["get", "services", "-l", OWN_SERVICES, "-o=name"]))?;
    ensure!(
        shop.project.load_balancers()?.is_empty() && shop.project.certificates()?.is_empty() && services.is_empty(),
        "something was left behind"
    );
    stack.cluster.api.delete("/api/v1/nodes/worker").map(drop)
}

impl Shop<'_> {
    fn controller(&self, arguments: &[&str]) -> anyhow::Result<Command> {
        let Stack { cluster, cloud, .. } = self.stack;
        let mut command = Launch { binary: "alb-ingress-controller", cluster, cloud, account: "" }.command()?;
        command.current_dir(&self.folder).envs(self.project.environment()).args(arguments);
        Ok(command)
    }

    fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = self.stack.cluster.kubectl(arguments);
        command.current_dir(&self.folder);
        command
    }

    fn move_to_gateway(&self) -> anyhow::Result<()> {
        let address = |object: &str, path: &str| {
            show(&mut self.kubectl(&["get", object, &format!("-o=jsonpath={{.status.{path}}}{{'\\n'}}")]), 0)
        };
        say("The shop moves to Gateway API. The class names its heir, which waits and shows what it would change.");
        let before = address("ingress/shop", "loadBalancer.ingress[0].ip")?;
        show(
            &mut self.kubectl(&["annotate", "ingressclass", "edge", "alb.stackit.cloud/hand-over-to=default/edge"]),
            0,
        )?;
        show(&mut self.kubectl(&["apply", "-f", "gateway.yaml"]), 0)?;
        show(&mut self.kubectl(&["wait", "gateway/edge", "--for=condition=Accepted", "--timeout=60s"]), 0)?;
        show(&mut self.controller(&["plan"])?, 2)?;
        show(&mut self.kubectl(&["delete", "-f", "class.yaml", "--timeout=60s"]), 0)?;
        show(&mut self.kubectl(&["wait", "gateway/edge", "--for=condition=Programmed", "--timeout=60s"]), 0)?;
        ensure!(address("gateway/edge", "addresses[0].value")? == before, "the address changed");
        Ok(())
    }

    fn show_requests(&self, node: Ipv4Addr) -> anyhow::Result<()> {
        // There are no pods here, so an echo server stands on each node port.
        for name in ["storefront", "orders"] {
            let (selector, form) = (format!("{OWN_SERVICES}={name}"), "-o=jsonpath={.items[0].spec.ports[0].nodePort}");
            let port = output_of(&mut self.kubectl(&["get", "services", "-l", &selector, form]))?;
            self.stack.cloud.steer("backends", &json!({ "name": name, "address": format!("{node}:{port}") }))?;
        }
        for (url, backend) in
            [(format!("http://{HOST}/"), "storefront"), (format!("https://{HOST}/api/orders"), "orders")]
        {
            let answer =
                wait::until("a health check", || Ok(Some(self.visit(&url)?).filter(|visit| visit.status != 503)))?
                    .answer();
            println!("GET {url} was answered by {answer}");
            ensure!(answer == backend, "{backend} should have answered");
        }
        Ok(())
    }

    fn store_certificate(&self) -> anyhow::Result<Issued> {
        let issued = self.authority.issue(&[HOST])?;
        let secret = manifests::secret("shop-tls", &issued);
        fs::write(self.folder.path().join("secret.json"), secret.to_string())?;
        output_of(&mut self.kubectl(&["apply", "-f", "secret.json"])).map(|_| issued)
    }

    fn visit(&self, url: &str) -> anyhow::Result<Visit> {
        let balancers = self.project.load_balancers()?;
        let name =
            balancers.first().and_then(|only| only.get("name")).and_then(Value::as_str).context("no load balancer")?;
        self.project.visit(name, Method::GET, url, Some(&self.authority.root()), HeaderMap::new())
    }
}
