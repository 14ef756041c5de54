//! A share, an accepted invitation, and a permission.

use std::sync::Arc;

use anyhow::anyhow;
use harness::{
    json::{items, text},
    wait,
};
use serde_json::{Value, json};

use super::{name_for, words};
use crate::{
    oracle::Resource,
    scenario::{
        self, Clients, ControllerUnderTest, ExpectedState, LIFE, MAIN, NAMESPACE, Phase, Sample, Scenario,
        ScenarioSpec, manifest,
    },
};

pub const API: &str = "ram.services.k8s.aws/v1alpha1";
pub const OWNER: &str = "111111111111";
pub const RECEIVER: &str = "222222222222";
const THIRD: &str = "333333333333";
const OWNER_TAG: &str = "/tags/hawser.dev~1name";

pub const CONTROLLER: ControllerUnderTest = ControllerUnderTest {
    binary: "ram-controller",
    service: "ram",
    policies: Some("ram-"),
    values: r#"{"enableFieldExport": true}"#,
    environment: &[],
    kinds: &[
        (API, "ResourceShare"),
        (API, "ResourceShareAccepter"),
        (API, "Permission"),
        (super::export::API, "FieldExport"),
        ("v1", "ConfigMap"),
    ],
};

pub const SHARE: ScenarioSpec = ScenarioSpec {
    name: "ram/share",
    controller: &CONTROLLER,
    account: OWNER,
    phases: LIFE,
    kind: Some("ResourceShare"),
    annotations: || [annotations("ResourceShare"), of_namespace()].concat(),
    set_up: |clients| Ok(Arc::new(Share::new(clients)?)),
};

pub const ACCEPTER: ScenarioSpec = ScenarioSpec {
    name: "ram/accepter",
    account: RECEIVER,
    kind: Some("ResourceShareAccepter"),
    annotations: || annotations("ResourceShareAccepter"),
    set_up: |clients| Ok(Arc::new(Accepter::new(clients, |_, arn| json!({ "shareARN": arn }))?)),
    ..SHARE
};

pub const SENDER: ScenarioSpec = ScenarioSpec {
    name: "ram/sender",
    set_up: |clients| {
        let spec = |name: &str, _: &str| json!({ "from": { "ownerAccountID": OWNER, "shareName": name }, "configMapName": name });
        Ok(Arc::new(Accepter::new(clients, spec)?))
    },
    ..ACCEPTER
};

pub const PERMISSION: ScenarioSpec = ScenarioSpec {
    name: "ram/permission",
    kind: Some("Permission"),
    annotations: || annotations("Permission"),
    set_up: |clients| Ok(Arc::new(Permission::new(clients)?)),
    ..SHARE
};

fn annotations(kind: &'static str) -> Vec<(&'static str, String)> {
    let acks = ["region", "adoption-policy", "adoption-fields", "adopted", "read-only", "deletion-policy"];
    [scenario::controls(kind), acks.map(|name| (kind, format!("services.k8s.aws/{name}"))).into()].concat()
}

fn of_namespace() -> Vec<(&'static str, String)> {
    let acks = ["owner-account-id", "team-id", "default-region", "endpoint-url"]
        .map(|name| format!("services.k8s.aws/{name}"));
    let policies = ["hawser.dev/deletion-policy", "ram.services.k8s.aws/deletion-policy"].map(str::to_owned);
    acks.into_iter().chain(policies).map(|key| ("Namespace", key)).collect()
}

fn console(clients: &Clients, account: &str, operation: &str, input: &Value) -> anyhow::Result<Value> {
    clients.cloud.ram(account, operation, input)?.map_err(|code| anyhow!("{operation} in the console: {code}"))
}

fn pool(name: &str) -> String {
    format!("arn:aws:ec2::{OWNER}:ipam-pool/ipam-pool-{name}")
}

pub fn prefix_list(name: &str) -> String {
    format!("arn:aws:ec2:eu-west-1:{OWNER}:prefix-list/pl-{name}")
}

fn template(actions: &[&str]) -> String {
    json!({ "Effect": "Allow", "Action": actions }).to_string()
}

fn make_permission(clients: &Clients, name: &str) -> anyhow::Result<String> {
    let input = json!({ "name": name, "resourceType": "ec2:IpamPool", "policyTemplate": template(&["ec2:Read"]) });
    Ok(text(&console(clients, OWNER, "CreatePermission", &input)?, "/permission/arn").to_owned())
}

/// Returns its ARN.
fn offer(clients: &Clients, name: &str) -> anyhow::Result<String> {
    let input = json!({ "name": name, "principals": [RECEIVER], "resourceArns": [prefix_list("0a")] });
    Ok(text(&console(clients, OWNER, "CreateResourceShare", &input)?, "/resourceShare/resourceShareArn").to_owned())
}

struct Share {
    clients: Clients,
    /// One for each spec.
    permissions: [String; 2],
}

impl Share {
    fn new(clients: Clients) -> anyhow::Result<Self> {
        let organization =
            json!({ "id": "o-aaaaaaaaaa", "accounts": [OWNER, RECEIVER, THIRD], "sharingEnabled": true });
        clients.cloud.steer("aws/organizations", &organization)?;
        offer(&clients, "ranges")?;
        Ok(Self { permissions: [make_permission(&clients, "read")?, make_permission(&clients, "write")?], clients })
    }

    fn spec(&self, phase: Phase) -> Value {
        let [read, write] = &self.permissions;
        if phase == Phase::Create {
            return json!({
                "name": "ranges",
                "principals": [RECEIVER],
                "resourceARNs": [pool("0a"), pool("0b")],
                "permissionARNs": [read],
                "allowExternalPrincipals": true,
                "tags": [{ "key": "team", "value": "network" }, { "key": "tier", "value": "gold" }],
            });
        }
        json!({
            "name": "all-ranges",
            "principals": [RECEIVER, THIRD],
            "resourceARNs": [pool("0a"), pool("0c")],
            "permissionARNs": [write],
            "allowExternalPrincipals": false,
            "tags": [{ "key": "team", "value": "edge" }],
        })
    }
}

fn grants(share: &Value, principals: &str, resources: &str) -> Vec<String> {
    let to = |principal| words(share, resources).map(move |resource| format!("{resource} for {principal}"));
    words(share, principals).flat_map(to).collect()
}

pub fn shares(clients: &Clients) -> anyhow::Result<Vec<Resource>> {
    let resource = |share: &Value| Resource {
        name: name_for("share", text(share, OWNER_TAG)),
        ids: vec![text(share, "/arn").to_owned()],
        is_replaceable: false,
        serves: grants(share, "/principals", "/resources").into_iter().collect(),
        settings: share.clone(),
    };
    Ok(items(&clients.truth()?, "/shares").iter().map(resource).collect())
}

impl Scenario for Share {
    fn expected(&self, phase: Phase) -> ExpectedState {
        if phase == Phase::Delete {
            return ExpectedState::default();
        }
        let spec = self.spec(phase);
        ExpectedState::new([manifest(API, "ResourceShare", MAIN, &spec)], grants(&spec, "/principals", "/resourceARNs"))
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        shares(&self.clients)
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let share = |spec| manifest(API, "ResourceShare", name, &spec);
        let reference = json!({ "from": { "name": "none", "namespace": NAMESPACE } });
        let joined = format!("arn:aws:ram:eu-west-1:{THIRD}:resource-share/00000000-0000-4000-8000-000000000001");
        let elsewhere = json!({
            "apiVersion": API,
            "kind": "ResourceShare",
            "metadata": { "name": name, "namespace": name },
            "spec": { "name": name },
        });
        Ok(vec![
            vec![share(self.spec(Phase::Create))],
            vec![share(json!({ "name": name, "sources": [THIRD], "principals": ["ec2.amazonaws.com"] }))],
            vec![share(json!({ "name": name, "permissionRefs": [reference] }))],
            vec![share(json!({ "acceptInvitation": { "shareARN": joined } }))],
            vec![json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": name } }), elsewhere],
        ])
    }
}

struct Accepter {
    clients: Clients,
    share: String,
    /// From a share's name and its ARN.
    spec: fn(&str, &str) -> Value,
}

impl Accepter {
    fn new(clients: Clients, spec: fn(&str, &str) -> Value) -> anyhow::Result<Self> {
        let joined = json!({ "resourceShareArns": [offer(&clients, "joined-by-hand")?] });
        let invitations = console(&clients, RECEIVER, "GetResourceShareInvitations", &joined)?;
        let arn = text(&invitations, "/resourceShareInvitations/0/resourceShareInvitationArn");
        console(&clients, RECEIVER, "AcceptResourceShareInvitation", &json!({ "resourceShareInvitationArn": arn }))?;
        Ok(Self { share: offer(&clients, MAIN)?, clients, spec })
    }

    fn offered(&self) -> anyhow::Result<Value> {
        let truth = self.clients.truth()?;
        Ok(items(&truth, "/shares").iter().find(|share| text(share, "/arn") == self.share).cloned().unwrap_or_default())
    }
}

impl Scenario for Accepter {
    /// Its spec can't be edited, so an update is a forced reconcile.
    fn expected(&self, phase: Phase) -> ExpectedState {
        if phase == Phase::Delete {
            return ExpectedState::default();
        }
        let mut object = manifest(API, "ResourceShareAccepter", MAIN, &(self.spec)(MAIN, &self.share));
        scenario::set(&mut object, "/metadata/annotations/hawser.dev~1reconcile-at", json!(phase.to_string()));
        ExpectedState::new([object], [format!("access to {MAIN}")])
    }

    /// Whoever left needs a new invitation.
    fn trigger(&self, phase: Phase) -> anyhow::Result<()> {
        if phase != Phase::Delete && items(&self.offered()?, "/principals").is_empty() {
            let input = json!({ "resourceShareArn": self.share, "principals": [RECEIVER] });
            wait::until("RAM to finish with the last membership", || {
                match self.clients.cloud.ram(OWNER, "AssociateResourceShare", &input)? {
                    Err(code) if code == "InvalidStateTransitionException" => Ok(None),
                    reply => reply.map(Some).map_err(|code| anyhow!("cannot invite again: {code}")),
                }
            })?;
        }
        Ok(())
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let membership = |share: &Value| {
            let name = text(share, "/name");
            Resource {
                name: name_for("membership", if name == "joined-by-hand" { "" } else { name }),
                ids: vec![text(share, "/arn").to_owned()],
                serves: [format!("access to {name}")].into(),
                ..Resource::default()
            }
        };
        let truth = self.clients.truth()?;
        Ok(items(&truth, "/shares")
            .iter()
            .filter(|share| !items(share, "/acceptedBy").is_empty())
            .map(membership)
            .collect())
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        let spec = (self.spec)(name, &offer(&self.clients, name)?);
        Ok(vec![vec![manifest(API, "ResourceShareAccepter", name, &spec)]])
    }
}

struct Permission(Clients);

impl Permission {
    fn new(clients: Clients) -> anyhow::Result<Self> {
        make_permission(&clients, "made-by-hand")?;
        Ok(Self(clients))
    }

    fn object(name: &str, actions: &[&str], tags: &Value) -> Value {
        let spec =
            json!({ "name": name, "resourceType": "ec2:IpamPool", "policyTemplate": template(actions), "tags": tags });
        manifest(API, "Permission", name, &spec)
    }
}

impl Scenario for Permission {
    fn expected(&self, phase: Phase) -> ExpectedState {
        let (actions, tags) = match phase {
            Phase::Delete => return ExpectedState::default(),
            Phase::Create => (["ec2:List", "ec2:Get"], json!([{ "key": "team", "value": "network" }])),
            _ => (["ec2:List", "ec2:Modify"], json!([{ "key": "tier", "value": "gold" }])),
        };
        ExpectedState::new(
            [Self::object(MAIN, &actions, &tags)],
            actions.map(|action| format!("{MAIN} allows {action}")),
        )
    }

    fn list_resources(&self) -> anyhow::Result<Vec<Resource>> {
        let resource = |permission: &Value| {
            let owner = text(permission, OWNER_TAG);
            // The last version is the default.
            let latest = words(permission, "/templates").last().unwrap_or_default();
            let latest: Value = serde_json::from_str(latest).unwrap_or_default();
            Resource {
                name: name_for("permission", owner),
                ids: vec![text(permission, "/arn").to_owned()],
                is_replaceable: false,
                serves: words(&latest, "/Action").map(|action| format!("{owner} allows {action}")).collect(),
                settings: permission.clone(),
            }
        };
        Ok(items(&self.0.truth()?, "/permissions").iter().map(resource).collect())
    }

    fn samples(&self, name: &str) -> anyhow::Result<Vec<Sample>> {
        Ok(vec![vec![Self::object(name, &["ec2:List"], &json!([{ "key": "team", "value": "network" }]))]])
    }
}
