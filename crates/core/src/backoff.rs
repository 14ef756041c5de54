//! How long to wait before trying or looking again.

use std::time::Duration;

/// Delays that double from `min` up to `max`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub min: Duration,
    pub max: Duration,
}

impl Backoff {
    /// The delay after `earlier` delays in a row, jittered so that objects which failed together
    /// do not return together. It never leaves the bounds.
    pub fn delay(self, earlier: u32) -> Duration {
        let doubled = self.min.saturating_mul(2_u32.saturating_pow(earlier));
        let longest = doubled.saturating_add(doubled / 4).min(self.max);
        let shortest = longest.mul_f64(0.8).max(self.min).min(longest);
        shortest + longest.saturating_sub(shortest).mul_f64(fastrand::f64())
    }
}

/// `interval`, give or take a tenth.
pub fn jitter(interval: Duration) -> Duration {
    interval.mul_f64(0.9 + fastrand::f64() / 5.0)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const BACKOFF: Backoff = Backoff { min: Duration::from_secs(1), max: Duration::from_mins(5) };

    #[test]
    fn delays_double_and_stay_within_the_bounds() {
        fastrand::seed(1);
        for (earlier, shortest, longest) in
            [(0, 1.0, 1.25), (1, 2.0, 2.5), (5, 32.0, 40.0), (9, 240.0, 300.0), (u32::MAX, 240.0, 300.0)]
        {
            for _ in 0..100 {
                let delay = BACKOFF.delay(earlier).as_secs_f64();
                assert!((shortest..=longest).contains(&delay), "{delay} s after {earlier} pauses");
            }
        }
    }

    #[test]
    fn delays_are_spread_at_both_bounds() {
        fastrand::seed(1);
        for earlier in [0, 30] {
            let delays: BTreeSet<_> = (0..20).map(|_| BACKOFF.delay(earlier)).collect();
            assert_eq!(delays.len(), 20);
        }
    }

    #[test]
    fn a_flat_backoff_always_gives_the_same_delay() {
        let flat = Backoff { max: BACKOFF.min, ..BACKOFF };
        assert_eq!([flat.delay(0), flat.delay(7)], [BACKOFF.min; 2]);
    }
}
