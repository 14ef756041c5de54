//! How long to pause before trying or looking again.

use std::time::Duration;

/// Pauses that double from `min` up to `max`.
#[derive(Clone, Copy, Debug)]
pub struct Ramp {
    pub min: Duration,
    pub max: Duration,
}

impl Ramp {
    /// The pause after `earlier` pauses in a row, jittered so that objects which failed together
    /// do not return together. It never leaves the ramp's bounds.
    pub fn pause(self, earlier: u32) -> Duration {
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

    const RAMP: Ramp = Ramp { min: Duration::from_secs(1), max: Duration::from_mins(5) };

    #[test]
    fn pauses_double_and_stay_within_the_bounds() {
        fastrand::seed(1);
        for (earlier, shortest, longest) in
            [(0, 1.0, 1.25), (1, 2.0, 2.5), (5, 32.0, 40.0), (9, 240.0, 300.0), (u32::MAX, 240.0, 300.0)]
        {
            for _ in 0..100 {
                let pause = RAMP.pause(earlier).as_secs_f64();
                assert!((shortest..=longest).contains(&pause), "{pause} s after {earlier} pauses");
            }
        }
    }

    #[test]
    fn pauses_are_spread_at_both_ends_of_the_ramp() {
        fastrand::seed(1);
        for earlier in [0, 30] {
            let pauses: BTreeSet<_> = (0..20).map(|_| RAMP.pause(earlier)).collect();
            assert_eq!(pauses.len(), 20);
        }
    }

    #[test]
    fn a_flat_ramp_always_pauses_the_same() {
        let flat = Ramp { max: RAMP.min, ..RAMP };
        assert_eq!([flat.pause(0), flat.pause(7)], [RAMP.min; 2]);
    }
}
