//! Prometheus metrics. Where controller-runtime has a name for one, dashboards expect that name.

use std::{collections::HashMap, sync::LazyLock};

use parking_lot::Mutex;
pub use prometheus_client::metrics::{counter::Counter, gauge::Gauge, histogram::Histogram};
use prometheus_client::{
    encoding::text::encode,
    metrics::{family::Family, histogram::exponential_buckets},
    registry::{Metric, Registry},
};

pub(crate) static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels = Vec<(&'static str, String)>;

/// One metric with `N` labels.
pub struct Labelled<M, const N: usize> {
    names: [&'static str; N],
    family: Family<Labels, M>,
}

impl<M: Clone, const N: usize> Labelled<M, N> {
    pub fn with(&self, values: [&str; N]) -> M {
        self.family.get_or_create_owned(&self.labels(values))
    }

    pub fn remove(&self, values: [&str; N]) {
        self.family.remove(&self.labels(values));
    }

    fn labels(&self, values: [&str; N]) -> Labels {
        self.names.into_iter().zip(values.map(plain)).collect()
    }
}

/// Some values come from users or the cloud, and must not be able to end a label or a line.
fn plain(value: &str) -> String {
    value.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_")
}

/// Registers a counter of a controller's own. `_total` is added to the name.
pub fn counter<const N: usize>(name: &str, labels: [&'static str; N], help: &str) -> Labelled<Counter, N> {
    add(&mut METRICS.registry.lock(), Counter::default, name, labels, help)
}

/// Registers a gauge that no one object's plan can give as a [`GaugeSample`].
pub fn gauge<const N: usize>(name: &str, labels: [&'static str; N], help: &str) -> Labelled<Gauge, N> {
    add(&mut METRICS.registry.lock(), Gauge::default, name, labels, help)
}

/// Registers a histogram of durations.
pub fn histogram<const N: usize>(name: &str, labels: [&'static str; N], help: &str) -> Labelled<Histogram, N> {
    add(&mut METRICS.registry.lock(), seconds, name, labels, help)
}

fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.005, 2.0, 15))
}

/// `result` is `success`, or the error's code.
pub fn count_cloud_call(service: &str, operation: &str, result: &str) {
    METRICS.cloud_calls.with([service, operation, result]).inc();
}

/// One value of a gauge, as a plan finds it. It stands until the object's next plan, or its end.
#[derive(Clone, Debug)]
pub struct GaugeSample {
    name: &'static str,
    help: &'static str,
    labels: Labels,
    pub value: i64,
}

impl GaugeSample {
    pub fn new(name: &'static str, help: &'static str, labels: &[(&'static str, &str)], value: i64) -> Self {
        Self { name, help, labels: labels.iter().map(|(label, value)| (*label, plain(value))).collect(), value }
    }
}

pub(crate) struct Metrics {
    pub reconciles: Labelled<Counter, 2>,
    pub errors: Labelled<Counter, 1>,
    pub terminal_errors: Labelled<Counter, 1>,
    pub reconcile_seconds: Labelled<Histogram, 1>,
    pub active_workers: Labelled<Gauge, 1>,
    pub max_workers: Labelled<Gauge, 1>,
    pub leader: Labelled<Gauge, 1>,
    pub kubernetes_calls: Labelled<Counter, 3>,
    cloud_calls: Labelled<Counter, 3>,
    pub objects: Labelled<Gauge, 2>,
    pub steps: Labelled<Counter, 3>,
    pub drifts: Labelled<Counter, 1>,
    pub rejected_writes: Labelled<Counter, 1>,
    pub queued_events: Labelled<Gauge, 0>,
    pub watch_errors: Labelled<Counter, 2>,
    pub resyncs: Labelled<Counter, 2>,
    pub last_resync: Labelled<Gauge, 1>,
    gauges: Mutex<HashMap<&'static str, Family<Labels, Gauge>>>,
    registry: Mutex<Registry>,
}

impl Metrics {
    #[rustfmt::skip]
    fn new() -> Self {
        let mut registry = Registry::default();
        let r = &mut registry;
        let (counter, gauge) = (Counter::default, Gauge::default);
        Self {
            reconciles: add(r, counter, "controller_runtime_reconcile", ["controller", "result"], "Reconciles"),
            errors: add(r, counter, "controller_runtime_reconcile_errors", ["controller"], "Reconciles that failed"),
            terminal_errors: add(r, counter, "controller_runtime_terminal_reconcile_errors", ["controller"], "Reconciles that stalled"),
            reconcile_seconds: add(r, seconds, "controller_runtime_reconcile_time_seconds", ["controller"], "Length of a reconcile"),
            active_workers: add(r, gauge, "controller_runtime_active_workers", ["controller"], "Reconciles under way"),
            max_workers: add(r, gauge, "controller_runtime_max_concurrent_reconciles", ["controller"], "Most reconciles at once"),
            leader: add(r, gauge, "leader_election_master_status", ["name"], "1 while this process holds the Lease"),
            kubernetes_calls: add(r, counter, "rest_client_requests", ["code", "method", "host"], "Calls to Kubernetes"),
            cloud_calls: add(r, counter, "hawser_cloud_calls", ["service", "operation", "result"], "Calls to the cloud"),
            objects: add(r, gauge, "hawser_objects", ["controller", "state"], "Objects by state"),
            steps: add(r, counter, "hawser_steps", ["controller", "operation", "result"], "Steps applied, failed or reported by a dry run"),
            drifts: add(r, counter, "hawser_drifts", ["controller"], "Times that drift was found"),
            rejected_writes: add(r, counter, "hawser_rejected_writes", ["controller"], "Writes that Kubernetes refused as invalid"),
            queued_events: add(r, gauge, "hawser_queued_events", [], "Events that wait to be sent"),
            watch_errors: add(r, counter, "hawser_watch_errors", ["kind", "error"], "Failed lists and watches"),
            resyncs: add(r, counter, "hawser_sweeps", ["scope", "result"], "Resyncs"),
            last_resync: add(r, gauge, "hawser_sweep_last_success_timestamp_seconds", ["scope"], "When a resync last succeeded"),
            gauges: Mutex::default(),
            registry: Mutex::new(registry),
        }
    }

    /// Shows `new` in place of `current`.
    pub fn replace_gauges(&self, current: &mut Vec<GaugeSample>, new: Vec<GaugeSample>) {
        let mut gauges = self.gauges.lock();
        for GaugeSample { name, labels, .. } in std::mem::replace(current, new) {
            gauges.get(name).map(|family| family.remove(&labels));
        }
        for GaugeSample { name, help, labels, value } in current.iter() {
            let register = || add(&mut self.registry.lock(), Gauge::default, name, [], help).family;
            gauges.entry(name).or_insert_with(register).get_or_create(labels).set(*value);
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string does not fail.
        let _ = encode(&mut text, &self.registry.lock());
        text
    }
}

fn add<M, const N: usize>(
    registry: &mut Registry,
    new: fn() -> M,
    name: &str,
    labels: [&'static str; N],
    help: &str,
) -> Labelled<M, N>
where
    Family<Labels, M>: Metric,
{
    let family = Family::new_with_constructor(new);
    registry.register(name, help, family.clone());
    Labelled { names: labels, family }
}
