//! A STACKIT project in a running cloudsim, as its console and its visitors see it.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, ensure};
use reqwest::{
    Certificate, Method,
    blocking::Client,
    header::{HOST, HeaderMap},
    tls::TlsInfo,
};
use serde_json::{Value, json};

use crate::{Cloud, cloud::plain_client, process::Scratch};

pub const PROJECT: &str = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa";
pub const REGION: &str = "eu01";
pub const NETWORK: &str = "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb";

pub struct Project {
    pub config: PathBuf,
    pub key: PathBuf,
    /// Never expires.
    pub token: String,
    url: String,
    client: Client,
    scratch: Scratch,
}

impl Project {
    pub fn new(cloud: &Cloud) -> anyhow::Result<Self> {
        let (scratch, url) = (Scratch::new()?, cloud.url.clone());
        let config = format!(
            "global:\n  projectId: {PROJECT}\n  region: {REGION}\n  apiEndpoints:\n    \
             applicationLoadBalancerApi: {url}\n    applicationLoadBalancerCertificateApi: {url}\n\
             applicationLoadBalancer:\n  networkId: {NETWORK}\n"
        );
        let token = cloud.inspect("stackit/token")?;
        Ok(Self {
            config: scratch.write("cloud.yaml", config)?,
            key: scratch.write("key.json", cloud.inspect("stackit/key")?.to_string())?,
            token: token.get("token").and_then(Value::as_str).context("no token")?.to_owned(),
            url,
            client: plain_client()?,
            scratch,
        })
    }

    /// What makes the controller work in this project.
    pub fn environment(&self) -> [(&'static str, &PathBuf); 2] {
        [("HAWSER_CLOUD_CONFIG", &self.config), ("STACKIT_SERVICE_ACCOUNT_KEY_PATH", &self.key)]
    }

    /// A config file that names `url`, a proxy's, in place of the simulator.
    pub fn config_through(&self, url: &str) -> anyhow::Result<PathBuf> {
        let config = fs::read_to_string(&self.config)?.replace(&self.url, url);
        self.scratch.write(&format!("cloud-{}.yaml", uuid::Uuid::new_v4()), config)
    }

    /// Calls either API. `path` starts below the region.
    pub fn call(&self, method: Method, path: &str, body: Option<&Value>) -> anyhow::Result<Value> {
        let url = format!("{}/v2/projects/{PROJECT}/regions/{REGION}/{path}", self.url);
        let request = self.client.request(method, url).bearer_auth(&self.token);
        let reply = if let Some(body) = body { request.json(body) } else { request }.send()?;
        ensure!(reply.status().is_success(), "{path}: {}", reply.text()?);
        Ok(reply.json()?)
    }

    pub fn load_balancers(&self) -> anyhow::Result<Vec<Value>> {
        self.list("load-balancers", "loadBalancers")
    }

    pub fn certificates(&self) -> anyhow::Result<Vec<Value>> {
        self.list("certificates", "items")
    }

    fn list(&self, path: &str, field: &str) -> anyhow::Result<Vec<Value>> {
        let (mut items, mut query) = (Vec::new(), String::new());
        loop {
            let page = self.call(Method::GET, &format!("{path}?pageSize=1000{query}"), None)?;
            items.extend(page.get(field).and_then(Value::as_array).cloned().unwrap_or_default());
            let Some(next) = page.get("nextPageId").and_then(Value::as_str) else { return Ok(items) };
            query = format!("&pageId={next}");
        }
    }

    /// Sends a request through the load balancer's listener for `url`. For HTTPS, the certificate
    /// must be from `root`, or may be any if there is none.
    pub fn visit(
        &self,
        balancer: &str,
        method: Method,
        url: &str,
        root: Option<&str>,
        headers: HeaderMap,
    ) -> anyhow::Result<Visit> {
        let mut url = reqwest::Url::parse(url)?;
        let host = url.host_str().context("no host")?.to_owned();
        let address = self.listener(balancer, url.port_or_known_default().context("no port")?)?;
        url.set_port(Some(address.port())).ok().context("no port can be set")?;
        // An address is not resolved, and the request must not leave loopback.
        if url.domain().is_none() {
            url.set_ip_host(address.ip()).ok().context("no address can be set")?;
        }

        let roots = root.map(|pem| Certificate::from_pem(pem.as_bytes())).transpose()?;
        let client = Client::builder().no_proxy().tls_certs_only(roots).tls_danger_accept_invalid_certs(root.is_none());
        let client = client
            .redirect(reqwest::redirect::Policy::none())
            .tls_info(true)
            .resolve(&host, address)
            .timeout(Duration::from_secs(20))
            .build()?;
        let reply = client.request(method, url).header(HOST, host).headers(headers).send()?;
        Ok(Visit {
            status: reply.status().as_u16(),
            version: format!("{:?}", reply.version()),
            headers: reply.headers().clone(),
            certificate: reply.extensions().get::<TlsInfo>().and_then(TlsInfo::peer_certificate).map(<[u8]>::to_vec),
            echo: if reply.status().is_success() { reply.json()? } else { json!({}) },
        })
    }

    /// Where the listener on `port` really serves.
    pub fn listener(&self, balancer: &str, port: u16) -> anyhow::Result<SocketAddr> {
        let ports: Value =
            self.client.get(format!("{}/_sim/stackit/load-balancers/{balancer}/ports", self.url)).send()?.json()?;
        let real = ports
            .get(port.to_string())
            .and_then(Value::as_u64)
            .with_context(|| format!("nothing listens on {port}"))?;
        Ok((Ipv4Addr::LOCALHOST, u16::try_from(real)?).into())
    }
}

#[derive(Debug)]
pub struct Visit {
    pub status: u16,
    pub version: String,
    pub headers: HeaderMap,
    /// The server's, in DER.
    pub certificate: Option<Vec<u8>>,
    /// What the backend saw.
    pub echo: Value,
}

impl Visit {
    /// The backend's name, or the status if none answered.
    pub fn answer(&self) -> String {
        self.echo.get("name").and_then(Value::as_str).map_or_else(|| self.status.to_string(), str::to_owned)
    }
}

/// A loopback address for a Node, on which no other process is likely to have taken a port.
pub fn node_address() -> Ipv4Addr {
    // Only Linux answers on all of 127.0.0.0/8.
    let [a, b, c] = [(); 3].map(|()| fastrand::u8(1..255));
    if cfg!(target_os = "linux") { Ipv4Addr::new(127, a, b, c) } else { Ipv4Addr::LOCALHOST }
}
