//! `release`: for uninstalling. Takes the controller's finalizers and marks off, and leaves the cloud as it is.

use std::{process::ExitCode, sync::Arc, time::Duration};

use anyhow::{bail, ensure};
use futures::future::{BoxFuture, join_all, try_join_all};
use kube::Resource;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::print;
use crate::{
    kube::{Cache, Object, Stored},
    resource::finalizer,
    runtime::{App, lease},
    text,
};

const POLL: Duration = Duration::from_millis(500);
/// Each round reads an object anew, so only one that never stops changing outlasts them.
const ROUNDS: usize = 5;

/// Removes one finalizer from one kind, and says from how many objects.
pub(super) type Removal = Box<dyn Fn(bool) -> BoxFuture<'static, anyhow::Result<usize>> + Send + Sync>;

pub(super) async fn release(app: &App, removals: Vec<Removal>) -> anyhow::Result<ExitCode> {
    let is_dry_run = app.settings().reconcile.dry_run;
    if let Some(holder) = lease::live_holder(app).await?.filter(|_| !is_dry_run) {
        bail!("{holder} is still leading, and would put everything back; scale the controller to 0 first");
    }
    try_join_all(app.sources.iter().map(|source| source.load())).await?;

    // The marks go first. Until they have, the finalizers keep the objects that explain them.
    let mut changes = 0;
    for job in &app.jobs {
        for step in job.preview_all(job.keys()).await.into_iter().flat_map(|preview| preview.steps) {
            print(&format!("{}\n", step.description))?;
            changes += 1;
        }
    }
    if !is_dry_run && !app.jobs.is_empty() {
        finish_jobs(app).await?;
    }
    for removal in removals {
        changes += removal(is_dry_run).await?;
    }
    let verb = if is_dry_run { "Would make" } else { "Made" };
    print(&format!("{verb} {}. The cloud is as it was.\n", text::count(changes, "change")))?;
    Ok(ExitCode::SUCCESS)
}

/// Runs the reconcilers until they have nothing left to do.
async fn finish_jobs(app: &App) -> anyhow::Result<()> {
    let stop = CancellationToken::new();
    let work = async {
        let jobs = join_all(app.jobs.iter().map(|job| Arc::clone(job).run(stop.clone())));
        tokio::join!(jobs, join_all(app.sources.iter().map(|source| source.run(&|| {}))));
    };
    let settle = async {
        let mut printed = String::new();
        loop {
            let previews = join_all(app.jobs.iter().map(|job| job.preview_all(job.keys()))).await;
            let Some(busy) = previews.into_iter().flatten().find(|preview| !preview.ready) else { return Ok(()) };
            ensure!(!busy.error, "{}", busy.message);
            if busy.message != printed {
                print(&format!("waiting: {}\n", busy.message))?;
                printed = busy.message;
            }
            tokio::time::sleep(POLL).await;
        }
    };
    tokio::select! {
    () = work => bail!("the work ended early"),
    settled = settle => settled, }?;
    app.connection.flush_events().await;
    Ok(())
}

pub(super) fn removal<K: Object>(objects: Cache<K>, finalizer: &'static str, ours: fn(&Stored<K>) -> bool) -> Removal {
    Box::new(move |is_dry_run| {
        let objects = objects.clone();
        Box::pin(async move {
            let kind = K::kind(&());
            let holds = |object: &Stored<K>| finalizer::is_on(object, finalizer);
            let keys = objects.select(|key, object| (ours(object) && holds(object)).then(|| key.clone()));
            for key in &keys {
                for round in 1.. {
                    let Some(object) = objects.get(key).filter(|object| holds(object) && !is_dry_run) else {
                        break;
                    };
                    ensure!(round <= ROUNDS, "{kind} {key} keeps changing; stop what writes to it, and run this again");
                    let others = finalizer::removed(&*object, finalizer);
                    if objects.patch(object.meta(), json!({ "metadata": { "finalizers": others } })).await? {
                        break;
                    }
                }
                print(&format!("remove the finalizer {finalizer} from {kind} {key}\n"))?;
            }
            Ok(keys.len())
        })
    })
}
