//! What the runner knows of an object between passes. Losing it costs a pass, and nothing else.

use std::{collections::HashSet, sync::Arc, time::Duration};

use tokio::time::Instant;

use super::decision::Refusal;
use crate::{Next, Outcome, Problem, Settings, metrics::Reading};

#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    /// The digests of the object as the last pass left it, and of that pass's task.
    pub seen: Option<(String, String)>,
    pub due: Option<Instant>,
    /// A change is waiting for its pass. Its seat may be gone when it is called, and it must not then join the retries.
    pub is_urgent: bool,
    /// The last pass left its status to the next.
    pub owes_status: bool,
    /// Up to when the sweep's listings have been taken into account.
    pub checked_at: Option<Instant>,
    pub last_cloud_write: Option<Instant>,
    /// Held while the object expects news from its sweep.
    pub expectation: Option<Arc<()>>,
    /// The label under which the object is counted.
    pub state: Option<&'static str>,
    /// Digests of what the last pass said, so that the next says only what is new.
    pub said: HashSet<String>,
    /// The digest of how the last pass ended.
    pub verdict: Option<String>,
    pub readings: Vec<Reading>,
    pub attempt: Attempt,
    gathering_until: Option<Instant>,
}

impl Memory {
    /// Until when a wake is put off, if it is. So two passes are always `debounce` apart.
    pub fn gather(&mut self, debounce: Duration, now: Instant) -> Option<Instant> {
        let until = self.gathering_until.unwrap_or(now + debounce);
        self.gathering_until = (now < until).then_some(until);
        self.gathering_until
    }
}

/// The part that a change of inputs wipes.
#[derive(Clone, Debug, Default)]
pub(super) struct Attempt {
    failures: u32,
    polls: u32,
    /// The last pass sent all its steps, and left the cloud working.
    pub is_polling: bool,
    pub refusals: Vec<Refusal>,
    /// Why Kubernetes rejected the finalizer or the annotations.
    pub rejected_metadata: Option<Problem>,
    /// The digests of the statuses that Kubernetes rejected.
    pub rejected_statuses: HashSet<String>,
}

impl Attempt {
    /// How long until the next pass, if time alone is to bring one.
    pub fn pause_after(&mut self, outcome: &Outcome, settings: &Settings) -> Option<Duration> {
        let advance = |count: &mut u32| std::mem::replace(count, count.saturating_add(1));
        match outcome {
            // Waiting does not clear the failures, or a step that fails between polls would never back off.
            Err(Problem { next: Next::Waiting, poll_limit, .. }) => {
                Some(settings.poll().pause(advance(&mut self.polls)).min(poll_limit.unwrap_or(Duration::MAX)))
            }
            Err(Problem { next: Next::Retry, .. }) => Some(settings.backoff().pause(advance(&mut self.failures))),
            Ok(_) | Err(Problem { next: Next::Blocked | Next::Terminal, .. }) => {
                (self.failures, self.polls) = (0, 0);
                None
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Ready, settings};

    #[test]
    fn a_burst_gets_one_pass_per_debounce_and_is_never_starved() {
        let (mut memory, start, second) = (Memory::default(), Instant::now(), Duration::from_secs(1));
        let passes = (0..50).filter(|tenth| memory.gather(second, start + second * *tenth / 10).is_none());
        assert_eq!(passes.collect::<Vec<_>>(), [10, 21, 32, 43]);
        assert_eq!(Memory::default().gather(Duration::ZERO, start), None);
    }

    #[test]
    fn failures_and_polls_climb_their_own_ramps_until_the_object_rests() {
        let (retry, waiting) = (Err(Problem::retry("R", "")), Err(Problem::waiting("W", "")));
        let eager = Err(Problem::waiting("W", "").poll_within(Duration::from_secs(5)));
        let (mut attempt, settings) = (Attempt::default(), settings::from_flags(&[]));
        for (outcome, seconds) in [
            (&retry, Some(1.0)),
            (&retry, Some(2.0)),
            (&waiting, Some(2.0)),
            (&waiting, Some(4.0)),
            (&eager, Some(5.0)),
            (&retry, Some(4.0)),
            (&Ok(Ready::new("Synced", "")), None),
            (&retry, Some(1.0)),
            (&Err(Problem::terminal("T", "")), None),
            (&Err(Problem::blocked("B", "")), None),
        ] {
            let pause = attempt.pause_after(outcome, &settings).map(|pause| pause.as_secs_f64());
            assert!(pause >= seconds && pause <= seconds.map(|seconds| seconds * 1.25), "{outcome:?}: {pause:?}");
        }
    }
}
