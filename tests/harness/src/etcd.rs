//! The cluster's etcd.

use std::path::Path;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    cloud::plain_client,
    process::{Process, Scratch, sealed},
};

pub(crate) struct Etcd {
    pub process: Process,
    pub url: String,
}

impl Etcd {
    pub fn start(binary: &Path, scratch: &Scratch, client_port: u16, peer_port: u16) -> anyhow::Result<Self> {
        let [url, peer] = [client_port, peer_port].map(|port| format!("http://127.0.0.1:{port}"));
        let mut command = sealed(binary, scratch.path());
        command.current_dir(scratch.path()).args(["--data-dir=etcd", "--unsafe-no-fsync"]).args([
            format!("--listen-client-urls={url}"),
            format!("--advertise-client-urls={url}"),
            format!("--listen-peer-urls={peer}"),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
        ]);
        Ok(Self { process: Process::spawn(&mut command, scratch, "etcd")?, url })
    }

    pub fn delete(&self, key: &str) -> anyhow::Result<()> {
        let body = json!({ "key": BASE64_STANDARD.encode(key) });
        plain_client()?.post(format!("{}/v3/kv/deleterange", self.url)).json(&body).send()?.error_for_status()?;
        Ok(())
    }

    pub fn put(&self, key: &str, value: &Value) -> anyhow::Result<()> {
        let body = json!({ "key": BASE64_STANDARD.encode(key), "value": BASE64_STANDARD.encode(value.to_string()) });
        plain_client()?.post(format!("{}/v3/kv/put", self.url)).json(&body).send()?.error_for_status()?;
        Ok(())
    }
}
