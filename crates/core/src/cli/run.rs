//! `run`: watch, lead, reconcile, and stop cleanly.

use std::{pin::pin, process::ExitCode, sync::Arc, time::Duration};

use anyhow::Context;
use futures::future::join_all;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    runtime::{
        App,
        endpoints::{self, Endpoint},
        lease::Candidate,
    },
    text,
};

/// Leaves time to release the Lease within a pod's default grace period of 30 s.
const DRAIN_DEADLINE: Duration = Duration::from_secs(20);
const FLUSH_DEADLINE: Duration = Duration::from_secs(1);
/// How long a server goes on after a signal, since kube-proxy sends it connections until it learns that the pod is ending.
const SERVER_GRACE: Duration = Duration::from_secs(5);

pub(super) async fn run(start: impl Future<Output = anyhow::Result<App>>, version: &str) -> anyhow::Result<ExitCode> {
    exit_on_panic();
    let stop = stop_on_signal().context("cannot listen for signals")?;
    let Some(app) = stop.run_until_cancelled(start).await.transpose()? else { return Ok(ExitCode::SUCCESS) };
    let settings = app.settings();
    let health = Endpoint::bind("healthz", &settings.healthz_addr).await?;
    let metrics = Endpoint::bind("metrics", &settings.metrics_addr).await?;

    tracing::info!(controller = app.connection.name, version, dry_run = settings.reconcile.dry_run, "starting");
    serve(&app, health, metrics);
    // Standbys watch too, so that a rollout stops at a replica that cannot.
    for source in &app.sources {
        let (source, jobs) = (Arc::clone(source), app.jobs.clone());
        tokio::spawn(async move { source.run(&|| jobs.iter().for_each(|job| job.enqueue_all())).await });
    }
    if app.jobs.is_empty() {
        stop.cancelled().await;
        tokio::time::sleep(SERVER_GRACE).await;
    } else if stop.run_until_cancelled(until_tried(&app)).await.is_some() {
        if settings.leader_elect && !settings.reconcile.dry_run {
            lead(&app, &stop).await?;
        } else {
            work(&app, &stop).await;
        }
    }
    tracing::info!("stopped");
    Ok(ExitCode::SUCCESS)
}

/// A kind that cannot be listed then stops only the reconcilers that need it.
async fn until_tried(app: &App) {
    join_all(app.sources.iter().map(|source| source.until_tried())).await;
}

fn serve(app: &App, health: Option<Endpoint>, metrics: Option<Endpoint>) {
    let sources = app.sources.clone();
    let unready = move || {
        let unlisted = sources
            .iter()
            .filter(|source| !source.was_tried() || source.check().is_err())
            .map(|source| source.resource().kind);
        let kinds = text::join(unlisted, ", ");
        (!kinds.is_empty()).then(|| format!("not listed yet: {kinds}"))
    };
    for (endpoint, router) in [(health, endpoints::health(unready)), (metrics, endpoints::metrics())] {
        if let Some(endpoint) = endpoint {
            endpoint.serve(router);
        }
    }
}

/// Works while holding the Lease. Losing it is an error that ends the process at once, undrained.
async fn lead(app: &App, stop: &CancellationToken) -> anyhow::Result<()> {
    let mut candidate = Candidate::new(app);
    let Some(has_stood_by) = stop.run_until_cancelled(candidate.acquire()).await else { return Ok(()) };
    // A watch that is behind the last leader's would have this one undo that one's work.
    let catch_up = async || {
        app.sources.iter().for_each(|source| source.distrust());
        app.connection.relist.notify_waiters();
        until_tried(app).await;
    };
    let term = async {
        if !has_stood_by || stop.run_until_cancelled(catch_up()).await.is_some() {
            work(app, stop).await;
        }
    };
    tokio::select! {
        biased;
        lost = candidate.serve(catch_up) => return Err(lost),
        () = term => {}
    }
    candidate.release().await;
    Ok(())
}

/// Reconciles until told to stop, then lets the reconciles under way finish.
async fn work(app: &App, stop: &CancellationToken) {
    let mut jobs = pin!(join_all(app.jobs.iter().map(|job| Arc::clone(job).run(stop.clone()))));
    if stop.run_until_cancelled(&mut jobs).await.is_none() && tokio::time::timeout(DRAIN_DEADLINE, jobs).await.is_err()
    {
        tracing::warn!("some reconciles did not finish in time; the next leader will resume them");
    }
    drop(tokio::time::timeout(FLUSH_DEADLINE, app.connection.flush_events()).await);
}

fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

/// Without this, a task that panics would leave a leader that looks healthy and does nothing.
fn exit_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101);
    }));
}
