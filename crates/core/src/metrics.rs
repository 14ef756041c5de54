//! Prometheus metrics. Where controller-runtime has a name for one, dashboards expect that name.

use std::sync::LazyLock;

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

pub(crate) static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

type Labels = Vec<(&'static str, String)>;

/// One metric with `N` labels.
pub(crate) struct Labelled<M, const N: usize> {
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
        // Some values come from the cloud's replies, and must not be able to end a label or a line.
        let plain = |value: &str| value.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
        self.names.into_iter().zip(values.map(plain)).collect()
    }
}

pub(crate) struct Metrics {
    pub passes: Labelled<Counter, 2>,
    pub errors: Labelled<Counter, 1>,
    pub terminal_errors: Labelled<Counter, 1>,
    pub pass_seconds: Labelled<Histogram, 1>,
    pub active_workers: Labelled<Gauge, 1>,
    pub max_workers: Labelled<Gauge, 1>,
    pub leader: Labelled<Gauge, 1>,
    pub kubernetes_calls: Labelled<Counter, 3>,
    #[cfg(feature = "aws")]
    pub cloud_calls: Labelled<Counter, 3>,
    pub objects: Labelled<Gauge, 2>,
    pub steps: Labelled<Counter, 3>,
    pub drifts: Labelled<Counter, 1>,
    pub rejected_writes: Labelled<Counter, 1>,
    pub watch_errors: Labelled<Counter, 2>,
    pub sweeps: Labelled<Counter, 2>,
    pub last_sweep: Labelled<Gauge, 1>,
    registry: Registry,
}

impl Metrics {
    #[rustfmt::skip]
    fn new() -> Self {
        let mut registry = Registry::default();
        let r = &mut registry;
        let (counter, gauge) = (Counter::default, Gauge::default);
        let seconds = || Histogram::new(exponential_buckets(0.005, 2.0, 15));
        Self {
            passes: add(r, counter, "controller_runtime_reconcile", ["controller", "result"], "Passes"),
            errors: add(r, counter, "controller_runtime_reconcile_errors", ["controller"], "Passes that failed"),
            terminal_errors: add(r, counter, "controller_runtime_terminal_reconcile_errors", ["controller"], "Passes that stalled"),
            pass_seconds: add(r, seconds, "controller_runtime_reconcile_time_seconds", ["controller"], "Length of a pass"),
            active_workers: add(r, gauge, "controller_runtime_active_workers", ["controller"], "Passes under way"),
            max_workers: add(r, gauge, "controller_runtime_max_concurrent_reconciles", ["controller"], "Most passes at once"),
            leader: add(r, gauge, "leader_election_master_status", ["name"], "1 while this process holds the Lease"),
            kubernetes_calls: add(r, counter, "rest_client_requests", ["code", "method", "host"], "Calls to Kubernetes"),
            #[cfg(feature = "aws")]
            cloud_calls: add(r, counter, "hawser_cloud_calls", ["service", "operation", "result"], "Calls to the cloud"),
            objects: add(r, gauge, "hawser_objects", ["controller", "state"], "Objects by state"),
            steps: add(r, counter, "hawser_steps", ["controller", "operation", "result"], "Steps applied, failed or reported by a dry run"),
            drifts: add(r, counter, "hawser_drifts", ["controller"], "Times that drift was found"),
            rejected_writes: add(r, counter, "hawser_rejected_writes", ["controller"], "Writes that Kubernetes refused as invalid"),
            watch_errors: add(r, counter, "hawser_watch_errors", ["kind", "error"], "Failed lists and watches"),
            sweeps: add(r, counter, "hawser_sweeps", ["scope", "result"], "Sweeps"),
            last_sweep: add(r, gauge, "hawser_sweep_last_success_timestamp_seconds", ["scope"], "When a sweep last succeeded"),
            registry,
        }
    }

    pub fn render(&self) -> String {
        let mut text = String::new();
        // Writing to a string does not fail.
        let _ = encode(&mut text, &self.registry);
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
