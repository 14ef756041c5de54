//! The cluster's etcd.

use std::{fs, path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{
    cloud::plain_client,
    output_of,
    process::{Process, Scratch, sealed},
    wait,
};

pub(crate) struct Etcd {
    pub process: Process,
    pub url: String,
    command: Command,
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
        Ok(Self { process: Process::spawn(&mut command, scratch, "etcd")?, url, command })
    }

    pub fn back_up(&mut self, scratch: &Scratch) -> anyhow::Result<()> {
        self.process.signal(Signal::STOP)?;
        output_of(Command::new("cp").current_dir(scratch.path()).args(["-R", "etcd", "etcd-backup"]))?;
        self.process.signal(Signal::CONT)
    }

    /// Revisions go back with the data.
    pub fn restore(&mut self, scratch: &Scratch) -> anyhow::Result<()> {
        self.process.signal(Signal::KILL)?;
        wait::until("etcd to exit", || self.process.exit_status())?;
        let data = scratch.path().join("etcd");
        fs::remove_dir_all(&data)?;
        fs::rename(scratch.path().join("etcd-backup"), data)?;
        self.process = Process::spawn(&mut self.command, scratch, "etcd")?;
        Ok(())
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
