//! `doctor`: whether the controller could do its job here. It writes nothing.

use std::process::ExitCode;

use k8s_openapi::api::{apps::v1::Deployment, authentication::v1::SelfSubjectReview, coordination::v1::Lease};
use kube::{
    Api, ResourceExt,
    api::{ListParams, PostParams},
};
use serde_json::json;

use super::print;
use crate::{
    Access, App, Key, Peer,
    app::Process,
    kubernetes::{self, FORBIDDEN},
    lease, text,
};

/// What one check found.
pub enum Finding {
    Fine(String),
    /// It could not be told, or does no harm.
    Note(String),
    /// With the fix.
    Fault(String),
}

impl Finding {
    /// Makes a fault a note, for what the controller can do without.
    pub fn excused(self, excuse: &str) -> Self {
        if let Self::Fault(fault) = self { Self::Note(format!("{fault}. {excuse}")) } else { self }
    }
}

impl<E: std::fmt::Display> From<Result<String, E>> for Finding {
    fn from(result: Result<String, E>) -> Self {
        result.map_or_else(|fault| Self::Fault(fault.to_string()), Self::Fine)
    }
}

pub(super) async fn doctor(app: &App, peer: Option<Peer>) -> anyhow::Result<ExitCode> {
    let (process, mut faults) = (&*app.process, 0);
    let mut tell = |subject: &str, finding: Finding| {
        faults += usize::from(matches!(finding, Finding::Fault(_)));
        let (mark, detail) = match finding {
            Finding::Fine(detail) => ("ok", detail),
            Finding::Note(detail) => ("note", detail),
            Finding::Fault(detail) => ("FAIL", detail),
        };
        print(&format!("{mark:<5} {subject}: {}\n", text::message(&detail)))
    };

    tell("cluster", user(process).await)?;
    for source in &app.sources {
        let listed = source.load().await.map(|()| format!("{} listed", source.count()));
        tell(&source.kind(), listed.into())?;
    }
    for access in needs(app) {
        tell(&access.to_string(), verbs(process, &access).await)?;
    }
    for probe in &app.probes {
        probe().await.into_iter().try_for_each(|(subject, finding)| tell(&subject, finding))?;
    }
    if let Some(peer) = peer {
        tell(peer.name, rival(process, peer).await)?;
        for (namespace, name) in peer.leases {
            tell(&format!("Lease {namespace}/{name}"), rival_lease(process, namespace, name, peer).await)?;
        }
    }
    print(&format!("\nFound {}.\n", text::count(faults, "fault")))?;
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn user(process: &Process) -> Finding {
    let api = Api::<SelfSubjectReview>::all(process.client.clone());
    let review = kubernetes::within(
        process.settings.call_timeout,
        api.create(&PostParams::default(), &SelfSubjectReview::default()),
    )
    .await;
    let name = review.ok().and_then(|review| review.status?.user_info?.username);
    match name {
        Some(name) if name.starts_with("system:serviceaccount:") => Finding::Fine(format!("reached as {name}")),
        Some(name) => {
            Finding::Note(format!("reached as {name}; to check the controller's own access, run this in its pod"))
        }
        None => Finding::Fine("reached".to_owned()),
    }
}

/// Each resource once, with all its verbs.
fn needs(app: &App) -> Vec<Access> {
    let settings = app.settings();
    let lease = (settings.leader_elect && !settings.dry_run).then(|| {
        let (namespace, name) = lease::place(&app.process);
        [
            Access::to::<Lease>(&["create"]).within(Some(namespace.clone()), None),
            Access::to::<Lease>(&["get", "update"]).within(Some(namespace), Some(name)),
        ]
    });
    let mut merged: Vec<Access> = Vec::new();
    for access in app.needs.iter().cloned().chain(lease.into_iter().flatten()) {
        match merged.iter_mut().find(|known| known.to_string() == access.to_string()) {
            Some(known) => {
                known.verbs.extend(access.verbs.iter().filter(|verb| !known.verbs.contains(verb)).collect::<Vec<_>>());
            }
            None => merged.push(access),
        }
    }
    merged
}

async fn verbs(process: &Process, access: &Access) -> Finding {
    match access.denied(process).await {
        Ok(denied) if denied.is_empty() => Finding::Fine(format!("may {}", access.verbs.join(", "))),
        Ok(denied) => {
            Finding::Fault(format!("may not {}; grant that to the controller's service account", denied.join(", ")))
        }
        Err(error) => Finding::Fault(format!("cannot ask what is allowed: {error}")),
    }
}

async fn rival_lease(process: &Process, namespace: &str, name: &str, peer: Peer) -> Finding {
    if lease::place(process) == (namespace.to_owned(), name.to_owned()) {
        return Finding::Fine(format!("it is shared with {}, so only one of the two leads", peer.name));
    }
    let api = Api::<Lease>::namespaced(process.client.clone(), namespace);
    let read = kubernetes::within(process.settings.call_timeout, api.get_opt(name)).await;
    match read.map(|lease| lease::renewer(&lease?, process)) {
        Ok(None) => Finding::Fine("nobody holds it".to_owned()),
        Ok(Some(holder)) => Finding::Fault(format!(
            "{holder} holds it; if that is {}, {}, or share the Lease with \
             --leader-election-namespace={namespace} --leader-election-id={name}",
            peer.name, peer.fix
        )),
        Err(error) if error.is(FORBIDDEN) => Finding::Note("not read, since that takes the right to get it".to_owned()),
        Err(error) => Finding::Note(format!("not read: {error}")),
    }
}

async fn rival(process: &Process, peer: Peer) -> Finding {
    let api = Api::<Deployment>::all(process.client.clone());
    let deployments = match kubernetes::within(process.settings.call_timeout, api.list(&ListParams::default())).await {
        Ok(deployments) => deployments,
        Err(error) if error.is(FORBIDDEN) => {
            return Finding::Note("not looked for, since that takes the right to list Deployments".to_owned());
        }
        Err(error) => return Finding::Note(format!("not looked for: {error}")),
    };
    let mut running = deployments.iter().filter(|deployment| {
        let Some(spec) = deployment.spec.as_ref().filter(|spec| spec.replicas != Some(0)) else { return false };
        spec.template.spec.iter().flat_map(|pod| &pod.containers).any(|container| {
            let settings = json!([container.command, container.args, container.env]).to_string();
            container.image.as_ref().is_some_and(|image| image.contains(peer.image))
                && (peer.settings.is_empty() || peer.settings.iter().any(|setting| settings.contains(setting)))
        })
    });
    match running.next() {
        Some(deployment) => {
            let key = Key::new(deployment.namespace().as_deref(), &deployment.name_any());
            Finding::Fault(format!("Deployment {key} runs it; {}", peer.fix))
        }
        None => Finding::Fine("no Deployment runs it".to_owned()),
    }
}
