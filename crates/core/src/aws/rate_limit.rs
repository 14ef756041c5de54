//! Spaces calls out once AWS throttles them, since the limit is shared with all else in the account.
//!
//! Backing off object by object is not enough: each refusal ends a reconcile and wastes the reads before
//! it, and the objects that back off furthest leave the allowance unused at the end.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

const FIRST_GAP: Duration = Duration::from_millis(20);
const WIDEST_GAP: Duration = Duration::from_millis(500);
/// Below this, calls go freely again.
const NARROWEST_GAP: Duration = Duration::from_millis(5);
const WIDENING: f64 = 1.25;
/// The n-th call in a row that passes narrows the gap by n times this. So the rate stays near the
/// limit that it found, and still recovers within some 60 calls once the limit is gone.
const NARROWING: f64 = 0.002;

#[derive(Debug, Default)]
pub(super) struct AdaptiveRateLimiter {
    /// When the last call went. Tokio's lock is fair, so calls go in the order in which they came.
    last_call: tokio::sync::Mutex<Option<Instant>>,
    spacing: Mutex<Spacing>,
}

#[derive(Debug, Default)]
struct Spacing {
    gap: Duration,
    passed_in_a_row: u32,
}

impl AdaptiveRateLimiter {
    pub async fn acquire(&self) {
        let mut last = self.last_call.lock().await;
        let gap = self.spacing.lock().gap;
        if let Some(last) = last.filter(|_| !gap.is_zero()) {
            sleep_until(last + gap).await;
        }
        *last = Some(Instant::now());
    }

    pub fn learn(&self, was_throttled: bool) {
        let Spacing { gap, passed_in_a_row } = &mut *self.spacing.lock();
        if was_throttled {
            (*gap, *passed_in_a_row) = (gap.mul_f64(WIDENING).clamp(FIRST_GAP, WIDEST_GAP), 0);
        } else {
            *passed_in_a_row = passed_in_a_row.saturating_add(1);
            let narrower = gap.mul_f64((1.0 - NARROWING * f64::from(*passed_in_a_row)).max(0.0));
            *gap = if narrower < NARROWEST_GAP { Duration::ZERO } else { narrower };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that it takes for 1,000 calls to pass a token bucket, and how many it refuses.
    async fn against_limit(limiter: &AdaptiveRateLimiter, rate: f64) -> (f64, u32) {
        let (start, mut tokens, mut passed, mut refused) = (Instant::now(), rate, 0, 0);
        while passed < 1000 {
            let before = Instant::now();
            limiter.acquire().await;
            tokens = rate.min(tokens + rate * before.elapsed().as_secs_f64());
            limiter.learn(tokens < 1.0);
            if tokens < 1.0 {
                refused += 1;
            } else {
                (tokens, passed) = (tokens - 1.0, passed + 1);
            }
        }
        (start.elapsed().as_secs_f64(), refused)
    }

    #[tokio::test(start_paused = true)]
    async fn it_finds_any_limit_and_is_seldom_refused() {
        for rate in [3.0, 10.0, 50.0] {
            let (seconds, refused) = against_limit(&AdaptiveRateLimiter::default(), rate).await;
            assert!(1000.0 / seconds > 0.95 * rate && refused < 100, "at {rate}: {seconds} s, {refused} refused");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn it_costs_nothing_without_a_limit_and_little_after_one() {
        let limiter = AdaptiveRateLimiter::default();
        assert!(against_limit(&limiter, 1e6).await.0 < f64::EPSILON);
        (0..100).for_each(|_| limiter.learn(true));
        assert!(against_limit(&limiter, 1e6).await.0 < 15.0);
        assert_eq!(limiter.spacing.lock().gap, Duration::ZERO);
    }
}
