//! What the tests of every controller use. It panics where the harness returns an error.

mod contract;
mod object;
mod pool;
mod rest;
mod scenario;
mod schema;
pub mod shards;

use std::{
    path::PathBuf,
    process::Command,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

pub use contract::check_status;
use harness::{Cluster, Controller, paths, wait};
pub use object::{Object, condition, text};
pub use pool::{Pool, items};
pub use rest::{check_rest, resyncs};
pub use scenario::{ACCOUNT, ControllerUnderTest, Scenario};
pub use schema::{check_superset, schema_of};
use serde_json::json;

/// The pace of every controller under test.
pub const FAST_TIMINGS: [(&str, &str); 7] = [
    ("HAWSER_SWEEP_INTERVAL", "500ms"),
    ("HAWSER_POLL_MIN", "100ms"),
    ("HAWSER_POLL_MAX", "400ms"),
    ("HAWSER_BACKOFF_MIN", "100ms"),
    ("HAWSER_BACKOFF_MAX", "500ms"),
    ("HAWSER_VISIBILITY_WINDOW", "2s"),
    ("HAWSER_LEADER_ELECT", "false"),
];

/// With every controller's CRDs. A test that changes what all namespaces see starts its own.
pub fn shared_cluster() -> Arc<Cluster> {
    static SHARED: LazyLock<Arc<Cluster>> = LazyLock::new(|| {
        let cluster = Cluster::start(paths::tool).unwrap();
        for controller in paths::CONTROLLERS {
            cluster.install(controller).unwrap();
        }
        Arc::new(cluster)
    });
    Arc::clone(&SHARED)
}

pub fn new_namespace(cluster: &Cluster) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("test-{}", COUNT.fetch_add(1, Ordering::Relaxed));
    cluster.api.create("/api/v1/namespaces", &json!({ "metadata": { "name": name } })).unwrap();
    name
}

#[track_caller]
pub fn until_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    wait::until(what, || Ok(probe())).unwrap()
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    until_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// The sum of the series that contain every one of `parts`.
#[expect(clippy::cast_possible_truncation, reason = "the tests read only counts and whole seconds")]
pub fn metric(controller: &Controller, parts: &[&str]) -> i64 {
    let metrics = controller.metrics().unwrap();
    let matching = metrics.iter().filter(|(series, _)| parts.iter().all(|part| series.contains(part)));
    matching.map(|(_, value)| *value as i64).sum()
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn output(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { code: output.status.code().unwrap(), stdout, stderr }
}

/// A path among other projects' files, which this repository does not hold.
pub fn upstream(path: &str) -> PathBuf {
    let folder = std::env::var_os("HAWSER_UPSTREAM_DATA").expect("this test needs HAWSER_UPSTREAM_DATA");
    paths::repository("").join(folder).join(path)
}
