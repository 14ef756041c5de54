//! A real etcd and kube-apiserver. There is no kubelet or garbage collector, and a scheduler only if a test starts one.

use std::{
    collections::HashMap,
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, MutexGuard, PoisonError},
};

use anyhow::Context;
use rcgen::{CertifiedKey, KeyPair};
use serde_json::{Value, json};

use crate::{
    Api, Release,
    etcd::Etcd,
    json::text,
    manifests, output_of, paths,
    process::{Process, Scratch, sealed},
    wait,
};

pub struct Cluster {
    pub api: Api,
    kubectl: PathBuf,
    pub(crate) helm: PathBuf,
    releases: Mutex<HashMap<String, Release>>,
    // Dropped in this order.
    server: Mutex<Option<(Process, Command)>>,
    etcd: Mutex<Etcd>,
    scratch: Scratch,
}

impl Cluster {
    /// `tool` finds `etcd`, `kube-apiserver`, `kubectl` and `helm`.
    pub fn start(tool: impl Fn(&str) -> anyhow::Result<PathBuf>) -> anyhow::Result<Self> {
        let scratch = Scratch::new()?;
        let [etcd_port, peer_port, port] = free_ports()?;
        let mut etcd = Etcd::start(&tool("etcd")?, &scratch, etcd_port, peer_port)?;

        let CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let token = uuid::Uuid::new_v4().to_string();
        let api = Api::new(format!("https://127.0.0.1:{port}"), &cert.pem(), token.clone())?;
        scratch.write("server.crt", cert.pem())?;
        scratch.write("server.key", signing_key.serialize_pem())?;
        scratch.write("tokens.csv", format!("{token},admin,1,system:masters\n"))?;
        let audit_log = scratch.write("audit.log", "")?;
        // A second name, so that the log outlives a cluster that is never dropped.
        paths::usage_file().map(|file| fs::hard_link(audit_log, file)).transpose()?;

        let mut command = api_server(&tool("kube-apiserver")?, &scratch, &etcd.url, port)?;
        let started = start_api_server(&mut command, &scratch, &api);
        let server = Mutex::new(Some((etcd.process.check_running().and(started)?, command)));
        let (kubectl, helm) = (tool("kubectl")?, tool("helm")?);
        let cluster = Self { api, kubectl, helm, releases: Mutex::default(), server, etcd: Mutex::new(etcd), scratch };
        cluster.write_kubeconfig("admin", &token).map(|_| cluster)
    }

    /// Kills the API server, and returns once another serves the same etcd on the same port.
    pub fn restart_api_server(&self) -> anyhow::Result<()> {
        self.without_api_server(|| Ok(()))
    }

    pub fn back_up_etcd(&self) -> anyhow::Result<()> {
        self.etcd().back_up(&self.scratch)
    }

    pub fn restore_etcd(&self) -> anyhow::Result<()> {
        self.without_api_server(|| self.etcd().restore(&self.scratch))
    }

    fn etcd(&self) -> MutexGuard<'_, Etcd> {
        self.etcd.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn without_api_server(&self, work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
        let mut server = self.server.lock().unwrap_or_else(PoisonError::into_inner);
        let (killed, mut command) = server.take().context("the API server did not come back last time")?;
        drop(killed);
        work()?;
        *server = Some((start_api_server(&mut command, &self.scratch, &self.api)?, command));
        Ok(())
    }

    /// A real kube-scheduler, which runs until the result is dropped.
    pub fn start_scheduler(&self) -> anyhow::Result<Process> {
        let program =
            std::env::var_os(paths::SCHEDULER_VARIABLE).context("kube-scheduler is missing; run `cargo xtask test`")?;
        let mut command = sealed(program, self.folder());
        command.args(["--secure-port=0", "--leader-elect=false", "--kubeconfig"]).arg(self.kubeconfig());
        Process::spawn(&mut command, &self.scratch, "kube-scheduler")
    }

    /// That of the namespace `kube-system`.
    pub fn uid(&self) -> anyhow::Result<String> {
        let namespace = self.api.get("/api/v1/namespaces/kube-system")?.context("there is no kube-system")?;
        Ok(crate::json::text(&namespace, "/metadata/uid").to_owned())
    }

    pub fn url(&self) -> &str {
        &self.api.url
    }

    /// The file with the API server's certificate.
    pub fn certificate(&self) -> PathBuf {
        self.folder().join("server.crt")
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// As the administrator.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder().join("admin.kubeconfig")
    }

    /// As a user who is in this group, and has no other rights.
    pub fn kubeconfig_in_group(&self, group: &str) -> anyhow::Result<PathBuf> {
        let mut config: Value = serde_json::from_slice(&fs::read(self.kubeconfig())?)?;
        let user = config.pointer_mut("/users/0/user").and_then(Value::as_object_mut).context("it has no user")?;
        user.extend([("as".to_owned(), json!("member")), ("as-groups".to_owned(), json!([group]))]);
        self.scratch.write(&format!("{group}.kubeconfig"), config.to_string())
    }

    pub(crate) fn write_kubeconfig(&self, user: &str, token: &str) -> anyhow::Result<PathBuf> {
        let config = kubeconfig(&self.api.url, &self.certificate(), token);
        self.scratch.write(&format!("{user}.kubeconfig"), config.to_string())
    }

    pub fn kubectl(&self, arguments: &[&str]) -> Command {
        let mut command = sealed(&self.kubectl, self.folder());
        command.env("KUBECONFIG", self.kubeconfig()).args(arguments);
        command
    }

    /// Puts an object straight into etcd, so that it keeps its UID, age, generation and status.
    pub fn store(&self, object: &Value) -> anyhow::Result<()> {
        self.put_in_etcd(object)?;
        wait::until("a stored object to be served", || self.api.get(&manifests::path(object))).map(drop)
    }

    /// The same, for one that the API server may not be able to read.
    pub fn put_in_etcd(&self, object: &Value) -> anyhow::Result<()> {
        self.etcd().put(&etcd_key(object), object)
    }

    /// Does what a deletion does that began before the object got its finalizer: it goes, finalizer and all.
    pub fn delete_despite_finalizers(&self, object: &Value) -> anyhow::Result<()> {
        self.etcd().delete(&etcd_key(object))
    }

    /// Installs the CRDs that a controller's binary prints.
    pub fn install(&self, controller: &str) -> anyhow::Result<()> {
        self.install_crds(&output_of(sealed(paths::binary(controller)?, self.folder()).arg("crds"))?)
    }

    /// Returns once the kinds are served.
    pub fn install_crds(&self, yaml: &str) -> anyhow::Result<()> {
        for crd in serde_saphyr::from_multiple::<Value>(yaml)? {
            self.api.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &crd)?;
            let field = |path| crd.pointer(path).and_then(Value::as_str).context("the CRD is incomplete");
            let collection = format!(
                "/apis/{}/{}/{}",
                field("/spec/group")?,
                field("/spec/versions/0/name")?,
                field("/spec/names/plural")?
            );
            wait::until(&collection, || Ok(self.api.get(&collection).ok().flatten()))?;
        }
        Ok(())
    }

    /// The controller's chart with these values. It is installed the first time that it is asked for.
    pub fn release(&self, controller: &str, values: &Value) -> anyhow::Result<Release> {
        let mut releases = self.releases.lock().unwrap_or_else(PoisonError::into_inner);
        let key = format!("{controller} {values}");
        if let Some(release) = releases.get(&key) {
            return Ok(release.clone());
        }
        let name =
            if *values == json!({}) { controller.to_owned() } else { format!("{controller}-{}", releases.len()) };
        let release = Release::install(self, controller, &name, values)?;
        Ok(releases.entry(key).or_insert(release).clone())
    }

    /// Every write that a controller has sent to `namespace`, even one that changed nothing, by the
    /// API server's audit log. Leases are left out. Each is like `patch resourceshares/status 200`.
    pub fn controller_writes(&self, namespace: &str) -> anyhow::Result<Vec<String>> {
        self.writes(&format!(r#""namespace":"{namespace}""#))
    }

    /// The same, for the whole cluster.
    pub fn all_controller_writes(&self) -> anyhow::Result<Vec<String>> {
        self.writes("")
    }

    /// The URL of each request that a controller has made for Secrets without changing them.
    pub fn controller_secret_reads(&self) -> anyhow::Result<Vec<String>> {
        let reads = self.audited(r#""resource":"secrets""#)?.into_iter().filter(|entry| !is_write(entry));
        Ok(reads.filter_map(|entry| Some(entry.get("requestURI")?.as_str()?.to_owned())).collect())
    }

    fn audited(&self, needle: &str) -> anyhow::Result<Vec<Value>> {
        let log = fs::read_to_string(self.folder().join("audit.log"))?;
        Ok(log
            .lines()
            .filter(|line| line.contains(needle))
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect())
    }

    fn writes(&self, needle: &str) -> anyhow::Result<Vec<String>> {
        let describe = |entry: Value| {
            let field = |path| entry.pointer(path).and_then(Value::as_str);
            let part = field("/objectRef/subresource").map(|part| format!("/{part}")).unwrap_or_default();
            let write = format!(
                "{} {}{part} {}",
                field("/verb")?,
                field("/objectRef/resource")?,
                entry.pointer("/responseStatus/code")?
            );
            (!field("/requestURI")?.contains("dryRun=All")).then_some(write)
        };
        Ok(self.audited(needle)?.into_iter().filter(is_write).filter_map(describe).collect())
    }
}

/// Leases are renewed all the time, and reviews are only questions.
fn is_write(entry: &Value) -> bool {
    let field = |path| entry.pointer(path).and_then(Value::as_str).unwrap_or_default();
    ["create", "update", "patch", "delete"].contains(&field("/verb"))
        && field("/objectRef/resource") != "leases"
        && !field("/objectRef/resource").ends_with("reviews")
}

fn start_api_server(command: &mut Command, scratch: &Scratch, api: &Api) -> anyhow::Result<Process> {
    let mut server = Process::spawn(command, scratch, "kube-apiserver")?;
    wait::until("the API server", || {
        server.check_running()?;
        Ok(api.get("/readyz").ok().flatten().and_then(|_| api.get("/api/v1/namespaces/default").ok()?))
    })?;
    Ok(server)
}

fn api_server(binary: &Path, scratch: &Scratch, etcd: &str, port: u16) -> anyhow::Result<Command> {
    let accounts_key = KeyPair::generate()?;
    scratch.write("accounts.key", accounts_key.serialize_pem())?;
    scratch.write("accounts.pub", accounts_key.public_key_pem())?;
    let rules = json!([{ "level": "Metadata", "userGroups": ["system:serviceaccounts"] }]);
    let policy =
        json!({ "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules });
    scratch.write("audit.json", policy.to_string())?;

    let mut command = sealed(binary, scratch.path());
    command.current_dir(scratch.path()).args([format!("--etcd-servers={etcd}"), format!("--secure-port={port}")]);
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=server.crt",
        "--tls-private-key-file=server.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://127.0.0.1",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.0.0.0/16",
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        "--audit-policy-file=audit.json",
        "--audit-log-path=audit.log",
    ]);
    Ok(command)
}

fn kubeconfig(server: &str, authority: &Path, token: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{ "name": "local", "cluster": { "server": server, "certificate-authority": authority } }],
        "users": [{ "name": "local", "user": { "token": token } }],
        "contexts": [{ "name": "local", "context": { "cluster": "local", "user": "local" } }],
    })
}

/// Below the range that the kernel hands to outgoing connections, which could otherwise take one
/// before its server has started.
fn free_ports<const N: usize>() -> anyhow::Result<[u16; N]> {
    let candidates = std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).take(1000);
    let held: Vec<(u16, TcpListener)> =
        candidates.filter_map(|port| Some((port, TcpListener::bind(("127.0.0.1", port)).ok()?))).take(N).collect();
    held.iter().map(|(port, _)| *port).collect::<Vec<_>>().try_into().ok().context("no port is free on 127.0.0.1")
}

fn etcd_key(object: &Value) -> String {
    let (kind, group) = (text(object, "/kind"), text(object, "/apiVersion").rsplit_once('/').unwrap_or_default().0);
    let folder = match kind {
        "Node" => "minions".to_owned(),
        "Service" => "services/specs".to_owned(),
        "Ingress" => "ingress".to_owned(),
        _ if ["", "networking.k8s.io"].contains(&group) => manifests::plural(kind),
        _ => format!("{group}/{}", manifests::plural(kind)),
    };
    let parts = ["/registry", &folder, text(object, "/metadata/namespace"), text(object, "/metadata/name")];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}
