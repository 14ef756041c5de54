//! The check that a converged controller writes nothing.

use std::collections::BTreeMap;

use harness::Controller;

use super::{metric, until};

/// Waits for three more sweeps of each scope: one may be under way, the next sees the present, and
/// the last gives time to act on it.
pub fn sweeps(controller: &Controller) {
    let successes = || -> BTreeMap<String, f64> {
        let metrics = controller.metrics().unwrap();
        let live =
            metrics.keys().filter_map(|series| series.strip_prefix("hawser_sweep_last_success_timestamp_seconds"));
        live.map(|scope| format!("hawser_sweeps_total{},result=\"success\"}}", scope.trim_end_matches('}')))
            .map(|series| (series.clone(), metrics[&series]))
            .collect()
    };
    let before = successes();
    until("sweeps", || {
        let now = successes();
        let has_advanced = |(series, now): (&String, &f64)| *now >= before.get(series).unwrap_or(&0.0) + 3.0;
        !now.is_empty() && now.iter().all(has_advanced)
    });
}

/// Lets the controller finish, then requires that further sweeps add nothing to `writes`.
pub fn check_rest(controller: &Controller, writes: impl Fn() -> Vec<String>) {
    let is_idle = || {
        let busy = [["hawser_objects", "working"], ["hawser_objects", "retrying"], ["active_workers", ""]];
        busy.iter().all(|parts| metric(controller, parts) == 0)
    };
    until("the controller to rest", is_idle);
    sweeps(controller);
    until("the controller to rest", is_idle);

    let before = writes();
    sweeps(controller);
    assert_eq!(writes(), before, "a sweep caused a write");
}
