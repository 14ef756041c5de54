//! `doctor`: whether the controller could do its job here. It writes nothing.

use std::process::ExitCode;

use k8s_openapi::api::{apps::v1::Deployment, authentication::v1::SelfSubjectReview, coordination::v1::Lease};
use kube::{
    Api, ResourceExt,
    api::{ListParams, PostParams},
};
use serde_json::json;

use super::{
    UpstreamController, print,
    style::{BAD, DOUBTFUL, GOOD},
};
use crate::{
    check::{Check, CheckResult},
    kube::{Access, Connection, Key, client::FORBIDDEN},
    reconcile::Preview,
    runtime::{App, lease},
    text,
};

pub(super) async fn doctor(app: &App, upstream: Option<UpstreamController>) -> anyhow::Result<ExitCode> {
    let (connection, mut faults) = (&*app.connection, 0);
    let mut tell = |subject: &str, result: CheckResult| {
        faults += usize::from(matches!(result, CheckResult::Fault(_)));
        let (style, mark, detail) = match result {
            CheckResult::Fine(detail) => (GOOD, "ok", detail),
            CheckResult::Note(detail) => (DOUBTFUL, "note", detail),
            CheckResult::Fault(detail) => (BAD, "FAIL", detail),
        };
        print(&format!("{style}{mark:<5}{style:#} {subject}: {}\n", text::message(&detail)))
    };

    tell("cluster", user(connection).await)?;
    for source in &app.sources {
        let result = match source.load().await {
            Ok(()) if source.is_missing() => {
                CheckResult::Note("not installed, so the controller works without it".to_owned())
            }
            Ok(()) => CheckResult::Fine(format!("{} listed", source.keys().len())),
            Err(fault) => CheckResult::Fault(fault.to_string()),
        };
        tell(&source.resource().kind, result)?;
    }
    for access in needs(app) {
        tell(&access.to_string(), verbs(connection, &access).await)?;
    }
    for probe in &app.probes {
        probe().await.into_iter().try_for_each(|Check { subject, result }| tell(&subject, result))?;
    }
    // Any other kind shows in its status that it is stalled.
    for job in app.jobs.iter().filter(|job| job.lacks_status()) {
        for preview in job.preview_all(job.keys()).await {
            tell(&preview.title(), standing(&preview))?;
        }
    }
    if let Some(upstream) = upstream {
        tell(upstream.name, upstream_deployment(connection, upstream).await)?;
        for (namespace, name) in upstream.leases {
            tell(&format!("Lease {namespace}/{name}"), upstream_lease(app, namespace, name, upstream).await)?;
        }
    }
    print(&format!("\nFound {}.\n", text::count(faults, "fault")))?;
    Ok(if faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn standing(Preview { error, ready, reason, message, warnings, .. }: &Preview) -> CheckResult {
    match warnings.first() {
        _ if *error => CheckResult::Fault(format!("{reason}: {message}")),
        Some(first) => CheckResult::Note(format!(
            "{}, which plan prints. The first: {first}",
            text::count(warnings.len(), "warning")
        )),
        None if *ready => CheckResult::Fine(message.clone()),
        None => CheckResult::Note(format!("{reason}: {message}")),
    }
}

async fn user(connection: &Connection) -> CheckResult {
    let api = Api::<SelfSubjectReview>::all(connection.client.clone());
    let review = connection.call(api.create(&PostParams::default(), &SelfSubjectReview::default())).await;
    let name = review.ok().and_then(|review| review.status?.user_info?.username);
    match name {
        Some(name) if name.starts_with("system:serviceaccount:") => CheckResult::Fine(format!("reached as {name}")),
        Some(name) => {
            CheckResult::Note(format!("reached as {name}; to check the controller's own access, run this in its pod"))
        }
        None => CheckResult::Fine("reached".to_owned()),
    }
}

/// Each resource once, with all its verbs.
fn needs(app: &App) -> Vec<Access> {
    let settings = app.settings();
    let lease = (settings.leader_elect && !settings.reconcile.dry_run).then(|| {
        let (namespace, name) = lease::key(app);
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

async fn verbs(connection: &Connection, access: &Access) -> CheckResult {
    match access.denied(connection).await {
        Ok(denied) if denied.is_empty() => CheckResult::Fine(format!("may {}", access.verbs.join(", "))),
        Ok(denied) => {
            CheckResult::Fault(format!("may not {}; grant that to the controller's service account", denied.join(", ")))
        }
        Err(error) => CheckResult::Fault(format!("cannot ask what is allowed: {error}")),
    }
}

async fn upstream_lease(app: &App, namespace: &str, name: &str, upstream: UpstreamController) -> CheckResult {
    if lease::key(app) == (namespace.to_owned(), name.to_owned()) {
        return CheckResult::Fine(format!("it is shared with {}, so only one of the two leads", upstream.name));
    }
    let api = Api::<Lease>::namespaced(app.connection.client.clone(), namespace);
    let read = app.connection.call(api.get_opt(name)).await;
    match read.map(|lease| lease::renewer(&lease?, app)) {
        Ok(None) => CheckResult::Fine("nobody holds it".to_owned()),
        Ok(Some(holder)) => CheckResult::Fault(format!(
            "{holder} holds it; if that is {}, {}, or share the Lease with \
             --leader-election-namespace={namespace} --leader-election-id={name}",
            upstream.name, upstream.fix
        )),
        Err(error) if error.is(FORBIDDEN) => {
            CheckResult::Note("not read, since that takes the right to get it".to_owned())
        }
        Err(error) => CheckResult::Note(format!("not read: {error}")),
    }
}

async fn upstream_deployment(connection: &Connection, upstream: UpstreamController) -> CheckResult {
    let api = Api::<Deployment>::all(connection.client.clone());
    let deployments = match connection.call(api.list(&ListParams::default())).await {
        Ok(deployments) => deployments,
        Err(error) if error.is(FORBIDDEN) => {
            return CheckResult::Note("not looked for, since that takes the right to list Deployments".to_owned());
        }
        Err(error) => return CheckResult::Note(format!("not looked for: {error}")),
    };
    let mut running = deployments.iter().filter(|deployment| {
        let Some(spec) = deployment.spec.as_ref().filter(|spec| spec.replicas != Some(0)) else { return false };
        spec.template.spec.iter().flat_map(|pod| &pod.containers).any(|container| {
            let settings = json!([container.command, container.args, container.env]).to_string();
            container.image.as_ref().is_some_and(|image| image.contains(upstream.image))
                && (upstream.settings.is_empty() || upstream.settings.iter().any(|setting| settings.contains(setting)))
        })
    });
    match running.next() {
        Some(deployment) => {
            let key = Key::new(deployment.namespace().as_deref(), &deployment.name_any());
            CheckResult::Fault(format!("Deployment {key} runs it; {}", upstream.fix))
        }
        None => CheckResult::Fine("no Deployment runs it".to_owned()),
    }
}
