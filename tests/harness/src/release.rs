//! A controller's chart, as far as it can be installed where no pod runs: its account, roles, policies and settings.

use std::{fs, path::PathBuf};

use anyhow::Context;
use serde_json::{Value, json};

use crate::{Cluster, Refusal, json::text, manifests, output_of, paths, sealed, wait};

/// Where the tests, the plain manifests and the Zarf packages put a controller.
pub const NAMESPACE: &str = "hawser";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

#[derive(Clone)]
pub struct Release {
    /// As the chart's service account.
    pub kubeconfig: PathBuf,
    pub arguments: Vec<String>,
    /// Without those that name a mounted file.
    pub variables: Vec<(String, String)>,
    /// The chart's second Deployment, if it has one.
    pub server: Option<Box<Self>>,
}

impl Release {
    /// `values` are laid over the chart's least.
    pub(crate) fn install(cluster: &Cluster, controller: &str, name: &str, values: &Value) -> anyhow::Result<Self> {
        let (chart, file) =
            (paths::repository(&format!("deploy/charts/{controller}")), cluster.folder().join(format!("{name}.json")));
        fs::write(&file, values.to_string())?;
        let mut helm = sealed(&cluster.helm, cluster.folder());
        helm.args(["template", name, "--namespace", NAMESPACE])
            .arg(&chart)
            .arg("-f")
            .arg(chart.join("ci/minimal-values.yaml"));
        let objects: Vec<Value> = serde_saphyr::from_multiple(&output_of(helm.arg("-f").arg(file))?)?;

        for object in &objects {
            let (kind, namespace) = (text(object, "/kind"), text(object, "/metadata/namespace"));
            let collection = match kind {
                "ServiceAccount" => format!("/api/v1/namespaces/{namespace}/serviceaccounts"),
                "ClusterRole" | "ClusterRoleBinding" => format!("{RBAC}/{}s", kind.to_lowercase()),
                "Role" | "RoleBinding" => format!("{RBAC}/namespaces/{namespace}/{}s", kind.to_lowercase()),
                "ValidatingAdmissionPolicy" | "ValidatingAdmissionPolicyBinding" => {
                    manifests::collection(text(object, "/apiVersion"), kind, "")
                }
                _ => continue,
            };
            ensure_namespace(cluster, namespace)?;
            cluster.api.create(&collection, object)?;
        }
        let mut pods = objects.iter().filter_map(|object| object.pointer("/spec/template/spec"));
        let controller = Self::of_pod(cluster, pods.next().context("the chart has no pod")?, &objects)?;
        let server = pods.next().map(|pod| Self::of_pod(cluster, pod, &objects)).transpose()?;
        Ok(Self { server: server.map(Box::new), ..controller })
    }

    fn of_pod(cluster: &Cluster, pod: &Value, objects: &[Value]) -> anyhow::Result<Self> {
        let account = text(pod, "/serviceAccountName");
        let bindings = objects.iter().filter(|binding| text(binding, "/subjects/0/name") == account);
        let roles: Vec<&str> = bindings.map(|binding| text(binding, "/roleRef/name")).collect();
        let mut own = objects.iter().filter(|role| roles.contains(&text(role, "/metadata/name")));
        own.try_for_each(|role| until_in_force(cluster, role, account))?;

        let request = json!({ "spec": { "expirationSeconds": 86_400 } });
        let token =
            cluster.api.create(&format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{account}/token"), &request)?;
        let list = |field: &str| {
            pod.pointer(&format!("/containers/0/{field}")).and_then(Value::as_array).into_iter().flatten()
        };
        let variables =
            list("env").map(|variable| (text(variable, "/name").to_owned(), text(variable, "/value").to_owned()));
        Ok(Self {
            kubeconfig: cluster.write_kubeconfig(account, text(&token, "/status/token"))?,
            arguments: list("args").map(|argument| text(argument, "").to_owned()).collect(),
            variables: variables.filter(|(_, value)| !value.starts_with('/')).collect(),
            server: None,
        })
    }
}

fn ensure_namespace(cluster: &Cluster, name: &str) -> anyhow::Result<()> {
    let create = || cluster.api.create("/api/v1/namespaces", &json!({ "metadata": { "name": name } }));
    match (!name.is_empty()).then(create) {
        Some(Err(error)) if error.downcast_ref::<Refusal>().is_none_or(|refusal| refusal.code != 409) => Err(error),
        _ => Ok(()),
    }
}

/// The authoriser learns of a role through a watch. Anything but a role passes at once.
fn until_in_force(cluster: &Cluster, role: &Value, account: &str) -> anyhow::Result<()> {
    let Some(first) = role.pointer("/rules/0") else { return Ok(()) };
    let attributes = json!({
        "namespace": text(role, "/metadata/namespace"),
        "group": text(first, "/apiGroups/0"),
        "resource": text(first, "/resources/0"),
        "name": text(first, "/resourceNames/0"),
        "verb": text(first, "/verbs/0"),
    });
    let question = json!({ "spec": { "user": format!("system:serviceaccount:{NAMESPACE}:{account}"), "resourceAttributes": attributes } });
    wait::until("a role to be in force", || {
        let answer = cluster.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &question)?;
        Ok((answer.pointer("/status/allowed") == Some(&Value::Bool(true))).then_some(()))
    })
}
