//! Sends many requests, waits for many objects, and says how far it has come.

use std::{
    collections::HashSet,
    fmt::Display,
    sync::{
        LazyLock, Mutex,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread::{self, ScopedJoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail, ensure};
use harness::{
    Api,
    json::{items, text},
};
use serde_json::Value;

/// The controllers' default, and so the floors'.
pub const CONCURRENCY: usize = 8;
/// How long a wait goes on without one more object being done.
const PATIENCE: Duration = Duration::from_mins(10);
const LONGEST_WATCH: Duration = Duration::from_hours(2);

pub fn progress(message: impl Display) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = START.elapsed().as_secs();
    eprintln!("{:3}:{:02} {message}", seconds / 60, seconds % 60);
}

/// Does `work` for each item, [`CONCURRENCY`] at a time. The results are in the items' order.
pub fn each<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> anyhow::Result<R> + Sync,
) -> anyhow::Result<Vec<R>> {
    let queue = Mutex::new(items.enumerate());
    let worker = || -> anyhow::Result<Vec<(usize, R)>> {
        let turns = std::iter::from_fn(|| queue.lock().ok()?.next());
        turns.map(|(index, item)| Ok((index, work(item)?))).collect()
    };
    let mut results = Vec::new();
    for done in thread::scope(|scope| [(); CONCURRENCY].map(|()| scope.spawn(worker)).map(ScopedJoinHandle::join)) {
        results.extend(done.map_err(|_| anyhow!("a worker panicked"))??);
    }
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Returns the version of each.
pub fn create(
    api: &Api,
    collection: &str,
    count: usize,
    manifest: impl Fn(usize) -> Value + Sync,
) -> anyhow::Result<Vec<String>> {
    progress(format_args!("  creating {count} {}", plural(collection)));
    each(0..count, |index| Ok(version(&api.create(collection, &manifest(index))?).to_owned()))
}

fn plural(collection: &str) -> &str {
    collection.rsplit('/').next().unwrap_or_default()
}

pub fn version(object: &Value) -> &str {
    text(object, "/metadata/resourceVersion")
}

pub fn has_condition(object: &Value, type_: &str) -> bool {
    items(object, "/status/conditions").iter().any(|one| text(one, "/type") == type_ && text(one, "/status") == "True")
}

/// The changes to a collection from now on. It is read on a thread of its own, which ends with the cluster.
pub struct Watch {
    collection: String,
    changes: Receiver<(Instant, Value)>,
}

impl Watch {
    /// Only the states that are `wanted` are passed on.
    pub fn new(api: &Api, collection: &str, wanted: fn(&Value) -> bool) -> anyhow::Result<Self> {
        let list = api.get(&format!("{collection}?limit=1"))?.with_context(|| format!("there is no {collection}"))?;
        let (api, path, mut seen) = (api.clone(), collection.to_owned(), version(&list).to_owned());
        let (sender, changes) = mpsc::channel();
        thread::spawn(move || -> anyhow::Result<()> {
            // The API server hangs up on a reader that falls behind.
            loop {
                for line in api.watch(&path, &seen, LONGEST_WATCH)? {
                    let mut event: Value = serde_json::from_str(&line?)?;
                    ensure!(text(&event, "/type") != "ERROR", "the watch has expired");
                    let object = event.get_mut("object").map(Value::take).unwrap_or_default();
                    version(&object).clone_into(&mut seen);
                    if wanted(&object) {
                        sender.send((Instant::now(), object))?;
                    }
                }
            }
        });
        Ok(Self { collection: collection.to_owned(), changes })
    }

    /// `check` is asked every second whether to go on.
    pub fn next(&self, mut check: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<(Instant, Value)> {
        for _ in 0..PATIENCE.as_secs() {
            match self.changes.recv_timeout(Duration::from_secs(1)) {
                Ok(change) => return Ok(change),
                Err(RecvTimeoutError::Timeout) => check()?,
                Err(RecvTimeoutError::Disconnected) => bail!("the watch of {} broke", plural(&self.collection)),
            }
        }
        bail!("gave up waiting for {}", plural(&self.collection))
    }

    /// When the last of `count` objects came to be as wanted.
    pub fn until(&self, count: usize, mut check: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<Instant> {
        let (mut names, mut said) = (HashSet::new(), Instant::now());
        loop {
            let (at, object) = self.next(&mut check)?;
            names.insert(text(&object, "/metadata/name").to_owned());
            if names.len() >= count {
                return Ok(at);
            }
            if said.elapsed() >= Duration::from_secs(10) {
                progress(format_args!("  {} of {count} {} are done", names.len(), plural(&self.collection)));
                said = Instant::now();
            }
        }
    }
}
