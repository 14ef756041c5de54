//! A running cloudsim.

use anyhow::{Context, ensure};
use reqwest::{
    Method,
    blocking::Client,
    header::{AUTHORIZATION, HeaderMap, HeaderName},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    json::{at, fields, text},
    paths,
    process::{Process, Scratch, sealed},
    wait,
};

pub const REGION: &str = "eu-west-1";

#[derive(Clone, Debug, Deserialize)]
pub struct Call {
    pub service: String,
    pub operation: String,
    pub account: String,
    pub region: String,
    pub write: bool,
    pub status: u16,
    pub input: Value,
    /// Only STACKIT's calls have this.
    #[serde(default)]
    pub output: Value,
    agent: String,
}

pub struct Cloud {
    pub url: String,
    client: Client,
    _process: Option<(Process, Scratch)>,
}

impl Cloud {
    pub fn start() -> anyhow::Result<Self> {
        let scratch = Scratch::new()?;
        let mut command = sealed(paths::binary("cloudsim")?, scratch.path());
        let mut process = Process::spawn(command.args(["--listen", "127.0.0.1:0"]), &scratch, "cloudsim")?;
        let url = wait::until("cloudsim", || {
            process.check_running()?;
            Ok(process.log().strip_prefix("listening on ").and_then(|rest| Some(rest.split_once('\n')?.0.to_owned())))
        })?;
        Ok(Self { url, client: plain_client()?, _process: Some((process, scratch)) })
    }

    /// One that runs already.
    pub fn at(url: String) -> anyhow::Result<Self> {
        Ok(Self { url, client: plain_client()?, _process: None })
    }

    /// What makes an AWS SDK act as `account` in the simulator.
    pub fn environment(&self, account: &str) -> [(&'static str, String); 5] {
        [
            ("AWS_ENDPOINT_URL", self.url.as_str()),
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", account),
            ("AWS_SECRET_ACCESS_KEY", "simulated-secret"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]
        .map(|(name, value)| (name, value.to_owned()))
    }

    /// Posts to `/_sim/<path>`.
    pub fn steer(&self, path: &str, body: &Value) -> anyhow::Result<()> {
        self.register(path, body).map(drop)
    }

    /// The same, where the reply says what was made.
    pub fn register(&self, path: &str, body: &Value) -> anyhow::Result<Value> {
        self.control(Method::POST, path, body)
    }

    /// Deletes what `body` names from `/_sim/<path>`.
    pub fn withdraw(&self, path: &str, body: &Value) -> anyhow::Result<()> {
        self.control(Method::DELETE, path, body).map(drop)
    }

    fn control(&self, method: Method, path: &str, body: &Value) -> anyhow::Result<Value> {
        let reply = self.client.request(method, format!("{}/_sim/{path}", self.url)).json(body).send()?;
        ensure!(reply.status().is_success(), "/_sim/{path}: {}", reply.text()?);
        Ok(reply.json().unwrap_or_default())
    }

    /// Empties `/_sim/<path>`.
    pub fn clear(&self, path: &str) -> anyhow::Result<()> {
        self.client.delete(format!("{}/_sim/{path}", self.url)).send()?.error_for_status()?;
        Ok(())
    }

    /// Reads `/_sim/<path>`.
    pub fn inspect(&self, path: &str) -> anyhow::Result<Value> {
        Ok(self.client.get(format!("{}/_sim/{path}", self.url)).send()?.error_for_status()?.json()?)
    }

    /// Sends an entry of another simulator's `/_sim/history` again.
    pub fn replay(&self, entry: &Value) -> anyhow::Result<()> {
        let (path, token) = (text(entry, "/path"), self.inspect("stackit/token")?);
        let mut headers =
            HeaderMap::from_iter([(AUTHORIZATION, format!("Bearer {}", text(&token, "/token")).parse()?)]);
        headers
            .insert("x-sim-replay", json!({ "at": at(entry, "/at"), "ids": at(entry, "/ids") }).to_string().parse()?);
        for (name, value) in fields(entry, "/headers") {
            headers.insert(name.parse::<HeaderName>()?, text(value, "").parse()?);
        }
        let request = self.client.request(text(entry, "/method").parse()?, format!("{}{path}", self.url));
        let reply = request.headers(headers).body(text(entry, "/body").to_owned()).send()?;
        ensure!(reply.status().is_success(), "{path}: {}", reply.text()?);
        Ok(())
    }

    /// The calls that controllers made, oldest first.
    pub fn calls(&self) -> anyhow::Result<Vec<Call>> {
        let calls: Vec<Call> = serde_json::from_value(self.inspect("calls")?)?;
        Ok(calls
            .into_iter()
            .filter(|call| ["aws-sdk-rust", "hawser/"].iter().any(|agent| call.agent.contains(agent)))
            .collect())
    }

    /// Calls RAM as somebody in `account`'s console would. The inner error is AWS's code.
    pub fn ram(&self, account: &str, operation: &str, input: &Value) -> anyhow::Result<Result<Value, String>> {
        let url = format!("{}/{}", self.url, operation.to_lowercase());
        let request = if operation.starts_with("Delete") {
            self.client.request(Method::DELETE, url).query(input)
        } else {
            self.client.post(url).json(input)
        };
        let signature = format!("AWS4-HMAC-SHA256 Credential={account}/20000101/{REGION}/ram/aws4_request");
        let reply = request.header("authorization", signature).send()?;
        if reply.status().is_success() {
            return Ok(Ok(reply.json()?));
        }
        let code = reply.headers().get("x-amzn-errortype").context("an error without a code")?;
        Ok(Err(code.to_str()?.to_owned()))
    }

    /// Calls Global Accelerator as somebody in `account`'s console would.
    pub fn accelerator(&self, account: &str, operation: &str, input: &Value) -> anyhow::Result<Value> {
        let signature =
            format!("AWS4-HMAC-SHA256 Credential={account}/20000101/us-west-2/globalaccelerator/aws4_request");
        let request = self.client.post(&self.url).header("authorization", signature).json(input);
        let reply = request.header("x-amz-target", format!("GlobalAccelerator_V20180706.{operation}")).send()?;
        ensure!(reply.status().is_success(), "{operation}: {}", reply.text()?);
        Ok(reply.json()?)
    }

    /// Calls ARC in `us-east-1` as somebody in `account`'s console would. `request` is like `GET /zonalshifts`.
    pub fn arc(&self, account: &str, request: &str, input: Option<&Value>) -> anyhow::Result<Value> {
        let (method, path) = request.split_once(' ').context("a request is a method and a path")?;
        let signature =
            format!("AWS4-HMAC-SHA256 Credential={account}/20000101/us-east-1/arc-zonal-shift/aws4_request");
        let call =
            self.client.request(method.parse()?, format!("{}{path}", self.url)).header("authorization", signature);
        let reply = input.into_iter().fold(call, reqwest::blocking::RequestBuilder::json).send()?;
        ensure!(reply.status().is_success(), "{request}: {}", reply.text()?);
        Ok(reply.json()?)
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        let Some((file, Ok(verdicts))) = paths::usage_file().map(|file| (file, self.inspect("aws/policies"))) else {
            return;
        };
        let used = verdicts.get("used").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        // A lost note only makes the report name a permission that was used.
        drop(std::fs::write(file, used.collect::<Vec<_>>().join("\n")));
    }
}

/// For plain HTTP on loopback. It skips loading the system's certificates, which is slow.
pub(crate) fn plain_client() -> reqwest::Result<Client> {
    Client::builder().no_proxy().tls_certs_only([]).build()
}
