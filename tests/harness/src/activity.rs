//! What a controller's metrics say of whether it is at work.

use std::collections::BTreeMap;

pub struct ActivityMetrics {
    /// No pass is under way, and no object waits for its next poll or try.
    pub is_idle: bool,
    /// The successful resyncs of each scope that is still being resynced.
    resyncs: BTreeMap<String, f64>,
}

impl ActivityMetrics {
    pub(crate) fn read(metrics: &BTreeMap<String, f64>) -> Self {
        let is_of_work = |series: &str| {
            series.starts_with("controller_runtime_active_workers")
                || series.starts_with("hawser_queued_events")
                || series.starts_with("hawser_objects") && (series.contains("working") || series.contains("retrying"))
        };
        let scopes =
            metrics.keys().filter_map(|series| series.strip_prefix("hawser_sweep_last_success_timestamp_seconds"));
        let successes = |scope: &str| {
            let series = format!("hawser_sweeps_total{},result=\"success\"}}", scope.trim_end_matches('}'));
            (scope.to_owned(), metrics.get(&series).copied().unwrap_or_default())
        };
        Self {
            is_idle: !metrics.iter().any(|(series, value)| is_of_work(series) && *value > 0.0),
            resyncs: scopes.map(successes).collect(),
        }
    }

    pub fn is_resyncing(&self) -> bool {
        !self.resyncs.is_empty()
    }

    /// Whether each scope has had three more resyncs: one may have been under way, the next saw the
    /// present, and the last gave time to act on it.
    pub fn has_resynced_since(&self, earlier: &Self) -> bool {
        self.resyncs.iter().all(|(scope, now)| *now >= earlier.resyncs.get(scope).unwrap_or(&0.0) + 3.0)
    }
}
