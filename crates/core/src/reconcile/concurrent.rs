//! Sends steps at the same time, each as soon as those that it depends on are done.

use std::collections::{BTreeMap, VecDeque};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};

use super::{Dependency, Step, needs_any};
use crate::problem::Problem;

/// The steps that were sent, in the plan's order, with their results. At most `limit` are under
/// way at once, and of those that may go the earliest does.
pub(super) async fn send<'a, S: Step, T, F: Future<Output = Result<T, Problem>>>(
    steps: &'a [S],
    limit: usize,
    send_one: impl Fn(&'a S) -> F,
) -> Vec<(&'a S, Result<T, Problem>)> {
    let mut queued: VecDeque<(usize, &S)> = steps.iter().enumerate().collect();
    // Looked at and not done: under way, or waiting for one that is.
    let mut open: BTreeMap<usize, &S> = BTreeMap::new();
    let mut failed: BTreeMap<usize, &S> = BTreeMap::new();
    let (mut running, mut results) = (FuturesUnordered::new(), BTreeMap::new());
    loop {
        let mut waiting = Vec::new();
        while running.len() < limit
            && let Some((index, step)) = queued.pop_front()
        {
            if needs_any(step, failed.range(..index).map(|(_, earlier)| *earlier)) {
                open.remove(&index);
                failed.insert(index, step);
                continue;
            }
            open.insert(index, step);
            if open.range(..index).all(|(_, earlier)| step.depends_on(earlier) == Dependency::None) {
                running.push(send_one(step).map(move |result| (index, step, result)));
            } else {
                waiting.push((index, step));
            }
        }
        waiting.into_iter().rev().for_each(|entry| queued.push_front(entry));

        let Some((index, step, result)) = running.next().await else { return results.into_values().collect() };
        open.remove(&index);
        if result.is_err() {
            failed.insert(index, step);
        }
        results.insert(index, (step, result));
    }
}

#[cfg(test)]
mod tests {
    use std::{fmt, time::Duration};

    use tokio::time::{Instant, sleep};

    use super::*;

    /// Its group, how many seconds it takes, whether it works, and what it needs of its group.
    struct TimedStep(char, u64, bool, Dependency);

    impl fmt::Display for TimedStep {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{}", self.0)
        }
    }

    impl Step for TimedStep {
        fn operation(&self) -> &'static str {
            "Errand"
        }

        fn depends_on(&self, earlier: &Self) -> Dependency {
            if self.0 == earlier.0 { self.3 } else { Dependency::None }
        }
    }

    /// Each step that was sent, with the second at which it began.
    async fn starts(steps: &[TimedStep], limit: usize) -> String {
        let start = Instant::now();
        let run = |step: &TimedStep| {
            let (began, seconds, works) = (format!("{step}{}", start.elapsed().as_secs()), step.1, step.2);
            async move {
                sleep(Duration::from_secs(seconds)).await;
                if works { Ok(began) } else { Err(Problem::retry("Failed", began)) }
            }
        };
        let results = send(steps, limit, run).await.into_iter();
        crate::text::join(results.map(|(_, result)| result.unwrap_or_else(|problem| problem.message)), " ")
    }

    #[tokio::test(start_paused = true)]
    async fn a_step_waits_for_its_own_group_only_and_goes_before_later_ones() {
        use Dependency::{Attempt, None as Nothing};
        let steps = [('a', 9, Nothing), ('a', 1, Attempt), ('b', 1, Nothing), ('b', 1, Attempt), ('c', 1, Nothing)];
        let steps = steps.map(|(group, seconds, dependency)| TimedStep(group, seconds, true, dependency));
        assert_eq!(starts(&steps, 8).await, "a0 a9 b0 b1 c0");
        assert_eq!(starts(&steps, 2).await, "a0 a9 b0 b1 c2");
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_holds_back_only_what_needs_its_success() {
        use Dependency::{Attempt, None as Nothing, Success};
        let steps = [('a', false, Nothing), ('a', true, Success), ('a', true, Attempt), ('b', true, Success)];
        let steps = steps.map(|(group, works, dependency)| TimedStep(group, 1, works, dependency));
        assert_eq!(starts(&steps, 8).await, "a0 a1 b0");
    }
}
