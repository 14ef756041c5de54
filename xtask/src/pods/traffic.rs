//! The output of `helm create`, behind the load balancer.

use std::net::SocketAddr;

use anyhow::{Context, ensure};
use harness::{json::text, manifests, paths, pki::Authority, stackit::Project, wait};
use reqwest::{
    Certificate,
    blocking::Client,
    header::{HOST, LOCATION},
    redirect::Policy,
};

use super::{
    TENANT,
    archive::Image,
    cluster::{Cluster, TIMEOUT},
    simulator::{self, Simulator},
};
use crate::transcript::{say, show};

/// The one in the chart's values.
const CHART_HOST: &str = "chart-example.local";
const WITH_TLS: &str = "ingress.tls[0].secretName=app-tls,ingress.tls[0].hosts[0]=chart-example.local";
const REDIRECT: &str = r"ingress.annotations.nginx\.ingress\.kubernetes\.io/ssl-redirect=true";
const ALLOW_LIST: &str = r"ingress.annotations.nginx\.ingress\.kubernetes\.io/whitelist-source-range=10.0.0.0/8";

/// The class `edge` must be there.
pub fn serve_ordinary_chart(cluster: &Cluster, simulator: &Simulator) -> anyhow::Result<()> {
    simulator::add_loopback_node(cluster)?;
    let image = Image::new("echo", paths::binary("cloudsim")?);
    let image = Image { arguments: &["--echo=app", "--listen=0.0.0.0:80"], user: "0", ..image };
    let values = format!(
        "ingress.enabled=true,ingress.className=edge,image.repository=localhost/echo,image.tag={}",
        cluster.load(&image)?
    );
    let helm = |arguments: &[&str]| show(cluster.helm(arguments).args(["-n", TENANT, "--wait", TIMEOUT]), 0);

    say("A new chart has only its Ingress turned on, and its class and image set.");
    show(&mut cluster.helm(&["create", "app"]), 0)?;
    helm(&["install", "app", "./app", "--hide-notes", "--set", &values])?;
    show(&mut cluster.kubectl(&["get", "-n", TENANT, "ingresses,services"]), 0)?;

    let project = Project::new(&simulator.cloud)?;
    let balancer = project.load_balancers()?.pop().context("there is no load balancer")?;
    let (url, _forward) = cluster.forward(project.listener(text(&balancer, "/name"), 80)?.port())?;
    let client = Client::builder().no_proxy().redirect(Policy::none()).build()?;
    let expect = |path: &str, status: u16| {
        let get = || client.get(format!("{url}{path}")).header(HOST, CHART_HOST).send();
        let reply = wait::until(&format!("{path} to answer {status}"), || {
            Ok(Some(get()?).filter(|reply| reply.status() == status))
        })?;
        println!("GET http://{CHART_HOST}{path} answered {status}");
        anyhow::Ok(reply)
    };
    for path in ["/", "/static/app.js"] {
        let echo = expect(path, 200)?.json()?;
        ensure!((text(&echo, "/name"), text(&echo, "/path")) == ("app", path), "the pod did not answer: {echo}");
    }

    say("It gets a certificate, and asks for a redirect to HTTPS.");
    let authority = Authority::new("Test CA")?;
    cluster.apply(&manifests::secret(&format!("{TENANT}/app-tls"), &authority.issue(&[CHART_HOST])?))?;
    helm(&["upgrade", "app", "./app", "--hide-notes", "--reuse-values", "--set", WITH_TLS, "--set-string", REDIRECT])?;
    let redirect = expect("/cart?item=1", 308)?;
    let location = redirect.headers().get(LOCATION).context("the redirect has no location")?.to_str()?;
    let (secure, _forward) = cluster.forward(project.listener(text(&balancer, "/name"), 443)?.port())?;
    let echo = follow(location, &secure, &authority)?;
    ensure!(text(&echo, "/name") == "app", "the pod did not answer: {echo}");
    println!("GET {location} reached the pod");

    say("It gets an allow-list for ingress-nginx, which nothing here would enforce.");
    helm(&["upgrade", "app", "./app", "--hide-notes", "--reuse-values", "--set", ALLOW_LIST])?;
    expect("/", 503)?;
    expect("/static/app.js", 503)?;
    let events = ["events", "-n", TENANT, "--for=ingress/app"];
    wait::until("a warning", || Ok(cluster.quietly(&events)?.contains("whitelist-source-range").then_some(())))?;
    show(&mut cluster.kubectl(&events), 0)?;

    helm(&["uninstall", "app"])?;
    cluster.quietly(&["delete", "node", simulator::LOOPBACK_NODE])?;
    expect("/", 404).map(drop)
}

/// Requests `location` through `forwarded`, a port on loopback, and trusts only `authority`.
fn follow(location: &str, forwarded: &str, authority: &Authority) -> anyhow::Result<serde_json::Value> {
    let address: SocketAddr = forwarded.trim_start_matches("http://").parse()?;
    ensure!(location == format!("https://{CHART_HOST}/cart?item=1"), "the redirect leads to {location}");
    let client = Client::builder().no_proxy().resolve(CHART_HOST, address);
    let client = client.tls_certs_only([Certificate::from_pem(authority.root().as_bytes())?]).build()?;
    Ok(client.get(location).send()?.error_for_status()?.json()?)
}
