//! Several clusters that share out a list of jobs.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

use anyhow::anyhow;
use harness::wait;
use parking_lot::Mutex;

use crate::{
    scenario::ScenarioSpec,
    test_cluster::TestCluster,
    test_run::{Snapshots, TestRun},
};

/// How much of a failed case's scenario is printed.
const LAST_LINES: usize = 25;

pub struct ClusterPool {
    test_clusters: Vec<Mutex<Option<TestCluster>>>,
}

impl ClusterPool {
    pub fn new(size: usize) -> Self {
        Self { test_clusters: (0..size).map(|_| Mutex::default()).collect() }
    }

    /// Does `work` for each job, as many at once as there are clusters. One opens when it is first needed.
    pub fn share<J: Sync>(&self, jobs: &[J], work: impl Fn(&TestCluster, &J) + Sync) -> anyhow::Result<()> {
        // Several API servers that start at once on a busy machine can all miss their deadline.
        let (next, opening) = (AtomicUsize::new(0), Mutex::new(()));
        let serve = |test_cluster: &Mutex<Option<TestCluster>>| {
            let mut test_cluster = test_cluster.lock();
            if test_cluster.is_none() {
                let _turn = opening.lock();
                if next.load(Ordering::Relaxed) < jobs.len() {
                    *test_cluster = Some(TestCluster::open()?);
                }
            }
            while let Some((test_cluster, job)) =
                test_cluster.as_ref().and_then(|open| Some((open, jobs.get(next.fetch_add(1, Ordering::Relaxed))?)))
            {
                anyhow::ensure!(!wait::is_interrupted(), "interrupted");
                work(test_cluster, job);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads: Vec<_> =
                self.test_clusters.iter().map(|test_cluster| scope.spawn(|| serve(test_cluster))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

/// Runs `script` on a fresh run. A failure comes with the last writes and log lines.
pub fn perform<T>(
    test_cluster: &TestCluster,
    scenario_spec: &'static ScenarioSpec,
    clean: Option<&Snapshots>,
    script: impl FnOnce(&mut TestRun<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let result = TestRun::new(test_cluster, scenario_spec, clean).and_then(|mut test| {
        script(&mut test).map_err(|error| {
            let writes = test.journal.since(0).iter().filter(|call| call.is_write()).map(ToString::to_string).collect();
            let lines = test.replica.log().lines().filter_map(log_line).collect();
            anyhow!("{error:#}\nThe last writes: {}\n{}", last(writes).join(", "), last(lines).join("\n"))
        })
    });
    let cleared = test_cluster.clear(scenario_spec.controller);
    result.and_then(|value| cleared.map(|()| value))
}

fn last(mut lines: Vec<String>) -> Vec<String> {
    lines.dedup();
    lines.split_off(lines.len().saturating_sub(LAST_LINES))
}

fn log_line(line: &str) -> Option<String> {
    let Ok(entry) = serde_json::from_str::<serde_json::Value>(line) else { return Some(line.to_owned()) };
    let parts = ["/level", "/object", "/reason", "/message", "/cause"].map(|part| harness::json::text(&entry, part));
    let line = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    (!line.ends_with(" listed")).then(|| line.chars().take(300).collect())
}
